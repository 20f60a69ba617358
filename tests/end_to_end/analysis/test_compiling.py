"""Compiling is shown apart from running."""

import pytest
from harness import PYTHON, WORKLOADS, execute, launch, nest, script
from synthetic_trace import report

pytestmark = pytest.mark.every_torch


def line_of(text):
    return (WORKLOADS / "recompile.py").read_text().splitlines().index(text) + 1


def test_each_compilation_is_named_and_its_operators_are_no_work(profile):
    run = profile("recompile.py")
    assert (run.stdout, run.notices, run.counts()["aten::sin"]) == ("compiles 2\n", [], 10)
    function = f"wave (recompile.py:{line_of('@torch.compile(backend=backend, dynamic=False)')})"
    rows = run.summary["compilations"]
    assert [(row["function"], row["recompilation"], row["step"], row["line"]) for row in rows] == [
        (function, False, 0, line_of("        wave(x)")),
        (function, True, 6, line_of("        wave(x)")),
    ]
    [rank] = run.summary["ranks"]
    assert (rank["compilation_count"], rank["recompilation_count"]) == (2, 1)
    assert rank["recompilation_us"] == rows[1]["dur_us"]
    assert abs(rank["compilation_us"] - sum(row["dur_us"] for row in rows)) < 0.01
    ranges = [(span, parent) for span, parent in nest(run.spans()) if "torch.compile: " in span["name"]]
    assert [parent["name"] for _, parent in ranges] == ["call", "call"]
    assert [row["dur_us"] for row in rows] == [float(span["dur"]) for span, _ in ranges]

    read_back = report(run.folder / "again", run.traces[0]).summary["compilations"]
    assert [(row["function"], row["step"]) for row in read_back] == [(function, 0), (function, 6)]

    regions = {row["name"]: row for row in run.summary["compiled_regions"]}
    if rows[0]["id"] is None or len(regions) < 2:
        return  # older versions do not number their regions
    assert [row["id"] for row in rows] == ["0/0", "0/1"]
    for name, calls in ("Torch-Compiled Region: 0/0", 6), ("Torch-Compiled Region: 0/1", 4):
        assert regions[name]["count"] == calls
        assert {op["name"]: op["count"] for op in regions[name]["operators"]} == {
            "aten::sin": calls,
            "aten::add": calls,
        }


def test_a_compilation_is_seen_with_no_operator_before_it_and_outside_windows(tmp_path):
    source = """
        inputs = [torch.ones(size) for size in (2, 2, 2, 2, 3)]
        with record_function("step"):
            pass
        def wave(x):
            return x.sin()
        compiled = torch.compile(wave, backend="eager", dynamic=False)
        compiled(inputs[0])
        for x in inputs:
            with record_function("step"):
                compiled(x)
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source), options=["--step=step", "--schedule=active=3"])
    first, second = run.summary["compilations"]
    # Old versions put a range of their own around it, which has the start but no function's name.
    start_is_seen = first["function"] is not None or any("compile_inner" in name for name in run.counts())
    assert (first["step"], first["line"], first["at_least"]) == (None, 10, not start_is_seen)
    assert (second["function"], second["step"], second["at_least"]) == ("wave (program.py:7)", 5, False)
    assert run.counts()["aten::sin"] == 3


def test_torch_profilers_trace_has_its_compilations_set_apart_too(tmp_path):
    source = f"""
        import runpy
        with torch.profiler.profile() as profiler:
            runpy.run_path({str(WORKLOADS / "recompile.py")!r})
        profiler.export_chrome_trace("trace.json")
    """
    assert execute(PYTHON, script(tmp_path, source), cwd=tmp_path).stdout == "compiles 2\n"
    run = report(tmp_path / "out", tmp_path / "trace.json")
    assert (len(run.summary["compilations"]), run.counts()["aten::sin"]) == (2, 10)
