"""What the tests on a real GPU share."""

from functools import cache

from harness import PYTHON, end, execute, launch, script

WORK = ("kernel", "gpu_memcpy", "gpu_memset")
CALLS = ("cuda_runtime", "cuda_driver")


@cache
def gpu_count():
    return int(execute(PYTHON, "-c", "import torch; print(torch.cuda.device_count())").stdout)


def work_in(events, range_name=None):
    """Returns (event, its launch call, the name of its operator) for the GPU work launched in a range."""
    launches = {e["args"]["correlation"]: e for e in events if e.get("cat") in CALLS}
    operators = {e["args"]["External id"]: e["name"] for e in events if e.get("cat") == "cpu_op"}
    ranges = [e for e in events if e.get("cat") == "user_annotation" and e["name"] == range_name]
    work = [(e, launches[e["args"]["correlation"]]) for e in events if e.get("cat") in WORK]
    return [
        (event, call, operators.get(event["args"].get("External id")))
        for event, call in work
        if range_name is None or any(each["ts"] <= call["ts"] < end(each) for each in ranges)
    ]


def count_kernels(run, word):
    return sum(row["count"] for row in run.summary["kernels"] if word in row["name"])


def run_source(tmp_path, source, *options, start=launch):
    run = start(tmp_path, PYTHON, script(tmp_path, source), **({"options": options} if options else {}))
    assert run.status == 0, run.stderr
    return run
