"""The findings that rest on Python samples, on jobs whose every moment is known."""

import pytest
from synthetic_samples import (
    ANOMALY_MODE,
    BLOCKED,
    IMPORT,
    MODEL,
    WAITS_FOR_CORE,
    WAITS_FOR_GIL,
    SampledJob,
    job_of,
    library,
    own,
    standard,
)


def verdict(job, folder):
    """Returns each finding's id, line and saving in milliseconds."""
    findings = job.report(folder).summary["findings"]
    return [(f["id"], f["line"], f["recoverable_us"] and round(f["recoverable_us"] / 1000)) for f in findings]


def parts_of(run):
    account = run.summary["ranks"][0]["run"]
    assert sum(part["total_us"] for part in account["parts"]) == pytest.approx(account["total_us"])
    return {
        part["name"]: round(part["total_us"] / 1000) for part in account["parts"] if part["total_us"] > 10
    }


def test_a_healthy_job_is_told_what_bounds_it(tmp_path):
    def step(job, _):
        job.compute(90)
        job.spend(10, own(11))

    run = job_of(step).report(tmp_path)
    assert run.summary["findings"] == []
    assert run.stderr.startswith(
        "torchprof: no findings. The largest part of the loop, 90%, is in operators."
    )


@pytest.mark.parametrize(("every", "pause"), [(1, 30), (3, 90)])
def test_a_line_that_blocks_in_every_step_or_in_some(tmp_path, every, pause):
    def step(job, index):
        job.compute(40)
        if index % every == 0 and index >= 3:
            job.spend(pause, own(12), own(3, "log"), standard("socket.py", "readinto"), flags=BLOCKED)

    job = job_of(step, steps=33)
    assert verdict(job, tmp_path) == [("host-bound", 3, 900)]
    [finding] = job.report(tmp_path).summary["findings"]
    assert (finding["library"]["package"], "waits for the network" in finding["fix"]) == ("python", True)


def test_a_single_stall_outside_any_window_has_its_line(tmp_path):
    def step(job, index):
        job.compute(20)
        if index == 31:
            job.spend(900, own(15), library("torch/serialization.py", "save"), flags=BLOCKED)

    job = job_of(step)
    assert verdict(job, tmp_path) == [("slow-step", 15, 900)]
    run = job.report(tmp_path)
    assert "async_save" in run.summary["findings"][0]["fix"]
    assert {"part": "steps", "name": "checkpoints", "total_us": 900_000} in run.summary["ranks"][0]["run"][
        "details"
    ]


@pytest.mark.parametrize(
    ("frames", "expected"),
    [([own(15)], [("slow-step", 15, 1500)]), ([own(15), IMPORT, library("wandb/a.py", "<module>")], [])],
)
def test_a_stall_in_a_warm_up_step_counts_unless_it_is_an_import(tmp_path, frames, expected):
    def step(job, index):
        job.compute(20)
        if index == 2:
            job.spend(1500, *frames, flags=BLOCKED)

    assert verdict(job_of(step), tmp_path) == expected


@pytest.mark.parametrize(("younger", "expected"), [(12, []), (0, [("slow-step", 12, 200)])])
def test_one_full_collection_counts_only_if_the_program_asked_for_it(tmp_path, younger, expected):
    def step(job, index):
        job.compute(20)
        if index < younger:
            job.collect(0.01, 1, line=12)
        if index == 30:
            job.collect(200, 2, line=12)

    assert verdict(job_of(step), tmp_path) == expected


def test_validation_inside_a_step_is_told_by_where_the_model_is_called(tmp_path):
    def step(job, index):
        if index % 10 == 9:
            job.compute(500, line=30)
        job.compute(20)

    assert verdict(job_of(step), tmp_path) == [("validation-heavy", 30, 1000)]


def test_a_function_whose_time_is_spread_over_its_lines(tmp_path):
    def step(job, _):
        job.compute(60)
        for line in range(20, 25):
            job.spend(9 if line == 22 else 7, own(11), own(line, "augment"))

    assert verdict(job_of(step), tmp_path) == [("host-bound", 22, 40 * 37)]


def test_a_wait_on_a_queue_is_followed_to_the_thread_that_fills_it(tmp_path):
    def step(job, _):
        job.compute(20)
        job.meanwhile(30, own(50, "produce"), flags=BLOCKED)
        job.spend(
            30, own(11), standard("queue.py", "Queue.get"), standard("threading.py", "wait"), flags=BLOCKED
        )

    assert verdict(job_of(step), tmp_path) == [("host-bound", 50, 1200)]


def test_pytorchs_own_python_is_no_finding(tmp_path):
    def step(job, _):
        job.compute(10)
        job.spend(30, own(11), library("torch/optim/adam.py", "step"))

    assert verdict(job_of(step), tmp_path) == []


def test_a_busy_machine_is_no_finding(tmp_path):
    def step(job, index):
        job.compute(20)
        job.spend(2, own(11))
        job.spend(600 if index == 10 else 60 if index > 20 else 0.1, own(11), flags=WAITS_FOR_CORE)

    job = job_of(step)
    job.cpu(cores=2, other_rivals=6, used=0.3, waited=0.7)
    assert verdict(job, tmp_path) == []


