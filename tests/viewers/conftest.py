"""Fixtures for the browser tests: real runs, and a real Chromium that has no network."""

import shutil

import pytest
from harness import execute
from offline_tab import OfflineTab
from playwright.sync_api import expect, sync_playwright

CHROMIUM_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # Keeps the features that users have. Playwright would turn off storage partitioning, and then
    # Perfetto in a frame is denied localStorage and never starts.
    "--disable-features=",
]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def training(profile):
    return profile("train_loop.py")


@pytest.fixture(scope="session")
def threads(profile):
    return profile("threads.py")


@pytest.fixture(scope="session")
def two_ranks(profile):
    return profile("ddp_slow_rank.py")


@pytest.fixture(scope="session")
def overlapping(profile):
    return profile("async_overlap.py")


@pytest.fixture(scope="session")
def odd_names(profile):
    return profile("odd_names.py")


@pytest.fixture(scope="session")
def killed(profile):
    return profile("sudden_death.py", "kill")


@pytest.fixture(scope="module")
def chromium():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    # Ubuntu's chromium-browser is a script that fails unless the snap is installed.
    if not executable or execute(executable, "--version").returncode != 0:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS)


@pytest.fixture
def tab(chromium):
    """A fresh tab. The test fails if the report throws or logs an error in it."""
    with chromium.new_context(service_workers="block") as context:
        opened = OfflineTab(context)
        yield opened
        assert opened.errors == []
