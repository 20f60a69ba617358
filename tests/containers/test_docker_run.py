import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, CACHE, PYTHON, Run, execute, wait_until
from podman_engine import MOUNTS, link, member

JOB = *MOUNTS, "job", PYTHON, "/app/job.py"
LIBRARY = "/torchprof/lib/libtorchprof.so"
WAIT_INSIDE = "with record_function('stuck'): print('stuck', flush=True); __import__('time').sleep(600)"
NOBODY = 65534


def run(podman, cwd, *words, **options):
    return Run.latest(cwd, podman.torchprof("docker", "run", *words, cwd=cwd, **options))


def test_an_image_that_has_never_heard_of_us_is_profiled_as_it_is(podman, tmp_path):
    cwd = tmp_path / 'odd, "name": $x'
    cwd.mkdir()
    options = "--rm", "-ie", "TORCHPROF_TAB=from -e"
    settings = {"TORCHPROF_TAB": "from the host", "TORCHPROF_STEP": "work"}
    done = run(podman, cwd, *options, *JOB, "print(input()); sys.exit(7)", input="typed\n", env=settings)
    assert done.stdout == f"entry point\nready 1 1234 libm.so.6:{LIBRARY}\ntyped\n"
    assert done.status == 7
    assert done.counts()["aten::mm"] == len(done.steps()) == 5
    assert done.summary["processes"][0]["finished"]
    assert "<title>from -e" in (done.folder / "report.html").read_text()
    assert done.stderr.count("torchprof: report: ") == 1
    assert f"report: {done.folder}/report.html" in done.stderr
    assert {path.stat().st_uid for path in done.folder.rglob("*")} == {0}
    assert (done.folder / "recording").stat().st_mode == done.folder.stat().st_mode
    assert podman.containers() == []
    [copy] = (done.folder / "container-files").iterdir()
    assert "# only in the image" in copy.read_text()


@pytest.mark.parametrize("mask", ["022", "077"])
def test_a_caller_who_is_not_root_owns_what_a_killed_root_container_wrote(podman, mask):
    home = podman.home / f"nobody-{mask}"
    for part in "bin", "lib":
        shutil.copytree(BUILD / part, home / part)
    os.chown(home, NOBODY, NOBODY)
    # These let the tests' podman become root again. They give torchprof no right over files.
    rights = "--inh-caps=+setuid,+setgid", "--ambient-caps=+setuid,+setgid"
    as_nobody = "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *rights
    options = "--rm", "--user=0", f"--env=MASK={mask}", "--entrypoint=/app/enter"
    die = "with record_function('doomed'): os.kill(os.getpid(), 9)"
    job = *MOUNTS, "job", "sh", "-c", '"$@"; exit $?', "sh", PYTHON, "/app/job.py", die
    command = *as_nobody, home / "bin/torchprof", "podman", "run", *options, *job
    done = Run.latest(home, execute(*command, cwd=home, env=podman.env))
    assert done.status == 137, done.stderr
    assert done.counts()["aten::mm"] == 5
    assert done.summary["processes"][0]["open_spans"] == ["doomed"]
    assert {path.lstat().st_uid for path in (home / "torchprof-out").rglob("*")} == {NOBODY}
    assert len(list(done.folder.glob("recording/*.tprec"))) == 1


def test_a_detached_container_gets_its_report_when_it_is_killed(podman, tmp_path):
    done = run(
        podman,
        tmp_path,
        "-d",
        "--rm",
        "--name",
        "detached",
        "-e",
        "TORCHPROF_SPOOL=/tmp/s",
        *JOB,
        WAIT_INSIDE,
    )
    assert done.status == 0
    assert done.stdout == podman("ps", "--quiet", "--no-trunc")
    assert f"its report will be {done.folder}/report.html" in done.stderr
    wait_until(lambda: "stuck" in podman("logs", "detached"))
    podman("kill", "detached")
    wait_until(lambda: not podman.containers())
    assert done.counts()["aten::mm"] == 5
    assert done.summary["processes"][0]["open_spans"] == ["stuck"]
    assert "report.html" in (done.folder / "torchprof.log").read_text()
    assert not list(done.folder.glob("recording/*.spool"))


def test_a_container_that_is_removed_by_force_leaves_a_report_and_none_of_its_links(podman, tmp_path):
    victim = tmp_path / "victim"
    victim.write_text("untouched")
    plant = f"""
home = '/torchprof/runs/' + os.environ['TORCHPROF_RUN'] + '/recording/'
os.symlink('{victim}', home + '.rendered')
os.mkfifo(home + 'pipe.tprec')
{WAIT_INSIDE}"""
    with podman.start_torchprof("docker", "run", "--name=forced", *JOB, plant, cwd=tmp_path) as process:
        assert "stuck\n" in iter(process.stdout.readline, "")
        podman("rm", "--force", "--time=0", "forced")
        _, errors = process.communicate()
    assert process.returncode != 0
    assert Run((tmp_path / "torchprof-out/latest").resolve(), stderr=errors).counts()["aten::mm"] == 5
    assert victim.read_text() == "untouched"


