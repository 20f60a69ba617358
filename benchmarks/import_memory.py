"""Measures the peak memory of `torchprof report` on a 1 GB trace of torch.profiler's.

The trace is synthetic, and has nothing that is cheap to skip: no Python frames, shapes or long names.
Exits with status 1 unless the peak is below the file's size. The Python given as an argument is not needed.
"""

import tempfile
from pathlib import Path

from turns import check, measure_report, read_summary

TRACE_BYTES = 10**9
LAUNCHES_PER_STEP = 1000
STEP = """
  {"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#%d", "pid": 9, "tid": 9,
    "ts": %d, "dur": %d},"""
# @T is a time in hundreds of microseconds, and @N a number.
LAUNCH = """
  {"ph": "X", "cat": "cpu_op", "name": "aten::linear", "pid": 9, "tid": 9, "ts": @T01.125, "dur": 40.5,
    "args": {"External id": @N1, "Record function id": 0, "Ev Idx": @N1}},
  {"ph": "X", "cat": "cpu_op", "name": "aten::addmm", "pid": 9, "tid": 9, "ts": @T05.125, "dur": 30.5,
    "args": {"External id": @N2, "Record function id": 0, "Ev Idx": @N2}},
  {"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 9, "tid": 9, "ts": @T10.5,
    "dur": 8.25, "args": {"External id": @N2, "cbid": 211, "correlation": @N}},
  {"ph": "s", "id": @N, "pid": 9, "tid": 9, "ts": @T10.5, "cat": "ac2g", "name": "ac2g"},
  {"ph": "X", "cat": "kernel", "name": "ampere_sgemm_128x64_nn", "pid": 0, "tid": 7, "ts": @T25.5, "dur": 50,
    "args": {"External id": @N2, "queued": 0, "device": 0, "context": 1, "stream": 7, "correlation": @N,
      "registers per thread": 122, "shared memory": 12544, "grid": [8, 16, 5], "block": [128, 1, 1]}},
  {"ph": "f", "id": @N, "pid": 0, "tid": 7, "ts": @T25.5, "cat": "ac2g", "name": "ac2g", "bp": "e"},"""


def write_trace(path: Path) -> int:
    """Returns the number of kernels."""
    kernels = 0
    with path.open("w") as file:
        file.write('{"traceEvents": [')
        while file.tell() < TRACE_BYTES:
            first = 10**10 + kernels
            file.write(STEP % (kernels // LAUNCHES_PER_STEP, first * 100, LAUNCHES_PER_STEP * 100))
            for i in range(LAUNCHES_PER_STEP):
                file.write(LAUNCH.replace("@T", str(first + i)).replace("@N", str(kernels + i + 1)))
            kernels += LAUNCHES_PER_STEP
        file.write('{"ph": "i", "name": "Record Window End"}]}')
    return kernels


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.json")
        kernels = write_trace(trace)
        size_mb = trace.stat().st_size / 1e6
        seconds, _, peak_mb = measure_report(trace, "-o", Path(folder, "out"))
        summary = read_summary(Path(folder, "out"))
    print(f"{size_mb:.0f} MB with {kernels} kernels: {peak_mb:.0f} MB at the peak, {seconds:.0f} s")
    met = peak_mb < size_mb and summary["kernels"][0]["count"] == kernels
    check({"every kernel read, in less memory than the file's size": met})


if __name__ == "__main__":
    main()
