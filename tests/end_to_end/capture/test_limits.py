"""Recordings past the limits of docs/reference/limits.md, reported with little memory."""

import os
import struct

import pytest
from harness import BUILD, Run, execute
from synthetic_recording import EVENTS, RANGE, START, Recording

DAMAGED = "node0_1.1.tprec is cut short or damaged; this report shows the part that is whole."
DAY = 86400 * 10**9
LONG = "x" * 60_000
MARK = "… (truncated)"


def capped_report(folder, megabytes=200):
    # The limit on CPU time is for a runaway, and is many times what any of these needs.
    limits = ["prlimit", f"--data={megabytes << 20}", "--cpu=30"]
    return execute(*limits, BUILD / "bin/torchprof", "report", folder)


@pytest.fixture
def recording():
    recording = Recording()
    recording.span("aten::sound", 1, 2)
    return recording


@pytest.fixture
def report(recording, tmp_path):
    def report():
        recording.write(tmp_path)
        done = capped_report(tmp_path)
        assert done.returncode == 0, done.stderr
        run = Run(tmp_path)
        assert run.counts()["aten::sound"] == 1
        return run

    return report


@pytest.mark.parametrize("depth", [1000, 1001, 100_000])
def test_deep_nesting_loses_its_middle_levels(recording, report, depth):
    for level in range(depth):
        name = "outer" if level < 500 else "inner" if level >= depth - 500 else "middle"
        recording.span(name, 10 + level, 10**8 - level, RANGE)
    run = report()
    assert run.counts() == {"aten::sound": 1, "outer": 500, "inner": 500}
    assert run.op("outer")["self_us"] + run.op("inner")["self_us"] == pytest.approx((10**8 - 10) / 1000)
    assert [f"{depth - 1000} from the middle levels" in n for n in run.notices] == [True] * (depth > 1000)


def test_spans_that_all_cross_get_a_limited_number_of_lanes(recording, report):
    for i in range(100_000):
        recording.span("request", 10 + i, 10**8 + i, RANGE)
    run = report()
    assert run.counts()["request"] == 10_000
    assert run.notices == [
        "More than 10000 spans of one thread of process 1 overlap. 90000 are left out, so totals are too low."
    ]


def test_the_longest_name_takes_no_memory_for_each_use(recording, report):
    for i in range(5000):
        recording.step(i, 10 + 4 * i, 13 + 4 * i)
        recording.span(LONG, 11 + 4 * i, 12 + 4 * i, RANGE)
    run = report()
    assert run.counts()[LONG] == 5000
    assert {row["name"] for step in run.steps() for row in step["ranges"]} == {"x" * 1000 + MARK}


def test_names_in_code_are_cut_and_marked(recording, report):
    module = recording.module(0, "Model", "Model")
    for _ in range(150):
        module = recording.module(module, LONG, LONG)
    for line in range(1, 5000):
        stack = recording.frame(0, "é" * 30_000, LONG, line, module)
        recording.add(EVENTS, 7, struct.pack("<QQII", START + 5, 1, 1, 0), recording.name(LONG))
    recording.span("aten::mm", 10, 20, stack=stack)
    summary = report().summary
    assert [row["file"] for row in summary["lines"]] == ["é" * 500 + MARK]
    cut = "x" * 1000 + MARK
    assert {(row["path"], row["type"]) for row in summary["modules"]} == {("", "Model"), (cut, cut)}


@pytest.mark.parametrize(("most", "in_modules"), [(10_000, False), (200, True)])
def test_a_stack_that_is_too_deep_is_left_out(recording, report, most, in_modules):
    stack, module = 0, recording.module(0, "Model", "Model") if in_modules else 0
    for depth in range(1, 100_001):
        stack = recording.frame(stack, "/job/model.py", "f", depth, module)
        if depth in (most, most + 1, 100_000):
            recording.span("aten::mm", 10 * depth, 10 * depth + 5, stack=stack)
    run = report()
    assert run.counts()["aten::mm"] == 3
    assert [row["line"] for row in run.summary["lines"]] == [most]
    assert "stacks are limited to 10000 frames, 200 module calls" in run.notices[0]


def test_a_module_that_is_too_deep_counts_as_its_ancestor(recording, report):
    module = 0
    for _ in range(100_000):
        module = recording.module(module, "a", "Block")
    recording.span("aten::mm", 1000, 3000, stack=recording.frame(0, "/job/model.py", "f", 1, module))
    run = report()
    assert [row["forward_us"] for row in run.summary["modules"]] == [2] * 200
    assert run.notices == ["Modules nested more than 200 deep count as part of the one at that depth."]


