"""Counts each layer's active units in a tensor, which nothing has to read yet."""

import time

import torch
from torch import nn

STEPS = 100


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(32, 32)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.linear(x).relu_()
        self.active = x.sign().sum()
        return x


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model = nn.Sequential(*[Layer() for _ in range(16)])
    batch = torch.randn(2048, 32)
    ends = []
    with torch.no_grad():
        for _ in range(STEPS + 1):
            model(batch)
            ends.append(time.perf_counter())
    print(f"{STEPS} steps in {ends[-1] - ends[0]:.3f} s")


if __name__ == "__main__":
    main()
