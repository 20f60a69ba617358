"""Trains a compiled model of two equal blocks. Usage: compiled_model.py cpp|triton [dynamic|regional]

With `triton`, Inductor generates real Triton source. Each kernel then becomes a launch on the fake GPU.
"""

import importlib
import sys

gpu = importlib.import_module("fake_gpu") if "triton" in sys.argv else None
torch = importlib.import_module("torch")
nn = torch.nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(64), nn.Linear(64, 128, bias=False), nn.Linear(128, 64)

    def forward(self, x):
        normalised = self.norm(x)  # norm
        wide = self.up(normalised)  # up
        active = torch.tanh(wide) * 2  # activation
        return self.down(active)  # down


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([Block(), Block()])

    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return x.square().mean()


def use_fake_triton():
    import types
    from unittest import mock

    from torch._inductor import async_compile, config, scheduler
    from torch.utils import _triton

    def compile_kernel(_self, name, _source, **_):
        # Inductor also runs each kernel through a function of this name, which it makes with exec().
        scope = {"launch": gpu.cupti.fake_launch, "name": name.encode()}
        exec("def launcher(*arguments, stream): launch(name, 50_000, 0)", scope)
        return types.SimpleNamespace(run=scope["launcher"])

    config.cpu_backend, config.compile_threads = "triton", 1
    mock.patch.object(async_compile.AsyncCompile, "triton", compile_kernel).start()
    mock.patch.object(scheduler, "has_triton", return_value=True).start()
    mock.patch.object(_triton, "triton_hash_with_backend", return_value="fake").start()
    gpu.launch_products(200)
    gpu.start()


if gpu:
    use_fake_triton()
torch.manual_seed(0)
model = Net()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for part in model.blocks if "regional" in sys.argv else [model]:
    part.compile(dynamic="dynamic" in sys.argv)
for _ in range(20):  # enough for Python to specialise the calls in generated code
    optimizer.zero_grad()
    loss = model(torch.randn(32, 64, requires_grad=True))
    loss.backward()
    optimizer.step()
counters = torch._dynamo.utils.counters
print(
    counters["stats"]["unique_graphs"], counters["inductor"]["fxgraph_cache_miss"], 0 if gpu else loss.item()
)
