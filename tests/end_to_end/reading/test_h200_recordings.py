"""Reports on real recordings from an NVIDIA H200, made with PyTorch 2.11 and CUDA 13.0.

Expected values follow from each job's code, or were measured on the same machine without torchprof.
"""

import pytest
from harness import nest
from synthetic_trace import findings

GPT = "gpt.bf16+sdpa+padded+fused+compiled"
STARVED = "resnet.bf16+channels_last+workers2"
JOBS = {
    "decode.compiled+graph": "the model of decode.eager, compiled and replayed as a CUDA graph",
    "gpt.compiled+small": "GPT-2 small trains under torch.compile, with half the batch",
    STARVED: "ResNet-50 trains on a dataset that its two DataLoader workers cannot keep up with",
    "decode.eager": "a Llama-like model of 12 layers decodes one token a step",
    "decode.graph": "the same model, replayed as a CUDA graph",
    GPT: "GPT-2 small trains under torch.compile",
    "known_work": "each step runs eight kernels of known size, each in a range of its own",
    "leak": "line 15 makes an 8192 x 4096 float tensor a step, and the job keeps them until memory runs out",
    "resnet.bf16": "ResNet-50 trains under autocast",
    "sharded.ddp": "a transformer trains under DistributedDataParallel, with NCCL and one rank",
    "trainer": "a C++ program trains in float32, and reads its loss in every step",
}
# All jobs but leak and trainer ran 30 steps under wait=12,warmup=2,active=3.
WINDOW = [14, 15, 16]


@pytest.mark.parametrize("name", JOBS)
def test_nothing_is_lost_and_every_kernel_has_its_launch(h200, name):
    run = h200(name)
    [device] = run.summary["devices"]
    assert device["name"] == "NVIDIA H200"
    assert run.summary["lost_events"] == 0
    assert device["orphans"] == 0
    kernels = [event for event, _ in nest(run.exact_events) if event["cat"] == "kernel"]
    assert len(kernels) >= sum(run.kernels().values()) > 0


@pytest.mark.parametrize(
    ("name", "step_flops"),
    [
        ("decode.eager", 1_464_860_672),
        (GPT, 14_311_904_772_096),  # counted without torch.compile
        ("known_work", 5_497_558_138_880),
        ("resnet.bf16", 6_220_563_873_792),
        ("sharded.ddp", 8_040_178_778_112),
    ],
)
def test_flops_equal_those_of_pytorchs_flop_counter(h200, name, step_flops):
    run = h200(name)
    assert run.recorded_steps() == WINDOW
    assert sum(row["flops"] or 0 for row in run.summary["ops"]) == len(WINDOW) * step_flops


@pytest.mark.parametrize(
    ("name", "unprofiled_step_us"),
    [("decode.graph", 1270), (GPT, 34_294), ("known_work", 29_227), ("resnet.bf16", 106_508)],
)
def test_a_gpu_bound_jobs_device_time_is_its_unprofiled_step_time(h200, name, unprofiled_step_us):
    [device] = h200(name).summary["devices"]
    assert device["busy_us"] / len(WINDOW) == pytest.approx(unprofiled_step_us, rel=0.05)


@pytest.mark.parametrize(
    ("name", "unprofiled_step_us", "tolerance"),
    [
        ("known_work", 29_227, 0.02),
        ("leak", 27_600, 0.02),
        (GPT, 34_294, 0.02),
        ("resnet.bf16", 106_508, 0.02),
        # A host-bound step differs by up to 20% between processes on that machine.
        ("decode.eager", 13_298, 0.2),
        ("gpt.compiled+small", 25_885, 0.2),
        ("sharded.ddp", 36_357, 0.2),
        (STARVED, 340_930, 0.2),
    ],
)
def test_the_mean_step_is_the_unprofiled_step(h200, name, unprofiled_step_us, tolerance):
    run = h200(name)
    mean = run.loop()["mean_us"]
    assert mean == pytest.approx(unprofiled_step_us, rel=tolerance)
    assert sum(part["step_us"] for part in run.loop()["parts"]) == pytest.approx(mean)
    device = run.summary["devices"][0]["per_step"]
    assert device["span_us"] == pytest.approx(mean, rel=0.01)
    assert sum(row["total_us"] for row in device["idle_reasons"]) == pytest.approx(device["idle_us"], abs=0.1)


