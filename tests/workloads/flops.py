"""Operators whose FLOPs can be worked out by hand, each in a range of its own. test_flops.py has the sums."""

import torch
from torch import nn
from torch.autograd.profiler import record_function
from torch.nn import functional as F

ones = torch.ones


def leaf(*sizes):
    return ones(*sizes, requires_grad=True)


with record_function("basics"):
    with record_function("mm"):
        ones(32, 64) @ ones(64, 16)
    with record_function("conv2d"):
        image = F.conv2d(leaf(2, 4, 16, 16), leaf(8, 4, 3, 3))
    with record_function("conv2d_bwd"):
        image.backward(torch.ones_like(image))
    with record_function("conv1d"):
        F.conv1d(ones(2, 4, 32), ones(8, 4, 3))
    with record_function("conv_transpose"):
        F.conv_transpose2d(ones(2, 4, 16, 16), ones(4, 8, 3, 3))
    with record_function("attention"):
        query = ones(2, 4, 32, 16)
        F.scaled_dot_product_attention(query, query, query)

# torch.utils.flop_counter has no formula for these, or a wrong one.
with record_function("mv"):
    ones(3, 4) @ ones(4)
with record_function("addmv"):
    torch.addmv(ones(3), ones(3, 4), ones(4))
with record_function("dot"):
    torch.vdot(ones(7), ones(7))
with record_function("addbmm"):
    torch.addbmm(ones(3, 5), ones(2, 3, 4), ones(2, 4, 5))
with record_function("in place"):
    ones(3, 5).addmm_(ones(3, 4), ones(4, 5))
with record_function("activation"):
    torch._addmm_activation(ones(5), ones(3, 4), ones(4, 5))
with record_function("mkldnn"):
    F.linear(ones(3, 4).to_mkldnn(), ones(5, 4).to_mkldnn())
with record_function("grouped"):
    F.conv2d(leaf(2, 4, 8, 8), leaf(6, 2, 3, 3), groups=2).sum().backward()
with record_function("mkldnn fused"):
    fused = torch.ops.mkldnn
    fused._linear_pointwise(ones(2, 3, 4), ones(5, 4), ones(5), "relu", [], "")
    fused._convolution_pointwise(
        ones(1, 2, 9, 9), ones(3, 2, 3, 3), None, [0, 0], [2, 2], [1, 1], 1, "relu", [], ""
    )
layer, tokens = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval(), ones(3, 5, 16)
with record_function("fused layer"), torch.no_grad():
    layer(tokens)

# PyTorch shows each of these as one operator inside another.
with record_function("autocast"), torch.autocast("cpu"):
    torch.mm(ones(3, 4), ones(4, 5))
# In PyTorch 2.6 and 2.7, the first vmap imports code that multiplies tensors.
torch.vmap(torch.neg)(ones(1))
with record_function("vmap"):
    torch.vmap(torch.mm)(ones(7, 3, 4), ones(7, 4, 5))
    torch.vmap(lambda each: F.conv2d(each, ones(3, 2, 3, 3)))(ones(7, 1, 2, 5, 5))

with record_function("meta"):
    ones(3, 4, device="meta") @ ones(4, 5, device="meta")
with record_function("empty"):
    ones(0, 4) @ ones(4, 5)
with record_function("sparse"):
    torch.bmm(ones(2, 4, 4).to_sparse(), ones(2, 4, 5))
