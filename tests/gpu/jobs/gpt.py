"""Trains GPT-2 small. Options: tf32, bf16, sdpa, padded, fused, compiled, small (half the batch)."""

import os

import torch
import torch.nn.functional as F
from torch import nn

OPTIONS = set(os.environ.get("JOB_OPTIONS", "").split("+"))
BATCH, TOKENS, WIDTH, HEADS = 8 if "small" in OPTIONS else 16, 1024, 768, 12
VOCABULARY = 50304 if "padded" in OPTIONS else 50257
torch.backends.cuda.matmul.allow_tf32 = "tf32" in OPTIONS


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.register_buffer("future", torch.ones(TOKENS, TOKENS, dtype=torch.bool).triu(1))

    def forward(self, x):
        q, k, v = (t.view(BATCH, TOKENS, HEADS, -1).transpose(1, 2) for t in self.qkv(x).chunk(3, -1))
        if "sdpa" in OPTIONS:
            y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            scores = q @ k.transpose(-2, -1) * q.size(-1) ** -0.5
            weights = scores.masked_fill(self.future, float("-inf")).softmax(-1)
            y = weights @ v
        return self.out(y.transpose(1, 2).reshape(BATCH, TOKENS, WIDTH))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.attention, self.norm2 = nn.LayerNorm(WIDTH), Attention(), nn.LayerNorm(WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x):
        x = x + self.attention(self.norm1(x))
        return x + self.mlp(self.norm2(x))


class Gpt(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(VOCABULARY, WIDTH), nn.Parameter(torch.zeros(TOKENS, WIDTH))
        self.blocks = nn.Sequential(*(Block() for _ in range(12)))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY, bias=False)

    def forward(self, tokens, targets):
        logits = self.head(self.norm(self.blocks(self.words(tokens) + self.places)))
        return F.cross_entropy(logits.flatten(0, 1), targets.flatten())


with torch.device("cuda"):
    model = Gpt()
    tokens, targets = torch.randint(50257, (2, BATCH, TOKENS))
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True if "fused" in OPTIONS else None)


def loss():
    with torch.autocast("cuda", torch.bfloat16, enabled="bf16" in OPTIONS):
        return model(tokens, targets)


def step():
    optimizer.zero_grad()
    loss().backward()
    optimizer.step()


if "compiled" in OPTIONS:
    model = torch.compile(model)
    loss().backward()
