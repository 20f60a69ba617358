"""Traces laid out as torch.profiler writes them, from events with round times in microseconds."""

import json

import harness
import pytest

REAL_TRACES = harness.ROOT.parent / "shared/traces"
needs_real_traces = pytest.mark.skipif(
    not REAL_TRACES.is_dir(), reason=f"other projects' traces are not in this repository: see {REAL_TRACES}"
)
A100 = {
    "id": 0,
    "name": "A100",
    "totalGlobalMem": 42297524224,
    "computeMajor": 8,
    "computeMinor": 0,
    "maxThreadsPerMultiprocessor": 2048,
    "regsPerMultiprocessor": 65536,
    "warpSize": 32,
    "sharedMemPerMultiprocessor": 167936,
    "numSms": 108,
}


def event(category, name, start, end, pid=100, tid=100, **args):
    place = {"pid": pid, "tid": tid, "ts": start, "dur": end - start}
    return {"ph": "X", "cat": category, "name": name, **place, "args": args}


def operator(name, start, end, **more):
    return event("cpu_op", name, start, end, **more)


def annotation(name, start, end, **more):
    return event("user_annotation", name, start, end, **more)


def python_call(name, start, end, called_from=None, **more):
    return event(
        "python_function", name, start, end, **more, **({"CallFrom": called_from} if called_from else {})
    )


def call(correlation, start, end, name="cudaLaunchKernel", **more):
    return event("cuda_runtime", name, start, end, correlation=correlation, **more)


def kernel(correlation, name, start, end, stream=7, device=0, category="kernel", **args):
    place = {"pid": device, "tid": stream, "device": device, "stream": stream}
    return event(category, name, start, end, correlation=correlation, **place, **args)


def repeated_steps(length, body, count=4):
    """`body` is given a step's start and its first correlation id."""
    events = []
    for index in range(count):
        at = length * (index + 1)
        events += [annotation(f"ProfilerStep#{index}", at, at + length), *body(at, 10_000 * index + 1)]
    return events


def training_step(index, pid=100):
    """A step of 1000 us. The device computes for 300 us and communicates for 200 (150 exposed)."""
    at, first, on = 1000 * (index + 1), 10 * index + 1, {"pid": pid, "tid": pid}
    shape = {"grid": [864, 1, 1], "block": [256, 1, 1], "registers per thread": 64, "shared memory": 0}
    return [
        annotation(f"ProfilerStep#{index}", at, at + 1000, **on),
        annotation("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", at, at + 400, **on),
        annotation("forward", at + 400, at + 600, **on),
        operator("aten::linear", at + 410, at + 450, **on),
        operator("aten::addmm", at + 420, at + 440, **on),
        call(first, at + 425, at + 435, **on),
        kernel(first, "void blas::gemm<float, 128>(float*)", at + 450, at + 750, **shape),
        operator("record_param_comms", at + 610, at + 650, **on, **{"Collective name": "allreduce"}),
        annotation("nccl:all_reduce", at + 615, at + 645, **on),
        call(first + 1, at + 620, at + 630, **on),
        kernel(first + 1, "ncclDevKernel_AllReduce(ncclWork*)", at + 700, at + 900, stream=20),
    ]


def training(steps=3, pid=100):
    return [each for index in range(steps) for each in training_step(index, pid)]


def text_of(events, **after):
    return json.dumps({"deviceProperties": [A100], "traceEvents": events, **after}, indent=1)


def write(path, events, **after):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text_of(events, **after))
    return path


def report(folder, *paths):
    """Runs `torchprof report` on traces, into `folder`."""
    done = harness.torchprof("report", *paths, "-o", folder)
    assert done.returncode == 0, done.stderr
    return harness.Run(folder, done.returncode, done.stdout, done.stderr)


def report_on(folder, events, **after):
    return report(folder / "out", write(folder / "trace.json", events, **after))


def findings(run, *ids):
    return [finding for finding in run.summary["findings"] if finding["id"] in ids]
