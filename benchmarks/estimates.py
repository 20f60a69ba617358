"""Compares the saving that each finding predicts with the real saving, on the pairs in examples/findings.

The prediction comes from a profile of the slow program. The real saving is measured with no profiler.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from turns import HERE, LAUNCHER, check, read_summary

PAIRS = HERE.parent / "examples/findings"
IDS = sorted(path.stem.removesuffix("_slow").replace("_", "-") for path in PAIRS.glob("*_slow.py"))
TWO_FIXES = "two-fixes"
TOLERANCE = 0.25
# Without these settings, the heap's layout decides whether glibc returns a freed tensor's pages, which can
# triple a program's time from one process to the next.
STEADY_HEAP = {"MALLOC_TRIM_THRESHOLD_": str(1 << 30), "MALLOC_MMAP_THRESHOLD_": str(1 << 25)}
# Importing torch takes longer than any of the programs, so unprofiled runs are forked from one import.
RUN_EACH = """
import multiprocessing, runpy, sys, torch._dynamo
multiprocessing.set_start_method("fork")
for program in sys.argv[1:]:
    child = multiprocessing.Process(target=runpy.run_path, args=(program, None, "__main__"))
    child.start()
    child.join()
    assert child.exitcode == 0
"""


def run(*command: str | Path) -> list[tuple[int, float]]:
    """Returns the steps and seconds that the programs print, which leave out their first step."""
    # Without its bytecode cache, torch takes several times as long to import.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    done = subprocess.run(command, env=environment | STEADY_HEAP, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{command[-1]} failed:\n{done.stderr}")
    printed = re.findall(r"(\d+) steps in ([\d.]+) s", done.stdout)
    return [(int(steps), float(seconds)) for steps, seconds in printed]


def profile(python: str, program: Path, finding_id: str) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        run(LAUNCHER, "--dir", folder, python, program)
        summary = read_summary(Path(folder, "latest"))
    return [finding for finding in summary["findings"] if finding["id"] == finding_id]


def predicted_seconds(finding: dict[str, Any], steps: int) -> float:
    per_step = finding["step_recoverable_us"]
    return float((finding["recoverable_us"] or 0) if per_step is None else per_step * steps) / 1e6


def compare(name: str, before: float, after: float, predicted: float) -> dict[str, bool]:
    saved = before - after
    error = f"{predicted / saved - 1:+.0%}" if saved > 0 else "no gain"
    print(f"{name:16}{before:8.3f}{after:8.3f}{saved:10.3f}{predicted:11.3f}{error:>9}", flush=True)
    return {
        f"the gain of {name} is predicted within {TOLERANCE:.0%}": abs(predicted - saved) < TOLERANCE * saved
    }


def examine(python: str, finding_id: str, repeats: int) -> dict[str, bool]:
    slow, fixed = (PAIRS / f"{finding_id.replace('-', '_')}_{kind}.py" for kind in ("slow", "fixed"))
    # The programs alternate and each one's best time counts, because a shared machine's speed varies widely.
    rounds = []
    for _ in range(repeats):
        found = profile(python, slow, finding_id)
        (steps, slow_time), (_, fixed_time) = run(python, "-c", RUN_EACH, slow, fixed)
        rounds.append((slow_time, fixed_time, sum(predicted_seconds(finding, steps) for finding in found)))
    before, after, predicted = (min(column) for column in zip(*rounds, strict=True))
    left = profile(python, fixed, finding_id)
    return compare(finding_id, before, after, predicted) | {f"{finding_id} is gone once fixed": not left}


def examine_two_fixes(python: str, repeats: int) -> dict[str, bool]:
    program = HERE / "two_faults.py"
    rounds = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            run(LAUNCHER, "--dir", folder, python, program)
            options = "--fix=input-bound", "--fix=host-bound", "--format=json"
            result = json.loads(
                subprocess.check_output(
                    [LAUNCHER.with_name("torchprof"), "what-if", Path(folder, "latest"), *options]
                )
            )
        [(steps, slow_time)], [(_, fixed_time)] = run(python, program), run(python, program, "fixed")
        rounds.append(
            (slow_time, fixed_time, (result["step_us"] - result["predicted_step_us"]) * steps / 1e6)
        )
    before, after, predicted = (min(column) for column in zip(*rounds, strict=True))
    return compare(TWO_FIXES, before, after, predicted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="a Python with PyTorch")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", choices=[*IDS, TWO_FIXES], nargs="+", default=[*IDS, TWO_FIXES])
    options = parser.parse_args()
    print(f"{'seconds':16}{'slow':>8}{'fixed':>8}{'measured':>10}{'predicted':>11}{'error':>9}")
    targets: dict[str, bool] = {}
    for finding_id in options.only:
        if finding_id == TWO_FIXES:
            targets |= examine_two_fixes(options.python, options.repeats)
        else:
            targets |= examine(options.python, finding_id, options.repeats)
    check(targets)


if __name__ == "__main__":
    main()
