"""GPU work whose measured part is the range "measured". Usage: workload.py MODE [TRACE]

With TRACE, that part runs under torch.profiler, which writes its trace there. Prints a result, to the bit.
"""

import contextlib
import sys

import torch
from torch.autograd.profiler import record_function

torch.manual_seed(0)
WIDTH = 2048
model = torch.nn.Sequential(
    torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU(), torch.nn.Linear(WIDTH, WIDTH)
).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
host = torch.randn(1024, WIDTH)
on_device = host.cuda()


def train(batch, forward=model):
    optimizer.zero_grad()
    forward(batch).square().mean().backward()
    optimizer.step()


def eager():
    return lambda: train(host.cuda())


def compiled():
    forward = torch.compile(model)
    return lambda: train(on_device, forward)


def graph():
    recorded = torch.cuda.CUDAGraph()
    with torch.no_grad():
        model(on_device).sin().sum()
        with torch.cuda.graph(recorded):
            model(on_device).sin().sum()
    return recorded.replay


def loader():
    def epoch():
        for batch in torch.utils.data.DataLoader(host, batch_size=512, num_workers=2, pin_memory=True):
            train(batch.cuda(non_blocking=True))

    return epoch


step = {"eager": eager, "compiled": compiled, "graph": graph, "loader": loader}[sys.argv[1]]()
for _ in range(3):
    step()
torch.cuda.synchronize()
own = torch.profiler.profile() if sys.argv[2:] else None
with own or contextlib.nullcontext(), record_function("measured"):
    for _ in range(10):
        step()
    torch.cuda.synchronize()
if own:
    own.export_chrome_trace(sys.argv[2])
print(model[0].weight.sum().item().hex())
