"""A job can be looked at and steered while it runs."""

import contextlib
import fcntl
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import (
    BUILD,
    LAUNCHER,
    LIBRARY,
    PYTHON,
    Run,
    environment,
    execute,
    nest,
    script,
    torchprof,
    wait_until,
)

# For each number that it reads, it runs that many steps and then answers. A forked helper works in each.
OBEDIENT = """
    x = torch.ones(1)
    (requests, request), (answers, answer) = os.pipe(), os.pipe()
    if os.fork() == 0:
        os.close(request)
        while os.read(requests, 1):
            x.cos()
            os.write(answer, b"!")
        os._exit(0)
    for line in sys.stdin:
        for _ in range(int(line)):
            with record_function("step"):
                x.sin()
                os.write(request, b"!")
                os.read(answers, 1)
        print("done", flush=True)
    os.close(request)
    os.wait()  # a helper that is still leaving counts as running
"""


@contextlib.contextmanager
def job(folder, source, *options, launcher=(LAUNCHER,), env=None):
    command = [*launcher, *options, PYTHON, script(folder, source)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, cwd=folder, env=environment(**(env or {})), **pipes) as process:
        try:
            yield process
            process.communicate(timeout=120)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def advance(process, steps):
    print(steps, file=process.stdin, flush=True)
    assert process.stdout.readline() == "done\n"


def latest(folder):
    return Run((folder / "torchprof-out/latest").resolve())


@pytest.mark.parametrize(
    ("schedule", "orders", "wanted"),
    [
        ("manual", [["start"], ["stop"], ["start", "--steps", "2"]], [3, 4, 5, 9, 10]),
        ("all", [["stop"], ["start"], ["stop", "--steps", "2"]], [0, 1, 2, 6, 7, 8, 11]),
        ("wait=1,active=1", [["start", "--seconds", "999"], ["stop"], ["status"]], [1, 3, 4, 5]),
    ],
)
def test_start_and_stop_steer_a_process_and_its_helper(tmp_path, schedule, orders, wanted):
    with job(tmp_path, OBEDIENT, "--step=step", "--schedule", schedule) as process:
        advance(process, 3)
        for order in orders:
            assert torchprof(*order, cwd=tmp_path).returncode == 0
            advance(process, 3)
    run = latest(tmp_path)
    assert run.recorded_steps() == wanted
    assert run.counts()["aten::sin"] == run.counts()["aten::cos"] == len(wanted)
    done = torchprof("start", cwd=tmp_path)
    assert (done.returncode, "no process running" in done.stderr) == (1, True)


def test_only_the_owner_can_steer():
    if os.geteuid() != 0:
        pytest.skip("only root can act as another user")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        command = shutil.copy(BUILD / "bin/torchprof", folder)
        with job(folder, OBEDIENT, "--schedule=manual") as process:
            advance(process, 1)
            done = execute(command, "start", cwd=folder, user=65534)
            advance(process, 3)
        assert (done.returncode, "only the user who started" in done.stderr) == (1, True)
        assert latest(folder).recorded_steps() == []


def renderers_of(run):
    found = []
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if os.fsencode(run) in command.read_bytes().split(b"\0"):
                found.append(int(command.parent.name))
    return found


def test_a_closed_window_is_reported_at_the_lowest_priority_and_the_program_sees_no_child(tmp_path):
    source = """
        import signal
        signal.signal(signal.SIGCHLD, lambda *_: print("SIGCHLD", flush=True))
        for _ in range(4):
            with record_function("step"):
                torch.ones(1).sin()
        sys.stdin.readline()
        try:
            os.wait()
        except ChildProcessError:
            print("no child", flush=True)
    """
    settings = {"LD_PRELOAD": LIBRARY, "TORCHPROF_STEP": "step", "TORCHPROF_SCHEDULE": "wait=1,active=2"}
    folder = tmp_path / "torchprof-out/held"
    folder.mkdir(parents=True)
    # Renderers of one folder take turns, so this keeps the job's where it can be looked at.
    turn = os.open(folder, os.O_RDONLY)
    fcntl.flock(turn, fcntl.LOCK_EX)
    with job(tmp_path, source, launcher=(), env={**settings, "TORCHPROF_RUN": folder.name}) as process:
        [renderer] = wait_until(lambda: renderers_of(folder))
        wait_until(lambda: os.getpriority(os.PRIO_PROCESS, renderer) == 19, seconds=30)
        assert os.getpriority(os.PRIO_PROCESS, process.pid) == os.nice(0)
        os.close(turn)
        wait_until((tmp_path / "torchprof-out/latest/report.html").exists)
        run = latest(tmp_path)
        assert (run.recorded_steps(), run.summary["processes"][0]["running"]) == ([1, 2], True)
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "no child\n"
    assert latest(tmp_path).summary["processes"][0]["finished"]


def test_a_report_of_a_busy_job_is_one_instant(tmp_path):
    source = """
        x = torch.ones(1)
        while not os.path.exists("enough"):
            with record_function("step"):
                for _ in range(20):
                    x.neg_()
                time.sleep(0.001)
    """
    with job(tmp_path, source, "--schedule=all", "--step=step"):
        wait_until(lambda: "steps/s" in torchprof("status", cwd=tmp_path).stdout)
        for attempt in range(3):
            assert torchprof("report", "-o", str(attempt), cwd=tmp_path).returncode == 0
            run = Run(tmp_path / str(attempt))
            steps = len(run.steps())
            assert run.counts()["step"] in (steps, steps + 1)
            assert 20 * steps <= run.counts()["aten::neg_"] <= 20 * (steps + 1)
            assert {
                parent["name"] for span, parent in nest(run.exact_events) if span["name"] == "aten::neg_"
            } == {"step"}
            assert run.notices == []
        (tmp_path / "enough").touch()


@pytest.mark.every_torch
def test_status_names_the_rank_that_skipped_a_collective(tmp_path):
    source = """
        import torch.distributed as dist
        # Kept alive: PyTorch 2.4 can deadlock in destroy_process_group if gloo's thread frees a tensor.
        x = torch.ones(1)
        def train(rank):
            dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=2)
            for step in range(6):
                with record_function("step"):
                    while rank == 1 and step == 5 and not os.path.exists("go on"):
                        with record_function("checkpoint"):
                            time.sleep(0.5)
                    dist.all_reduce(x)
            dist.destroy_process_group()
        if __name__ == "__main__":
            torch.multiprocessing.spawn(train, nprocs=2)
    """

    def stuck():
        text = torchprof("status", cwd=tmp_path).stdout
        return text if "checkpoint" in text and "6 collectives" in text else None

    with job(tmp_path, source, "--schedule=manual", "--step=step"):
        text = wait_until(stuck)
        (tmp_path / "go on").touch()
    assert "rank 1 is missing from a collective: it has entered 5, and rank 0 has entered 6" in text
    assert len(re.findall(r"outside a window; in step 5 for .*, [\d.]+ steps/s", text)) == 2
    assert re.search(r"step \([\d.]+ \w+\) > checkpoint \([\d.]+ \w+\)", text)
