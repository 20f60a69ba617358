"""Tensor memory, from real programs and from traces."""

import pytest
import synthetic_trace
from harness import PYTHON, WORKLOADS, execute, launch, script
from synthetic_memory import change
from synthetic_trace import annotation, operator

MIB = 1 << 20
ON = ("--memory", "on")


def line_of(workload, text):
    lines = (WORKLOADS / workload).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return number


def only_device(run):
    [row] = run.summary["memory"]
    for instant in row["peak"], *row["out_of_memory"]:
        for view in "holders", "lines":
            parts = [holder["bytes"] for holder in instant[view]]
            parts += instant[f"other_{view}_bytes"], instant["unattributed_bytes"]
            assert min(parts) >= 0
            assert sum(parts) == instant["allocated_bytes"]
    return row


def large_holders(instant):
    """In whole MiB, since PyTorch makes small temporaries of its own."""
    return {each["line"]: each["bytes"] // MIB * MIB for each in instant["lines"] if each["bytes"] >= MIB}


def changes(run):
    return sorted((e for e in run.exact_events if e["name"] == "[memory]"), key=lambda event: event["ts"])


@pytest.fixture(scope="module")
def spike(profile):
    return profile("memory_peak.py", options=ON)


@pytest.mark.every_torch
def test_the_peak_counts_every_thread_and_names_its_holders(spike):
    assert (spike.status, spike.stdout, spike.notices) == (0, f"{12 * MIB}\n", [])
    row = only_device(spike)
    assert (row["device"], row["peak_bytes"], row["peak_reserved_bytes"]) == ("cpu", 40 * MIB, None)
    assert (row["peak"]["ranges"], row["peak"]["operator"]) == (["spike"], "aten::empty")
    assert large_holders(row["peak"]) == {
        line_of("memory_peak.py", "32 * MIB"): 32 * MIB,
        line_of("memory_peak.py", "8 * MIB"): 8 * MIB,
    }
    assert row["peak"]["lines"][0]["text"].startswith('tensors["spike"] = torch.empty(')
    assert max(row["series"]["allocated_bytes"]) == 40 * MIB
    assert [tuple(op.values()) for op in row["ops"]] == [
        ("aten::empty", 3, 44 * MIB, 0),
        (None, 0, 0, 32 * MIB),
    ]


@pytest.mark.every_torch
def test_the_trace_has_each_change_on_its_thread(spike):
    [main], [other] = spike.spans("tail"), spike.spans("spike")
    assert [(e["tid"], e["args"]["Bytes"], e["args"]["Total Allocated"]) for e in changes(spike)] == [
        (main["tid"], 8 * MIB, 8 * MIB),
        (other["tid"], 32 * MIB, 40 * MIB),
        (main["tid"], -32 * MIB, 8 * MIB),
        (main["tid"], 4 * MIB, 12 * MIB),
    ]


def test_our_own_trace_gives_the_same_peak(spike, tmp_path):
    ours, again = only_device(spike), only_device(synthetic_trace.report(tmp_path, *spike.traces))
    assert (again["peak_bytes"], again["whole_run"], again["ops"]) == (40 * MIB, False, ours["ops"])


def test_a_late_window_knows_what_was_allocated_before_it(profile):
    options = *ON, "--step", "step", "--schedule", "wait=6,warmup=0,active=2"
    row = only_device(profile("memory_hoard.py", options=options))
    assert row["peak"]["step"] == row["highest_step"] == 7
    assert large_holders(row["peak"]) == {
        line_of("memory_hoard.py", "hoard.append"): 8 * MIB,
        line_of("memory_hoard.py", "Linear("): 4 * MIB,
        line_of("memory_hoard.py", "model(batch)"): 4 * MIB,
    }
    [gradient] = [each for each in row["peak"]["holders"] if each["backward"] and each["bytes"] >= MIB]
    assert (gradient["line"], gradient["module"]) == (
        line_of("memory_hoard.py", "model(batch)"),
        "Sequential.0",
    )
    assert row["peak"]["unattributed_bytes"] == 2 * MIB
    batch = 4096
    assert [(step["index"], step["end_bytes"]) for step in row["steps"]] == [
        (6, 17 * MIB + batch),
        (7, 18 * MIB + batch),
    ]


@pytest.mark.every_torch
def test_a_killed_job_keeps_its_peak_and_its_errors_from_outside_any_window(profile):
    options = *ON, "--step", "step", "--schedule", "wait=4,warmup=0,active=1"
    row = only_device(profile("memory_hoard.py", "kill", options=options))
    hoard, gradient = line_of("memory_hoard.py", "hoard.append"), line_of("memory_hoard.py", "backward()")
    lasting = {line_of("memory_hoard.py", "Linear("): 4 * MIB, gradient: 4 * MIB}
    assert (row["peak_bytes"], row["recorded_peak_bytes"] // MIB) == (76 * MIB + 4096, 15)
    assert (row["peak"]["step"], row["peak"]["recorded"], row["peak"]["ranges"]) == (1, False, None)
    spike = line_of("memory_hoard.py", "64 * MIB")
    assert large_holders(row["peak"]) == {spike: 64 * MIB, hoard: 2 * MIB, **lasting}
    assert max(row["series"]["allocated_bytes"]) == row["peak_bytes"]

    assert row["out_of_memory_count"] == 7
    assert [error["requested_bytes"] - (1 << 60) for error in row["out_of_memory"]] == [0, 1, 2, 6]
    for error in row["out_of_memory"]:
        assert error["line"] == line_of("memory_hoard.py", "1 << 60")
        assert large_holders(error) == {hoard: 8 * MIB, **lasting}


def test_a_program_with_its_own_profiler_and_forks_runs_as_it_would(tmp_path):
    program = script(
        tmp_path,
        """
        import json, threading
        torch.set_num_threads(1)
        older = torch.empty(1 << 20, dtype=torch.uint8)
        cpu = [torch.profiler.ProfilerActivity.CPU]
        with torch.profiler.profile(activities=cpu, profile_memory=True) as own:
            shared = torch.empty(2 << 20, dtype=torch.uint8).share_memory_()
            del older
        own.export_chrome_trace("own.json")
        events = [e["args"] for e in json.load(open("own.json"))["traceEvents"] if e["name"] == "[memory]"]
        print([(event["Bytes"], event["Total Allocated"]) for event in events], flush=True)

        def churn():
            while busy:
                torch.ones(8).split(1)

        busy = True
        thread = threading.Thread(target=churn)
        thread.start()
        for _ in range(10):
            if os.fork() == 0:
                del shared
                torch.empty(16 << 20, dtype=torch.uint8)
                os._exit(0)
            assert os.wait()[1] == 0
        busy = False
        thread.join()
        """,
    )
    plain = execute(PYTHON, program, cwd=tmp_path)
    run = launch(tmp_path, PYTHON, program, options=ON)
    assert (run.status, run.stdout) == (0, plain.stdout), run.stderr
    assert f"({2 * MIB}, {2 * MIB})" in plain.stdout
    # Sharing copies the tensor, so there are two for a moment.
    assert only_device(run)["peak_bytes"] == 5 * MIB
    assert [row["peak_bytes"] for row in run.summary["helper_memory"]] == [16 * MIB] * 8


def test_a_trace_shows_older_memory_as_a_remainder(tmp_path):
    events = [
        annotation("ProfilerStep#0", 1000, 2000),
        operator("aten::linear", 1100, 1200),
        operator("aten::empty", 1110, 1130),
        change(1120, 300, at=1, total=1300, cache=4096),
        change(1150, 50, at=2, total=1350, cache=4096),
        change(1160, -50, at=2, total=1300, cache=4096),
        operator("aten::relu", 1300, 1400),
        change(1350, 200, at=2, total=1500, cache=8192),
        operator("aten::cat", 1500, 1600),
        change(1550, 9000, name="[OutOfMemory]", total=1500, cache=8192),
        change(1700, -1000, at=7, total=500, cache=8192),
    ]
    row = only_device(synthetic_trace.report_on(tmp_path, events))
    assert (row["device"], row["peak_bytes"], row["peak_reserved_bytes"]) == ("cuda:0", 1500, 8192)
    [error] = row["out_of_memory"]
    assert (error["requested_bytes"], error["operator"]) == (9000, "aten::cat")
    for instant in row["peak"], error:
        holders = [(holder["operator"], holder["bytes"]) for holder in instant["holders"]]
        assert (holders, instant["unattributed_bytes"]) == (
            [("aten::linear", 300), ("aten::relu", 200)],
            1000,
        )
    assert row["steps"] == [{"index": 0, "end_bytes": 500, "peak_bytes": 1500}]
    series = row["step_series"]["allocated_bytes"]
    assert (series[0], max(series), series[-1]) == (1000, 1500, 500)


def test_a_trace_without_totals_never_goes_negative(tmp_path):
    sizes = [-70, 100, -20]
    events = [change(1100 + i, size, device=(0, -1)) for i, size in enumerate(sizes)]
    run = synthetic_trace.report_on(tmp_path, [operator("aten::add", 1000, 2000), *events])
    assert [event["args"]["Total Allocated"] for event in changes(run)] == [0, 100, 80]
    assert any("have no totals" in notice for notice in run.notices)


def test_a_trace_without_memory_events_has_no_figures(tmp_path):
    assert synthetic_trace.report_on(tmp_path, synthetic_trace.training()).summary["memory"] == []
