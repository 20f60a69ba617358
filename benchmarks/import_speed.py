"""Times reading and analysing GPU traces against Holistic Trace Analysis, in turns, by the wall clock.

HTA is timed on its load and temporal breakdown, after it has been imported. torchprof is timed as a whole
process: `torchprof list`, which gives the same breakdown. `torchprof report` also runs every other analysis,
and writes a trace and a page. Exits with status 1 if the target is missed on any trace.
"""

import argparse
import json
import logging
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

from hta.trace_analysis import TraceAnalysis
from turns import TORCHPROF, check

TARGET = 20


def breakdown_by_hta(trace: Path) -> None:
    analysis = TraceAnalysis(trace_files={0: trace.name}, trace_dir=str(trace.parent))
    assert analysis.get_temporal_breakdown(visualize=False)["compute_time(us)"].sum() > 0


def torchprof(*arguments: str | Path) -> bytes:
    return subprocess.run([TORCHPROF, *arguments], check=True, capture_output=True).stdout


def breakdown(trace: Path) -> None:
    devices = json.loads(torchprof("list", trace, "--format=json"))["devices"]
    assert sum(row["compute_us"] for row in devices) > 0


def report(trace: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        torchprof("report", trace, "-o", folder)


def seconds(side: Callable[[Path], None], trace: Path) -> float:
    start = time.perf_counter()
    side(trace)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="not needed")
    parser.add_argument("traces", nargs="+", type=Path, help="torch.profiler's, from a GPU")
    parser.add_argument("--turns", type=int, default=7)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    print(f"{'':40}{'HTA, ms':>9}{'list, ms':>10}{'times faster':>14}{'report, ms':>12}{'times faster':>14}")
    targets = {}
    for trace in options.traces:
        try:
            breakdown_by_hta(trace.resolve())
        except Exception as error:
            print(f"{trace.name:40}HTA cannot analyse it: {error!r:.60}")
            continue
        sides = breakdown_by_hta, breakdown, report
        turns = [[seconds(side, trace.resolve()) for side in sides] for _ in range(options.turns)]
        theirs, ours, whole = (statistics.median(times) * 1e3 for times in zip(*turns, strict=True))
        row = f"{theirs:9.0f}{ours:10.1f}{theirs / ours:14.1f}{whole:12.1f}{theirs / whole:14.1f}"
        print(f"{trace.name:40}{row}", flush=True)
        targets[f"{TARGET} times faster on {trace.name}"] = theirs / ours >= TARGET
    check(targets or {"a trace that both can read": False})


if __name__ == "__main__":
    main()
