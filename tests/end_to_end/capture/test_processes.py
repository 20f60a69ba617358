"""A job's processes end up in one report, and unrelated jobs never do."""

import json
import shutil
import sys
from collections import Counter

import pytest
from harness import (
    BUILD,
    LIBRARY,
    PYTHON,
    WORKLOADS,
    end,
    execute,
    launch,
    load_trace,
    nest,
    preload,
    runs_in,
    script,
)

TRAINER = BUILD / "examples/trainer"
either_way = pytest.mark.parametrize("start", [launch, preload])


@pytest.mark.every_torch
@either_way
def test_fork_subprocess_and_exec(start, tmp_path):
    run = start(tmp_path, PYTHON, WORKLOADS / "process_tree.py")
    assert (run.status, run.stdout) == (0, "shell\ndone\n")
    by_pid = {row["pid"]: Counter() for row in run.summary["processes"]}
    for span in run.spans():
        if span["name"] in ("aten::sin", "aten::cos", "aten::tan", "aten::erf"):
            by_pid[span["pid"]][span["name"]] += 1
    assert list(by_pid.values()) == [{"aten::sin": 3, "aten::tan": 11}, {"aten::cos": 5}, {"aten::erf": 7}]
    starts = [run.spans(f"aten::{name}")[0]["ts"] for name in ("sin", "cos", "erf", "tan")]
    assert starts == sorted(starts)
    assert len(runs_in(tmp_path)) == len(run.traces) == run.stderr.count("report:") == 1


@pytest.mark.every_torch
def test_dataloader_workers_are_in_their_parents_trace(profile):
    run = profile("slow_loader.py")
    main, *workers = (row["pid"] for row in run.summary["processes"])
    assert Counter(span["pid"] for span in run.spans("decode")) == dict.fromkeys(workers, 24)
    assert Counter(span["pid"] for span in run.spans("aten::addmm")) == {main: 24}
    assert min(span["dur"] for span in run.spans("decode")) >= 20_000


@pytest.mark.every_torch
def test_spawned_ranks_are_on_one_clock(profile):
    run = profile("ddp_slow_rank.py")
    for rank in 0, 1:
        for name in "DistributedDataParallel.forward", "Optimizer.step#SGD.step", "gloo:all_reduce":
            assert run.counts(rank)[name] == 10
    assert run.summary["command"].endswith("ddp_slow_rank.py")
    traces = [load_trace(path) for path in run.traces]
    assert sorted(trace["distributedInfo"]["rank"] for trace in traces) == [0, 1]
    # Neither rank can update its weights before the other has offered its gradients.
    pids = [row["pid"] for row in run.summary["ranks"]]
    for mine, other in pids, pids[::-1]:
        updates = [span for span in run.spans("Optimizer.step#SGD.step") if span["pid"] == mine]
        offers = [span for span in run.spans("c10d::allreduce_") if span["pid"] == other]
        assert all(offer["ts"] < update["ts"] for offer, update in zip(offers, updates, strict=True))
    assert len(nest(load_trace(run.folder / "merged.json.gz")["traceEvents"])) == len(run.spans())


@either_way
def test_torchrun_ranks_and_their_workers(start, tmp_path):
    source = """
        rank = int(os.environ["RANK"])
        for _ in range(rank + 1):
            torch.ones(1).sin()
        if os.fork() == 0:
            torch.ones(1).cos()
            os._exit(0)
        os.wait()
    """
    torchrun = "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"
    rendezvous = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"
    run = start(tmp_path, PYTHON, *torchrun, *rendezvous, script(tmp_path, source))
    assert [(run.counts(rank)["aten::sin"], run.counts(rank)["aten::cos"]) for rank in (0, 1)] == [
        (1, 1),
        (2, 1),
    ]
    assert len(runs_in(tmp_path)) == run.stderr.count("report:") == 1


def test_a_fork_inside_a_range_does_not_repeat_it(tmp_path):
    source = """
        with record_function("forking"):
            child = os.fork()
        torch.ones(1).sin()
        if child:
            os.wait()
    """
    run = preload(tmp_path, PYTHON, script(tmp_path, source))
    assert (run.counts()["forking"], run.counts()["aten::sin"]) == (1, 2)


def test_the_library_alone_is_enough(tmp_path):
    library = shutil.copy(LIBRARY, tmp_path)
    run = preload(tmp_path, TRAINER, "10", library=library, env={"PATH": "/nowhere"})
    assert (run.status, run.stdout) == (0, execute(TRAINER, "10").stdout)
    assert run.counts()["aten::addmm"] == run.counts()["AddmmBackward0"] == 20
    assert str(run.folder / "report.html") in run.stderr
    assert all(end(span) > span["ts"] for span in run.spans("aten::addmm"))


def test_an_installation_works_from_a_folder_with_a_space(tmp_path):
    prefix = tmp_path / "my tools"
    assert execute("cmake", "--install", BUILD, "--prefix", prefix).returncode == 0
    done = execute(prefix / "bin/torchprof-run", TRAINER, "1", cwd=tmp_path)
    assert (tmp_path / "torchprof-out/latest/report.html").exists(), done.stderr


@pytest.mark.parametrize("child_ends", ["os._exit(0)", "os.read(hold, 1)"])
def test_a_child_that_vanishes_or_lingers_does_not_cost_the_report(child_ends, tmp_path):
    source = f"""
        import os
        ready, tell = os.pipe()
        hold, _ = pipe = os.pipe()
        if os.fork() == 0:
            os.close(pipe[1])
            import torch
            torch.ones(1).sin()
            os.write(tell, b"!")
            {child_ends}
            os._exit(0)
        os.read(ready, 1)
    """
    run = preload(tmp_path, PYTHON, "-c", "if 1:" + source)
    assert run.counts()["aten::sin"] == 1


def test_commands_of_a_shell_that_carries_the_library_are_separate_runs(tmp_path):
    preload(tmp_path, "bash", "-c", f"{TRAINER} 1; {TRAINER} 1; true")
    preload(
        tmp_path, sys.executable, "-c", "import os; os.system('bash --norc -i')", input=f"{TRAINER} 1\n" * 2
    )
    assert [len(list(run.glob("recording/*.tprec"))) for run in runs_in(tmp_path)] == [1, 1, 1, 1]


def test_a_script_is_one_run_even_if_it_changes_folder(tmp_path):
    (tmp_path / "job.sh").write_text(f"{TRAINER} 1\ncd /\n{TRAINER} 2\ntrue\n")
    run = preload(tmp_path, "bash", "job.sh")
    assert run.counts()["aten::addmm"] == 6
    assert len(runs_in(tmp_path)) == 1


def test_tasks_of_a_slurm_step_share_a_run(tmp_path):
    for rank in 0, 1:
        step = {"SLURM_JOB_ID": 77, "SLURM_STEP_ID": 3, "SLURM_STEP_NUM_TASKS": 2, "SLURM_PROCID": rank}
        preload(tmp_path, TRAINER, "1", env=step)
    summary = json.loads((tmp_path / "torchprof-out/slurm-77.3/summary.json").read_text())
    assert [row["rank"] for row in summary["ranks"]] == [0, 1]
