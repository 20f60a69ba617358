"""Several hosts record one run in one folder, and no step is lost, however and whenever each of them ends.

A host is a UTS namespace with a spool of its own. Rank N runs on nodeN.
"""

import contextlib
import itertools
import os
import shlex
import signal
import subprocess

import pytest
from harness import (
    BUILD,
    LAUNCHER,
    LIBRARY,
    STEPPER,
    Run,
    environment,
    execute,
    install_with_renderer,
    launch,
    need_namespaces,
    on_host,
    runs_in,
    torchprof,
    wait_until,
)

STARTERS = {"launcher": [LAUNCHER], "library": ["env", f"LD_PRELOAD={LIBRARY}"]}
either_way = pytest.mark.parametrize("how", STARTERS)


class Node:
    def __init__(self, cwd, rank, starter, env):
        self.cwd, self.name = cwd, f"node{rank}"
        (cwd / self.name).mkdir(exist_ok=True)
        settings = {"RUN": "job", "STEP": "step", "SCHEDULE": "all", "SPOOL": cwd / self.name}
        env = {f"TORCHPROF_{name}": value for name, value in settings.items()} | {"RANK": rank} | env
        self.process = subprocess.Popen(
            on_host(self.name, *starter, STEPPER),
            cwd=cwd,
            env=environment(**env),
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
            text=True,
            start_new_session=True,
        )

    def advance(self, steps):
        print(steps, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def torchprof(self, *arguments):
        return execute(*on_host(self.name, BUILD / "bin/torchprof", *arguments), cwd=self.cwd)

    def begin_ending(self):
        self.process.stdin.close()

    def end(self):
        self.begin_ending()
        errors = self.process.stderr.read()
        assert self.process.wait(120) == 0, errors

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


@pytest.fixture
def start_nodes(tmp_path):
    """Starts a node for each starter, and has each run 3 steps."""
    need_namespaces()
    started = []

    def start(*starters, env=None):
        envs = env or [{}] * len(starters)
        nodes = [Node(tmp_path, rank, *both) for rank, both in enumerate(zip(starters, envs, strict=True))]
        started.extend(nodes)
        for node in nodes:
            node.advance(3)
        return nodes

    yield start
    for node in started:
        node.kill()


def job(cwd):
    return Run(cwd / "torchprof-out/job")


def steps_by_rank(run):
    ranks = [row["rank"] for row in run.summary["ranks"]]
    assert all(run.counts(rank)["aten::neg_"] == len(run.steps(rank)) for rank in ranks)
    return {rank: len(run.steps(rank)) for rank in ranks}


def states(run):
    return {row["host"]: row["state"] for row in run.summary["processes"]}


def check_complete(cwd, steps):
    run = job(cwd)
    assert steps_by_rank(run) == dict(enumerate(steps))
    assert list(states(run).values()) == ["finished"] * len(steps)
    # The program has no collectives, so the hosts' clocks cannot be aligned.
    assert [notice for notice in run.notices if "on the host's own clock" not in notice] == []
    assert "unfinished" not in [finding["id"] for finding in run.summary["findings"]]
    assert len(run.traces) == len(list(run.folder.glob("recording/*.tprec"))) == len(steps)
    assert [*cwd.glob("node*/*"), *run.folder.glob("**/*.draft"), *run.folder.glob("**/*.spool")] == []


@either_way
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_every_order_of_ending_after_reports_in_mid_run(tmp_path, start_nodes, how, order):
    nodes = start_nodes(*[STARTERS[how]] * 3)
    for node in nodes:
        assert node.torchprof("report").returncode == 0
    for rank in order:
        nodes[rank].advance(97 + rank)
        nodes[rank].end()
        assert steps_by_rank(job(tmp_path))[rank] == 100 + rank
    check_complete(tmp_path, [100, 101, 102])


@either_way
def test_a_healthy_rank_on_another_host_is_not_called_dead(tmp_path, start_nodes, how):
    first, second = start_nodes(*[STARTERS[how]] * 2)
    second.torchprof("report")
    first.end()
    run = job(tmp_path)
    assert states(run) == {"node0": "finished", "node1": "unknown"}
    assert [(row["running"], row["ending"]) for row in run.summary["processes"]][1] == (None, None)
    assert [finding for finding in run.summary["findings"] if finding["id"] == "unfinished"] == []
    assert "on another host, as last seen" in first.torchprof("status").stdout


def test_a_host_that_has_copied_nothing_is_named(tmp_path, start_nodes):
    first, _ = start_nodes(*[STARTERS["launcher"]] * 2)
    first.end()
    assert any("recorded on node1 is still in a local spool" in notice for notice in job(tmp_path).notices)


@either_way
def test_a_killed_node_keeps_its_steps_in_its_spool(tmp_path, start_nodes, how):
    first, second = start_nodes(*[STARTERS[how]] * 2)
    second.torchprof("report")
    second.advance(40)
    second.kill()
    first.advance(97)
    first.end()
    assert steps_by_rank(job(tmp_path)) == {0: 100, 1: 3}
    assert second.torchprof("report").returncode == 0
    run = job(tmp_path)
    assert (steps_by_rank(run), states(run)) == ({0: 100, 1: 43}, {"node0": "finished", "node1": "vanished"})
    assert [finding["rank"] for finding in run.summary["findings"] if finding["id"] == "unfinished"] == [1]


@pytest.fixture
def without_shared_locks(tmp_path):
    """The starters of an installation whose renderers' locks do not keep each other out."""
    odd = f"LD_PRELOAD={BUILD}/tests/libodd_file_system.so ODD_KIND=local-locks ODD_FOLDER=$PWD/torchprof-out"
    install_with_renderer(tmp_path / "install", f'{odd} exec {BUILD}/bin/torchprof "$@"')
    return {
        "launcher": [tmp_path / "install/bin/torchprof-run"],
        "library": ["env", f"LD_PRELOAD={tmp_path}/install/lib/libtorchprof.so"],
    }


@either_way
@pytest.mark.parametrize("locks", ["shared", "local"])
def test_four_nodes_that_end_together(tmp_path, start_nodes, without_shared_locks, how, locks):
    nodes = start_nodes(*[(STARTERS if locks == "shared" else without_shared_locks)[how]] * 4)
    for node in nodes:
        node.advance(2000)
    for node in nodes:
        node.begin_ending()
    for node in nodes:
        node.end()
    check_complete(tmp_path, [2003] * 4)


@pytest.fixture
def gate(tmp_path):
    """A file that holds up the renderer of a node that names it in ODD_GATE, for as long as it exists."""
    path = tmp_path / "gate"
    path.touch()
    return path


def end_while_overtaken(slow, quick, gate):
    """Ends both nodes. The slow node's report begins first and finishes last."""
    slow.begin_ending()
    wait_until(lambda: gate.stat().st_size)
    quick.end()
    gate.unlink()
    slow.end()


@either_way
def test_a_slow_nodes_report_does_not_replace_a_fuller_one(
    tmp_path, start_nodes, without_shared_locks, gate, how
):
    slow, quick = start_nodes(*[without_shared_locks[how]] * 2, env=[{"ODD_GATE": gate}, {}])
    end_while_overtaken(slow, quick, gate)
    check_complete(tmp_path, [3, 3])


def test_a_slow_node_reports_again_although_a_process_lingers_on_it(
    tmp_path, start_nodes, without_shared_locks, gate
):
    slow, quick = start_nodes(*[without_shared_locks["launcher"]] * 2, env=[{"ODD_GATE": gate}, {}])
    lingering = Node(tmp_path, 0, without_shared_locks["library"], {"RANK": 2})
    try:
        lingering.advance(1)
        end_while_overtaken(slow, quick, gate)
        assert steps_by_rank(job(tmp_path)) == {0: 3, 1: 3, 2: 1}
    finally:
        lingering.kill()


def test_a_finished_runs_name_starts_a_new_run_on_every_node(tmp_path, start_nodes):
    for steps in 10, 20:
        nodes = start_nodes(STARTERS["launcher"], STARTERS["library"])
        for node in nodes:
            node.advance(steps)
            node.end()
    check_complete(tmp_path, [23, 23])
    [_, earlier] = runs_in(tmp_path)
    assert steps_by_rank(Run(earlier)) == {0: 13, 1: 13}


@pytest.mark.parametrize("ranks", [{"RANK": 0}, {}], ids=["with a rank", "with none"])
def test_a_name_that_a_killed_node_still_holds_shows_the_new_command(tmp_path, start_nodes, ranks):
    [node] = start_nodes(STARTERS["launcher"], env=[{"RANK": ""} | ranks])
    node.torchprof("report")
    node.kill()
    run = launch(tmp_path, STEPPER, 20, options=["--run=job", "--step=step"], env=ranks)
    assert (run.loop()["steps"], "attempt 2 of 2" in run.notices[0]) == (20, True)


def test_two_steps_of_one_script_on_another_host_are_no_restart(tmp_path):
    need_namespaces()
    step = shlex.join(on_host("node1", "env", "RANK=0", STEPPER, 4))
    run = launch(tmp_path, "sh", "-c", f"{step}; {step}", options=["--schedule=all"])
    assert (run.counts()["aten::neg_"], run.notices) == (8, [])


def test_each_nodes_torchrun_counts_its_own_restarts(tmp_path):
    need_namespaces()

    node1 = shlex.join(on_host("node1", "env", "RANK=1", "TORCHELASTIC_RESTART_COUNT=1", STEPPER, 7))
    # node1 has restarted once before this rendezvous, so its count is always ahead of node0's.
    node0 = f"export RANK=0; for n in 0 1; do TORCHELASTIC_RESTART_COUNT=$n {STEPPER} $((n + 2)); done"
    launch(tmp_path, "sh", "-c", f"{node1}; {node0}", options=["--step=step", "--schedule=all"])
    assert torchprof("report", "--attempt=1", "-o", "first", cwd=tmp_path).returncode == 0
    assert steps_by_rank(Run(tmp_path / "first")) == {0: 2, 1: 7}


def test_hosts_that_share_a_spool_leave_each_others_recordings_alone(tmp_path, start_nodes):
    (tmp_path / "spool").mkdir()
    first, second = start_nodes(
        *[STARTERS["launcher"]] * 2, env=[{"TORCHPROF_SPOOL": tmp_path / "spool"}] * 2
    )
    first.end()
    assert states(job(tmp_path)) == {"node0": "finished"}
    second.advance(7)
    second.end()
    check_complete(tmp_path, [3, 10])


@pytest.mark.parametrize("namespaces", ["-Uru", "-Urupf --mount-proc"])
def test_a_job_that_the_launcher_starts_on_another_host_reports_from_there(tmp_path, namespaces):
    need_namespaces()
    (tmp_path / "spool").mkdir()
    command = "unshare", *namespaces.split(), "sh", "-c", f"hostname node1; {STEPPER} 7; true"
    run = launch(tmp_path, *command, options=["--spool=spool", "--step=step"])
    assert (steps_by_rank(run), states(run)) == ({0: 7}, {"node1": "finished"})
    assert len(runs_in(tmp_path)) == 1


def test_the_launcher_says_where_the_recording_of_a_killed_host_is(tmp_path):
    need_namespaces()
    (tmp_path / "spool").mkdir()
    # The shell becomes the program, so no process is left on that host to copy the recording.
    killed = "prlimit", "--cpu=1", "--core=0", STEPPER, 2 * 10**9
    run = launch(tmp_path, *on_host("node1", *killed), options=["--spool=spool", "--schedule=manual"])
    assert "there is no report yet. What was recorded on node1 is still in a local spool" in run.stderr


def test_two_reports_into_one_folder_at_once_are_whole(tmp_path):
    runs = {steps: launch(tmp_path, STEPPER, steps, options=["--schedule=all"]) for steps in (20_000, 30_000)}
    commands = [[BUILD / "bin/torchprof", "report", run.folder, "-o", "out"] for run in runs.values()] * 2
    renderers = [subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) for command in commands]
    assert [renderer.wait(120) for renderer in renderers] == [0] * 4
    out = Run(tmp_path / "out")
    assert out.summary["run"] == runs[out.counts()["step"]].folder.name
    assert f'"run":"{out.summary["run"]}"' in (out.folder / "report.html").read_text()
    assert torchprof("top", out.folder / out.summary["trace"]["file"]).returncode == 0
