"""A restarted job's report is of its latest attempt, and a reused name's is of the latest command."""

import re
import subprocess
import uuid

import pytest
from harness import (
    LAUNCHER,
    PYTHON,
    STEPPER,
    Run,
    environment,
    launch,
    preload,
    runs_in,
    script,
    torchprof,
)

either_way = pytest.mark.parametrize("start", [launch, preload])
TORCHRUN = PYTHON, "-m", "torch.distributed.run", "--local-addr=127.0.0.1", "--rdzv-backend=c10d"
TORCHRUN += ("--rdzv-endpoint=127.0.0.1:0",)
STEPS = {"TORCHPROF_STEP": "step"}


@either_way
def test_after_an_elastic_restart_the_headline_is_the_latest_attempts(tmp_path, start):
    source = """
        rank, restarts = int(os.environ["RANK"]), int(os.environ["TORCHELASTIC_RESTART_COUNT"])
        for _ in range(30 if restarts else 4):
            with record_function("step"):
                torch.ones(1).sin()
        open(f"stepped{rank}", "w").close()
        while not restarts:
            if rank == 1 and os.path.exists("stepped0"):
                sys.exit(7)
            time.sleep(0.05)
    """
    options = "--nproc-per-node=2", "--max-restarts=1"
    run = start(tmp_path, *TORCHRUN, *options, script(tmp_path, source), env=STEPS)
    assert [(run.loop(rank)["steps"], run.counts(rank)["aten::sin"]) for rank in (0, 1)] == [(30, 30)] * 2
    assert [row["state"] for row in run.summary["processes"]] == ["finished"] * 2
    assert "unfinished" not in [finding["id"] for finding in run.summary["findings"]]
    [notice] = run.notices
    assert "This report shows attempt 2 of 2." in notice
    assert "rank 1 exited with status 7 after 4 steps" in notice
    assert "rank 0 ended without an orderly exit after 4 steps" in notice
    assert len(run.traces) == 2

    assert torchprof("report", "--attempt=1", "-o", "first", cwd=tmp_path).returncode == 0
    assert [Run(tmp_path / "first").loop(rank)["steps"] for rank in (0, 1)] == [4, 4]
    missing = torchprof("report", "--attempt=3", "-o", "third", cwd=tmp_path)
    assert (missing.returncode, "has no attempt 3: it has 1 to 2" in missing.stderr) == (1, True)


def test_a_script_that_retries_a_crashed_command_shows_the_retry(tmp_path):
    source = """
        retry = os.path.exists("crashed")
        for _ in range(9 if retry else 2):
            with record_function("step"):
                torch.ones(1).sin()
        open("crashed", "w").close()
        retry or os.abort()
    """
    line = f"ulimit -c 0; until {PYTHON} {script(tmp_path, source)}; do :; done"
    run = launch(tmp_path, "sh", "-c", line, env=STEPS)
    assert (run.loop()["steps"], run.counts()["aten::sin"]) == (9, 9)
    assert "In attempt 1, the job ended without an orderly exit after 2 steps." in run.notices[0]


def test_a_retry_may_have_other_arguments_and_a_wrapper(tmp_path):
    source = """
        retry = "--resume" in sys.argv
        for _ in range(9 if retry else 2):
            with record_function("step"):
                torch.ones(1).sin()
        sys.exit(0 if retry else 3)
    """
    command = f"timeout 100 {PYTHON} {script(tmp_path, source)}"
    run = launch(tmp_path, "sh", "-c", f"{command} || {command} --resume", env=STEPS)
    assert run.loop()["steps"] == 9
    assert "In attempt 1, the job exited with status 3 after 2 steps." in run.notices[0]


