"""One quantity has one value, on the page, in the terminal and in summary.json."""

import re

import pytest
from playwright.sync_api import expect


def milliseconds(microseconds):
    return f"{microseconds / 1000:#.3g}".rstrip(".") + " ms"


@pytest.mark.parametrize("name", ["resnet.bf16+channels_last+workers2", "decode.eager"])
def test_the_page_the_terminal_and_the_summary_agree(tab, h200, name):
    run = h200(name)
    page = tab.open(run.folder)

    mean = milliseconds(run.loop()["mean_us"])
    assert f"mean {mean}," in run.stderr
    expect(page.locator("#step-parts")).to_contain_text(f"A step takes {mean}")
    forward = run.loop()["parts"][1]["step_us"]
    assert f"forward {forward / run.loop()['mean_us']:.0%}" in run.stderr
    expect(page.locator("#step-parts")).to_contain_text(f"Forward {milliseconds(forward)}")

    busy = run.summary["devices"][0]["per_step"]["busy_us"] / run.loop()["mean_us"]
    assert f"GPU 0 busy {busy:.0%} of {mean} per step" in run.stderr
    expect(page.locator("#devices .tiles")).to_contain_text(f"{busy:.1%}")

    finding = run.summary["findings"][0]
    saving, share = finding["step_recoverable_us"], finding["step_share"]
    assert share == pytest.approx(saving / run.loop()["mean_us"], rel=1e-3)
    assert f"{finding['title']} Fixing this would save about {milliseconds(saving)} per step." in run.stderr
    expect(page.locator(".saving").first).to_contain_text(f"{milliseconds(saving)} per step")
    expect(page.locator(".saving").first).to_contain_text(f"{share:.0%} of a step")
    [in_title] = re.findall(r"(\d+)%", finding["title"])
    [time_in_title] = re.findall(r"([\d.]+) ms", finding["title"])
    assert int(in_title) == pytest.approx(1e5 * float(time_in_title) / run.loop()["mean_us"], abs=1)
