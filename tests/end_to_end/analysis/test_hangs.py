"""Real gloo ranks hang or fail, and `status` and the report name the rank that the others waited for."""

import contextlib
import os
import re
import signal
import subprocess

import pytest
from harness import LAUNCHER, PYTHON, WORKLOADS, Run, environment, execute, launch, torchprof, wait_until

PROGRAM = WORKLOADS / "hanging_ranks.py"


def line_with(text):
    return next(number for number, line in enumerate(PROGRAM.read_text().splitlines(), 1) if text in line)


def longest_waits(status):
    return [float(seconds) for seconds in re.findall(r"waited for .*, for ([\d.]+) s\.", status)]


def hang_and_kill(folder, ranks, fault, waits):
    """Returns what `status` said once this many waits had lasted, and the verdict after a kill."""
    job = subprocess.Popen(
        [LAUNCHER, PYTHON, PROGRAM, str(ranks), fault], cwd=folder, env=environment(), start_new_session=True
    )

    def status_when_stuck():
        status = torchprof("status", cwd=folder).stdout
        # The report takes a wait for a hang once it has lasted 2 s, and ten steps.
        rates = [float(rate) for rate in re.findall(r"([\d.]+) steps/s", status)]
        long_enough = max(2.5, 20 / min(rates, default=100))
        return sum(seconds > long_enough for seconds in longest_waits(status)) == waits and status

    try:
        status = wait_until(status_when_stuck)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
        job.wait()
    wait_until(lambda: torchprof("status", cwd=folder).stdout.count(": dead;") == ranks)
    return status, verdict(Run.latest(folder, torchprof("report", cwd=folder)))


def verdict(run):
    [finding] = [finding for finding in run.summary["findings"] if finding["id"] == "unfinished"]
    return finding


def test_one_of_eight_ranks_in_two_groups_skips_a_collective(tmp_path):
    status, finding = hang_and_kill(tmp_path, 8, "skips", waits=2)
    assert finding["title"] == (
        "The ranks are deadlocked: rank 5 skipped all_reduce, collective 6 of group 2 (ranks 4-7), "
        "and went on to all_reduce, collective 6 of the default group."
    )
    assert (finding["rank"], finding["other_ranks"], finding["line"]) == (5, [], line_with("# with all"))
    assert finding["title"] in status
    assert "Ranks 4, 6-7 have waited for rank 5 in all_reduce, collective 6 of group 2" in status
    assert "Ranks 0-3, 5 have waited for ranks 4, 6-7 in all_reduce, collective 6 of the default" in status
    assert "missing from a collective" not in status


@pytest.mark.every_torch
def test_the_chain_of_waits_ends_at_the_rank_that_sleeps(tmp_path):
    if execute(PYTHON, "-c", "import torch; print(torch.__version__)").stdout.startswith("2.1."):
        pytest.skip("PyTorch 2.1 does not name its process groups")
    status, finding = hang_and_kill(tmp_path, 4, "sleeps", waits=2)
    assert finding["title"] == "Rank 1 holds up ranks 0, 2-3, and is itself waiting in no collective."
    assert (finding["rank"], finding["line"]) == (1, line_with("# the sleep"))
    assert f"Rank 1 is at hanging_ranks.py:{finding['line']} in train." in status


def test_a_receive_that_nobody_answers(tmp_path):
    status, finding = hang_and_kill(tmp_path, 4, "receives", waits=3)
    assert (
        f"for rank 0 in recv in the default group, at hanging_ranks.py:{line_with('# the receive')}" in status
    )
    assert "deadlocked: rank 0 did not answer rank 1's recv in the default group" in finding["title"]


def test_ranks_that_disagree_on_the_kind_of_a_collective(tmp_path):
    status, finding = hang_and_kill(tmp_path, 4, "broadcasts", waits=1)
    assert finding["title"] == (
        "The ranks disagree on collective 6 of group 1 (ranks 0-1): "
        "rank 0 called all_reduce on 16 float values; rank 1 called broadcast on 16 float values."
    )
    assert finding["title"] in status


def test_a_job_that_fails_because_ranks_disagree_on_a_size(tmp_path):
    finding = verdict(launch(tmp_path, PYTHON, PROGRAM, 4, "shrinks"))
    assert (
        "rank 0 called all_reduce on 16 float values; rank 1 called all_reduce on 4 float" in finding["title"]
    )


def test_the_rank_that_left_is_named_and_not_the_ranks_that_failed_after_it(tmp_path):
    finding = verdict(launch(tmp_path, PYTHON, PROGRAM, 4, "exits"))
    assert finding["title"].startswith("Rank 1 ended before all_reduce, collective 6 of ")
    assert finding["title"].endswith("and so held up ranks 0, 2-3.")
    assert "ran out of work" in finding["fix"]
