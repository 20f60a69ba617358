"""A server's requests: their number, their times, and why the slowest were slow."""

import http.client
import json
import os
import signal
import subprocess
import textwrap
import time
from contextlib import closing, contextmanager

import pytest
from harness import CACHE, LAUNCHER, PYTHON, WORKLOADS, Run, environment, launch, nest, script, torchprof
from synthetic_trace import findings

SERVER = WORKLOADS / "model_server.py"
[MISS_LINE] = [number for number, line in enumerate(SERVER.read_text().splitlines(), 1) if "# MISS" in line]


@contextmanager
def serving(folder, *arguments, options=(), env=None):
    """Yields the server's port. Afterwards the server is left idle, and stopped by SIGTERM."""
    command = [LAUNCHER, *options, PYTHON, *arguments]
    with subprocess.Popen(command, cwd=folder, env=environment(**(env or {})), stdout=subprocess.PIPE) as job:
        port, pid = map(int, job.stdout.readline().split())
        try:
            yield port
            time.sleep(0.5)
        finally:
            os.kill(pid, signal.SIGTERM)


def send(port, what):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", f"/{what}")
    return connection


def get(port, what):
    """Returns the microseconds that the client waited."""
    start = time.monotonic()
    with closing(send(port, what)) as connection:
        assert connection.getresponse().status == 200
    return (time.monotonic() - start) * 1e6


def request_times(run):
    done = torchprof("sql", "SELECT dur_us, queued_us FROM requests", run.folder, "--format=json")
    return json.loads(done.stdout)["rows"]


@pytest.mark.parametrize(
    "kind", ["fastapi", "threads", pytest.param("asyncio", marks=pytest.mark.every_torch), "socket"]
)
def test_requests_are_counted_timed_and_explained_without_a_flag(tmp_path, kind):
    env = {"PYTHONPATH": CACHE / "serving"} if kind == "fastapi" else {}
    with serving(tmp_path, SERVER, kind, env=env) as port:
        get(port, "health")
        waits = [get(port, {8: 2000, 14: "miss"}.get(index, 32)) for index in range(20)]
    run = Run(tmp_path / "torchprof-out/latest")
    [requests] = run.summary["requests"]
    assert (requests["count"], requests["source"]) == (20, "socket")
    times = [row["dur_us"] for row in request_times(run)]
    assert times[14] == pytest.approx(waits[14], rel=0.1) and times[14] > 400_000
    assert (requests["max_us"], requests["median_us"]) == pytest.approx(
        (max(times), sum(sorted(times)[9:11]) / 2), abs=0.01
    )
    slowest = {row["index"]: row for row in requests["slowest"]}
    assert (slowest[14]["cause"], slowest[14]["place"]["line"]) == ("line", MISS_LINE)
    assert slowest[8]["cause"] == "larger inputs"
    assert "[1, 2000, 128]" in slowest[8]["explanation"] and "[1, 32, 128]" in slowest[8]["explanation"]
    assert [row["line"] for row in findings(run, "slow-request")] == [MISS_LINE]
    assert findings(run, "unfinished", "slow-step") == []
    assert sum(event["cat"] == "request" for event, _ in nest(run.exact_events)) == 20


def test_a_wait_behind_another_request_is_timed_outside_windows(tmp_path):
    with serving(tmp_path, SERVER, "socket", options=["--schedule=manual"]) as port:
        for _ in range(8):
            get(port, 32)
        with closing(send(port, "miss")):
            time.sleep(0.1)
            waited = get(port, 32)
    run = Run(tmp_path / "torchprof-out/latest")
    assert request_times(run)[9]["queued_us"] == pytest.approx(waited, rel=0.2)
    causes = {row["index"]: row["cause"] for row in run.summary["requests"][0]["slowest"]}
    assert (causes[8], causes[9]) == ("line", "queue")


