"""The disk fills, or the output folder goes, at any moment, while threads record and before a fork."""

import shlex

import pytest
from harness import BUILD, LAUNCHER, LIBRARY, Run, execute
from stress_support import JOB, check_unchanged, reported, rounds, unprofiled

ROUNDS = 20_000
RANGES = {"worker": 3 * ROUNDS, "latecomer": 100}


def plain(moment):
    return unprofiled(JOB, "meanwhile", ROUNDS, moment, "true")


@rounds(2, 24)
def test_a_disk_that_fills(tmp_path, dice):
    if execute("unshare", "-Urm", "true").returncode != 0:
        pytest.skip("this machine does not allow a mount namespace")
    moment = dice.spread(1, ROUNDS // 2)
    # Another writer takes the last byte, which the recording itself never does.
    fill = "cat /dev/zero >disk/filler 2>&-; "
    kilobytes, command = dice.in_turn(
        (dice.randint(16_000, 32_000), fill + "true"),
        (dice.randint(4_000, 8_000), fill + "rm disk/filler"),
        (dice.randint(700, 2_000), "true"),
    )
    how = dice.in_turn(str(LAUNCHER), f"LD_PRELOAD={LIBRARY}:$LD_PRELOAD")
    env = dice.settings() | {"TORCHPROF_DIR": "disk"}
    if dice.random() < 0.3:
        fake = BUILD / "tests/libodd_file_system.so"
        env |= {"LD_PRELOAD": fake, "ODD_KIND": "old-kernel", "ODD_FOLDER": "/nowhere"}
    (tmp_path / "disk").mkdir()
    line = f"""
        mount -t tmpfs -o size={kilobytes}k tmpfs disk || exit
        {how} {JOB} meanwhile {ROUNDS} {moment} {shlex.quote(command)}
        status=$?; cp -rL disk/latest kept; exit $status
    """
    done = execute("unshare", "-Urm", "sh", "-c", line, cwd=tmp_path, env=env)
    # One line from the child, which finds no room, and one about the report.
    check_unchanged(Run(tmp_path, done.returncode, done.stdout, done.stderr), plain(moment), lines=2)
    run = reported(tmp_path / "kept")
    missing = [count - run.counts()[name] for name, count in RANGES.items()]
    assert min(missing) >= 0 and run.counts()["worker"] > 0
    assert sum(missing) <= run.summary["lost_events"]
    if any(missing):
        assert any("No space left on device" in notice for notice in run.notices)


@rounds(5, 20)
def test_an_output_folder_that_goes(tmp_path, dice):
    moment = dice.spread(1, ROUNDS)
    command = dice.in_turn(
        "rm -rf torchprof-out",
        "rm -rf torchprof-out; touch torchprof-out",
        "rm torchprof-out/latest/recording/*",
        "mv torchprof-out elsewhere",
        "rm -rf torchprof-out/*",
    )
    run = dice.start()(tmp_path, JOB, "meanwhile", ROUNDS, moment, command, env=dice.settings())
    check_unchanged(run, plain(moment), lines=3)  # one each from the program, its child and the launcher
    # The child may have made the folder again, and its report must not pass for the whole job's.
    assert "deleted or moved" in run.stderr
