"""launch-bound, pageable-copy and tensor-cores-unused, on traces whose figures are round."""

import pytest
from synthetic_trace import (
    A100,
    REAL_TRACES,
    annotation,
    call,
    findings,
    kernel,
    needs_real_traces,
    operator,
    python_call,
    repeated_steps,
    report,
    report_on,
)

RULES = "launch-bound", "pageable-copy", "tensor-cores-unused"
FETCH = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def small_kernels(at, first, every=20, length=4, count=50):
    events = [python_call("model.py(7): forward", at, at + every * count)]
    for i in range(count):
        start = at + every * i
        events += [
            operator("aten::add", start + 1, start + 11),
            call(first + i, start + 5, start + 9),
            kernel(first + i, "add", start + 10, start + 10 + length),
        ]
    return events


def test_a_gpu_that_waits_between_short_kernels_is_launch_bound(tmp_path):
    [found] = findings(report_on(tmp_path, repeated_steps(1000, small_kernels)), *RULES)
    assert (found["id"], found["file"], found["line"]) == ("launch-bound", "model.py", 7)
    # Once a graph's launch is all that the host does, the kernels' 200 us limit a step.
    assert found["step_recoverable_us"] == pytest.approx(1000 - 200, abs=10)
    assert "(79%)" in found["title"]
    assert found["low_us"] < found["step_recoverable_us"] <= found["high_us"]
    assert "1 CUDA graph could replace 50 launches a step" in found["evidence"][0]
    assert "cost of the profiler" in found["evidence"][-1]


def graph_replay(at, first):
    nodes = [kernel(first, "add", at + 10 + 20 * i, at + 14 + 20 * i) for i in range(49)]
    return [call(first, at, at + 990, "cudaGraphLaunch"), *nodes]


@pytest.mark.parametrize(
    ("length", "body"),
    [
        (1000, lambda at, first: small_kernels(at, first, length=18)),
        (4000, lambda at, first: [*small_kernels(at, first), annotation(FETCH, at + 1000, at + 4000)]),
        (9000, small_kernels),
        (1000, graph_replay),
    ],
    ids=["busy", "loading", "one long pause", "a graph"],
)
def test_other_idle_time_is_not_for_want_of_launches(tmp_path, length, body):
    assert findings(report_on(tmp_path, repeated_steps(length, body)), *RULES) == []


def copying(route="HtoD (Pageable -> Device)", size=24_000_000, compute=5000):
    return lambda at, first: [
        python_call("train.py(3): to_gpu", at, at + 4100),
        operator("aten::copy_", at + 1, at + 4050),
        call(first, at + 5, at + 4020, "cudaMemcpyAsync"),
        kernel(first, f"Memcpy {route}", at + 10, at + 4010, category="gpu_memcpy", bytes=size),
        call(first + 1, at + 4200, at + 4210),
        kernel(first + 1, "work", at + 4220, at + 4220 + compute),
        call(first + 2, at + 4215, at + 4220 + compute, "cudaStreamSynchronize"),
    ]


@pytest.mark.parametrize(("compute", "after"), [(5000, 5200), (400, 1000)])
def test_a_pinned_copy_hides_behind_as_much_compute_as_there_is(tmp_path, compute, after):
    """Pinned, the copy takes 1000 us."""
    step = 4220 + compute
    [found] = findings(report_on(tmp_path, repeated_steps(step, copying(compute=compute))), *RULES)
    assert (found["id"], found["line"]) == ("pageable-copy", 3)
    assert step - found["step_recoverable_us"] == pytest.approx(after, abs=40)
    assert (
        "to the GPU in to_gpu (train.py:3) move 24.0 MB a step in 4.00 ms, at 6.00 GB/s"
        in found["evidence"][0]
    )
    assert "Pinning alone would save 3." in found["evidence"][1]


