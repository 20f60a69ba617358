"""`torchprof report` on torch.profiler's traces, in every state that they come in."""

import gzip
import json
import re

import harness
import pytest
import synthetic_memory
from synthetic_trace import annotation, call, kernel, operator, report, report_on, text_of, training, write

TEXT = text_of(training()).encode()


def read(folder, data, name="trace.json"):
    (folder / name).write_bytes(data)
    return report(folder / "out", folder / name)


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(TEXT),
        gzip.compress(TEXT[:999]) + gzip.compress(TEXT[999:]),
        b"\xef\xbb\xbf" + TEXT,
        TEXT.replace(b"\n", b"\r\n"),
        json.dumps(training()).encode(),
        json.dumps(training()[::-1], sort_keys=True).encode(),
        TEXT.replace(b'"shared memory": 0', b'"memory bandwidth (GB/s)": inf'),
    ],
    ids=["gzip", "two members", "BOM", "CRLF", "bare array", "another order", "inf"],
)
def test_every_form_gives_the_same_figures(tmp_path, data):
    run = read(tmp_path, data)
    assert (run.summary["devices"][0]["busy_us"], run.op("aten::addmm")["device_us"]) == (1350, 900)
    assert run.summary["notices"] == []


@pytest.mark.parametrize(
    ("written", "name"),
    [
        (b"a\x01\nb", "a\x01\nb"),
        (b"a\xffb", "a\ufffdb"),
        (b'say "hi", ok', 'say "hi", ok'),
        (b"C:\\x", "C:\\x"),
    ],
)
def test_a_badly_written_name_is_repaired_with_a_notice(tmp_path, written, name):
    run = read(tmp_path, TEXT.replace(b"forward", written))
    assert run.op(name)["count"] == 3
    assert "trace.json is not valid JSON" in run.summary["notices"][0]


def test_a_file_that_is_cut_anywhere_gives_the_events_before_the_cut(tmp_path):
    third_step = TEXT.index(b"ProfilerStep#2")
    for data in [TEXT[: third_step + more] for more in range(0, 60, 3)]:
        run = read(tmp_path, data)
        assert run.op("aten::addmm")["device_us"] == 600
        assert "trace.json is cut short" in run.summary["notices"][0]
    assert "cut short" in read(tmp_path, gzip.compress(TEXT)[:-60]).summary["notices"][0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"\x89PNG", "not JSON"),
        (b'{"a": 1}', "no traceEvents"),
        (b'{"traceEvents": []}', "no operator"),
        (TEXT.replace(b'"dur": 400', b'"dur": 4 00'), "invalid near byte"),
        (b"[" * 100_000, "nests too deeply"),
        (gzip.compress(TEXT)[:-8] + bytes(8), "gzip data is damaged"),
        (TEXT.decode().encode("utf-16"), "UTF-16"),
    ],
    ids=range(8),
)
def test_anything_else_is_an_error_that_names_the_file_and_the_cause(tmp_path, data, cause):
    (tmp_path / "odd.json").write_bytes(data)
    done = harness.torchprof("report", "odd.json", cwd=tmp_path)
    assert done.returncode == 1
    assert "odd.json" in done.stderr
    assert cause in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["odd.json"]


def long_trace(change=lambda event: event):
    """Over a megabyte, which is read in many pieces."""
    return json.dumps({"traceEvents": [change(event) for event in training(600)], "last": [{}, {}]}).encode()


@pytest.mark.parametrize(
    "data",
    [
        long_trace(),
        gzip.compress(long_trace(), 0),
        b"".join(map(gzip.compress, re.findall(b".{1,999}", long_trace()))) + bytes(9),
        long_trace(lambda event: {**event, "note": 'a}, {"b": 1}, {'}),
        long_trace(lambda event: {**event, "inner": [operator("aten::addmm", 1, 2)] * 2}),
        long_trace().replace(b'"correlation": 3001,', b'"correlation": 3001, "rate": inf,'),
    ],
    ids=["plain", "gzip", "many members", "braces in strings", "events in events", "inf in one piece"],
)
def test_a_long_trace_is_read_whole_wherever_its_pieces_end(tmp_path, data):
    run = read(tmp_path, data)
    assert (run.op("aten::addmm")["count"], run.op("aten::addmm")["device_us"]) == (600, 600 * 300)
    assert run.summary["notices"] == []


