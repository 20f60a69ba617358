"""Hooks a py: marker on Python 3.11, which calls Python functions without consulting their vectorcall.

The function's code is swapped for a trampoline that calls a copy of the function. The function object stays,
so every reference to it is hooked, and `__wrapped__` leads inspect and TorchScript to the original.
"""

import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

# A function's code can be replaced only by code with as many free variables, so these are declared.
SOURCE = """
def outer():
    {cells} = None
    def trampoline(*args, **kwargs):
        nonlocal {cells_declared}
        if {prefix}compiling():
            return {prefix}original(*args, **kwargs)
        span = {prefix}enter()
        try:
            return {prefix}original(*args, **kwargs)
        finally:
            {prefix}leave(span)
    return trampoline
"""


def trampoline_for(function: FunctionType, prefix: str) -> Any:
    cells = [f"cell{index}" for index in range(len(function.__code__.co_freevars))]
    source = SOURCE.format(cells=" = ".join(["_", *cells]), cells_declared=", ".join(cells), prefix=prefix)
    scope: dict[str, Any] = {}
    exec(compile(source.replace("nonlocal \n", "\n"), "<torchprof>", "exec"), scope)
    return scope["outer"]().__code__.replace(co_name=function.__code__.co_name)


def hide_from_dynamo(code: Any) -> None:
    """Dynamo then compiles the original's frame, as it would have, and the trampoline still runs."""
    frames = sys.modules["torch"]._C._dynamo.eval_frame
    if hasattr(frames, "skip_code"):
        frames.skip_code(code)
    else:
        actions = frames._FrameAction
        frames.set_code_exec_strategy(code, frames._FrameExecStrategy(actions.SKIP, actions.DEFAULT))


def compiling_test() -> Any:
    """A function that is true only while Dynamo traces it."""
    torch = sys.modules["torch"]
    return getattr(torch.compiler, "is_dynamo_compiling", None) or torch._utils.is_compiling


def install(function: FunctionType, enter: Callable[[], int], leave: Callable[[int], None]) -> Any:
    """Returns the function if it is now hooked."""
    prefix = f"_torchprof_{id(function)}_"
    try:
        trampoline = trampoline_for(function, prefix)
        hide_from_dynamo(trampoline)
        compiling = compiling_test()
    except (AttributeError, KeyError, TypeError):
        return None
    original = FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
    )
    for name in "__kwdefaults__", "__annotations__", "__qualname__", "__module__", "__doc__":
        setattr(original, name, getattr(function, name))
    vars(original).update(vars(function))
    hooks = {"original": original, "enter": enter, "leave": leave, "compiling": compiling}
    function.__globals__.update({prefix + name: value for name, value in hooks.items()})
    vars(function)["__wrapped__"] = original
    function.__code__ = trampoline
    return function