def test_a_copy_to_the_host_has_its_own_fix(tmp_path):
    [found] = findings(
        report_on(tmp_path, repeated_steps(10_000, copying("DtoH (Device -> Pageable)"))), *RULES
    )
    assert "from the GPU" in found["evidence"][0]
    assert "DataLoader" not in found["fix"]


@pytest.mark.parametrize(
    "events",
    [
        repeated_steps(10_000, copying("HtoD (Pinned -> Device)")),
        repeated_steps(10_000, copying(size=8)),
        repeated_steps(100_000, copying()),
        copying()(1000, 1),
    ],
    ids=["pinned", "tiny", "4% of a step", "no loop"],
)
def test_other_copies_are_left_alone(tmp_path, events):
    assert findings(report_on(tmp_path, events), *RULES) == []


def multiplying(name="ampere_sgemm_128x64_nn", dtype="float", waits=True):
    """The product has 12.5 GFLOP. An A100 takes 160 us for them at half of its TF32 peak."""
    inputs = {"Input Dims": [[2048, 1488], [1488, 2048]], "Input type": [dtype, dtype]}
    return lambda at, first: [
        operator("aten::mm", at + 1, at + 30, **inputs),
        call(first, at + 5, at + 15),
        kernel(first, name, at + 17, at + 817),
        *([call(first + 1, at + 30, at + 817, "cudaStreamSynchronize")] if waits else []),
    ]


@pytest.mark.parametrize(("waits", "gain"), [(True, 640), (False, 0)])
def test_tensor_cores_win_only_if_the_host_waits(tmp_path, waits, gain):
    [found] = findings(report_on(tmp_path, repeated_steps(1000, multiplying(waits=waits))), *RULES)
    assert (found["id"], found["step_recoverable_us"]) == ("tensor-cores-unused", pytest.approx(gain, abs=1))
    assert "800 us a step (80%)" in found["title"]
    assert ("The host limits the step" in found["evidence"][0]) == (not waits)
    assert "set_float32_matmul_precision" in found["fix"]


@pytest.mark.parametrize(
    ("body", "device"),
    [
        (multiplying("cutlass_80_tensorop_s1688gemm_64x64_32x6_nn_align1"), {}),
        (multiplying("sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n"), {}),
        (multiplying("volta_fp16_sgemm_fp16_128x64_nn"), {}),
        (multiplying(dtype="c10::Half"), {}),
        (multiplying(), {"computeMajor": 6}),
        (multiplying(), {"computeMajor": 7, "computeMinor": 5, "name": "GeForce GTX 1660"}),
    ],
)
def test_tensor_cores_that_are_in_use_or_absent_are_not_advised(tmp_path, body, device):
    assert (
        findings(report_on(tmp_path, repeated_steps(1000, body), deviceProperties=[A100 | device]), *RULES)
        == []
    )


@needs_real_traces
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("h100_bert_inference.json.gz", {"launch-bound"}),
        ("b200_llm_cupti28.json.gz", {"launch-bound"}),
        ("a100_ddp_nccl_metadata.json.gz", {"launch-bound"}),
        ("dlrm_8rank", {"launch-bound"}),
        ("v100_ddp_gpu_annotations.json.gz", {"tensor-cores-unused"}),
        ("v100_resnet50_2021_workers0.json.gz", {"tensor-cores-unused", "launch-bound"}),
        ("v100_resnet50_2021_workers4.json.gz", {"tensor-cores-unused"}),
        ("a100_cuda_graphs_triton.json.gz", set()),
        ("mi300_resnet_ddp.json.gz", set()),
        ("a100_alexnet_sync.json.gz", set()),
        ("a100_event_sync_3streams.json.gz", set()),
        ("a100_triton_driver_launch.json.gz", set()),
    ],
)
def test_real_traces_get_their_verdicts(tmp_path, name, expected):
    rules = *RULES, "slow-step", "memory-growth", "memory-near-limit", "unfinished"
    assert {found["id"] for found in findings(report(tmp_path, REAL_TRACES / name), *rules)} == expected
