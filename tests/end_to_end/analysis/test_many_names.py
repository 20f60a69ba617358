"""However many names a program makes up, the tables are bounded and still add up."""

import itertools
import json
import random
import re
import uuid
from collections import Counter

import pytest
from harness import PYTHON, Run, launch, script, torchprof
from synthetic_recording import RANGE, Recording


def reported(recording, folder):
    recording.write(folder)
    done = torchprof("report", folder)
    assert done.returncode == 0, done.stderr
    return Run(folder)


def with_ranges(names):
    """Each range takes a microsecond more than the one before."""
    recording = Recording(length=10**12)
    for i, name in enumerate(names):
        recording.span(name, 10 + i * 10**7, 10 + i * 10**7 + (i + 1) * 1000, RANGE)
    return recording


def words(count):
    return ["".join(word) for word in itertools.islice(itertools.product("ghijklmnop", repeat=5), count)]


def summary_in_page(run):
    page = (run.folder / "report.html").read_text()
    return json.loads(re.search(r'id="summary-json"[^>]*>(.*?)</script>', page, re.DOTALL)[1])


def test_a_range_for_each_request_is_one_row_and_the_trace_keeps_its_name(tmp_path):
    source = """
        x = torch.ones(4)
        for request in range(3000):
            with record_function(f"v2 request {request}"):
                x.neg_()
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source), options=["--schedule=all"])
    assert (run.counts()["v2 request *"], run.counts()["aten::neg_"]) == (3000, 3000)
    assert any("'v2 request *' stands for 3000 names" in notice for notice in run.notices)
    in_trace = [span["name"] for span in run.spans() if span["name"].startswith("v2")]
    assert in_trace == [f"v2 request {request}" for request in range(3000)]
    assert "v2 request 2999" in torchprof("events", "--name", "*2999", cwd=tmp_path).stdout
    assert torchprof("report", run.traces[0], "-o", "again", cwd=tmp_path).returncode == 0
    assert Run(tmp_path / "again").counts()["v2 request *"] == 3000


@pytest.mark.parametrize(
    ("make_name", "folded"),
    [
        (lambda dice: f"job {uuid.UUID(int=dice.getrandbits(128))}", "job *-*-*-*-*"),
        (lambda dice: f"<Task at {dice.getrandbits(48):#x}>", "<Task at 0x*>"),
        (lambda dice: f"Conv2d bf16 batch{dice.getrandbits(30)}", "Conv2d bf16 batch*"),
        (lambda dice: f"café chatcmpl-z9{''.join(dice.choices('abcXYZ012', k=22))}", "café chatcmpl-*"),
    ],
)
def test_only_the_parts_that_vary_are_folded(tmp_path, make_name, folded):
    dice = random.Random(0)
    run = reported(with_ranges([make_name(dice) for _ in range(600)]), tmp_path)
    assert run.counts() == {folded: 600}
    assert run.op(folded)["total_us"] == 600 * 601 / 2


def test_a_models_layers_keep_their_numbers(tmp_path):
    names = [f"layers.{layer}.{part}" for layer in range(500) for part in ("attention", "mlp")]
    run = reported(with_ranges(names), tmp_path)
    assert (run.counts(), run.notices) == (Counter(names), [])


def test_names_with_no_pattern_and_the_least_time_share_a_row(tmp_path):
    names = ["Optimizer.step#SGD.step", *words(2999)]
    run = reported(with_ranges(names), tmp_path)
    assert run.counts() == Counter([names[0], *names[-1999:]]) + Counter({"(other ranges)": 1000})
    assert sum(row["total_us"] for row in run.summary["ops"]) == 3000 * 3001 / 2
    assert ["The 1000 with the least time share the row" in notice for notice in run.notices] == [True]


def test_long_names_are_bounded_by_their_bytes(tmp_path):
    run = reported(with_ranges([word + "x" * 49_995 for word in words(100)]), tmp_path)
    assert (len(run.summary["ops"]), run.counts()["(other ranges)"]) == (11, 90)


def test_the_shortest_kernels_share_a_row_and_communication_stays_apart(tmp_path):
    recording = Recording()
    recording.device(0)
    names = ["ncclDevKernel_AllReduce", *(f"kernel_{i}" for i in range(2500))]
    for i, name in enumerate(names):
        recording.launch(name, 100 + i * 10_000, 200 + i * 10_001, i + 1)
    run = reported(recording, tmp_path)
    rows = run.summary["kernels"]
    assert [row["name"] for row in rows[:2000]] == names[:-2001:-1]
    assert {row["kind"]: row["count"] for row in rows[2000:]} == {"compute": 500, "communication": 1}
    assert any("The 501 with the least time" in notice for notice in run.notices)


def test_the_page_lists_the_busiest_threads_and_counts_them_all(tmp_path):
    recording = Recording()
    for thread in range(1, 1501):
        recording.thread(thread)
        recording.span("aten::mm", 10, 10 + thread * 100, thread=thread)
    run = reported(recording, tmp_path)
    page = summary_in_page(run)
    assert len(run.summary["processes"][0]["threads"]) == page["ranks"][0]["thread_count"] == 1500
    assert {thread["tid"] for thread in page["processes"][0]["threads"]} == {1, *range(502, 1501)}
    assert ["lists only the busiest processes and threads" in notice for notice in page["notices"]] == [True]


@pytest.mark.parametrize("rounds", [50_000, 50_001])
def test_inferred_steps_stop_at_their_limit_and_totals_do_not(tmp_path, rounds):
    source = f"""
        x = torch.ones(4)
        for request in range({rounds}):
            with record_function(f"request {{request}}"):
                x.neg_()
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source), options=["--schedule=all"])
    assert run.counts()["request *"] == run.counts()["aten::neg_"] == rounds
    assert [step["index"] for step in run.summary["steps"]] == list(range(50_000))
    assert all(step["ranges"] for step in run.summary["steps"])
    assert any(f"repeats {rounds} times" in notice for notice in run.notices) == (rounds > 50_000)
