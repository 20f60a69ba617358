"""The work inside compiled code gets the model's lines and modules, on real Inductor."""

import pytest
from fake_gpu_runs import FAKE_ENVIRONMENT, line_with
from harness import PYTHON, WORKLOADS, execute

MODEL = WORKLOADS / "compiled_model.py"
NORM, UP, ACTIVATION, DOWN = (line_with(MODEL, f"# {text}") for text in ("norm", "up", "activation", "down"))
STEPS = 20
# In the forward pass and twice in the backward pass, a layer multiplies 32 x 64 x 128.
LAYER_FLOPS = STEPS * 3 * 2 * 32 * 64 * 128
LAYERS = [f"blocks.{block}.{name}" for block in (0, 1) for name in ("up", "down")]


def forward_activation(run):
    [row] = [
        row for row in run.summary["compiled_kernels"] if set(row["operators"]) == {"aten.mul", "aten.tanh"}
    ]
    return row


def check_products(run):
    flops = {row["path"]: row["flops"] for row in run.summary["module_flops"]}
    assert [flops.get(layer) for layer in LAYERS] == [LAYER_FLOPS] * 4
    lines = {
        event["args"]["Source line"] for event in run.spans() if event["name"] in ("aten::mm", "aten::addmm")
    }
    assert {int(line.split(":")[1].split()[0]) for line in lines} == {UP, DOWN}


def test_cpu_kernels_are_traced_from_a_warm_cache_with_no_other_change(profile, tmp_path):
    env = {"TORCHINDUCTOR_CACHE_DIR": tmp_path}
    plain = execute(PYTHON, MODEL, "cpp", env=env)
    run = profile(MODEL.name, "cpp", env=env)
    graphs, misses, loss = plain.stdout.split()
    assert (misses, run.stdout.split(), run.notices) == ("2", [graphs, "0", loss], [])
    check_products(run)
    kernel = forward_activation(run)
    assert (kernel["on_gpu"], kernel["shapes"], kernel["bytes"]) == (
        False,
        "[32, 128] float, [32, 128] float",
        2 * 32 * 128 * 4,
    )
    assert [line["line"] for line in kernel["lines"]] == [ACTIVATION]
    assert (kernel["count"], kernel["modules"]) == (2 * STEPS, ["blocks.0", "blocks.1"])


@pytest.mark.parametrize("mode", ["whole", "regional"])
def test_triton_kernels_get_their_sizes_operators_lines_and_modules(profile, tmp_path, mode):
    run = profile(MODEL.name, "triton", mode, env=FAKE_ENVIRONMENT | {"TORCHINDUCTOR_CACHE_DIR": tmp_path})
    assert run.status == 0, run.stderr
    check_products(run)
    kernel = forward_activation(run)
    assert kernel["name"].startswith("triton_poi_fused_mul_tanh")
    assert (kernel["count"], round(kernel["total_us"]), kernel["bytes"]) == (
        2 * STEPS,
        2 * STEPS * 50,
        2 * 32 * 128 * 4,
    )
    assert ([line["line"] for line in kernel["lines"]], kernel["modules"]) == (
        [ACTIVATION],
        ["blocks.0", "blocks.1"],
    )
    on_device = {row["line"]: row["device_us"] for row in run.summary["lines"]}
    assert on_device[NORM] > 0
    assert on_device[UP] == pytest.approx(STEPS * 2 * 3 * 200, rel=1e-3)


def test_symbolic_sizes_are_unknown_and_the_lines_stay(profile, tmp_path):
    run = profile(
        MODEL.name, "triton", "dynamic", env=FAKE_ENVIRONMENT | {"TORCHINDUCTOR_CACHE_DIR": tmp_path}
    )
    check_products(run)
    kernel = forward_activation(run)
    assert (kernel["bytes"], [line["line"] for line in kernel["lines"]]) == (None, [ACTIVATION])
