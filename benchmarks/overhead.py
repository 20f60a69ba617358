"""Measures the time that profilers add to a step, on the CPU, and compares the report's estimate."""

import tempfile
from pathlib import Path

from turns import BUILD, Side, Worker, check, compare, measure_report, parse_options, read_summary, torchprof

WARM_UP_STEPS = 20  # the steps that a worker takes before it is ready
WORKLOADS = "transformer", "operator", "threads", "trainer", "distilgpt2"
SIDES = {
    "floor": Side({"LD_PRELOAD": str(BUILD / "benchmarks/libfloor.so")}),
    "torchprof, names and times": torchprof(SCHEDULE="all", SHAPES="off", STACK="off"),
    "torchprof": torchprof(SCHEDULE="all"),
    "torchprof, everything": torchprof(SCHEDULE="all", MEMORY="on"),
    "torch.profiler": Side(setup="profiling"),
    "torch.profiler, everything": Side(setup="profiling-everything"),
}
# The first configuration may add at most this multiple of the time that the second adds.
TARGETS = [
    ("torchprof, names and times", 1.15, "floor"),
    ("torchprof", 0.85, "torch.profiler"),
    ("torchprof, everything", 0.4, "torch.profiler, everything"),
]


def estimated_cost(python: str, workload: str, side: Side) -> float:
    """Returns the report's estimate of torchprof's own cost, in seconds a step."""
    steps = 30
    with tempfile.TemporaryDirectory() as folder:
        Worker(python, workload, side, folder).process.communicate(f"{steps}\n")
        run = Path(folder, "latest")
        measure_report(run)
        (rank,) = read_summary(run)["ranks"]
    return float(rank["profiler_cost"]["estimated_us"]) / 1e6 / (WARM_UP_STEPS + steps)


def main() -> None:
    options = parse_options(__doc__, repeats=7, workloads=WORKLOADS)
    targets = {}
    for workload in options.workloads:
        added, step = compare(workload, SIDES, options)
        for ours, max_share, theirs in TARGETS:
            estimate = estimated_cost(options.python, workload, SIDES[ours])
            print(f"{ours}: the report estimates {estimate * 1e3:.2f} ms, for {added[ours] * step * 1e3:.2f}")
            share = added[ours] / added[theirs]
            met = added[ours] <= max_share * added[theirs]
            targets[f"{workload}: {ours}: {share:.2f} of {theirs}; at most {max_share}"] = met
    check(targets)


if __name__ == "__main__":
    main()
