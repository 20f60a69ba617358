"""Measures the report of a program that gives each of a million ranges a name of its own.

Usage: scripts/benchmark many_names. The names carry a counter, or are random words that no pattern folds.
Exits with status 1 if a target is missed.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from rendering import report_again
from turns import LAUNCHER, check, read_summary

PROGRAM = """
import random, string, torch
x = torch.ones(4)
for i in range(10**6):
    with torch.profiler.record_function({}):
        x.neg_()
"""
NAMES = {
    "counters": "f'request {i}'",
    "random words": "'request ' + ''.join(random.choices(string.ascii_letters, k=12))",
    # For comparison, all ranges share one name, which makes each a step. This case comes last, because
    # parsing its large summary raises this process's peak memory, which a child inherits.
    "one name": "'request'",
}


def main() -> None:
    targets = {}
    for kind, expression in NAMES.items():
        with tempfile.TemporaryDirectory() as folder:
            options = ["--quiet", "--schedule=all", "--max-embed-mb=0", f"--dir={folder}", "--run=run"]
            program = [sys.argv[1], "-c", PROGRAM.format(expression)]
            subprocess.run([LAUNCHER, *options, *program], check=True)
            run = Path(folder, "run")
            report = report_again(run)
            rows = read_summary(run)["ops"]
            assert sum(row["count"] for row in rows if row["kind"] == "range") == 10**6
            page = (run / "report.html").stat().st_size / 1e6
        print(
            f"{kind}: a page of {page:.1f} MB, made in {report.seconds:.1f} s and {report.megabytes:.0f} MB"
        )
        if kind != "one name":
            targets[f"{kind}: a page under 10 MB, in under 500 MB"] = page < 10 and report.megabytes < 500
    check(targets)


if __name__ == "__main__":
    main()
