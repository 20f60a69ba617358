"""Predictions from recordings of slow jobs on an H200, against the fixed jobs' unprofiled times."""

import csv

import pytest
from harness import ROOT, what_if
from synthetic_trace import REAL_TRACES, findings, needs_real_traces, report

RECORDINGS = ROOT / "tests/recordings/h200"
PAIRS = list(csv.DictReader((RECORDINGS / "pairs.csv").read_text().splitlines()))
COMPILED_GPT_US = 34_294


def error_of(h200, pair):
    run = h200(pair["slower"])
    [finding] = findings(run, pair["finding"])
    [replay] = run.summary["replays"]
    return (replay["step_us"] - finding["step_recoverable_us"]) / (
        1000 * float(pair["unprofiled_faster_ms"])
    ) - 1


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair["slower"])
def test_the_slower_job_has_the_finding_and_the_faster_has_not(h200, pair):
    slower = h200(pair["slower"])
    [finding] = findings(slower, pair["finding"])
    assert findings(h200(pair["faster"]), pair["finding"]) == []
    assert abs(error_of(h200, pair)) < 0.3
    predicted = what_if(slower.folder, "--fix", pair["finding"])
    assert predicted["step_us"] - predicted["predicted_step_us"] == pytest.approx(
        finding["step_recoverable_us"], abs=0.01
    )


def test_nearly_all_predictions_are_within_15_percent(h200):
    assert sum(abs(error_of(h200, pair)) < 0.15 for pair in PAIRS) >= 12


def test_the_plan_for_float32_gpt_ends_near_the_job_with_every_fix(h200):
    run = h200("gpt.fp32")
    plan = run.summary["plan"]
    ids = [
        "full-precision",
        "unfused-attention",
        "misaligned-shape",
        "unfused-elementwise",
        "unfused-optimizer",
    ]
    assert [row["id"] for row in plan] == ids
    # The vocabulary's size costs nothing until the products run on tensor cores.
    assert not plan[2]["reported"]
    assert "50257 to 50304" in plan[2]["fix"]
    assert plan[-1]["low_step_us"] < COMPILED_GPT_US < plan[-1]["high_step_us"]
    assert plan[-1]["predicted_step_us"] == pytest.approx(COMPILED_GPT_US, rel=0.3)
    together = what_if(run.folder, *(f"--fix={each}" for each in reversed(ids)))
    assert together["predicted_step_us"] == pytest.approx(plan[-1]["predicted_step_us"], abs=0.01)
    assert "the plan, with the step's time after each fix: full-precision" in run.stderr


@pytest.mark.parametrize(
    ("name", "finding_id", "line", "change"),
    [
        ("gpt.tf32", "full-precision", 61, "torch.autocast"),
        ("gpt.bf16", "unfused-attention", 25, "scaled_dot_product_attention"),
        ("gpt.bf16+sdpa", "misaligned-shape", 49, "50257 to 50304 in Gpt.head"),
        ("gpt.bf16+sdpa+padded+fused", "unfused-elementwise", 61, "torch.compile"),
        ("encoder.loop", "unfused-optimizer", 32, "AdamW(..., fused=True)"),
        ("resnet.bf16", "layout-conversion", 69, "channels_last"),
    ],
)
def test_a_finding_gives_the_change_at_the_users_line_and_says_that_results_change(
    h200, name, finding_id, line, change
):
    [finding] = findings(h200(name), finding_id)
    assert (finding["file"], finding["line"]) == (f"/home/user/jobs/{name.split('.')[0]}.py", line)
    assert change in finding["fix"]
    assert "results" in finding["fix"]


def test_emptying_the_cache_is_named_and_inference_gets_no_optimizer(h200):
    [finding] = findings(h200("encoder.empty_cache"), "allocator-churn")
    assert "empty_cache()" in finding["fix"]
    run = h200("decode.eager")
    assert "unfused-optimizer" not in [row["id"] for row in run.summary["findings"] + run.summary["plan"]]


def test_an_operator_that_plans_for_each_new_shape_is_the_cause_of_slow_generation(h200):
    finding = h200("hf_generate").summary["findings"][0]
    assert finding["id"] == "changing-shapes"
    assert finding["title"].startswith("aten::_cudnn_attention_forward is slow on the host")
    assert "enable_cudnn_sdp(False)" in finding["fix"]
    assert finding["file"].endswith("hf_generate.py")


def test_the_replay_reproduces_every_recording_and_its_path_adds_up_to_a_step(h200):
    errors = []
    for archive in RECORDINGS.glob("*.tar.xz"):
        run = h200(archive.name.removesuffix(".tar.xz"))
        [replay] = run.summary["replays"]
        errors.append(abs(replay["replayed_step_us"] / replay["recorded_step_us"] - 1))
        own_cost = run.summary["ranks"][0]["profiler_cost"]["in_mean_us"]
        assert sum(row["step_us"] for row in run.summary["critical_path"]) == pytest.approx(
            replay["step_us"] + own_cost
        )
        assert all(
            0 < row["roof_share"] <= 1 for row in run.summary["shapes"] if row["roof_share"] is not None
        )
    assert sorted(errors)[len(errors) // 2] < 0.03
    assert max(errors) < 0.1


@needs_real_traces
def test_idle_time_broadcasts_and_layouts_are_explained_in_real_traces(tmp_path):
    graphs = report(tmp_path / "graphs", REAL_TRACES / "a100_cuda_graphs_triton.json.gz")
    [idle] = findings(graphs, "gpu-idle")
    assert "pauses within the replays of CUDA graphs" in " ".join(idle["evidence"])
    # Its steps begin every 216 ms, and the first waits for work whose launches are not in the trace.
    assert graphs.loop()["mean_us"] == pytest.approx(216_000, rel=0.01)

    ddp = report(tmp_path / "ddp", REAL_TRACES / "a100_ddp_nccl_metadata.json.gz")
    [broadcast], [layout] = findings(ddp, "exposed-communication"), findings(ddp, "layout-conversion")
    assert "broadcast_buffers=False" in broadcast["fix"]
    assert broadcast["step_recoverable_us"] == pytest.approx(39_000, rel=0.05)
    assert "9% of the kernels' time" in " ".join(layout["evidence"])
