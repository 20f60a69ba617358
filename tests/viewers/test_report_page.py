"""report.html in Chromium: what a reader sees, and can do, with each kind of run."""

import re
import shutil
import time

import harness
import pytest
from edited_page import edited_report
from offline_tab import FLYTE_SANDBOX
from playwright.sync_api import expect

DASH = "\N{EN DASH}"


def open_table(page):
    page.get_by_text("All operators and ranges").click()
    page.locator("#operator-table tbody").wait_for()


def table_rows(page):
    """Each row as [name, count, self, total, mean]."""
    return page.locator("#operator-table tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(td => (td.querySelector('.name') || td).textContent))"
    )


def table_counts(page):
    return {name: count for name, count, *_ in table_rows(page)}


def microseconds(text):
    number, unit = text.split()
    return float(number) * {"ns": 1e-3, "µs": 1, "ms": 1e3, "s": 1e6}[unit]


def download(page, control):
    with page.expect_download() as started:
        control.click()
    return started.value.suggested_filename, started.value.path().read_bytes()


@pytest.mark.parametrize("has_steps", [True, False])
def test_tiles_and_bars_show_the_summary(tab, training, threads, has_steps):
    run = training if has_steps else threads
    page = tab.open(run.folder)
    (rank,) = run.summary["ranks"]
    stats, time_of = (rank["loop"], "step_self_us") if has_steps else (rank, "self_us")
    operators = [op for op in run.summary["ops"] if op["kind"] == "operator"]
    top = sorted(operators, key=lambda op: -op[time_of])[:10]

    expect(page).to_have_title("Torch Profile")
    expect(page.locator("#heading")).to_contain_text("train_loop.py" if has_steps else "threads.py")
    first_tile = microseconds(page.locator(".tile .value").first.inner_text())
    assert first_tile == pytest.approx(stats["mean_us" if has_steps else "recorded_us"], rel=0.01)
    outside = page.locator(".legend li", has_text="Outside any operator").locator("strong")
    assert microseconds(outside.inner_text()) == pytest.approx(stats["outside_us"], rel=0.01)

    bars = page.locator("#top-operators .bars")
    assert bars.locator(".name").all_inner_texts() == [op["name"] for op in top]
    widths = [bar.bounding_box()["width"] for bar in bars.locator(".bar").all()]
    assert widths == pytest.approx([widths[0] * op[time_of] / top[0][time_of] for op in top], abs=2)
    expect(page.locator("#endings")).to_be_hidden()
    expect(page.locator("#rank-picker")).to_be_hidden()


def test_the_step_chart_marks_what_was_recorded_and_opens_on_the_slowest(tab, profile):
    run = profile("long_run.py", options=["--schedule", "wait=100,active=3"])
    page = tab.open(run.folder)
    expect(page.locator(".step")).to_have_count(500)
    expect(page.locator(".step.recorded")).to_have_count(3)
    expect(page.locator("#steps")).to_contain_text("one call of step, the outermost range that repeats")
    expect(page.locator(".step-detail strong")).to_contain_text("Step 437:")
    heights = page.locator(".step").evaluate_all("bars => bars.map(bar => bar.offsetHeight)")
    assert heights.index(max(heights)) == 437
    page.locator(".chart").press("ArrowRight")
    expect(page.locator(".step-detail strong")).to_contain_text("Step 438:")
    page.locator(".chart").click(
        position={"x": page.locator(".selected").evaluate("bar => bar.offsetLeft"), "y": 50}
    )
    expect(page.locator(".step-detail strong")).to_contain_text("Step 437:")


@pytest.mark.parametrize("index, label", [(1, "Count"), (2, "Self"), (3, "Total"), (4, "Mean")])
def test_the_table_sorts_both_ways(tab, training, index, label):
    page = tab.open(training.folder)
    open_table(page)
    page.get_by_role("button", name="Name").click()
    parse = (lambda text: int(text.replace(",", ""))) if label == "Count" else microseconds
    for descending in (True, False):
        page.get_by_role("button", name=label).click()
        values = [parse(row[index]) for row in table_rows(page)]
        assert len(set(values)) > 3
        assert values == sorted(values, reverse=descending)


