"""Runs programs with real PyTorch on the fake GPU. The fakes abort on any call that is known to go wrong."""

import textwrap

from harness import BUILD, PYTHON, WORKLOADS, launch

FAKES = BUILD / "tests/fakes/cuda"
FAKE_ENVIRONMENT = {"PYTHONPATH": WORKLOADS, "FAKE_FOLDER": FAKES}
PREAMBLE = """
import fake_gpu as gpu
import ctypes, os, sys, time, torch
from torch.autograd.profiler import record_function
"""


def on_gpu(tmp_path, source, *arguments, start=launch, status=0, **settings):
    """A setting in lower case is one of torchprof's, and any other is a variable."""
    program = tmp_path / "program.py"
    program.write_text(PREAMBLE + textwrap.dedent(source))
    env = {name if name.isupper() else f"TORCHPROF_{name.upper()}": value for name, value in settings.items()}
    run = start(tmp_path, PYTHON, program, *arguments, env=FAKE_ENVIRONMENT | env)
    assert run.status == status, run.stderr
    return run


def version(number):
    """Returns the settings for a version of CUPTI, as cuptiGetVersion gives it."""
    return {"FAKE_AGE": "old" if number <= 22 else "new", "FAKE_VERSION": number}


def line_with(path, text):
    [number] = [number for number, line in enumerate(path.read_text().split("\n"), 1) if text in line]
    return number


def device_time_by_line(run):
    return {row["line"]: round(row["device_us"]) for row in run.summary["lines"] if row["device_us"]}
