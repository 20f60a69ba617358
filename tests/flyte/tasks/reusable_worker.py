"""Runs tasks in turn as a reusable container's worker does, through the SDK's own entry point for it.

Usage: reusable_worker.py OUTPUTS TASK... The worker itself needs Union's backend, so it cannot run here.
"""

import asyncio
import os
import sys

import flyte
import flyte.report
from flyte._internal.runtime import rusty
from work import loop, wait_for

env = flyte.TaskEnvironment(name="tests")


@env.task(report=True)
def training() -> int:
    import torch

    flyte.report.get_tab("Loss").log("<p>0.25</p>")
    weight = torch.ones(4, requires_grad=True)
    optimizer = torch.optim.SGD([weight])
    for _ in range(4):
        weight.cos().sum().backward()
        optimizer.step()
    return 1


@env.task(report=True)
async def failing() -> int:
    loop(3)
    raise ValueError("the loss is NaN")


@env.task(report=True)
async def idle() -> int:
    return 1


async def main(outputs, *names):
    flyte.init()
    for number, name in enumerate(names):
        place = f"{outputs}/{number}"
        os.mkdir(place)
        await rusty.run_task(globals()[name], None, "org", "p", "d", "run", name, place, place, outputs, "v1")
    wait_for("go")


asyncio.run(main(*sys.argv[1:]))