def test_only_so_many_libraries_are_looked_up(recording, report):
    for i in range(300):
        recording.frame(0, f"lib{i}.so", "", 1, native=True)
    notices = report().notices
    assert sum("are shown as addresses" in notice for notice in notices) == 200
    assert "200 libraries" in notices[-1]


def test_a_kernel_whose_name_would_demangle_to_terabytes_keeps_it(recording, report):
    # Each argument is a pair of the one before.
    name = "_Z1f1a1pIS_S_E" + "".join(
        f"S0_IS{digit}_S{digit}_E" for digit in "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    )
    recording.device(0)
    recording.launch(name, 100, 200, 1)
    recording.launch(name[:36], 300, 400, 2)
    pair = "p<p<a, a>, p<a, a> >"
    assert report().kernels() == {name: 1, f"f(a, p<a, a>, {pair}, p<{pair}, {pair} >)": 1}


IMPOSSIBLE = {
    "time": lambda recording: recording.span("late", 10, 1001 * DAY),
    "kind": lambda recording: recording.span("odd", 10, 20, kind=3),
    "step": lambda recording: recording.step(2**63 - 1, 10, 20),
    "device": lambda recording: recording.device(2**31 - 1),
    "copy": lambda recording: recording.launch("Memcpy", 100, 200, 1, kind=1, size=2**63),
    "tensor": lambda recording: recording.add(
        EVENTS, 10, struct.pack("<QIIqqQq", START, 1, 0, 2**62, 0, 8, 8)
    ),
}


@pytest.mark.parametrize("what", IMPOSSIBLE)
def test_an_impossible_record_is_left_out(recording, report, what):
    IMPOSSIBLE[what](recording)
    run = report()
    assert run.notices == [DAMAGED]
    assert (len(run.counts()), run.steps(), run.kernels(), run.summary["memory"]) == (1, [], {}, [])


def test_a_long_life_is_possible(recording, report):
    recording.length = 999 * DAY
    recording.step(10**12, 10, 999 * DAY)
    assert [(step["index"], step["dur_us"]) for step in report().steps()] == [
        (10**12, pytest.approx(999 * DAY / 1000))
    ]


def test_only_so_many_notices_are_shown(recording, report):
    for i in range(200_000):
        recording.text(18, str(i))
    assert report().notices == [*map(str, range(1000)), DAMAGED]


def test_many_threads_are_no_burden(recording, report):
    stack = recording.frame(0, "/job/model.py", "f", 1, recording.module(0, "Model", "Model"))
    for thread in range(2, 20_002):
        recording.thread(thread)
        recording.span(f"op {thread}", thread, 10**8, stack=stack, thread=thread)
    assert report().counts() == {"op *": 20_000, "aten::sound": 1}


@pytest.mark.parametrize(("field", "value"), [("length", 1001 * DAY), ("rank", -1), ("step_source", 7)])
def test_an_impossible_header_is_refused(recording, tmp_path, field, value):
    setattr(recording, field, value)
    path = recording.write(tmp_path)
    done = capped_report(tmp_path)
    assert (done.returncode, done.stderr) == (1, f"torchprof: {path}: the recording's header is damaged\n")


def test_a_pipe_among_the_recordings_is_left_out(recording, tmp_path):
    os.mkfifo(recording.write(tmp_path).with_name("node0_2.2.tprec"))
    assert capped_report(tmp_path).returncode == 0
    [notice] = Run(tmp_path).notices
    assert notice.startswith("Left out") and "node0_2.2.tprec" in notice


@pytest.mark.parametrize("while_writing", [False, True])
def test_running_out_of_memory_is_a_clear_error(recording, tmp_path, while_writing):
    if while_writing:
        # Each step in the page lists the ranges that it lies in, with six bytes for each of these characters.
        for i in range(6):
            recording.span(f"{i}" + "\1" * 900, 5, 10**8, RANGE)
        for i in range(2000):
            recording.step(i, 10 + 4 * i, 13 + 4 * i)
    else:
        for i in range(500):
            recording.name(f"{i}{LONG}"[:60_000])
    recording.write(tmp_path)
    done = capped_report(tmp_path, megabytes=40)
    assert (done.returncode, done.stderr) == (1, "torchprof: out of memory\n")