def test_steps_that_only_the_host_timed_are_marked_as_estimates(h200):
    run = h200("known_work")
    assert [row["index"] for row in run.steps()[1:] if not row["estimated"]] == WINDOW
    assert all(row["host_us"] < 2000 for row in run.steps()[1:])
    assert any("host runs ahead of the GPU" in notice for notice in run.notices)
    assert not any(row["estimated"] for row in h200("decode.eager").steps())


def test_the_cost_of_gpu_tracing_is_stated_and_is_not_the_jobs(h200):
    run = h200("gpt.compiled+small")
    device, cost = run.summary["devices"][0]["per_step"], run.summary["ranks"][0]["profiler_cost"]
    assert device["busy_us"] / device["span_us"] == pytest.approx(0.79, abs=0.03)
    assert cost["step_us"] / run.loop()["mean_us"] == pytest.approx(0.56, abs=0.05)
    assert (cost["measured"], cost["in_mean_us"], run.loop()["headline_overhead"]) == (True, 0, "none")
    assert h200("decode.compiled+graph").loop()["median_us"] == pytest.approx(1110, rel=0.02)
    assert h200("decode.compiled+graph").summary["findings"] == []
    assert h200("decode.graph").summary["findings"] == []


def test_a_loader_that_stalls_every_other_step_is_found(h200):
    run = h200(STARVED)
    [finding] = run.summary["findings"]
    assert finding["id"] == "input-bound"
    assert finding["step_share"] == pytest.approx(0.8, abs=0.03)
    parts = {part["name"]: part["step_us"] for part in run.loop()["parts"]}
    assert parts["data"] == pytest.approx(finding["step_recoverable_us"], rel=0.03)
    assert run.summary["ranks"][0]["profiler_cost"]["in_mean_us"] < 0.1 * run.loop()["mean_us"]


def test_the_backward_pass_counts_as_operators_although_it_has_its_own_thread(h200):
    loop = h200("resnet.bf16").loop()
    parts = {part["name"]: part["step_us"] for part in loop["parts"]}
    assert parts["backward"] > parts["forward"] > parts["optimizer"] > 0
    assert loop["operator_us"] > 2 * loop["outside_us"]


def test_each_kernel_belongs_to_what_launched_it(h200):
    kernels = h200("known_work").summary["kernels"]
    assert [row["count"] for row in kernels] == [len(WINDOW)] * 8
    # No operator launches the Triton kernel, so it belongs to its range.
    assert sorted(row["operator"] for row in kernels) == [
        *("aten::_cudnn_attention_forward", "aten::_flash_attention_forward", "aten::_scaled_mm"),
        *("aten::add", "aten::mm", "aten::mm", "aten::mm", "triton_add"),
    ]


def test_a_graph_replays_the_kernels_of_the_eager_step_and_is_not_launch_bound(h200):
    eager, graph = h200("decode.eager"), h200("decode.graph")
    assert sum(graph.kernels().values()) == sum(eager.kernels().values())
    # Unprofiled, the graph takes a step from 13.3 ms to 1.27 ms.
    assert eager.summary["findings"][0]["id"] == "launch-bound"
    assert findings(graph, "launch-bound") == []


def test_a_compiled_model_compiles_once_and_runs_triton_kernels(h200):
    run = h200(GPT)
    forward, backward = run.summary["compilations"]
    assert forward["function"] == "forward (gpt.py:48)"
    assert backward["function"] == "backward pass"
    assert any(name.startswith("triton_") for name in run.kernels())


def test_a_leak_is_traced_to_its_line(h200):
    run = h200("leak")
    [growth], [failure] = findings(run, "memory-growth"), findings(run, "memory-near-limit")
    assert (growth["file"], growth["line"]) == ("/home/user/jobs/leak.py", 15)
    assert f"{8192 * 4096 * 4 / 1e6:.0f} MB" in growth["title"]
    assert "out of memory" in failure["title"]


def test_a_cpp_trainer_gets_its_steps_and_both_of_its_faults(h200):
    run = h200("trainer")
    assert run.loop()["marker"] == "torch::optim::Adam::step"
    assert run.recorded_steps() == list(range(30))
    assert {finding["id"] for finding in run.summary["findings"]} == {
        "tensor-cores-unused",
        "full-precision",
        "sync-in-loop",
    }
