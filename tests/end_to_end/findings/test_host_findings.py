"""The findings about the host: input-bound, sync-in-loop, copy-in-loop and recompilation."""

import itertools

import pytest
from harness import PYTHON, WORKLOADS, launch, script
from synthetic_trace import (
    REAL_TRACES,
    annotation,
    call,
    kernel,
    needs_real_traces,
    operator,
    report,
    report_on,
)

IDS = "input-bound", "sync-in-loop", "copy-in-loop", "recompilation"
ALONE = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
WITH_WORKERS = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"
ONE_THREAD = {"OMP_NUM_THREADS": 1}


def found(run):
    return {finding["id"]: finding for finding in run.summary["findings"] if finding["id"] in IDS}


def line_of(workload, text):
    [number] = [
        n for n, line in enumerate((WORKLOADS / workload).read_text().splitlines(), 1) if text in line
    ]
    return number


def steps(length, make, count=6):
    """`make` gives a step's events from its start and a source of correlation ids."""
    ids = itertools.count(1)
    starts = [length * (index + 1) for index in range(count)]
    marks = [annotation(f"ProfilerStep#{index}", at, at + length) for index, at in enumerate(starts)]
    return marks + [event for at in starts for event in make(at, ids)]


def launched(ids, at, start, end):
    n = next(ids)
    return [operator("aten::mm", at, at + 10), call(n, at + 1, at + 9), kernel(n, "gemm", start, end)]


def copied(ids, name, direction, start, end):
    """An operator that copies and then waits, with its CUDA calls taking all of its time."""
    n = next(ids)
    return [
        operator(name, start, end),
        call(n, start, start + 4, "cudaMemcpyAsync"),
        kernel(n, f"Memcpy {direction}", end - 1, end, category="gpu_memcpy"),
        call(next(ids), start + 4, end, "cudaStreamSynchronize"),
    ]


def cast(at, source, target):
    inputs = {"Input Dims": [[8, 8], [8, 8], []], "Input type": [target, source, "Scalar"]}
    return [operator("aten::to", at, at + 100), operator("aten::copy_", at + 10, at + 90, **inputs)]


@pytest.mark.every_torch
def test_sleeping_workers_are_named_as_the_cause(profile):
    [(name, finding)] = found(profile("slow_loader.py", env=ONE_THREAD)).items()
    assert (name, finding["line"]) == ("input-bound", line_of("slow_loader.py", "time.sleep("))
    assert "of the time to make batches is spent waiting at slow_loader.py" in finding["evidence"][0]
    assert "more workers will help" in finding["fix"]


@pytest.mark.every_torch
@pytest.mark.native  # emulated arithmetic is so slow that the copies do not matter
def test_reads_and_round_trips_in_layers_have_their_lines(profile):
    findings = found(profile("item_per_layer.py", env=ONE_THREAD))
    assert {name: finding["line"] for name, finding in findings.items()} == {
        "sync-in-loop": line_of("item_per_layer.py", "# SYNC"),
        "copy-in-loop": line_of("item_per_layer.py", "# COPY"),
    }
    for finding in findings.values():
        assert "8 times a step" in finding["title"]
        assert len([sentence for sentence in finding["evidence"] if "item_per_layer.py" in sentence]) == 1
    assert "would stall a GPU" in findings["sync-in-loop"]["title"]


@pytest.mark.every_torch
def test_a_recompilation_costs_its_own_time(profile):
    run = profile("recompile.py")
    finding = found(run)["recompilation"]
    assert (finding["step"], finding["line"]) == (6, line_of("recompile.py", "        wave(x)"))
    assert finding["recoverable_us"] == run.summary["compilations"][1]["dur_us"]


