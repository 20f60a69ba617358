"""FLOPs agree with sums done by hand, with torch.utils.flop_counter, and with TraceLens on real GPUs."""

import csv
import json

import pytest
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


def by_range(run):
    return {row["name"]: row for row in run.summary["range_flops"]}


def by_module(run, model):
    rows = [row for row in run.summary["module_flops"] if row["model"] == model]
    return {row["path"]: (row["forward_flops"], row["backward_flops"]) for row in rows}


def shapes_of(run, name):
    return {row["shapes"]: row for row in run.summary["shapes"] if row["name"] == name}


def left_out(run):
    return {(row["name"], row["reason"]): row["count"] for row in run.summary["flops"][0]["left_out"]}


def given(*arguments):
    """An operator's `args`. A list is a float tensor's sizes, and a string is a scalar or a list of them."""
    kinds = [
        "float" if isinstance(a, list) else "ScalarList" if "[" in a else a and "Scalar" for a in arguments
    ]
    return {
        "Input Dims": [each if isinstance(each, list) else [] for each in arguments],
        "Input type": kinds,
        "Concrete Inputs": [each if isinstance(each, str) else "" for each in arguments],
    }


@pytest.mark.every_torch
def test_known_operators_get_the_flops_worked_out_by_hand(profile):
    run = profile("flops.py")
    assert run.status == 0, run.stderr
    assert {name: row["flops"] for name, row in by_range(run).items()} == {
        "basics": 1573632,
        "mm": 2 * 32 * 64 * 16,
        "conv2d": 2 * (2 * 8 * 14 * 14) * (4 * 3 * 3),
        "conv2d_bwd": 2 * 2 * (2 * 8 * 14 * 14) * (4 * 3 * 3),
        "conv1d": 2 * (2 * 8 * 30) * (4 * 3),
        "conv_transpose": 2 * (2 * 4 * 16 * 16) * (8 * 3 * 3),
        "attention": 4 * (2 * 4) * 32 * 32 * 16,
        "mv": 2 * 3 * 4,
        "addmv": 2 * 3 * 4,
        "dot": 2 * 7,
        "addbmm": 2 * 2 * 3 * 4 * 5,
        "in place": 2 * 3 * 4 * 5,
        "activation": 2 * 3 * 4 * 5,
        "mkldnn": 2 * 3 * 4 * 5,
        # flop_counter multiplies the weight's gradient by the number of groups.
        "grouped": 3 * 2 * (2 * 6 * 6 * 6) * (2 * 3 * 3),
        "mkldnn fused": 2 * 6 * 4 * 5 + 2 * (3 * 4 * 4) * (2 * 3 * 3),
        "fused layer": 2 * 15 * 16 * (48 + 16 + 32 + 32) + 4 * (3 * 2) * 5 * 5 * 8,
        "autocast": 2 * 3 * 4 * 5,
        "vmap": 7 * 2 * 3 * 4 * 5 + 7 * 2 * (3 * 3 * 3) * (2 * 3 * 3),
        "sparse": None,
        "empty": None,
    }
    assert left_out(run) == {("aten::bmm", "sparse"): 1}
    assert by_range(run)["conv2d_bwd"]["forward_flops"] is None
    for name in "aten::conv2d", "aten::_convolution", "aten::matmul", "aten::ones", "mm", "aten::bmm":
        assert run.op(name)["flops"] is None
    counted_bmm = sum(row["flops"] or 0 for row in shapes_of(run, "aten::bmm").values())
    assert (
        sum(row["flops"] or 0 for row in run.summary["ops"]) + counted_bmm == run.summary["flops"][0]["flops"]
    )

    mm = shapes_of(run, "aten::mm")["[32, 64], [64, 16]"]
    assert (mm["dtypes"], mm["device"], mm["bytes"]) == ("float32", "cpu", 4 * (32 * 64 + 64 * 16 + 32 * 16))
    assert mm["flops_per_s"] == pytest.approx(65536 / mm["host_us"] * 1e6)
    transposed = shapes_of(run, "aten::convolution")["[2, 4, 16, 16], [4, 8, 3, 3]"]
    assert transposed["bytes"] == 4 * (2 * 4 * 16 * 16 + 4 * 8 * 3 * 3 + 2 * 8 * 18 * 18)


@pytest.fixture(scope="module")
def compared(profile):
    run = profile("flop_counter.py", options=["--schedule=all"])
    assert run.status == 0, run.stderr
    return run


def test_flop_counter_agrees_forward_and_backward(compared):
    expected, ranges = json.loads(compared.stdout), by_range(compared)
    for prefix in "", "watched ":
        rows = {name: ranges[prefix + name] for name in expected}
        assert {name: [row["forward_flops"], row["backward_flops"]] for name, row in rows.items()} == expected
    [total] = compared.summary["flops"]
    assert total["left_out_calls"] == 0
    assert sum(row["flops"] or 0 for row in compared.summary["ops"]) == total["flops"]
    assert total["flops"] == 2 * sum(map(sum, expected.values()))


