"""What the stress tests share: their size, their seed, and the comparison with an unprofiled run."""

import os
import random
import tempfile
from functools import cache

import pytest
from harness import BUILD, Run, execute, launch, preload, torchprof

JOB = BUILD / "tests/stress/stress_job"
FULL = os.environ.get("STRESS_SIZE") == "full"
SEED = os.environ.get("STRESS_SEED", "1")


def size(quick, full):
    return full if FULL else quick


def rounds(quick, full):
    """Runs a test this often. Its `dice` follow from the seed, its name and its round, and nothing else."""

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
        """So that a few rounds are sure to cover them all."""
        return choices[self.number % len(choices)]

    def start(self):
        return self.in_turn(launch, preload)

    def spread(self, least, most):
        """As likely in one power of ten as in another."""
        return round(least * (most / least) ** self.random())

    def settings(self, schedule="all"):
        switches = {f"TORCHPROF_{name}": self.choice(["on", "off"]) for name in ("SHAPES", "STACK", "MEMORY")}
        return switches | {"TORCHPROF_SCHEDULE": schedule, "TORCHPROF_QUIET": "on"}


@cache
def unprofiled(*command):
    with tempfile.TemporaryDirectory() as folder:
        return execute(*command, cwd=folder)


def check_unchanged(run, plain, lines=0):
    """The profiler may add up to `lines` of its own to standard error."""
    errors = run.stderr.splitlines(keepends=True)
    theirs = [line for line in errors if not line.startswith("torchprof: ")]
    assert (run.status, run.stdout, "".join(theirs)) == (plain.returncode, plain.stdout, plain.stderr)
    assert len(errors) - len(theirs) <= lines, run.stderr


def reported(folder):
    done = torchprof("report", folder, env={"TORCHPROF_QUIET": "on"})
    assert done.returncode == 0, done.stderr
    return Run(folder)
