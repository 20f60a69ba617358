"""torch-tb-profiler's own loader finds a run's traces by their names and builds its views from them."""

import pytest
from torch_tb_profiler import io
from torch_tb_profiler.profiler import RunLoader


def load(run, cache):
    """The plugin's profile of each worker. It leaves out, with only a warning, any that it cannot read."""
    loaded = RunLoader("run", str(run.folder / "traces"), io.Cache(str(cache))).load()
    return {profile.worker: profile for profile in loaded.get_profiles() if profile.worker != "All"}


def operator_view(profile):
    return {row["name"]: row for row in profile.operation_table_by_name["data"]}


def test_the_operator_view_agrees_with_the_summary(training, tmp_path):
    (profile,) = load(training, tmp_path).values()
    assert {"Overview", "Operator", "Trace"} <= {view.display_name for view in profile.views}
    view = operator_view(profile)
    ops = {op["name"]: op for op in training.summary["ops"]}
    for name in ("aten::linear", "aten::addmm", "aten::mm", "AddmmBackward0"):
        assert view[name]["calls"] == ops[name]["count"] >= 6
        assert view[name]["host_total_duration"] == pytest.approx(ops[name]["total_us"], abs=1)
        assert view[name]["host_self_duration"] == pytest.approx(ops[name]["self_us"], abs=1)
    by_shape = profile.operation_table_by_name_input["data"]
    assert [(row["input_shape"], row["calls"]) for row in by_shape if row["name"] == "aten::gelu"] == [
        ("[[8, 32], []]", 6)
    ]


def test_operators_of_every_thread_are_counted(threads, tmp_path):
    (profile,) = load(threads, tmp_path).values()
    view = operator_view(profile)
    assert [view[f"aten::{name}"]["calls"] for name in ("tan", "sin", "cos", "erf")] == [5, 7, 11, 13]


def test_overlapping_ranges_cost_no_operator(overlapping, tmp_path):
    (profile,) = load(overlapping, tmp_path).values()
    view = operator_view(profile)
    assert (view["aten::sin"]["calls"], view["aten::cos"]["calls"]) == (3, 3)


def test_each_rank_is_a_worker(two_ranks, tmp_path):
    workers = load(two_ranks, tmp_path)
    assert set(workers) == {f"{rank['host']}_{rank['pid']}" for rank in two_ranks.summary["ranks"]}
    assert [operator_view(profile)["c10d::allreduce_"]["calls"] for profile in workers.values()] == [10, 10]
