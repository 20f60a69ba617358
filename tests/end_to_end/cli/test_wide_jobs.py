"""`report --part`, or each host, reduces some ranks to digests, and the merge reads the digests."""

import json
import os
import shutil
import subprocess

import pytest
from harness import LAUNCHER, STEPPER, Run, environment, load_trace, need_namespaces, on_host, torchprof
from synthetic_ranks import write_job
from synthetic_trace import report

RANKS, STRAGGLER = 70, 41


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    delays = [3000 * (rank == STRAGGLER) for rank in range(RANKS)]
    return write_job(
        tmp_path_factory.mktemp("wide"), delays, hosts=[f"node{rank // 7}" for rank in range(RANKS)]
    )


@pytest.fixture(scope="module")
def at_once(traces):
    return report(traces.with_name("at_once"), traces)


def reduce_parts(traces, out, parts, count):
    for part in parts:
        done = torchprof("report", traces, "-o", out, "--part", f"{part}/{count}")
        assert done.returncode == 0, done.stderr


def digests(folder):
    return {int(path.stem): path.stat().st_ino for path in folder.glob("digests/*.digest")}


def tables(run):
    return {name: rows for name, rows in run.summary.items() if isinstance(rows, list)}


def test_parts_share_the_ranks_out_and_their_merge_equals_one_report(traces, at_once, tmp_path):
    reduce_parts(traces, tmp_path, [0], 3)
    assert len(digests(tmp_path)) == 24
    reduce_parts(traces, tmp_path, [2, 1], 3)
    made = digests(tmp_path)
    assert sorted(made) == list(range(RANKS))
    assert not (tmp_path / "report.html").exists()
    merged = report(tmp_path, traces)
    assert digests(tmp_path) == made
    assert tables(merged) == tables(at_once)
    assert [row["rank"] for row in merged.summary["findings"] if row["id"] == "straggler"] == [STRAGGLER]
    assert len(merged.traces) == RANKS


def test_the_merge_reads_the_traces_of_only_the_ranks_that_it_shows_in_detail(traces, at_once, tmp_path):
    own = shutil.copytree(traces, tmp_path / "in")
    reduce_parts(own, tmp_path / "out", range(2), 2)
    for rank in set(range(RANKS)) - {0, 1, 2, 3, STRAGGLER}:
        path = own / f"{rank}.json"
        before = path.stat()
        with path.open("r+b") as file:
            file.write(b"?" * before.st_size)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    merged = report(tmp_path / "out", own)
    assert merged.summary["ops"] == at_once.summary["ops"]
    assert (
        "The merged trace has only ranks 0-3, 41. The folder traces/ has a trace of every rank."
        in merged.notices
    )
    events = load_trace(merged.folder / "merged.json.gz")["traceEvents"]
    assert sum(event["name"] == "gemm" for event in events) == 5 * 4


def test_a_digest_that_is_missing_damaged_or_out_of_date_is_made_again(traces, at_once, tmp_path):
    own, out = shutil.copytree(traces, tmp_path / "in"), tmp_path / "out"
    reduce_parts(own, out, [0], 1)
    (out / "digests/10.digest").unlink()
    os.truncate(out / "digests/11.digest", 500)
    for rank, change in (
        (12, lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]),
        (13, lambda data: data.replace(b"aten::mm", b"aten::mn", 1)),
    ):
        path = out / f"digests/{rank}.digest"
        path.write_bytes(change(path.read_bytes()))
    (own / "14.json").write_text((own / "14.json").read_text().replace("aten::mm", "aten::bmm"))
    merged = report(out, own)
    assert merged.counts(14)["aten::bmm"] == 4
    assert all(merged.counts(rank) == at_once.counts(rank) for rank in range(10, 14))
    assert "aten::mn" not in json.dumps(merged.summary)


@pytest.mark.parametrize("part", ["3/3", "1", "-1/2", "a/b", "0/0"])
def test_a_part_that_does_not_exist_is_refused(traces, tmp_path, part):
    done = torchprof("report", traces, "-o", tmp_path, f"--part={part}")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert f"--part cannot be '{part}'" in done.stderr


def test_parts_of_traces_need_an_output_folder(traces):
    assert "--part needs -o" in torchprof("report", traces, "--part=0/2").stderr


def test_the_stragglers_host_stands_out(at_once):
    assert [(row["host"], row["ranks"]) for row in at_once.summary["hosts"] if row["outlier"]] == [
        ("node5", list(range(35, 42)))
    ]
    for row in at_once.summary["compared_steps"]:
        assert row["times_us"] == [6800 + 3000 * (rank == STRAGGLER) for rank in range(RANKS)]


def test_each_host_of_a_wide_job_reduces_its_own_ranks_and_the_last_one_merges(tmp_path):
    need_namespaces()
    run = tmp_path / "torchprof-out/job"

    def start_host(number):
        """The host runs its 22 ranks, and then ends when its input does."""
        first = 22 * number
        ranks = f'for rank in $(seq {first} {first + 21}); do echo 3 | RANK=$rank "$0" & done; wait; cat'
        return subprocess.Popen(
            on_host(f"node{number}", LAUNCHER, "sh", "-c", ranks, STEPPER),
            cwd=tmp_path,
            env=environment(TORCHPROF_RUN="job", TORCHPROF_STEP="step", WORLD_SIZE=66),
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
            text=True,
        )

    hosts = [start_host(number) for number in range(3)]
    assert [host.stdout.readline() for host in hosts for _ in range(22)] == ["done\n"] * 66
    for host in hosts[1:]:
        assert "this host has reduced its 22 ranks" in host.communicate("")[1]
    assert not (run / "summary.json").exists()
    made = digests(run)
    assert sorted(made) == list(range(22, 66))
    assert "66 ranks; rank 0 has 3 steps" in hosts[0].communicate("")[1]
    assert digests(run).items() > made.items()
    assert [Run(run).counts(rank)["aten::neg_"] for rank in (0, 30, 65)] == [3] * 3
