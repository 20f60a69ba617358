"""Trains a small network for 8 steps, compiled whole by torch.compile with Inductor."""

import torch
from fingerprint import print_fingerprint
from torch import nn
from torch._dynamo.utils import counters
from torch._inductor import metrics

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(32, 64), nn.LayerNorm(64), nn.GELU(), nn.Linear(64, 1))
compiled = torch.compile(model, backend="inductor", fullgraph=True)
optimizer = torch.optim.Adam(model.parameters())
losses = []
for _ in range(8):
    x = torch.randn(16, 32)
    loss = nn.functional.mse_loss(compiled(x), x.sin().sum(1, keepdim=True))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
print_fingerprint(losses, model)
print("graphs", counters["stats"]["unique_graphs"])
print("kernels", metrics.generated_kernel_count)
