"""One side of overhead.py: for each number that it reads, trains that many steps and prints their times."""

import os
import runpy
import sys
import time
from pathlib import Path

import torch

WORKLOAD = Path(__file__).resolve().parent.parent / "tests/workloads/tiny_transformer.py"


def main() -> None:
    train = runpy.run_path(str(WORKLOAD))["train"]
    train(20)
    if "--torch-profiler" in sys.argv:
        profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU])
        profiler.start()
    print(torch.__version__, flush=True)
    for line in sys.stdin:
        times = []
        for _ in range(int(line)):
            start = time.perf_counter_ns()
            train(1)
            times.append(time.perf_counter_ns() - start)
        print(*times, flush=True)
    os._exit(0)  # what profilers do at the end is not measured here


if __name__ == "__main__":
    main()
