"""Each schedule records what it says, and no more."""

import json
import random
from bisect import bisect

import pytest
from harness import BUILD, PYTHON, WORKLOADS, end, execute, launch, nest, script

TRAINER = BUILD / "examples/trainer"

COUNTED_LOOP = """
    x = torch.ones(1)
    with record_function("run"):
        for step in range(int(sys.argv[1])):
            with record_function("step"):
                for _ in range(step + 1):
                    x.neg_()
"""


def test_steps_are_those_that_torch_profiler_selects(tmp_path):
    chance = random.Random(0)
    limits = {"wait": 4, "warmup": 3, "active": 4, "repeat": 4, "skip_first": 6}
    cases = [
        {key: chance.randrange(key == "active", limit) for key, limit in limits.items()} for _ in range(40)
    ]
    oracle = """if 1:
        import json, sys, torch
        schedules = [torch.profiler.schedule(**case) for case in json.load(sys.stdin)]
        print(json.dumps([[step for step in range(30) if "RECORD" in each(step).name] for each in schedules]))
    """
    wanted = json.loads(execute(PYTHON, "-c", oracle, input=json.dumps(cases)).stdout)
    for case, steps in zip(cases, wanted, strict=True):
        text = ",".join(f"{key}={value}" for key, value in case.items())
        run = launch(tmp_path, TRAINER, "30", options=["--schedule", text])
        assert (len(run.steps()), run.recorded_steps()) == (30, steps), text
        assert run.counts()["aten::addmm"] == 2 * len(steps), text


@pytest.mark.every_torch
def test_a_range_that_windows_cut_is_marked_and_counts_only_inside_them(tmp_path):
    options = ["--step", "step", "--schedule", "wait=1,warmup=2,active=2,repeat=2"]
    run = launch(tmp_path, PYTHON, script(tmp_path, COUNTED_LOOP), "20", options=options)
    windows = run.summary["windows"]
    assert [(window["first_step"], window["last_step"]) for window in windows] == [(3, 4), (8, 9)]
    assert run.counts() == {"run": 1, "step": 4, "aten::neg_": 4 + 5 + 9 + 10}
    assert [span["name"] for span in run.spans() if span["args"].get("cut")] == ["run"]
    assert run.op("run")["total_us"] == pytest.approx(sum(window["dur_us"] for window in windows))
    assert len(nest(run.exact_events)) == len(run.spans())
    for step in run.steps():
        assert {row["name"]: row["total_us"] for row in step["ranges"]} == pytest.approx(
            {"run": step["dur_us"], "step": step["dur_us"]}, abs=0.01
        )


@pytest.mark.every_torch
@pytest.mark.native  # ctypes can pass the address of a result only on x86-64
def test_operator_callbacks_run_only_in_a_window_and_are_never_registered(tmp_path):
    source = """
        import ctypes
        library = ctypes.CDLL(os.path.join(torch.__path__[0], "lib/libtorch_cpu.so"))
        def callbacks(library):
            found = (ctypes.c_uint32 * 64)()
            library._ZN2at16getStepCallbacksENS_11RecordScopeE(found, 0)
            return found[2]  # the size of the SmallVector that it starts with
        for _ in range(5):
            with record_function("step"):
                print(callbacks(ctypes.CDLL(None)), callbacks(library))
    """
    run = launch(
        tmp_path, PYTHON, script(tmp_path, source), options=["--step=step", "--schedule=wait=2,active=2"]
    )
    run_by_torch, registered = zip(*map(str.split, run.stdout.splitlines()), strict=True)
    assert ("".join(run_by_torch), "".join(registered)) == ("00110", "00000")


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_workers_record_during_their_parents_window(tmp_path, context):
    source = f"""
        def work(requests, answers):
            while count := requests.get():
                with record_function("decode"):
                    for _ in range(count):
                        torch.ones(1).erfinv()
                answers.put(None)
        if __name__ == "__main__":
            torch.ones(1)
            context = torch.multiprocessing.get_context("{context}")
            requests, answers = context.SimpleQueue(), context.SimpleQueue()
            context.Process(target=work, args=(requests, answers)).start()
            for step in range(8):
                with record_function("step"):
                    requests.put(10**step if step < 5 else 1)
                    answers.get()
            requests.put(0)
    """
    run = launch(
        tmp_path, PYTHON, script(tmp_path, source), options=["--step=step", "--schedule=wait=1,active=2"]
    )
    assert (run.counts()["decode"], run.counts()["aten::erfinv"]) == (2, 110)
    # The 11,000 calls after the window were not recorded and then trimmed: they would take more room.
    assert max(path.stat().st_size for path in run.folder.glob("recording/*.tprec")) <= 5 << 16


def test_workers_that_never_saw_a_window_do_not_pile_up(tmp_path):
    source = """
        for epoch in range(20):
            with record_function("epoch"):
                if os.fork() == 0:
                    torch.ones(1).sin()
                    os._exit(0)
                os.wait()
    """
    run = launch(
        tmp_path, PYTHON, script(tmp_path, source), options=["--step=epoch", "--schedule=wait=5,active=1"]
    )
    assert (run.counts()["aten::sin"], len(run.summary["processes"]), run.notices) == (1, 2, [])
    assert len(list(run.folder.glob("recording/*.tprec"))) == 2


