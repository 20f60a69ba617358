"""What the tasks do. torch is imported late, so that a task can do without it."""

import os
import time


def loop(steps, together=False):
    import torch

    if together:
        torch.distributed.init_process_group("gloo")
    x = torch.ones(8)
    for _ in range(steps):
        with torch.autograd.profiler.record_function("step"):
            x.sin()
    if together:
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()


def wait_for(path):
    while not os.path.exists(path):
        time.sleep(0.02)
