"""What is recorded equals what ran."""

import re
import shutil
import struct
from collections import Counter

import pytest
from harness import (
    BUILD,
    LIBRARY,
    PYTHON,
    ROOT,
    WORKLOADS,
    end,
    is_step,
    launch,
    load_trace,
    need_installed,
    nest,
    preload,
    script,
)

every_torch = pytest.mark.every_torch


def inside(events, outermost):
    """Returns (name, category, depth) for the span called `outermost` and all in it, in order."""
    depths, tree = {}, []
    spans = [e for e in events if e.get("cat") in ("cpu_op", "user_annotation") and not is_step(e)]
    for event, parent in nest(spans):
        if event["name"] == outermost or id(parent) in depths:
            depths[id(event)] = depths.get(id(parent), -1) + 1
            tree.append((event["name"], event["cat"], depths[id(event)]))
    return tree


def links(events):
    names = {(e["tid"], e["ts"]): e["name"] for e in events if e.get("cat") == "cpu_op"}
    ends = {(e["id"], e["ph"]): names[e["tid"], e["ts"]] for e in events if e.get("cat") == "fwdbwd"}
    return Counter((name, ends[link, "f"]) for (link, phase), name in ends.items() if phase == "s")


@every_torch
def test_names_counts_nesting_and_links_equal_torch_profilers(profile, tmp_path):
    ours = profile("train_loop.py", options=["--max-mb", "64"])
    plain = profile("train_loop.py", tmp_path / "plain.json", env={"TORCHPROF_ENABLE": 0})
    shared = profile("train_loop.py", tmp_path / "shared.json")
    if isinstance(load_trace(tmp_path / "plain.json"), list):
        pytest.skip("this PyTorch was built without Kineto, so there is no trace to compare with")
    theirs = load_trace(tmp_path / "plain.json")["traceEvents"]
    assert ours.stdout == plain.stdout == shared.stdout != ""
    assert ours.counts()["aten::addmm"] == 12
    assert ours.notices == []
    assert links(ours.exact_events)["aten::addmm", "AddmmBackward0"] == 12

    # The program's own profiler sees the same with us as without.
    beside = load_trace(tmp_path / "shared.json")["traceEvents"]
    runs = theirs, beside, ours.exact_events, shared.exact_events
    if all(isinstance(event["ts"], int) for event in theirs if event["ph"] == "X"):
        # Before 2.4 its times are whole microseconds, too coarse to recover the nesting from.
        wanted = Counter(e["name"] for e in theirs if e.get("cat") in ("cpu_op", "user_annotation"))
        assert Counter(e["name"] for e in beside if e.get("cat") in ("cpu_op", "user_annotation")) == wanted
        assert Counter(name for name, _, _ in inside(ours.exact_events, "loop")) == wanted
    else:
        assert all(inside(events, "loop") == inside(theirs, "loop") for events in runs)
        assert links(ours.exact_events) == links(theirs)


@every_torch
def test_each_thread_has_its_own_operators(profile):
    run = profile("threads.py")
    wanted = {
        "aten::tan": (5, None),
        "aten::sin": (7, "early"),
        "aten::cos": (11, "left"),
        "aten::erf": (13, "right"),
    }
    seen = Counter(
        (event["name"], parent and parent["name"], event["tid"])
        for event, parent in nest(run.exact_events)
        if event["name"] in wanted
    )
    assert {name: (count, parent) for (name, parent, _), count in seen.items()} == wanted
    assert len({tid for _, _, tid in seen}) == 4
    assert len(run.summary["processes"]) == 1


@every_torch
def test_overlapping_ranges_keep_their_times_and_nest(profile):
    run = profile("async_overlap.py")
    requests = [
        (event, parent) for event, parent in nest(run.exact_events) if event["name"].startswith("request")
    ]
    assert sorted(event["name"] for event, _ in requests) == ["request0", "request1", "request2"]
    assert all(parent is None and event["dur"] >= 50_000 for event, parent in requests)
    first, second, third = (run.spans(f"request{i}")[0] for i in range(3))
    assert first["ts"] < second["ts"] < third["ts"] < end(first) < end(second) < end(third)
    assert (run.counts()["aten::sin"], run.counts()["aten::cos"]) == (3, 3)
    assert min(row["self_us"] for row in run.summary["ops"]) >= 0


