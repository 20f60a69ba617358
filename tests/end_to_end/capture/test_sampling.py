"""The sampler, in real Python programs."""

import json
import os
import signal
import subprocess

import pytest
from harness import LAUNCHER, PYTHON, Run, environment, execute, launch, script, torchprof, wait_until

pytestmark = pytest.mark.every_torch
ONE_THREAD = {"OMP_NUM_THREADS": "1"}


def line_of(program, text):
    [number] = [number for number, line in enumerate(program.read_text().splitlines(), 1) if text in line]
    return number


def host_line(run, program, text):
    [row] = [
        row
        for row in run.summary["host_lines"]
        if (row["file"], row["line"]) == (str(program), line_of(program, text))
    ]
    return row


def test_samples_have_the_line_state_and_thread_and_agree_with_the_programs_timers(tmp_path):
    source = """
        import gc, json, threading
        def timed(name, function):
            start = time.perf_counter()
            function()
            times[name] = times.get(name, 0) + time.perf_counter() - start
        def größe(depth):
            return größe(depth - 1) if depth else sum(n * n for n in range(200_000))  # computes
        def spin():
            while not done: pass  # spins
        class Rows(torch.utils.data.Dataset):
            def __len__(self): return 4
            def __getitem__(self, index):
                time.sleep(0.1)  # loads
                return torch.ones(1)
        times, done = {}, False
        timed("before", lambda: time.sleep(0.3))  # before
        x = torch.ones(700, 700)
        for step in range(20):
            with record_function("step"):
                timed("computes", lambda: größe(100))
                timed("sleeps", lambda: time.sleep(0.02))  # sleeps
                timed("operator", lambda: x @ x)  # operator
        timed("collects", gc.collect)
        list(torch.utils.data.DataLoader(Rows(), num_workers=1, multiprocessing_context="fork"))
        threading.Thread(target=spin).start()
        for _ in range(60): time.sleep(1e-4)  # contends
        done = True
        print(json.dumps(times | {"has_gil": getattr(sys, "_is_gil_enabled", lambda: True)()}))
    """
    program = script(tmp_path, source)
    run = launch(
        tmp_path,
        PYTHON,
        program,
        env=ONE_THREAD,
        options=["--step", "step", "--schedule", "wait=2,active=3", "--sample-hz", "500"],
    )
    times = json.loads(run.stdout)
    for name in "before", "computes", "sleeps":
        assert host_line(run, program, f"# {name}")["total_us"] / 1e6 == pytest.approx(times[name], rel=0.3)
    computes, sleeps = (host_line(run, program, f"# {name}") for name in ("computes", "sleeps"))
    assert (computes["function"].split(".")[0] in ("größe", "<genexpr>"), computes["blocked_us"]) == (True, 0)
    assert sleeps["blocked_us"] > 10 * sleeps["running_us"]
    outside = [
        row["total_us"]
        for row in run.summary["host_lines"]
        if row["source"] and "# operator" in row["source"]
    ]
    assert sum(outside) / 1e6 < 0.2 * times["operator"]
    assert [host_line(run, program, text)["thread"] for text in ("# loads", "# spins")] == [
        "worker",
        "thread",
    ]
    contends = host_line(run, program, "# contends")
    # Under qemu, /proc shows the host's number for the system call that waits.
    sees_gil = times["has_gil"] and "QEMU_CPU" not in os.environ
    assert (contends["gil_us"] > contends["blocked_us"] + contends["running_us"]) == sees_gil

    [rank] = run.summary["ranks"]
    assert sum(part["total_us"] for part in rank["run"]["parts"]) == pytest.approx(rank["run"]["total_us"])
    assert {"import torch", "before torch was loaded"} <= {row["name"] for row in rank["run"]["details"]}
    [full] = [row for row in rank["sampling"]["collections"] if row["generation"] == 2]
    assert full["max_us"] / 1e6 > 0.9 * times["collects"]
    assert rank["sampling"]["dropped"] < 0.02 * rank["sampling"]["samples"]
    sampled = {event["name"] for event in run.exact_events if event.get("cat") == "python_sample"}
    assert any(name.startswith(f"program.py:{sleeps['line']} in ") for name in sampled)
    assert any(row["kind"] == "python" and row["step_python_us"] for row in run.summary["flame_graph"])

    # Step 15 was not in a window.
    listed = torchprof("top", run.folder, "--by", "host-line", "--step", "15", "--format", "json")
    assert {computes["line"], sleeps["line"]} <= {row["line"] for row in json.loads(listed.stdout)["rows"]}