def test_a_fault_far_into_a_trace_is_noticed_and_placed(tmp_path):
    for fault in b"\x1f", b"\xff", b"\\udc00":
        run = read(tmp_path, long_trace().replace(b"#300", b"#300" + fault))
        assert "is not valid JSON" in run.summary["notices"][0]
    data = long_trace().replace(b'#300",', b'#300", 5')
    (tmp_path / "trace.json").write_bytes(data)
    done = harness.torchprof("list", tmp_path / "trace.json")
    assert f"invalid near byte {data.index(b'#300') + 7}:" in done.stderr


def test_list_gives_each_devices_breakdown_of_the_whole_trace(tmp_path):
    trace = write(tmp_path / "trace.json", training())
    [device] = json.loads(harness.torchprof("list", trace, "--format=json").stdout)["devices"]
    times = [device[f"{name}_us"] for name in ("span", "busy", "idle", "compute", "comm", "exposed_comm")]
    assert times == [2450, 1350, 1100, 900, 600, 450]
    assert "devices" not in json.loads(harness.torchprof("list", trace, "--format=json", "--step=1").stdout)


@pytest.mark.parametrize("time", [3_999_999_999_999_999, -3_999_999_999_999_999, 10**14])
def test_an_event_that_is_years_from_the_rest_is_left_out(tmp_path, time):
    run = report_on(tmp_path, [*training(), kernel(999, "stray", time, time + 5)])
    assert (run.summary["devices"][0]["span_us"], run.summary["lost_events"]) == (2450, 1)
    assert "left out 1 events whose times are missing or impossible" in run.summary["notices"][0]


def test_an_impossible_correlation_ties_nothing(tmp_path):
    launch = [operator("aten::odd", 1100, 1200), call(2**63 - 1, 1110, 1120)]
    run = report_on(tmp_path, [*training(), *launch, kernel(2**63 - 1, "odd", 1130, 1140, device=1)])
    assert (run.op("aten::odd")["device_us"], run.op("aten::addmm")["device_us"]) == (0, 900)
    assert [row["busy_us"] for row in run.summary["devices"]] == [1350, 10]


def test_an_impossible_rank_counts_as_none(tmp_path):
    run = report_on(tmp_path, training(), distributedInfo={"rank": 2**31 - 1, "world_size": 2**31 - 1})
    assert [row["rank"] for row in run.summary["devices"]] == [0]


def test_times_are_exact_to_the_nanosecond_and_the_base_may_come_last(tmp_path):
    text = text_of([operator("aten::add", 777, 778)], baseTimeNanoseconds=1711964646000000000)
    run = read(tmp_path, text.replace("777", "4458676522690.655").encode())
    trace = harness.load_trace(run.traces[0])
    assert trace["baseTimeNanoseconds"] + run.spans()[0]["ts"] * 1000 == 1716423322522690655


def test_a_folder_is_sorted_into_ranks_and_other_files_are_passed_over(tmp_path):
    write(tmp_path / "in/a.json", training(1), distributedInfo={"rank": 5, "world_size": 8})
    write(tmp_path / "in/b.json", training(2), distributedInfo={"rank": 2, "world_size": 8})
    (tmp_path / "in/config.json").write_text('{"rank": 3}')
    run = report(tmp_path / "out", tmp_path / "in")
    assert [(row["rank"], row["compute_us"]) for row in run.summary["devices"]] == [(2, 600), (5, 300)]
    assert "config.json is not a trace" in run.summary["notices"][0]


def test_processes_that_name_no_rank_are_kept_apart_and_a_copy_counts_once(tmp_path):
    for name, pid in ("a", 100), ("b", 200), ("copy", 100):
        write(tmp_path / f"in/{name}.json", training(1, pid))
    run = report(tmp_path / "out", tmp_path / "in")
    assert [(row["rank"], row["compute_us"]) for row in run.summary["devices"]] == [(0, 300), (1, 300)]
    assert len(run.summary["notices"]) == 2