def test_the_table_opens_filters_and_sorts_by_keyboard(tab, threads):
    page = tab.open(threads.folder)
    page.get_by_role("tab", name="Operators").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.locator("#operator-table tbody").wait_for()
    page.keyboard.press("Tab")
    page.keyboard.type("ATEN::ER")
    assert table_counts(page) == {"aten::erf": "13"}
    page.keyboard.type("?")
    expect(page.locator("#operator-table")).to_contain_text("Nothing matches")

    for key in ["Control+A", "Delete", "Tab", "End", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    assert list(table_counts(page).items()) == [("early", "1"), ("left", "1"), ("right", "1")]


def test_the_table_stays_quick_with_50_000_names(tab, threads, tmp_path):
    row = threads.summary["ops"][0]
    ops = [row | {"name": f"request{i}", "self_us": i * 7919 % 50_000} for i in range(50_000)]
    page = tab.open(edited_report(threads, tmp_path, ops=ops))
    started = time.monotonic()
    open_table(page)
    page.get_by_role("button", name="Name").click()
    page.get_by_role("button", name="Show more").click()
    assert list(table_counts(page)) == [f"request{i}" for i in range(200)]
    page.get_by_label("Filter by name").fill("49999")
    assert list(table_counts(page)) == ["request49999"]
    assert time.monotonic() - started < 10


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (250, "25.0%of the recorded time (estimated)"),
        (3000, "3.00 msof CPU time in the recorded time (estimated)"),
    ],
)
def test_the_profilers_cost_is_shown_as_an_estimate(tab, threads, tmp_path, estimate, text):
    cost = {"estimated_us": estimate, "step_estimated_us": None, "step_measured_us": None}
    ranks = [threads.summary["ranks"][0] | {"recorded_us": 1000, "profiler_cost": cost}]
    page = tab.open(edited_report(threads, tmp_path, ranks=ranks))
    expect(page.locator(".tile", has_text="Profiler's cost")).to_have_text("Profiler's cost" + text)


def test_the_compiling_totals_cover_the_rows_that_the_page_leaves_out(tab, threads, tmp_path):
    row = {"rank": 0, "function": "f", "id": "0/0", "recompilation": False, "at_least": False, "step": None}
    totals = {"compilation_count": 3000, "compilation_us": 9000}
    totals |= {"recompilation_count": 2999, "recompilation_us": 8000}
    ranks = [threads.summary["ranks"][0] | totals]
    page = tab.open(edited_report(threads, tmp_path, ranks=ranks, compilations=[row | {"dur_us": 1000}]))
    expect(page.locator("#compilations")).to_contain_text(
        "3,000 compilations took 9.00 ms, of which 8.00 ms went to 2,999 recompilations"
    )


def test_unknown_numbers_are_dashes_and_sort_last(tab, threads, tmp_path):
    row = threads.summary["ops"][0] | {"kind": "operator", "count": 2}
    ops = [
        row | {"name": "unknown", "self_us": None, "total_us": None},
        row | {"name": "known", "self_us": 999.7, "total_us": 0.5},
    ]
    ranks = [threads.summary["ranks"][0] | {"recorded_us": None, "outside_us": None}]
    page = tab.open(edited_report(threads, tmp_path, ops=ops, ranks=ranks))
    assert page.locator(".tile .value").all_inner_texts()[:2] == [DASH, DASH]
    open_table(page)
    for _ in range(2):
        page.get_by_role("button", name="Self").click()
        assert table_rows(page) == [
            ["known", "2", "1.00 ms", "500 ns", "250 ns"],
            ["unknown", "2", DASH, DASH, DASH],
        ]


def test_odd_names_are_text(tab, odd_names):
    page = tab.open(odd_names.folder)
    open_table(page)
    page.get_by_label("Kind").select_option("Ranges")
    assert {re.sub("\ufffd+", "?", name) for name in table_counts(page)} == {
        'stage "one"',
        "dir\\sub\\unit",
        "ends with backslash\\",
        "two\\nlines",
        "tab\\tseparated",
        "\\x1b[1mbold\\x1b[0m",
        "caf\u00e9 \u5c42 \U0001f525",
        "</script><b>a & b</b>",
        "100%s {0} %d",
        "long" * 30 + "…",
        "raw?bytes",
    }
    expect(page.locator("#operator-table").get_by_text("longlong")).to_have_attribute("title", "long" * 2000)
    expect(page.locator("b")).to_have_count(0)


def test_a_narrow_window_needs_no_sideways_scrolling(tab, odd_names):
    tab.page.set_viewport_size({"width": 340, "height": 700})
    page = tab.open(odd_names.folder)
    open_table(page)
    for box in page.locator("html, .scroller").all():
        assert box.evaluate("box => box.scrollWidth - box.clientWidth") == 0


def test_colours_follow_the_system_and_stay_legible(tab, killed):
    def luminance(selector, style):
        colour = page.locator(selector).first.evaluate(f"node => getComputedStyle(node).{style}")
        red, green, blue = ((int(part) / 255) ** 2.2 for part in re.findall(r"\d+", colour))
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    page = tab.open(killed.folder)
    texts = {"h1": "html", ".tile dt": ".tile", ".callout h2": ".callout", ".primary": ".primary"}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert (luminance("html", "backgroundColor") > 0.5) == (scheme == "light")
        for text, behind in texts.items():
            darker, lighter = sorted([luminance(text, "color"), luminance(behind, "backgroundColor")])
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (scheme, text)


