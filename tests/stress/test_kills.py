"""A kill at any moment loses no finished span, and invents none."""

import signal
import struct

from harness import launch, torchprof
from stress_support import JOB, check_unchanged, reported, rounds, unprofiled

OPERATORS = "aten::neg_", "aten::sign_", "aten::floor_"


@rounds(6, 200)
def test_a_kill_loses_no_finished_span(tmp_path, dice):
    number = int(dice.choice([signal.SIGKILL] * 3 + [signal.SIGTERM]))
    # The earliest strike while the library attaches and makes its file.
    delay = dice.spread(200, 20_000) if dice.number % 5 == 4 else dice.randint(5_000, 60_000)
    start = dice.start()
    run = start(tmp_path, JOB, "killed", number, delay, dice.randint(1, 3), env=dice.settings())
    counts = struct.unpack("6q", (tmp_path / "counts").read_bytes())
    check_unchanged(run, unprofiled(JOB, "killed", number, 1000, 1), lines=0 if any(counts) else 1)
    if not any(counts):
        done = torchprof("report", cwd=tmp_path, env={"TORCHPROF_QUIET": "on"})
        assert (done.returncode, done.stderr.count("\n")) in [(0, 0), (1, 1)]
        return
    if start is not launch:
        run = reported(run.folder)
    [process] = run.summary["processes"]
    unfinished = [name for thread in process["threads"] for name in thread["open_spans"]]
    names = [name for index, operator in enumerate(OPERATORS) for name in (operator, f"thread {index}")]
    for name, finished in zip(names, counts, strict=True):
        # The program counts a span just after its end, so one more may have begun, or even ended.
        assert finished <= run.counts()[name] - unfinished.count(name), name
        assert run.counts()[name] <= finished + 1, name
    assert (process["finished"], run.summary["lost_events"]) == (False, 0)
