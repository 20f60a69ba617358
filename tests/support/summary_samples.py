"""Writes reports whose summary.json files, taken together, have every key. Usage: summary_samples.py FOLDER

scripts/check_summary_types.py checks these samples against the page's types. The inputs are committed
recordings and synthetic traces, so no program is profiled and PyTorch is not needed.
"""

import gzip
import os
import struct
import sys
import tarfile
from pathlib import Path

import synthetic_ranks
import synthetic_stacks
from harness import ROOT, torchprof
from synthetic_memory import change
from synthetic_recording import JOURNAL, START, TIMELINE, Recording
from synthetic_samples import BLOCKED, job_of, library, own
from synthetic_trace import annotation, operator, report, report_on, training

RECORDINGS = ROOT / "tests/recordings"


def write_recording_with_source(folder):
    """The source files of the committed recordings are absent, so those reports have no source excerpts."""
    folder.mkdir()
    source = folder / "train.py"
    source.write_text("y = x @ x\n")
    os.utime(source, (0, 0))  # A file that is newer than the run is not quoted.
    recording = Recording()
    recording.span("aten::mm", 1000, 2000, stack=recording.frame(0, str(source), "train", 1))
    recording.write(folder)


def write_sampled_job(folder):
    """Has findings and lines with and without a library's frame, and a C++ program's gaps beside it."""
    folder.mkdir()
    source = folder / "train.py"
    source.write_text("log()\n")
    os.utime(source, (0, 0))

    def step(job, _):
        job.spend(30, own(1, file=str(source)), library("wandb/log.py", "log"), flags=BLOCKED)
        job.spend(30, library("trainer/loop.py", "fit"), flags=BLOCKED)
        job.collect(1, 0, line=5)

    job = job_of(step)
    job.cpu(cores=4, quota=2)
    caller = job.recording.frame(0, *own(3))
    job.recording.span(
        "aten::mm", 1000, 2000, stack=job.recording.frame(caller, *library("peft/lora.py", "forward"))
    )
    job.recording.add(TIMELINE, 33, struct.pack("<QQ", START, START + 10**6), flags=3)
    job.report(folder)

    native = Recording()
    native.process_started = 1
    for line, start in (1, 1000), (2, 500_000):
        native.span("aten::mm", start, start + 1000, stack=native.frame(0, "/bin/trainer", "main", line))
    native.write(folder.with_name("native"))


def write_server(folder):
    """Has ten requests, one of which is blocked at a line for 300 ms."""

    def step(job, index):
        start = job.now
        job.compute(10)
        if index == 5:
            job.spend(300, own(22), flags=BLOCKED)
        job.recording.add(TIMELINE, 51, struct.pack("<QQ", START + start * 10**6, START + job.now * 10**6))

    job = job_of(step, steps=10)
    job.recording.span("aten::mm", 101 * 10**6, 102 * 10**6)
    return job.report(folder)


def write_watched_gpu(folder):
    """Has NVML's readings, the completions of steps, and a generated kernel with its sizes."""
    recording = Recording()
    for step in range(8):
        start, end = 10**8 * step + 1, 10**8 * (step + 1)
        recording.step(step, start, end)
        recording.add(TIMELINE, 45, struct.pack("<QQ", START + end, START + end + 1000))
    readings = 1, 1400, 650_000, 99, 70, 1000, 0, 1980, 700_000, 700_000, 1, 0, 0, 0
    recording.add(
        JOURNAL, 47, struct.pack("<QQ14IQ", START + 2 * 10**8, START + 7 * 10**8, *readings, 325_000)
    )
    wrapper = '/torchinductor_me/c.py\n1\thash\x1fFile "/model.py", line 5, in forward\n\n'
    recording.text(
        50, wrapper + "a = empty_strided_cpu((8, ), (1, ), torch.float32)\ncpp_fused_sin_0(a)\n", 2
    )
    model = recording.frame(0, "/torch/nn/module.py", "__call__", 1, recording.module(0, "Net", "Net"))
    recording.span(
        "cpp_fused_sin_0",
        3 * 10**8 + 5,
        3 * 10**8 + 900,
        stack=recording.frame(model, "/torchinductor_me/c.py", "call", 2),
    )
    recording.write(folder)


def report_on_recordings(folder):
    write_watched_gpu(folder / "watched")
    write_sampled_job(folder / "sampled")
    write_server(folder / "server")
    write_recording_with_source(folder / "with_source")
    for archive in RECORDINGS.glob("h200/*.tar.xz"):
        with tarfile.open(archive) as files:
            files.extractall(folder)
    for packed in RECORDINGS.glob("*.tprec.gz"):
        recording = folder / packed.stem / "recording/node0_1.1.tprec"
        recording.parent.mkdir(parents=True)
        recording.write_bytes(gzip.decompress(packed.read_bytes()))
    for run in sorted(folder.iterdir()):
        done = torchprof("report", run)
        assert done.returncode == 0, done.stderr


def out_of_memory(pid):
    """Returns the events of a process that allocates a tensor, and then fails to allocate another."""
    events = [
        annotation("forward", 900, 2100),
        operator("aten::mm", 1000, 1100),
        change(1050, 3000, at=1, total=4000, cache=8000),
        operator("aten::cat", 1900, 2000),
        change(1950, 9000, name="[OutOfMemory]", total=4000, cache=8000),
    ]
    return [event | {"pid": pid, "tid": pid} for event in events]


def report_on_traces(folder):
    report_on(folder / "batches", [annotation(f"step[DECODE bs={i}]", 10 * i, 10 * i + 9) for i in (1, 2, 3)])
    report_on(folder / "stacks", synthetic_stacks.training())
    report_on(folder / "out_of_memory", training() + out_of_memory(100) + out_of_memory(101))
    # Rank 1 is a straggler, rank 2 is on a host whose clock is ahead, and rank 3 left no trace.
    (folder / "ranks").mkdir()
    changes = {2: {"clock": 5000}, 3: None}
    traces = synthetic_ranks.write_job(folder / "ranks", [0, 3000, 0, 0], changes, hosts="aabb")
    report(folder / "ranks/out", traces)
    report(folder / "pipeline/out", synthetic_ranks.write_pipeline(folder / "pipeline"))


if __name__ == "__main__":
    report_on_recordings(Path(sys.argv[1]))
    report_on_traces(Path(sys.argv[1]))
