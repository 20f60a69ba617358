"""The GPU's figures and tracks, from traces small enough to work out by hand."""

from collections import Counter

import harness
from synthetic_trace import annotation, call, event, kernel, operator, report, report_on, training, write

PARTS = "span_us", "busy_us", "idle_us", "compute_us", "comm_us", "exposed_comm_us", "exposed_copy_us"


def parts(row):
    return [row[key] for key in PARTS]


def reasons(row):
    return {reason["reason"]: reason["total_us"] for reason in row["idle_reasons"]}


def test_a_devices_time_is_broken_down_over_the_window_and_per_step(tmp_path):
    run = report_on(tmp_path, training())
    [device] = run.summary["devices"]
    assert parts(device) == [2450, 1350, 1100, 900, 600, 450, 0]
    assert [parts(step) for step in device["steps"]] == [[1000, 450, 550, 300, 200, 150, 0]] * 3
    assert parts(device["per_step"]) == [1000, 450, 550, 300, 200, 150, 0]
    assert "GPU 0 busy 45% of 1.00 ms per step" in run.stderr
    assert "top kernels, per step: gemm 300 us" in run.stderr


def test_idle_time_is_shared_out_by_what_the_host_was_doing(tmp_path):
    step = report_on(tmp_path, training()).summary["devices"][0]["per_step"]
    assert reasons(step) == {"loading_data": 400, "outside_operators": 110, "launching": 25, "operators": 15}
    assert step["idle_reasons"][1]["host"] == [{"name": "forward", "total_us": 10}]


def test_gaps_before_queued_work_are_not_the_hosts_fault(tmp_path):
    events = [call(n, n, n + 1) for n in (1, 2, 3)] + [call(5, 450, 480, "cudaMalloc"), call(4, 480, 490)]
    events += [kernel(1, "k", 10, 100), kernel(2, "k", 105, 200), kernel(3, "k", 300, 450)]
    events += [kernel(4, "k", 497, 500), kernel(99, "k", 520, 530)]
    [device] = report_on(tmp_path, events).summary["devices"]
    expected = {"between_kernels": 5, "dependency": 100, "allocating": 30, "launching": 17, "unknown": 20}
    assert reasons(device) == expected
    launches = device["launches"]
    assert (device["orphans"], launches["max_queue_depth"], launches["max_delay_us"]) == (1, 3, 296)


def test_device_time_is_in_one_row_and_inclusive_time_in_all_around_it(tmp_path):
    run = report_on(tmp_path, training())
    names = "aten::addmm", "aten::linear", "forward", "record_param_comms", "nccl:all_reduce"
    assert [run.op(name)["device_us"] for name in names] == [900, 0, 0, 600, 0]
    assert [run.op(name)["inclusive_device_us"] for name in names] == [900, 900, 900, 600, 600]
    kernels = [(row["short_name"], row["count"], row["occupancy"]) for row in run.summary["kernels"]]
    assert kernels == [("gemm", 3, 0.5), ("ncclDevKernel_AllReduce", 3, None)]


def test_backward_work_belongs_to_the_step_and_range_that_called_backward(tmp_path):
    events = [annotation("ProfilerStep#0", 1, 100), annotation("ProfilerStep#1", 100, 200)]
    events += [operator("aten::mul", 5, 10, **{"Sequence number": 4}), annotation("backward", 20, 90)]
    events += [operator("MulBackward0", 30, 50, tid=101, **{"Sequence number": 4, "Fwd thread id": 1})]
    events += [call(1, 35, 40, tid=101), kernel(1, "k", 120, 150), operator("aten::add", 110, 120)]
    run = report_on(tmp_path, events)
    assert (run.op("MulBackward0")["device_us"], run.op("backward")["inclusive_device_us"]) == (30, 30)
    assert [step["busy_us"] for step in run.summary["devices"][0]["steps"]] == [30, 0]


def test_a_replayed_kernel_is_charged_to_the_operator_that_was_captured(tmp_path):
    captured = {"graph id": 2, "graph node id": 9, "captured operator": "aten::gelu"}
    events = [annotation("replay", 1, 20), call(1, 5, 10, "cudaGraphLaunch")]
    run = report_on(tmp_path, [*events, kernel(1, "a", 20, 50, **captured), kernel(1, "b", 50, 57)])
    assert (run.op("aten::gelu")["count"], run.op("aten::gelu")["device_us"]) == (0, 30)
    assert (run.op("replay")["device_us"], run.op("replay")["inclusive_device_us"]) == (7, 37)
    assert captured.items() <= run.spans("a")[0]["args"].items()
    assert run.summary["devices"][0]["launches"]["count"] == 1


