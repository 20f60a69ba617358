"""Trains, and prints what it can see of its own process. Usage: self_view.py [FILE]

With FILE, it goes on training until that exists, so that it looks at itself while a report is being made.
A correct profiler changes nothing in the output. Needs psutil and cloudpickle. Exit status 0.
"""

import contextlib
import hashlib
import inspect
import json
import os
import pickle
import signal
import sys
import threading
import warnings
from pathlib import Path

import cloudpickle
import psutil
import torch
import torch._dynamo

model = torch.nn.Linear(4, 4)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)


def train_step(scale=1.0, *, warn=False):
    """One step."""
    if warn:
        warnings.warn("scale is deprecated", DeprecationWarning, stacklevel=2)
    (model(torch.ones(4)) * scale).sum().backward()
    optimizer.step()


def children():
    found = {child.pid for child in psutil.Process().children(recursive=True)}
    for listing in Path("/proc/self/task").glob("*/children"):
        found.update(map(int, listing.read_text().split()))
    with contextlib.suppress(ChildProcessError):
        # __WALL, so that a child with no exit signal counts too.
        found.add(os.waitpid(-1, os.WNOHANG | 0x40000000)[0])
    return found


def descriptors():
    return {f"{path.name} {path.resolve().name.split(':')[0]}" for path in Path("/proc/self/fd").glob("*")}


def describe(function):
    code = function.__code__
    return [type(function).__name__, str(inspect.signature(function)), function.__doc__, code.co_code.hex()]


signals = []
for number in signal.SIGCHLD, signal.SIGURG, signal.SIGALRM, signal.SIGPROF:
    signal.signal(number, lambda number, _: signals.append(number))
pickled_before = cloudpickle.dumps(train_step.__code__)
seen_children, seen_descriptors, steps = set(), set(), 0
while steps < 20 or not all(map(os.path.exists, sys.argv[1:])):
    train_step()
    seen_children |= children()
    seen_descriptors |= {name for name in descriptors() if not name.split()[1].isdigit()}
    steps += 1

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    train_step(warn=True)
watched = train_step, torch._dynamo.convert_frame._compile, torch.nn.Module._call_impl, torch.optim.SGD.step
status = Path("/proc/self/status").read_text().splitlines()
view = {
    "children": sorted(seen_children),
    "descriptors": sorted(seen_descriptors),
    "signals received": signals,
    "signal masks": [line for line in status if line.startswith(("SigBlk", "SigIgn", "SigCgt"))],
    "timers": [signal.getitimer(timer) for timer in range(3)],
    "hooks": [repr(hook) for hook in (sys.getprofile(), sys.gettrace(), threading.active_count())],
    "warnings": [[str(warning.message), warning.filename, warning.lineno] for warning in caught],
    "functions": [describe(function) for function in watched],
    "pickle": hashlib.sha256(pickle.dumps(train_step) + pickled_before).hexdigest(),
    "code pickles as before": cloudpickle.dumps(train_step.__code__) == pickled_before,
    "unpickled": describe(pickle.loads(cloudpickle.dumps(train_step))),
}
print(json.dumps(view, indent=1))
