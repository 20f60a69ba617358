"""Counts how often `torchprof diff --fail-over 5%` trips, on real runs that are equal or 20% slower.

Half of the slower runs do a fifth more work in every step. The others stall in one step of four, for a time
that adds a fifth to the mean step.
"""

import statistics
import subprocess
import tempfile
from pathlib import Path

from turns import LAUNCHER, TORCHPROF, check, parse_options, read_summary

PROGRAM = """
import sys, time, torch
batches, stall = int(sys.argv[1]), float(sys.argv[2])
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(128, 128), torch.nn.ReLU(), torch.nn.Linear(128, 128))
inputs = torch.randn(128, 128)
for step in range(200):
    with torch.autograd.profiler.record_function("step"):
        for _ in range(batches):
            model(inputs).square().mean().backward()
        if stall and step % 4 == 3:
            time.sleep(stall)
"""


def main() -> None:
    options = parse_options(__doc__, repeats=20)
    results: dict[str, list[str]] = {"equal": [], "20% slower": []}
    with tempfile.TemporaryDirectory() as folder:

        def record(name: str, batches: int = 10, stall: float = 0) -> Path:
            launch = str(LAUNCHER), "--quiet", "on", "--dir", folder, "--run", name
            subprocess.run([*launch, options.python, "-c", PROGRAM, str(batches), str(stall)], check=True)
            return Path(folder, name)

        for i in range(options.repeats):
            equal, base = record(f"equal{i}"), record(f"base{i}")
            step = statistics.mean(row["dur_us"] for row in read_summary(base)["steps"] if not row["warmup"])
            slower = record(f"more{i}", batches=12) if i % 2 else record(f"stall{i}", stall=0.8 * step / 1e6)
            for name, other in ("equal", equal), ("20% slower", slower):
                command = [str(TORCHPROF), "diff", str(base), str(other), "--fail-over=5%"]
                done = subprocess.run(command, capture_output=True, text=True, check=False)
                assert done.returncode in (0, 3), done.stderr
                verdict = done.stdout.splitlines()[0]
                print(f"{name:11}{verdict}", flush=True)
                undecided = "inconclusive" in verdict
                results[name].append(
                    "fails" if done.returncode else "inconclusive" if undecided else "passes"
                )
    for name, found in results.items():
        print(f"{name}: " + ", ".join(f"{found.count(each)} {each}" for each in sorted(set(found))))
    allowed = options.repeats // 20
    check(
        {
            "at least 19 of 20 regressions fail": results["20% slower"].count("fails")
            >= options.repeats - allowed,
            "at most 1 of 20 equal pairs fails": results["equal"].count("fails") <= allowed,
        }
    )


if __name__ == "__main__":
    main()
