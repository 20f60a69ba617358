import os
import subprocess
import sys

import flyte
import flyte.report
from work import loop, wait_for

env = flyte.TaskEnvironment(name="tests")


@env.task(report=True)
async def with_tabs() -> int:
    # A whole document with a tag left open, as plotting libraries and people write them.
    flyte.report.get_tab("Loss").log("<p id='loss'>café 0.25</p>")
    flyte.report.get_tab("Plot").log("<html><body><ul><li>a point</li></ul></body></html><div><p>open")
    loop(5)
    return 42


@env.task(report=True)
def failing() -> int:
    flyte.report.log("<p>before the failure</p>", do_flush=True)
    loop(3)
    raise ValueError("the loss is NaN")


@env.task(report=True)
def pausing() -> int:
    loop(6)
    wait_for("go")
    flyte.report.log("<p>logged late</p>")
    loop(3)
    return 42


@env.task(report=True)
def delegating() -> int:
    program = "import os, work; work.loop(4); os._exit(0)"
    subprocess.run([os.environ["LAUNCHER"], sys.executable, "-c", program], check=True)
    assert "torch" not in sys.modules
    return 42


@env.task(report=True)
def idle() -> int:
    return 42


@env.task(report=True)
def distributed() -> int:
    loop(2 + int(os.environ["RANK"]), together=True)
    return 42
