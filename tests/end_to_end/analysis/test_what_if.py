"""The replay, its critical path and `torchprof what-if`, on traces whose figures are round."""

import pytest
import synthetic_ranks
from harness import PYTHON, launch, script, torchprof, what_if
from synthetic_trace import (
    annotation,
    call,
    findings,
    kernel,
    operator,
    python_call,
    repeated_steps,
    report_on,
    write,
)

FETCH = "enumerate(DataLoader)#_{}DataLoaderIter.__next__"


def two_streams(at, n, records=False):
    """The host computes for 1000 us. Then `long` and `short` run side by side, and `last` waits for both."""
    yield python_call("train.py(5): prepare", at + 1, at + 995)
    yield operator("aten::cumsum", at + 2, at + 992)
    for i, (name, start, end, stream) in enumerate([("long", 1010, 7010, 7), ("short", 1020, 3020, 8)]):
        yield operator(f"aten::{name}", at + start - 10, at + start)
        yield call(n + i, at + start - 8, at + start - 2)
        yield kernel(n + i, name, at + start, at + end, stream=stream)
    yield call(n + 2, at + 1021, at + 1022, "cudaEventRecord")
    yield call(n + 3, at + 1023, at + 1024, "cudaStreamWaitEvent")
    if records:
        awaited = {"wait_on_stream": 8, "wait_on_cuda_event_record_corr_id": n + 2}
        yield kernel(n + 3, "Stream Wait Event", at + 1023, at + 1024, category="cuda_sync", **awaited)
    yield call(n + 4, at + 1025, at + 1030)
    yield kernel(n + 4, "last", at + 7011, at + 9995)
    yield call(n + 5, at + 1040, at + 10_000, "cudaStreamSynchronize")


@pytest.mark.parametrize("records", [True, False], ids=["recorded", "inferred"])
@pytest.mark.parametrize(
    ("scalings", "expected"),
    [
        ([], 10_000),
        (["kernel:short=0"], 10_000),
        (["kernel:long=0.5"], 7000),
        (["kernel:long=0"], 6000),  # `last` still waits for `short`
        (["kernel:short=4"], 12_000),
        (["op:aten::long=0.5"], 7000),
        (["op:cum*=0"], 9000),
        (["line:train.py:5=0.5"], 9500),
        (["gpu=0.5"], 5500),
        (["host=2", "kernel:l*t=0"], 8000),
    ],
)
def test_a_change_gains_what_the_dependencies_allow(tmp_path, records, scalings, expected):
    trace = write(tmp_path / "trace.json", repeated_steps(10_000, lambda at, n: two_streams(at, n, records)))
    result = what_if(*(f"--scale={each}" for each in scalings), trace)
    assert (result["step_us"], result["predicted_step_us"]) == (10_000, pytest.approx(expected, abs=35))


def test_the_critical_path_adds_up_and_a_kernel_beside_it_has_slack(tmp_path):
    summary = report_on(tmp_path, repeated_steps(10_000, two_streams)).summary
    path = [(row["kind"], row["name"], row["line"], row["step_us"]) for row in summary["critical_path"]]
    assert path[:3] == [
        ("kernel", "long", None, pytest.approx(6000, abs=2)),
        ("kernel", "last", None, pytest.approx(2984, abs=2)),
        ("host", "aten::cumsum", 5, pytest.approx(990, abs=2)),
    ]
    assert sum(row[-1] for row in path) == pytest.approx(10_000)
    kernels = {row["name"]: (row["critical_us"], row["slack_us"]) for row in summary["kernels"]}
    assert kernels["short"] == (0, pytest.approx(3990, abs=5))
    assert kernels["long"] == (pytest.approx(6000, abs=2), 0)


def test_a_full_launch_queue_limits_how_much_of_a_pause_the_gpu_can_hide(tmp_path):
    """The host launches 2048 kernels of 40 us, and pauses for 60 ms. Only 1024 are still queued by then."""

    def step(at, n):
        for i in range(2048):
            end = at + max(5 * i + 4, 40 * (i - 1023) + 10)
            yield call(n + i, end - (4 if i < 1200 else 39), end)
            yield kernel(n + i, "add", at + 6 + 40 * i, at + 46 + 40 * i)

    trace = write(tmp_path / "trace.json", repeated_steps(40_970 + 60_000, step, count=3))
    # If the host could run ahead freely, the GPU's speed would make no difference.
    assert what_if(trace, "--scale=gpu=0.5")["predicted_step_us"] == pytest.approx(
        1024 * 20 + 60_000, rel=0.02
    )


