"""Traces past the limits of docs/reference/limits.md, reported with little memory."""

import gzip
import json

import pytest
from harness import BUILD, Run, execute
from synthetic_stacks import frame, module
from synthetic_trace import annotation, operator

MARK = "… (truncated)"
SOUND = operator("aten::sound", 1, 2)
OPENING = b'{"traceEvents": [' + json.dumps(SOUND).encode() + b","
MEGABYTE = 1_000_000


def capped_report(folder, data):
    (folder / "trace.json").write_bytes(data)
    # The limit on CPU time is for a runaway, and is many times what any of these needs.
    limits = ["prlimit", f"--data={250 * MEGABYTE}", "--cpu=30"]
    return execute(*limits, BUILD / "bin/torchprof", "report", folder / "trace.json", "-o", folder / "out")


@pytest.fixture
def report(tmp_path):
    def report(events, **after):
        done = capped_report(tmp_path, json.dumps({"traceEvents": [SOUND, *events], **after}).encode())
        assert done.returncode == 0, done.stderr
        run = Run(tmp_path / "out")
        assert run.counts()["aten::sound"] == 1
        return run

    return report


@pytest.fixture
def refusal(tmp_path):
    def refusal(data):
        done = capped_report(tmp_path, data)
        assert done.returncode == 1, done.stderr
        assert f"cannot read {tmp_path}/trace.json: " in done.stderr
        assert not (tmp_path / "out").exists()
        return done.stderr

    return refusal


def ten_gigabytes(opening, filler):
    return gzip.compress(opening) + gzip.compress(filler * (10 * MEGABYTE // len(filler))) * 1000


def test_a_long_name_is_cut_between_characters_and_marked(report):
    run = report([operator(name, 3, 4) for name in ["x" * 60_000, "y" + "é" * 30_000, "z" * MEGABYTE]])
    assert set(run.counts()) == {"aten::sound", "x" * 60_000, "y" + "é" * 29_999 + MARK, "z" * 60_000 + MARK}
    assert "names are truncated to 60000 bytes" in run.notices[0]


def test_a_huge_list_is_left_out(report):
    run = report([operator("aten::cat", 3, 4, **{"Input Dims": [[1] * 600_000], "Input type": ["float"]})])
    assert "Input Dims" not in run.spans("aten::cat")[0].get("args", {})
    assert "lists over 1 MB are left out" in run.notices[0]


@pytest.mark.parametrize(
    ("opening", "filler"),
    [(b'{"name": "', b"x"), (b'{"name": "', b"\n"), (b'{"ts": 0.', b"1"), (b"{", b'"ts":1,'), (b"", b" ")],
)
def test_an_endless_event_is_refused(refusal, opening, filler):
    assert "is larger than 32 MB, which is the limit" in refusal(ten_gigabytes(OPENING + opening, filler))


def test_a_file_that_unzips_to_far_too_much_is_refused(refusal):
    filler = json.dumps(operator("x" * 500, 3, 4)).encode() + b","
    assert "over 100 MB and over 200 times its size" in refusal(ten_gigabytes(OPENING, filler))


def test_json_may_nest_200_deep(report):
    assert report([operator("deep", 3, 4, value=json.loads("[" * 196 + "]" * 196))]).notices == []


@pytest.mark.parametrize("value", [b"[" * 197 + b"]" * 197, b'{"a":' * MEGABYTE], ids=["lists", "objects"])
def test_deeper_json_is_refused(refusal, value):
    assert "the limit is 200 levels" in refusal(OPENING + b'{"args": {"value": ' + value + b"}}]}")


def test_deeply_nested_spans_lose_their_middle_levels(report):
    run = report([annotation("level", 10 + level, 10**6 - level) for level in range(50_000)])
    assert run.counts()["level"] == 1000
    assert "49000 from the middle levels" in run.notices[0]


def test_spans_that_all_cross_are_limited(report):
    run = report([annotation("stair", 10 + level, 10**6 + level) for level in range(12_000)])
    assert run.counts()["stair"] == 10_000
    assert "2000 are left out" in run.notices[0]


def python_calls(depths):
    calls = [frame(f"a.py({level}): f", 10 * level, 10**6 - level) for level in range(1, max(depths) + 1)]
    return calls + [operator("aten::add", 10 * depth + 1, 10 * depth + 2) for depth in depths], {}


def listed_stacks(depths):
    stacks = {depth: ";".join(f"a.py({level}): f" for level in range(depth, 0, -1)) for depth in depths[:2]}
    return [operator("aten::add", 2 * at, 2 * at + 1, **{"Call stack": stacks[at]}) for at in stacks], {}


def tables_of_stacks(depths):
    levels = range(1, max(depths) + 1)
    return [operator("aten::add", 2 * at, 2 * at + 1, **{"Stack id": at}) for at in depths], {
        "callFrames": [{"id": level, "file": "a.py", "line": level, "users": True} for level in levels],
        "callStacks": [{"id": level, "caller": level - 1, "frame": level} for level in levels],
    }


@pytest.mark.parametrize("form", [python_calls, listed_stacks, tables_of_stacks])
def test_an_operator_under_too_many_frames_has_no_line(report, form):
    events, tables = form([2000, 2001, 20_000])
    run = report(events, **tables)
    assert [row["line"] for row in run.summary["lines"]] == [2000]
    assert any("stacks are limited to 2000 frames" in notice for notice in run.notices)


def test_modules_are_limited_in_depth_and_in_the_length_of_their_paths(report):
    calls = [module(f"Layer_{level}", 10 + level, 10**6 - level) for level in range(20_000)]
    run = report([*calls, operator("aten::add", 2000, 2001)])
    paths = [row["path"] for row in run.summary["modules"]]
    assert len(paths) == 200
    assert paths[-1] == ".".join(f"Layer_{level}" for level in range(1, 200))[:1000] + MARK
    assert any("Modules nested more than 200 deep" in notice for notice in run.notices)