def test_modules_hold_the_flops_of_those_inside_them(compared):
    """Each model ran twice."""
    expected = json.loads(compared.stdout)
    resnet = by_module(compared, "ResNet18")
    assert resnet[""] == tuple(2 * flops for flops in expected["resnet18"])
    first, inner = 2 * (64 * 112 * 112) * (3 * 7 * 7), 2 * (64 * 56 * 56) * (64 * 3 * 3)
    assert resnet["conv1"] == (2 * first, 2 * first)  # the image needs no gradient
    assert resnet["layer1"] == (2 * 4 * inner, 2 * 8 * inner)
    gpt = by_module(compared, "GPT2LMHeadModel")
    assert gpt["lm_head"] == (2 * 2 * 8 * 768 * 50257, 2 * 4 * 8 * 768 * 50257)
    assert gpt["transformer.h.5.mlp"] == (2 * 4 * 8 * 768 * 3072, 2 * 8 * 8 * 768 * 3072)


def test_on_a_gpu_the_rate_is_in_the_time_of_the_kernels(tmp_path):
    events = []
    for step in range(3):
        at, first = 1000 * (step + 1), 10 * step + 1
        events += [
            annotation(f"ProfilerStep#{step}", at, at + 1000),
            operator("aten::mm", at + 10, at + 30, **given([100, 200], [200, 50])),
            call(first, at + 15, at + 20),
            kernel(first, "gemm", at + 100, at + 500),
            operator("aten::add", at + 40, at + 60, **given([9], [9], f"0.{step}")),
            call(first + 1, at + 45, at + 50),
            kernel(first + 1, "add", at + 500, at + 600),
            operator("aten::dot", at + 70, at + 90, **given([8], [8])),
            call(first + 2, at + 75, at + 80),  # its kernel is not in the trace
        ]
    run = report_on(tmp_path, [*events, call(99, 3900, 3910, name="cudaGraphLaunch")])
    [total] = run.summary["flops"]
    assert (total["step_flops"], total["flops_per_s"]) == (2_000_016, 5e9)
    assert (total["time"], total["counted_us"], total["uncounted_us"]) == ("device", 1200, 300)
    assert left_out(run) == {("cudaGraphLaunch", "graph replay"): 1}
    columns = "name", "count", "host_us", "device_us", "flops", "flops_per_s"
    assert [tuple(row[key] for key in columns) for row in run.summary["shapes"]] == [
        ("aten::mm", 3, 60, 1200, 6_000_000, 5e9),
        ("aten::add", 3, 60, 300, None, None),
        ("aten::dot", 3, 60, 0, 48, None),
    ]


def test_operators_of_gpus_are_read_by_their_own_layouts(tmp_path):
    query, key, image, weight = [2, 8, 10, 16], [2, 2, 30, 16], [1, 2, 9, 9], [3, 2, 3, 3]
    by_sequence = [2, 10, 8, 16], [2, 30, 2, 16], [2, 30, 2, 16]
    scores = 2 * 8 * 10 * 30 * 16
    cases = {
        "_scaled_dot_product_efficient_attention": ((query, key, key), 4 * scores),
        "_scaled_dot_product_cudnn_attention_backward": ((query, query, key, key), 10 * scores),
        "_flash_attention_forward": (by_sequence, 4 * scores),
        "_flash_attention_backward": ((by_sequence[0], *by_sequence), 10 * scores),
        "_efficient_attention_forward": ((*by_sequence, "", [3], [3]), None),  # sequences of unknown lengths
        "_scaled_mm": (([16, 32], [32, 64], [], [], "", "", "15"), 2 * 16 * 32 * 64),
        "_grouped_mm": (([64, 32], [4, 32, 16], [4]), 2 * 64 * 32 * 16),
        "_scaled_grouped_mm": (([4, 8, 32], [4, 32, 16]), 2 * 4 * 8 * 32 * 16),
        "_int_mm": (([17, 8], [8, 24]), 2 * 17 * 8 * 24),
        "cudnn_convolution": ((image, weight, "[0, 0]", "[2, 2]", "[1, 1]", "1"), 2 * 48 * 18),
        "cudnn_convolution_relu": ((image, weight, "", "[2, 2]", "[0, 0]", "[1, 1]", "1"), 2 * 48 * 18),
    }
    events = [
        operator(f"aten::{name}", 10 * i, 10 * i + 5, **given(*arguments))
        for i, (name, (arguments, _)) in enumerate(cases.items())
    ]
    run = report_on(tmp_path, events)
    assert {name: run.op(f"aten::{name}")["flops"] for name in cases} == {n: c[1] for n, c in cases.items()}


