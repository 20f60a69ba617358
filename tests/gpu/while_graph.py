"""Replays a graph, made through the driver, whose WHILE node runs its body 10 times in each of 20 steps."""

import ctypes as c

import cupy
import torch

state = torch.zeros(1, dtype=torch.int32, device="cuda")
body = cupy.RawKernel(
    r"""
  extern "C" __device__ __cudart_builtin__ void cudaGraphSetConditional(unsigned long long, unsigned int);
  extern "C" __global__ void body(unsigned long long handle, int* n) {
    cudaGraphSetConditional(handle, ++*n % 10 != 0);
  }""",
    "body",
)
body.compile()
cu = c.CDLL("libcuda.so.1")


def call(name, *arguments):
    assert getattr(cu, name)(*arguments) == 0, name


class Params(c.Structure):
    _fields_ = (
        ("type", c.c_int),
        ("pad", c.c_int * 3),
        ("handle", c.c_uint64),
        ("kind", c.c_int),
        ("size", c.c_uint),
        ("graphs", c.POINTER(c.c_void_p)),
        ("ctx", c.c_void_p),
        ("rest", c.c_uint64 * 26),
    )


graph, ctx, node, runnable, ended, handle = *(c.c_void_p() for _ in range(5)), c.c_uint64()
call("cuCtxGetCurrent", c.byref(ctx))
call("cuGraphCreate", c.byref(graph), 0)
call("cuGraphConditionalHandleCreate", c.byref(handle), graph, ctx, 1, 1)
params = Params(type=13, handle=handle.value, kind=1, size=1, ctx=ctx)
call("cuGraphAddNode_v2", c.byref(node), graph, None, None, c.c_size_t(0), c.byref(params))
stream = cupy.cuda.Stream(non_blocking=True)
raw = c.c_void_p(stream.ptr)
call("cuStreamBeginCaptureToGraph", raw, c.c_void_p(params.graphs[0]), None, None, c.c_size_t(0), 2)
with stream:
    body((1,), (1,), (cupy.uint64(handle.value), cupy.uint64(state.data_ptr())))
call("cuStreamEndCapture", raw, c.byref(ended))
call("cuGraphInstantiateWithFlags", c.byref(runnable), graph, c.c_uint64(0))
for _ in range(20):
    with torch.profiler.record_function("step"):
        state.clone()
        call("cuGraphLaunch", runnable, raw)
        stream.synchronize()
print(state.item())