@pytest.mark.parametrize("sandbox", [FLYTE_SANDBOX, "allow-scripts allow-downloads"], ids=["flyte", "strict"])
def test_the_page_works_after_loading_in_a_hidden_sandbox(tab, threads, sandbox):
    report = tab.open_in_hidden_sandbox(threads.folder, sandbox)
    expect(report.locator("#trace button").first).to_be_attached()
    tab.page.get_by_role("button", name="Show").click()
    report.get_by_role("tab", name="All").click()
    expect(report.locator("#top-operators .bars .bar").first).to_be_visible()
    assert report.locator("#top-operators .bars .bar").first.bounding_box()["width"] > 300
    open_table(report)
    assert table_counts(report)["aten::cos"] == "11"
    _, content = download(tab.page, report.get_by_role("button", name="Download"))
    assert content == threads.traces[0].read_bytes()


def test_the_rank_picker_changes_the_numbers_and_keeps_the_filter(tab, two_ranks):
    page = tab.open(two_ranks.folder)
    open_table(page)
    page.get_by_label("Filter by name").fill("DistributedDataParallel.forward")
    assert [rank["rank"] for rank in two_ranks.summary["ranks"]] == [0, 1]
    for rank in two_ranks.summary["ranks"]:
        page.get_by_label("Rank", exact=True).select_option(index=rank["rank"])
        assert table_counts(page) == {"DistributedDataParallel.forward": "10"}
        outside = page.locator("#top-operators .legend strong").last.inner_text()
        assert microseconds(outside) == pytest.approx(rank["loop"]["outside_us"], rel=0.01)


def test_a_killed_process_is_shown_first_with_its_unfinished_ranges(tab, killed):
    alarm = tab.open(killed.folder).locator("#endings .alarm")
    expect(alarm).to_be_in_viewport()
    expect(alarm.get_by_role("heading")).to_contain_text("killed by SIGKILL")
    expect(alarm.get_by_role("listitem")).to_have_text(["last_step"])


def test_a_running_process_is_not_called_dead(tab, killed, tmp_path):
    processes = [killed.summary["processes"][0] | {"running": True, "state": "running", "ending": None}]
    page = tab.open(edited_report(killed, tmp_path, processes=processes, findings=[]))
    expect(page.locator("#verdict h2")).to_have_text("Nothing to fix so far")
    expect(page.locator("#endings")).to_contain_text(re.compile("still running.*last_step"))
    expect(page.locator(".alarm")).to_have_count(0)


def test_a_helper_that_called_exit_is_listed_without_alarm(tab, profile):
    page = tab.open(profile("process_tree.py").folder)
    expect(page.locator("#endings")).to_be_hidden()
    page.get_by_text("Processes and threads").click()
    expect(page.locator("#processes").get_by_text("Helper process")).to_have_count(2)


def test_the_download_is_the_trace_file(tab, training):
    page = tab.open(training.folder)
    (trace,) = training.traces
    assert download(page, page.get_by_role("button", name="Download")) == (trace.name, trace.read_bytes())


def test_a_press_before_the_trace_has_been_read_waits_for_it(tab, training):
    tab.page.add_init_script("""new MutationObserver((_, observer) => {
      const button = document.querySelector("#trace button:last-child");
      if (!button) return;
      observer.disconnect();
      window.pressedEarly = !document.getElementById("trace-base64");
      button.click();
    }).observe(document, {childList: true, subtree: true})""")
    with tab.page.expect_download() as started:
        tab.open(training.folder)
    assert tab.page.evaluate("pressedEarly")
    assert started.value.path().read_bytes() == training.traces[0].read_bytes()


def test_a_truncated_page_says_that_its_trace_is_truncated(tab, training, tmp_path):
    (tmp_path / "report.html").write_bytes((training.folder / "report.html").read_bytes()[:-500])
    page = tab.open(tmp_path)
    page.get_by_role("button", name="Download").click()
    expect(page.locator("#trace")).to_contain_text("truncated")


def test_a_trace_over_the_limit_is_linked(tab, profile):
    run = profile("threads.py", options=["--max-embed-mb", "0"])
    page = tab.open(run.folder)
    expect(page.locator("#trace button")).to_have_count(0)
    assert page.locator("#trace-base64").text_content() == ""
    _, content = download(page, page.get_by_role("link", name=run.traces[0].name))
    assert content == run.traces[0].read_bytes()


def test_without_a_trace_the_page_says_why_and_shows_the_rest(tab, threads, tmp_path):
    folder = shutil.copytree(threads.folder, tmp_path / "run", ignore=shutil.ignore_patterns("traces"))
    (folder / "traces").touch()
    harness.torchprof("report", str(folder))
    page = tab.open(folder)
    expect(page.locator("#trace")).to_contain_text("No trace was written")
    expect(page.locator("#trace button, #trace a")).to_have_count(0)
    expect(page.locator("#notices")).to_contain_text("trace")
    open_table(page)
    assert table_counts(page)["aten::erf"] == "13"
