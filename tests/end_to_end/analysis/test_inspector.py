"""torchprof list, top, events and why."""

import csv
import json
import os
import resource
import subprocess

import harness
import pytest
import synthetic_stacks
from synthetic_trace import (
    REAL_TRACES,
    annotation,
    call,
    kernel,
    needs_real_traces,
    operator,
    report,
    training,
    write,
)

GEMM = "void blas::gemm<float, 128>(float*)"


def ask(*arguments, **options):
    done = harness.torchprof(*arguments, "--format", "json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def figures(rows, *keys):
    return {row["name"]: [row[key] for key in keys] for row in rows}


def links(chain):
    return [(link["role"], link["name"]) for link in chain["links"]]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return write(tmp_path_factory.mktemp("plain") / "trace.json", training())


@pytest.fixture(scope="module")
def stacks(tmp_path_factory):
    return write(tmp_path_factory.mktemp("stacks") / "trace.json", synthetic_stacks.training())


def assert_agrees_with_summary(path, summary):
    def table(by, keys, identity, kinds):
        rows = ask("top", path, "--by", by)["rows"]
        return sorted([row[key] for key in identity + keys] for row in rows if row["kind"] in kinds)

    passes = ["count", "backward_count", "total_us", "forward_us", "backward_us", "device_us"]
    for by, name, keys, identity, kinds in [
        ("kernel", "kernels", ["count", "total_us"], ["name"], ["kernel"]),
        (
            "op",
            "ops",
            ["count", "total_us", "self_us", "device_us", "inclusive_device_us"],
            ["name", "kind"],
            ["operator", "range"],
        ),
        ("line", "lines", passes, ["file", "line"], ["line"]),
        ("module", "modules", [*passes, "self_us"], ["path", "type"], ["module"]),
    ]:
        if summary[name]:
            assert table(by, keys, identity, kinds) == sorted(
                [row[key] for key in identity + keys] for row in summary[name]
            )


def test_every_table_of_the_summary_can_be_listed(tmp_path, stacks):
    summary = report(tmp_path / "out", stacks).summary
    tables = {name: rows for name, rows in summary.items() if isinstance(rows, list)}
    del tables["notices"], tables["missing_ranks"], tables["rank_comparison"][0]["detailed"]
    assert sum(bool(rows) for rows in tables.values()) >= 10
    for name, rows in tables.items():
        columns = dict.fromkeys(key for row in rows for key in row)
        assert ask("list", stacks, "--table", name)[name] == [columns | row for row in rows], name


def test_a_summary_table_as_csv_keeps_nested_values_as_json(plain):
    done = harness.torchprof("list", plain, "--table", "devices", "--format", "csv")
    [row] = csv.DictReader(done.stdout.splitlines())
    assert float(row["compute_us"]) == 900
    assert [step["exposed_comm_us"] for step in json.loads(row["steps"])] == [150] * 3


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--table", "kernel"], 2, "kernels, transfers"),
        (["--table", "ops", "--step", "1"], 2, "torchprof top"),
        (["--table", "ops", "--rank", "4"], 1, "no rank 4"),
    ],
)
def test_a_summary_table_that_cannot_be_listed_says_why(plain, arguments, status, message):
    done = harness.torchprof("list", plain, *arguments)
    assert done.returncode == status
    assert message in done.stderr


def test_list_has_ranks_steps_and_ranges(plain):
    answer = ask("list", plain)
    assert [(row["rank"], row["steps"], row["kernels"]) for row in answer["ranks"]] == [(0, 3, 6)]
    assert [(row["index"], row["dur_us"], row["inclusive_device_us"]) for row in answer["steps"]] == [
        (i, 1000, 500) for i in range(3)
    ]
    assert figures(answer["ranges"], "count", "total_us", "inclusive_device_us")["forward"] == [3, 600, 900]
    narrow = ask("list", plain, "--step", "1", "--window", "forward")
    assert figures(narrow["ranges"], "count") == {"forward": [1]}
    assert [(row["index"], row["kernels"]) for row in narrow["steps"]] == [(1, 1)]


def test_a_limit_leaves_the_total_whole(plain):
    answer = ask("top", plain, "--limit", "1")
    assert figures(answer["rows"], "count", "total_us", "mean_us") == {GEMM: [3, 900, 300]}
    assert (answer["by"], answer["omitted_rows"], answer["total"]["total_us"]) == ("kernel", 1, 1500)
    assert harness.torchprof("top", plain, "-n", "1").stdout.splitlines()[-1].split()[:3] == [
        "6",
        "1.50",
        "ms",
    ]


