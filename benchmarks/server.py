"""Measures what the default schedule costs a FastAPI server on loopback, once its first window has closed.

Usage: scripts/benchmark server [PAIRS]. A profiled and an unprofiled server stay alive, and one client loads
them in short turns. One process differs from the next by a percent or two, so this is repeated with fresh
pairs of servers. Exits with status 1 if a target is missed.
"""

import http.client
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from turns import HERE, LAUNCHER, TORCHPROF, check, interval_of_median, read_summary

WARM_UP = 500
TURNS, PER_TURN = 200, 10
TOKENS = 128


class Server:
    def __init__(self, *command: str | Path) -> None:
        packages = Path(sys.argv[1]).parents[2] / "serving"
        self.job = subprocess.Popen(
            [*command, HERE.parent / "tests/workloads/model_server.py", "fastapi"],
            env={**os.environ, "PYTHONPATH": str(packages)},
            stdout=subprocess.PIPE,
        )
        assert self.job.stdout is not None
        self.port, self.pid = map(int, self.job.stdout.readline().split())
        self.waits: list[float] = []

    def load(self, tokens: int, count: int) -> list[float]:
        """Returns the microseconds that each request took."""
        waits = []
        for _ in range(count):
            connection = http.client.HTTPConnection("127.0.0.1", self.port)
            start = time.monotonic()
            connection.request("GET", f"/{tokens}")
            connection.getresponse().read()
            waits.append((time.monotonic() - start) * 1e6)
            connection.close()
        self.waits += waits
        return waits

    def stop(self) -> None:
        os.kill(self.pid, signal.SIGTERM)
        self.job.wait()


def p99(waits: list[float]) -> float:
    return statistics.quantiles(waits, n=100)[-1]


def finish_first_window(server: Server, run: Path) -> None:
    """Sends small requests until the window has closed, and its report is written."""
    while "outside a window" not in subprocess.check_output([TORCHPROF, "status", run], text=True):
        server.load(1, WARM_UP)
    while not (run / "report.html").exists():
        time.sleep(0.2)


def compare() -> dict[str, float]:
    """Returns the ratios of one pair of servers."""
    with tempfile.TemporaryDirectory() as folder:
        plain = Server(sys.argv[1])
        profiled = Server(LAUNCHER, "--quiet", f"--dir={folder}", sys.argv[1])
        for server in plain, profiled:
            server.load(1, WARM_UP)
        finish_first_window(profiled, Path(folder, "latest"))
        for turn in range(TURNS):
            for server in (plain, profiled)[:: 1 if turn % 2 else -1]:
                server.load(TOKENS, PER_TURN)
        for server in plain, profiled:
            server.stop()
        summary = read_summary(Path(folder, "latest"))
    [ours] = summary["requests"]
    assert ours["count"] == len(profiled.waits), "every request is counted"
    assert len(summary["windows"]) == 1, "no window opened during the turns"
    before, after = plain.waits[-TURNS * PER_TURN :], profiled.waits[-TURNS * PER_TURN :]
    print(
        f"An unprofiled request takes {statistics.median(before):.0f} us. The p99 of all requests is "
        f"{p99(profiled.waits):.0f} us for the client, and {ours['p99_us']:.0f} us in the report.",
        flush=True,
    )
    return {"mean": sum(after) / sum(before), "p99": p99(after) / p99(before)}


def main() -> None:
    pairs = [compare() for _ in range(int(sys.argv[2]) if len(sys.argv) > 2 else 8)]
    targets = {}
    for name in "mean", "p99":
        values = [pair[name] for pair in pairs]
        low, high = interval_of_median(values)
        print(f"The {name} grows by {statistics.median(values) - 1:.1%} ({low - 1:.1%} to {high - 1:.1%}).")
        targets[f"the {name} grows by under 2%"] = statistics.median(values) < 1.02
    check(targets)


if __name__ == "__main__":
    main()