def test_a_pool_that_kills_its_workers_is_no_restart(tmp_path):
    source = """
        import multiprocessing

        def train(fold):
            for _ in range(3):
                with record_function("step"):
                    torch.ones(1).sin()

        if __name__ == "__main__":
            for fold in range(2):
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    pool.apply(train, [fold])
                    pool.apply_async(time.sleep, [100])
                    time.sleep(0.2)
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source), options=["--schedule=all"], env=STEPS)
    assert run.counts()["aten::sin"] == 6
    assert not any("restarted" in notice for notice in run.notices)


def test_killed_processes_that_ran_side_by_side_are_no_restart(tmp_path):
    source = """
        me, other = sys.argv[1:]
        def wait_for(name):
            while not os.path.exists(name):
                time.sleep(0.01)
        me == "first" or wait_for("first")
        torch.ones(1).sin()
        open(me, "w").close()
        wait_for(other)
        torch.ones(1).sin()
        os.kill(os.getpid(), 9)
    """
    command = f"{PYTHON} {script(tmp_path, source)}"
    line = f"{command} first second & {command} second first & wait"
    run = launch(tmp_path, "sh", "-c", line, options=["--schedule=all"])
    assert run.counts()["aten::sin"] == 4
    assert not any("restarted" in notice for notice in run.notices)


def test_a_script_that_runs_one_command_twice_has_one_attempt(tmp_path):
    run = launch(tmp_path, "sh", "-c", f"{STEPPER} 2; {STEPPER} 2", options=["--schedule=all"])
    assert (run.counts()["aten::neg_"], run.notices) == (4, [])


@either_way
def test_a_finished_runs_name_starts_a_new_run_and_the_old_one_is_kept(tmp_path, start):
    for steps in 11, 22, 33:
        run = start(tmp_path, STEPPER, steps, env=STEPS | {"TORCHPROF_RUN": "exp"})
        assert (run.folder.name, run.loop()["steps"], run.notices) == ("exp", steps, [])
        assert f"{steps} steps" in run.stderr
    earlier = runs_in(tmp_path)[1:]
    assert all(re.fullmatch(r"exp\.\d{8}-\d{6}-\w{4}", path.name) for path in earlier)
    assert all(torchprof("report", path).returncode == 0 for path in earlier)
    assert sorted(Run(path).loop()["steps"] for path in earlier) == [11, 22]


@either_way
def test_a_command_that_records_nothing_does_not_print_the_old_runs_figures(tmp_path, start):
    env = STEPS | {"TORCHPROF_RUN": "exp"}
    start(tmp_path, STEPPER, 11, env=env)
    assert "11 steps" not in start(tmp_path, "true", env=env).stderr
    assert Run((tmp_path / "torchprof-out/latest").resolve()).loop()["steps"] == 11


def test_commands_that_overlap_in_time_share_their_run(tmp_path):
    env = STEPS | {"TORCHPROF_RUN": "exp"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [LAUNCHER, STEPPER], cwd=tmp_path, env=environment(**env, RANK=0), **pipes
    ) as first:
        print(3, file=first.stdin, flush=True)
        first.stdout.readline()
        for rank in 1, 2:
            launch(tmp_path, STEPPER, 5, env=env | {"RANK": rank})
    [folder] = runs_in(tmp_path)
    assert [Run(folder).loop(rank)["steps"] for rank in range(3)] == [3, 5, 5]


@either_way
def test_torchruns_id_names_the_run(tmp_path, start):
    job = uuid.uuid4()
    run = start(tmp_path, *TORCHRUN, f"--rdzv-id={job}", "--no-python", STEPPER, 3, env=STEPS)
    assert (run.folder.name, run.loop()["steps"]) == (f"torchrun-{job}", 3)


def test_torchruns_nodes_are_named_by_where_they_meet(tmp_path):
    (tmp_path / "torchrun").write_text(f"#!/bin/sh\n{STEPPER} 1\n")
    (tmp_path / "torchrun").chmod(0o755)

    def name(node, port):
        options = "--nnodes=2", f"--node-rank={node}", "--master-addr", "node0", f"--master_port={port}"
        return launch(tmp_path, "./torchrun", *options, "train.py", env=STEPS).folder.name

    assert name(0, 29500) == name(1, 29500) != name(0, 29501)
