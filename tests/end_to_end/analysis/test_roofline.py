"""Peaks, bytes, shares of the roof and MFU."""

import pytest
from harness import PYTHON, Run, launch, script, torchprof
from synthetic_trace import A100, annotation, call, kernel, operator, report_on, write

HALF = "c10::Half"


def tensors(dtype, *sizes):
    return {"Input Dims": sizes, "Input type": [dtype] * len(sizes)}


def product_and_sum():
    """A step of 1000 us has a product of 137 GFLOP in 500 us, and an addition that moves 403 MB in 400 us."""
    for index in range(3):
        at, n = 1000 * (index + 1), 2 * index + 1
        yield annotation(f"ProfilerStep#{index}", at, at + 1000)
        yield operator("aten::mm", at, at + 10, **tensors(HALF, [4096, 4096], [4096, 4096]))
        yield from [call(n, at + 1, at + 8), kernel(n, "gemm", at + 10, at + 510)]
        yield operator("aten::add", at + 10, at + 20, **tensors("float", [2**25], [2**25]))
        yield from [call(n + 1, at + 11, at + 18), kernel(n + 1, "add", at + 510, at + 910)]


def shares(run):
    return {row["name"]: (row["roof_share"], row["bound"]) for row in run.summary["shapes"]}


def test_shares_and_mfu_follow_from_the_devices_peaks(tmp_path):
    run = report_on(tmp_path, [*product_and_sum()])
    assert shares(run) == {
        "aten::mm": (pytest.approx(2 * 4096**3 / 312e12 / 500e-6), "compute"),
        "aten::add": (pytest.approx(12 * 2**25 / 1555e9 / 400e-6), "memory"),
    }
    [device] = run.summary["devices"]
    assert device["mfu"] == pytest.approx(2 * 4096**3 / 312e12 / 1000e-6, rel=1e-4)
    assert {row["name"]: row["step_us"] for row in device["classes"]} == {"products": 500, "elementwise": 400}
    assert run.summary["shapes"][1]["step_lost_us"] == pytest.approx(400 - 12 * 2**25 / 1555e3, abs=0.01)
    assert "MFU 44.1%" in run.stderr


@pytest.mark.parametrize(
    ("properties", "tflops", "gb_s", "sources"),
    [
        ({"name": "NVIDIA A100-SXM4-80GB", "totalGlobalMem": 85e9}, 312, 2039, ("table", "table")),
        ({"name": "NVIDIA A10G"}, 70, 600, ("table", "table")),
        ({"name": "NVIDIA H100 PCIe"}, 756, 2000, ("table", "table")),
        (
            {"name": "NVIDIA A100 MIG 3g.20gb", "numSms": 42},
            42 * 1.41 * 2.048,
            1118.5,
            ("derived", "observed"),
        ),
        ({"name": "NVIDIA A1000000", "computeMajor": 13}, None, 1118.5, (None, "observed")),
    ],
)
def test_peaks_come_from_the_name_or_else_from_the_device(tmp_path, properties, tflops, gb_s, sources):
    properties = A100 | properties | {"totalGlobalMem": int(properties.get("totalGlobalMem", 4e10))}
    [device] = report_on(tmp_path, [*product_and_sum()], deviceProperties=[properties]).summary["devices"]
    assert device["peak_flops_per_s"] == (tflops and pytest.approx(1e12 * tflops))
    assert device["peak_bytes_per_s"] == pytest.approx(1e9 * gb_s, rel=1e-3)
    assert (device["peak_flops_source"], device["peak_bytes_source"]) == sources
    assert (device["mfu"] is None) == (tflops is None)


def test_the_user_can_give_the_peaks_when_the_report_is_made(tmp_path):
    trace = write(tmp_path / "trace.json", [*product_and_sum()], deviceProperties=[])
    peaks = {"TORCHPROF_PEAK_TFLOPS": 1000, "TORCHPROF_PEAK_GB_S": 500}
    assert torchprof("report", trace, "-o", tmp_path / "out", env=peaks).returncode == 0
    assert shares(Run(tmp_path / "out")) == {
        "aten::mm": (pytest.approx(6 * 4096**2 / 500e9 / 500e-6), "memory"),
        "aten::add": (1, "memory"),
    }


