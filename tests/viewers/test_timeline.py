"""The timeline that report.html draws."""

import json

import pytest
import synthetic_trace
from playwright.sync_api import expect
from synthetic_trace import annotation, call, event, kernel, operator

MARKUP = "</script><img src=x onerror=alert(1)>"
KERNEL_COLOUR = [0x8F, 0xD3, 0xA0, 255]


def step(index, at, length):
    """The kernel begins 100 us after the step has ended, and runs for 200."""
    shapes = {"Input Dims": [[4, 8], [8, 2]], "Input type": ["float", "float"]}
    return [
        annotation(f"ProfilerStep#{index}", at, at + length),
        event("python_function", "nn.Module: Net_0", at + 50, at + 600),
        event("python_function", "model.py(20): forward", at + 60, at + 590),
        operator("aten::mm", at + 100, at + 400, **shapes),
        call(index + 1, at + 200, at + 300),
        kernel(index + 1, "void blas::gemm<float>(float*)", at + length + 100, at + length + 300),
        operator(MARKUP, at + 700, at + 800),
    ]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Steps of 1000 us, but step 4 takes 1200."""
    events = [
        each for i in range(7) for each in step(i, 1000 * (i + 1) + 200 * (i > 4), 1000 + 200 * (i == 4))
    ]
    return synthetic_trace.report_on(tmp_path_factory.mktemp("timeline"), events)


def timeline_data(page):
    return json.loads(page.locator("#timeline-json-0").text_content())


def stream(page):
    return page.locator(".lane", has_text="stream 7").locator("canvas")


def at_time(canvas, microseconds):
    """Returns a click position on the first level, if all 1300 us of the typical step are in view."""
    return {"x": canvas.bounding_box()["width"] * microseconds / 1300, "y": 14}


def test_a_step_shows_the_kernel_that_it_launched_and_where_the_kernel_came_from(tab, run):
    page = tab.open(run.folder)
    expect(page.locator(".visible-range")).to_have_text("1.30 ms in view")
    expect(page.locator(".limits")).to_contain_text("The GPU needed 300 µs more")
    stream(page).click(position=at_time(stream(page), 1200))
    details = page.locator(".slice-details")
    expect(details.locator(".facts > div")).to_have_text(
        [
            "Duration200 µs",
            "Start1.10 ms",
            "Ran onGPU 0, stream 7",
            "Linemodel.py:20 def forward",
            "ModuleNet",
            "Operatoraten::mm",
            "Shapesfloat[4\u00d78], float[8\u00d72]",
            "Launched bycudaLaunchKernel, 900 µs earlier",
            "Full namevoid blas::gemm<float>(float*)",
        ]
    )
    details.get_by_role("button", name="Go to its launch").click()
    expect(details).to_contain_text("Duration100 µsStart200 µsRan onMain thread")
    page.get_by_role("button", name="Slowest recorded: step 4").click()
    expect(page.locator(".visible-range")).to_have_text("1.50 ms in view")
    assert "texts" not in json.dumps(run.summary)
    assert [url for url in tab.requests if not url.startswith("file:")] == []


def test_the_timeline_searches_moves_and_zooms_by_keyboard(tab, run):
    page = tab.open(run.folder)
    selected = page.locator(".slice-details strong")
    page.get_by_label("Search the timeline").fill("ONERROR")
    expect(page.locator(".matches")).to_contain_text("1 match.")
    page.keyboard.press("Enter")
    expect(selected).to_have_text(MARKUP)
    page.locator(".plot").press("ArrowLeft")
    expect(selected).to_have_text("aten::mm")
    for key, name in ("ArrowDown", "cudaLaunchKernel"), ("ArrowDown", "gemm"):
        page.keyboard.press(key)
        expect(selected).to_have_text(name)
    for key, length in ("Enter", "240 µs"), ("w", "120 µs"), ("s", "240 µs"), ("0", "1.30 ms"):
        page.keyboard.press(key)
        expect(page.locator(".visible-range")).to_have_text(f"{length} in view")
    expect(page.locator("main img")).to_have_count(0)


def test_dragging_pans_and_the_wheel_zooms_only_with_control(tab, run):
    page = tab.open(run.folder)
    page.get_by_role("button", name="Zoom in").click()
    stream(page).hover()
    box = stream(page).bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] - 50, box["y"] + 14, steps=3)
    page.mouse.up()
    # Now 650 to 1300 us are in view.
    stream(page).click(position={"x": box["width"] * 550 / 650, "y": 14})
    expect(page.locator(".slice-details")).to_contain_text("Start1.10 ms")
    page.keyboard.down("Control")
    page.mouse.wheel(0, -50)
    page.keyboard.up("Control")
    expect(page.locator(".visible-range")).to_have_text("394 µs in view")
    before = page.evaluate("scrollY")
    page.mouse.wheel(0, -100)
    page.wait_for_function(f"scrollY < {before}")
    expect(page.locator(".visible-range")).to_have_text("394 µs in view")


def test_fingers_tap_pinch_and_still_scroll_a_narrow_page(tab, run):
    tab.page.set_viewport_size({"width": 360, "height": 700})
    screen = tab.page.context.new_cdp_session(tab.page)
    screen.send("Emulation.setTouchEmulationEnabled", {"enabled": True, "maxTouchPoints": 2})
    page = tab.open(run.folder)
    page.locator("#timeline").evaluate("node => node.scrollIntoView()")
    box = stream(page).bounding_box()

    def touch(*moments):
        for kind, fingers in zip(["touchStart"] + ["touchMove"] * 9, moments, strict=False):
            points = [{"x": box["x"] + x, "y": box["y"] + y, "id": i} for i, (x, y) in enumerate(fingers)]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    touch([(at_time(stream(page), 1200)["x"], 14)])
    expect(page.locator(".slice-details strong")).to_have_text("gemm")
    page.locator(".slice-details").get_by_role("button", name="Close").click()
    box = stream(page).bounding_box()
    touch([(50, 14), (100, 14)], [(50, 14), (150, 14)], [(50, 14), (250, 14)])
    expect(page.locator(".visible-range")).to_have_text("325 µs in view")
    before = page.evaluate("scrollY")
    touch([(50, 14)], [(50, 60)], [(50, 120)])
    page.wait_for_function(f"scrollY < {before}")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_timeline_is_painted_once_a_hidden_frame_is_shown(tab, run):
    report = tab.open_in_hidden_sandbox(run.folder, "allow-scripts")
    expect(stream(report)).to_be_attached()
    tab.page.get_by_role("button", name="Show").click()
    report.get_by_role("tab", name="Timeline").click()
    report.wait_for_function(
        """([canvas, colour]) => canvas.width > 800 &&
             canvas.getContext("2d").getImageData(canvas.width * 1250 / 1300, 6, 1, 1)
               .data.join() === colour.join()""",
        arg=[stream(report).element_handle(), KERNEL_COLOUR],
    )


def test_a_crowded_step_is_bounded_and_accounts_for_what_it_merged(tab, tmp_path):
    short = [operator("aten::add", 10 + 2 * i, 11 + 2 * i) for i in range(30_000)]
    events = [annotation("ProfilerStep#0", 0, 70_000), *short, operator("aten::mm", 65_000, 66_000)]
    page = tab.open(synthetic_trace.report_on(tmp_path, events).folder)
    expect(page.locator(".limits")).to_contain_text("30,000 spans of 1.00 µs or less are merged")
    page.get_by_label("Search the timeline").fill("aten::mm")
    page.keyboard.press("Enter")
    page.locator(".plot").press("ArrowLeft")
    expect(page.locator(".slice-details")).to_contain_text("30,000 short spans")
    expect(page.locator(".slice-details")).to_contain_text("Time in the spans30.0 msLongest spanaten::add")
    assert len(page.locator("#timeline-json-0").text_content()) < 2000


def test_without_steps_the_timeline_shows_part_of_the_recording_with_every_thread(tab, threads):
    page = tab.open(threads.folder)
    expect(page.get_by_role("button", name="Part of the recording")).to_be_visible()
    page.get_by_label("Search the timeline").fill("aten::erf")
    expect(page.locator(".matches")).to_contain_text("13 matches")
    (view,) = timeline_data(page)["views"]
    assert {row["tid"] for row in view["rows"]} == {
        span["tid"] for span in threads.spans() if span["cat"] == "cpu_op"
    }


def test_a_finding_outside_the_steps_gets_a_view_of_its_own(tab, killed):
    page = tab.open(killed.folder)
    page.locator(".finding", has_text="unfinished").get_by_role("button").click()
    expect(page.locator("#timeline [aria-pressed=true]")).to_contain_text("Around a finding")
    expect(page.locator(".slice-details")).to_contain_text("last_stepRangeunfinished")


def test_a_finding_opens_the_timeline_of_its_rank(tab, tmp_path):
    fetch = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
    for rank, wait in enumerate([10, 6000]):
        events = []
        for i in range(6):
            at = 10_000 * (i + 1)
            events += [
                annotation(f"ProfilerStep#{i}", at, at + 10_000),
                annotation(fetch, at + 1, at + 1 + wait),
                operator("aten::mm", at + 2 + wait, at + 9990),
            ]
        ranks = {"rank": rank, "world_size": 2}
        synthetic_trace.write(tmp_path / f"in/{rank}.json", events, distributedInfo=ranks)
    page = tab.open(synthetic_trace.report(tmp_path / "out", tmp_path / "in").folder)
    page.locator(".finding", has_text="input-bound").get_by_role("button").click()
    expect(page.locator(".slice-details strong")).to_have_text(fetch)
    expect(page.locator(".slice-details")).to_contain_text("Duration6.00 ms")
