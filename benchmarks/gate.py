"""Counts how often `torchprof diff --fail-over 5%` trips, on real runs that are equal or 20% slower.

Half of the slower runs do a fifth more work in every step. The others stall in one step of four, for a time
that adds a fifth to the mean step.

The three runs of a repeat are alive together and take turns of four steps, so that a change in the machine's
speed reaches all of them.
"""

import subprocess
import tempfile
from pathlib import Path

from turns import LAUNCHER, TORCHPROF, check, parse_options

PROGRAM = """
import sys, time, torch
batches, stalls = int(sys.argv[1]), int(sys.argv[2])
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(128, 128), torch.nn.ReLU(), torch.nn.Linear(128, 128))
inputs = torch.randn(128, 128)
for step in range(200):
    if step % 4 == 0:
        print(flush=True)
        sys.stdin.readline()
        began = time.perf_counter()
    with torch.autograd.profiler.record_function("step"):
        for _ in range(batches):
            model(inputs).square().mean().backward()
        if stalls and step % 4 == 3:
            time.sleep(0.2 * (time.perf_counter() - began))
print(flush=True)
sys.stdin.readline()
"""


def record(python: str, folder: str, runs: dict[str, tuple[int, int]]) -> None:
    """Records PROGRAM once for each name, with the given arguments. The runs take turns."""
    # A turn ends when its run prints an empty line. No run exits before all have had their last turn.
    launch = str(LAUNCHER), "--quiet", "on", "--dir", folder
    jobs = [
        subprocess.Popen(
            [*launch, "--run", name, python, "-c", PROGRAM, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        for name, arguments in runs.items()
    ]
    waiting = [(job.stdin, job.stdout) for job in jobs if job.stdin and job.stdout and job.stdout.readline()]
    for _ in range(200 // 4):
        for go, done in waiting:
            go.write(b"\n")
            done.readline()
    for go, _ in waiting:
        go.close()
    assert [job.wait() for job in jobs] == [0] * len(jobs)


def main() -> None:
    options = parse_options(__doc__, repeats=20)
    results: dict[str, list[str]] = {"equal": [], "20% slower": []}
    with tempfile.TemporaryDirectory() as folder:
        for i in range(options.repeats):
            equal, base, slower = (Path(folder, f"{name}{i}") for name in ("equal", "base", "slower"))
            record(
                options.python,
                folder,
                {equal.name: (10, 0), base.name: (10, 0), slower.name: (12, 0) if i % 2 else (10, 1)},
            )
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
