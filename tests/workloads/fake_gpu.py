"""A GPU made of the fake driver, libcupti and NVML. Import this before torch, so that PyTorch binds to them.

`run(name, microseconds)` is a real PyTorch operator, gpu::run, that launches one kernel.
"""

import contextlib
import ctypes
import functools
import importlib
import os
import time

FOLDER = os.environ["FAKE_FOLDER"]
driver = ctypes.CDLL(f"{FOLDER}/libcuda.so.fake")
cupti = ctypes.CDLL(f"{FOLDER}/libcupti_{os.environ.get('FAKE_AGE', 'new')}.so", os.RTLD_GLOBAL)
linked = ctypes.CDLL(None)  # its functions are bound as LibTorch's calls are
u32, u64, text = ctypes.c_uint32, ctypes.c_uint64, ctypes.c_char_p
cupti.fake_launch.argtypes = cupti.fake_while_node.argtypes = text, u64, ctypes.c_int
cupti.fake_event.argtypes = text, text, u32, u64, u64, u32, u32, u64
if "FAKE_VERSION" in os.environ:
    cupti.fake_version(int(os.environ["FAKE_VERSION"]))
torch = importlib.import_module("torch")
synchronize = cupti.fake_synchronize


def launch(name, microseconds, through_runtime=True):
    cupti.fake_launch(name.encode(), microseconds * 1000, through_runtime)


operators = torch.library.Library("gpu", "DEF")
for operator, through_runtime in ("run", True), ("triton", False):
    operators.define(f"{operator}(str name, int microseconds) -> ()")
    operators.impl(
        operator, functools.partial(launch, through_runtime=through_runtime), "CompositeExplicitAutograd"
    )
run, triton = torch.ops.gpu.run, torch.ops.gpu.triton


def launch_products(microseconds):
    """From now on, each matrix product launches a kernel named gemm. Its result is zero."""

    def multiply(*arguments, out=None, **_):
        launch("gemm", microseconds)
        return torch.zeros(len(arguments[-2]), arguments[-1].shape[1]) if out is None else out

    global products
    products = torch.library.Library("aten", "IMPL")
    for name in "mm", "mm.out", "addmm", "addmm.out":
        products.impl(name, multiply, "CPU")


def start(*quirks):
    for quirk in quirks:
        cupti.fake_quirk(quirk.encode())
    driver.cuInit(0)


def load_nvml(mhz=1980, watts=300, limit=700, busy=100, reasons=0, permitted=True):
    ctypes.CDLL(f"{FOLDER}/libnvidia-ml.so.1").fake_state(mhz, watts, limit, busy, reasons, permitted)


@contextlib.contextmanager
def capture():
    assert linked.cudaStreamBeginCapture(None, 0) == 0
    yield
    assert linked.cudaStreamEndCapture(None, None) == 0


replay = functools.partial(linked.cudaGraphLaunch, None, None)


def tracing_goes_off(seconds=60):
    until = time.monotonic() + seconds
    while cupti.fake_is_tracing() and time.monotonic() < until:
        time.sleep(0.01)
    return not cupti.fake_is_tracing()