def test_ranks_outside_the_list_keep_only_step_times(profile):
    run = profile("ddp_slow_rank.py", options=["--ranks", "1", "--schedule", "wait=4,active=3"])
    assert (len(run.steps(0)), run.recorded_steps(0), run.counts(0)) == (10, [], {})
    assert (run.recorded_steps(1), run.counts(1)["gloo:all_reduce"]) == ([4, 5, 6], 3)


def test_the_clock_opens_and_closes_windows(tmp_path):
    source = """
        x = torch.ones(1)
        until = time.monotonic() + 2.5
        while time.monotonic() < until:
            x.neg_()
            time.sleep(0.002)
    """
    run = launch(
        tmp_path,
        PYTHON,
        script(tmp_path, source),
        options=["--schedule", "delay=0.5s,duration=300ms,every=1s"],
    )
    assert [0 < window["dur_us"] <= 300_100 for window in run.summary["windows"]][:2] == [True, True]
    times = [span["ts"] for span in run.spans("aten::neg_")]
    assert not [time for time in times if 300_100 < time - times[0] < 699_000]
    assert run.counts()["aten::ones"] == 0


@pytest.mark.parametrize("marker", ["evaluate", "py:__main__.evaluate"])
def test_inside_records_only_while_its_marker_runs(tmp_path, marker):
    source = """
        def evaluate():
            with record_function("evaluate"):
                x.cos()
        x = torch.ones(1)
        for _ in range(3):
            x.sin()
            evaluate()
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source), options=["--schedule", f"inside={marker}"])
    assert (run.counts()["aten::cos"], run.counts()["aten::sin"], len(run.summary["windows"])) == (3, 0, 3)


def test_the_flight_recorder_catches_the_stall_in_fixed_space(profile):
    run = profile("long_run.py", "1500", options=["--schedule", "last=20"])
    recorded = run.recorded_steps()
    assert (len(run.steps()), run.loop()["slowest_step"]) == (1500, 437)
    assert {437, *range(1480, 1500)} <= set(recorded)
    assert len(recorded) <= 25
    assert run.counts()["aten::neg_"] == 1000 * len(recorded)
    assert (run.summary["lost_events"], run.notices) == (0, [])
    # All of it would take 24 MB.
    assert next(run.folder.glob("recording/*.tprec")).stat().st_size < 3 << 20


def test_the_flight_recorder_keeps_the_last_seconds_before_a_kill(tmp_path):
    source = """
        torch.ones(1).sin()
        time.sleep(1.5)
        with record_function("stuck"):
            torch.ones(1).cos()
            os.kill(os.getpid(), 9)
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source), options=["--schedule", "last=1s"])
    assert (run.counts()["aten::sin"], run.counts()["aten::cos"]) == (0, 1)
    assert run.summary["processes"][0]["open_spans"] == ["stuck"]


def test_at_its_cap_a_recording_keeps_the_start_the_slowest_and_the_end(profile):
    run = profile("long_run.py", "1000", options=["--schedule", "all", "--max-mb", "2"])
    assert (run.status, len(run.steps())) == (0, 1000)
    assert next(run.folder.glob("recording/*.tprec")).stat().st_size == 2 << 20
    assert {0, 437, 999} <= set(run.recorded_steps())
    assert "evicted" in run.notices[0]
    assert run.summary["lost_events"] > 800_000
    ops = sorted(span["ts"] for span in run.spans("aten::neg_"))
    for index in run.recorded_steps():
        [step] = run.spans(f"ProfilerStep#{index}")
        assert bisect(ops, end(step)) - bisect(ops, step["ts"]) == 1000


def test_auto_covers_the_start_and_the_steady_state(tmp_path):
    run = launch(tmp_path, PYTHON, WORKLOADS / "long_run.py", "2100")
    first, *later = ((window["first_step"], window["last_step"]) for window in run.summary["windows"])
    assert first[0] == 0
    assert 998 <= first[1] < 1015
    assert later == [(1024, 1026), (2048, 2050)]
    assert len(run.steps()) == 2100


@pytest.mark.parametrize(
    ("schedule", "reason", "shown"),
    [
        ("wait=50,active=1", "ended before its window, which opens at step 50: its last step was 4", True),
        ("delay=1h", "No operator ran in a window of 'delay=1h'", False),
        ("manual", "The schedule is manual", False),
        ("inside=nothing", "The marker 'nothing' was never seen", True),
    ],
)
def test_a_report_without_its_window_says_why(tmp_path, schedule, reason, shown):
    run = launch(tmp_path, TRAINER, "5", options=["--schedule", schedule])
    assert reason in run.notices[0]
    assert reason in run.stderr
    assert (len(run.steps()), run.counts()["aten::addmm"] > 0) == (5, shown)
