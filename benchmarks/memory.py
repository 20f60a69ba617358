"""Measures the resident memory that torchprof adds to a long run, under the default schedule.

Exits with status 1 if a target is missed.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from turns import HERE, LAUNCHER, check, read_summary

WORKLOAD = HERE.parent / "tests/workloads/long_run.py"
OPERATORS_PER_STEP = 1000
# Two runs of one program can differ by this much, depending on where its libraries are mapped.
NOISE_MB = 1.0
PROGRAM = """
import re, runpy, sys
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def peak_mb(python: str, operators: int, folder: str | None) -> float:
    launcher = [str(LAUNCHER), "--quiet", "--dir", folder] if folder else []
    command = [*launcher, python, "-c", PROGRAM, str(WORKLOAD), str(operators // OPERATORS_PER_STEP)]
    return int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) / 1024


def main() -> None:
    python = sys.argv[1]
    with tempfile.TemporaryDirectory() as folder:
        plain = statistics.median(peak_mb(python, 5_000_000, None) for _ in range(3))
        short = statistics.median(peak_mb(python, 5_000_000, folder) for _ in range(3))
        long = peak_mb(python, 50_000_000, folder)
        summary = read_summary(Path(folder, "latest"))
        recorded = sum(os.path.getsize(path) for path in Path(folder).glob("latest/recording/*"))
    windows = [(window["first_step"], window["last_step"]) for window in summary["windows"]]
    print(f"unprofiled: {plain:.1f} MB at its peak")
    print(f"5 million operators: {short - plain:+.1f} MB; 50 million: {long - plain:+.1f} MB")
    print(f"{len(summary['steps'])} steps timed, {recorded / 2**20:.0f} MB on disk, windows {windows}")
    targets = {
        "at most 32 MB above unprofiled": long - plain <= 32,
        "no higher at 50 million than at 5": long <= short + NOISE_MB,
        "the report covers the start and the second half": windows[0][0] == 0 and windows[-1][0] > 25_000,
    }
    check(targets)


if __name__ == "__main__":
    main()
