"""Ten calls of a compiled function, of which the first and the seventh compile it. Prints "compiles 2"."""

import torch
from torch.autograd.profiler import record_function

compiles = 0


def backend(graph, _inputs):
    global compiles
    compiles += 1
    return graph.forward


@torch.compile(backend=backend, dynamic=False)
def wave(x):
    return torch.sin(x) + 1


for size in 6 * [8] + 4 * [9]:
    x = torch.ones(size)
    with record_function("call"):
        wave(x)
print("compiles", compiles)
