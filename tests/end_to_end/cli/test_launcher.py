"""torchprof-run stands in for the program that it runs."""

import os
import pty
import re
import signal
import subprocess
import sys

import pytest
from harness import BUILD, LAUNCHER, LIBRARY, ROOT, environment, execute, launch, torchprof

# Prints each signal that it gets, up to SIGUSR2.
LISTENER = """
import signal
awaited = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
print("ready", flush=True)
while (number := signal.sigwait(awaited)) != signal.SIGUSR2:
    print(signal.Signals(number).name, flush=True)
"""


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_arrives_once(tmp_path, send):
    command = [LAUNCHER, sys.executable, "-c", LISTENER]
    options = {"cwd": tmp_path, "env": environment(), "text": True, "start_new_session": True}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        assert process.stdout.readline() == "ready\n"
        for number in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
            send(process.pid, number)
            assert process.stdout.readline() == number.name + "\n"
        os.kill(process.pid, signal.SIGWINCH)  # gives a repeat a turn to arrive in
        os.kill(process.pid, signal.SIGUSR2)
        assert process.stdout.read() == ""
    assert process.returncode == 0


def test_the_program_has_the_terminal(tmp_path):
    program = "import os\nprint(os.tcgetpgrp(0) == os.getpgrp(), input().upper())\n" + LISTENER
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(tmp_path)
        os.execve(LAUNCHER, [LAUNCHER, sys.executable, "-c", program], environment())
    screen = b""
    for keys, awaited in (b"hello\n", b"ready"), (b"\x03", b"SIGINT"), (b"", b"nothing was recorded"):
        os.write(terminal, keys) if keys else os.kill(pid, signal.SIGUSR2)
        while awaited not in screen:
            screen += os.read(terminal, 1024)
    assert os.waitpid(pid, 0)[1] == 0
    assert b"True HELLO" in screen
    assert screen.count(b"SIGINT") == 1


def test_input_arguments_and_status_pass_through(tmp_path):
    run = launch(tmp_path, "sh", "-c", 'cat; echo "$@"; exit 42', "sh", "--quiet", "a b", input="typed\n")
    assert (run.status, run.stdout) == (42, "typed\n--quiet a b\n")


