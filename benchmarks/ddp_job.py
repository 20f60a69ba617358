"""Eight gloo ranks train a small transformer, and the last sleeps in each step. Usage: ddp_job.py STORE"""

import os
import sys
import time

import torch
import torch.distributed as dist

RANKS, STEPS, SLEEP_SECONDS = 8, 40, 0.2


def train(rank: int) -> None:
    dist.init_process_group("gloo", init_method=f"file://{sys.argv[1]}", rank=rank, world_size=RANKS)
    layer = torch.nn.TransformerEncoderLayer(32, 2, 64, batch_first=True)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.TransformerEncoder(layer, 4))
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(STEPS):
        if rank == RANKS - 1:
            time.sleep(SLEEP_SECONDS)
        optimizer.zero_grad()
        model(torch.randn(2, 8, 32)).square().mean().backward()
        optimizer.step()
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    torch.multiprocessing.start_processes(train, nprocs=RANKS, start_method="fork")
