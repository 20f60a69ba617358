import os

import flyte
from flyteplugins.pytorch.task import Elastic
from work import loop

env = flyte.TaskEnvironment(
    name="tests", plugin_config=Elastic(nnodes=1, nproc_per_node=2, monitor_interval=1)
)


@env.task(report=True)
def elastic() -> int:
    loop(2 + int(os.environ["RANK"]), together=True)
    return 42
