"""Synthetic traces with Python frames and modules, as torch.profiler writes them with `with_stack=True`."""

from synthetic_trace import annotation, call, event, kernel, operator

ENGINE = "autograd::engine::evaluate_function: "


def frame(name, start, end):
    return event("python_function", name, start, end)


def module(name, start, end):
    return frame(f"nn.Module: {name}", start, end)


def step(index, layers=3, linked=True):
    """Returns the events of one step of 1000 us.

    Each layer takes 10 us forward and 20 backward on the host, and 30 and 60 on the device.
    The loss is an operator of 50 us that runs Python code, which calls an operator of 15 us.
    Another thread spends 7 us in an operator with no stack, and a kernel of 5 us is launched outside any
    operator.
    """
    at, first = 1000 * (index + 1), 100 * index + 1
    events = [
        annotation(f"ProfilerStep#{index}", at, at + 1000),
        frame("train.py(5): train", at + 1, at + 990),
        module("Net_0", at + 2, at + 300),
        frame("model.py(20): forward", at + 3, at + 299),
        frame("train.py(1): loss", at + 310, at + 390),
        operator("Loss", at + 320, at + 370),
        frame("loss.py(8): inner", at + 325, at + 360),
        operator("aten::sum", at + 330, at + 345),
        operator("aten::fill_", at + 332, at + 336),
        call(first + 99, at + 400, at + 402),
        kernel(first + 99, "by_hand", at + 410, at + 415),
        operator("aten::zeros", at + 800, at + 807, tid=102),
    ]
    for layer in range(layers):
        ahead, back, launch = at + 10 + 40 * layer, at + 700 - 70 * layer, first + 2 * layer
        forward = {"Sequence number": launch, "Fwd thread id": 0} if linked else {}
        backward = {"Sequence number": launch, "Fwd thread id": 1} if linked else {}
        events += [
            module(f"Block_{layer}", ahead, ahead + 30),
            frame("model.py(10): forward", ahead + 1, ahead + 29),
            frame("torch/nn/functional.py(99): linear", ahead + 2, ahead + 28),
            operator("aten::mm", ahead + 5, ahead + 15, **forward),
            call(launch, ahead + 6, ahead + 8),
            kernel(launch, "gemm", ahead + 10, ahead + 40),
            operator(ENGINE + "MmBackward0", back, back + 20, tid=101, **backward),
            operator("MmBackward0", back + 1, back + 19, tid=101, **backward),
            call(launch + 1, back + 2, back + 4, tid=101),
            kernel(launch + 1, "gemm", back + 5, back + 65),
        ]
    return events


def training(steps=2, **options):
    return [each for index in range(steps) for each in step(index, **options)]