def test_a_window_has_what_was_launched_in_it_and_nested_time_counts_once(plain):
    assert figures(
        ask("top", plain, "--window", "forw*", "--step", "0,2", "--short-names")["rows"], "total_us"
    ) == {"gemm": [600]}
    answer = ask("top", plain, "--by", "op", "--window", "forward", "--step", "1", "--sort", "name")
    assert list(figures(answer["rows"], "total_us", "self_us", "device_us").items()) == [
        ("aten::addmm", [20, 20, 300]),
        ("aten::linear", [40, 20, 0]),
        ("forward", [200, 160, 0]),
    ]
    assert answer["total"]["total_us"] == 200


def test_a_window_has_its_backward_pass_but_no_other_threads_work(stacks):
    rows = figures(ask("top", stacks, "--by", "op", "--window", "ProfilerStep#1")["rows"], "count")
    assert rows["MmBackward0"] == [3]
    assert "aten::zeros" not in rows


def test_lines_and_modules(stacks, tmp_path):
    lines = ask("top", stacks, "--by", "line", "--step", "0")
    assert figures(lines["rows"], "forward_us", "backward_us", "device_us")["model.py:10"] == [30, 60, 270]
    assert (lines["total"]["total_us"], lines["total"]["device_us"]) == (90 + 50 + 7, 275)
    assert ask("top", stacks, "--by", "module", "--step", "0")["total"]["total_us"] == 147
    assert_agrees_with_summary(stacks, report(tmp_path, stacks).summary)


def test_ids_do_not_depend_on_filters(plain):
    everything = ask("events", plain, "--kind", "all")["events"]
    assert len({event["id"] for event in everything}) == len(training())
    assert [event["start_us"] for event in everything] == sorted(event["start_us"] for event in everything)
    assert ask("events", plain, "--kind", "all", "-n", "4")["events"] == everything[:4]
    [event] = ask("events", plain, "--step", "2", "--window", "forward")["events"]
    assert event in everything
    [chain] = ask("why", event["id"], plain)["chains"]
    assert links(chain)[:6] == [
        ("kernel", GEMM),
        ("launch", "cudaLaunchKernel"),
        ("operator", "aten::addmm"),
        ("operator", "aten::linear"),
        ("range", "forward"),
        ("range", "ProfilerStep#2"),
    ]
    names = {each["id"]: each["name"] for each in everything}
    assert all(names[link["id"]] == link["name"] for link in chain["links"][:6])


def test_why_groups_a_name_by_chain_and_follows_backward_to_forward(stacks):
    answer = ask("why", "gemm", stacks)
    assert [(chain["count"], chain["total_us"]) for chain in answer["chains"]] == [(2, 120)] * 3 + [
        (2, 60)
    ] * 3
    assert answer["total"] == {"count": 12, "total_us": 540}
    assert {("operator", "MmBackward0"), ("forward operator", "aten::mm"), ("frame", "model.py:10")} <= set(
        links(answer["chains"][0])
    )
    assert len({name for chain in answer["chains"] for role, name in links(chain) if role == "module"}) == 3


def test_ranks_are_summed_or_chosen_even_if_some_are_missing(tmp_path):
    for rank in (0, 2, 3, 7):
        write(tmp_path / f"{rank}.json", training(rank + 1, 100 + rank), distributedInfo={"rank": rank})
    assert ask("top", tmp_path)["total"]["count"] == 2 * (1 + 3 + 4 + 8)
    assert [row["rank"] for row in ask("list", tmp_path, "--rank", "2,7")["ranks"]] == [2, 7]
    [event] = ask("events", tmp_path, "--rank", "3", "-n", "1")["events"]
    assert ask("why", event["id"], tmp_path)["chains"][0]["longest_id"] == "r3k1"
    assert "ranks 0,2-3,7" in harness.torchprof("top", tmp_path, "--rank", "1").stderr


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("top --step 9", 1, "steps 0-2"),
        ("list --window backward", 1, "\n  forward\n"),
        ("top --by line", 1, "--by kernel, op"),
        ("why conv", 1, "\n  gemm\n"),
        ("why k7", 1, "k1 to k6"),
        ("why k1 --step 2", 1, "not in rank 0, step 2"),
        ("events --name conv", 1, "\n  gemm\n"),
        ("top --by colour", 2, "kernel, op"),
        ("top --sort size", 2, "total, self"),
        ("top --step x", 2, "--step"),
        ("top --limit=-1", 2, "--limit"),
        ("events --format xml", 2, "table, csv or json"),
    ],
)
def test_a_failure_says_what_there_is(plain, arguments, status, said):
    done = harness.torchprof(*arguments.split(), plain)
    assert (done.returncode, done.stdout) == (status, "")
    assert said in done.stderr


