"""No fault of the renderer reaches the program, or keeps its pipes open for good."""

import os
import shutil
import signal
import subprocess

import pytest
from harness import BUILD, Run, environment, execute, wait_until
from stress_support import JOB, check_unchanged, reported, rounds, unprofiled

WORK = JOB, "meanwhile", 3000, 1, "true"
HANG = "#!/bin/sh\necho $$ >hanging\nexec sleep 999\n"
either_way = pytest.mark.parametrize("how", ["launcher", "library"])


def installed(folder, how, renderer):
    """Returns the words that profile a command with an installation that has this for its `torchprof`."""
    for part in "bin/torchprof-run", "lib/libtorchprof.so":
        (folder / part).parent.mkdir()
        shutil.copy(BUILD / part, folder / part)
    if renderer is not None:
        (folder / "bin/torchprof").write_bytes(renderer if isinstance(renderer, bytes) else renderer.encode())
        (folder / "bin/torchprof").chmod(0o755)
    preloading = "sh", "-c", f'LD_PRELOAD=$LD_PRELOAD:{folder}/lib/libtorchprof.so exec "$@"', "sh"
    return (folder / "bin/torchprof-run",) if how == "launcher" else preloading


def run_with(folder, how, renderer, command=WORK, **env):
    """Returns only once nothing holds the program's standard output or error."""
    words = installed(folder, how, renderer)
    return Run.latest(folder, execute(*words, *command, cwd=folder, env={"TORCHPROF_QUIET": "on", **env}))


def check_recording_is_kept(run):
    assert reported(run.folder).counts()["worker"] == 9000


@pytest.mark.slow
def test_a_renderer_that_outlives_the_program_and_hangs_ends_after_two_real_minutes(tmp_path):
    run = run_with(tmp_path, "library", HANG, (JOB, "leave", 1000))
    check_unchanged(run, unprofiled(JOB, "leave", 1000), lines=1)
    assert reported(run.folder).counts()["main"] == 100


@either_way
def test_a_missing_renderer(tmp_path, how):
    run = run_with(tmp_path, how, None)
    check_unchanged(run, unprofiled(*WORK), lines=1)
    if how == "library":  # it carries a copy
        assert (run.stderr, run.counts()["worker"]) == ("", 9000)
    else:
        assert f"run `torchprof report {run.folder}` to make the report" in run.stderr
        check_recording_is_kept(run)


@rounds(5, 20)
def test_a_renderer_that_crashes_at_any_moment(tmp_path, dice):
    real = BUILD / "bin/torchprof"
    name, delay = dice.choice(["KILL", "SEGV", "ABRT", "BUS"]), dice.spread(1, 50) / 1000
    renderer = dice.in_turn(
        *[f'#!/bin/sh\nulimit -c 0\n(sleep {delay}; kill -{name} $$) 2>&- &\nexec {real} "$@"\n'] * 3,
        real.read_bytes()[: dice.spread(10, 500_000)],
        "#!/bin/sh\necho noise\nexit 9\n",
    )
    run = run_with(tmp_path, dice.in_turn("launcher", "library"), renderer)
    check_unchanged(run, unprofiled(*WORK), lines=1)
    assert run.stderr or run.counts()["worker"] == 9000
    check_recording_is_kept(run)
    assert [path.name.endswith(".pt.trace.json.gz") for path in run.traces] == [True]


@either_way
def test_a_renderer_that_hangs_is_ended_at_the_deadline(tmp_path, how):
    run = run_with(tmp_path, how, HANG, LD_PRELOAD=BUILD / "tests/libhasty_clock.so")
    check_unchanged(run, unprofiled(*WORK), lines=1)
    assert f"run `torchprof report {run.folder}` to make the report" in run.stderr
    check_recording_is_kept(run)


def test_a_signal_ends_the_launchers_wait_and_the_status_is_still_the_programs(tmp_path):
    words = [str(word) for word in (*installed(tmp_path, "launcher", HANG), *WORK)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, cwd=tmp_path, env=environment(), **pipes) as launcher:
        wait_until((tmp_path / "hanging").exists)
        os.kill(launcher.pid, signal.SIGTERM)
        output = launcher.communicate(timeout=120)
    check_unchanged(Run(tmp_path, launcher.returncode, *output), unprofiled(*WORK), lines=1)
