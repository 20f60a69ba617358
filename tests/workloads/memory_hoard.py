"""Eight steps, each of which keeps 1 MiB for ever. Usage: memory_hoard.py [kill]

The weight and its gradient take 4 MiB each, and a storage made before any operator takes 2 MiB. Step 1
briefly adds 64 MiB if the program is to be killed. After the last step come seven hopeless requests, each a
byte larger than the one before.
"""

import contextlib
import os
import signal
import sys

import torch

MIB = 1 << 20
killed = sys.argv[1:] == ["kill"]
early = torch.UntypedStorage(2 * MIB)
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(1024, 1024, bias=False))
batch = torch.ones(1, 1024)
hoard = []
for step in range(8):
    with torch.autograd.profiler.record_function("step"):
        model.zero_grad()
        hoard.append(torch.empty(MIB, dtype=torch.uint8))
        output = model(batch)
        output.sum().backward()
        del output
        if killed and step == 1:
            torch.empty(64 * MIB, dtype=torch.uint8)
for extra in range(7):
    with contextlib.suppress(RuntimeError):
        torch.empty((1 << 60) + extra, dtype=torch.uint8)
if killed:
    os.kill(os.getpid(), signal.SIGKILL)