def test_a_job_with_a_port_for_metrics_has_no_requests_and_sigterm_cuts_it_short(tmp_path):
    source = """
        import socket, threading
        listener = socket.create_server(("127.0.0.1", 0))
        def serve():
            with listener.accept()[0] as connection:
                connection.recv(4096)
                time.sleep(0.05)
                connection.sendall(b"HTTP/1.1 200 OK\\r\\n\\r\\n")
        threading.Thread(target=serve).start()
        torch.ones(1)
        print(listener.getsockname()[1], os.getpid(), flush=True)
        while True:
            torch.ones(1)
            time.sleep(0.005)
    """
    with serving(tmp_path, script(tmp_path, source)) as port:
        get(port, "metrics")
    run = Run(tmp_path / "torchprof-out/latest")
    assert (run.summary["requests"], len(findings(run, "unfinished"))) == ([], 1)


@pytest.mark.every_torch
def test_sockets_behave_as_they_do_unprofiled(tmp_path):
    source = """
        import pickle, socket
        torch.ones(1)
        listener = socket.create_server(("127.0.0.1", 0))
        client = socket.create_connection(listener.getsockname())
        served = listener.accept()[0]
        for _ in range(100):  # enough for Python to specialise the calls
            sizes = client.send(b"ab"), client.sendmsg([b"c", b"d"]), client.sendall(b"e", 0)
            room = bytearray(3)
            got = served.recv(2, socket.MSG_WAITALL), served.recv_into(room, flags=socket.MSG_WAITALL)
        method = socket.socket.recv
        print(sizes, got, room, method, method.__doc__, pickle.dumps(method))
        served.setblocking(False)
        read = lambda: served.recv(1)
        for call in read, served.recv, lambda: served.send("text"), served.close, read:
            try:
                print(call())
            except Exception as error:
                print(repr(error))
    """
    program = script(tmp_path, source)
    plain, run = (
        launch(tmp_path, PYTHON, program, options=["--enable=off"]),
        launch(tmp_path, PYTHON, program),
    )
    assert (run.status, run.stdout) == (0, plain.stdout)
    assert "BlockingIOError" in run.stdout and run.summary["requests"] == []


@pytest.mark.parametrize("overlapping", [True, False])
def test_calls_of_the_step_marker_that_overlap_are_requests_and_nested_ones_are_not(tmp_path, overlapping):
    source = f"""
        import asyncio
        async def client():
            for _ in range(10):
                with record_function("request"):
                    await asyncio.sleep(0.01)
                    if not {overlapping}:
                        with record_function("request"):
                            torch.ones(1)
        async def main():
            await asyncio.gather(*(client() for _ in range({5 if overlapping else 1})))
        asyncio.run(main())
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source), options=["--step=request"])
    found = [(row["source"], row["count"], row["most_at_once"]) for row in run.summary["requests"]]
    assert found == [("named", 50, 5)] * overlapping
    assert any("All 50 are counted and timed as requests" in notice for notice in run.notices) == overlapping


def test_a_model_in_a_process_of_its_own_ends_normally_with_its_server(tmp_path):
    source = """
        import multiprocessing, os, socket
        import torch
        def work(pipe):
            model = torch.nn.Linear(4, 4)
            try:
                while True:
                    pipe.send(model(torch.ones(pipe.recv())).tolist())
            finally:
                os._exit(1)
        ours, theirs = multiprocessing.Pipe()
        if not os.fork():
            ours.close()
            work(theirs)
        ours.send(4), ours.recv()
        listener = socket.create_server(("127.0.0.1", 0))
        print(listener.getsockname()[1], os.getpid(), flush=True)
        while True:
            with listener.accept()[0] as connection:
                connection.recv(4096)
                ours.send(4)
                torch.tensor(ours.recv())
                connection.sendall(b"HTTP/1.1 200 OK\\r\\nContent-Length: 0\\r\\n\\r\\n")
    """
    program = tmp_path / "server.py"
    program.write_text(textwrap.dedent(source))
    with serving(tmp_path, program) as port:
        for _ in range(4):
            get(port, "")
    run = Run(tmp_path / "torchprof-out/latest")
    assert (run.summary["requests"][0]["count"], findings(run, "unfinished")) == (4, [])
