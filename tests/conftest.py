import os
import re
import tarfile
from functools import cache

import harness
import pytest

pytest.register_assert_rewrite("stress_support")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With REQUIRE_ALL set, as in CI, a test may skip only for a GPU or for the traces in ../shared."""
    report = yield
    if os.environ.get("REQUIRE_ALL") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[-1]
        if not re.search("GPU|shared/traces", reason):
            report.outcome, report.longrepr = "failed", f"REQUIRE_ALL is set, so this test must run. {reason}"
    return report


@pytest.fixture(scope="session")
def profile(tmp_path_factory):
    """Runs one of tests/workloads under torchprof-run, in a new folder."""

    def run(workload, *arguments, options=(), env=None):
        command = harness.PYTHON, harness.WORKLOADS / workload, *arguments
        return harness.launch(tmp_path_factory.mktemp("run"), *command, options=options, env=env)

    return run


@pytest.fixture(scope="session")
def h200(tmp_path_factory):
    """Returns the report on one of the recordings in tests/recordings/h200, by name."""

    @cache
    def run(name):
        folder = tmp_path_factory.mktemp("h200")
        with tarfile.open(harness.ROOT / f"tests/recordings/h200/{name}.tar.xz") as archive:
            archive.extractall(folder)
        done = harness.torchprof("report", folder / name)
        assert done.returncode == 0, done.stderr
        return harness.Run(folder / name, stderr=done.stderr)

    return run
