"""Times the report on tiny_transformer.py, with default settings under SCHEDULE=all, by the wall clock.

Both profilers are timed from the end of the last step. torch.profiler has all its options off, and its own
exit is left out; torchprof's time includes the interpreter's. The growth to ten million spans is that of
`torchprof report` alone, since the interpreter's share would flatter it. Needs 1 GB of temporary space.
Exits with status 1 if a target is missed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from turns import BUILD, HERE, check

WORKLOAD = HERE.parent / "tests/workloads/tiny_transformer.py"
STEPS_PER_MILLION = 250
TURNS = 3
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
    [last_step_ended] = output_of(BUILD / "bin/torchprof-run", *options, *program)
    return time.monotonic() - last_step_ended


def report_again(run: Path) -> tuple[float, float]:
    """Returns the seconds, and the peak resident memory in MB."""
    # The first report has no old files to delete, so this one should have none either.
    for output in [run / "report.html", *run.glob("traces/*")]:
        output.unlink()
    program = str(BUILD / "bin/torchprof")
    start = time.monotonic()
    renderer = os.posix_spawn(program, [program, "report", run], {**os.environ, "TORCHPROF_QUIET": "1"})
    _, status, usage = os.wait4(renderer, 0)
    assert status == 0
    return time.monotonic() - start, usage.ru_maxrss * 1024 / 1e6


def spans_in(run: Path) -> int:
    summary = json.loads((run / "summary.json").read_text())
    assert summary["lost_events"] == 0 and all(step["recorded"] for step in summary["steps"])
    return sum(row["count"] for row in summary["ops"])


def main() -> None:
    python = sys.argv[1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, large = folder / "small", folder / "large"
        ours = [exit_to_report(python, 1, small)]
        trace = folder / "theirs.json.gz"
        stages = output_of(python, "-c", TRAIN_UNDER_TORCH_PROFILER, WORKLOAD, STEPS_PER_MILLION, trace)
        ours.append(exit_to_report(python, 1, folder / "again"))
        exit_to_report(python, 10, large)
        turns = [{run: report_again(run) for run in (small, large)} for _ in range(TURNS)]
        seconds = {run: statistics.median(turn[run][0] for turn in turns) for run in (small, large)}
        megabytes = {run: max(turn[run][1] for turn in turns) for run in (small, large)}

        speedup = sum(stages) / statistics.mean(ours)
        print(
            "torch.profiler: stop {:.1f} s, export and gzip {:.1f} s, key_averages {:.1f} s".format(*stages)
        )
        print(
            f"torchprof, last step to finished report: {statistics.mean(ours):.2f} s, {speedup:.0f} times faster"
        )
        for run in small, large:
            size = sum(path.stat().st_size for path in run.glob("traces/*")) / 1e6
            cost = f"{seconds[run]:.2f} s and {megabytes[run]:.0f} MB"
            print(f"`torchprof report` on {spans_in(run):,} spans: {cost}, for a trace of {size:.0f} MB")
    growth = seconds[large] / seconds[small]
    print(f"ten million spans take {growth:.1f} times as long as one million")
    targets = {
        "25 times faster than torch.profiler": speedup >= 25,
        "at most 300 MB for one million spans": megabytes[small] <= 300,
        "ten million spans in at most 11 times the time of one million": growth <= 11,
    }
    check(targets)


if __name__ == "__main__":
    main()