@pytest.mark.parametrize(("loader", "expected"), [("MultiProcessing", 10_000), ("SingleProcess", 8000)])
def test_a_loop_that_waits_for_workers_goes_at_their_pace(tmp_path, loader, expected):
    def step(at, _):
        return [annotation(FETCH.format(loader), at, at + 6000), operator("aten::mm", at + 6000, at + 10_000)]

    trace = write(tmp_path / "trace.json", repeated_steps(10_000, step))
    assert what_if(trace, "--scale=op:aten::mm=0.5")["predicted_step_us"] == expected
    assert what_if(trace, "--scale=op:aten::mm=0.5", "--fix=input-bound")["predicted_step_us"] == 2000


@pytest.mark.parametrize(("ranks", "saved"), [("0", 0), ("2", 1000), ("0-2", 1500)])
def test_a_faster_rank_helps_only_until_another_is_the_last_at_the_collective(tmp_path, ranks, saved):
    traces = synthetic_ranks.write_job(tmp_path, [0, 2000, 3000], waits=True)
    result = what_if(traces, "--scale=kernel:gemm=0.5", "--rank", ranks)
    assert result["step_us"] - result["predicted_step_us"] == pytest.approx(saved, rel=0.01, abs=10)


def test_a_replay_that_misses_a_dependency_predicts_nothing(tmp_path):
    def step(at, n):
        yield from [call(n, at, at + 5), kernel(n, "late", at + 8000, at + 9990)]
        yield call(n + 1, at + 10, at + 10_000, "cudaStreamSynchronize")

    run = report_on(tmp_path, repeated_steps(10_000, step))
    assert not run.summary["replays"][0]["trusted"]
    [idle] = findings(run, "gpu-idle")
    assert "waits for something that was not recorded" in idle["fix"]
    done = torchprof("what-if", tmp_path / "trace.json", "--scale=gpu=0.5")
    assert (done.returncode, "cannot predict" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("option", "status", "message"),
    [
        ("--fix=autocast", 2, "it takes one of allocator-churn"),
        ("--scale=gpu", 2, "WHAT=FACTOR"),
        ("--scale=gpu=-1", 2, "a number from 0 to 1000"),
        ("--scale=gpu=nan", 2, "a number from 0 to 1000"),
        ("--scale=disk=2", 2, "WHAT is kernel:PATTERN"),
        ("--scale=line:train.py=2", 2, "line:FILE:N"),
        ("--scale=kernel:gemm=2", 1, "nothing in the replayed steps matches --scale kernel:gemm=2"),
        ("--rank=3", 1, "--rank"),
        ("--fix=unfused-attention", 0, "nothing that fixing unfused-attention would change"),
    ],
)
def test_a_change_that_cannot_be_made_is_named(tmp_path, option, status, message):
    done = torchprof("what-if", option, write(tmp_path / "trace.json", repeated_steps(10_000, two_streams)))
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr


def test_lines_of_a_real_job_are_scaled_whether_they_run_operators_or_python(tmp_path):
    source = """
        model = torch.nn.Linear(8, 8)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for _ in range(20):
            time.sleep(0.05)
            model(torch.ones(8)).sum().backward()
            optimizer.step()
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source))
    [finding] = findings(run, "host-bound")
    longest = run.summary["critical_path"][0]
    assert (longest["kind"], longest["line"]) == ("host", finding["line"])
    fixed, halved = (
        what_if(run.folder, each)
        for each in ("--fix=host-bound", f"--scale=line:program.py:{finding['line']}=0.5")
    )
    assert fixed["step_us"] - fixed["predicted_step_us"] == pytest.approx(
        finding["step_recoverable_us"], rel=0.001
    )
    assert halved["step_us"] - halved["predicted_step_us"] == pytest.approx(
        finding["step_recoverable_us"] / 2, rel=0.1
    )
    backward = what_if(run.folder, f"--scale=line:program.py:{finding['line'] + 1}=0")
    assert backward["predicted_step_us"] < backward["step_us"]