def test_without_profiler_steps_the_optimizer_marks_them(tmp_path):
    run = report_on(tmp_path, [annotation("Optimizer.step#SGD.step", at, at + 10) for at in (90, 190, 300)])
    assert [step["dur_us"] for step in run.steps()] == [None, 100, 110]


def steps_marked_by(marker, trace, folder):
    done = harness.torchprof("report", trace, "-o", folder, env={"TORCHPROF_STEP": marker})
    assert done.returncode == 0, done.stderr
    return harness.Run(folder, done.returncode, done.stdout, done.stderr)


def test_the_step_setting_names_a_traces_marker(tmp_path):
    decodes = [annotation("decode", at, at + 100) for at in range(1000, 3000, 100)]
    trace = write(tmp_path / "trace.json", [annotation("ProfilerStep#0", 1000, 3000), *decodes])
    run = steps_marked_by("dec*", trace, tmp_path / "out")
    assert run.loop()["marker"] == "decode"
    assert [step["dur_us"] for step in run.steps()] == [100] * 20
    listed = harness.torchprof("list", trace, "--format", "json", env={"TORCHPROF_STEP": "decode"})
    assert len(json.loads(listed.stdout)["steps"]) == 20


def test_a_step_setting_that_matches_nothing_leaves_the_traces_own_steps(tmp_path):
    run = steps_marked_by("absent", write(tmp_path / "trace.json", training()), tmp_path / "out")
    assert [step["dur_us"] for step in run.steps()] == [1000] * 3
    assert any("'absent'" in notice for notice in run.notices)


@pytest.mark.parametrize(("operators_outside", "marker"), [(0, "request"), (30, None)])
def test_a_repeated_range_marks_steps_if_it_holds_most_operators(tmp_path, operators_outside, marker):
    starts = range(1000, 2000, 100)
    events = [annotation("request", at, at + 90) for at in starts]
    events += [operator(f"my::inside{at}", at + 10, at + 20) for at in starts]
    events += [operator(f"my::outside{i}", 3000 + 10 * i, 3005 + 10 * i) for i in range(operators_outside)]
    loop = report_on(tmp_path, events).loop()
    assert (loop and loop["marker"]) == marker


def test_the_repeating_layers_of_one_forward_pass_are_not_steps(tmp_path):
    names = ["aten::layer_norm", "aten::linear", "aten::gelu", "aten::add"] * 36
    events = [operator(name, 100 + 20 * i, 110 + 20 * i) for i, name in enumerate(names)]
    assert report_on(tmp_path, events).loop() is None


def test_a_device_has_one_name_in_every_table(tmp_path):
    allocation = synthetic_memory.change(15, 1024, device=(15, 0), at=64, total=1024)
    run = report_on(tmp_path, [operator("aten::empty", 10, 20), allocation])
    assert [row["device"] for row in run.summary["memory"]] == ["hpu:0"]


def test_the_report_never_lands_beside_its_input(tmp_path):
    trace = write(tmp_path / "traces/summary.json", training())
    for folder in tmp_path, trace.parent:
        assert harness.torchprof("report", trace, "-o", folder).returncode == 2
    for _ in range(2):
        assert harness.torchprof("report", ".", cwd=trace.parent).returncode == 0
    assert len(list(trace.parent.glob("torchprof-out/*/report.html"))) == 2
    assert trace.read_bytes() == TEXT


@pytest.mark.every_torch
def test_a_trace_that_this_pytorch_writes_is_read(tmp_path):
    source = """
        with torch.profiler.profile(schedule=lambda _: torch.profiler.ProfilerAction.RECORD) as profiler:
            for _ in range(3):
                with record_function("mine"):
                    torch.ones(64).sin()
                profiler.step()
        profiler.export_chrome_trace("trace.json")
    """
    done = harness.execute(harness.PYTHON, harness.script(tmp_path, source), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    run = report(tmp_path / "out", tmp_path / "trace.json")
    assert (run.op("aten::sin")["count"], run.op("mine")["kind"]) == (3, "range")
    assert [step["index"] for step in run.steps()] == [0, 1, 2]
