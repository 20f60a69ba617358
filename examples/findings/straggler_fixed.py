"""Trains on two ranks, which both have their batches at hand."""

import os
import tempfile
import time

import torch
import torch.distributed as dist
from torch import nn

STEPS = 30


def train(rank: int, store: str) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
    model = nn.parallel.DistributedDataParallel(
        nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 1))
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    batch = torch.randn(512, 256)
    ends = []
    for _ in range(STEPS + 1):
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        ends.append(time.perf_counter())
    if rank == 0:
        print(f"{STEPS} steps in {ends[-1] - ends[0]:.3f} s")
    dist.destroy_process_group()


def main() -> None:
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(train, (f"{folder}/store",), nprocs=2, start_method="fork")


if __name__ == "__main__":
    main()