def test_short_names_merge_kernels_even_if_they_are_mangled(tmp_path):
    convolution = "_ZN7cutlass6KernelINS_4conv6kernel11ConvolutionIfEEEEvNT_6ParamsE"
    names = [GEMM, "void gemm<double>(double*)", "_ZN4blas4gemmIiEEvPT_", convolution, "_Z99x"]
    trace = write(tmp_path / "trace.json", [kernel(i + 1, name, i, i + 1) for i, name in enumerate(names)])
    rows = ask("top", trace, "--short-names")["rows"]
    assert figures(rows, "count") == {"gemm": [3], "Kernel<Convolution>": [1], "_Z99x": [1]}


def test_names_stay_text(tmp_path):
    names = ["=1+1", " @SUM(A1)", "a;-1", '+"a",b', "\x1b[2J\x9b\x7f\n", "模型"]
    events = [annotation("all", 0, 100)]
    for i, name in enumerate(names):
        events += [
            operator(name, 10 * i, 10 * i + 9),
            call(i + 1, 10 * i + 1, 10 * i + 2),
            kernel(i + 1, name, 10 * i + 3, 10 * i + 4),
        ]
    trace = write(tmp_path / "trace.json", events)
    assert [event["name"] for event in ask("events", trace)["events"]] == names
    rows = csv.DictReader(harness.torchprof("events", trace, "--format", "csv").stdout.splitlines())
    assert [row["name"] for row in rows] == [
        "'=1+1",
        "' @SUM(A1)",
        "a;'-1",
        '\'+"a",b',
        r"\x1b[2J\x9b\x7f\n",
        "模型",
    ]
    for command in (["top"], ["why", "*"], ["why", "nothing"]):
        for form in ("table", "csv", "json"):
            done = harness.torchprof(*command, trace, "--format", form)
            assert (done.stdout + done.stderr).replace("\n", "").isprintable()


def test_output_is_whole_or_absent_and_never_an_input(plain, tmp_path):
    out, link = tmp_path / "top.csv", tmp_path / "link.json"
    assert harness.torchprof("top", plain, "-o", out).stdout == ""
    before = out.read_text()
    assert before.splitlines()[-1].startswith("Total,total,6,1500.000,")
    small = harness.torchprof(
        "events", plain, "-o", out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))
    )
    assert (small.returncode, out.read_text(), list(tmp_path.iterdir())) == (1, before, [out])
    link.symlink_to(plain)
    assert harness.torchprof("top", plain.parent, "-o", link).returncode == 2


def test_a_closed_pipe_is_no_error(plain):
    reader, writer = os.pipe()
    os.close(reader)
    command = [harness.BUILD / "bin/torchprof", "events", plain]
    done = subprocess.run(
        command, stdout=writer, stderr=subprocess.PIPE, env=harness.environment(), check=False
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_latest_run_is_read_and_left_as_it_was(profile):
    run = profile("train_loop.py", options=["--schedule", "wait=1,warmup=1,active=2"])
    cwd = run.folder.parent.parent
    before = {path: path.stat().st_mtime_ns for path in cwd.rglob("*")}
    assert_agrees_with_summary(run.folder, run.summary)
    assert [row["index"] for row in ask("list", cwd=cwd)["steps"] if row["recorded"]] == [2, 3]
    assert figures(ask("list", "--step", "5", cwd=cwd)["ranges"], "count")["forward"] == [1]
    assert "steps 2-3 recorded in full" in harness.torchprof("top", "--step", "5", cwd=cwd).stderr
    assert ask("top", cwd=cwd)["total"]["device_us"] is None
    shapes = ask("top", "--by", "shape", "--window", "forward", cwd=cwd)["rows"]
    assert {row["shapes"]: row["count"] for row in shapes if row["name"] == "aten::addmm"} == {
        "[32] float, [8, 16] float, [16, 32] float": 2,
        "[4] float, [8, 32] float, [32, 4] float": 2,
    }
    chains = ask("why", "aten::gelu_backward", cwd=cwd)["chains"]
    assert {("forward operator", "aten::gelu"), ("module", "Sequential.1")} <= set(links(chains[0]))
    assert harness.torchprof("top", "-o", next((run.folder / "recording").iterdir()), cwd=cwd).returncode == 2
    assert {path: path.stat().st_mtime_ns for path in cwd.rglob("*")} == before


@needs_real_traces
def test_real_traces_give_the_published_figures(tmp_path):
    bert = REAL_TRACES / "h100_bert_inference.json.gz"
    assert_agrees_with_summary(bert, report(tmp_path, bert).summary)
    [addmm] = ask("top", bert, "--by", "op", "--sort", "device", "-n", "1")["rows"]
    assert (addmm["name"], addmm["count"], round(addmm["device_us"], 1)) == ("aten::addmm", 26, 197.6)
    rows = ask("top", REAL_TRACES / "v100_resnet50_2021_workers0.json.gz")["rows"]
    assert (len(rows), rows[0]["count"], rows[0]["total_us"]) == (67, 162, 80756)
