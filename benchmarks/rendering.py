"""Times the report on tiny_transformer.py, with default settings under SCHEDULE=all, by the wall clock.

Usage: scripts/benchmark rendering [TURNS]. Each turn runs each profiler once, and the medians are compared.

Both profilers are timed from the end of the last step. torch.profiler has all its options off, and its own
exit is left out; torchprof's time includes Python's exit. The growth to ten million spans is that of
`torchprof report` alone, since the interpreter's share would hide the growth.
Needs 1 GB of temporary space. Exits with status 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from turns import HERE, LAUNCHER, ReportCost, check, measure_report, read_summary

WORKLOAD = HERE.parent / "tests/workloads/tiny_transformer.py"
STEPS_PER_MILLION = 250
REPORTS_PER_TURN = 3
TRAIN = """
import runpy, sys, time
runpy.run_path(sys.argv[1])["train"](int(sys.argv[2]))
print(time.monotonic())
"""
TRAIN_UNDER_TORCH_PROFILER = """
import os, runpy, sys, time, torch
train = runpy.run_path(sys.argv[1])["train"]
profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU])
profiler.start()
train(int(sys.argv[2]))
for stage in profiler.stop, lambda: profiler.export_chrome_trace(sys.argv[3]), profiler.key_averages:
    start = time.monotonic()
    stage()
    print(time.monotonic() - start, flush=True)
os._exit(0)
"""


def output_of(*command: object) -> list[float]:
    environment = {**os.environ, "KINETO_LOG_LEVEL": "6"}
    done = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, env=environment)
    return list(map(float, done.stdout.split()))


def exit_to_report(python: str, millions: int, run: Path) -> float:
    options = ["--quiet", "--schedule", "all", "--dir", run.parent, "--run", run.name]
    program = [python, "-c", TRAIN, WORKLOAD, millions * STEPS_PER_MILLION]
    [last_step_ended] = output_of(LAUNCHER, *options, *program)
    seconds = time.monotonic() - last_step_ended
    assert (run / "report.html").exists() and spans_in(run) >= millions * 10**6
    return seconds


def report_again(run: Path) -> ReportCost:
    # The first report has no old files to delete, so the timed report must have none either.
    for output in [run / "report.html", *run.glob("traces/*")]:
        output.unlink()
    return measure_report(run)


def spans_in(run: Path) -> int:
    summary = read_summary(run)
    assert summary["lost_events"] == 0 and all(step["recorded"] for step in summary["steps"])
    return sum(row["count"] for row in summary["ops"])


def main() -> None:
    python = sys.argv[1]
    theirs: list[list[float]] = []
    ours: dict[int, list[float]] = defaultdict(list)
    reports: dict[int, list[ReportCost]] = defaultdict(list)
    sizes = {}
    for _ in range(int(sys.argv[2]) if len(sys.argv) > 2 else 3):
        with tempfile.TemporaryDirectory() as name:
            trace = Path(name, "theirs.json.gz")
            theirs.append(
                output_of(python, "-c", TRAIN_UNDER_TORCH_PROFILER, WORKLOAD, STEPS_PER_MILLION, trace)
            )
            their_megabytes = trace.stat().st_size / 1e6
            runs = {millions: Path(name, str(millions)) for millions in (1, 10)}
            for millions, run in runs.items():
                ours[millions].append(exit_to_report(python, millions, run))
                sizes[millions] = spans_in(run), sum(path.stat().st_size for path in run.glob("traces/*"))
            for millions in [*runs] * REPORTS_PER_TURN:
                reports[millions].append(report_again(runs[millions]))

    stop, export, averages = map(median, zip(*theirs, strict=True))
    print(
        f"torch.profiler: stop {stop:.1f} s, export and gzip {export:.1f} s, key_averages {averages:.1f} s; "
        f"trace {their_megabytes:.0f} MB"
    )
    seconds = {millions: median(report.seconds for report in each) for millions, each in reports.items()}
    megabytes = {millions: max(report.megabytes for report in each) for millions, each in reports.items()}
    for millions, (spans, size) in sizes.items():
        cores = median(report.cores for report in reports[millions])
        print(
            f"torchprof, {spans:,} spans: last step to finished report {median(ours[millions]):.2f} s; "
            f"`torchprof report` alone {seconds[millions]:.2f} s on {cores:.1f} cores, "
            f"in {megabytes[millions]:.0f} MB; trace {size / 1e6:.0f} MB"
        )
    speedup = median(map(sum, theirs)) / median(ours[1])
    growth = seconds[10] / seconds[1]
    print(f"{speedup:.0f} times faster; ten million spans take {growth:.1f} times as long as one million")
    targets = {
        "25 times faster than torch.profiler": speedup >= 25,
        "at most 300 MB for one million spans": megabytes[1] <= 300,
        "ten million spans in at most 11 times the time of one million": growth <= 11,
    }
    check(targets)


if __name__ == "__main__":
    main()