def test_a_job_that_hangs_before_its_first_operator_has_a_status_and_survives_a_kill(tmp_path):
    program = script(tmp_path, "print(os.getpid(), flush=True)\ntime.sleep(600)  # hangs\n")
    job = subprocess.Popen(
        [LAUNCHER, PYTHON, program],
        cwd=tmp_path,
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    pid = int(job.stdout.readline())
    try:
        place = f"thread {pid} is blocked at program.py:{line_of(program, '# hangs')} in <module> for"
        wait_until(lambda: place in torchprof("status", cwd=tmp_path).stdout)
    finally:
        execute("kill", "-KILL", pid)
        job.communicate()
    assert job.returncode == -signal.SIGKILL
    assert host_line(Run(tmp_path / "torchprof-out/latest"), program, "# hangs")["blocked_us"] > 4e6


def test_the_program_cannot_tell_that_it_is_sampled(tmp_path):
    source = """
        import ctypes, threading, warnings
        warnings.simplefilter("always")
        torch.ones(1)
        time.sleep(0.1)
        print(sorted(os.listdir("/proc/self/fd")), threading.active_count(), sys.gettrace(), sys.getprofile())
        def fork(child):
            sys.stdout.flush()
            pid = os.fork()
            return print(os.waitpid(pid, 0)[1]) if pid else child()
        def enter_namespace():
            time.sleep(0.05)
            os._exit(ctypes.CDLL(None).unshare(0x10000000) + 1)
        fork(enter_namespace)
        # This child ends when its only thread returns. Python 3.11 then aborts, and prints addresses.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            thread = threading.Thread(target=fork, args=[lambda: (os.close(2), time.sleep(0.05))])
            thread.start()
            thread.join()
    """
    program = script(tmp_path, source)
    env = ONE_THREAD | {"OPENBLAS_NUM_THREADS": "1", "TORCHPROF_QUIET": "on"}
    run, plain = launch(tmp_path, PYTHON, program, env=env), execute(PYTHON, program, env=env)
    assert (run.status, run.stdout, run.stderr) == (0, plain.stdout, plain.stderr)
    assert len(list(run.folder.glob("recording/*.tpsam"))) >= 1


@pytest.mark.native  # qemu has no seccomp
@pytest.mark.parametrize(("action", "name"), [(0x50001, "refuses"), (0x80000000, "kills")])
def test_a_sandbox_that_forbids_reading_memory_gets_a_notice(tmp_path, action, name):
    program = tmp_path / "program.py"
    program.write_text(f"""
import ctypes, struct
# System call 310 is process_vm_readv.
rules = [(0x20, 0, 0, 0), (0x15, 0, 1, 310), (6, 0, 0, {action}), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == prctl(22, 2, struct.pack("HP", len(rules), ctypes.addressof(code)), 0, 0) == 0
import torch
print("{name}", torch.ones(2).sum().item())
""")
    run = launch(tmp_path, PYTHON, program)
    assert (run.status, run.stdout, run.counts()["aten::ones"]) == (0, f"{name} 2.0\n", 1)
    assert (run.summary["host_lines"], len(run.notices)) == ([], 1)
    assert "the kernel refuses process_vm_readv" in run.notices[0]


def test_a_rate_of_zero_starts_no_thread(tmp_path):
    source = """
        import gc, glob
        torch.ones(1)
        names = [open(name).read() for name in glob.glob("/proc/self/task/*/comm")]
        print(gc.callbacks, "torchprof\\n" in names)
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source), env={"TORCHPROF_SAMPLE_HZ": "0"})
    [rank] = run.summary["ranks"]
    assert (run.stdout, rank["sampling"], rank["run"]["total_us"] > 0) == ("[] False\n", None, True)
