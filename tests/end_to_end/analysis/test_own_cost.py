"""What the report says that recording cost."""

import pytest
from harness import PYTHON, launch, script
from synthetic_trace import report_on, training

LOOP = """
    x = torch.ones(1)
    for step in range(12):
        with record_function("step"):
            for _ in range(100):
                x.neg_()
"""


def cost_with(tmp_path, *options):
    run = launch(tmp_path, PYTHON, script(tmp_path, LOOP), options=["--step=step", *options])
    return run.summary["ranks"][0]["profiler_cost"], run


def test_the_estimate_follows_what_was_recorded(tmp_path):
    bare, run = cost_with(tmp_path, "--schedule=wait=6,active=3", "--shapes=off", "--stack=off")
    assert bare["estimated_us"] == pytest.approx(3 * bare["step_estimated_us"])
    shown = sorted(row["dur_us"] for row in run.steps() if row["recorded"])[1]
    timed = sorted(row["dur_us"] for row in run.steps() if not row["recorded"] and not row["warmup"])
    median = (timed[len(timed) // 2] + timed[(len(timed) - 1) // 2]) / 2
    assert bare["step_measured_us"] == pytest.approx(max(shown - median, 0), abs=0.01)

    full, _ = cost_with(tmp_path, "--schedule=all")
    assert full["step_estimated_us"] > bare["step_estimated_us"] > 0
    assert full["step_measured_us"] is None


def test_another_profilers_cost_is_unknown(tmp_path):
    assert report_on(tmp_path, training()).summary["ranks"][0]["profiler_cost"] is None
