"""`torchprof serve`, through a real client and a real browser."""

import contextlib
import gzip
import http.client
import json
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import synthetic_trace
from harness import BUILD, LIBRARY, PYTHON, ROOT, environment, execute, script, torchprof, wait_until
from playwright.sync_api import expect


class Server:
    def __init__(self, process):
        self.process = process
        self.said = "".join(process.stdout.readline() for _ in range(4))
        self.port = int(re.search(r"http://127\.0\.0\.1:(\d+)/", self.said)[1])

    def get(self, path, method="GET", **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read()

    def logdir(self):
        """As a shell reads it."""
        word = re.search(r"tensorboard --logdir (.*)", self.said)[1]
        return Path(execute("bash", "-c", f"printf %s {word}").stdout)


@contextlib.contextmanager
def serving(*arguments, cwd=None, env=None):
    command = [BUILD / "bin/torchprof", "serve", *arguments]
    env = environment(**(env or {}))
    with subprocess.Popen(command, cwd=cwd, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process)
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0
        finally:
            process.kill()


@pytest.fixture
def copy(training, tmp_path):
    return shutil.copytree(training.folder, tmp_path / "it's $(a) \x1b run")


def test_a_finished_report_is_served_as_it_is_with_the_commands_to_reach_it(copy):
    page = (copy / "report.html").read_bytes() + b"<!-- as it was -->"
    (copy / "report.html").write_bytes(page)
    [trace] = (copy / "traces").iterdir()
    with serving(copy, "--port", "0") as server:
        assert server.get("/")[1].startswith(page)
        assert server.get("/summary.json") == (200, (copy / "summary.json").read_bytes())
        assert server.get(f"/traces/{trace.name}") == (200, trace.read_bytes())
        assert server.get(f"/traces/{trace.name}", Range="bytes=3-9") == (206, trace.read_bytes()[3:10])
        assert re.search(rf"ssh -N -L {server.port}:127\.0\.0\.1:{server.port} \S+\n", server.said)
        assert server.logdir() == copy / "traces"
        assert "\x1b" not in server.said


def test_the_first_releases_finished_report_is_served_as_it_is(tmp_path):
    (tmp_path / "recording").mkdir()
    recording = gzip.decompress((ROOT / "tests/recordings/version_1.tprec.gz").read_bytes())
    (tmp_path / "recording/node0_18521.1798222265912079777.tprec").write_bytes(recording)
    assert torchprof("report", tmp_path).returncode == 0
    # The stamp that the first release wrote for a recording of this name.
    (tmp_path / "recording/.rendered").write_text("6ccf1945c7ded0a6")
    (tmp_path / "report.html").write_text("as it was")
    with serving(tmp_path, "--port", "0") as server:
        assert server.get("/")[1].startswith(b"as it was")


def test_it_listens_on_loopback_and_answers_only_to_its_names(copy):
    with serving(copy, "--port", "0") as server:
        sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        ours = [row[1] for row in sockets if row[1].endswith(f":{server.port:04X}") and row[3] == "0A"]
        assert ours == [f"0100007F:{server.port:04X}"]
        for host in "localhost", "LOCALHOST:1234", "127.0.0.1:80", "[::1]:5", "[::1]":
            assert server.get("/summary.json", Host=host)[0] == 200, host
        for host in "example.test", "localhost.example.test", "127.0.0.1.example.test:80", "localhost:x", "":
            assert server.get("/summary.json", Host=host)[0] == 403, host
        assert server.get("/summary.json", method="DELETE")[0] == 405


def test_nothing_but_the_reports_files_is_served(copy, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "a.json.gz").write_text("private")
    (copy / "traces/link.json.gz").symlink_to(outside / "a.json.gz")
    (copy / "notes.txt").write_text("private")
    recording = next(path for path in (copy / "recording").iterdir() if not path.name.startswith("."))
    with serving(copy, "--port", "0") as server:
        for path in [
            "/notes.txt",
            "/traces/",
            "/traces/link.json.gz",
            "/../outside/a.json.gz",
            "/traces/../../outside/a.json.gz",
            "/traces/..%2f..%2foutside%2fa.json.gz",
            f"/{outside}/a.json.gz",
            f"/recording/{recording.name}",
        ]:
            assert server.get(path)[0] == 404, path
        shutil.rmtree(copy / "traces")
        (copy / "traces").symlink_to(outside)
        assert server.get("/traces/a.json.gz")[0] == 404


def test_a_taken_port_is_refused_if_it_was_asked_for_and_otherwise_passed_over(copy):
    with serving(copy) as first, serving(copy) as second:
        assert first.port != second.port
        assert second.get("/")[0] == 200
        done = torchprof("serve", copy, "--port", first.port)
    assert done.returncode == 1
    assert f"cannot listen on port {first.port}: Address already in use" in done.stderr
    assert torchprof("serve", copy, "--port", "70000").returncode == 2
    assert "missing does not exist" in torchprof("serve", copy / "missing", "--port", "0").stderr


def test_a_trace_is_served_from_a_folder_that_is_then_removed(tmp_path):
    trace = tmp_path / "trace.json"
    trace.write_text(json.dumps({"traceEvents": [synthetic_trace.operator("aten::mm", 10, 30)]}))
    with serving(trace, "--port", "0", cwd=tmp_path, env={"TMPDIR": tmp_path}) as server:
        [row] = json.loads(server.get("/summary.json")[1])["ops"]
        assert (row["name"], row["total_us"]) == ("aten::mm", 20)
        assert len(list(server.logdir().iterdir())) == 1
    assert list(tmp_path.iterdir()) == [trace]


def wait_for_range(page, name):
    has_it = "name => typeof summary !== 'undefined' && summary.ops.some(row => row.name === name)"
    page.wait_for_function(has_it, arg=name, timeout=120_000)


def test_the_page_follows_a_job_to_its_death_but_not_from_under_the_reader(chromium, tmp_path):
    source = """
        for line in sys.stdin:
            with record_function(line.strip()):
                torch.ones(1)
            print(flush=True)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = environment(LD_PRELOAD=LIBRARY, TORCHPROF_SCHEDULE="all")
    with subprocess.Popen([PYTHON, script(tmp_path, source)], cwd=tmp_path, env=env, **pipes) as job:

        def run(name):
            print(name, file=job.stdin, flush=True)
            job.stdout.readline()

        run("first_range")
        with serving("--port", "0", cwd=tmp_path) as server, chromium.new_context() as context:
            page = context.new_page()
            page.goto(f"http://127.0.0.1:{server.port}/")
            wait_for_range(page, "first_range")
            run("second_range")
            wait_for_range(page, "second_range")
            run("third_range")
            job.kill()
            wait_until(lambda: b"ended" in server.get("/state")[1])
            wait_for_range(page, "third_range")

            page.goto(f"http://127.0.0.1:{server.port}/")
            page.locator("h1").click()
            assert torchprof("report", cwd=tmp_path, env={"TORCHPROF_TAB": "Renamed"}).returncode == 0
            expect(page.locator("#live")).to_contain_text("There is a newer report.")
            assert page.title() != "Renamed"
            page.get_by_role("button", name="Update").click()
            expect(page).to_have_title("Renamed")
