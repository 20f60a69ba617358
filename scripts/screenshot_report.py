"""Makes docs/start/report.png from a real run of a small training loop with two faults.

Usage: screenshot_report.py PYTHON, where PYTHON has torch. This script itself needs the tests' tools.
The host's name is left out.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent
PICTURE = ROOT / "docs/start/report.png"
MAX_BYTES = 250_000
PROGRAM = """\
import time

import torch
from torch import nn
from torch.autograd.profiler import record_function
from torch.utils.data import DataLoader


class Records:
    def __len__(self):
        return 160

    def __getitem__(self, index):
        time.sleep(0.006)  # the storage's latency
        return torch.randn(2048, 32)


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(32, 32)

    def forward(self, x):
        x = self.linear(x).relu()
        self.active = len(x.nonzero())
        return x


def train():
    model = nn.Sequential(*[Layer() for _ in range(8)])
    optimizer = torch.optim.AdamW(model.parameters())
    for batch in DataLoader(Records(), batch_size=4):
        with record_function("forward"):
            loss = model(batch).square().mean()
        with record_function("backward"):
            loss.backward()
        optimizer.step()
        optimizer.zero_grad()


torch.set_num_threads(1)
train()
"""
LEAVE_OUT = """() => {
  const host = [...document.querySelectorAll("#heading dt")].find((term) => term.textContent === "Host");
  host.parentElement.remove();
}"""


def record(python: Path, folder: Path) -> Path:
    (folder / "train.py").write_text(PROGRAM)
    # Python is started through PATH, so that the command shown on the page has no folder in it.
    path = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
    command = [str(ROOT / "build/release/bin/torchprof-run"), python.name, "train.py"]
    subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, check=True)
    return folder / "torchprof-out/latest/report.html"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = record(Path(sys.argv[1]).absolute(), Path(folder))
        executable = shutil.which("chromium") or shutil.which("chromium-browser")
        page = playwright.chromium.launch(executable_path=executable).new_page()
        page.set_viewport_size({"width": 1280, "height": 1600})
        page.goto(report.as_uri())
        page.evaluate(LEAVE_OUT)
        assert page.locator(".finding").count() > 0, "the run has no findings"
        text = page.locator("main").inner_text()
        assert socket.gethostname() not in text and folder not in text
        box = page.locator(".overview").bounding_box()
        assert box is not None
        page.screenshot(
            path=PICTURE, clip={"x": 0, "y": 0, "width": 1280, "height": box["y"] + box["height"] + 20}
        )
    size = PICTURE.stat().st_size
    print(f"{PICTURE}: {size / 1000:.0f} kB")
    sys.exit(0 if size < MAX_BYTES else 1)


if __name__ == "__main__":
    main()
