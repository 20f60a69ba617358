"""Reports on real recordings from an NVIDIA H200, made with PyTorch 2.11 and CUDA 13.0.

Expected values follow from each job's code, or were measured on the same machine without torchprof.
"""

import tarfile
from functools import cache

import pytest
from harness import ROOT, Run, nest, torchprof
from synthetic_trace import findings

GPT = "gpt.bf16+sdpa+padded+fused+compiled"
JOBS = {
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


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    @cache
    def run(name):
        folder = tmp_path_factory.mktemp("h200")
        with tarfile.open(ROOT / f"tests/recordings/h200/{name}.tar.xz") as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(archive.extractfile(member).read())
        done = torchprof("report", folder / name)
        assert done.returncode == 0, done.stderr
        return Run(folder / name, stderr=done.stderr)

    return run


@pytest.mark.parametrize("name", JOBS)
def test_nothing_is_lost_and_every_kernel_has_its_launch(report, name):
    run = report(name)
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
def test_flops_equal_those_of_pytorchs_flop_counter(report, name, step_flops):
    run = report(name)
    assert run.recorded_steps() == WINDOW
    assert sum(row["flops"] or 0 for row in run.summary["ops"]) == len(WINDOW) * step_flops


@pytest.mark.parametrize(
    ("name", "unprofiled_step_us"),
    [("decode.graph", 1270), (GPT, 34_294), ("known_work", 29_227), ("resnet.bf16", 106_508)],
)
def test_a_gpu_bound_jobs_device_time_is_its_unprofiled_step_time(report, name, unprofiled_step_us):
    [device] = report(name).summary["devices"]
    assert device["busy_us"] / len(WINDOW) == pytest.approx(unprofiled_step_us, rel=0.05)


def test_each_kernel_belongs_to_what_launched_it(report):
    kernels = report("known_work").summary["kernels"]
    assert [row["count"] for row in kernels] == [len(WINDOW)] * 8
    # No operator launches the Triton kernel, so it belongs to its range.
    assert sorted(row["operator"] for row in kernels) == [
        *("aten::_cudnn_attention_forward", "aten::_flash_attention_forward", "aten::_scaled_mm"),
        *("aten::add", "aten::mm", "aten::mm", "aten::mm", "triton_add"),
    ]


def test_a_graph_replays_the_kernels_of_the_eager_step_and_is_not_launch_bound(report):
    eager, graph = report("decode.eager"), report("decode.graph")
    assert sum(graph.kernels().values()) == sum(eager.kernels().values())
    # Unprofiled, the graph takes a step from 13.3 ms to 1.27 ms.
    assert eager.summary["findings"][0]["id"] == "launch-bound"
    assert findings(graph, "launch-bound") == []


def test_a_compiled_model_compiles_once_and_runs_triton_kernels(report):
    run = report(GPT)
    forward, backward = run.summary["compilations"]
    assert forward["function"] == "forward (gpt.py:48)"
    assert backward["function"] == "backward pass"
    assert any(name.startswith("triton_") for name in run.kernels())


def test_a_leak_is_traced_to_its_line(report):
    run = report("leak")
    [growth], [failure] = findings(run, "memory-growth"), findings(run, "memory-near-limit")
    assert (growth["file"], growth["line"]) == ("/home/user/jobs/leak.py", 15)
    assert f"{8192 * 4096 * 4 / 1e6:.0f} MB" in growth["title"]
    assert "out of memory" in failure["title"]


def test_a_cpp_trainer_gets_its_steps_and_both_of_its_faults(report):
    run = report("trainer")
    assert run.loop()["marker"] == "torch::optim::Adam::step"
    assert run.recorded_steps() == list(range(30))
    assert {finding["id"] for finding in run.summary["findings"]} == {"tensor-cores-unused", "sync-in-loop"}