def test_a_signal_reaches_the_container(podman, tmp_path):
    program = "trap 'exit 42' TERM; echo up; while :; do sleep 0.1; done"
    with podman.start_torchprof(
        "docker", "run", *MOUNTS, "job", "sh", "-c", program, cwd=tmp_path
    ) as process:
        assert "up\n" in iter(process.stdout.readline, "")
        process.send_signal(signal.SIGTERM)
        _, errors = process.communicate()
    assert process.returncode == 42
    assert "nothing was recorded" in errors
    assert len(podman.containers()) == 1


def test_a_terminal_is_passed_on(podman, tmp_path):
    ours, theirs = pty.openpty()
    words = "docker", "run", "--rm", "-it", *MOUNTS, "job", "sh", "-c", "test -t 0 && read line && exit $line"
    with podman.start_torchprof(*words, cwd=tmp_path, stdin=theirs, stdout=theirs) as process:
        os.close(theirs)
        seen = b""
        while b"entry point" not in seen:
            seen += os.read(ours, 100)
        os.write(ours, b"9\n")
        process.communicate()
    os.close(ours)
    assert process.returncode == 9


def test_the_users_own_preload_is_kept_even_from_a_pipe(podman, tmp_path):
    (tmp_path / "torchprof-out").mkdir()
    (tmp_path / "torchprof-out/latest").symlink_to("earlier")
    reading, writing = os.pipe()
    os.write(writing, b"LD_PRELOAD=libdl.so.2\nOTHER=kept\n")
    os.close(writing)
    words = "--rm", "--env-file", f"/dev/fd/{reading}", "-h", "box", *MOUNTS, "job", "sh", "-c"
    done = run(
        podman, tmp_path, *words, 'echo "$LD_PRELOAD $OTHER $0 $1"', "--rm", "--help", pass_fds=[reading]
    )
    os.close(reading)
    assert (done.status, done.stdout) == (0, f"entry point\nlibdl.so.2:{LIBRARY} kept --rm --help\n")
    assert "nothing was recorded: the container ran no PyTorch operator" in done.stderr
    assert [os.readlink(path) for path in (tmp_path / "torchprof-out").iterdir()] == ["earlier"]


def musl():
    return [member("lib/ld-musl-x86_64.so.1", Path("/lib/ld-musl-x86_64.so.1").read_bytes())]


def old_glibc():
    libc = CACHE / "glibc-2.17/x86_64-conda-linux-gnu/sysroot/lib64/libc-2.17.so"
    if not libc.exists():
        pytest.skip("needs conda-forge's glibc 2.17, which scripts/test installs")
    return [member("lib64/libc-2.17.so", libc.read_bytes()), link("lib64/libc.so.6", "libc-2.17.so")]


@pytest.fixture(scope="module")
def static_program(tmp_path_factory):
    path = tmp_path_factory.mktemp("static") / "program"
    source = '#include <stdlib.h>\nint main(void) { return getenv("LD_PRELOAD") ? 1 : 5; }'
    subprocess.run(["gcc", "-static", "-xc", "-", "-o", path], input=source, text=True, check=True)
    return member("program", path.read_bytes())


@pytest.mark.parametrize(
    ("libc", "cause"),
    [(musl, "has musl as its libc"), (old_glibc, "has glibc 2.17"), (list, "has no glibc for x86_64")],
)
def test_an_image_with_the_wrong_libc_is_named_and_runs_unprofiled(
    podman, tmp_path, static_program, libc, cause
):
    image = podman.image("odd", [static_program, *libc()])
    done = run(podman, tmp_path, "--rm", image, "/program")
    versions = execute("objdump", "-p", BUILD / "lib/libtorchprof.so").stdout.split()
    needed = max(int(word.split(".")[1]) for word in versions if word.startswith("GLIBC_2."))
    need = f"this build of torchprof needs glibc 2.{needed} or later"
    assert done.stderr == f"torchprof: odd {cause}, and {need}. The container runs unprofiled.\n"
    assert done.status == 5
    assert not list(tmp_path.iterdir())
    assert podman.containers() == []


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["-e", "TORCHPROF_MAX_MB=lots", *MOUNTS, "job", "true"], 2, "TORCHPROF_MAX_MB"),
        (
            ["--rm", "-e", "TORCHPROF_ENABLE=0", *MOUNTS, "job", "sh", "-c", "echo $LD_PRELOAD. >&2"],
            0,
            "libm.so.6.",
        ),
        (["--pull=never", "absent"], 125, "image not known"),
        (["--no-such=option", *MOUNTS, "job", "true"], 125, "unknown flag: --no-such"),
        (["--rm", "--entrypoint", "/absent", *MOUNTS, "job"], 127, "/absent"),
        (["--rm", "-it"], 2, "give an image"),
        (["--name"], 2, "--name needs a value"),
    ],
)
def test_a_run_that_records_nothing_leaves_nothing(podman, tmp_path, words, status, said):
    done = run(podman, tmp_path, *words)
    assert done.status == status
    assert said in done.stderr
    assert not list(tmp_path.glob("*/*"))
    assert podman.containers() == []


def test_without_docker_podman_is_used_and_without_either_that_is_said(podman, tmp_path):
    env = {"PATH": tmp_path}
    done = podman.torchprof("docker", "report", "absent", env=env, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "torchprof: neither docker nor podman is on PATH\n")
    shutil.copy(podman.programs / "podman", tmp_path)
    done = podman.torchprof("docker", "report", "absent", env=env, cwd=tmp_path)
    assert done.returncode == 1
    assert "cannot find the container absent; podman said: " in done.stderr