@pytest.mark.every_torch
def test_autocast_counters_and_layer_drop_are_not_blamed(tmp_path):
    source = """
        class Layer(torch.nn.Sequential):
            def forward(self, x):
                return super().forward(x) if torch.rand([]) < 2 else x
        parts = lambda: (torch.nn.Linear(8, 8), torch.nn.BatchNorm1d(8, momentum=None))
        model = torch.nn.Sequential(*[Layer(*parts()) for _ in range(6)])
        optimizer = torch.optim.Adam(model.parameters())
        for _ in range(6):
            with torch.autocast("cpu"):
                loss = model(torch.randn(4, 8)).sum()
            loss.backward()
            optimizer.step()
            loss.item()
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source), env=ONE_THREAD)
    assert run.counts()["aten::item"] > 6 * 24
    assert found(run) == {}


def test_without_workers_the_gain_is_the_gpus_idle_time(tmp_path):
    def step(at, ids):
        return [annotation(ALONE, at, at + 8000), *launched(ids, at + 8000, at + 8000, at + 12_000)]

    finding = found(report_on(tmp_path, steps(10_000, step)))["input-bound"]
    # Each kernel covers 2 ms of the next fetch, and it takes three workers to make a batch in under 4 ms.
    # The first step ends with its kernel, at 12 ms, so the mean of the six is 10.33 ms.
    # The kernel is 40% of a step.
    assert "6.20 ms a step, which is 60%" in finding["title"]
    assert finding["step_recoverable_us"] == pytest.approx(0.6 * 62_000 / 6, rel=0.001)
    assert "num_workers=3" in finding["fix"]


def test_a_wait_that_the_gpu_covers_is_no_finding(tmp_path):
    def step(at, ids):
        return [annotation(ALONE, at, at + 5000), *launched(ids, at + 5000, at + 5010, at + 15_000)]

    assert found(report_on(tmp_path, steps(10_000, step, count=12))) == {}


def test_fetches_between_steps_count(tmp_path):
    events = []
    for index in range(6):
        at = 10_000 * (index + 1)
        events += [
            annotation(WITH_WORKERS, at, at + 6000),
            annotation(f"ProfilerStep#{index}", at + 6000, at + 10_000),
            operator("aten::mm", at + 6000, at + 10_000),
        ]
    finding = found(report_on(tmp_path, events))["input-bound"]
    assert finding["step_recoverable_us"] == 6000
    assert "by about 2.5" in finding["fix"]


@pytest.mark.parametrize(("made", "expected"), [(range(500, 10_000, 1000), ["input-bound"]), ([1900], [])])
def test_a_modest_wait_counts_only_if_the_workers_are_seen_to_be_busy(tmp_path, made, expected):
    def step(at, _):
        yield annotation(WITH_WORKERS, at, at + 2000)
        yield from (operator("aten::mm", at + start, at + start + 100) for start in range(2000, 10_000, 200))
        yield from (operator("aten::stack", at + start, at + start + 50, pid=101, tid=101) for start in made)

    assert list(found(report_on(tmp_path, steps(10_000, step)))) == expected


def test_the_edges_of_epochs_and_a_single_long_fetch_are_not_a_slow_loader(tmp_path):
    def step(at, _):
        index = at // 100_000
        seed = [operator("aten::random_", at, at + 5), operator("aten::item", at + 5, at + 10)]
        wait = 90_000 if index % 5 == 0 or index == 7 else 100
        return [*(seed if index % 5 == 0 else []), annotation(WITH_WORKERS, at + 10, at + wait)]

    assert found(report_on(tmp_path, steps(100_000, step, count=16))) == {}


@pytest.mark.parametrize(
    ("name", "direction", "expected"),
    [
        ("aten::item", "DtoH (Device -> Pinned)", "sync-in-loop"),
        ("aten::copy_", "HtoD (Pageable -> Device)", "copy-in-loop"),
    ],
)
def test_a_wait_in_each_layer_costs_the_idle_time_after_it(tmp_path, name, direction, expected):
    def step(at, ids):
        """Each layer waits 790 us, and the GPU then has nothing for 200."""
        for layer in range(at, at + 5000, 1000):
            yield from launched(ids, layer, layer + 5, layer + 804)
            yield from copied(ids, name, direction, layer + 15, layer + 805)

    [(found_id, finding)] = found(report_on(tmp_path, steps(5000, step))).items()
    assert (found_id, finding["step_recoverable_us"]) == (expected, pytest.approx(1000, abs=35))
    assert "5 times a step" in finding["title"]


@pytest.mark.parametrize(("busy", "waited"), [(990, 975), (10, 10)])
def test_a_wait_costs_no_more_than_the_idle_time_or_than_itself(tmp_path, busy, waited):
    def step(at, ids):
        yield from launched(ids, at, at + 5, at + 5 + busy)
        yield from copied(ids, "aten::item", "DtoH (Device -> Pinned)", at + 22, at + 22 + waited)

    assert found(report_on(tmp_path, steps(1000, step))) == {}


def test_only_a_cast_that_is_undone_at_once_is_a_round_trip(tmp_path):
    def step(at, _):
        yield from [*cast(at, "float", "double"), *cast(at + 100, "double", "float")]
        yield operator("aten::mm", at + 200, at + 500)
        yield from cast(at + 500, "c10::Half", "float")
        yield operator("aten::softmax", at + 600, at + 700)
        yield from cast(at + 700, "float", "c10::Half")

    finding = found(report_on(tmp_path, steps(1000, step)))["copy-in-loop"]
    assert (finding["step_recoverable_us"], finding["recoverable_us"]) == (200, 1200)


@pytest.mark.parametrize(("index", "version", "cost"), [(4, "0/1", 700), (1, "0/1", None), (4, "1/0", None)])
def test_a_traces_compilation_counts_if_it_is_late_and_not_the_first(tmp_path, index, version, cost):
    at = 1000 * (index + 1)
    events = [
        *steps(1000, lambda start, _: [operator("aten::mm", start + 900, start + 950)]),
        annotation("entire_frame_compile", at, at + 700),
        operator(f"Torch-Compiled Region: {version}", at + 710, at + 800),
    ]
    assert found(report_on(tmp_path, events)).get("recompilation", {}).get("recoverable_us") == cost


@needs_real_traces
def test_resnet_is_input_bound_until_it_has_workers(tmp_path):
    none, four = (
        found(report(tmp_path / str(n), REAL_TRACES / f"v100_resnet50_2021_workers{n}.json.gz"))
        for n in (0, 4)
    )
    assert (list(none), four) == (["input-bound"], {})
    # The median steps of the two traces take 176.3 and 126.5 ms.
    assert none["input-bound"]["step_recoverable_us"] == pytest.approx(49_800, rel=0.25)
