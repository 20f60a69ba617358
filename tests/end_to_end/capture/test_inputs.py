"""Recorded inputs equal torch.profiler's, and an unusual tensor has its true sizes or none."""

from itertools import zip_longest

import harness
import pytest
from synthetic_trace import report

pytestmark = pytest.mark.every_torch
KEYS = "Input Dims", "Input Strides", "Input type", "Concrete Inputs"


@pytest.fixture(scope="module")
def ours(profile):
    return profile("varied_inputs.py", options=["--schedule", "all"])


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """The program's output without torchprof, and torch.profiler's trace."""
    path = tmp_path_factory.mktemp("plain") / "trace.json"
    done = harness.execute(harness.PYTHON, harness.WORKLOADS / "varied_inputs.py", path)
    assert done.returncode == 0, done.stderr
    return done.stdout, harness.load_trace(path)


def operators_in(events, name):
    """In the order that they began."""
    [around] = [e for e in events if e["name"] == name and e.get("cat") == "user_annotation"]
    found = [e for e in events if e.get("cat") == "cpu_op" and around["ts"] <= e["ts"] <= harness.end(around)]
    return sorted(found, key=lambda event: event["args"]["External id"])


def test_the_four_arguments_equal_torch_profilers(ours, plain):
    if isinstance(plain[1], list):
        pytest.skip("this PyTorch was built without Kineto, so there is no trace to compare with")
    theirs, mine = operators_in(plain[1]["traceEvents"], "usual"), operators_in(ours.exact_events, "usual")
    assert [event["name"] for event in mine] == [event["name"] for event in theirs]
    # Older versions have no strides, and say nothing of the tensors in a list.
    keys = [key for key in KEYS if any(key in event["args"] for event in theirs)]
    knows_lists = any(e["args"]["Input Dims"][0] for e in theirs if e["name"] == "aten::cat")
    assert len(keys) >= 3

    def inputs(event):
        types = event["args"].get("Input type", [])
        columns = [event["args"].get(key) or [""] * len(types) for key in keys]
        rows = zip(types, *columns, strict=True)
        return [row if knows_lists or row[0] != "TensorList" else row[0] for row in rows]

    differences = {
        f"{a['name']}: {got} is not {wanted}"
        for a, b in zip(mine, theirs, strict=True)
        for got, wanted in zip_longest(inputs(a), inputs(b))
        if got != wanted
    }
    assert not differences, "\n".join(sorted(differences))


def test_devices_and_the_dtypes_in_a_list_are_added(ours):
    mixed = next(e["args"] for e in ours.spans("aten::cat") if len(e["args"]["Input Dims"][0]) == 3)
    assert mixed["Input Dims"] == [[[2, 3], [2, 3], [1, 3]], []]
    assert mixed["Input List Types"] == [["float", "int", "float"], ""]
    assert mixed["Input Devices"] == [["cpu"] * 3, ""]
    assert operators_in(ours.exact_events, "odd: meta")[0]["args"]["Input Devices"] == ["meta", ""]


def test_a_report_from_our_trace_says_what_the_recording_did(ours, tmp_path):
    again = report(tmp_path, *ours.traces)
    # A trace has no source text, and its replay cannot take off the profiler's cost.
    differing = dict.fromkeys(["source", "critical_us", "slack_us"])
    for table in "lines", "modules":
        before, after = ([row | differing for row in run.summary[table]] for run in (ours, again))
        assert after == before != []
    [before], [after] = (run.spans("usual") for run in (ours, again))
    assert after["args"]["CPU time (us)"] == before["args"]["CPU time (us)"] > 0


def test_unusual_tensors_change_nothing_in_the_programs_output(ours, plain):
    assert (ours.status, ours.stdout) == (0, plain[0]), ours.stderr


def first_input(run, kind):
    clone = next(e for e in operators_in(run.exact_events, f"odd: {kind}") if e["name"] == "aten::clone")
    return tuple(clone["args"][key][0] for key in KEYS[:3])


UNKNOWN = [], [], ""
DENSE = [4, 6], [6, 1], "float"
WITHOUT_STRIDES = [4, 6], [], "float"


@pytest.mark.parametrize(
    ("kind", "allowed"),
    [
        *[(kind, [DENSE]) for kind in ("meta", "subclass", "wrapper", "fake")],
        *[(kind, [WITHOUT_STRIDES]) for kind in ("sparse", "csr", "mkldnn")],
        *[(kind, [DENSE, WITHOUT_STRIDES, UNKNOWN]) for kind in ("grad", "functional", "own sizes")],
        *[(kind, [UNKNOWN]) for kind in ("nested", "jagged", "symbolic")],
        ("quantised", [([4, 6], [6, 1], "c10::qint8")]),
        ("vmap", [([4, 6], [42, 1], "float"), WITHOUT_STRIDES]),
    ],
)
def test_an_unusual_tensor_has_its_true_sizes_or_none(ours, kind, allowed):
    if kind == "jagged" and not ours.spans("odd: jagged"):
        pytest.skip("this PyTorch has no jagged tensors")
    assert first_input(ours, kind) in allowed
