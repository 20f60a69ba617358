"""What a program can see of itself is the same, profiled or not, even while reports are being made."""

import json

import pytest
from harness import CACHE, LIBRARY, PYTHON, WORKLOADS, execute, need_namespaces, preload, script
from stress_support import check_unchanged, rounds

PROGRAM = PYTHON, WORKLOADS / "self_view.py"
THIRD_PARTY = {"PYTHONPATH": CACHE / "third-party"}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    done = execute(*PROGRAM, cwd=tmp_path_factory.mktemp("plain"), env=THIRD_PARTY)
    assert done.returncode == 0, done.stderr
    return done


@rounds(2, 12)
def test_children_descriptors_signals_warnings_signatures_and_pickles(tmp_path, plain, dice):
    env = dice.settings("wait=1,active=2,repeat=0") | {"TORCHPROF_STEP": "py:__main__.train_step"}
    run = dice.start()(tmp_path, *PROGRAM, "torchprof-out/latest/summary.json", env=env | THIRD_PARTY)
    assert json.loads(run.stdout) == json.loads(plain.stdout)
    check_unchanged(run, plain)
    assert run.loop()["marker"].endswith("train_step") and run.recorded_steps()


def test_as_pid_1_the_renderer_shares_no_memory_and_leaves_no_zombie(tmp_path):
    need_namespaces()
    source = """
        import psutil
        me, seen, ballast = psutil.Process(), set(), torch.ones(1 << 26)
        def children():
            try:
                return [(child.name(), child.memory_info().rss) for child in me.children(recursive=True)]
            except psutil.Error:
                return children()
        for _ in range(4):
            with record_function("step"):
                torch.ones(1).sin()
        while not os.path.exists("torchprof-out/latest/report.html"):
            seen.update(children())
        assert all(name == "torchprof" and size < ballast.nbytes / 2 for name, size in seen), seen
        deadline = time.monotonic() + 60
        while children() and time.monotonic() < deadline:
            time.sleep(0.01)
        print(os.getpid(), children())
    """
    as_pid_1 = "unshare", "-Urpf", "--mount-proc", "env", f"LD_PRELOAD={LIBRARY}"
    env = {"TORCHPROF_STEP": "step", "TORCHPROF_SCHEDULE": "wait=1,active=2", **THIRD_PARTY}
    run = preload(tmp_path, *as_pid_1, PYTHON, script(tmp_path, source), library="", env=env)
    assert (run.status, run.stdout) == (0, "1 []\n"), run.stderr
    assert run.recorded_steps() == [1, 2]
