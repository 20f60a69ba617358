"""The plan, the critical path and the roofline, on recordings from an H200."""

from playwright.sync_api import expect


def test_the_page_gives_the_plan_the_path_and_the_roof(tab, h200):
    run = h200("gpt.fp32")
    page = tab.open(run.folder)
    plan = run.summary["plan"]
    expect(page.locator("#plan h2")).to_contain_text(
        f"from 369 ms to about {plan[-1]['predicted_step_us'] / 1000:.1f} ms"
    )
    expect(page.locator("#plan li")).to_have_count(len(plan))
    expect(page.locator("#plan li").nth(2)).to_contain_text(
        "only after the fixes above \u203aPad the size 50257"
    )
    expect(page.locator(".saving").first).to_contain_text("between")

    expect(page.locator("#critical-path h2").first).to_have_text(
        "The largest part of the critical path is the GPU"
    )
    expect(page.locator("#critical-path .bars li").first).to_contain_text("aten::mm")
    expect(page.locator("#timeline")).to_contain_text("Critical path")

    expect(page.locator("#roofline .tile .value")).to_have_text(
        [f"{run.summary['devices'][0]['mfu']:.1%}", "67.0 TFLOP/s", "4.80 TB/s"]
    )
    counted = [row for row in run.summary["shapes"] if row["flops_per_s"]]
    expect(page.locator("#roofline .dot")).to_have_count(len(counted))
    worst = max(run.summary["shapes"], key=lambda row: row["step_lost_us"] or 0)
    rows = page.get_by_role("region", name="Time lost against the roof").locator("tbody tr")
    expect(rows.first).to_contain_text(worst["name"])
    expect(rows.first).to_contain_text(f"{worst['roof_share']:.1%}")


def test_a_host_bound_job_is_told_that_faster_kernels_gain_nothing(tab, h200):
    page = tab.open(h200("decode.eager").folder)
    expect(page.locator("#critical-path h2").first).to_contain_text("the host")
    expect(
        page.get_by_role("region", name="Kernels off the critical path").locator("tbody tr")
    ).to_have_count(5)