def test_as_pid_1_it_reaps_orphans_and_passes_signals_on(tmp_path):
    program = """if 1:
        import os, time
        orphan = int(os.popen("sleep 0.1 >/dev/null & echo $!").read())
        while os.path.exists(f"/proc/{orphan}"):
            time.sleep(0.01)
        print(os.getppid(), flush=True)
        os.kill(1, 15)
        time.sleep(100)
    """
    namespace = "unshare", "-Urpf", "--mount-proc"
    if execute(*namespace, "true").returncode != 0:
        pytest.skip("this machine does not allow a pid namespace")
    done = execute(*namespace, LAUNCHER, sys.executable, "-c", program, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (128 + signal.SIGTERM, "1\n")


def test_an_existing_preload_is_kept_in_front(tmp_path):
    run = launch(tmp_path, "printenv", "LD_PRELOAD", env={"LD_PRELOAD": f"libm.so.6 {LIBRARY}"})
    assert run.stdout == f"libm.so.6:{LIBRARY}\n"


@pytest.mark.parametrize(
    ("command", "status"), [("no-such-program", 127), ("./missing", 127), ("./data", 126), ("/", 126)]
)
def test_a_program_that_cannot_run_gets_a_shells_status(tmp_path, command, status):
    (tmp_path / "data").write_text("")
    run = launch(tmp_path, command)
    assert (run.status, run.stderr.count("\n")) == (status, 1)
    assert command in run.stderr


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["true"], "ran no PyTorch operator"),
        (["false"], "failed before"),
        (["/sbin/ldconfig", "-V"], "statically linked"),
    ],
)
def test_it_says_why_nothing_was_recorded(tmp_path, command, reason):
    run = launch(tmp_path, *command)
    assert "nothing was recorded" in run.stderr
    assert reason in run.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "env", "words"),
    [
        (["--max-mb", "lots"], {}, "--max-mb cannot be 'lots'; it takes a number"),
        (["--quite"], {}, "is it --quiet?"),
        ([], {"TORCHPROF_QUIET": "maybe"}, "it takes 1/0, true/false"),
        ([], {"TORCHPROF_MAXMB": "1"}, "is it TORCHPROF_MAX_MB?"),
    ],
)
def test_a_bad_setting_stops_it_before_the_program_starts(tmp_path, options, env, words):
    run = launch(tmp_path, "echo", "started", options=options, env=env)
    assert (run.status, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert words in run.stderr


def test_flags_override_variables(tmp_path):
    options = ["--dir", "elsewhere", "--run=mine", "--tab", "<My> title", "--quiet"]
    run = launch(tmp_path, BUILD / "examples/trainer", "1", options=options, env={"TORCHPROF_QUIET": "bad"})
    assert (run.status, run.stderr) == (0, "")
    assert "<title>&lt;My&gt; title" in (tmp_path / "elsewhere/mine/report.html").read_text()
    assert os.readlink(tmp_path / "elsewhere/latest") == "mine"


def test_every_schedule_in_the_help_is_accepted(tmp_path):
    text = execute(LAUNCHER, "--help").stdout
    syntax, examples = text.partition("A schedule (WHEN)")[2].split("Examples:")
    schedules = re.findall(r"^  (\S+)", syntax, re.M) + re.findall(r"--schedule (\S+)", examples)
    assert {"auto", "all", "manual", "inside=NAME", "wait=10,active=5"} < set(schedules)
    for schedule in schedules:
        run = launch(tmp_path, "true", options=["--schedule", schedule])
        assert run.status == 0, run.stderr


@pytest.mark.parametrize("command", [[LAUNCHER], [LAUNCHER.with_name("torchprof"), "env"]])
def test_help_explains_every_schedule_in_the_settings_table(command):
    allowed = execute(LAUNCHER, "--schedule", "nonsense", "true").stderr.partition("it takes")[2]
    keywords = set(re.findall(r"\w+=", allowed))
    assert {"active=", "every=", "last="} < keywords
    text = execute(*command, "--help").stdout
    assert keywords <= set(re.findall(r"\w+=", text.partition("A schedule (WHEN)")[2]))
    assert "--step takes auto" in text


def test_every_command_has_examples_that_use_only_its_own_flags():
    commands = re.findall(r"^  ([a-z]+)  ", torchprof("--help").stdout, re.M)
    assert {"report", "top", "docker"} < set(commands)
    for command in [*commands, "docker report", "podman run"]:
        usage, examples = torchprof(*command.split(), "--help").stdout.split("Examples:")
        assert examples.startswith(f"\n  torchprof {command}")
        # The flags after `docker run` are docker's.
        flags = re.findall(r" (--?[a-z-]+)", re.sub(r" run .*", "", examples))
        assert set(flags) <= set(re.findall(r"--?[a-z-]+", usage)), command


@pytest.mark.parametrize("command", ["diff", "docker", "docker report"])
def test_a_usage_error_points_to_the_commands_own_help(command):
    done = torchprof(*command.split())
    assert done.returncode == 2
    assert done.stderr.endswith(f"; see torchprof {command} --help\n")


def test_the_manual_lists_the_settings_as_help_does():
    rows = re.findall(
        r"^  --([\w-]+) \S+ +(.*?)(?: \(default: (.*)\))?$", execute(LAUNCHER, "--help").stdout, re.M
    )
    table = "".join(
        f"| `{flag.upper().replace('-', '_')}` | {f'`{default}`' if default else ''} | {meaning} |\n"
        for flag, meaning, default in rows
        if flag != "version"
    )
    assert "| `MAX_MB` | `1024` |" in table
    assert table in (ROOT / "docs/reference/commands.md").read_text(), (
        f"docs/reference/commands.md should have:\n{table}"
    )
