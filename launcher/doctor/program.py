"""The program that `torchprof doctor` profiles. features.cpp expects its exact sizes and step count."""

import platform
import sys

import torch


def train(device: str) -> None:
    model = torch.nn.Sequential(torch.nn.Linear(64, 32)).to(device)
    batch = torch.ones(16, 64, device=device)
    for _ in range(5):
        with torch.autograd.profiler.record_function("doctor_step"):
            model(batch).sum().backward()
    if device == "cuda":
        torch.cuda.synchronize()


def print_fact(name: str, value: object) -> None:
    print(f"\ntorchprof-doctor {name}={value}", flush=True)


device = "cuda" if torch.cuda.is_available() else "cpu"
print_fact("python", f"{platform.python_version()} at {sys.executable}")
print_fact("torch", torch.__version__)
print_fact("cuda", torch.version.cuda or "")
print_fact("gpu", torch.cuda.get_device_name() if device == "cuda" else "")
train(device)
