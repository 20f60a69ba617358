"""Publishing to S3 and to paths, when all goes well and when it does not."""

import gzip
import json
import threading

import pytest
import s3_server
from flyte_pod import TASKS, Page, Pod, our_lines, sdk_environment
from harness import LAUNCHER, PYTHON, execute, need_installed, preload, torchprof

SDKS = ["flyte", "flytekit"]


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with s3_server.serve(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Outside Flyte, and published to a relative folder by a program that then leaves it."""
    program = "import os, work; os.chdir('/'); work.loop(3)"
    env = {"PYTHONPATH": TASKS, "TORCHPROF_PUBLISH": "shared/profiles"}
    return preload(tmp_path_factory.mktemp("run"), PYTHON, "-c", program, env=env)


def publish(run, folder, place, sdk="flyte", **variables):
    env = sdk_environment(sdk) | {"TORCHPROF_PUBLISH": place, "TORCHPROF_QUIET": "1"} | variables
    return torchprof("report", run.folder, "-o", folder / "local", env=env, cwd=folder)


def users_page(text):
    template = need_installed("flyte/lib/*/site-packages/flyte/report/_template.html")
    name = '<li onclick="handleLinkClick(this)">Mine</li>'
    return template.read_text().replace("$NAV_HTML", name).replace("$BODY_HTML", f"<div>{text}</div>")


def test_a_path_gets_the_page_itself_and_looking_again_does_not_publish(run):
    page = run.folder.parent.parent / "shared/profiles/report.html"
    assert Page(page.read_text()).counts("aten::sin") == {0: 3} and Page(page.read_text()).tabs == []
    assert our_lines(run.stderr)[-1] == f"published: {page}"
    page.unlink()
    assert torchprof("report", run.folder, cwd=run.folder.parent.parent).returncode == 0
    assert not page.exists()


@pytest.mark.parametrize(
    ("sdk", "task", "name", "tabs"),
    [
        ("flyte", "failing", "report.html", ["main", "Torch Profile"]),
        ("flytekit", "failing_without_deck", "deck.html", ["Torch Profile"]),
    ],
)
def test_a_failing_task_gets_its_tab_in_s3_and_a_large_trace_is_linked(tmp_path, s3, sdk, task, name, tabs):
    outputs = f"s3://bucket/{tmp_path.name}"
    pod = Pod(sdk, tmp_path, outputs, FLYTE_AWS_ENDPOINT=s3.endpoint, TORCHPROF_MAX_EMBED_MB=0)
    done = pod.run(f"{sdk}_tasks", task)
    assert done.returncode == 0 and b"the loss is NaN" in s3.get(f"{outputs}/error.pb").body, done.stderr
    stored = s3.get(f"{outputs}/{name}")
    assert stored.getheader("Content-Type") == "text/html", done.stderr
    page = Page(stored.body.decode())
    assert page.tabs == tabs and page.counts("aten::sin") == {0: 3}
    assert ("enable_deck=True" in done.stderr) == (sdk == "flytekit")
    link = page.data("trace-place-json")
    assert link.startswith(f"{outputs}/raw/") and f"trace: {link}" in our_lines(done.stderr)
    events = json.loads(gzip.decompress(s3.get(link).body))["traceEvents"]
    assert sum(event["name"] == "aten::sin" for event in events) == 3
    assert len(list(tmp_path.glob("torchprof-out/latest/traces/*.gz"))) == 1


@pytest.mark.parametrize("sdk", SDKS)
def test_pages_that_the_task_writes_during_our_uploads_are_not_lost(tmp_path, s3, run, sdk):
    uri = f"s3://bucket/{tmp_path.name}/report.html"
    flushes = ["second", "first"]

    def flush_first(method, path):
        if method == "PUT" and flushes:
            s3.put(uri, users_page(flushes.pop()).encode())

    with s3.proxy(flush_first) as endpoint:
        done = publish(run, tmp_path, uri, sdk, FLYTE_AWS_ENDPOINT=endpoint)
    assert (done.returncode, done.stderr) == (0, "")
    page = Page(s3.get(uri).body.decode())
    assert page.tabs == ["Mine", "Torch Profile"] and page.without_our_tab == users_page("second")


@pytest.mark.parametrize("sdk", SDKS)
def test_a_page_that_cannot_be_read_is_left_and_ours_goes_beside_it(tmp_path, s3, run, sdk):
    uri = f"s3://bucket/{tmp_path.name}/report.html"
    s3.put(uri, b"precious")
    with s3.proxy(lambda method, path: method in ("GET", "HEAD") and 403) as endpoint:
        done = publish(run, tmp_path, uri, sdk, FLYTE_AWS_ENDPOINT=endpoint)
    [line] = our_lines(done.stderr)
    assert f"{uri} cannot be read" in line and s3.get(uri).body == b"precious"
    beside = s3.get(line.removeprefix("published: ").partition(",")[0])
    assert beside.getheader("Content-Type") == "text/html"
    assert Page(beside.body.decode()).counts("aten::sin") == {0: 3}


def test_a_wrong_key_is_named_and_nothing_is_written(tmp_path, s3, run):
    uri = f"s3://bucket/{tmp_path.name}/report.html"
    done = publish(run, tmp_path, uri, FLYTE_AWS_ENDPOINT=s3.endpoint, FLYTE_AWS_SECRET_ACCESS_KEY="wrong")
    [line] = our_lines(done.stderr)
    assert done.returncode == 1 and "SignatureDoesNotMatch" in line
    assert line.endswith(f"The report is kept in {tmp_path}/local/report.html") and s3.get(uri).status == 404


def test_a_store_that_hangs_is_given_up_and_the_task_keeps_its_result(tmp_path, s3):
    outputs = f"s3://bucket/{tmp_path.name}"
    over = threading.Event()
    with s3.proxy(lambda method, path: "report.html" in path and over.wait() and 503) as endpoint:
        try:
            pod = Pod("flyte", tmp_path, outputs, FLYTE_AWS_ENDPOINT=endpoint)
            done = pod.run("matmul_add", "matmul_add")
        finally:
            over.set()
    assert done.returncode == 0 and s3.get(f"{outputs}/outputs.pb").status == 200
    assert "the store did not finish in 30 s" in our_lines(done.stderr)[-1]
    assert Page((tmp_path / "torchprof-out/latest/report.html").read_text()).counts("aten::mm") == {0: 10}


def test_publishing_again_replaces_our_tab_and_no_other_byte(tmp_path, run):
    page = tmp_path / "report.html"
    original = users_page("<ul><li>caf\udce9</li></ul></body></div>")
    page.write_text(original, errors="surrogateescape")
    for title in ("First", "</li><b>&"):
        assert publish(run, tmp_path, f"file://{page}", TORCHPROF_TAB=title).returncode == 0
        merged = Page(page.read_text(errors="surrogateescape"))
        assert merged.tabs == ["Mine", title] and merged.without_our_tab == original


def test_our_own_page_is_replaced_and_a_strangers_is_not(tmp_path, run):
    page = tmp_path / "index.html"
    for title in ("First", "Second"):
        assert publish(run, tmp_path, page, TORCHPROF_TAB=title).stderr == ""
        assert Page(page.read_text()).summary["title"] == title
    page.write_text("<body><div>precious</div></body>")
    assert "is not Flyte's or ours" in publish(run, tmp_path, page).stderr
    [beside] = tmp_path.glob("index-*.html")
    assert page.read_text() == "<body><div>precious</div></body>"
    assert Page(beside.read_text()).counts("aten::sin") == {0: 3}


def test_a_node_that_does_not_know_its_ranks_yet_leaves_the_shared_page_alone(tmp_path, run):
    assert publish(run, tmp_path, tmp_path / "out", PET_NNODES="1:2").returncode == 0
    [page] = (tmp_path / "out").iterdir()
    assert page.name.startswith("report-")


def test_what_is_missing_is_named(tmp_path, run):
    (tmp_path / "file").touch()
    assert "Not a directory" in publish(run, tmp_path, tmp_path / "file/out").stderr
    assert "python3: No such file" in publish(run, tmp_path, "s3://bucket/x", PATH=tmp_path).stderr
    execute(PYTHON, "-m", "venv", "--without-pip", tmp_path / "bare")
    done = publish(run, tmp_path, "s3://bucket/x", PATH=tmp_path / "bare/bin")
    assert "needs flyte, flytekit or fsspec" in done.stderr
    done = execute(LAUNCHER, "--publish", "flyte", "true")
    assert done.returncode == 2 and "it takes auto, off, a URI" in done.stderr
