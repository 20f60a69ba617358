"""slow-step, memory-growth, memory-near-limit and unfinished."""

import re
import subprocess
import time

import pytest
from harness import LAUNCHER, PYTHON, WORKLOADS, Run, environment, script, torchprof, wait_until
from synthetic_memory import change
from synthetic_trace import A100, annotation, call, findings, kernel, operator, python_call, report_on

MS = 1000
MB = 1_000_000
FETCH = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"


def line_of(path, text):
    [number] = [n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line]
    return number


def loop(odd, steps=30):
    """A step is 10 ms: a product, a pause and a sum. `odd` has other times, and a range for the pause."""
    events, at = [], MS
    for index in range(steps):
        product, pause, total, *around = odd.get(index, (4, 2, 4))
        paused, resumed = at + product * MS, at + (product + pause) * MS
        end = resumed + total * MS
        events += [
            annotation(f"ProfilerStep#{index}", at, end),
            python_call("model.py(5): forward", at, paused),
            operator("aten::mm", at + 1, paused - 1),
            *[annotation(name, paused, resumed) for name in around],
            python_call("model.py(9): loss", resumed, end),
            operator("aten::sum", resumed + 1, end - 1),
        ]
        at = end
    return events


def test_the_worst_step_is_explained_and_the_others_named(tmp_path):
    run = report_on(tmp_path, loop({12: (4, 502, 4, "save"), 20: (204, 2, 4)}))
    [found] = findings(run, "slow-step")
    assert found["title"] == "Step 12 took 510 ms, where a usual step takes 10.0 ms."
    assert (found["step"], found["recoverable_us"], found["line"]) == (12, 700 * MS, 5)
    assert found["evidence"] == [
        (
            "The step spent 502 ms outside any operator, between aten::mm in forward (model.py:5) and "
            "aten::sum in loss (model.py:9), compared with 2.00 ms in a usual step."
        ),
        "The range save took 502 ms, and does not occur in a usual step.",
        "Also slow: step 20 (210 ms).",
    ]


def test_a_slow_operator_is_named(tmp_path):
    [found] = findings(report_on(tmp_path, loop({20: (4, 2, 204)})), "slow-step")
    assert found["line"] == 9
    expected = "aten::sum in loss (model.py:9) took 204 ms in 1 call, compared with 4.00 ms"
    assert expected in found["evidence"][0]


@pytest.mark.parametrize(
    "odd",
    [
        {0: (4, 900, 4), 1: (4, 300, 4)},
        {12: (4, 90, 4)},
        {12: (120, 60, 120)},
        {12: (4, 900, 4, "torch.compile: forward")},
        {12: (4, 900, 4, "entire_frame_compile")},
        dict.fromkeys(range(24, 30), (4, 300, 4)),
        dict.fromkeys((8, 16, 24), (4, 300, 4, FETCH)),
    ],
    ids=["warm-up", "small", "a busy machine", "compiling", "Dynamo", "a new pace", "the loader's pace"],
)
def test_what_is_no_outlier(tmp_path, odd):
    assert findings(report_on(tmp_path, loop(odd)), "slow-step") == []


def test_a_step_that_waits_for_queued_kernels_is_no_outlier(tmp_path):
    events = loop({19: (4, 2, 404)}, steps=20)
    for index in range(20):
        launch, start = MS + 10 * MS * index + 10, MS + 30 * MS * index + 30
        events += [call(index + 1, launch, launch + 5), kernel(index + 1, "work", start, start + 30 * MS)]
    assert findings(report_on(tmp_path, events), "slow-step") == []


@pytest.mark.parametrize("schedule", ["last=20", "wait=1,active=3"])
def test_a_stall_is_found_whether_recorded_or_only_timed(profile, schedule):
    [found] = findings(profile("long_run.py", options=["--schedule", schedule]), "slow-step")
    evidence = " ".join(found["evidence"])
    # A busy machine can add a worse one.
    if found["step"] != 437:
        assert "437 (" in evidence
    else:
        assert found["line"] == line_of(WORKLOADS / "long_run.py", "time.sleep(")
        assert ("outside any operator, between aten::neg_" in evidence) == (schedule == "last=20")
        assert "The step waited for" in evidence


