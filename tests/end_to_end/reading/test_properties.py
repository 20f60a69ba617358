"""Seeded random recordings, from the real writer through `torchprof report`."""

import random
from collections import Counter, namedtuple

import pytest
from harness import BUILD, Run, execute, is_step, load_trace, nest, torchprof

Span = namedtuple("Span", "name is_range tid start end unfinished sequence_number sizes")


def record(folder, seed):
    (folder / "recording").mkdir()
    done = execute(BUILD / "tests/random_run", folder / "recording", seed)
    assert done.returncode == 0
    windows, spans = [], []
    for kind, first, *rest in map(str.split, done.stdout.splitlines()):
        numbers = tuple(map(int, rest))
        if kind == "window":
            windows.append((int(first), *numbers))
        else:
            spans.append(Span(bytes.fromhex(first).decode(), *numbers[:6], numbers[6:]))
    return windows, spans


def traced(folder):
    [path] = Run(folder).traces
    trace = load_trace(path)
    events = [e for e in trace["traceEvents"] if e["ph"] == "X" and not is_step(e)]
    nest(events)

    def span(event):
        start, arguments = trace["baseTimeNanoseconds"] + int(event["ts"] * 1000), event["args"]
        return Span(
            event["name"],
            {"cpu_op": False, "user_annotation": True}[event["cat"]],
            event["tid"],
            start,
            start + int(event["dur"] * 1000),
            arguments.get("unfinished", False),
            arguments.get("Sequence number", -1),
            tuple(arguments.get("Input Dims", [[]])[0]),
        )

    return [span(event) for event in events]


@pytest.mark.parametrize("seed", range(24))
def test_the_trace_has_exactly_the_spans_that_touch_a_window(tmp_path, seed):
    windows, spans = record(tmp_path, seed)
    assert torchprof("report", tmp_path).returncode == 0
    wanted = [
        s for s in spans if s.unfinished or any(s.start < end and start < s.end for start, end in windows)
    ]
    assert wanted
    # No two spans of a thread start together, so this order and their times fix each tree.
    by_thread = sorted(traced(tmp_path), key=lambda span: span.tid)
    assert by_thread == sorted(wanted, key=lambda span: (span.tid, span.start))


def test_a_cut_recording_gives_a_report_of_true_spans_or_a_clear_error(tmp_path):
    _, spans = record(tmp_path, 3)
    [path] = (tmp_path / "recording").iterdir()
    whole = path.read_bytes()
    assert torchprof("report", tmp_path).returncode == 0
    everything = traced(tmp_path)
    cuts = random.Random(0)
    outcomes = Counter()
    for size in [5, 300, *(block + cuts.randrange(3000) for block in range(0, len(whole), 1 << 16))]:
        path.write_bytes(whole[:size])
        done = torchprof("report", tmp_path)
        outcomes[done.returncode] += 1
        if done.returncode != 0:
            assert f"{path.name}: the recording is cut short inside its header" in done.stderr
            continue
        # The end of the last chunk is unused.
        assert any("is cut short" in text for text in Run(tmp_path).notices) or traced(tmp_path) == everything
        # An open span's inputs are among its thread's events, and may be in the part that is gone.
        assert {span for span in traced(tmp_path) if not span.unfinished} <= set(spans)
    assert outcomes.keys() == {0, 1}
