"""Traces of other devices, of servers and of merged ranks are read, or a notice says what was not read."""

import gzip

import harness
import pytest
from synthetic_ranks import rank_events
from synthetic_trace import call, event, kernel, operator, report, report_on, training, write


def launch(correlation, at, call_us=5, kernel_us=50):
    """An operator, its launch call, and the kernel unless `kernel_us` is None."""
    end = at + 5 + call_us
    events = [operator("aten::mm", at, end + 5), call(correlation, at + 5, end)]
    return events + ([kernel(correlation, "gemm", end + 10, end + 10 + kernel_us)] if kernel_us else [])


def labelled(label, events):
    return [each | {"pid": f"{label} {each['pid']}"} for each in events]


def compute_by_rank(run):
    return {row["rank"]: row["compute_us"] for row in run.summary["devices"]}


@pytest.mark.parametrize("category", ["xpu_runtime", "privateuse1_driver"])
def test_launches_of_other_back_ends_tie_kernels_to_operators(tmp_path, category):
    events = [each | {"cat": category} if each["cat"] == "cuda_runtime" else each for each in training()]
    run = report_on(tmp_path, events)
    assert (run.op("aten::addmm")["device_us"], run.summary["devices"][0]["orphans"]) == (900, 0)
    assert run.notices == []


def test_events_of_unknown_kinds_are_counted_but_redundant_ones_are_not(tmp_path):
    unknown = [event("hpu_op", "gemm", 1100, 1200), {"ph": "X", "name": "mm", "ts": "1300.0", "dur": 9}]
    redundant = [event(category, "all", 1000, 4000, pid=0) for category in ("Trace", "gpu_user_annotation")]
    [notice] = report_on(tmp_path, training() + unknown + redundant).notices
    assert "2 events of a kind that torchprof does not read (hpu_op, no category)" in notice


def test_calls_into_cuda_alone_are_not_a_trace(tmp_path):
    done = harness.torchprof("list", write(tmp_path / "a.json", [call(1, 10, 90, "cudaDeviceSynchronize")]))
    assert done.returncode == 1
    assert "no operator, range or GPU event" in done.stderr


@pytest.mark.parametrize(("missing", "verdict"), [(20, "failed"), (5, "was incomplete"), (1, None)])
def test_launches_without_kernels_are_counted(tmp_path, missing, verdict):
    events = [
        e for i in range(1, 21) for e in launch(i, 100 * i, kernel_us=50 if i + missing <= 20 else None)
    ]
    expected = f"{missing} of 20 launches have no kernel in the trace, so GPU capture {verdict}"
    assert [expected in notice for notice in report_on(tmp_path, events).notices] == [True] * bool(verdict)


def test_launches_that_a_graph_captures_need_no_kernel(tmp_path):
    capture = [call(2, 200, 205, "cudaStreamBeginCapture"), call(4, 400, 405, "cudaStreamEndCapture")]
    assert report_on(tmp_path, launch(1, 100) + capture + launch(3, 300, kernel_us=None)).notices == []


def test_a_long_launch_is_noticed_unless_it_waits_for_a_busy_gpu(tmp_path):
    slow = launch(2, 200, call_us=2_000_000)
    [notice] = report_on(tmp_path / "cold", launch(1, 100) + slow).notices
    assert "1 launch call took 2.00 s while the GPU was idle" in notice
    assert report_on(tmp_path / "busy", launch(1, 100, kernel_us=2_000_000) + slow).notices == []


@pytest.mark.parametrize(
    ("labels", "ranks", "notices"),
    [(["[TP00]", "[TP03]"], [0, 3], 0), (["[TP00-PP00]", "[TP00-PP01]"], [0, 1], 1)],
)
def test_ranks_that_are_merged_under_labels_are_separated(tmp_path, labels, ranks, notices):
    run = report_on(tmp_path, labelled(labels[0], training(2)) + labelled(labels[1], training(3)))
    assert compute_by_rank(run) == {ranks[0]: 600, ranks[1]: 900}
    assert [len(run.steps(rank)) for rank in ranks] == [2, 3]
    assert sum("numbered by their labels" in notice for notice in run.notices) == notices


