"""Traces from real GPUs give the figures that TraceLens and torch-tb-profiler give."""

import csv
import functools
import gzip
import json
from collections import Counter

import harness
import pytest
from synthetic_trace import REAL_TRACES, needs_real_traces, report

pytestmark = needs_real_traces
COLUMNS = [
    "orphans",
    "span_us",
    "busy_us",
    "idle_us",
    "compute_us",
    "comm_us",
    "exposed_comm_us",
    "exposed_copy_us",
]
NAMES = sorted(str(path.relative_to(REAL_TRACES))[:-8] for path in REAL_TRACES.glob("**/*.json.gz"))


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    return functools.cache(
        lambda name: report(tmp_path_factory.mktemp("out"), REAL_TRACES / f"{name}.json.gz")
    )


def listed_breakdown(name):
    [line] = [
        line for line in (REAL_TRACES / "INDEX.md").read_text().splitlines() if line.startswith(f"| {name} |")
    ]
    listed = dict(zip(COLUMNS, map(float, line.split("|")[2:-1]), strict=True))
    if name == "b200_llm_cupti28":
        # TraceLens counts only NCCL. This trace's multimem_all_reduce_kernel calls overlap nothing.
        all_reduce = 2119.548
        listed["compute_us"] -= all_reduce
        listed["comm_us"] += all_reduce
        listed["exposed_comm_us"] += all_reduce
    return [round(value, 3) for value in listed.values()]


def tracelens(name, table):
    return list(csv.DictReader((REAL_TRACES / f"expected/{name}/{table}.csv").read_text().splitlines()))


def device_times(run, key="device_us"):
    return {op["name"]: op[key] for op in run.summary["ops"] if op[key]}


@pytest.mark.parametrize("name", NAMES)
def test_the_breakdown_is_exact_and_every_idle_instant_has_one_reason(real, name):
    [device] = real(name).summary["devices"]
    assert [device[column] for column in COLUMNS] == listed_breakdown(name)
    assert sum(reason["total_us"] for reason in device["idle_reasons"]) == pytest.approx(device["idle_us"])
    notices = [notice.split(",")[0] for notice in real(name).summary["notices"]]
    cold_launch = ["Rank 0: 1 launch call took 4.22 s while the GPU was idle"] * (name == "a100_alexnet_sync")
    assert notices == ["The memory events have no totals"] * ("_2021_" in name) + cold_launch


@pytest.mark.parametrize("name", ["a100_cuda_graphs_triton", "b200_llm_cupti28", "a100_alexnet_sync"])
def test_our_trace_nests_and_reads_back_the_same(real, name, tmp_path):
    harness.nest(real(name).exact_events)
    again = report(tmp_path, *real(name).traces)
    assert again.summary["kernels"] == real(name).summary["kernels"]
    assert device_times(again) == device_times(real(name))


def test_a_folder_of_eight_ranks(tmp_path):
    devices = report(tmp_path, REAL_TRACES / "dlrm_8rank").summary["devices"]
    assert {row["rank"]: [row[column] for column in COLUMNS] for row in devices} == {
        rank: listed_breakdown(f"dlrm_8rank/rank{rank}") for rank in range(8)
    }


@pytest.mark.parametrize("name", ["h100_bert_inference", "mi300_resnet_ddp"])
def test_operators_agree_with_tracelens(real, name):
    expected = Counter()
    for row in tracelens(name, "ops_summary"):
        expected[row["name"]] += float(row["total_direct_kernel_time_sum"])
    ours = device_times(real(name))
    # TraceLens keeps collectives in a table of their own, and charges ROCm's memsets to no operator.
    ours.pop("record_param_comms", None)
    if name.startswith("mi300"):
        ours["aten::miopen_convolution"] -= 203.710
        ours["aten::convolution_backward"] -= 124.127
    assert ours == pytest.approx(expected, rel=1e-5, abs=0.02)


@pytest.mark.parametrize("name", ["v100_resnet50_2021_workers0", "v100_resnet50_2021_workers4"])
def test_operators_and_kernels_agree_with_torch_tb_profiler(real, name):
    replies = gzip.decompress((REAL_TRACES / f"expected/{name}.jsonl.gz").read_bytes()).splitlines()
    operators, kernels = json.loads(replies[2])["data"], json.loads(replies[3])["data"]["rows"]
    assert device_times(real(name)) == {
        row["name"]: row["device_self_duration"] for row in operators if row["device_self_duration"]
    }
    assert {row["name"]: [row["count"], row["total_us"]] for row in real(name).summary["kernels"]} == {
        row[0]: row[2:4] for row in kernels
    }


def test_kernels_agree_with_tracelens(real):
    expected = Counter()
    for row in tracelens("h100_bert_inference", "kernel_summary"):
        expected[row["Kernel name"]] += float(row["Kernel duration (µs)_sum"])
    summary = real("h100_bert_inference").summary
    assert {row["name"]: row["total_us"] for row in summary["kernels"]} == pytest.approx(expected)


@pytest.mark.parametrize(
    "name", ["v100_ddp_gpu_annotations", "a100_ddp_nccl_metadata", "h100_bert_inference"]
)
def test_occupancy_is_kinetos_but_for_its_false_zeros(real, name):
    def by_launch(events):
        return {e["args"]["correlation"]: e["args"] for e in events if e.get("cat") == "kernel"}

    key, ours = "est. achieved occupancy %", by_launch(real(name).exact_events)
    for correlation, theirs in by_launch(
        harness.load_trace(REAL_TRACES / f"{name}.json.gz")["traceEvents"]
    ).items():
        if theirs["shared memory"] > 48 * 1024:
            assert theirs[key] == 0
            assert ours[correlation][key] > 0 or theirs["warps per SM"] < 0.32
        else:
            assert ours[correlation][key] == pytest.approx(theirs[key], abs=1), theirs
