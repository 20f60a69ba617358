"""The top of the page: the verdict, the chapters, and the kinds of step."""

import struct

import pytest
import summary_samples
import synthetic_trace
from edited_page import edited_report
from playwright.sync_api import expect
from synthetic_recording import START, TIMELINE
from synthetic_samples import BLOCKED, MS, job_of, library, own

MARKUP = "</script><img src=x onerror=alert(1)>"
FINDING = {
    "id": "sync-in-loop",
    "title": f"The loop waits in {MARKUP}.",
    "evidence": ["It waits 12 times.", "Each takes long."],
    "fix": "Call `item` less often.",
    "recoverable_us": 750,
    "step_recoverable_us": 250,
    "step_share": 0.25,
    "low_us": None,
    "high_us": None,
    "rank": 0,
    "other_ranks": [],
    "step": None,
    "file": "/src/train.py",
    "line": 8,
    "function": "train",
    "package": None,
    "source": "  x.item()",
    "library": None,
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return synthetic_trace.report_on(tmp_path_factory.mktemp("verdict"), synthetic_trace.training())


def test_findings_come_first_with_their_evidence_line_fix_and_saving(tab, run, tmp_path):
    once = FINDING | {"step_recoverable_us": None, "step_share": None}
    once |= {"recoverable_us": 600, "file": None, "step": 2}
    unknown = once | {"recoverable_us": None, "other_ranks": [3], "rank": 1}
    findings = [FINDING, once, unknown, unknown]
    tab.page.set_viewport_size({"width": 340, "height": 700})
    page = tab.open(edited_report(run, tmp_path, places=[], findings=findings))
    expect(page.get_by_role("heading", name="4 things to fix")).to_be_in_viewport()
    first, second, third, fourth = page.locator(".finding").all()
    expect(first.get_by_role("heading")).to_have_text(FINDING["title"])
    expect(first.get_by_role("listitem")).to_have_text(FINDING["evidence"])
    expect(first.locator(".finding-line")).to_have_text("train.py:8 in trainx.item()")
    expect(first.locator(".fix")).to_have_text("Fix Call item less often.")
    expect(first.locator(".saving")).to_have_text(
        "Fixing this would save about 250 µs per step 25% of a step, or 750 µs over the run"
    )
    expect(second.locator(".saving")).to_have_text("Fixing this would save about 600 µs over the run")
    expect(third.locator(".saving")).to_have_count(0)
    expect(third.locator(".tag")).to_have_text(["sync-in-loop", "rank 1", "also rank 3", "step 2"])
    expect(fourth.locator(".fix")).to_be_hidden()
    fourth.locator("summary").press("Enter")
    expect(fourth.locator(".fix")).to_be_visible()
    expect(page.locator("main img, #verdict button")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_backticks_in_findings_and_notices_are_shown_as_code_and_never_as_markup(tab, run, tmp_path):
    text = f"Call `x.item()` in `{MARKUP}`, but not in a`b`c or after a lone `."
    finding = FINDING | {"title": text, "evidence": [text], "fix": text}
    page = tab.open(edited_report(run, tmp_path, places=[], findings=[finding], notices=[text]))
    for selector in ".finding h3", ".finding li", ".fix", "#notices li":
        expect(page.locator(f"{selector} code")).to_have_text(["x.item()", MARKUP])
        expect(page.locator(selector)).to_contain_text("but not in a`b`c or after a lone `.")
    expect(page.locator("main img")).to_have_count(0)


def test_a_run_is_called_healthy_only_if_enough_was_recorded(tab, run, tmp_path):
    timed = [step | {"recorded": False} for step in run.summary["steps"]]
    dead = [run.summary["processes"][0] | {"finished": False, "ending": "killed by SIGKILL"}]
    for changes, verdict in [
        ({}, "Nothing to fix"),
        ({"ops": [], "kernels": []}, "No verdict"),
        ({"ranks": [], "ops": [], "kernels": [], "processes": [], "steps": []}, "No verdict"),
        ({"steps": timed}, "No verdict"),
        ({"processes": dead}, "No verdict"),
    ]:
        page = tab.open(edited_report(run, tmp_path, findings=[], **changes))
        expect(page.locator("#verdict h2")).to_have_text(verdict)


def test_a_finding_leads_to_its_place_on_the_timeline(tab, run, tmp_path):
    places = [{"view": 0, "location": {"pid": 100, "tid": 100, "time": [420_000, 440_000]}}]
    page = tab.open(edited_report(run, tmp_path, places=places, findings=[FINDING]), chapter=None)
    page.get_by_role("button", name="Show on the timeline").press("Enter")
    expect(page.locator(".plot")).to_be_focused()
    expect(page.locator(".slice-details")).to_be_in_viewport()
    expect(page.locator(".slice-details strong")).to_have_text("aten::addmm")
    expect(page.locator(".visible-range")).to_have_text("80.0 µs in view")


def test_each_tab_shows_only_its_own_content_in_a_strict_sandbox(tab, run):
    report = tab.open_in_hidden_sandbox(run.folder, "allow-scripts")
    tab.page.get_by_role("button", name="Show").click()
    tabs = report.get_by_role("tab")
    names = ["Verdict", "Steps", "Critical path", "GPU", "Kernels", "Roofline", "Operators", "Ranks"]
    names += ["Timeline", "Trace", "All"]
    expect(tabs).to_have_text(names)
    for name, section in ("Trace", "#trace"), ("Timeline", ".plot"), ("Verdict", "#verdict"):
        tabs.filter(has_text=name).click()
        expect(report.locator(section)).to_be_in_viewport()
        expect(report.get_by_role("tabpanel")).to_have_count(1)
    tabs.first.press("ArrowRight")
    expect(report.get_by_role("tab", selected=True)).to_have_text("Steps")


def test_the_first_screen_has_the_verdict_and_both_bars_and_the_python_tab_has_the_lines(tab, tmp_path):
    def step(job, _):
        job.compute(10)
        job.spend(30, own(12, MARKUP), library("wandb/log.py", "log", 7), flags=BLOCKED)

    job = job_of(step)
    job.recording.add(TIMELINE, 33, struct.pack("<QQ", START, START + 10**10), flags=3)
    job.recording.span("aten::mm", 101 * MS, 102 * MS, stack=job.recording.frame(0, *own(10)))
    tab.page.set_viewport_size({"width": 1280, "height": 720})
    page = tab.open(job.report(tmp_path).folder, chapter=None)
    for section in ".finding", "#run-parts", "#step-parts":
        expect(page.locator(section)).to_be_in_viewport(ratio=1)
    expect(page.locator("#run-parts")).to_contain_text("Steps 1.60 s")
    expect(page.locator(".finding-line")).to_contain_text("inside log.py:7 in logwandb")
    page.get_by_role("tab", name="Python").click()
    expect(page.locator("#causes li").first).to_have_text("Blocked1.20 s75.0%")
    expect(page.locator("#host-lines .line-row").first).to_contain_text(f"train.py:12 in {MARKUP}")
    page.get_by_role("tab", name="Timeline").click()
    expect(page.locator(".lane-label", has_text="Python samples")).to_be_visible()
    expect(page.locator("main img")).to_have_count(0)


def test_kinds_of_step_are_told_apart(tab, run, tmp_path):
    (rank,) = run.summary["ranks"]
    kinds = [
        {"name": name, "steps": count, "typical_steps": count, "mean_us": us, "median_us": us, "p90_us": us}
        for name, count, us in (("training", 2, 1000), ("validation", 1, 4000))
    ]
    steps = [step | {"warmup": False, "kind": 0} for step in run.summary["steps"]]
    steps[2] |= {"kind": 1, "dur_us": 4000}
    ranks = [rank | {"loop": rank["loop"] | {"kinds": kinds, "headline_steps": 2}}]
    page = tab.open(edited_report(run, tmp_path, ranks=ranks, steps=steps))
    expect(page.locator("#tiles .tile").first).to_contain_text("of 2 steps: training")
    expect(page.locator(".kinds tbody tr")).to_have_text(
        ["training2" + "1.00 ms" * 3, "validation1" + "4.00 ms" * 3]
    )
    first, _, other = (bar.bounding_box()["height"] for bar in page.locator(".step").all())
    assert other == pytest.approx(4 * first, abs=1)
    page.locator("#steps .chart").press("End")
    expect(page.locator(".step-detail")).to_contain_text("validation")


def test_a_server_has_its_request_times_and_slowest_requests_on_the_first_screen(tab, tmp_path):
    tab.page.set_viewport_size({"width": 1280, "height": 720})
    page = tab.open(summary_samples.write_server(tmp_path).folder, chapter=None)
    expect(page.locator("#requests")).to_be_in_viewport()
    expect(page.locator("#requests strong")).to_have_text(["40.0 ms", "10.0 ms", "10.0 ms", "310 ms"])
    expect(page.locator("#slow-requests li")).to_contain_text(
        "Request 5 at train.py:22310 msIt was blocked for 300 ms"
    )
