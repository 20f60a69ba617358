"""Measures the time that profilers add to a step, on the CPU."""

from turns import BUILD, Side, check, compare, parse_options, torchprof

WORKLOADS = "transformer", "operator", "threads", "trainer", "distilgpt2"
SIDES = {
    "floor": Side({"LD_PRELOAD": str(BUILD / "benchmarks/libfloor.so")}),
    "torchprof, names and times": torchprof(SCHEDULE="all", SHAPES="off", STACK="off"),
    "torchprof": torchprof(SCHEDULE="all"),
    "torchprof, everything": torchprof(SCHEDULE="all", MEMORY="on"),
    "torch.profiler": Side(setup="profiling"),
    "torch.profiler, everything": Side(setup="profiling-everything"),
}
# Each side may add at most this share of what another adds.
TARGETS = [
    ("torchprof, names and times", 1.15, "floor"),
    ("torchprof", 0.85, "torch.profiler"),
    ("torchprof, everything", 0.4, "torch.profiler, everything"),
]


def main() -> None:
    options = parse_options(__doc__, repeats=7, workloads=WORKLOADS)
    targets = {}
    for workload in options.workloads:
        added = compare(workload, SIDES, options)
        for ours, most, theirs in TARGETS:
            share = added[ours] / added[theirs]
            met = added[ours] <= most * added[theirs]
            targets[f"{workload}: {ours}: {share:.2f} of {theirs}; at most {most}"] = met
    check(targets)


if __name__ == "__main__":
    main()
