"""A process that turns.py times. Usage: worker.py WORKLOAD SETUP

For each number on standard input, the worker runs that many steps and prints their times.
"""

import os
import runpy
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from cupti_states import STATES, enter_state

TESTS = Path(__file__).resolve().parent.parent / "tests"

Step = Callable[[], object]


def transformer() -> Step:
    workload = runpy.run_path(str(TESTS / "workloads/tiny_transformer.py"))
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


def gpu_job(name: str, options: str = "") -> Step:
    os.environ["JOB_OPTIONS"] = options
    work = runpy.run_path(str(TESTS / f"gpu/jobs/{name}.py"))["step"]

    def step() -> None:
        with torch.profiler.record_function("step"):
            work()

    return step


WORKLOADS: dict[str, Callable[[], Step]] = {
    "transformer": transformer,
    "operator": partial(tiny_operator, "cpu"),
    "distilgpt2": generation,
    "gpu-launches": partial(tiny_operator, "cuda"),
    "gpu-decode": partial(gpu_job, "decode"),
    "gpu-decode-graph": partial(gpu_job, "decode", "graph"),
    "gpu-denoiser": partial(gpu_job, "denoiser"),
    "gpu-gpt": partial(gpu_job, "gpt", "bf16+sdpa+padded+fused+small"),
}


def call_at_depth(depth: int, function: Step) -> object:
    return call_at_depth(depth - 1, function) if depth else function()


def wake_often() -> None:
    """A thread that has not run costs the sampler almost nothing, so these threads run now and then."""
    while True:
        time.sleep(0.05)


def set_up(setup: str, step: Step, on_gpu: bool) -> object:
    """Applies a set-up, and returns the profiler, if any, which the caller must keep alive."""
    if setup in ("profiling", "profiling-everything"):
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
        return profiler
    if setup == "let-window-pass":
        for _ in range(50):
            time.sleep(0.1)
            step()
    if setup in STATES:
        enter_state(setup)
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
