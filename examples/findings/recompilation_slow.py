"""Trains a compiled model on sequences that grow, so it is compiled again for each length."""

import time

import torch
from torch import nn

STEPS = 59
LONGEST = 16


def main() -> None:
    torch.set_num_threads(1)
    model = nn.Sequential(*[layer for _ in range(4) for layer in (nn.Linear(64, 64), nn.GELU())])
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    # This backend needs no C++ compiler.
    compiled = torch.compile(lambda x: model(x), backend="aot_eager", dynamic=False)
    ends = []
    for step in range(STEPS + 1):
        length = LONGEST - (STEPS - step) // 10
        sequence = torch.randn(length, 64)
        optimizer.zero_grad()
        compiled(sequence).square().mean().backward()
        optimizer.step()
        ends.append(time.perf_counter())
    print(f"{STEPS} steps in {ends[-1] - ends[0]:.3f} s")


if __name__ == "__main__":
    main()
