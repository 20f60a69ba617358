"""Measures the time that the library adds to the life of a process that never loads PyTorch."""

import os
import random
import shutil
import statistics
import tempfile
import time

from turns import check, torchprof

TURNS = 2000
MAX_MS = 1.0


def lifetime_ms(program: str, environment: dict[str, str]) -> float:
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(program, [program], environment), 0)
    assert status == 0
    return (time.perf_counter() - start) * 1e3


def main() -> None:
    program = shutil.which("true") or "/bin/true"
    with tempfile.TemporaryDirectory() as folder:
        sides = {"plain": dict(os.environ), "preloaded": {**os.environ, **torchprof(DIR=folder).environment}}
        times: dict[str, list[float]] = {name: [] for name in sides}
        for _ in range(TURNS):
            for name in random.sample(list(sides), len(sides)):
                times[name].append(lifetime_ms(program, sides[name]))
    plain, preloaded = (statistics.median(own) for own in times.values())
    print(f"`true` takes {plain:.2f} ms, and {preloaded:.2f} ms with the library")
    check({f"{preloaded - plain:.2f} ms added; at most {MAX_MS}": preloaded - plain <= MAX_MS})


if __name__ == "__main__":
    main()
