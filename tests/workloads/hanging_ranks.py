"""Gloo ranks that train in two groups, and then hang. Usage: hanging_ranks.py RANKS FAULT

In each step, every rank all-reduces within its half of the job, and then with all ranks. The last rank
but two has the fault, in step 5.
"""

import os
import sys
import time

import torch
import torch.distributed as dist

RANKS, FAULT = int(sys.argv[1]), sys.argv[2]


def train(rank):
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=f"file://{os.getcwd()}/store", rank=rank, world_size=RANKS)
    halves = [dist.new_group(list(range(start, start + RANKS // 2))) for start in (0, RANKS // 2)]
    half = halves[rank >= RANKS // 2]
    weight = torch.ones(16, requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=0.1)
    for step in range(8):
        fault = FAULT if (rank, step) == (RANKS - 3, 5) else None
        weight.square().sum().backward()
        if fault == "sleeps":
            time.sleep(1000)  # the sleep
        if fault == "exits":
            return
        if fault == "receives":
            dist.recv(torch.ones(4), src=0)  # the receive
        if fault == "broadcasts":
            dist.broadcast(weight.grad, src=rank, group=half)
        elif fault != "skips":
            dist.all_reduce(torch.ones(4) if fault == "shrinks" else weight.grad, group=half)
        dist.all_reduce(torch.ones(8))  # with all ranks
        optimizer.step()


torch.optim.Adam([torch.ones(1)])  # The first optimizer imports much. Here that is done once for all ranks.
for rank in range(RANKS):
    if os.fork() == 0:
        train(rank)
        sys.exit()
for _ in range(RANKS):
    os.wait()
