"""The report's button sends the trace to the real Perfetto, which imports all of it without errors."""

from collections import Counter

from offline_tab import PERFETTO, Perfetto
from playwright.sync_api import expect

FLOWS = """select source.name, target.name, source_thread.upid = target_thread.upid from flow
           join slice source on source.id = slice_out join slice target on target.id = slice_in
           join thread_track source_track on source_track.id = source.track_id
           join thread_track target_track on target_track.id = target.track_id
           join thread source_thread on source_thread.utid = source_track.utid
           join thread target_thread on target_thread.utid = target_track.utid"""


def load(tab, run):
    tab.serve_perfetto()
    return Perfetto(tab.open(run.folder))


def flow_count(run):
    return sum(event["ph"] == "s" for event in run.events())


def test_a_training_loop_arrives_whole_with_forward_linked_to_backward(tab, training):
    perfetto = load(tab, training)
    assert perfetto.import_problems() == []
    counts = perfetto.slice_counts()
    assert {op["name"]: counts.get(op["name"]) for op in training.summary["ops"]} == {
        op["name"]: op["count"] for op in training.summary["ops"]
    }
    flows = Counter(perfetto.query(FLOWS))
    assert flows["aten::addmm", "AddmmBackward0", True] == counts["aten::addmm"] >= 6
    assert flows.total() == flow_count(training)
    layers = perfetto.query(
        """select parent.name, child.name, count(*) from slice child
           join slice parent on parent.id = child.parent_id
           where child.category = 'nn_module' and child.name glob '1 *' group by 1, 2 order by 1"""
    )
    assert layers == [
        ("Sequential (model)", "1 (GELU)", 6),
        ("Sequential (model) backward", "1 (GELU) backward", 6),
    ]
    shapes = """select extract_arg(arg_set_id, 'args.Input Dims[0][1]'),
                extract_arg(arg_set_id, 'args.Module')
                from slice where name = 'aten::gelu'"""
    assert perfetto.query(shapes) == [(32, "Sequential.1")] * 6

    tab.page.get_by_role("button", name="Close Perfetto").click()
    expect(tab.page.locator("iframe")).to_have_count(0)
    expect(tab.page.get_by_role("button", name="Open in Perfetto")).to_be_focused()


def test_overlapping_ranges_are_all_kept_at_their_true_length(tab, overlapping):
    perfetto = load(tab, overlapping)
    assert perfetto.import_problems() == []
    requests = perfetto.query("select name, dur >= 50e6 from slice where name glob 'request*' order by ts")
    assert requests == [("request0", True), ("request1", True), ("request2", True)]
    counts = perfetto.slice_counts()
    assert (counts["aten::sin"], counts["aten::cos"]) == (3, 3)


def test_two_ranks_arrive_merged_and_no_flow_crosses_between_them(tab, two_ranks):
    assert two_ranks.summary["trace"]["file"] == "merged.json.gz"
    perfetto = load(tab, two_ranks)
    assert perfetto.import_problems() == []
    per_process = """select count(*) from slice join thread_track on thread_track.id = track_id
                     join thread using (utid) where slice.name = 'DistributedDataParallel.forward'
                     group by upid"""
    assert perfetto.query(per_process) == [(10,), (10,)]
    assert perfetto.slice_counts()["gloo:all_reduce"] == 20
    flows = Counter(perfetto.query(FLOWS))
    assert flows["aten::addmm", "AddmmBackward0", True] == 20
    assert all(same_process for _, _, same_process in flows)
    assert flows.total() == flow_count(two_ranks)


def test_a_killed_run_opens_from_a_sandboxed_frame_that_was_hidden(tab, killed):
    tab.serve_perfetto()
    report = tab.open_in_hidden_sandbox(killed.folder)
    tab.page.get_by_role("button", name="Show").click()
    perfetto = Perfetto(report)
    assert perfetto.import_problems() == []
    counts = perfetto.slice_counts()
    assert (counts["step"], counts["aten::sin"], counts["last_step"]) == (20, 20, 1)


def test_nothing_is_requested_until_the_button_is_pressed(tab, training):
    page = tab.open(training.folder)
    for heading in page.locator("summary").all():
        heading.click()
    page.wait_for_load_state("networkidle")
    assert tab.requests == [page.url]
    with page.expect_request(f"{PERFETTO}/"):
        page.get_by_role("button", name="Open in Perfetto").click()


def test_a_timeout_is_explained_and_the_button_tries_again(tab, odd_names):
    tab.page.clock.install()
    page = tab.open(odd_names.folder)
    with page.expect_event("requestfailed"):
        page.get_by_role("button", name="Open in Perfetto").click()
    page.clock.fast_forward(16_000)
    expect(page.locator("#trace")).to_contain_text("Perfetto has not answered")
    expect(page.locator("iframe")).to_be_hidden()

    tab.serve_perfetto()
    with page.expect_event("framedetached"):
        page.get_by_role("button", name="Open in Perfetto").click()
    expect(page.locator("iframe")).to_be_visible()
    expect(page.locator("#trace")).not_to_contain_text("has not answered")
