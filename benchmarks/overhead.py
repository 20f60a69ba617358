"""Measures the time that profilers add to a step of tiny_transformer.py, on the CPU."""

from turns import BUILD, NEVER, Side, check, compare, parse_options, torchprof

SIDES = {
    "floor": Side({"LD_PRELOAD": str(BUILD / "benchmarks/libfloor.so")}),
    "torchprof": torchprof(SCHEDULE="all"),
    "torch.profiler": Side(setup="profiling"),
    "flight recorder": torchprof(SCHEDULE="last=20"),
    "no window, range marker": torchprof(SCHEDULE=NEVER),
    "no window, py: marker": torchprof(SCHEDULE=NEVER, STEP="py:torch.nn.TransformerEncoder.forward"),
    "no window, operator marker": torchprof(SCHEDULE=NEVER, STEP="aten::square"),
}


def main() -> None:
    added = compare("transformer", SIDES, parse_options(__doc__, repeats=15))
    targets = {
        "at most 0.6 of what torch.profiler adds": added["torchprof"] <= 0.6 * added["torch.profiler"],
        "at most 2% outside a window, with a range marker": added["no window, range marker"] <= 0.02,
        "at most 2% outside a window, with a py: marker": added["no window, py: marker"] <= 0.02,
    }
    check(targets)


if __name__ == "__main__":
    main()
