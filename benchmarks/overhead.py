"""Measures the time that profilers add to a step of tiny_transformer.py, by the wall clock.

Separate runs differ by more than the effect, so every side stays alive and they take turns of a few steps on
one core. One process also differs from the next by a percent or so, with the layout of its memory, so this is
repeated with fresh processes. Exits with status 1 if a target is missed.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build/release"
STEPS_PER_TURN = 4
NEVER = "wait=1000000000,active=1"


@dataclass
class Side:
    environment: dict[str, str] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()


def torchprof(**settings: str) -> Side:
    variables = {f"TORCHPROF_{name}": value for name, value in settings.items()}
    return Side({"LD_PRELOAD": str(BUILD / "lib/libtorchprof.so"), **variables})


SIDES = {
    "unprofiled": Side(),
    "unprofiled again": Side(),
    "floor": Side({"LD_PRELOAD": str(BUILD / "benchmarks/libfloor.so")}),
    "torchprof": torchprof(SCHEDULE="all"),
    "torch.profiler": Side(arguments=("--torch-profiler",)),
    "flight recorder": torchprof(SCHEDULE="last=20"),
    "no window, range marker": torchprof(SCHEDULE=NEVER),
    "no window, py: marker": torchprof(SCHEDULE=NEVER, STEP="py:torch.nn.TransformerEncoder.forward"),
    "no window, operator marker": torchprof(SCHEDULE=NEVER, STEP="aten::square"),
}


class Worker:
    def __init__(self, python: str, side: Side, folder: str) -> None:
        self.process = subprocess.Popen(
            [python, str(HERE / "overhead_worker.py"), *side.arguments],
            env={**os.environ, "TORCHPROF_DIR": folder, **side.environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def answer(self) -> str:
        assert self.process.stdout
        return str(self.process.stdout.readline()).strip()

    def mean_step(self) -> float:
        """In seconds. The first step of a turn only warms the caches."""
        print(STEPS_PER_TURN + 1, file=self.process.stdin, flush=True)
        return statistics.mean(map(int, self.answer().split()[1:])) / 1e9


def measure(python: str, turns: int) -> tuple[str, dict[str, list[float]]]:
    with tempfile.TemporaryDirectory() as folder:
        workers = {name: Worker(python, side, folder) for name, side in SIDES.items()}
        [version] = {worker.answer() for worker in workers.values()}
        for worker in workers.values():
            os.sched_setaffinity(worker.process.pid, {max(os.sched_getaffinity(0))})
        times: dict[str, list[float]] = {name: [] for name in workers}
        for _ in range(turns):
            for name in random.sample(list(workers), len(workers)):
                times[name].append(workers[name].mean_step())
        for worker in workers.values():
            worker.process.communicate()
    return version, times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="a Python with PyTorch")
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("--turns", type=int, default=12)
    options = parser.parse_args()
    random.seed(0)
    slowdowns: dict[str, list[float]] = {name: [] for name in SIDES}
    for _ in range(options.repeats):
        version, times = measure(options.python, options.turns)
        for name, own in times.items():
            ratios = (mine / plain for mine, plain in zip(own, times["unprofiled"], strict=True))
            slowdowns[name].append(statistics.median(ratios) - 1)
    added = {name: statistics.median(values) for name, values in slowdowns.items()}

    print(
        f"PyTorch {version}; an unprofiled step takes {statistics.median(times['unprofiled']) * 1e3:.2f} ms"
    )
    print(f"{'':34}{'time added':>11}{'range of repeats':>20}{'of torch.profiler':>19}")
    for name, values in list(slowdowns.items())[1:]:
        spread = f"{min(values):.1%} to {max(values):.1%}"
        print(f"{name:34}{added[name]:11.1%}{spread:>20}{added[name] / added['torch.profiler']:19.2f}")
    targets = {
        "at most 0.6 of what torch.profiler adds": added["torchprof"] <= 0.6 * added["torch.profiler"],
        "at most 2% outside a window, with a range marker": added["no window, range marker"] <= 0.02,
        "at most 2% outside a window, with a py: marker": added["no window, py: marker"] <= 0.02,
    }
    for target, met in targets.items():
        print("met:" if met else "MISSED:", target)
    sys.exit(0 if all(targets.values()) else 1)


if __name__ == "__main__":
    main()
