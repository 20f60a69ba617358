"""Tasks started through the real entry points of both SDKs, with their outputs in a folder."""

import ast
import shutil
import signal
import tarfile

import pytest
from flyte_pod import EXAMPLES, TASKS, Page, Pod, our_lines, sdk_environment
from harness import LAUNCHER, LIBRARY, execute, wait_until
from s3_server import free_ports

WINDOW = {"TORCHPROF_STEP": "step", "TORCHPROF_SCHEDULE": "wait=1,active=2"}


def variables_of(example):
    """The example's own, but for where the library is."""
    [given] = [
        node.value
        for node in ast.walk(ast.parse((EXAMPLES / example).read_text()))
        if isinstance(node, ast.keyword) and node.arg in ("env_vars", "environment")
    ]
    variables = ast.literal_eval(given)
    assert variables.pop("LD_PRELOAD").endswith("/lib/libtorchprof.so")
    return variables


def test_the_flyte_example_gets_its_tab_from_the_library_alone(tmp_path):
    library = shutil.copy(LIBRARY, tmp_path)
    pod = Pod("flyte", tmp_path, LD_PRELOAD=library, **variables_of("matmul_add.py"))
    done = pod.run("matmul_add", "matmul_add")
    assert done.returncode == 0 and (pod.outputs / "outputs.pb").exists(), done.stderr
    page = Page(pod.page.read_text())
    assert page.tabs == ["Torch Profile"]
    assert [step["index"] for step in page.summary["steps"] if step["recorded"]] == [3, 4, 5, 6]
    assert page.counts("matmul_add") == page.counts("aten::mm") == page.counts("aten::add") == {0: 4}
    # a, b, the last result, the product and the new sum, of a mebibyte each.
    assert [row["peak_bytes"] for row in page.summary["memory"]] == [5 << 20]
    assert page.report == (tmp_path / "torchprof-out/latest/report.html").read_text()
    assert our_lines(done.stderr)[-1] == f"published: {pod.page} (Flyte shows it if the task has report=True)"


def test_the_flytekit_example_is_published_once_under_fast_registration(tmp_path):
    with tarfile.open(tmp_path / "fast.tar.gz", "w:gz") as bundle:
        bundle.add(EXAMPLES / "train_with_deck.py", "train_with_deck.py")
    pod = Pod("flytekit", tmp_path / "pod", PYTHONPATH="", **variables_of("train_with_deck.py"))
    # The LiteralMap {"steps": 7}.
    pod.inputs.write_bytes(b"\x0a\x0f\x0a\x05steps\x12\x06\x0a\x04\x0a\x02\x08\x07")
    fast = (
        "pyflyte-fast-execute",
        "--additional-distribution",
        tmp_path / "fast.tar.gz",
        "--dest-dir",
        ".",
        "--",
    )
    done = pod.run("train_with_deck", "train", before=fast)
    assert done.returncode == 0 and (pod.outputs / "outputs.pb").exists(), done.stderr
    page = Page(pod.page.read_text())
    assert {"Loss", "Source Code"} < set(page.tabs) and page.tabs[-1] == "Torch Profile"
    assert page.counts("Optimizer.step#Adam.step") == {0: 7}
    closing = [
        line for line in our_lines(done.stderr) if line.startswith(("report:", "published:", "flytekit"))
    ]
    assert closing[1:] == [f"published: {pod.page}"]


def test_a_failing_task_without_a_deck_is_published_with_a_warning(tmp_path):
    pod = Pod("flytekit", tmp_path, FLYTE_FAIL_ON_ERROR="true", TORCHPROF_QUIET="1")
    done = pod.run("flytekit_tasks", "failing_without_deck")
    assert done.returncode == 1 and b"the loss is NaN" in (pod.outputs / "error.pb").read_bytes()
    assert Page(pod.page.read_text()).counts("aten::sin") == {0: 3}
    [warning] = our_lines(done.stderr)
    assert "enable_deck=True" in warning


