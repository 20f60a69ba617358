"""Operators with inputs of every sort. Given a path, it writes torch.profiler's trace of most there.

Each range "odd: KIND" holds one operator on an unusual tensor. It prints a digest of every result.
"""

import contextlib
import sys
import warnings

import torch
import torch._dynamo  # importing it runs operators in some versions, and the optimizer would do so late
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.autograd.profiler import record_function
from torch.fx.experimental.proxy_tensor import make_fx


def train():
    model = nn.Sequential(
        nn.Conv2d(2, 4, 3, stride=2, padding=1, groups=2),
        nn.BatchNorm2d(4),
        nn.ConvTranspose2d(4, 2, (2, 3)),
        nn.GELU(approximate="tanh"),
        nn.Flatten(),
        nn.Linear(60, 3),
    )
    optimizer = torch.optim.AdamW(model.parameters(), foreach=True)
    loss = nn.functional.cross_entropy(model(torch.randn(3, 2, 8, 8)), torch.tensor([0, 2, 1]))
    loss.backward()
    optimizer.step()
    print(loss.item())


def lists_and_scalars():
    x = torch.ones(2, 3)
    for length in 1, 2, 30, 31, 200:
        torch.cat([x] * length)
    for length in 0, 1, 30, 31:
        torch.empty([1] * length)
    torch.cat([x, x.int(), x.t().t()[:1]])
    torch._foreach_mul([x, x], [0.5, 2])
    reals = (
        0.0,
        -0.0,
        0.1,
        -2.0,
        1e-7,
        1 / 3,
        -(2.0**63),
        1e10,
        1e20,
        5e-324,
        float("inf"),
        -float("inf"),
        float("nan"),
    )
    for value in 0, -1, 2**63 - 1, -(2**63), True, False, 1j, 1.5 - 2j, complex(0, -0.0), *reals:
        torch.full((1,), value, dtype=torch.complex128)
    with contextlib.suppress(RuntimeError):  # older versions have no unsigned scalars
        torch.full((1,), 2**64 - 1, dtype=torch.float64)
    torch.div(x, x, rounding_mode="floor")
    torch.einsum("ab,cb->ac", x, x)
    x.clamp(None, 2)
    x[:, torch.tensor([0])]
    x[torch.tensor([0]), torch.tensor([1])]
    x.to("cpu", torch.float64, memory_format=torch.contiguous_format)
    torch.rand(2, generator=torch.Generator())
    nn.functional.interpolate(x[None], scale_factor=1.5)
    with record_function("with arguments", "text"):
        pass


def tensors():
    names = "uint8 int8 int16 int32 int64 half float double chalf cfloat cdouble bool bfloat16 uint16"
    names += " uint32 uint64 float8_e5m2 float8_e4m3fn float8_e4m3fnuz float8_e8m0fnu bits8"
    for name in names.split():
        if hasattr(torch, name):
            torch.empty(2, dtype=getattr(torch, name)).view(1, 2)
    for shape in (), (0,), (2, 0, 3), (1, 2, 3, 4, 5), (1, 2, 3, 4, 5, 6), (2, 1, 3, 1, 2, 1, 4):
        torch.ones(shape).neg()
    x = torch.ones(2, 3, 4, 5)
    for view in (
        x.permute(3, 1, 0, 2),
        x[:, ::2, 1:],
        x[:1].expand(6, 3, 4, 5),
        x.to(memory_format=torch.channels_last),
    ):
        view.neg()
    torch.empty(2**33, 3, device="meta").view(-1)


class Subclass(torch.Tensor):
    pass


class Wrapper(torch.Tensor):
    """Python has the last word on its sizes, and counts how often it is asked anything."""

    questions = 0

    @staticmethod
    def __new__(cls, inner, stored_shape, policy=None):
        made = torch.Tensor._make_wrapper_subclass(cls, stored_shape, dispatch_sizes_strides_policy=policy)
        made.inner = inner
        return made

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        cls.questions += 1
        return function(args[0].inner, *args[1:], **(kwargs or {}))


def use(kind, x):
    with record_function(f"odd: {kind}"):
        return x.clone()


def odd():
    x = torch.arange(24.0).view(4, 6)
    print(use("sparse", x.to_sparse()), use("csr", x.to_sparse_csr()), use("meta", x.to("meta")))
    print(use("mkldnn", x.to_mkldnn()).to_dense(), use("subclass", x.as_subclass(Subclass)))
    print(use("quantised", torch.quantize_per_tensor(x, 0.5, 0, torch.qint8)))
    print(use("nested", torch.nested.nested_tensor([x, x[:2]])))
    if hasattr(torch, "jagged"):
        print(use("jagged", torch.nested.nested_tensor([x, x[:2]], layout=torch.jagged)).values())
    print(use("wrapper", Wrapper(x, (4, 6))), use("own sizes", Wrapper(x, (99,), "sizes")), Wrapper.questions)
    print(torch.vmap(lambda row: use("vmap", row), in_dims=1)(torch.ones(4, 7, 6)).sum())
    print(torch.func.grad(lambda y: use("grad", y).sum())(x))
    print(torch.func.functionalize(lambda y: use("functional", y))(x))
    with FakeTensorMode() as mode:
        print(use("fake", mode.from_tensor(x)).shape)
    graph = make_fx(lambda y: use("symbolic", y).view(y.shape[0] * y.shape[1]), tracing_mode="symbolic")(x)
    print(graph.code, [str(node.meta.get("val")) for node in graph.graph.nodes if "aten" in str(node.target)])


warnings.simplefilter("ignore")
torch.manual_seed(0)
torch.set_num_threads(1)
profiler = torch.profiler.profile(record_shapes=True) if sys.argv[1:] else contextlib.nullcontext()
with profiler, record_function("usual"):
    train()
    lists_and_scalars()
    tensors()
if sys.argv[1:]:
    profiler.export_chrome_trace(sys.argv[1])
odd()
