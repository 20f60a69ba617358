"""What the stress tests share: their size, their seed, and the comparison with an unprofiled run."""

import os
import random
import tempfile
from functools import cache

import pytest
from harness import BUILD, Run, execute, launch, preload, torchprof

JOB = BUILD / "tests/stress/stress_job"
SEED = os.environ.get("STRESS_SEED", "1")


def size(quick, full):
    return full if os.environ.get("STRESS_SIZE") == "full" else quick


def rounds(quick, full):
    """Repeats a test. Each round gets `dice`, seeded only by SEED, the test's name and the round's number."""

    def decorate(test):
        numbers = range(size(quick, full))
        all_dice = [Dice(test.__name__, number) for number in numbers]
        return pytest.mark.parametrize("dice", all_dice, ids=numbers)(test)

    return decorate


class Dice(random.Random):
    def __init__(self, name, number):
        super().__init__(f"{SEED} {name} {number}")
        self.number = number

    def in_turn(self, *choices):
        """Takes the next choice in each round, so that a few rounds cover every choice."""
        return choices[self.number % len(choices)]

    def start(self):
        return self.in_turn(launch, preload)

    def spread(self, low, high):
        """Returns a log-uniform random integer."""
        return round(low * (high / low) ** self.random())

    def settings(self, schedule="all"):
        switches = {f"TORCHPROF_{name}": self.choice(["on", "off"]) for name in ("SHAPES", "STACK", "MEMORY")}
        return switches | {"TORCHPROF_SCHEDULE": schedule, "TORCHPROF_QUIET": "on"}


@cache
def unprofiled(*command):
    with tempfile.TemporaryDirectory() as folder:
        return execute(*command, cwd=folder)


def check_unchanged(run, plain, lines=0):
    """Checks that a run matches the unprofiled one, apart from up to `lines` messages from torchprof."""
    errors = run.stderr.splitlines(keepends=True)
    theirs = [line for line in errors if not line.startswith("torchprof: ")]
    assert (run.status, run.stdout, "".join(theirs)) == (plain.returncode, plain.stdout, plain.stderr)
    assert len(errors) - len(theirs) <= lines, run.stderr


def reported(folder):
    done = torchprof("report", folder, env={"TORCHPROF_QUIET": "on"})
    assert done.returncode == 0, done.stderr
    return Run(folder)
