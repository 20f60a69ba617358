"""A flytekit 1 task whose deck gets a Torch Profile tab beside its own. See docs/guides/flyte.md.

pyflyte run --remote examples/flyte/train_with_deck.py train --steps 20
"""

import flytekit
import torch


@flytekit.task(
    container_image="registry.example.com/torch-with-torchprof:latest",
    environment={"LD_PRELOAD": "/opt/venv/lib/libtorchprof.so"},
    enable_deck=True,
)
def train(steps: int) -> float:
    model = torch.nn.Sequential(torch.nn.Linear(32, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    losses = []
    for _ in range(steps):
        x = torch.randn(128, 32)
        loss = torch.nn.functional.mse_loss(model(x), x.sin().sum(1, keepdim=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    flytekit.Deck("Loss", f"<p>From {losses[0]:.2f} to {losses[-1]:.2f}</p>")
    return float(losses[-1])
