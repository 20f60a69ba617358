import gzip
import json
import shutil
import sys
import tarfile

import pytest
from harness import LIBRARY, PYTHON, Run, torchprof, wait_until
from podman_engine import MOUNTS, archive, link, member

# It records without a pause until /tmp/enough appears. Each range holds exactly two products.
BUSY_THEN_STUCK = """
import time
while not os.path.exists('/tmp/enough'):
    with record_function('pair'):
        torch.mm(a, a), torch.mm(a, a)
    for _ in range(20): a.view(64)
    time.sleep(0.0005)
with record_function('stuck'): print('stuck', flush=True); time.sleep(600)
"""
EVENT = {"ph": "X", "cat": "cpu_op", "name": "aten::relu", "pid": 1, "tid": 1, "ts": 10, "dur": 5}
TRACE = json.dumps({"traceEvents": [EVENT, EVENT | {"ts": 20}]}).encode()


def test_a_run_is_fetched_from_a_busy_a_stuck_and_a_stopped_container(podman, tmp_path):
    preload = f"--volume={LIBRARY}:/libtorchprof.so:ro", "--env=LD_PRELOAD=/libtorchprof.so"
    job = *MOUNTS, "job", PYTHON, "/app/job.py", BUSY_THEN_STUCK
    podman("run", "--detach", "--name=box", *preload, "--env=TORCHPROF_SCHEDULE=all", *job)
    wait_until(lambda: "ready" in podman("logs", "box"))
    files = podman("diff", "box")

    busy = Run.latest(tmp_path, podman.torchprof("docker", "report", "box", cwd=tmp_path))
    podman("exec", "box", "touch", "/tmp/enough")
    assert "is still running" in busy.stderr
    assert not [notice for notice in busy.notices if "damaged" in notice]
    # The last pair may have been under way.
    assert 2 * busy.counts()["pair"] - (busy.counts()["aten::mm"] - 5) in (0, 1, 2)

    def fetch(*path):
        done = podman.torchprof("podman", "report", "box", *path, "-o", "again", cwd=tmp_path)
        return Run(tmp_path / "again", done.returncode, done.stdout, done.stderr)

    wait_until(lambda: "stuck" in podman("logs", "box"))
    stuck = fetch("torchprof-out")
    assert "is still running, with thread 1 inside stuck" in stuck.stderr
    assert stuck.counts()["aten::mm"] == 5 + 2 * stuck.counts()["pair"]
    assert podman.state("box") == "running"
    assert set(podman("diff", "box").splitlines()) - set(files.splitlines()) == {"A /tmp/enough"}

    podman("kill", "box")
    podman("wait", "box")
    stopped = fetch("/tmp/torchprof-out/latest/")
    assert "ended without an orderly exit, with thread 1 inside stuck" in stopped.stderr
    assert stopped.counts() == stuck.counts()
    assert sorted(path.name for path in tmp_path.rglob(".fetch*")) == [".fetched", ".fetched"]


@pytest.fixture
def stopped(podman):
    files = {
        "logs/a.pt.trace.json.gz": gzip.compress(TRACE),
        "logs/weights.pt": b"weights",
        "one/trace.json": TRACE,
        "none/notes.txt": b"notes",
    }
    podman("create", "--name=box", podman.image_for_mounts("traces", files, "WORKDIR /one"), "/none")
    return podman


def test_torch_profilers_traces_are_fetched(stopped, tmp_path):
    for number, path in enumerate(["/logs", "trace.json"]):
        done = stopped.torchprof("docker", "report", "box", path, f"--output={number}", cwd=tmp_path)
        assert Run(tmp_path / str(number), stderr=done.stderr).op("aten::relu")["total_us"] == 10
        assert {path.name for path in (tmp_path / str(number)).iterdir()} == {
            "report.html",
            "summary.json",
            "traces",
        }


def test_what_cannot_be_fetched_is_named_and_leaves_nothing(stopped, tmp_path):
    (tmp_path / "mine/recording").mkdir(parents=True)
    for words, status, said in [
        (["box"], 1, "box has no recording in /one/torchprof-out"),
        (["box", "/absent"], 1, "cannot copy /absent from box: docker said: "),
        (["box", "/none"], 1, "/none in box holds no recording, and no .json or .json.gz trace"),
        (["box", "/"], 2, "that would read the whole container"),
        (["box", "-o", "mine"], 2, "whose recording would be replaced"),
        (["box", "--follow"], 2, "--follow"),
        ([], 2, "CONTAINER is required"),
        ([""], 2, "the value is empty"),
    ]:
        done = stopped.torchprof("docker", "report", *words, cwd=tmp_path)
        assert (done.returncode, said in done.stderr) == (status, True), done.stderr
        assert [path.name for path in tmp_path.rglob("*")] == ["mine", "recording"]


def fetch_archives(folder, path, archives):
    """Fetches from a fake docker, which answers `cp` with archives that podman would never make."""
    for name, data in archives.items():
        (folder / name.replace("/", "_")).write_bytes(data)
    (folder / "bin").mkdir()
    shutil.copy(__file__.replace("test_docker_report.py", "canned_docker.py"), folder / "bin/canned.py")
    (folder / "bin/docker").write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS bin/canned.py "$@"\n')
    (folder / "bin/docker").chmod(0o755)
    return torchprof(
        "docker", "report", "box", path, "-o", "deep/out", cwd=folder, env={"PATH": folder / "bin"}
    )


@pytest.mark.parametrize("layout", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_an_archive_gives_regular_files_only_and_nothing_outside_the_output(tmp_path, layout):
    (tmp_path / "host.json").write_text(json.dumps({"traceEvents": [EVENT | {"name": "host's", "pid": 2}]}))
    members = [
        member("real/", type=tarfile.DIRTYPE),
        *(member(f"real/{'../' * depth}escaped.json", TRACE) for depth in range(1, 7)),
        member(f"real/{tmp_path}/escaped.json", TRACE),
        member(f"{tmp_path}/escaped.json", TRACE),
        link("real/traces", tmp_path),
        link("real/soft.json", tmp_path / "host.json"),
        member("real/hard.json", type=tarfile.LNKTYPE, linkname=str(tmp_path / "host.json")),
        member("real/pipe.json", type=tarfile.FIFOTYPE),
        member(f"real/{'long' * 40}.json", TRACE),
    ]
    # Docker, unlike podman, gives a link where the path is one.
    archives = {"/logs/now": archive([link("now", "real")], layout), "/logs/real": archive(members, layout)}
    done = fetch_archives(tmp_path, "/logs/now", archives)
    assert Run(tmp_path / "deep/out", stderr=done.stderr).counts() == {"aten::relu": 2}
    assert not list(tmp_path.rglob("escaped.json"))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (archive([member("t.json", TRACE)])[:600], "the archive is cut short"),
        (b"x" + archive([member("t.json", TRACE)])[1:], "the archive is damaged"),
        (archive([member("x", b"99 path=a\n", type=tarfile.XHDTYPE)]), "the archive is damaged"),
        (archive([link("t.json", "t.json")]), "the path has too many levels of symbolic links"),
    ],
    ids=["cut", "checksum", "extension", "loop"],
)
def test_a_bad_archive_is_refused(tmp_path, data, cause):
    done = fetch_archives(tmp_path, "/t.json", {"/t.json": data})
    assert (done.returncode, done.stderr) == (1, f"torchprof: cannot copy /t.json from box: {cause}\n")
    assert not (tmp_path / "deep/out").exists()
