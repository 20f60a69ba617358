"""Stands in for vLLM or SGLang, whose wheels need a GPU. Usage: inference_servers.py vLLM|SGLang

The modules, methods and attributes that torchprof uses have the real ones' names and decorators. The server
runs a prefill of 9 tokens, decodes 4, 4, 4 and 3 sequences, and then polls for work.
"""

import enum
import sys
import time
from types import SimpleNamespace

import torch

DECODED = 4, 4, 4, 3


def sample():
    torch.ones(4).argmax()
    time.sleep(0.01)


class Worker:
    @torch.inference_mode()
    def execute_model(self, scheduler_output):
        torch.ones(scheduler_output.total_num_scheduled_tokens).sin()

    @torch.inference_mode()
    def sample_tokens(self):
        sample()


class Scheduler:
    @torch.no_grad()
    def run_batch(self, batch):
        torch.ones(len(batch.reqs)).sin()
        sample()


def scheduler_output(new, cached):
    tokens = dict.fromkeys(new, 9) | dict.fromkeys(cached, 1)
    return SimpleNamespace(
        scheduled_new_reqs=[SimpleNamespace(req_id=name) for name in new],
        scheduled_cached_reqs=SimpleNamespace(req_ids=list(cached), num_output_tokens=[1] * len(cached)),
        num_scheduled_tokens=tokens,
        total_num_scheduled_tokens=sum(tokens.values()),
    )


if sys.argv[1] == "vLLM":
    sys.modules["vllm.v1.worker.gpu_worker"] = SimpleNamespace(Worker=Worker)
    torch.ones(1)
    for new, cached in [("a", ""), *(("", "abcd"[:count]) for count in DECODED)]:
        Worker().execute_model(scheduler_output(new, cached))
        Worker().sample_tokens()
    Worker().execute_model(scheduler_output("", ""))
else:
    sys.modules["sglang.srt.managers.scheduler"] = SimpleNamespace(Scheduler=Scheduler)
    torch.ones(1)
    Mode = enum.IntEnum("Mode", "EXTEND DECODE")
    for mode, count in [(Mode.EXTEND, 1), *((Mode.DECODE, count) for count in DECODED)]:
        Scheduler().run_batch(SimpleNamespace(forward_mode=mode, reqs=[None] * count, extend_num_tokens=9))
end = time.monotonic() + 0.3
while time.monotonic() < end:
    pass
