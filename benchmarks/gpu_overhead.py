"""Measures the time that profilers add to GPU jobs: before, in, between and after their windows.

torch.profiler costs nothing before its first window, and is in the same state between windows as after them.
"""

from turns import NEVER, Side, check, compare, parse_options, torchprof

SIDES = {
    "torchprof, before": torchprof(SCHEDULE=NEVER),
    "torchprof": torchprof(SCHEDULE="all"),
    "torchprof, between": torchprof("let-window-pass", SCHEDULE="duration=2s,every=1d"),
    "torchprof, after": torchprof("let-window-pass", SCHEDULE="duration=2s"),
    "torch.profiler": Side(setup="profiling"),
    "torch.profiler, between or after": Side(setup="profiled"),
}
# These configurations break the cost of a kernel launch into its parts.
PARTS = {
    "torchprof, no CUPTI": torchprof(SCHEDULE="all", CUDA="off"),
    "torchprof, kernels only": torchprof("kernels-only", SCHEDULE="all"),
    "torchprof, all calls": torchprof("all-calls", SCHEDULE="all"),
}


def main() -> None:
    options = parse_options(__doc__, repeats=3)
    launches, _ = compare("gpu-launches", SIDES | PARTS, options)
    training, _ = compare("gpu-transformer", SIDES, options)
    compare("gpu-matrices", SIDES, options)
    cheaper = all(added["torchprof"] < added["torch.profiler"] for added in (launches, training))
    check({"less than torch.profiler adds, where launches are the bottleneck": cheaper})


if __name__ == "__main__":
    main()