def test_work_of_known_size_on_an_h200(h200):
    run = h200("known_work")
    ranges = {row["name"]: row for row in run.summary["range_flops"] if "step" not in row["name"]}
    attention = 4 * 4 * 16 * 4096**2 * 128
    assert {name: row["performed_flops"] and row["performed_flops"] // 3 for name, row in ranges.items()} == {
        **{f"gemm_{precision}": 2 * 8192**3 for precision in ("fp32", "tf32", "bf16", "fp8")},
        "attention_cudnn": attention,
        "attention_flash_causal": attention // 2,
        "stream_add": None,
    }
    assert ranges["stream_add"]["bytes"] == 3 * 12 * 2**27
    measured = [row for row in run.summary["shapes"] if row["device_us"]]
    assert [row["bound"] for row in measured].count("memory") == 1
    assert all(0.3 < row["roof_share"] < 1 for row in measured)


def test_mfu_on_an_h200_is_the_counted_flops_over_the_peak(h200):
    # flop_counter gives 14.31 TFLOP a step, which takes 34.3 ms without a profiler.
    [device] = h200("gpt.bf16+sdpa+padded+fused+compiled").summary["devices"]
    assert (device["mfu"], device["precision"]) == (pytest.approx(14.312 / 989 / 0.0343, rel=0.02), "16-bit")


def test_attention_of_other_packages_and_recurrent_layers_are_counted(tmp_path):
    by_sequence, by_head = [[2, 64, 4, 16]] * 3, [[2, 4, 64, 16]] * 3
    scores = 2 * 4 * 64 * 64 * 16
    weights = {
        "Input Dims": [[5, 3, 8], [[32, 8], [32, 16], [32], [32]]],
        "Input type": ["float", "TensorList"],
    }
    cases = {
        "flash_attn::_flash_attn_forward": (tensors(HALF, *by_sequence), 4 * scores),
        "flash_attn::_flash_attn_backward": (tensors(HALF, by_sequence[0], *by_sequence), 10 * scores),
        "triton_tem_fused_flex_attention_0": (tensors(HALF, *by_head), 4 * scores),
        "triton_tem_fused_flex_attention_backward_1": (tensors(HALF, *by_head), 10 * scores),
        "aten::_cudnn_rnn": (weights, 2 * 15 * 32 * 24),
    }
    run = report_on(
        tmp_path,
        [operator(name, 10 * i, 10 * i + 5, **case[0]) for i, (name, case) in enumerate(cases.items())],
    )
    assert {name: run.op(name)["flops"] for name in cases} == {name: case[1] for name, case in cases.items()}


@pytest.mark.every_torch
def test_real_operators_get_the_bytes_and_flops_worked_out_by_hand(tmp_path):
    source = """
        x, row, out = torch.randn(100, 50), torch.randn(50), torch.empty(100, 50)
        lstm, tokens = torch.nn.LSTM(8, 16), torch.randn(5, 3, 8)
        cases = {
            "broadcast": lambda: x + row,
            "out": lambda: torch.add(x, x, out=out),
            "compare": lambda: x > row,
            "softmax": lambda: x.softmax(1),
            "norm": lambda: torch.nn.functional.layer_norm(x, [50]),
            "cast": lambda: x.double(),
            "relu": lambda: x.relu(),
            "lstm": lambda: lstm(tokens),
        }
        for name, case in cases.items():
            with record_function(name):
                case()
    """
    peaks = {"TORCHPROF_PEAK_TFLOPS": 1, "TORCHPROF_PEAK_GB_S": 10_000}
    run = launch(tmp_path, PYTHON, script(tmp_path, source), env=peaks)
    ranges = {row["name"]: row for row in run.summary["range_flops"]}
    assert ranges.pop("lstm")["flops"] == 2 * 15 * 4 * 16 * (8 + 16)
    assert {name: row["bytes"] for name, row in ranges.items()} == {
        "broadcast": 40_200,
        "out": 60_000,
        "compare": 25_200,
        "softmax": 40_000,
        "norm": 40_000,
        "cast": 60_000,
        "relu": 40_000,
    }
    assert shares(run)["aten::_softmax"][1] == "memory"
