"""Compares each line's share of the samples with the program's own timers, and with py-spy."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from turns import LAUNCHER, check, parse_options, read_summary

PROGRAM = """\
import json, os, sys, time, torch; print(os.getpid(), flush=True)
def calls(depth): return calls(depth - 1) + calls(depth - 1) if depth else 1
def generates(): return sum(number * number for number in range(60_000))
def sleeps(): return time.sleep(0.007)
def converts(): return torch.tensor(rows)
rows, x, times = [[1.0] * 256] * 256, torch.ones(256, 256), [0.0] * 4
for step in range(1000):
    x @ x
    for i, work in enumerate((lambda: calls(16), generates, sleeps, converts)):
        start = time.perf_counter()
        work()
        times[i] += time.perf_counter() - start
json.dump(times, open(sys.argv[1], "w"))
"""
LINES = {2: "Python calls", 3: "a generator", 4: "a sleep", 5: "C code"}


def shares(times: list[float]) -> list[float]:
    return [100 * time / sum(times) for time in times]


def py_spy_counts(stacks: str) -> list[float]:
    counts: Counter[str] = Counter()
    for row in stacks.splitlines():
        stack, _, count = row.rpartition(" ")
        counts[stack.rpartition("(")[2]] += int(count)
    return [counts[f"program.py:{line})"] for line in LINES]


def main() -> None:
    options = parse_options(__doc__, repeats=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "program.py").write_text(PROGRAM)
        job = LAUNCHER, "--quiet", "on", "--schedule", "manual", options.python, "program.py", "times.json"
        # Both profilers watch the same run. py-spy's exit status says nothing about that run.
        with subprocess.Popen(job, cwd=folder, stdout=subprocess.PIPE, text=True) as launcher:
            assert launcher.stdout
            pid = launcher.stdout.readline().strip()
            py_spy = (
                Path(sys.executable).with_name("py-spy"),
                "record",
                "--idle",
                "--nonblocking",
                "--pid",
                pid,
            )
            subprocess.run(
                [*py_spy, "-f", "raw", "-o", "stacks"], cwd=folder, check=False, capture_output=True
            )
        rows = read_summary(folder / "torchprof-out/latest")["host_lines"]
        sampled = {row["line"]: row["total_us"] for row in rows if row["file"].endswith("program.py")}
        ours = shares([sampled[line] for line in LINES])
        timers = shares(json.loads((folder / "times.json").read_text()))
        theirs = shares(py_spy_counts((folder / "stacks").read_text()))
    print(f"{'':14}{'torchprof':>10}{'timers':>8}{'py-spy':>8}")
    for title, *values in zip(LINES.values(), ours, timers, theirs, strict=True):
        print("{:14}{:9.1f}%{:7.1f}%{:7.1f}%".format(title, *values))
    check(
        {
            f"within 3 points of {name}": all(abs(a - b) <= 3 for a, b in zip(ours, other, strict=True))
            for name, other in (("the timers", timers), ("py-spy", theirs))
        }
    )


if __name__ == "__main__":
    main()
