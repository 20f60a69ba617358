"""The loop is found, or named, with no edit to the program."""

from collections import Counter

import pytest
from harness import BUILD, PYTHON, WORKLOADS, end, is_step, launch, nest, script

TRAINING = """
        torch.set_num_threads(1)
        model = torch.nn.Linear(4, 4)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        x = torch.ones(2, 4)
        def batches(count):
            return torch.utils.data.DataLoader(torch.ones(count * 2, 4), batch_size=2)
"""


def run_source(tmp_path, source, *options):
    run = launch(tmp_path, PYTHON, script(tmp_path, source), options=options)
    assert run.status == 0, run.stderr
    return run


def per_step(run, name):
    """How many spans of this name begin in each ProfilerStep of the trace."""
    steps = sorted(filter(is_step, run.spans()), key=lambda step: step["ts"])
    return [sum(step["ts"] <= span["ts"] < end(step) for span in run.spans(name)) for step in steps]


@pytest.mark.every_torch
def test_the_optimizer_ends_a_step_and_start_up_is_not_in_the_first(profile):
    run = profile("train_loop.py")
    assert (run.loop()["source"], run.loop()["marker"]) == ("optimizer", "Optimizer.step#SGD.step")
    assert run.recorded_steps() == list(range(6))
    assert per_step(run, "aten::addmm") == [2] * 6
    assert per_step(run, "Optimizer.zero_grad#SGD.zero_grad") == [1] * 6
    assert per_step(run, "aten::uniform_") == per_step(run, "aten::randint") == [0] * 6
    assert (run.op("aten::addmm")["step_count"], run.op("aten::uniform_")["step_self_us"]) == (2, 0)
    assert len(nest(run.exact_events)) == len(run.spans())
    for step, forward in zip(run.steps(), run.spans("forward"), strict=True):
        [total] = [row for row in step["ranges"] if row["name"] == "forward"]
        assert (total["count"], total["total_us"]) == (1, pytest.approx(float(forward["dur"]), abs=0.01))


def test_a_cpp_optimizer_ends_a_step(tmp_path):
    run = launch(tmp_path, BUILD / "examples/trainer", "9")
    assert run.loop()["marker"] == "torch::optim::Adam::step"
    assert per_step(run, "aten::randn") == [1] * 9
    assert per_step(run, "aten::uniform_") == [0] * 9


@pytest.mark.every_torch
def test_accumulation_is_inside_steps_and_validation_between_them(tmp_path):
    source = """
        for epoch in range(2):
            for i, batch in enumerate(batches(9)):
                model(batch).sum().backward()
                if i % 3 == 2:
                    optimizer.step()
            for batch in batches(4):
                with torch.no_grad():
                    model(batch).cos()
                time.sleep(0.05)
    """
    run = run_source(tmp_path, TRAINING + source)
    assert per_step(run, "aten::addmm") == [3] * 6
    assert per_step(run, "aten::cos") == [0] * 6
    assert [step["gap_us"] >= 200_000 for step in run.steps()[1:]] == [False, False, True, False, False]


@pytest.mark.every_torch
def test_two_optimizers_of_one_class_make_one_step(tmp_path):
    source = """
        critic = torch.nn.Linear(4, 4)
        second = torch.optim.SGD(critic.parameters(), lr=0.1)
        for _ in range(5):
            model(x).sum().backward()
            optimizer.step()
            critic(x).sum().backward()
            second.step()
    """
    run = run_source(tmp_path, TRAINING + source, "--schedule", "wait=2,active=2")
    assert (len(run.steps()), run.recorded_steps()) == (5, [2, 3])
    assert per_step(run, "Optimizer.step#SGD.step") == [2, 2]


def test_a_new_or_wrapped_optimizer_goes_on_with_the_steps(tmp_path):
    source = """
        class Wrapper(torch.optim.SGD):
            def step(self):
                optimizer.step()
        for current in optimizer, Wrapper(model.parameters(), lr=0.1):
            for _ in range(3):
                model(x).sum().backward()
                current.step()
    """
    assert per_step(run_source(tmp_path, TRAINING + source), "aten::addmm") == [1] * 6


def test_the_programs_own_profiler_steps_come_before_a_dataloader(tmp_path):
    source = """
        with torch.profiler.profile(schedule=torch.profiler.schedule(wait=0, warmup=1, active=9)) as own:
            for i, batch in enumerate(batches(6)):
                model(batch)
                if i % 2:
                    own.step()
    """
    run = run_source(tmp_path, TRAINING + source)
    assert run.loop()["source"] == "profiler"
    assert per_step(run, "aten::addmm") == [2, 2, 2, 0]


@pytest.mark.every_torch
def test_a_fetch_begins_a_step_unless_it_finds_no_batch(tmp_path):
    source = """
        for batch in batches(3):
            model(batch)
        for i, batch in enumerate(batches(9)):
            model(batch)
            if i == 1:
                break
    """
    run = run_source(tmp_path, TRAINING + source)
    assert run.loop()["source"] == "dataloader"
    assert per_step(run, "aten::addmm") == [1] * 5


def test_the_outermost_range_that_repeats_is_a_step(tmp_path):
    source = """
        for _ in range(3):
            with record_function("load"):
                pass
        for _ in range(5):
            with record_function("denoise"):
                time.sleep(0.01)
                for _ in range(80):
                    with record_function("layer"):
                        torch.ones(1).sin()
    """
    run = run_source(tmp_path, source, "--schedule", "wait=1,active=2")
    assert (run.loop()["marker"], len(run.steps()), run.recorded_steps()) == ("denoise", 5, [1, 2])
    assert run.counts()["aten::sin"] == 160


