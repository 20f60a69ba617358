import pytest
from real_gpu import gpu_count


@pytest.fixture(autouse=True)
def _needs_a_gpu():
    if gpu_count() == 0:
        pytest.skip("there is no GPU")