def test_a_merged_trace_next_to_its_sources_counts_once(tmp_path):
    merged = []
    for rank in range(2):
        events = rank_events(rank, [0, 0])
        write(
            tmp_path / f"in/{rank}.json", events, distributedInfo={"rank": rank}, baseTimeNanoseconds=10**18
        )
        merged += labelled(f"[TP0{rank}]", events)
    write(tmp_path / "in/merged.json", merged)
    run = report(tmp_path / "out", tmp_path / "in")
    assert compute_by_rank(run) == {0: 12_000, 1: 12_000}
    assert sum("Left out the ranks in merged.json" in notice for notice in run.notices) == 1


def test_ranks_that_are_merged_without_labels_get_a_notice(tmp_path):
    run = report_on(tmp_path, training(pid=100) + training(pid=200))
    assert "has steps in 2 processes" in run.notices[0]


def test_a_kernel_keeps_its_real_stream_when_the_trace_moves_it_to_a_lane(tmp_path):
    moved = kernel(1, "gemm", 120, 170, stream=7, original_stream=31)
    run = report_on(tmp_path, [*launch(1, 100, kernel_us=None), moved])
    assert [each["args"]["stream"] for each in run.spans("gemm")] == [31]


def test_a_folder_of_folders_is_one_run_without_torchprofs_own_output(tmp_path):
    job = tmp_path / "job"
    for step in 10, 20:
        folder = job / f"profile_trace/iteration_{step}"
        folder.mkdir(parents=True)
        for rank in range(2):
            events = rank_events(rank, [0, 0], steps=[step])
            write(folder / f"rank{rank}_trace.json", events, distributedInfo={"rank": rank, "world_size": 2})
    (job / "config.json").write_text("{}")
    (job / "profile_trace/data.gz").write_bytes(gzip.compress(b"text"))
    (job / "profile_trace/newest").symlink_to("iteration_20")
    for output in "first", "second":
        run = report(job / output, job)
        assert compute_by_rank(run) == {0: 6000, 1: 6000}
        assert ([step["index"] for step in run.steps()], run.notices) == ([11, 21], [])


def test_the_report_never_lands_in_a_folder_of_folders_of_traces(tmp_path):
    (tmp_path / "traces").mkdir()
    write(tmp_path / "traces/iteration_5/rank0_trace.json", training())
    assert harness.torchprof("report", tmp_path, "-o", tmp_path).returncode == 2


def test_folders_of_separate_jobs_get_a_notice(tmp_path):
    (tmp_path / "in").mkdir()
    for name, pid, steps in ("a", 100, training(3, 100)[:11]), ("b", 200, training(3, 200)[22:]):
        write(tmp_path / f"in/{name}/{pid}.json", steps, distributedInfo={"rank": 0})
    assert (
        "Different processes wrote the traces of rank 0"
        in report(tmp_path / "out", tmp_path / "in").notices[0]
    )


def zstandard_frame(data):
    """A frame with one block that is stored as it is, so the test needs no compressor."""
    return b"\x28\xb5\x2f\xfd\x00\x38" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def test_a_zstandard_trace_reads_like_a_plain_one(tmp_path):
    plain = write(tmp_path / "plain/a.json", training())
    text = plain.read_bytes()
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.json.zst").write_bytes(zstandard_frame(text[:999]) + zstandard_frame(text[999:]))
    expected, run = report(tmp_path / "expected", plain), report(tmp_path / "out", tmp_path / "in")
    assert (run.summary["ops"], run.notices) == (expected.summary["ops"], [])
    # `zstd -d` leaves both files, which are still one trace.
    (tmp_path / "in/a.json").write_bytes(text)
    assert report(tmp_path / "again", tmp_path / "in").summary["ops"] == expected.summary["ops"]


def test_damaged_zstandard_data_is_named(tmp_path):
    (tmp_path / "a.json.zst").write_bytes(b"\x28\xb5\x2f\xfd" + b"\xff" * 20)
    done = harness.torchprof("list", tmp_path / "a.json.zst")
    assert done.returncode == 1
    assert "a.json.zst" in done.stderr
    assert "its Zstandard data is damaged" in done.stderr
