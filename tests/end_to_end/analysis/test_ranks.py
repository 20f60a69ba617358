"""Ranks are compared on their collectives, and the late one is named."""

import json
import re

import pytest
from harness import BUILD, Run, end, load_trace, preload, torchprof
from synthetic_ranks import write_job
from synthetic_trace import REAL_TRACES, needs_real_traces, report

TRAINER = BUILD / "examples/trainer"


def job(folder, delays, *more, **options):
    return report(folder / "out", write_job(folder, delays, *more, **options))


def found(run, rule):
    return [finding for finding in run.summary["findings"] if finding["id"] == rule]


def waiting(run):
    return [row["waiting_us"] and row["waiting_us"] / row["steps"] for row in run.summary["rank_comparison"]]


def test_the_late_rank_is_named_with_where_its_time_went(tmp_path):
    run = job(tmp_path, [0, 100, 3000, 0], {1: {"steps": range(1, 6)}})
    assert waiting(run) == [3000, 2900, 0, 3000]
    [finding] = found(run, "straggler")
    assert (finding["rank"], finding["step_recoverable_us"]) == (2, 2900)
    assert "3.00 ms per step (30%); the time is spent loading data" in finding["title"]
    assert found(run, "exposed-communication") == []
    [row] = run.summary["collectives"]
    assert (row["name"], row["bytes"], row["mean_us"], row["bytes_per_s"]) == ("all_reduce", 4e6, 200, 2e10)


def test_ranks_that_are_late_together_are_one_finding(tmp_path):
    [finding] = found(job(tmp_path, [0, 0, 2950, 3000]), "straggler")
    assert (finding["rank"], finding["other_ranks"], finding["step_recoverable_us"]) == (3, [2], 3000)


def test_balanced_ranks_have_no_straggler_and_long_transfers_are_exposed(tmp_path):
    run = job(tmp_path, [0, 200, 100], transfer=2000, waits=True)
    assert found(run, "straggler") == []
    [finding] = found(run, "exposed-communication")
    assert (finding["step_recoverable_us"], finding["other_ranks"]) == (2000, [1, 2])
    assert "all_reduce of 4.00 MB takes 2.00 ms per call, which is 2.00 GB/s" in finding["evidence"][0]
    assert "(a bus bandwidth of 2.67 GB/s)" in finding["evidence"][0]


def test_collectives_that_the_host_does_not_wait_for_gain_nothing(tmp_path):
    [finding] = found(job(tmp_path, [0, 200, 100], transfer=2000), "exposed-communication")
    assert finding["step_recoverable_us"] == 0
    assert "the host then limits it" in finding["evidence"][-2] + finding["evidence"][-1]


def test_a_rank_waits_only_for_its_own_group(tmp_path):
    groups = {rank: {"group": [0, 1] if rank < 2 else [2, 3]} for rank in range(4)}
    assert waiting(job(tmp_path, [0, 100, 3000, 3300], groups)) == [100, 0, 300, 0]


@pytest.mark.parametrize("change", [{"elements": 5}, {"steps": range(10, 14)}, {"clock": 50_000}])
def test_collectives_that_cannot_be_the_same_are_not_compared(change, tmp_path):
    run = job(tmp_path, [0, 3000], {1: change})
    assert (waiting(run), found(run, "straggler")) == ([None, None], [])
    assert any("The ranks were not compared" in notice for notice in run.notices)


def test_hosts_are_aligned_in_the_merged_trace_and_a_missing_rank_is_named(tmp_path):
    ahead = {"clock": 250_000}
    run = job(tmp_path, [0, 0, 3000, 0, 0], {2: ahead, 3: ahead, 4: None}, "aabbc")
    assert [(row["host"], row["offset_us"]) for row in run.summary["clocks"]] == [("a", 0), ("b", -250_000)]
    merged = load_trace(run.folder / "merged.json.gz")["traceEvents"]
    ends = [end(event) for event in merged if event["name"] == "ncclDevKernel_Generic"]
    assert (len(ends), len(set(ends))) == (16, 4)
    assert len({end(span) for span in run.spans("ncclDevKernel_Generic")}) == 8
    assert [finding["rank"] for finding in found(run, "straggler")] == [2]
    assert run.summary["missing_ranks"] == [4]
    assert "The job has 5 ranks, and rank 4 is missing from this report." in run.notices


def test_a_wide_job_has_every_rank_in_its_summary_and_a_few_in_its_page(tmp_path):
    run = job(tmp_path, [3000 * (rank == 17) for rank in range(20)])
    assert all(run.counts(rank)["aten::mm"] == len(run.steps(rank)) == 4 for rank in range(20))
    page = (run.folder / "report.html").read_text()
    embedded = json.loads(re.search(r'id="summary-json"[^>]*>(.*?)</script>', page, re.DOTALL)[1])
    assert {row["rank"] for row in embedded["ops"]} == {0, 1, 2, 3, 17}
    assert len(embedded["ranks"]) == len(embedded["rank_comparison"]) == 20


@pytest.mark.parametrize(
    ("rank_name", "size_name"),
    [
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
        ("PMI_RANK", "PMI_SIZE"),
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ],
)
def test_the_folders_of_a_jobs_nodes_make_one_report(rank_name, size_name, tmp_path):
    nodes = [preload(tmp_path, TRAINER, "1", env={rank_name: rank, size_name: 3}).folder for rank in (0, 2)]
    run = report(tmp_path / "both", *nodes)
    assert [run.counts(rank)["aten::addmm"] for rank in (0, 2)] == [2, 2]
    assert run.summary["missing_ranks"] == [1]
    assert Run(nodes[1]).summary["missing_ranks"] == [0, 1]


def test_runs_of_different_jobs_are_not_merged(tmp_path):
    runs = [preload(tmp_path, TRAINER, "1").folder for _ in range(2)]
    done = torchprof("report", *runs, "-o", tmp_path / "both")
    assert done.returncode != 0
    assert "both have rank 0" in done.stderr


@pytest.mark.every_torch
def test_a_rank_that_sleeps_is_the_straggler(profile):
    run = profile("ddp_slow_rank.py")
    [finding] = found(run, "straggler")
    assert finding["rank"] == 1
    assert "outside any operator" in finding["title"]
    assert finding["file"].endswith("ddp_slow_rank.py")


@needs_real_traces
def test_real_traces_get_their_verdicts(tmp_path):
    dlrm = report(tmp_path / "dlrm", REAL_TRACES / "dlrm_8rank")
    assert [finding["rank"] for finding in found(dlrm, "straggler")] == [7]
    assert found(dlrm, "exposed-communication") == []
    mi300 = report(tmp_path / "mi300", REAL_TRACES / "mi300_resnet_ddp.json.gz")
    assert len(found(mi300, "exposed-communication")) == 1
    # From TraceLens's coll_analysis.csv.
    rows = {row["bytes"]: row["mean_us"] for row in mi300.summary["collectives"]}
    assert (rows[2 * 8816192], rows[2 * 2873320]) == pytest.approx((8932.747, 6779.599), abs=0.01)
