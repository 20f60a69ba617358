"""A function that torchprof watches looks, pickles and behaves as it does unprofiled."""

import pytest
from harness import CACHE, PYTHON, execute, launch, script

pytestmark = pytest.mark.every_torch


def unchanged_with_marker(tmp_path, source, marker, *options):
    program = script(tmp_path, source)
    env = {"PYTHONPATH": CACHE / "third-party"}
    plain = execute(PYTHON, program, env=env)
    assert plain.returncode == 0, plain.stderr
    run = launch(tmp_path, PYTHON, program, options=["--quiet=on", f"--step=py:{marker}", *options], env=env)
    # On a free-threaded Python, Triton ends by listing the addresses of objects that it has leaked.
    errors, plain_errors = (text.split("nanobind: leaked")[0] for text in (run.stderr, plain.stderr))
    assert (run.status, run.stdout, errors) == (0, plain.stdout, plain_errors)
    return run


def test_a_marked_function_keeps_its_code_defaults_frames_and_pickles(tmp_path):
    source = """
        import cloudpickle, dill, inspect, pickle, traceback, warnings
        def step(x, scale=1.0, *, fail=False):
            warnings.warn("old argument", DeprecationWarning, stacklevel=2)
            if fail:
                raise ValueError(sys._getframe(1).f_code.co_name)
            return (x * scale).sum().item()
        code, names = step.__code__, set(globals())
        x = torch.ones(2)
        print(step(x), step.__code__ is code, vars(step), sorted(set(globals()) - names))
        print(inspect.getfullargspec(step), inspect.getsource(step))
        step.__defaults__ = (3.0,)
        print(step(x))
        try:
            step(x, fail=True)
        except ValueError:
            print(traceback.format_exc())
        # dill cannot pickle a function on Python 3.15.
        for module in pickle, cloudpickle, dill if sys.version_info < (3, 15) else cloudpickle:
            print(module.loads(module.dumps(step))(x))
        step.__code__ = (lambda x, scale, *, fail: "reloaded").__code__
        print(step(x))
    """
    run = unchanged_with_marker(tmp_path, source, "__main__.step")
    # The copies that cloudpickle and dill make are other functions.
    assert len(run.steps()) == 5


def test_the_call_that_was_under_way_ends_when_it_returns_even_beside_cprofile(tmp_path):
    source = """
        import cProfile, weakref
        profile = cProfile.Profile()
        def step():
            x = torch.ones(8, 8)
            with profile:
                x @ x
            return weakref.ref(x)
        for _ in range(10):
            print(step()(), sys.getprofile())
            torch.ones(1).cos()
    """
    run = unchanged_with_marker(tmp_path, source, "__main__.step")
    assert len(run.steps()) == 10
    first = run.spans("py:__main__.step")[0]
    assert run.spans("aten::mm")[0]["ts"] < first["ts"] + first["dur"] < run.spans("aten::cos")[0]["ts"]


def test_a_first_call_whose_frame_is_kept_ends_at_the_next_call(tmp_path):
    source = """
        kept = []
        def step():
            torch.ones(1)
            kept.append(sys._getframe())
        for _ in range(3):
            step()
    """
    run = unchanged_with_marker(tmp_path, source, "__main__.step")
    assert len(run.steps()) == 3
    assert run.summary["processes"][0]["open_spans"] == []


def test_the_search_for_a_marker_runs_none_of_the_programs_code(tmp_path):
    source = """
        calls = []
        class Model(torch.nn.Module):
            def __getattr__(self, name):
                calls.append(name)
                return super().__getattr__(name)
            @property
            def __class__(self):
                calls.append("class")
                return Model
        class Trainer:
            @property
            def model(self):
                global calls
                calls += ["model"]
                return model
        model, trainer = Model(), Trainer()
        calls.clear()
        sys.addaudithook(lambda event, _: event == "object.__getattr__" and calls.append(event))
        for _ in range(5):
            torch.ones(1)
        print(calls)
    """
    for marker in "__main__.model.misspelt", "__main__.trainer.model.misspelt":
        assert unchanged_with_marker(tmp_path, source, marker).stdout == "[]\n"


def test_a_marker_is_found_through_properties_submodules_and_wrappers(tmp_path):
    source = """
        class Encoder(torch.nn.Module):
            def forward(self, x):
                return x.sin()
        class Wrapper:
            def __init__(self, wrapped):
                self.wrapped = wrapped
            def __getattr__(self, name):
                return getattr(self.wrapped, name)
        class Trainer:
            @property
            def model(self):
                return self._model
        trainer = Trainer()
        trainer._model = Wrapper(torch.nn.ModuleDict({"encoder": Encoder()}))
        for _ in range(3):
            trainer.model.encoder(torch.ones(1))
    """
    run = unchanged_with_marker(tmp_path, source, "__main__.trainer.model.encoder.forward")
    assert len(run.steps()) == 3


def test_a_missing_marker_swallows_no_exception_of_a_signal_handler(tmp_path):
    source = """
        import signal
        model, x = torch.nn.ReLU(), torch.ones(1)
        raised = caught = 0
        def interrupt(*_):
            global raised
            raised += 1
            raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, interrupt)
        def spin(attempt):  # Python 3.13 leaves a loop's last jump outside a `try` of the same function.
            signal.setitimer(signal.ITIMER_REAL, 0.001)
            while raised < attempt:
                x.neg_()
        for attempt in range(1, 201):
            try:
                spin(attempt)
            except KeyboardInterrupt:
                caught += 1
        print(caught)
    """
    assert unchanged_with_marker(tmp_path, source, "__main__.model.training_step").stdout == "200\n"


def test_a_marker_does_not_limit_how_deep_the_program_may_recurse(tmp_path):
    source = """
        sys.setrecursionlimit(1_000_000)
        def descend(levels):
            return levels and 1 + descend(levels - 1)
        def step():
            return torch.ones(1)
        step()
        # Before 3.11, Python itself recurses on the C stack.
        print(descend(300_000 if sys.version_info >= (3, 11) else 1000))
        step()
        step()
    """
    assert len(unchanged_with_marker(tmp_path, source, "__main__.step").steps()) == 3


def test_the_functions_that_compile_stay_the_same_objects(tmp_path):
    source = """
        import inspect, pickle
        from torch._dynamo import convert_frame
        from torch._inductor import compile_fx
        def functions():
            return convert_frame._compile, compile_fx.fx_codegen_and_compile
        before = functions()
        torch.ones(1)
        print(functions() == before)
        for function in functions():
            print(type(function), list(inspect.signature(function).parameters), pickle.dumps(function))
    """
    assert unchanged_with_marker(tmp_path, source, "__main__.functions").stdout.startswith("True\n")
