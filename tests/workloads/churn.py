"""Threads, generators, greenlets and code objects come and go, with forks, and the exit waits for none.

Usage: churn.py SECONDS. The output is the same in every run.
"""

import asyncio
import gc
import os
import sys
import threading
import time
import warnings

import greenlet
import torch


def numbers(depth):
    yield from numbers(depth - 1) if depth else range(20)


def recurse(depth):
    return recurse(depth - 1) if depth else sum(numbers(30))


def switch():
    parent = greenlet.getcurrent()
    children = [greenlet.greenlet(lambda: [parent.switch(recurse(40)) for _ in range(3)]) for _ in range(4)]
    return [child.switch() for _ in range(2) for child in children]


def compile_and_run():
    for number in range(30):
        scope = {}
        exec(
            compile(f"def f{number}(): return sum(range(2000))\nresult = f{number}()", f"<{number}>", "exec"),
            scope,
        )


async def gather():
    await asyncio.gather(*(asyncio.sleep(0) for _ in range(20)))


def for_ever():
    while True:
        recurse(300)
        compile_and_run()
        time.sleep(0.001)


def fork():
    pid = os.fork()
    if pid == 0:
        recurse(100)
        torch.ones(2).sum()
        time.sleep(0.005)
        os._exit(7)
    return os.waitpid(pid, 0)[1]


warnings.simplefilter("always")
print("alone", fork(), flush=True)
warnings.filterwarnings("ignore", message=".*multi-threaded.*")
sys.setswitchinterval(1e-4)
threading.Thread(target=for_ever, daemon=True).start()
results, until = set(), time.monotonic() + float(sys.argv[1])
while time.monotonic() < until or not results:
    tasks = (
        switch,
        compile_and_run,
        lambda: asyncio.run(gather()),
        lambda: recurse(500),
        lambda: torch.ones(9).sum(),
    )
    threads = [threading.Thread(target=task) for task in tasks * 2]
    for thread in threads:
        thread.start()
    gc.collect(0)
    for thread in threads:
        thread.join()
    results.add((*switch(), fork()))
print(results)
