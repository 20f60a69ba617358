"""Each operator is tied to the line and module that called it, and working is told from waiting."""

import json
import shutil

import pytest
from harness import BUILD, PYTHON, ROOT, execute, launch, script

TRAINER = BUILD / "examples/trainer"

# `here` notes what Python itself says of the line, and each line has one operator.
CALLS = """
    import asyncio, collections, gc, json, threading, weakref
    x = torch.ones(1)
    expected = collections.Counter()
    def here():
        frame = sys._getframe(1)
        name = os.fsencode(frame.f_code.co_filename).decode(errors="replace")
        expected[f"{name}:{frame.f_lineno}"] += 1
        return x
    def generator():
        yield here().sin()
        yield here().cos()
    class Made:
        def __init__(self):
            here().sin()
        @property
        def value(self):
            return here() + x
    async def task():
        await asyncio.sleep(0)
        here().sin()
    def deep(depth):
        return deep(depth - 1) if depth else here().sin()
    class Custom(torch.autograd.Function):
        @staticmethod
        def forward(ctx, value):
            return here().sin()
    for _ in range(100):  # until the interpreter has specialised the calls
        list(generator())
        Made().value
        [here().sin() for _ in range(2)]
        torch.nn.functional.relu(here())
        Custom.apply(here())
    asyncio.run(task())
    deep(300)
    thread = threading.Thread(target=lambda: here().sin())
    thread.start()
    thread.join()
    # Each piece of code is freed before the next is made, and so takes its address.
    for number in range(20):
        exec(compile("here().sin()", f"made{number}.py", "exec"))
        exec(compile("\\n" * number + "here().sin()", "same.py", "exec"))
    for name in "caf\\xe9.py", "\\u6a21\\u578b.py", "\\U0001f525.py", os.fsdecode(b"bad\\xff.py"):
        exec(compile("here().sin()", name, "exec"))

    nn = torch.nn
    class Net(nn.Module):
        def __init__(self, names):
            super().__init__()
            for name in names:
                self.add_module(name, nn.Tanh())
            self.loose = [nn.Sigmoid()]
        def forward(self, value):
            return self.loose[0](next(self.children())(value))
    class Wrapper(nn.Module):
        def __init__(self):
            super().__init__()
            self.blocks = nn.ModuleList([nn.ReLU()])
        def generate(self, value):
            return self.blocks[0](value)
    gc.disable()
    for names in "ab", "ba", "ca":
        net = Net(names)
        net(x)
        gone = weakref.ref(net)
        del net
        assert gone() is None
    teacher, student = Net("t"), Net("s")
    teacher(x), student(x), Wrapper().generate(x)

    with record_function("asleep"):
        time.sleep(0.2)
    for _ in range(2):
        with record_function("step"):
            time.sleep(0.05)
            with record_function("busy"):
                until = time.thread_time() + 0.05
                while time.thread_time() < until:
                    pass
    print(json.dumps(expected))
"""


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    run = launch(folder, PYTHON, script(folder, CALLS), options=["--step=step", "--schedule=all"])
    assert (run.status, run.notices) == (0, []), run.stderr
    return run


@pytest.mark.every_torch
def test_lines_modules_and_waiting_are_what_python_says(calls):
    expected = json.loads(calls.stdout)
    lines = {f"{row['file']}:{row['line']}": row["count"] for row in calls.summary["lines"]}
    assert len(expected) == 11 + 2 * 20 + 4
    assert {place: lines.get(place) for place in expected} == expected

    modules = {(row["model"], row["path"], row["type"]) for row in calls.summary["modules"]}
    assert modules == {
        *(("Net", name, "Tanh") for name in "abct"),
        ("Net#2", "s", "Tanh"),
        *((model, "", "Net") for model in ("Net", "Net#2")),
        *((model, "<Sigmoid>", "Sigmoid") for model in ("Net", "Net#2")),
        ("Wrapper", "", "Wrapper"),
        ("Wrapper", "blocks", "ModuleList"),
        ("Wrapper", "blocks.0", "ReLU"),
    }

    # Only bounds that hold however busy the machine is.
    asleep, busy = calls.op("asleep"), calls.op("busy")
    assert asleep["waiting_us"] > 190_000 > 50_000 > asleep["cpu_us"]
    assert 150_000 > busy["cpu_us"] > 99_000
    assert busy["cpu_us"] + busy["waiting_us"] == pytest.approx(busy["total_us"])
    assert [(step["cpu_us"] > 49_000, step["waiting_us"] > 45_000) for step in calls.steps()] == [
        (True,) * 2
    ] * 2
    assert calls.op("aten::sin")["cpu_us"] is None


@pytest.mark.every_torch
def test_a_call_from_the_same_place_follows_its_module_to_a_new_path(tmp_path):
    program = """
        x = torch.ones(1)
        layer = torch.nn.Tanh()
        for turn in range(5):
            layer(x)
            if turn == 2:
                model = torch.nn.Sequential(torch.nn.ReLU())
                model.add_module("adopted", layer)
                model(x)
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, program), options=["--schedule=all"])
    modules = [call["args"]["Module"] for call in run.spans("aten::tanh")]
    assert modules == ["Tanh"] * 3 + ["Sequential.adopted"] * 3


def test_a_forked_child_has_its_lines_where_its_parent_had_run_the_same(tmp_path):
    program = """
        x = torch.ones(1)
        for turn in range(5):
            x.sin()
            if turn == 2:
                child = os.fork()
        if child:
            os.waitpid(child, 0)
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, program), options=["--schedule=all"])
    assert {row["line"]: row["count"] for row in run.summary["lines"]} == {4: 1, 6: 5 + 2}


def test_shapes_and_stacks_can_be_switched_off(tmp_path):
    run = launch(tmp_path, TRAINER, "3", options=["--shapes=off", "--stack=off"])
    assert (run.summary["lines"], run.op("aten::addmm")["flops"], run.op("aten::addmm")["count"]) == (
        [],
        None,
        6,
    )
    assert not any("Input Dims" in span["args"] for span in run.spans())


def trainers_line(text):
    [number] = [n for n, line in enumerate((ROOT / "examples/trainer.cpp").open(), 1) if text in line]
    return number


def test_a_cpp_program_gets_its_lines_or_without_debug_information_its_functions(tmp_path):
    run = launch(tmp_path, TRAINER, "10")
    lines = {row["line"]: row for row in run.summary["lines"]}
    assert {row["file"].rsplit("/")[-1] for row in lines.values()} == {"trainer.cpp"}
    assert lines[trainers_line("torch::mse_loss")]["count"] == 10 * 3  # sin, sum and the loss
    forward = lines[trainers_line("torch::relu")]
    assert (forward["function"], forward["backward_count"] > 0) == (
        "Network::forward(at::Tensor const&)",
        True,
    )
    assert trainers_line("optimizer.step") in lines

    stripped = shutil.copy(TRAINER, tmp_path)
    assert execute("strip", "--strip-debug", stripped).returncode == 0
    run = launch(tmp_path, stripped, "10")
    assert {(row["file"], row["function"]) for row in run.summary["lines"]} == {
        (stripped, name) for name in ("main", "Network::Network()", "Network::forward(at::Tensor const&)")
    }

    (tmp_path / "trainer").touch()
    assert "has changed" not in execute(BUILD / "bin/torchprof", "report", cwd=tmp_path).stderr
    for kept in run.folder.glob("recording/quotes.*"):
        kept.unlink()
    assert "has changed since the run" in execute(BUILD / "bin/torchprof", "report", cwd=tmp_path).stderr
