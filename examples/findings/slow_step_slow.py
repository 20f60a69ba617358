"""Trains, and now and then stops to upload a checkpoint."""

import time

import torch
from torch import nn

STEPS = 90


def upload(weights: list[torch.Tensor]) -> None:
    time.sleep(0.1 * len(weights))  # the network's latency


def main() -> None:
    torch.set_num_threads(1)
    model = nn.Sequential(nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 512))
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    batch = torch.randn(64, 512)
    ends = []
    for step in range(STEPS + 1):
        if step % 40 == 39:
            weights = [weight.detach().clone() for weight in model.parameters()]
            upload(weights)
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        ends.append(time.perf_counter())
    print(f"{STEPS} steps in {ends[-1] - ends[0]:.3f} s")


if __name__ == "__main__":
    main()