def test_a_range_may_end_on_another_thread(tmp_path):
    source = """
        import threading
        handed = record_function("handed over")
        with record_function("giver"):
            handed.__enter__()
        def finish():
            torch.ones(1).sin()
            handed.__exit__(None, None, None)
        threading.Thread(target=finish).start()
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source))
    [handed], [giver], [sin] = run.spans("handed over"), run.spans("giver"), run.spans("aten::sin")
    assert giver["ts"] < handed["ts"] < end(giver) < sin["ts"] < end(sin) < end(handed)
    assert run.summary["processes"][0]["open_spans"] == []
    assert len(nest(run.exact_events)) == len(run.spans())


def test_odd_names_survive_and_stay_text(profile):
    run = profile("odd_names.py")
    source = (WORKLOADS / "odd_names.py").read_text()
    names = eval(source[source.index("NAMES = ") + 8 : source.index("x = torch")])
    holders = Counter(
        parent["name"] for e, parent in nest(run.exact_events) if e["name"] in ("aten::sin", "aten::cos")
    )
    assert holders == Counter([*names, "raw\ufffd\ufffdbytes"])
    assert all(run.counts()[name] == 1 for name in holders)
    assert "<b>" not in (run.folder / "report.html").read_text()


def test_times_agree_with_the_programs_own_clock(tmp_path):
    source = """
        times = [time.time_ns()]
        with record_function("nap"):
            times.append(time.time_ns())
            time.sleep(0.3)
            times.append(time.time_ns())
        print(*times, time.time_ns())
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source))
    before, began, woke, after = map(int, run.stdout.split())
    base = load_trace(run.traces[0])["baseTimeNanoseconds"]
    [nap] = run.spans("nap")
    slack = 20_000
    assert before - slack < base + nap["ts"] * 1000 < began + slack
    assert woke - slack < base + end(nap) * 1000 < after + slack
    assert run.summary["ranks"][0]["outside_us"] >= 300_000


def test_a_pytorch_that_is_newer_than_the_tables_keeps_its_shapes_and_lines(tmp_path):
    # The library's copy loses its last layout, which is that of the newest releases.
    newest = (ROOT / "shim/torch/layouts.inc").read_text().splitlines()[-1]
    row = struct.pack("<6Q2I8Q", *map(int, re.findall(r"= (\d+)", newest)))
    assert row in LIBRARY.read_bytes()
    (older := tmp_path / "libtorchprof.so").write_bytes(LIBRARY.read_bytes().replace(row, bytes(len(row))))
    program = script(tmp_path, "torch.cat([torch.ones(2, 3, dtype=torch.half).t()] * 2).sum(1, True)\n")

    def recorded(library):
        run = preload(tmp_path, PYTHON, program, library=library)
        assert run.notices == []
        inputs = [
            (span["name"], {key: value for key, value in span["args"].items() if "Input" in key})
            for span in run.spans()
            if span["cat"] == "cpu_op"
        ]
        return inputs, {(row["line"], row["count"]) for row in run.summary["lines"]}

    inputs, lines = recorded(older)
    assert (inputs, lines) == recorded(LIBRARY)
    assert dict(inputs)["aten::sum"]["Input Dims"][0] == [6, 2]
    assert [line for line, _ in lines] == [3]


def test_an_unknown_layout_gets_names_times_and_a_notice(tmp_path):
    library = BUILD / "tests/libfuture_torch.so"
    run = launch(tmp_path, PYTHON, "-c", f"import ctypes; ctypes.CDLL({str(library)!r}).run_operators()")
    assert {row["name"]: (row["kind"], row["count"]) for row in run.summary["ops"]} == {
        "future range": ("range", 3),
        "future::op": ("operator", 3),
    }
    assert all("Sequence number" not in span["args"] for span in run.spans())
    assert "only names and times" in run.notices[0]
    assert run.status == 0  # the fake PyTorch aborts if a callback is left registered at exit


def test_an_unknown_build_is_not_asked_for_a_collectives_metadata(tmp_path):
    library = shutil.copy(BUILD / "tests/libfuture_torch.so", tmp_path / "libtorch_cpu.so")
    run = launch(tmp_path, PYTHON, "-c", f"import ctypes; ctypes.CDLL({str(library)!r}).run_collective()")
    assert (run.status, run.counts()["record_param_comms"]) == (0, 1)


def test_distilgpt2_generates_the_same_text(tmp_path):
    need_installed("distilgpt2")
    example = ROOT / "examples/generate.py"
    plain = launch(tmp_path, PYTHON, example, options=["--enable=off"])
    run = launch(tmp_path, PYTHON, example)
    assert (run.status, run.stdout) == (0, plain.stdout)
    # 20 tokens through 6 blocks, each with 4 projections.
    assert run.counts()["aten::addmm"] == 20 * 6 * 4
    assert (run.loop()["marker"], len(run.steps()), run.op("aten::addmm")["step_count"]) == (
        "GPT2LMHeadModel",
        20,
        24,
    )


@pytest.mark.every_torch
def test_a_thread_that_switches_observers_off_is_not_recorded_meanwhile(tmp_path):
    source = """
        import threading
        x = torch.ones(1)
        torch.autograd._enable_record_function(False)
        with record_function("hidden"):
            x.neg_()
        thread = threading.Thread(target=x.sin_)
        thread.start()
        thread.join()
        torch.autograd._enable_record_function(True)
        x.cos_()
    """
    counts = launch(tmp_path, PYTHON, script(tmp_path, source)).counts()
    assert [counts[name] for name in ("hidden", "aten::neg_", "aten::sin_", "aten::cos_")] == [0, 0, 1, 1]
