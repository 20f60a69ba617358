import harness
import pytest

pytest.register_assert_rewrite("stress_support")


@pytest.fixture(scope="session")
def profile(tmp_path_factory):
    """Runs one of tests/workloads under torchprof-run, in a new folder."""

    def run(workload, *arguments, options=(), env=None):
        command = harness.PYTHON, harness.WORKLOADS / workload, *arguments
        return harness.launch(tmp_path_factory.mktemp("run"), *command, options=options, env=env)

    return run