def allocating(sizes, name="aten::empty", base=100 * MB):
    """Each step keeps a block of its size, or with a negative one frees all that were kept."""
    events, kept = [], {}
    for index, size in enumerate(sizes):
        at = MS * (index + 1)
        events += [
            annotation(f"ProfilerStep#{index}", at, at + MS),
            python_call("train.py(8): remember", at + 10, at + 100),
            operator(name, at + 20, at + 90),
        ]
        if size > 0:
            kept[at] = size
            events.append(change(at + 50, size, at=at, total=base + sum(kept.values())))
        while size < 0 and kept:
            address, freed = kept.popitem()
            events.append(change(at + 500 - len(kept), -freed, at=address, total=base + sum(kept.values())))
    return events


def test_steady_growth_has_its_rate_and_line(tmp_path):
    [found] = findings(report_on(tmp_path, allocating([2 * MB] * 12)), "memory-growth")
    assert found["title"] == "Tensor memory on cuda:0 grows by 2.00 MB a step."
    assert (found["line"], found["recoverable_us"]) == (8, None)
    assert "from 106 MB at step 2 to 122 MB at step 10" in found["evidence"][0]


def test_a_large_cache_is_not_called_a_leak(tmp_path):
    [found] = findings(report_on(tmp_path, allocating([20 * MB] * 12, "aten::cat")), "memory-growth")
    assert "key-value cache" in found["title"]


@pytest.mark.parametrize(
    "events",
    [
        allocating([1000] * 12),
        allocating([1] * 6 + [500 * MB] + [1] * 6),
        allocating([50 * MB] * 6 + [1] * 8),
        allocating(([50 * MB] * 5 + [-1]) * 3),
        allocating([2 * MB] * 12, "aten::cat"),
    ],
    ids=["tiny", "one jump", "it fills", "it is given back", "a small cache"],
)
def test_what_is_no_growth(tmp_path, events):
    assert findings(report_on(tmp_path, events), "memory-growth") == []


@pytest.mark.parametrize(
    ("size", "titles"), [(850, []), (950, ["Tensors filled 95% of cuda:0 in step 0: 950 MB of 1.00 GB."])]
)
def test_a_nearly_full_device(tmp_path, size, titles):
    device = A100 | {"totalGlobalMem": 1000 * MB}
    run = report_on(tmp_path, allocating([size * MB], base=0), deviceProperties=[device])
    assert [(found["title"], found["line"]) for found in findings(run, "memory-near-limit")] == [
        (title, 8) for title in titles
    ]


def test_fragmentation_has_its_own_fix(tmp_path):
    failure = change(1060, 50 * MB, "[OutOfMemory]", total=300 * MB, cache=900 * MB)
    [found] = findings(report_on(tmp_path, [*allocating([200 * MB]), failure]), "memory-near-limit")
    assert "asking for 50.0 MB with 300 MB in use" in found["title"]
    assert "expandable_segments" in found["fix"]


def test_a_job_that_leaks_runs_out_hangs_and_is_killed(tmp_path):
    source = """
        kept = []
        for step in range(40):
            with record_function("step"):
                kept.append(torch.empty(1_000_000, dtype=torch.uint8))
        try:
            torch.empty(1 << 60, dtype=torch.uint8)
        except RuntimeError:
            pass
        with record_function("stuck"):
            print("there", flush=True)
            sys.stdin.read()
            os.kill(os.getpid(), 9)
    """
    program = script(tmp_path, source)

    def report():
        assert torchprof("report", "-o", tmp_path / "now", cwd=tmp_path).returncode == 0
        return Run(tmp_path / "now")

    command = [LAUNCHER, "--memory", "on", PYTHON, program]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, env=environment(), **pipes) as job:
        job.stdout.readline()
        [hung] = wait_until(lambda: findings(report(), "unfinished") or time.sleep(1))
    # The first report came at once, and must not have been the one.
    assert float(re.search(r"no progress for ([\d.]+) s inside stuck", hung["title"])[1]) >= 5
    assert hung["line"] == line_of(program, "sys.stdin.read")

    run = Run((tmp_path / "torchprof-out/latest").resolve())
    dead = run.summary["findings"][0]
    assert (dead["title"], dead["line"]) == ("The job was killed by SIGKILL inside stuck.", hung["line"])
    [growth] = findings(run, "memory-growth")
    assert growth["title"] == "Tensor memory on cpu grows by 1.00 MB a step."
    assert growth["line"] == line_of(program, "kept.append")
    [limit] = findings(run, "memory-near-limit")
    assert limit["line"] == line_of(program, "1 << 60")
    assert f"program.py:{growth['line']} held 40.0 MB" in limit["evidence"][1]
