"""The sampler at its highest rate, while everything that it reads is being freed."""

import pytest
from harness import PYTHON, WORKLOADS, execute, need_installed
from stress_support import check_unchanged, rounds, size


@pytest.mark.every_torch
@rounds(1, 8)
def test_sampling_changes_nothing_while_threads_generators_and_greenlets_come_and_go(tmp_path, dice):
    env = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    if execute(PYTHON, "-c", "import greenlet").returncode != 0:
        env["PYTHONPATH"] = need_installed("third-party")
    program = PYTHON, WORKLOADS / "churn.py"
    settings = dice.settings(dice.in_turn("auto", "manual")) | {
        "TORCHPROF_SAMPLE_HZ": dice.in_turn(10_000, 100, 2000)
    }
    run = dice.start()(tmp_path, *program, size(2, 6), env=env | settings)
    check_unchanged(run, execute(*program, 0, env=env))
    assert run.stdout.startswith(f"alone {7 << 8}\n")
    functions = {row["function"] for row in run.summary["host_lines"]}
    assert {"recurse", "compile_and_run"} <= functions
    # The generator runs for about 0.1 s in all, so the lowest rate can miss it.
    assert "numbers" in functions or settings["TORCHPROF_SAMPLE_HZ"] == 100