def test_a_correlation_id_that_comes_round_again_means_the_latest_call(tmp_path):
    events = [operator("aten::sin", 1, 10), call(1, 2, 4), kernel(1, "a", 5, 8)]
    events += [operator("aten::cos", 50, 60), call(1, 52, 54), kernel(1, "b", 55, 62)]
    run = report_on(tmp_path, events)
    assert (run.op("aten::sin")["device_us"], run.op("aten::cos")["device_us"]) == (3, 7)
    assert run.spans("a")[0]["args"]["correlation"] != run.spans("b")[0]["args"]["correlation"]


def test_time_between_windows_is_not_idle_even_when_our_own_trace_is_read_back(tmp_path):
    steps = training(9)
    write(tmp_path / "in/a.json", steps[:11])
    write(tmp_path / "in/b.json", steps[-11:])
    run = report(tmp_path / "out", tmp_path / "in")
    assert [(window["first_step"], window["dur_us"]) for window in run.summary["windows"]] == [
        (0, 1000),
        (8, 1000),
    ]
    assert parts(run.summary["devices"][0])[:3] == [900, 900, 0]
    again = report(tmp_path / "again", tmp_path / "out")
    for table in "windows", "devices", "kernels", "ops", "steps":
        assert again.summary[table] == run.summary[table]


def test_bandwidth_is_of_the_copies_whose_size_is_known(tmp_path):
    copy = {"category": "gpu_memcpy"}
    events = [
        kernel(1, "Memcpy HtoD", 1, 11, bytes=250_000, **copy),
        kernel(2, "Memcpy DtoD", 20, 25, **copy),
    ]
    rows = report_on(tmp_path, events).summary["transfers"]
    assert [(row["bytes"], row["gb_per_s"]) for row in rows] == [(250_000, 25), (None, None)]


def test_without_gpu_data_device_time_is_unknown(tmp_path):
    run = report_on(tmp_path, [operator("aten::add", 1, 2)])
    assert (run.op("aten::add")["device_us"], run.summary["devices"]) == (None, [])


def test_the_trace_joins_each_kernel_to_its_launch_and_operator(tmp_path):
    run = report_on(tmp_path, training(1))
    [work], [owner] = run.spans("ncclDevKernel_AllReduce(ncclWork*)"), run.spans("record_param_comms")
    launch = run.spans("cudaLaunchKernel")[1]
    assert (work["pid"], work["tid"], work["args"]["Collective name"]) == (0, 20, "allreduce")
    assert work["args"]["External id"] == launch["args"]["External id"] == owner["args"]["External id"]
    assert work["args"]["correlation"] == launch["args"]["correlation"] == 2
    arrows = [(e["ph"], e["tid"], e["ts"]) for e in run.events() if e.get("cat") == "ac2g"]
    assert arrows == [("s", 100, 1425), ("f", 7, 1450), ("s", 100, 1620), ("f", 20, 1700)]
    on_device = [
        (e["name"], e["dur"]) for e in run.spans() if e["cat"] == "gpu_user_annotation" and e["tid"] == 7
    ]
    assert on_device == [("ProfilerStep#0", 300), ("forward", 300)]


def test_the_trace_nests_though_kernels_overlap_and_calls_cross_operators(tmp_path):
    events = [annotation("a", 1, 30), operator("aten::sin", 10, 20), call(1, 8, 16), annotation("b", 31, 60)]
    events += [call(2, 32, 35), kernel(1, "k", 20, 50), kernel(2, "k", 45, 70), call(3, 34, 39)]
    events += [
        kernel(3, "Stream Sync", 36, 71, category="cuda_sync"),
        event("overhead", "Flush", 3, 9, pid=-1),
    ]
    run = report_on(tmp_path, events)
    harness.nest(run.exact_events)
    assert [(e["ts"], e["dur"]) for e in run.spans("k")] == [(20, 30), (45, 25)]
    assert run.summary["devices"][0]["busy_us"] == 50


def test_devices_share_no_pid_with_a_host_or_with_another_ranks_device(tmp_path):
    for rank in 0, 1:
        events = [operator("aten::sin", 1, 9, pid=1), call(1, 2, 3, pid=1), kernel(1, "k", 5, 6, device=1)]
        write(tmp_path / f"in/{rank}.json", events, distributedInfo={"rank": rank})
    run = report(tmp_path / "out", tmp_path / "in")
    merged = harness.load_trace(run.folder / "merged.json.gz")["traceEvents"]
    assert len({e["pid"] for e in merged if e["name"] in ("aten::sin", "k")}) == 4
    assert list(Counter(e["id"] for e in merged if e["name"] == "ac2g").values()) == [2, 2]
    again = report(tmp_path / "again", run.folder / "merged.json.gz")
    assert again.summary["kernels"] == run.summary["kernels"]