def test_a_window_is_published_at_once_and_again_after_flyte_overwrites_it(tmp_path):
    pod = Pod("flyte", tmp_path, **WINDOW)
    with pod.start("flyte_tasks", "pausing") as task:
        wait_until(pod.page.exists)
        early = Page(pod.page.read_text())
        (tmp_path / "go").touch()
        stderr = task.communicate(timeout=300)[1]
    assert early.counts("aten::sin") == {0: 2} and not early.summary["processes"][0]["finished"]
    late = Page(pod.page.read_text())
    assert late.tabs == ["main", "Torch Profile"] and "<p>logged late</p>" in late.without_our_tab
    assert len(late.summary["steps"]) == 9 and late.summary["processes"][0]["finished"]
    assert (task.returncode, our_lines(stderr)[-1]) == (0, f"published: {pod.page}")


def test_the_exec_wrapper_publishes_a_preempted_task_and_ends_as_it_did(tmp_path):
    pod = Pod("flyte", tmp_path, LD_PRELOAD="", _F_EXEC_WRAPPER=f"{LAUNCHER} --tab Wrapped", **WINDOW)
    with pod.start("flyte_tasks", "pausing") as task:
        wait_until(pod.page.exists)
        task.terminate()
        stderr = task.communicate(timeout=300)[1]
    assert task.returncode == -signal.SIGTERM
    page = Page(pod.page.read_text())
    assert page.tabs == ["Wrapped"] and page.counts("aten::sin") == {0: 2}
    assert "SIGTERM" in str(page.summary["processes"]), stderr


def test_an_entry_process_without_torch_publishes_what_a_launcher_beneath_it_recorded(tmp_path):
    pod = Pod("flyte", tmp_path, LAUNCHER=LAUNCHER)
    # A script at the top of the container, as images often have.
    (tmp_path / "entry.sh").write_text('"$@"\nexit $?\n')
    done = pod.run("flyte_tasks", "delegating", before=("sh", "entry.sh"))
    assert done.returncode == 0 and (pod.outputs / "outputs.pb").exists(), done.stderr
    assert Page(pod.page.read_text()).counts("aten::sin") == {0: 4}


def test_a_task_that_runs_no_operator_is_left_alone(tmp_path):
    pod = Pod("flyte", tmp_path)
    done = pod.run("flyte_tasks", "idle")
    assert [path.name for path in pod.outputs.iterdir()] == ["outputs.pb"]
    assert our_lines(done.stderr) == [] and not (tmp_path / "torchprof-out").exists()


@pytest.mark.parametrize("sdk", ["flyte", "flytekit"], ids=["spawned", "forked"])
def test_elastic_workers_share_one_tab(tmp_path, sdk):
    pod = Pod(sdk, tmp_path, PET_RDZV_ENDPOINT="127.0.0.1:0")
    done = pod.run(f"{sdk}_elastic", "elastic")
    assert done.returncode == 0 and (pod.outputs / "outputs.pb").exists(), done.stderr
    page = Page(pod.page.read_text())
    assert page.tabs.count("Torch Profile") == 1 and page.counts("aten::sin") == {0: 2, 1: 3}
    assert sum(line.startswith("published:") for line in our_lines(done.stderr)) == 1


def test_under_torchrun_only_the_node_of_rank_0_writes_the_page(tmp_path):
    [port] = free_ports(1)
    outputs = tmp_path / "outputs"
    outputs.mkdir()
    pods = [Pod("flyte", tmp_path / f"node{node}", outputs) for node in (0, 1)]

    def start(node):
        torchrun = "python", "-m", "torch.distributed.run", "--nnodes=2", f"--node-rank={node}"
        meeting = "--master-addr=127.0.0.1", f"--master-port={port}", "--no-python", "--"
        return pods[node].start("flyte_tasks", "distributed", before=(*torchrun, *meeting))

    with start(0) as first, start(1) as second:
        said = [our_lines(node.communicate(timeout=300)[1]) for node in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0)
    assert [sum(line.startswith("published:") for line in lines) for lines in said] == [1, 1]
    page = Page(pods[0].page.read_text())
    assert page.counts("aten::sin") == {0: 2}
    assert "1 of the job's 2 ranks" in page.text and f"{outputs}/report-rank*.html" in page.text
    [other] = outputs.glob("report-rank1-*.html")
    assert Page(other.read_text()).counts("aten::sin") == {1: 3}


