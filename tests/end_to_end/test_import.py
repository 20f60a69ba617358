"""`torchprof report` on torch.profiler's traces, in every state that they come in."""

import gzip
import json

import harness
import pytest
from made_up_trace import annotation, operator, report, report_on, text_of, training, write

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
def test_a_badly_written_name_is_mended_with_a_notice(tmp_path, written, name):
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
