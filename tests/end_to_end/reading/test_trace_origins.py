"""Inputs, lines and modules go from torch.profiler's traces into ours, and survive being read again."""

import gzip
import json

import harness
import pytest
from synthetic_trace import (
    REAL_TRACES,
    annotation,
    call,
    kernel,
    needs_real_traces,
    operator,
    python_call,
    report,
    report_on,
    write,
)

INPUTS = "Input Dims", "Input Strides", "Input type", "Concrete Inputs", "Input Devices", "Input List Types"
ORIGIN = "Source line", "Source function", "Module"


def arguments(run, name, keys=ORIGIN):
    return [{key: e["args"][key] for key in keys if key in e["args"]} for e in run.spans(name)]


def module_spans(run):
    events = [event for event in run.exact_events if event.get("cat") == "nn_module"]
    return [
        (e["name"], e["ts"], harness.end(e), parent and parent["name"]) for e, parent in harness.nest(events)
    ]


def origins(run):
    return sorted(
        (e["ts"], e["dur"], e["name"], str([e["args"].get(key) for key in (*INPUTS, *ORIGIN)]))
        for e in run.spans()
    )


def forward_and_backward(at, number, model="Net"):
    def node(name, start, end, sequence):
        numbers = {"tid": 101, "Sequence number": sequence, "Fwd thread id": 1}
        return [
            operator(f"autograd::engine::evaluate_function: {name}", at + start, at + end, **numbers),
            operator(name, at + start + 1, at + end - 1, **numbers),
        ]

    return [
        python_call(f"nn.Module: {model}_0", at, at + 50, "train.py:7"),
        python_call("net.py(10): forward", at + 1, at + 49),
        python_call("nn.Module: Linear_3", at + 2, at + 30, "net.py:11"),
        python_call("torch/nn/modules/linear.py(130): forward", at + 3, at + 29),
        python_call("<built-in function linear>", at + 4, at + 28, "torch/nn/modules/linear.py:134"),
        operator("aten::linear", at + 5, at + 25),
        operator("aten::addmm", at + 6, at + 24, **{"Sequence number": number}),
        call(number, at + 10, at + 12),
        kernel(number, "gemm", at + 15, at + 20),
        operator("aten::mul", at + 35, at + 40, **{"Sequence number": number + 1}),
        *node("MulBackward0", 60, 65, number + 1),
        operator(
            "autograd::engine::evaluate_function: torch::autograd::AccumulateGrad", at + 66, at + 68, tid=101
        ),
        *node("AddmmBackward0", 70, 80, number),
    ]


def training(model="Net"):
    main = python_call("train.py(1): main", 1, 1000)
    return [main, *forward_and_backward(100, 1, model), *forward_and_backward(500, 3, model)]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return report_on(tmp_path_factory.mktemp("trace"), training())


def test_inputs_keep_their_nesting_and_their_commas(tmp_path):
    values = [
        [[2, 3], [], [[4], [], [5, 6]], [], [], [], []],
        [[1, 2], [], [[1], [], [6, 1]], [], [], [], []],
        ["c10::Half", "double", "TensorList", "TensorList", "ScalarList", "Scalar", ""],
        ["", "", "", "", "[1, 1]", "0.5", ""],
        ["cuda:1", "cpu", ["cpu", "cpu", "meta"], [], "", "", ""],
        ["", "", ["int", "bool", "c10::complex<float>"], [], "", "", ""],
    ]
    given = dict(zip(INPUTS, values, strict=True))
    assert arguments(report_on(tmp_path, [operator("my::op", 1, 2, **given)]), "my::op", INPUTS) == [given]


@pytest.mark.parametrize(
    ("given", "dims", "types"),
    [
        ({"Input dims": [[2], []]}, [[2], []], ["", ""]),
        (
            {"Input Dims": [[]] * 3, "Input type": ["long", "Int", "GenericList"]},
            [[]] * 3,
            ["long int", "Scalar", ""],
        ),
        ({"Input Dims": [[2], [3]], "Input type": ["float"]}, [[2], [3]], ["", ""]),
        ({"Input Dims": [["s0", 2], [-1], 7], "Input type": ["float"] * 3}, [[]] * 3, [""] * 3),
    ],
    ids=["2021", "old types", "too few types", "not sizes"],
)
def test_old_and_odd_inputs_give_what_is_certain(tmp_path, given, dims, types):
    [found] = arguments(report_on(tmp_path, [operator("my::op", 1, 2, **given)]), "my::op", INPUTS)
    assert (found["Input Dims"], found["Input type"]) == (dims, types)


def test_operators_their_backward_nodes_and_their_kernels_have_the_line_and_module(trained):
    linear = [{"Source line": "net.py:11 in forward", "Module": "Net.Linear_3"}] * 2
    for name in "aten::linear", "gemm", "autograd::engine::evaluate_function: AddmmBackward0":
        assert arguments(trained, name) == linear
    assert (
        arguments(trained, "aten::mul") == [{"Source function": "net.py:10 in forward", "Module": "Net"}] * 2
    )
    assert arguments(trained, "aten::addmm", [*ORIGIN, "Stack id"]) == [{}] * 2
    assert not [name for name in trained.counts() if ".py" in name or "Net" in name]


def test_a_stack_id_leads_through_the_tables_to_the_whole_stack(trained):
    trace = harness.load_trace(trained.traces[0])
    stacks, frames = ({row["id"]: row for row in trace[table]} for table in ("callStacks", "callFrames"))
    at, functions = trained.spans("aten::linear")[0]["args"]["Stack id"], []
    while at:
        frame, at = frames[stacks[at]["frame"]], stacks[at]["caller"]
        functions.append((frame["function"], frame["line"]))
    assert functions == [("forward", 134), ("__call__", 0), ("forward", 11), ("__call__", 0), ("main", 7)]


