"""Times several sides against each other by the wall clock. A side is one profiler configuration.

Separate runs differ by more than the overheads being measured, so each side's process stays alive, and the
processes take turns of a few steps. Memory layout also makes one process differ from the next by a percent or
two, so the comparison is repeated with fresh processes.

This module also has the paths and functions that the other benchmarks share.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build/release"
TORCHPROF = BUILD / "bin/torchprof"
LAUNCHER = BUILD / "bin/torchprof-run"
NEVER = "wait=1000000000,active=1"

NATIVE_WORKLOADS = "trainer", "threads"
QUIETLY = {"KINETO_LOG_LEVEL": "6", "HF_HUB_DISABLE_PROGRESS_BARS": "1", "OMP_NUM_THREADS": "1"}


@dataclass
class Pace:
    warming_steps: int = 1  # at the start of a turn, to fill the caches
    timed_steps: int = 4
    turns: int = 1  # multiplies --turns


# Each step of distilgpt2 empties the caches, and its time varies by a tenth with the machine's other memory
# traffic. Many short turns average that out.
PACES = {"distilgpt2": Pace(warming_steps=0, timed_steps=1, turns=10)}


@dataclass
class Side:
    environment: dict[str, str] = field(default_factory=dict)
    setup: str = "none"  # a set-up that worker.py knows


def torchprof(setup: str = "none", **settings: str) -> Side:
    variables = {f"TORCHPROF_{name}": value for name, value in settings.items()}
    return Side({"LD_PRELOAD": str(BUILD / "lib/libtorchprof.so"), **variables}, setup)


class Worker:
    def __init__(self, python: str, workload: str, side: Side, folder: str) -> None:
        native = workload in NATIVE_WORKLOADS
        program = [str(BUILD / "benchmarks/native_worker")] if native else [python, str(HERE / "worker.py")]
        self.process = subprocess.Popen(
            [*program, workload, side.setup],
            env={**os.environ, **QUIETLY, "TORCHPROF_DIR": folder, **side.environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def answer(self) -> str:
        assert self.process.stdout
        return str(self.process.stdout.readline()).strip()

    def mean_step(self, pace: Pace) -> float:
        """Runs one turn, and returns the mean time of its steps in seconds."""
        print(pace.warming_steps + pace.timed_steps, file=self.process.stdin, flush=True)
        return statistics.mean(map(int, self.answer().split()[pace.warming_steps :])) / 1e9


def take_turns(python: str, workload: str, sides: dict[str, Side], turns: int) -> dict[str, list[float]]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        workers = {name: Worker(python, workload, side, folder) for name, side in sides.items()}
        for worker in workers.values():
            assert worker.answer() == "ready"
            if workload != "threads" and not workload.startswith("gpu"):  # these need several cores
                os.sched_setaffinity(worker.process.pid, {max(os.sched_getaffinity(0))})
        times: dict[str, list[float]] = {name: [] for name in workers}
        pace = PACES.get(workload, Pace())
        for _ in range(turns * pace.turns):
            for name in random.sample(list(workers), len(workers)):
                times[name].append(workers[name].mean_step(pace))
        for worker in workers.values():
            worker.process.communicate()
    return times


def parse_options(purpose: str | None, repeats: int, workloads: Sequence[str] = ()) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=purpose)
    if workloads:
        parser.add_argument("--workloads", nargs="+", choices=workloads, default=workloads)
    parser.add_argument("python", help="a Python with PyTorch")
    parser.add_argument("--repeats", type=int, default=repeats)
    parser.add_argument("--turns", type=int, default=15)
    return parser.parse_args()


def interval_of_median(values: list[float]) -> tuple[float, float]:
    """Returns a 95% bootstrap confidence interval."""
    medians = [statistics.median(random.choices(values, k=len(values))) for _ in range(2000)]
    cuts = statistics.quantiles(medians, n=40)
    return cuts[0], cuts[-1]


def compare(
    workload: str, sides: dict[str, Side], options: argparse.Namespace
) -> tuple[dict[str, float], float]:
    """Prints a table, and returns the share of a step that each side adds, and an unprofiled step's time."""
    random.seed(0)
    # Two unprofiled sides reduce the baseline's error, and their difference shows the size of that error.
    plain = {"unprofiled": Side(), "unprofiled again": Side()}
    slowdowns: dict[str, list[float]] = {name: [] for name in plain | sides}
    bases = []
    for _ in range(options.repeats):
        times = take_turns(options.python, workload, plain | sides, options.turns)
        base = [statistics.mean(pair) for pair in zip(*(times[name] for name in plain), strict=True)]
        bases += base
        for name, own in times.items():
            slowdowns[name].append(statistics.median(a / b for a, b in zip(own, base, strict=True)) - 1)
    added = {name: statistics.median(values) for name, values in slowdowns.items()}
    step = statistics.median(bases)
    print(f"{workload}: an unprofiled step takes {step * 1e3:.2f} ms")
    print(f"{'':34}{'time added':>11}{'ms':>7}{'95% interval':>20}{'of torch.profiler':>19}")
    for name, values in list(slowdowns.items())[1:]:
        spread = "{:.1%} to {:.1%}".format(*interval_of_median(values))
        share = f"{added[name] / added['torch.profiler']:19.2f}" if "torch.profiler" in added else ""
        print(f"{name:34}{added[name]:11.1%}{added[name] * step * 1e3:7.2f}{spread:>20}{share}", flush=True)
    return added, step


class ReportCost(NamedTuple):
    seconds: float
    cores: float
    megabytes: float  # peak resident memory


def measure_report(*arguments: str | Path) -> ReportCost:
    return measure_command("report", *arguments)


def measure_command(*arguments: str | Path) -> ReportCost:
    """Runs `torchprof` with these arguments."""
    start = time.monotonic()
    pid = os.posix_spawn(TORCHPROF, (TORCHPROF, *arguments), {**os.environ, "TORCHPROF_QUIET": "1"})
    _, status, usage = os.wait4(pid, 0)
    seconds = time.monotonic() - start
    assert status == 0, f"torchprof {arguments[0]} failed"
    return ReportCost(seconds, (usage.ru_utime + usage.ru_stime) / seconds, usage.ru_maxrss * 1024 / 1e6)


def read_summary(folder: Path) -> Any:
    return json.loads((folder / "summary.json").read_text())


def check(targets: dict[str, bool]) -> None:
    """Prints each target, and exits with status 1 if any is missed."""
    for target, met in targets.items():
        print("met:" if met else "MISSED:", target)
    raise SystemExit(0 if all(targets.values()) else 1)
