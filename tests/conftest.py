import os
import re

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
