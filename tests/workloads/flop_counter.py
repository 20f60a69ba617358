"""Runs each case forward and backward in a range, and prints what torch.utils.flop_counter makes of it."""

import json

import torch
from resnet18 import ResNet18
from torch import nn
from torch.autograd.profiler import record_function
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode
from transformers import GPT2Config, GPT2LMHeadModel


def leaf(*sizes, dtype=torch.float32):
    return torch.ones(*sizes, dtype=dtype, requires_grad=True)


def zeroed(build):
    """Drawing random weights would take longer than all the rest."""
    with torch.device("meta"):
        model = build()
    for tensor in model.to_empty(device="cpu").state_dict().values():
        tensor.zero_()
    return model


torch.set_num_threads(1)
resnet = zeroed(ResNet18)
distilgpt2 = zeroed(lambda: GPT2LMHeadModel(GPT2Config(n_layer=6, attn_pdrop=0)))
attend = F.scaled_dot_product_attention
CASES = {
    "linear": lambda: F.linear(leaf(2, 3, 4), leaf(5, 4), leaf(5)),
    "broadcast": lambda: leaf(2, 1, 3, 4) @ leaf(6, 4, 5),
    "baddbmm": lambda: torch.baddbmm(leaf(5), leaf(2, 3, 4), leaf(2, 4, 5)),
    "einsum": lambda: torch.einsum("bij,bjk,kl->bil", leaf(2, 3, 4), leaf(2, 4, 5), leaf(5, 6)),
    "same": lambda: F.conv1d(leaf(4, 9), leaf(6, 4, 3), padding="same"),
    "strided": lambda: F.conv2d(leaf(2, 3, 17, 12), leaf(5, 3, 3, 2), leaf(5), (2, 3), (1, 2), (2, 1)),
    "frozen input": lambda: F.conv2d(torch.ones(2, 3, 8, 8), leaf(5, 3, 3, 3)),
    "frozen depthwise": lambda: F.conv2d(leaf(2, 4, 8, 8), torch.ones(8, 1, 3, 3), groups=4),
    "conv3d": lambda: F.conv3d(
        leaf(2, 3, 5, 6, 7, dtype=torch.double), leaf(4, 3, 2, 3, 3, dtype=torch.double)
    ),
    "transposed": lambda: F.conv_transpose2d(leaf(2, 4, 5, 6), leaf(4, 3, 3, 3), leaf(3), 2, 1, 1),
    "transposed groups": lambda: F.conv_transpose1d(leaf(2, 4, 9), torch.ones(4, 3, 3), groups=2),
    "transposed 3d": lambda: F.conv_transpose3d(leaf(1, 2, 3, 4, 5), leaf(2, 3, 2, 2, 2), dilation=2),
    "cross attention": lambda: attend(leaf(2, 4, 6, 8), leaf(2, 4, 10, 8), leaf(2, 4, 10, 8)),
    "causal": lambda: attend(leaf(2, 4, 6, 8), leaf(2, 4, 6, 8), leaf(2, 4, 6, 8), is_causal=True),
    "grouped queries": lambda: attend(leaf(2, 4, 6, 8), leaf(2, 2, 9, 8), leaf(2, 2, 9, 8), enable_gqa=True),
    "wide values": lambda: attend(leaf(2, 4, 6, 8), leaf(2, 4, 9, 8), leaf(2, 4, 9, 16)),
    "decoder layer": lambda: nn.TransformerDecoderLayer(16, 2, 32, dropout=0)(leaf(5, 3, 16), leaf(7, 3, 16)),
    "resnet18": lambda: resnet(torch.ones(1, 3, 224, 224)),
    "distilgpt2": lambda: distilgpt2(torch.arange(8)[None]).logits,
}

expected = {}
for name, case in CASES.items():
    with record_function(name):
        case().sum().backward()
    with record_function(f"watched {name}"):
        with FlopCounterMode(display=False) as forward:
            loss = case().sum()
        with FlopCounterMode(display=False) as backward:
            loss.backward()
    expected[name] = [forward.get_total_flops(), backward.get_total_flops()]
print(json.dumps(expected))
