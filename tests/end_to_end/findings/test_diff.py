"""Steps are grouped by what they run, and two runs are compared kind by kind."""

import random

import pytest
from harness import torchprof
from synthetic_trace import REAL_TRACES, annotation, needs_real_traces, operator, report_on, write

SMALL = ["aten::view", "aten::relu", "aten::add", "aten::mul", "aten::sum", "aten::mean"]
TRAINING = [*SMALL, "autograd::engine::evaluate_function: MmBackward0"]


def steps_of(*plans):
    """Each plan is a step's operators as (name, microseconds, rows of input), and its time outside them."""
    events, now = [], 1000
    for index, (operators, outside) in enumerate(plans):
        start = now
        for name, length, rows in operators:
            shapes = {"Input Dims": [[rows, 64]], "Input type": ["float"]}
            events.append(operator(name, now, now + length, **shapes))
            now += length
        now += outside
        events.append(annotation(f"ProfilerStep#{index}", start, now))
    return events


def plan(names=SMALL, length=100, rows=8, outside=400, extra=()):
    return [*((name, length, rows) for name in names), *extra], outside


def kinds_of(run):
    return [(kind["name"], kind["steps"], kind["median_us"]) for kind in run.loop()["kinds"]]


def test_validation_stays_out_of_trainings_figures(tmp_path):
    saving = [(f"aten::save{i}", 1000, 8) for i in range(9)]
    epoch = [plan(TRAINING, 500)] * 4 + [plan()] * 6
    run = report_on(tmp_path, steps_of(*epoch, *epoch, plan(TRAINING, 500, extra=saving)))
    assert kinds_of(run) == [("training", 9, 3900), ("validation", 12, 1000)]
    assert [step["kind"] for step in run.steps()] == 2 * ([0] * 4 + [1] * 6) + [0]
    loop = run.loop()
    assert (loop["median_us"], loop["warmup_steps"], loop["slowest_step"]) == (3900, 0, 20)
    assert run.op("aten::relu")["step_self_us"] == 500


def test_prefill_is_told_from_decode_by_its_sizes(tmp_path):
    model = [*SMALL, "aten::embedding"]
    request = [plan(model, 300, rows=50)] + [plan(model, rows=1)] * 5
    run = report_on(tmp_path, steps_of(*request * 3))
    assert kinds_of(run) == [("decode", 15, 1100), ("prefill", 3, 2500)]


def diff(folder, before, after, *options):
    paths = write(folder / "a.json", steps_of(*before)), write(folder / "<b>.json", steps_of(*after))
    return torchprof("diff", *paths, *options)


def test_diff_names_what_explains_the_change_and_can_gate_on_it(tmp_path):
    before, after = [plan()] * 20, [plan(extra=[("aten::<i>\x1b", 150, 8)] * 2)] * 30
    done = diff(tmp_path, before, after)
    assert (done.returncode, done.stderr) == (0, "")
    # 1.3 / 1.02 and 1.3 * 1.02: the steps do not vary, so only the 2% between processes is left.
    assert done.stdout.splitlines()[0] == (
        "The mean step takes 1.00 ms in A and 1.30 ms in B: 30.0% more time (between +27.5% and +32.6%)."
    )
    first_row = done.stdout.split("self time, per step\n")[1].splitlines()[1]
    assert " ".join(first_row.split()) == "0.00 us 300 us +300 us 0 to 2 aten::<i>\\x1b"

    page = tmp_path / "diff.html"
    done = diff(tmp_path, before, after, "--fail-over", "5%", "-o", page)
    assert (done.returncode, done.stdout, "30.0% more time" in done.stderr) == (3, "", True)
    assert ("aten::&lt;i&gt;" in page.read_text(), "<b>" in page.read_text()) == (True, False)
    assert diff(tmp_path, before, after, "--fail-over=35").returncode == 0
    assert diff(tmp_path, after, before, "--fail-over=0%").returncode == 0


def test_noise_does_not_trip_the_gate_and_does_not_hide_a_real_change(tmp_path):
    dice = random.Random(0)

    def run(machine=1.0, rows=8, outside=400):
        return [
            plan(
                length=round(100 * machine),
                rows=rows,
                outside=round(outside * machine + dice.expovariate(1 / 100)),
            )
            for _ in range(60)
        ]

    def status(before, after):
        return diff(tmp_path, before, after, "--fail-over=5%").returncode

    assert [status(run(), run(dice.uniform(0.8, 1.1))) for _ in range(20)] == [0] * 20
    assert [status(run(), run(1.25)) for _ in range(20)] == [3] * 20
    assert status(run(), run(1.3, outside=700)) == 3
    assert status(run(), run(1.3, rows=11)) == 3  # slower alike, but with more to do