def test_module_calls_nest_and_leave_out_the_pause_between_them(trained):
    assert sorted(module_spans(trained)) == sorted(
        (name, at + start, at + end, parent)
        for at in (100, 500)
        for name, start, end, parent in [
            ("Net (model)", 5, 40, None),
            ("Linear_3 (Linear)", 5, 25, "Net (model)"),
            ("Net (model) backward", 60, 80, None),
            ("Linear_3 (Linear) backward", 70, 80, "Net (model) backward"),
        ]
    )


def test_a_module_that_an_operator_calls_lies_inside_the_operators_module(tmp_path):
    events = [
        python_call("nn.Module: Net_0", 1, 100),
        operator("CheckpointFunction", 10, 90),
        python_call("nn.Module: ReLU_0", 20, 40),
        operator("aten::relu", 25, 35),
        python_call("nn.Module: Net_1", 200, 300),
        operator("aten::sin", 210, 220),
    ]
    assert module_spans(report_on(tmp_path, events)) == [
        ("Net (model)", 10, 90, None),
        ("ReLU_0 (ReLU)", 25, 35, "Net (model)"),
        ("Net#2 (model)", 210, 220, None),
    ]


def test_a_range_has_the_line_that_opened_it_and_takes_nothing_from_its_operators(tmp_path):
    events = [
        python_call("train.py(1): main", 1, 100),
        python_call("torch/autograd/profiler.py(943): __enter__", 5, 12, "train.py:2"),
        annotation("mine", 10, 90, **{"CPU time (us)": 12.5}),
        operator("aten::add", 20, 30),
    ]
    run = report_on(tmp_path, events)
    wanted = {"Source line": "train.py:2 in main", "CPU time (us)": 12.5}
    assert arguments(run, "mine", wanted) == [wanted]
    assert arguments(run, "aten::add") == [{"Source function": "train.py:1 in main"}]


def test_the_users_line_is_the_innermost_outside_pytorch_python_and_generated_code(tmp_path):
    users = [
        "/home/me/torch/model.py",
        "/home/me/random.py",
        "/env/lib/python3.11/site-packages/torchvision/models/resnet.py",
        "transformers/modeling_utils.py",
        "my (copy).py",
        "<string>",
        "<stdin>",
        "<ipython-input-3-5f2c>",
        "/tmp/ipykernel_7/123.py",
    ]
    others = [
        "/env/lib/python3.11/site-packages/torch/nn/functional.py",
        "/usr/local/lib/python3.12/dist-packages/functorch/dim.py",
        "/usr/lib64/python3.13t/json/encoder.py",
        "torch/_ops.py",
        "contextlib.py",
        "concurrent/futures/thread.py",
        "<frozen runpy>",
        "<eval_with_key>.3",
        "<torchprof>",
        "/tmp/torchinductor_me/ab/cab.py",
        f"/cache/ab/cab{'x' * 49}.py",
    ]
    events = [
        operator(
            name, 10 * i + 1 + depth, 10 * i + 9 - depth, **{"Call stack": f"{file}(5): f;main.py(9): g"}
        )
        for i, file in enumerate(users + others)
        for depth, name in enumerate(["my::outer", "my::inner"])
    ]
    run = report_on(tmp_path, events)
    lines = [each["Source line"] for each in arguments(run, "my::outer")]
    assert lines == [f"{file}:5 in f" for file in users] + ["main.py:9 in g"] * len(others)
    assert not any(arguments(run, "my::inner"))


def test_a_merged_trace_read_back_gives_each_rank_its_own_lines_and_modules(tmp_path):
    for rank, model in enumerate(["Net", 'Other "net"']):
        write(tmp_path / f"in/{rank}.json", training(model), distributedInfo={"rank": rank})
    first = report(tmp_path / "first", tmp_path / "in")
    again = report(tmp_path / "again", first.folder / "merged.json.gz")
    assert origins(again) == origins(first)
    assert again.summary.get("modules") == first.summary.get("modules")
    assert again.summary.get("lines") == first.summary.get("lines")


def test_our_trace_cut_before_its_tables_has_no_lines(trained, tmp_path):
    text = gzip.decompress(trained.traces[0].read_bytes())
    (tmp_path / "cut.json").write_bytes(text[: text.index(b'"callFrames"')])
    assert arguments(report(tmp_path / "out", tmp_path / "cut.json"), "aten::linear") == [{}] * 2


@needs_real_traces
def test_a_real_trace_keeps_its_inputs_and_has_a_span_for_each_module_call(tmp_path):
    path = REAL_TRACES / "h100_bert_inference.json.gz"
    theirs = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    run = report(tmp_path / "first", path)

    def inputs(events):
        found = [e for e in events if e.get("cat") == "cpu_op" and e["args"].get("Input Dims")]
        return sorted(str([e["name"], *(e["args"][key] for key in INPUTS[:4])]) for e in found)

    assert inputs(run.exact_events) == inputs(theirs) != []
    for kind in "Linear", "BertLayer", "LayerNorm":
        calls = sum(e["name"].startswith(f"nn.Module: {kind}_") for e in theirs)
        assert sum(name.endswith(f"({kind})") for name, *_ in module_spans(run)) == calls > 0
    assert origins(report(tmp_path / "again", *run.traces)) == origins(run)
