"""Puts the CUPTI that PyTorch has loaded into a state that a profiler could leave it in."""

import ctypes
from ctypes import POINTER, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import torch

STATES = "subscribed", "unsubscribed", "disabled", "finalised"
KINDS = 10, 4, 5  # kernels, and the calls of the driver and the runtime
BUFFER = (ctypes.c_uint64 * (1 << 17))()  # its contents are never read


def lend(buffer: Any, size: Any, max_records: Any) -> None:
    buffer[0], size[0], max_records[0] = ctypes.addressof(BUFFER), ctypes.sizeof(BUFFER), 0


LEND = ctypes.CFUNCTYPE(None, POINTER(c_void_p), POINTER(c_size_t), POINTER(c_size_t))(lend)
TAKE_BACK = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_void_p, c_size_t, c_size_t)(lambda *_: None)


def enter_state(state: str) -> None:
    cupti = ctypes.CDLL(
        next(word for word in Path("/proc/self/maps").read_text().split() if "/libcupti" in word)
    )
    subscriber = c_void_p()
    assert cupti.cuptiSubscribe(ctypes.byref(subscriber), TAKE_BACK, None) == 0  # no callback is enabled
    if state == "subscribed":
        return
    assert cupti.cuptiActivityRegisterCallbacks(LEND, TAKE_BACK) == 0
    assert not any(cupti.cuptiActivityEnable(kind) for kind in KINDS)
    torch.ones(1, device="cuda").item()
    assert not any(cupti.cuptiActivityDisable(kind) for kind in KINDS)
    assert cupti.cuptiActivityFlushAll(1) == 0
    if state != "disabled":
        assert cupti.cuptiUnsubscribe(subscriber) == 0
    if state == "finalised":
        assert cupti.cuptiFinalize() == 0