@pytest.mark.parametrize(
    ("cpu", "saving", "fix"),
    [
        ({"cores": 1, "own_rivals": 2, "used": 0.4, "waited": 0.6}, 1200, "more cores"),
        ({"cores": 64, "quota": 0.5, "used": 0.4, "waited": 0.6, "throttled": 0.6}, 1200, "CPU limit"),
        (
            {"cores": 64, "quota": 4, "busy": 64, "used": 4, "waited": 30, "throttled": 5},
            None,
            "OMP_NUM_THREADS=4",
        ),
    ],
)
def test_a_job_that_is_short_of_cores(tmp_path, cpu, saving, fix):
    def step(job, _):
        job.compute(20)
        job.compute(30, flags=WAITS_FOR_CORE)

    job = job_of(step)
    job.cpu(**cpu)
    assert verdict(job, tmp_path) == [("cpu-starved", None, saving)]
    assert fix in job.report(tmp_path).summary["findings"][0]["fix"]


def test_the_thread_that_holds_the_gil_is_named(tmp_path):
    def step(job, _):
        job.compute(10)
        job.meanwhile(40, own(50, "tokenize"))
        job.spend(40, own(10), MODEL, flags=WAITS_FOR_GIL)

    assert verdict(job_of(step), tmp_path) == [("gil-contention", 50, 1600)]


@pytest.mark.parametrize(("younger", "fix"), [(0, "Take gc.collect() out"), (12, "gc.freeze()")])
def test_collections_that_are_forced_and_those_that_are_not(tmp_path, younger, fix):
    def step(job, _):
        job.compute(30)
        for _ in range(younger):
            job.collect(1, 1, line=12)
        job.collect(40, 2, line=12)

    job = job_of(step)
    assert verdict(job, tmp_path) == [("garbage-collection", 12, 40 * (40 + younger))]
    assert fix in job.report(tmp_path).summary["findings"][0]["fix"]


def test_steps_that_jump_and_stay(tmp_path):
    def step(job, index):
        job.compute(20)
        if index >= 30:
            job.compute(40, line=14)

    assert verdict(job_of(step, steps=60), tmp_path) == [("slowing-down", 14, 30 * 40)]


def test_steps_that_are_slow_only_for_a_while_are_not_slowing_down(tmp_path):
    job = job_of(lambda job, index: job.compute(50 if 20 <= index < 40 else 20), steps=60)
    assert verdict(job, tmp_path) == []


@pytest.mark.parametrize(
    ("frames", "seconds", "expected"),
    [
        ([own(2), own(7, "download")], 9, []),
        ([own(2), own(7, "download")], 11, [("slow-start", 7, 11_000)]),
        ([own(2), IMPORT, library("pandas/__init__.py", "<module>")], 50, []),
        ([own(2), IMPORT, library("pandas/__init__.py", "<module>")], 70, [("slow-start", 2, None)]),
        ([own(2), IMPORT, own(7, "<module>", "/job/data.py")], 11, [("slow-start", 7, 11_000)]),
    ],
)
def test_start_up_counts_from_ten_seconds_and_imports_from_a_minute(tmp_path, frames, seconds, expected):
    job = SampledJob()
    job.spend(1000 * seconds, *frames)
    job.begin_step()
    for _ in range(20):
        job.compute(20)
        job.end_step()
    assert verdict(job, tmp_path) == expected


def test_the_account_names_validation_and_adds_up(tmp_path):
    job = SampledJob()
    job.spend(
        400,
        own(2),
        IMPORT,
        library("pandas/__init__.py", "<module>"),
        IMPORT,
        library("numpy/a.py", "<module>"),
    )
    job.begin_step()
    for index in range(20):
        job.compute(20)
        job.end_step()
        if index % 5 == 4:
            job.compute(500, line=30)
            job.begin_step()
    job.spend(70, own(40), library("torch/serialization.py", "save"))
    assert verdict(job, tmp_path) == [("validation-heavy", 30, 1000)]
    run = job.report(tmp_path)
    assert parts_of(run) == {"start-up": 500, "steps": 400, "validation": 2000, "shut-down": 70}
    details = {
        (row["part"], row["name"]): row["total_us"] for row in run.summary["ranks"][0]["run"]["details"]
    }
    assert (details["start-up", "import pandas"], details["shut-down", "checkpoints"]) == (400_000, 70_000)


def test_anomaly_detection_comes_before_a_larger_finding(tmp_path):
    def step(job, _):
        job.compute(20, flags=ANOMALY_MODE)
        job.spend(30, own(12), flags=BLOCKED | ANOMALY_MODE)

    assert verdict(job_of(step), tmp_path) == [("debug-mode", None, None), ("host-bound", 12, 1200)]


def test_a_debugging_variable_for_gpus_is_no_finding_on_a_cpu(tmp_path):
    job = job_of(lambda job, _: job.compute(20))
    job.recording.text(36, "CUDA_LAUNCH_BLOCKING=1")
    assert verdict(job, tmp_path) == []
