import os

import flytekit
from flytekitplugins.kfpytorch import Elastic
from work import loop


@flytekit.task(
    task_config=Elastic(nnodes=1, nproc_per_node=2, start_method="fork", monitor_interval=1), enable_deck=True
)
def elastic() -> int:
    loop(2 + int(os.environ["RANK"]), together=True)
    return 42
