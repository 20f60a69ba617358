"""A Llama-like model of 0.8 billion parameters decodes one token a step. Options: graph, compiled."""

import os

import torch
import torch.nn.functional as F
from torch import nn

OPTIONS = set(os.environ.get("JOB_OPTIONS", "").split("+"))
WIDTH, HEADS, CONTEXT, VOCABULARY = 2048, 16, 1024, 32000
torch.set_grad_enabled(False)
torch.set_default_dtype(torch.bfloat16)


def normed(x, weight):
    wide = x.float()
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-5)).to(x.dtype) * weight


def rotated(x, cos, sin):
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat((-second, first), -1) * sin


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale1, self.scale2 = nn.Parameter(torch.ones(WIDTH)), nn.Parameter(torch.ones(WIDTH))
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH, bias=False), nn.Linear(WIDTH, WIDTH, bias=False)
        self.up, self.down = nn.Linear(WIDTH, 2 * 5632, bias=False), nn.Linear(5632, WIDTH, bias=False)
        self.register_buffer("keys", torch.randn(1, HEADS, CONTEXT, WIDTH // HEADS))
        self.register_buffer("values", torch.randn(1, HEADS, CONTEXT, WIDTH // HEADS))

    def forward(self, x, place, cos, sin):
        q, k, v = self.qkv(normed(x, self.scale1)).view(3, 1, HEADS, 1, -1)
        self.keys.index_copy_(2, place, rotated(k, cos, sin))
        self.values.index_copy_(2, place, v)
        y = F.scaled_dot_product_attention(rotated(q, cos, sin), self.keys, self.values)
        x = x + self.out(y.reshape(1, WIDTH))
        gate, value = self.up(normed(x, self.scale2)).chunk(2, -1)
        return x + self.down(F.silu(gate) * value)


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding(VOCABULARY, WIDTH), nn.Linear(WIDTH, VOCABULARY, bias=False)
        self.layers = nn.ModuleList(Layer() for _ in range(12))
        self.register_buffer("angles", torch.randn(CONTEXT, WIDTH // HEADS))

    def forward(self, token, place):
        x, angles = self.words(token), self.angles[place]
        cos, sin = angles.cos(), angles.sin()
        for layer in self.layers:
            x = layer(x, place, cos, sin)
        return self.head(x).argmax(-1)


with torch.device("cuda"):
    model, token, place = Decoder(), torch.tensor([1]), torch.tensor([0])
if "compiled" in OPTIONS:
    model = torch.compile(model, mode="reduce-overhead" if "graph" in OPTIONS else None)


def advance():
    token.copy_(model(token, place))
    place.add_(1).remainder_(CONTEXT)


for _ in range(3):
    advance()
if "graph" in OPTIONS and "compiled" not in OPTIONS:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        advance()
    advance = graph.replay


def step():
    advance()
    return token.item()