LEGACY_MAP = "--resolver flytekit.core.legacy_map_task.MapTaskResolver"


@pytest.mark.parametrize(
    ("words", "setting", "page"),
    [
        ("a0 -o file:///out/ -v 1", "auto", "/out/report.html"),
        ("a0 --outputs-path=out --version=1", "AUTO", "{cwd}/out/report.html"),
        ("clustered --outputs-path s3://b/k --version 1", "", "s3://b/k/report.html"),
        ("a0 -o /out -v 1", "s3://b/mine.html", "s3://b/mine.html"),
        ("a0 -o /out -v 1", "off", None),
        ("a0 -o /out", "auto", None),
        ("train.py --outputs-path /out --version 1", "auto", None),
        ("a0 -o {{.outputPrefix}} -v 1", "auto", ""),
        (
            "pyflyte-map-execute --output-prefix /out --resolver x.ArrayNodeMapTaskResolver",
            "",
            "/out/deck.html",
        ),
        (f"pyflyte-map-execute --output-prefix /out {LEGACY_MAP}", "auto", ""),
        (f"pyflyte-map-execute --output-prefix /out {LEGACY_MAP}", "gs://b/7/", "gs://b/7/deck.html"),
    ],
)
def test_the_page_is_found_from_the_command_and_the_setting(tmp_path, words, setting, page):
    show = "import os; print(os.environ.get('_TORCHPROF_DESTINATION', ''), end='')"
    env = sdk_environment("flyte") | {"LD_PRELOAD": LIBRARY, "TORCHPROF_PUBLISH": setting}
    handed_down = execute("python", "-S", "-c", show, *words.split(), env=env, cwd=tmp_path).stdout
    assert (handed_down.split("\x1f")[1] if handed_down else None) == (page and page.format(cwd=tmp_path))


def test_each_task_of_a_reusable_container_gets_a_tab_with_its_own_work(tmp_path):
    pod = Pod("flyte", tmp_path)
    pod.command = lambda *_: [
        "python",
        TASKS / "reusable_worker.py",
        pod.outputs,
        "training",
        "idle",
        "failing",
        "training",
    ]
    paths = [pod.outputs / f"{number}/report.html" for number in (0, 2, 3)]
    with pod.start(None, None) as worker:
        wait_until(
            lambda: (
                worker.poll() is not None
                or all(path.exists() and "Torch Profile" in Page(path.read_text()).tabs for path in paths)
            )
        )
        (tmp_path / "go").touch()
        assert worker.wait() == 0, worker.stderr.read()
    first, failed, last = (Page(path.read_text()) for path in paths)
    assert not (pod.outputs / "1/report.html").exists()
    assert failed.counts("aten::cos") == {}
    assert failed.counts("step") == {0: 3}
    assert [step["index"] for step in failed.summary["steps"]] == [0, 1, 2]
    for page in first, last:
        assert page.tabs[-2:] == ["Loss", "Torch Profile"]
        assert page.counts("aten::cos") == {0: 4}
        assert page.counts("step") == {}
        assert [step["index"] for step in page.summary["steps"]] == [0, 1, 2, 3]
        assert page.summary["processes"][0]["state"] == "finished"
    assert last.summary["ranks"][0]["run"]["total_us"] < first.summary["ranks"][0]["run"]["total_us"]
