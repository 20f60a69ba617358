"""Writes a job with steps and Python samples, moment by moment, so that each right value is known."""

import struct

from harness import Run, torchprof
from synthetic_recording import JOURNAL, START, TIMELINE, Recording

MS = 10**6
RUNNING, BLOCKED, WAITS_FOR_GIL, WAITS_FOR_CORE = range(4)
HOLDS_GIL, IN_OPERATOR, COLLECTING, ANOMALY_MODE, BACKGROUND = 4, 8, 16, 32, 64
PACKAGES = "/env/lib/python3.11/site-packages"
OPTIMIZER = 5


def own(line, function="main", file="/job/train.py"):
    return file, function, line


def library(path, function, line=1):
    return f"{PACKAGES}/{path}", function, line


def standard(path, function, line=1):
    return f"/env/lib/python3.11/{path}", function, line


MODEL = library("torch/nn/modules/module.py", "Module._call_impl")
IMPORT = "<frozen importlib._bootstrap>", "_find_and_load", 1


class SampledJob:
    """Times are in milliseconds. No step is in a window, as in most of a long run."""

    def __init__(self, start_up=100):
        self.recording, self.samples = Recording(), Recording()
        self.samples.suffix = "tpsam"
        for file in self.recording, self.samples:
            file.chunks[file.latest[TIMELINE]][1].clear()
            file.process_started = 1
        self.now, self.steps, self.stacks = 0, 0, {(): 0}
        self.spend(start_up, own(1))
        self.step_start = self.now

    def stack(self, frames):
        if frames not in self.stacks:
            self.stacks[frames] = self.samples.frame(self.stack(frames[:-1]), *frames[-1])
        return self.stacks[frames]

    def record(self, tag, value, flags, thread, start, length, count=1):
        times = START + round(start * MS), START + round((start + length) * MS)
        body = struct.pack("<iIQQq", thread, count, *times, times[1] - times[0])
        self.samples.add(JOURNAL, tag, body, value, flags)

    def spend(self, length, *frames, flags=RUNNING | HOLDS_GIL):
        self.record(37, self.stack(frames), flags, 1, self.now, length)
        self.now += length

    def meanwhile(self, length, *frames, flags=RUNNING | HOLDS_GIL):
        """Another thread spends the next `length` there."""
        self.record(37, self.stack(frames), flags, 2, self.now, length)

    def compute(self, length, line=10, flags=0):
        self.spend(length, own(line), MODEL, flags=IN_OPERATOR | flags)

    def collect(self, length, generation, line):
        self.record(38, generation, 0, 1, self.now, length)
        self.spend(length, own(line), flags=HOLDS_GIL | COLLECTING)

    def end_step(self):
        self.recording.step(self.steps, round(self.step_start * MS), round(self.now * MS))
        self.recording.step_source = OPTIMIZER
        self.steps += 1
        self.begin_step()

    def begin_step(self):
        self.step_start = self.now

    def cpu(self, cores, busy=1, quota=0, own_rivals=0, other_rivals=0, used=1, waited=0, throttled=0):
        """Describes the whole run. The last three are multiples of its length."""
        length = round(self.now * MS)
        times = (round(share * length) for share in (used, waited, throttled))
        counts = cores, round(1000 * quota), busy, busy, own_rivals, other_rivals
        self.samples.add(JOURNAL, 40, struct.pack("<QQ6I3q", START, START + length, *counts, *times))

    def report(self, folder):
        for file in self.recording, self.samples:
            file.length = round(self.now * MS)
            file.write(folder)
        done = torchprof("report", folder)
        assert done.returncode == 0, done.stderr
        return Run(folder, stderr=done.stderr)


def job_of(step, steps=40, **options):
    """Calls `step(job, index)` for each step."""
    job = SampledJob(**options)
    for index in range(steps):
        step(job, index)
        job.end_step()
    return job
