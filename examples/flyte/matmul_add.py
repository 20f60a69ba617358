"""A Flyte 2 task whose report gets a Torch Profile tab. See docs/guides/flyte.md for the image.

flyte run examples/flyte/matmul_add.py matmul_add
"""

import flyte
import torch

env = flyte.TaskEnvironment(
    name="profiled",
    image="registry.example.com/torch-with-torchprof:latest",
    env_vars={
        "LD_PRELOAD": "/opt/venv/lib/libtorchprof.so",
        "TORCHPROF_STEP": "matmul_add",
        "TORCHPROF_SCHEDULE": "wait=1,warmup=2,active=4",
        "TORCHPROF_MEMORY": "on",
    },
)


@env.task(report=True)
def matmul_add(size: int = 512, steps: int = 10) -> float:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    a = torch.randn(size, size, device=device)
    b = torch.randn(size, size, device=device)
    result = a
    for _ in range(steps):
        with torch.profiler.record_function("matmul_add"):
            result = a @ b + a
    return float(result.mean())
