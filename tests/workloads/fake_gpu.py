"""A GPU made of the fake driver and libcupti. Import this before torch, so that PyTorch binds to them.

`run(name, microseconds)` is a real PyTorch operator, gpu::run, that launches one kernel.
"""

import ctypes
import importlib
import os

FOLDER = os.environ["FAKE_FOLDER"]
driver = ctypes.CDLL(f"{FOLDER}/libcuda.so.fake")
cupti = ctypes.CDLL(f"{FOLDER}/libcupti_{os.environ.get('FAKE_AGE', 'new')}.so", os.RTLD_GLOBAL)
u32, u64, text = ctypes.c_uint32, ctypes.c_uint64, ctypes.c_char_p
cupti.fake_launch.argtypes = text, u64, ctypes.c_int
cupti.fake_event.argtypes = text, text, u32, u64, u64, u32, u32, u64
torch = importlib.import_module("torch")


def launch(name, microseconds, through_runtime=True):
    cupti.fake_launch(name.encode(), microseconds * 1000, through_runtime)


operators = torch.library.Library("gpu", "DEF")
for operator, through_runtime in ("run", True), ("triton", False):
    operators.define(f"{operator}(str name, int microseconds) -> ()")
    operators.impl(
        operator, lambda *arguments, way=through_runtime: launch(*arguments, way), "CompositeExplicitAutograd"
    )
run, triton = torch.ops.gpu.run, torch.ops.gpu.triton


def start(*quirks):
    for quirk in quirks:
        cupti.fake_quirk(quirk.encode())
    driver.cuInit(0)
