"""Six training steps on one thread. Usage: train_loop.py [TRACE]

Each step has 1 "forward" range, 2 aten::addmm and 1 "Optimizer.step#SGD.step". With TRACE, the loop runs
under torch.profiler, which writes its trace there. Prints the final loss, to the bit.
"""

import contextlib
import sys

import torch
from torch.autograd.profiler import record_function

torch.set_num_threads(1)
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.GELU(), torch.nn.Linear(32, 4))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
batch, labels = torch.randn(8, 16), torch.randint(4, (8,))
own = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) if sys.argv[1:] else None

with own or contextlib.nullcontext(), record_function("loop"):
    for _ in range(6):
        optimizer.zero_grad()
        with record_function("forward"):
            loss = torch.nn.functional.cross_entropy(model(batch), labels)
        loss.backward()
        optimizer.step()
if own:
    own.export_chrome_trace(sys.argv[1])
print(loss.item().hex())
