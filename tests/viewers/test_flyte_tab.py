"""The page that a real task writes, in a frame with the sandbox of Flyte's console."""

import pytest
from flyte_pod import Pod
from harness import torchprof
from offline_tab import Perfetto
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def pod(tmp_path_factory):
    pod = Pod("flyte", tmp_path_factory.mktemp("pod"))
    done = pod.run("flyte_tasks", "with_tabs")
    assert done.returncode == 0 and (pod.outputs / "outputs.pb").exists(), done.stderr
    return pod


def open_console(tab, folder):
    tab.page.route("https://fonts.googleapis.com/**", lambda route: route.fulfill(content_type="text/css"))
    page = tab.open_in_hidden_sandbox(folder)
    tab.page.get_by_role("button", name="Show").click()
    return page


def test_the_tab_opens_next_to_the_tasks_own_tabs_and_both_buttons_work(tab, pod):
    tab.serve_perfetto()
    page = open_console(tab, pod.outputs)
    expect(page.locator("nav li")).to_have_text(["Loss", "Plot", "Torch Profile"])
    expect(page.get_by_text("café 0.25")).to_be_visible()
    expect(page.locator("iframe")).to_have_count(0)

    page.get_by_text("Torch Profile").click()
    report = page.wait_for_selector("iframe").content_frame()
    expect(report.get_by_role("heading", level=1)).to_have_text("Torch Profile")
    expect(page.get_by_text("café 0.25")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight"), "two scroll bars"
    report.get_by_role("tab", name="Trace").click()
    with tab.page.expect_download() as download:
        report.get_by_role("button", name="Download trace").click()
    [trace] = pod.folder.glob("torchprof-out/latest/traces/*")
    assert download.value.path().read_bytes() == trace.read_bytes()
    assert Perfetto(report).slice_counts()["aten::sin"] == 5

    page.get_by_text("Plot", exact=True).click()
    expect(page.get_by_text("a point")).to_be_visible()
    expect(page.locator("iframe")).to_be_hidden()


def test_a_task_with_no_page_of_its_own_shows_the_profile_at_once(tab, pod, tmp_path):
    task = "0", tmp_path / "report.html", "flyte", tmp_path, "", "python3", "", ""
    options = "-o", tmp_path / "local", "--publish=" + "\x1f".join(map(str, task))
    assert torchprof("report", *options, cwd=pod.folder).returncode == 0
    report = open_console(tab, tmp_path).wait_for_selector("iframe").content_frame()
    expect(report.get_by_role("heading", level=1)).to_have_text("Torch Profile")


def test_a_published_page_links_to_its_large_trace(tab, pod, tmp_path):
    env = {"TORCHPROF_PUBLISH": tmp_path / "a #folder", "TORCHPROF_MAX_EMBED_MB": 0}
    assert torchprof("report", "-o", tmp_path / "local", cwd=pod.folder, env=env).returncode == 0
    page = tab.open(tmp_path / "a #folder")
    [trace] = (tmp_path / "a #folder").glob("*.json.gz")
    assert page.get_by_role("link", name=str(trace)).evaluate("link => link.href") == trace.as_uri()
