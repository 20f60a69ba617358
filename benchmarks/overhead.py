"""Measures the time that profilers add to a step of tiny_transformer.py, on the CPU."""

from turns import BUILD, NEVER, Side, check, compare, parse_options, torchprof

SIDES = {
    "floor": Side({"LD_PRELOAD": str(BUILD / "benchmarks/libfloor.so")}),
    "torchprof, names and times": torchprof(SCHEDULE="all", SHAPES="off", STACK="off"),
    "torchprof": torchprof(SCHEDULE="all"),
    "torchprof, with memory": torchprof(SCHEDULE="all", MEMORY="on"),
    "torch.profiler": Side(setup="profiling"),
    "torch.profiler, everything": Side(setup="profiling-everything"),
    "flight recorder": torchprof(SCHEDULE="last=20"),
    "no window, operator marker": torchprof(SCHEDULE=NEVER, STEP="aten::square"),
}


def main() -> None:
    added = compare("transformer", SIDES, parse_options(__doc__, repeats=15))
    theirs = added["torch.profiler"]
    targets = {
        "names and times: at most 0.6 of torch.profiler's": added["torchprof, names and times"]
        <= 0.6 * theirs,
        "shapes and stacks: less than torch.profiler's without": added["torchprof"] < theirs,
    }
    check(targets)


if __name__ == "__main__":
    main()
