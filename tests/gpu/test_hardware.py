"""GPU capture on a real GPU. scripts/gpu-check runs these."""

from collections import Counter
from pathlib import Path

import pytest
from harness import PYTHON, end, execute, launch, load_trace, nest, preload, script
from real_gpu import CALLS, count_kernels, gpu_count, run_source, work_in

WORKLOAD = Path(__file__).with_name("workload.py")


@pytest.mark.parametrize("mode", ["eager", "compiled", "graph", "loader"])
def test_names_counts_and_times_equal_torch_profilers(tmp_path, mode):
    plain = execute(PYTHON, WORKLOAD, mode, tmp_path / "theirs.json")
    run = launch(tmp_path, PYTHON, WORKLOAD, mode, options=["--schedule", "all"])
    assert (run.status, run.stdout) == (0, plain.stdout), run.stderr + plain.stderr
    assert (run.summary["notices"], run.summary["lost_events"]) == ([], 0)
    trace = load_trace(tmp_path / "theirs.json")
    ours, theirs = work_in(run.exact_events, "measured"), work_in(trace["traceEvents"], "measured")

    def described(work):
        keys = "grid", "block", "registers per thread", "shared memory", "bytes", "device"
        return Counter(
            (
                # torch.profiler starts after the graph is made, and names a memset's memory "Unknown".
                "Memset" if mode == "graph" and event["cat"] == "gpu_memset" else event["name"],
                call["name"],
                operator if mode in ("eager", "loader") else None,
                str([event["args"].get(key) for key in keys]),
            )
            for event, call, operator in work
        )

    assert described(ours) == described(theirs) != {}
    our_time, their_time = (
        sum(e["dur"] for e, _, _ in work if e["cat"] == "kernel") for work in (ours, theirs)
    )
    print(f"{mode}: {len(ours)} events; kernels take {our_time / their_time:.4f} of torch.profiler's time")
    assert float(our_time) == pytest.approx(float(their_time), rel=0.03)
    # One clock: calls nest in their operators, and work follows its launch and precedes the final sync's end.
    nest([e for e in run.exact_events if e.get("cat") in (*CALLS, "cpu_op", "user_annotation")])
    [measured] = [e for e in run.spans("measured") if e["cat"] == "user_annotation"]
    assert all(call["ts"] - 20 < event["ts"] and end(event) < end(measured) + 20 for event, call, _ in ours)
    ours, theirs = load_trace(run.traces[0])["deviceProperties"][0], trace["deviceProperties"][0]
    assert {key: ours[key] for key in ours.keys() & theirs.keys()} == {
        key: theirs[key] for key in ours.keys() & theirs.keys()
    }
    assert {"name", "numSms", "totalGlobalMem"} <= ours.keys()


@pytest.mark.parametrize("schedule", ["all", "wait=30,active=2"])
def test_a_graphs_kernels_go_to_the_operators_that_were_captured(tmp_path, schedule):
    source = """
        x = torch.ones(1024, device="cuda")
        graph = torch.cuda.CUDAGraph()
        with record_function("step"):
            pass
        with torch.cuda.graph(graph):
            x.sin().erf()
        for _ in range(40):
            with record_function("step"):
                graph.replay()
    """
    run = run_source(tmp_path, source, "--step=step", "--schedule", schedule)
    for name in "sin", "erf":
        [kernel] = [row for row in run.summary["kernels"] if f"{name}_kernel" in row["name"]]
        assert kernel["count"] == (40 if schedule == "all" else 2)
        assert run.op(f"aten::{name}")["device_us"] == kernel["total_us"]


def test_the_driver_starts_capture_once_in_the_preloaded_copy(tmp_path):
    source = """
        import glob
        def threads():
            return [open(path).read() for path in glob.glob("/proc/self/task/*/comm")].count("torchprof\\n")
        before = threads()
        torch.cuda.is_available()
        copies = sum("libtorchprof" in line and " r-xp " in line for line in open("/proc/self/maps"))
        print(before, threads(), copies)
    """
    assert run_source(tmp_path, source).stdout == "0 1 1\n"


def test_cuda_may_start_before_torch_is_imported(tmp_path):
    source = "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)\n"
    source += "import torch; torch.ones(8, device='cuda').sin()"
    assert count_kernels(launch(tmp_path, PYTHON, "-c", source), "sin_kernel") == 1


def test_the_last_kernels_arrive_at_exit_with_no_sync_and_no_launcher(tmp_path):
    source = """
        x = torch.ones(8192, 8192, device="cuda")
        x.sin_()
        for _ in range(25):
            x @ x
        x.sin_()
    """
    run = run_source(tmp_path, source, start=preload)
    assert (count_kernels(run, "sin_kernel"), run.summary["notices"]) == (2, [])


