"""Holistic Trace Analysis reads a run's traces/ folder as it would torch.profiler's."""

import pytest
from hta.trace_analysis import TraceAnalysis


def load(run):
    """A table of events for each rank, with names and categories spelled out."""
    trace = TraceAnalysis(trace_dir=str(run.folder / "traces"), include_last_profiler_step=True).t
    symbols = trace.symbol_table.get_sym_table()
    return {
        rank: events.assign(
            name=[symbols[i] for i in events["name"]], cat=[symbols[i] for i in events["cat"]]
        )
        for rank, events in trace.traces.items()
    }


def test_every_operator_and_range_of_a_training_loop_is_read(training):
    (events,) = load(training).values()
    for op in training.summary["ops"]:
        calls = events[events["name"] == op["name"]]
        assert len(calls) == op["count"], op["name"]
        assert set(calls["cat"]) == {"cpu_op" if op["kind"] == "operator" else "user_annotation"}
        if op["name"] == "aten::addmm":
            # It rounds both ends of an event inward to whole microseconds.
            assert calls["dur"].sum() == pytest.approx(op["total_us"], abs=2 * op["count"])
    assert events["name"].str.startswith("Optimizer.step#").sum() == 6
    assert [list(map(list, dims)) for dims in events[events["name"] == "aten::gelu"]["input_dims"]] == [
        [[8, 32], []]
    ] * 6


def test_each_thread_keeps_its_own_operators(threads):
    (events,) = load(threads).values()
    calls = events[events["name"].isin(["aten::tan", "aten::sin", "aten::cos", "aten::erf"])]
    assert sorted(calls.groupby("tid").size()) == [5, 7, 11, 13]


def test_two_ranks_are_told_apart_and_share_a_clock(two_ranks):
    ranks = load(two_ranks)
    assert sorted(ranks) == [0, 1]
    forward = {
        rank: events[events["name"] == "DistributedDataParallel.forward"].sort_values("ts")["ts"].to_numpy()
        for rank, events in ranks.items()
    }
    assert len(forward[0]) == len(forward[1]) == 10
    # Rank 1 sleeps before each forward, and rank 0 cannot start its next one without it.
    assert (forward[1] > forward[0]).sum() >= 8
    assert (forward[1][:-1] < forward[0][1:]).all()
