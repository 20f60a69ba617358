"""Runs the built torchprof on real programs, and reads its output."""

import gzip
import json
import os
import shutil
import subprocess
import textwrap
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_UNDER_TEST") or ROOT / "build/release")
COMPILER = os.environ.get("COMPILER_UNDER_TEST") or "g++"
LAUNCHER = BUILD / "bin/torchprof-run"
LIBRARY = BUILD / "lib/libtorchprof.so"
STEPPER = BUILD / "tests/stepper"
WORKLOADS = ROOT / "tests/workloads"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "torchprof"
NEWEST_TORCH = (ROOT / "scripts/torch-versions.txt").read_text().split()[-1]
# The Python whose PyTorch is profiled. The tests themselves run without torch.
PYTHON = os.environ.get("PYTHON_UNDER_TEST") or str(CACHE / f"torch-{NEWEST_TORCH}/bin/python")


def environment(**changes):
    # PYTHONDONTWRITEBYTECODE is dropped because it makes importing torch several times slower.
    foreign = ("TORCHPROF_", "_TORCHPROF_", "SLURM_", "LD_PRELOAD", "RANK", "PYTHONDONTWRITEBYTECODE")
    clean = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    return clean | {"GLOO_SOCKET_IFNAME": "lo"} | {name: str(value) for name, value in changes.items()}


def execute(*command, env=None, **options):
    return subprocess.run(
        [str(word) for word in command],
        env=environment(**(env or {})),
        capture_output=True,
        text=True,
        errors="surrogateescape",
        timeout=300,
        check=False,
        **options,
    )


def torchprof(*arguments, **options):
    return execute(BUILD / "bin/torchprof", *arguments, **options)


def what_if(*arguments, **options):
    done = torchprof("what-if", *arguments, "--format=json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def script(folder, source, name="program.py"):
    """Writes a program, with the usual imports, and returns its path."""
    path = folder / name
    imports = "import os, sys, time, torch\nfrom torch.autograd.profiler import record_function\n"
    path.write_text(imports + textwrap.dedent(source))
    return path


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def load_trace(path):
    """Reads a trace, with its times as Decimals so that comparisons are exact."""
    data = path.read_bytes()
    return json.loads((gzip.decompress(data) if path.suffix == ".gz" else data).decode(), parse_float=Decimal)


def nest(events):
    """Returns (event, parent or None) for each complete event, and fails if two on a track partly overlap."""
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append(event)
    pairs = []
    for track in tracks.values():
        stack = []
        for event in sorted(track, key=lambda event: (event["ts"], -event["dur"])):
            while stack and end(stack[-1]) <= event["ts"]:
                stack.pop()
            assert not stack or end(event) <= end(stack[-1]), f"{event} crosses {stack[-1]}"
            pairs.append((event, stack[-1] if stack else None))
            stack.append(event)
    return pairs


def is_step(event):
    return event["name"].startswith("ProfilerStep#")


def end(event):
    return event["ts"] + event["dur"]


@dataclass
class Run:
    folder: Path
    status: int = 0
    stdout: str = ""
    stderr: str = ""

    @classmethod
    def latest(cls, cwd, done):
        return cls((cwd / "torchprof-out/latest").resolve(), done.returncode, done.stdout, done.stderr)

    @cached_property
    def summary(self):
        assert (self.folder / "summary.json").exists(), self.stderr
        return json.loads((self.folder / "summary.json").read_bytes().decode())

    @property
    def traces(self):
        return sorted((self.folder / "traces").iterdir())

    @cached_property
    def exact_events(self):
        return [event for path in self.traces for event in load_trace(path)["traceEvents"]]

    def events(self):
        return json.loads(json.dumps(self.exact_events, default=float))

    def spans(self, name=None):
        return [e for e in self.exact_events if e["ph"] == "X" and name in (None, e["name"])]

    def counts(self, rank=0):
        return Counter({row["name"]: row["count"] for row in self.summary["ops"] if row["rank"] == rank})

    @property
    def notices(self):
        """The run's notices, except the one that a machine gets if its GPU has no driver."""
        return [notice for notice in self.summary["notices"] if "cannot reach its driver" not in notice]

    def kernels(self, rank=0):
        return {row["name"]: row["count"] for row in self.summary["kernels"] if row["rank"] == rank}

    def loop(self, rank=0):
        [row] = [row for row in self.summary["ranks"] if row["rank"] == rank]
        return row["loop"]

    def steps(self, rank=0):
        return [row for row in self.summary["steps"] if row["rank"] == rank]

    def recorded_steps(self, rank=0):
        return [row["index"] for row in self.steps(rank) if row["recorded"]]

    def op(self, name, rank=0):
        [row] = [row for row in self.summary["ops"] if (row["name"], row["rank"]) == (name, rank)]
        return row


def runs_in(cwd):
    return sorted(path for path in (cwd / "torchprof-out").iterdir() if path.name != "latest")


def install_with_renderer(folder, shell_script):
    """Copies the built launcher and library to `folder`, with this script in place of `torchprof`."""
    for part in "bin/torchprof-run", "lib/libtorchprof.so":
        (folder / part).parent.mkdir(parents=True)
        shutil.copy(BUILD / part, folder / part)
    (folder / "bin/torchprof").write_text(f"#!/bin/sh\n{shell_script}\n")
    (folder / "bin/torchprof").chmod(0o755)


def need_namespaces():
    if execute("unshare", "-Urmunpf", "true").returncode != 0:
        pytest.skip("this machine does not allow new namespaces")


def on_host(name, *command):
    return ["unshare", "-Uru", "sh", "-c", f'hostname {name} && exec "$@"', "sh", *map(str, command)]


def need_installed(name):
    """Returns the path in the cache that matches this pattern, or skips the test if there is none."""
    if not (found := next(CACHE.glob(name), None)) or not found.exists():
        pytest.skip(f"scripts/test has not installed {CACHE / name}")
    return found


def with_own_disk(cwd, mount_options, command):
    """Runs a shell command with a small file system of its own at ./disk."""
    need_namespaces()
    (cwd / "disk").mkdir()
    line = f"mount -t tmpfs -o {mount_options} tmpfs disk && export TORCHPROF_DIR=$PWD/disk && {command}"
    return execute("unshare", "-Urm", "sh", "-c", line, cwd=cwd)


def launch(cwd, *command, options=(), **more):
    """Runs a command under torchprof-run."""
    return Run.latest(cwd, execute(LAUNCHER, *options, *command, cwd=cwd, **more))


def preload(cwd, *command, env=None, library=LIBRARY, **more):
    """Runs a command with the library preloaded, and without the launcher."""
    return Run.latest(cwd, execute(*command, cwd=cwd, env={"LD_PRELOAD": library, **(env or {})}, **more))