def test_a_hung_kernel_does_not_hang_the_report(tmp_path):
    run = run_source(tmp_path, "torch.ones(1, device='cuda').sin_()\ntorch.cuda._sleep(10**10)")
    assert count_kernels(run, "sin_kernel") == 1
    assert "no valid times" in run.summary["notices"][0]


@pytest.mark.parametrize("size", [8, 2**28], ids=["idle GPU", "busy GPU"])
def test_a_kill_loses_about_the_last_second(tmp_path, size):
    source = f"""
        x = torch.ones({size}, device="cuda")
        until = time.monotonic() + 4
        while time.monotonic() < until:
            x.sin_()
        os.kill(os.getpid(), 9)
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source), options=["--schedule=last=2s"])
    assert run.status == -9
    launched = max(span["ts"] for span in run.spans("aten::sin_"))
    kept = max(end(e) for e in run.exact_events if e.get("cat") == "kernel")
    print(f"a kill lost the last {max(launched - kept, 0) / 10**6:.2f} s of kernels")
    assert launched - kept < 1_500_000
    assert any("have no GPU data" in notice for notice in run.summary["notices"])


def test_windows_get_the_work_that_they_launched_though_the_gpu_lags(tmp_path):
    source = """
        x = torch.ones(2**29, device="cuda")
        for step in range(40):
            with record_function("step"):
                for _ in range(step):
                    x.sin_()
        torch.cuda.synchronize()
        time.sleep(3)
        x.cos_()
    """
    run = run_source(tmp_path, source, "--step=step", "--schedule=wait=10,warmup=2,active=2,repeat=2")
    assert run.recorded_steps() == [12, 13, 26, 27]
    assert [row["count"] for row in run.summary["kernels"]] == [12 + 13 + 26 + 27]
    assert run.summary["notices"] == []


def test_the_programs_own_profiler_gets_all_its_kernels(tmp_path):
    plain = execute(PYTHON, WORKLOAD, "eager", tmp_path / "plain.json")
    run = launch(tmp_path, PYTHON, WORKLOAD, "eager", tmp_path / "shared.json")
    assert (run.status, run.stdout) == (0, plain.stdout), run.stderr
    alone, shared = (
        work_in(load_trace(tmp_path / name)["traceEvents"], "measured")
        for name in ("plain.json", "shared.json")
    )

    def described(work):
        return Counter(
            (event["name"], operator, call["tid"] == call["pid"]) for event, call, operator in work
        )

    assert described(shared) == described(alone) != {}
    times = [float(sum(e["dur"] for e, _, _ in work if e["cat"] == "kernel")) for work in (alone, shared)]
    assert times[0] == pytest.approx(times[1], rel=0.03)
    assert "a profiler of its own" in run.summary["notices"][0]
    assert count_kernels(run, "GeluBackward") == 3


def test_nccl_metadata_equals_torch_profilers(tmp_path):
    source = """
        import contextlib, torch.distributed as dist
        os.environ["NCCL_SOCKET_IFNAME"] = "lo"
        dist.init_process_group("nccl", f"file://{os.getcwd()}/store{len(sys.argv)}", rank=0, world_size=1)
        x = torch.ones(1000, device="cuda")
        dist.all_reduce(x)
        with torch.profiler.profile() if sys.argv[1:] else contextlib.nullcontext() as own:
            dist.all_gather_into_tensor(torch.empty_like(x), x)
            torch.cuda.synchronize()
        if own:
            own.export_chrome_trace(sys.argv[1])
        dist.destroy_process_group()
    """
    run = run_source(tmp_path, source)
    execute(PYTHON, tmp_path / "program.py", "theirs.json", cwd=tmp_path)
    keys = "Collective name", "dtype", "In msg nelems", "Out msg nelems", "Group size", "Process Group Name"

    def gathers(events):
        calls = [e["args"] for e in events if e["name"] == "record_param_comms"]
        return [[args.get(key) for key in keys] for args in calls if "gather" in args["Collective name"]]

    assert gathers(run.exact_events) == gathers(load_trace(tmp_path / "theirs.json")["traceEvents"]) != []


def test_peer_copies_arrive(tmp_path):
    if gpu_count() < 2:
        pytest.skip("peer copies need two GPUs")
    run = run_source(tmp_path, "torch.ones(1000, device='cuda:0').to('cuda:1').sum().item()")
    assert 4000 in [event["args"].get("bytes") for event, _, _ in work_in(run.exact_events)]
