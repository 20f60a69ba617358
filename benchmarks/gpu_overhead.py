"""Measures the time that profilers add to GPU jobs, and what each state of CUPTI adds to a launch."""

from turns import NEVER, Side, check, compare, parse_options, torchprof

BETWEEN = "duration=2s,every=1d"
SIDES = {
    "torchprof, before a window": torchprof(SCHEDULE=NEVER, STEP="step"),
    "torchprof, in a window": torchprof(SCHEDULE="all", STEP="step"),
    "torchprof, between windows": torchprof("let-window-pass", SCHEDULE=BETWEEN, STEP="step"),
    "torchprof, light": torchprof(SCHEDULE=NEVER, STEP="step", CUDA="light"),
    "torch.profiler": Side(setup="profiling"),
}
JOBS = "gpu-decode", "gpu-decode-graph", "gpu-denoiser", "gpu-gpt"
# These run without torchprof. Finalising kills a process that has made a graph, so the workload makes none.
CUPTI_STATES = {state: Side(setup=state) for state in ("subscribed", "unsubscribed", "disabled", "finalised")}


def main() -> None:
    options = parse_options(__doc__, repeats=2)
    compare("gpu-launches", CUPTI_STATES, options)
    targets = {}
    for job in JOBS:
        added, _ = compare(job, SIDES, options)
        for side in "torchprof, between windows", "torchprof, light":
            targets[f"{job}: at most 1% for {side}"] = added[side] <= 0.01
        targets[f"{job}: in a window, half of what torch.profiler adds"] = (
            added["torchprof, in a window"] <= added["torch.profiler"] / 2
        )
    check(targets)


if __name__ == "__main__":
    main()