@pytest.mark.every_torch
@pytest.mark.parametrize("between", ["pass", "x.cos()"])
def test_with_no_marker_a_call_of_the_outermost_module_is_a_step(tmp_path, between):
    source = f"""
        class Layer(torch.nn.Module):
            def forward(self, x):
                return x.sin()
        model = torch.nn.Sequential(*(Layer() for _ in range(8)))
        x = torch.ones(4)
        for _ in range(10):
            model(x)
            {between}
    """
    run = run_source(tmp_path, source, "--schedule", "wait=3,active=2")
    assert (run.loop()["source"], run.loop()["marker"], len(run.steps())) == ("module", "Sequential", 10)
    assert (run.recorded_steps(), per_step(run, "aten::sin"), per_step(run, "aten::cos")) == (
        [3, 4],
        [8, 8],
        [0, 0],
    )


def test_with_no_marker_the_operators_pattern_is_a_step(tmp_path):
    source = """
        x = torch.ones(4).tan()
        for _ in range(12):
            for layer in range(4):
                x = x.sin() + 1
            x = x.cos()
    """
    run = run_source(tmp_path, source, "--schedule", "wait=3,active=2")
    assert (run.loop()["source"], len(run.steps()), run.recorded_steps()) == ("pattern", 12, [3, 4])
    assert (per_step(run, "aten::sin"), run.counts()["aten::cos"], run.counts()["aten::tan"]) == (
        [4, 4],
        2,
        0,
    )


@pytest.mark.parametrize(("marker", "addmms"), [("forw*d", 4), ("aten::cross_entropy_loss", 2)])
def test_a_named_range_or_operator_is_a_step(profile, marker, addmms):
    run = profile("train_loop.py", options=["--step", marker, "--schedule", "wait=3,active=2"])
    assert (len(run.steps()), run.recorded_steps()) == (6, [3, 4])
    assert all(step["gap_us"] > 0 for step in run.steps()[1:])
    # The window runs from the begin of call 3 to the end of call 4.
    counts = run.counts()
    assert (counts["aten::cross_entropy_loss"], counts["aten::addmm"]) == (2, addmms)
    assert counts["Optimizer.step#SGD.step"] == 1


VIDEO_MODEL = """
class Base(torch.nn.Module):
    def forward(self, x):
        return x

class Denoiser(Base):
    @torch.no_grad()
    def forward(self, x, level=0, *, scale=1):
        if level == 5:
            raise ValueError("planned")
        for _ in range(level + 1):
            x = super().forward(x).sin()
        return x * scale

def helper(x):
    return x.erf()
"""


@pytest.mark.every_torch
def test_each_call_of_a_function_that_is_imported_late_is_a_step(tmp_path):
    script(tmp_path, VIDEO_MODEL, "video.py")
    source = """
        x = torch.ones(4)
        import inspect, video
        denoise = video.Denoiser().forward
        for level in range(7):
            try:
                denoise(x, level)
            except ValueError as error:
                print(error)
            x.cos()
        print(inspect.signature(denoise), sys.getprofile())
    """
    run = run_source(tmp_path, source, "--step", "py:video.Denoiser.forward", "--schedule", "wait=3,active=1")
    assert run.stdout == "planned\n(x, level=0, *, scale=1) None\n"
    assert (len(run.steps()), run.recorded_steps()) == (7, [3])
    assert (run.counts()["aten::sin"], run.counts()["aten::cos"]) == (4, 0)


@pytest.mark.every_torch
def test_a_marked_function_of_the_main_script_still_compiles_and_scripts(tmp_path):
    source = """
        def block(x):
            return x.sin() + 1
        graphs = []
        def backend(graph, inputs):
            graphs.append(graph)
            return graph.forward
        x = torch.ones(4)
        compiled = torch.compile(block, backend=backend, fullgraph=True)
        for _ in range(4):
            compiled(x)
        outer = torch.compile(lambda x: block(x) * 2, backend=backend, fullgraph=True)
        scripted = torch.jit.script(block) if hasattr(torch.jit, "script") else lambda x: x.sin() + 1
        print(outer(x).tolist() == (scripted(x) * 2).tolist(), len(graphs))
    """
    run = run_source(tmp_path, source, "--step", "py:program.block")
    assert (run.stdout, len(run.steps())) == ("True 2\n", 4)


@pytest.mark.parametrize("marker", ["froward", "py:train_loop.nothing"])
def test_a_marker_that_never_comes_is_named_with_others_that_did(profile, marker):
    run = profile("train_loop.py", options=["--step", marker, "--schedule", "active=2"])
    assert f"The marker '{marker}' was never seen" in run.notices[0]
    assert "'forward' (6x)" in run.notices[0]
    assert run.counts()["aten::addmm"] == 12


def test_a_helpers_ranges_are_not_steps(tmp_path):
    run = launch(tmp_path, PYTHON, WORKLOADS / "slow_loader.py")
    assert Counter(step["recorded"] for step in run.steps()) == {True: 12}
    assert run.notices == []


def test_calls_from_before_a_range_became_the_marker_keep_their_own_threads(tmp_path):
    source = """
        import threading
        began, both_inside, may_end = threading.Event(), threading.Event(), threading.Event()
        def serve():
            began.wait()
            with record_function("request"):
                both_inside.set()
                may_end.wait()
        other = threading.Thread(target=serve)
        other.start()
        with record_function("request"):
            began.set()
            both_inside.wait()
        may_end.set()
        other.join()
    """
    run = run_source(tmp_path, source, "--schedule=all")
    places = [(span["tid"], span["ts"], span["dur"]) for span in run.spans("request")]
    steps = [(span["tid"], span["ts"], span["dur"]) for span in filter(is_step, run.spans())]
    assert sorted(steps) == sorted(places)
    assert len({tid for tid, _, _ in steps}) == 2
