"""One call of a diffusion transformer a step. Options: uploads (in every layer), item."""

import os

import torch
import torch.nn.functional as F
from torch import nn

OPTIONS = set(os.environ.get("JOB_OPTIONS", "").split("+"))
TOKENS, WIDTH, HEADS = 3072, 1536, 12
torch.set_grad_enabled(False)
torch.set_default_dtype(torch.bfloat16)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))
        self.register_buffer("phases", torch.randn(TOKENS, WIDTH))
        self.register_buffer("bounds", torch.tensor([0, TOKENS], dtype=torch.int32))

    def forward(self, x):
        if "uploads" in OPTIONS:
            places = torch.arange(TOKENS, device="cpu").to(x.device)
            bounds = torch.tensor([0, TOKENS], dtype=torch.int32).to(x.device)
        else:
            places, bounds = torch.arange(TOKENS, device=x.device), self.bounds
        length = bounds[-1].item() if "item" in OPTIONS else TOKENS
        h = F.layer_norm(x, (WIDTH,)) * self.phases[places]
        q, k, v = (t.view(1, length, HEADS, -1).transpose(1, 2) for t in self.qkv(h).chunk(3, -1))
        x = x + self.out(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(length, WIDTH))
        return x + self.mlp(F.layer_norm(x, (WIDTH,)))


with torch.device("cuda"):
    model, latents = nn.Sequential(*(Block() for _ in range(20))), torch.randn(TOKENS, WIDTH)


def step():
    latents.sub_(model(latents), alpha=0.001)
