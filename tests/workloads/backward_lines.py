"""Three steps of a model with plain, checkpointed and hand-differentiated parts.

With an argument, torch.profiler records them with stacks, into that file.
"""

import sys

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


class Triple(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 3  # CUSTOM_FORWARD

    @staticmethod
    def backward(ctx, gradient):
        return gradient * 3  # CUSTOM_BACKWARD


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(32, 32)

    def forward(self, x):
        return self.fc(x).tanh()  # BLOCK


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.plain = nn.ModuleList([nn.Linear(32, 32), nn.Linear(32, 32)])
        self.reentrant = Block()
        self.hooked = Block()
        self.bare = nn.Sequential(nn.Sigmoid())

    def forward(self, x):
        for layer in self.plain:
            x = layer(x)  # PLAIN
        x = checkpoint(self.reentrant, x, use_reentrant=True)
        x = checkpoint(self.hooked, x, use_reentrant=False)
        x = checkpoint(self.bare, x, use_reentrant=True)  # BARE
        return Triple.apply(x)  # APPLY


def train():
    model, batch = Model(), torch.ones(16, 32)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(3):
        loss = model(batch).sum()
        loss.backward()  # BACKWARD
        optimizer.step()


if len(sys.argv) > 1:
    with torch.profiler.profile(with_stack=True) as profiler:
        train()
    profiler.export_chrome_trace(sys.argv[1])
else:
    train()
