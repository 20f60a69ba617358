"""Measures how long report.html takes to open in Chromium with a million spans recorded.

The spans are those of real runs with their trace embedded: once in many short steps, and once in a few steps
that overfill the timeline. Each page is timed in turn with a small run's, from navigation until the whole
file has been read and a frame has been painted. Exits with status 1 if a target is missed.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright
from turns import LAUNCHER, check, read_summary

ROUNDS = 5
MIN_SPANS = 1_000_000
MAX_SECONDS = 2.0
# The limit as a multiple of the small report's time, which allows for the machine's speed and load.
MAX_RATIO = 6.0
# For each run: the number of steps, and the number of passes through the model in a step.
RUNS = {"small": (10, 1), "many steps": (1000, 10), "long steps": (10, 1000)}
PROGRAM = """
import sys, torch
torch.set_num_threads(1)
steps, passes = map(int, sys.argv[1:])
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU(), torch.nn.Linear(8, 8))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
batch = torch.ones(4, 8)
for _ in range(steps):
    for _ in range(passes):
        model(batch).sum().backward()
    optimizer.step()
"""
PAINTED = """() => new Promise((done) =>
  requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now() / 1000))))"""


def record(python: str, folder: Path, steps: int, passes: int) -> Path:
    folder.mkdir()
    (folder / "train.py").write_text(PROGRAM)
    options = ["--quiet", "--schedule", "all", "--dir", str(folder)]
    subprocess.run([LAUNCHER, *options, python, folder / "train.py", str(steps), str(passes)], check=True)
    return folder / "latest/report.html"


def seconds_to_open(browser: Browser, report: Path) -> tuple[float, float]:
    """Returns the wall time, and the page's CPU time, which varies less on a busy machine."""
    with browser.new_context() as context:
        page = context.new_page()
        tools = context.new_cdp_session(page)
        tools.send("Performance.enable")
        page.goto(report.as_uri())
        seconds = float(page.evaluate(PAINTED))
        metrics = {row["name"]: row["value"] for row in tools.send("Performance.getMetrics")["metrics"]}
        assert page.locator(".plot").count() == 1, "the page has no timeline"
    return seconds, metrics["ProcessTime"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        reports = {name: record(sys.argv[1], Path(folder, name), *size) for name, size in RUNS.items()}
        executable = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=executable)
        seconds_to_open(browser, reports["small"])
        rounds = [
            {name: seconds_to_open(browser, path) for name, path in reports.items()} for _ in range(ROUNDS)
        ]
        met = True
        for name, path in reports.items():
            summary = read_summary(path.parent)
            spans = summary["ranks"][0]["spans"]
            seconds = statistics.median(times[name][0] for times in rounds)
            cpu = statistics.median(times[name][1] for times in rounds)
            ratio = statistics.median(times[name][0] / times["small"][0] for times in rounds)
            megabytes = path.stat().st_size / 1e6
            print(f"{name:10} {spans:9,} spans, {megabytes:4.1f} MB: ", end="")
            print(f"{seconds:.2f} s, {ratio:.1f} x the small one, {cpu:.2f} s of CPU")
            if name != "small":
                met &= spans >= MIN_SPANS and summary["trace"]["embedded"]
                met &= seconds < MAX_SECONDS and ratio < MAX_RATIO
    limits = f"under {MAX_SECONDS:.0f} s, and {MAX_RATIO:.0f} x the small report's time"
    check({f"a million spans open in {limits}": met})


if __name__ == "__main__":
    main()
