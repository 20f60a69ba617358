"""Trains on records from slow storage, which the loop reads itself."""

import time

import torch
from torch import nn
from torch.utils.data import DataLoader

STEPS = 30


class Records:
    def __len__(self) -> int:
        return 4 * (STEPS + 1)

    def __getitem__(self, index: int) -> torch.Tensor:
        time.sleep(0.008)  # the storage's latency
        return torch.full((256,), index / 100)


def main() -> None:
    torch.set_num_threads(1)
    model = nn.Sequential(
        nn.Linear(256, 1024), nn.ReLU(), nn.Linear(1024, 1024), nn.ReLU(), nn.Linear(1024, 1)
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    ends = []
    for batch in DataLoader(Records(), batch_size=4, num_workers=0):
        optimizer.zero_grad()
        model(batch.repeat(32, 1)).square().mean().backward()
        optimizer.step()
        ends.append(time.perf_counter())
    print(f"{STEPS} steps in {ends[-1] - ends[0]:.3f} s")


if __name__ == "__main__":
    main()
