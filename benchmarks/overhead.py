"""Measures the time that profilers add to a step of tiny_transformer.py, on the CPU."""

from turns import BUILD, NEVER, Side, check, compare, parse_options, torchprof

SIDES = {
    "floor": Side({"LD_PRELOAD": str(BUILD / "benchmarks/libfloor.so")}),
    "torchprof": torchprof(SCHEDULE="all"),
    "torch.profiler": Side(setup="profiling"),
    "flight recorder": torchprof(SCHEDULE="last=20"),
    "no window, operator marker": torchprof(SCHEDULE=NEVER, STEP="aten::square"),
}


def main() -> None:
    added = compare("transformer", SIDES, parse_options(__doc__, repeats=15))
    targets = {
        "at most 0.6 of what torch.profiler adds": added["torchprof"] <= 0.6 * added["torch.profiler"],
    }
    check(targets)


if __name__ == "__main__":
    main()
