"""Makes the calls that torch.profiler's Kineto makes to CUPTI. The real one makes none without a real GPU."""

import contextlib
import ctypes
import time
from ctypes import CFUNCTYPE, POINTER, c_int, c_size_t, c_uint64, c_void_p

from fake_gpu import cupti, linked

KERNELS, RUNTIME_CALLS, DRIVER_CALLS = 10, 5, 4
DRIVER_DOMAIN, LAUNCH_KERNEL = 1, 307
BUFFER_BYTES = 1 << 20
buffers, delivered, callbacks = [], [], []
subscriber = c_void_p()


@CFUNCTYPE(None, POINTER(c_void_p), POINTER(c_size_t), POINTER(c_size_t))
def lend(buffer, size, max_records):
    buffers.append((c_uint64 * (BUFFER_BYTES // 8))())
    buffer[0], size[0], max_records[0] = ctypes.addressof(buffers[-1]), BUFFER_BYTES, 0


@CFUNCTYPE(None, c_void_p, c_int, c_void_p, c_size_t, c_size_t)
def take_back(_context, _stream, buffer, _size, valid):
    record = POINTER(c_int)()
    while cupti.cuptiActivityGetNextRecord(c_void_p(buffer), c_size_t(valid), ctypes.byref(record)) == 0:
        delivered.append(record[0])


@CFUNCTYPE(None, c_void_p, c_int, c_int, c_void_p)
def on_callback(_data, domain, callback, _call):
    callbacks.append((domain, callback))


def check(result):
    assert result == 0, result


@contextlib.contextmanager
def profile(*kinds):
    """Even a profile of only the CPU has both kinds of calls."""
    kinds = (*kinds, RUNTIME_CALLS, DRIVER_CALLS)
    if not subscriber:
        check(linked.cuptiSubscribe(ctypes.byref(subscriber), on_callback, None))
    check(linked.cuptiEnableCallback(1, subscriber, DRIVER_DOMAIN, LAUNCH_KERNEL))
    check(linked.cuptiActivityRegisterTimestampCallback(cupti.fake_clients_clock))
    check(linked.cuptiActivityRegisterCallbacks(lend, take_back))
    for kind in kinds:
        check(linked.cuptiActivityEnable(kind))
    yield
    time.sleep(0.3)  # long enough for torchprof's own thread to interfere, if it would
    for kind in kinds:
        check(linked.cuptiActivityDisable(kind))
    check(linked.cuptiEnableDomain(0, subscriber, DRIVER_DOMAIN))
    check(linked.cuptiActivityFlushAll(1))