def test_the_gate_sees_a_stall_in_one_step_of_four(tmp_path):
    done = diff(tmp_path, [plan()] * 48, [plan(), plan(), plan(), plan(outside=4400)] * 12, "--fail-over=5%")
    assert done.returncode == 3
    assert "1.00 ms in A and 2.00 ms in B: 100.0% more time" in done.stderr


def test_the_gate_sees_time_that_was_added_between_the_steps(tmp_path):
    def with_gaps(name, gap):
        steps = [annotation(f"ProfilerStep#{i}", at := 1000 + i * (1000 + gap), at + 1000) for i in range(30)]
        work = [operator("aten::mm", step["ts"], step["ts"] + 900) for step in steps]
        return write(tmp_path / name, steps + work)

    done = torchprof("diff", with_gaps("a.json", 0), with_gaps("b.json", 500), "--fail-over", "5%")
    assert done.returncode == 3
    assert "from one step to the next takes 1.00 ms in A and 1.50 ms in B" in done.stdout.splitlines()[0]


def test_the_range_of_a_change_is_welchs_interval(tmp_path):
    before = [plan(outside=400 + more) for more in (-100, 0, 100)]
    after = [plan(outside=1400 + more) for more in (-100, 0, 100)]
    # Each mean has a variance of 100^2 / 3, and t is 2.78 for 4 degrees of freedom: 1000 us +- 227 us.
    assert "(between +73.8% and +127.2%)" in diff(tmp_path, before, after).stdout


def test_a_gate_that_the_steps_cannot_decide_says_so_first_and_what_would(tmp_path):
    before = [plan(outside=outside) for outside in (100, 400, 700)]
    after = [plan(outside=outside) for outside in (300, 600, 900)]
    done = diff(tmp_path, before, after, "--fail-over=5%")
    first_line = done.stdout.splitlines()[0]
    assert done.returncode == 0
    assert "inconclusive" in first_line
    # The interval is +-68.1%, and must shrink to 20 - 5 - 2 = 13%: 3 * (68.1 / 13)^2 = 82 steps.
    assert first_line.endswith("About 90 steps in each run would settle it.")
    assert first_line in done.stderr


def test_a_small_uniform_slowdown_is_inconclusive_and_an_unchanged_run_passes(tmp_path):
    done = diff(tmp_path, [plan()] * 20, [plan(length=110, outside=440)] * 20, "--fail-over=5%")
    assert done.returncode == 0
    assert "inconclusive" in done.stdout.splitlines()[0]
    assert "quiet machine" in done.stdout.splitlines()[0]
    done = diff(tmp_path, [plan()] * 20, [plan()] * 20, "--fail-over=5%")
    assert done.stdout.startswith("B is within the limit of 5%.")
    assert not done.stderr


def test_runs_whose_kinds_have_other_names_are_compared_over_all_their_steps(tmp_path):
    model = [*SMALL, "aten::embedding"]
    without_cache = [plan(model, 300, rows=50)] * 18
    with_cache = ([plan(model, 300, rows=50)] + [plan(model, rows=1)] * 5) * 3
    done = diff(tmp_path, without_cache, with_cache)
    assert done.returncode == 0
    assert "2.50 ms in A and 1.33 ms in B" in done.stdout
    assert "'inference' in A and 'decode' in B" in done.stdout
    assert diff(tmp_path, with_cache, without_cache, "--fail-over=5%").returncode == 3


def test_diff_compares_within_a_kind(tmp_path):
    training, validation = [plan(TRAINING, 500)] * 10, [plan()]
    assert (
        diff(tmp_path, training + validation * 30, training + validation * 3, "--fail-over=1").returncode == 0
    )
    done = diff(tmp_path, training + validation * 9, training + [plan(outside=900)] * 9, "--fail-over=5")
    assert done.returncode == 3
    assert "'validation' takes 1.00 ms in A and 1.50 ms in B: 50.0% more time" in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--fail-over=much"], "a percentage"),
        (["--format=pdf"], "text or html"),
        (["-o", "a.json"], "a.json"),
    ],
)
def test_diff_refuses_bad_options(tmp_path, options, cause):
    text = write(tmp_path / "a.json", steps_of(plan(), plan())).read_text()
    done = torchprof("diff", "a.json", "a.json", *options, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr, (tmp_path / "a.json").read_text()) == (2, True, text)


@needs_real_traces
def test_diff_sees_that_workers_ended_the_wait_for_data():
    paths = [next(REAL_TRACES.glob(f"v100_resnet50_2021_workers{count}*")) for count in (0, 4)]
    assert "Gone from B: input-bound" in torchprof("diff", *paths).stdout
    assert torchprof("diff", *reversed(paths), "--fail-over=5%").returncode == 3