def test_quantized_work_without_a_formula_is_said_to_be_left_out(tmp_path):
    names = ["aten::_dyn_quant_matmul_4bit", "aten::quantized_lstm", "onednn::qconv_pointwise"]
    events = [operator(name, 10 * i, 10 * i + 5, **given([4, 8])) for i, name in enumerate(names, 1)]
    # The overload with three descale tensors, without a sliding window and with one.
    arguments = [*[[1, 10, 2, 16]] * 3, "", "", "10", "10", "0.", "False", "False", *[[1, 2]] * 3, "0.25"]
    for at, window in (100, ""), (200, "4"):
        inputs = given(*arguments, window, window, "", "")
        events.append(operator("aten::_flash_attention_forward", at, at + 5, **inputs))
    run = report_on(tmp_path, events)
    assert left_out(run) == {(name, "no formula"): 1 for name in [*names, "aten::_flash_attention_forward"]}
    assert run.summary["flops"][0]["flops"] == 4 * 2 * 10 * 10 * 16


def test_odd_inputs_are_left_out_and_the_total_says_so(tmp_path):
    def convolution(stride="[1]", groups="1", weight=(3, 2, 3)):
        return "aten::convolution", given(
            [1, 2, 9], [*weight], "", stride, "[0]", "[1]", "False", "[0]", groups
        )

    odd = [
        ("aten::mm", {}),
        ("aten::mm", given([3, 4])),
        ("aten::mm", given([3, 4], [5, 6])),
        ("aten::mm", given([], [])),
        ("aten::mm", given([-3, 4], [4, -5])),
        ("aten::mm", given([2**40, 2**40], [2**40, 2**40])),
        ("aten::mkldnn_linear", given([], [3, 4])),
        ("aten::convolution_backward", given([1, 3, 7], [1, 2, 9], [3, 2, 3])),
        ("aten::_scaled_dot_product_flash_attention", given([2, 3], [2, 3], [2, 3])),
        convolution(stride=""),
        convolution(stride="[0]"),
        convolution(stride=f"[{2**70}]"),
        convolution(groups="0"),
        convolution(weight=(3, 2, 30)),
        convolution(weight=(3, 5, 3)),
    ]
    sound = [("aten::mm", given([3, 4], [4, 5])), ("aten::dot", given([7], [7]))]
    events = [operator(name, 10 * i, 10 * i + 5, **args) for i, (name, args) in enumerate(odd + sound)]
    run = report_on(tmp_path, events)
    [total] = run.summary["flops"]
    assert (total["flops"], total["left_out_calls"]) == (120 + 14, len(odd))
    assert {row["name"]: row["flops"] for row in run.summary["ops"] if row["flops"]} == {"aten::dot": 14}


def test_a_total_that_overflows_is_unknown(tmp_path):
    events = [operator("aten::dot", 10 * i, 10 * i + 5, **given([2**61], [2**61])) for i in range(3)]
    run = report_on(tmp_path, events)
    assert (run.summary["flops"][0]["flops"], run.op("aten::dot")["flops"]) == (None, None)


@needs_real_traces
@pytest.mark.parametrize(
    ("name", "peak"),  # the makers' dense figures for the types in each trace
    [
        ("h100_bert_inference", 989e12),
        ("b200_llm_cupti28", 2250e12),
        ("mi300_resnet_ddp", 1307e12),
        ("a100_cuda_graphs_triton", 156e12),
        ("dlrm_8rank/rank0", 15.7e12),
        ("v100_resnet50_2021_workers4", 15.7e12),
    ],
)
def test_real_gpus_stay_below_their_peak(tmp_path, name, peak):
    run = report(tmp_path, REAL_TRACES / f"{name}.json.gz")
    rates = [row["flops_per_s"] for row in run.summary["shapes"] if row["flops_per_s"]]
    assert 0 < run.summary["flops"][0]["flops_per_s"] <= max(rates) < peak
    if "2021" in name:
        assert left_out(run)["aten::convolution", "unknown inputs"] == 6 * 53  # it has no strides or paddings
    if "h100" in name:
        ours = shapes_of(run, "aten::addmm")
        for row in csv.DictReader((REAL_TRACES / f"expected/{name}/GEMM.csv").read_text().splitlines()):
            m, n, k = (int(row[f"param: {size}"]) for size in "MNK")
            found = ours[f"[{n}], [{m}, {k}], [{k}, {n}]"]
            # TraceLens also counts the addition of the bias.
            assert found["flops"] / found["count"] + m * n == pytest.approx(float(row["GFLOPS_first"]) * 1e9)
            assert found["bytes"] / found["count"] == float(row["Data Moved (MB)_first"]) * 2**20
            assert found["device_us"] == pytest.approx(float(row["Kernel Time (µs)_sum"]), abs=0.02)
