"""Compares predictions with measurements, on the recordings from an H200 in tests/recordings/h200.

It also gives the replay's error on those recordings, and on any other runs or traces that are named.
"""

import argparse
import csv
import statistics
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from turns import HERE, LAUNCHER, check, read_summary

RECORDINGS = HERE.parent / "tests/recordings/h200"


def summarise(path: Path, scratch: Path) -> dict[str, Any]:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    if path.name.endswith(".tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder)
        [path] = folder.iterdir()
    command = LAUNCHER.with_name("torchprof"), "report", path, "-o", folder / "report"
    subprocess.run(command, capture_output=True, check=True)
    summary: dict[str, Any] = read_summary(folder / "report")
    return summary


def pair_error(pair: dict[str, str], summary: dict[str, Any]) -> float:
    [finding] = [each for each in summary["findings"] if each["id"] == pair["finding"]]
    before: float = summary["replays"][0]["step_us"] / 1000
    predicted: float = before - finding["step_recoverable_us"] / 1000
    measured = float(pair["unprofiled_faster_ms"])
    error = predicted / measured - 1
    print(
        f"{pair['slower']:36}{pair['finding']:22}{before:8.3g}{predicted:11.3g}{measured:10.3g}{error:+8.0%}"
    )
    return abs(error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="not used")
    parser.add_argument("paths", nargs="*", type=Path, help="more runs, archives of runs, or traces")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        paths = {path.name: path for path in [*RECORDINGS.glob("*.tar.xz"), *options.paths]}
        summaries = {name: summarise(path, Path(scratch)) for name, path in paths.items()}

    print(f"{'milliseconds a step':58}{'before':>8}{'predicted':>11}{'measured':>10}{'error':>8}")
    pairs = csv.DictReader((RECORDINGS / "pairs.csv").read_text().splitlines())
    errors = [pair_error(pair, summaries[pair["slower"] + ".tar.xz"]) for pair in pairs]
    replays = [
        max(abs(row["replayed_step_us"] / row["recorded_step_us"] - 1) for row in summary["replays"])
        for summary in summaries.values()
        if summary["replays"]
    ]
    median = statistics.median(replays)
    print(f"{len(replays)} replays are off by {median:.2%} at the median, and {max(replays):.1%} at worst.")
    check(
        {
            "at most two predictions are off by over 15%": sum(error > 0.15 for error in errors) <= 2,
            "every prediction is within 30%": max(errors) < 0.3,
            "the replay is within 3% at the median, and 10% at worst": median < 0.03 and max(replays) < 0.1,
        }
    )


if __name__ == "__main__":
    main()
