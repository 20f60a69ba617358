"""The program that the recordings here are of, with PyTorch 2.16 under `torchprof-run --memory`.

The tests name its lines, so they must not move.
"""

import torch
from torch.autograd.profiler import record_function

torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.ReLU(), torch.nn.Linear(32, 4))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
batch = torch.ones(8, 16)
ballast = torch.empty(1 << 20, dtype=torch.uint8)
for _ in range(5):
    optimizer.zero_grad()
    with record_function("forward é"):
        loss = model(batch).sum()
    loss.backward()
    optimizer.step()
