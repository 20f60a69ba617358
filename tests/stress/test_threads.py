"""Threads that come and go, forks among them, and an exit that does not wait for them."""

from collections import Counter

from harness import BUILD, launch, nest
from stress_support import JOB, check_unchanged, rounds, size, unprofiled

# Switching the operator callback takes locks of PyTorch's.
FLICKERING = "delay=0s,duration=1ms,every=2ms"


@rounds(1, 8)
def test_each_of_500_short_threads_keeps_its_own_spans(tmp_path, dice):
    command = JOB, "threads", 500, dice.spread(2, 500)
    run = dice.start()(tmp_path, *command, env=dice.settings())
    check_unchanged(run, unprofiled(*command))
    expected = {f"thread {index}": index % 7 + 1 for index in range(500)} | {"farewell": 500}
    pairs = nest(run.exact_events)
    assert Counter(parent["name"] for span, parent in pairs if span["name"] == "aten::mul_") == expected
    assert len({span["tid"] for span in run.spans() if span["name"].startswith("thread ")}) == 500


@rounds(2, 8)
def test_forks_while_other_threads_record(tmp_path, dice):
    forks, schedule = size(20, 100), dice.in_turn("all", FLICKERING, FLICKERING, "all")
    command = JOB, "forks", forks, 25
    run = dice.start()(tmp_path, *command, env=dice.settings(schedule))
    check_unchanged(run, unprofiled(*command))
    assert run.stdout == f"child {3 << 8}\n" * forks
    assert run.summary["lost_events"] == 0
    if schedule == "all":
        counts = [run.counts()[name] for name in ("worker", "child", "forking", "aten::mul_")]
        assert counts == [900 * forks, 5 * forks, forks, 905 * forks + 1]
        assert len(run.summary["processes"]) == forks + 1


def test_a_fork_waits_for_threads_that_are_finding_their_lines(tmp_path):
    run = launch(tmp_path, JOB, "learning", 10, env={"LD_PRELOAD": BUILD / "tests/libslow_library_list.so"})
    assert run.stdout == f"child {3 << 8}\n" * 10


@rounds(6, 60)
def test_an_exit_while_threads_run_operators(tmp_path, dice):
    schedule = dice.in_turn("all", FLICKERING, "auto")
    run = dice.start()(tmp_path, JOB, "leave", dice.spread(1, 20_000), env=dice.settings(schedule))
    check_unchanged(run, unprofiled(JOB, "leave", 1000))
    # The library's renderer may outlive the program, but it holds standard error until it has finished.
    assert run.summary["processes"][0]["finished"]
    if schedule != FLICKERING:
        assert run.counts()["main"] == 100
        assert run.counts()["background operator"] >= 3
