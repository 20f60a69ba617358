"""A training loop that waits for its data and computes a metric in Python. With `fixed`, it does neither."""

import sys
import time

import torch

FIXED = sys.argv[1:] == ["fixed"]
STEPS = 40


class Samples(torch.utils.data.Dataset):  # type: ignore[misc]
    def __len__(self) -> int:
        return 64 * (STEPS + 1)

    def __getitem__(self, index: int) -> torch.Tensor:
        if not FIXED and index % 64 == 0:
            time.sleep(0.02)
        return torch.full([512], index / 1000)


def metric() -> int:
    return sum(number * number % 7 for number in range(400_000))


torch.set_num_threads(1)
model = torch.nn.Sequential(*(torch.nn.Linear(512, 512) for _ in range(12)))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
start = 0.0
for step, batch in enumerate(torch.utils.data.DataLoader(Samples(), 64)):
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    if not FIXED:
        metric()
    optimizer.step()
    if step == 0:
        start = time.perf_counter()
print(f"{STEPS} steps in {time.perf_counter() - start:.4f} s")
