"""A process that turns.py times. Usage: worker.py WORKLOAD SETUP

For each number on standard input, the worker runs that many steps and prints their times.
"""

import ctypes
import os
import runpy
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

TINY_TRANSFORMER = Path(__file__).resolve().parent.parent / "tests/workloads/tiny_transformer.py"
CUPTI_CALL_KINDS = 4, 5  # driver and runtime

Step = Callable[[], object]


def transformer(device: str) -> Step:
    workload = runpy.run_path(str(TINY_TRANSFORMER))
    workload["model"].to(device)
    workload["batch"].data = workload["batch"].to(device)
    return partial(workload["train"], 1)


def tiny_operator(device: str) -> Step:
    """A step makes 1,000 calls, so milliseconds per step are microseconds per call."""
    x = torch.ones(1, device=device)

    def step() -> None:
        with torch.profiler.record_function("step"):
            for _ in range(1000):
                x.neg_()

    return step


def generation() -> Step:
    """distilgpt2 adds two tokens to a prompt."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(1)
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    prompt = AutoTokenizer.from_pretrained("distilbert/distilgpt2")("Slow", return_tensors="pt")
    return partial(model.generate, **prompt, max_new_tokens=2, do_sample=False, pad_token_id=0)


def matrices() -> Step:
    """Large kernels that keep the GPU busy."""
    layers = [torch.nn.Linear(4096, 4096, device="cuda", dtype=torch.bfloat16) for _ in range(8)]
    model = torch.nn.Sequential(*layers)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.0)
    batch = torch.randn(8192, 4096, device="cuda", dtype=torch.bfloat16)

    def step() -> None:
        optimizer.zero_grad()
        model(batch).mean().backward()
        optimizer.step()

    return step


WORKLOADS: dict[str, Callable[[], Step]] = {
    "transformer": partial(transformer, "cpu"),
    "operator": partial(tiny_operator, "cpu"),
    "distilgpt2": generation,
    "gpu-transformer": partial(transformer, "cuda"),
    "gpu-launches": partial(tiny_operator, "cuda"),
    "gpu-matrices": matrices,
}


def call_at_depth(depth: int, function: Step) -> object:
    return call_at_depth(depth - 1, function) if depth else function()


def wake_often() -> None:
    """A thread that has not run costs the sampler almost nothing, so these threads run now and then."""
    while True:
        time.sleep(0.05)


def set_up(setup: str, step: Step, on_gpu: bool) -> object:
    """Applies a set-up, and returns the profiler, if any, which the caller must keep alive."""
    if setup in ("profiling", "profiling-everything", "profiled"):
        kinds = torch.profiler.ProfilerActivity
        everything = setup == "profiling-everything"
        profiler = torch.profiler.profile(
            activities=[kinds.CPU, kinds.CUDA] if on_gpu else [kinds.CPU],
            record_shapes=everything,
            with_stack=everything,
            profile_memory=everything,
        )
        profiler.start()
        step()
        if setup == "profiled":
            profiler.stop()
        return profiler
    if setup == "let-window-pass":
        for _ in range(50):
            time.sleep(0.1)
            step()
    if setup in ("kernels-only", "all-calls"):
        # Calls CUPTI directly. Enabling a kind again removes torchprof's filter on which calls are recorded.
        maps = Path("/proc/self/maps").read_text().split()
        cupti = ctypes.CDLL(next(word for word in maps if "/libcupti" in word))
        for kind in CUPTI_CALL_KINDS:
            assert cupti.cuptiActivityDisable(kind) == 0
            assert setup == "kernels-only" or cupti.cuptiActivityEnable(kind) == 0
    return None


def main() -> None:
    workload, setup = sys.argv[1:]
    step = WORKLOADS[workload]()
    if setup in ("deep", "threads"):
        step = partial(call_at_depth, 100, step)
    for _ in range(16 if setup == "threads" else 0):
        threading.Thread(target=call_at_depth, args=(100, wake_often), daemon=True).start()
    on_gpu = workload.startswith("gpu")
    for _ in range(20):
        step()
    _kept = set_up(setup, step, on_gpu)
    if on_gpu:
        torch.cuda.synchronize()
    print("ready", flush=True)
    for line in sys.stdin:
        times = []
        for _ in range(int(line)):
            start = time.perf_counter_ns()
            step()
            if on_gpu:
                torch.cuda.synchronize()
            times.append(time.perf_counter_ns() - start)
        print(*times, flush=True)
    os._exit(0)  # the profilers' work at exit is not measured here


if __name__ == "__main__":
    main()
