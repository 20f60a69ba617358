import os
import shutil
import tempfile
from pathlib import Path

import pytest
from podman_engine import Podman

JOB = """\
import os, sys, torch
from torch.autograd.profiler import record_function
a = torch.ones(8, 8)
def step():
    with record_function("work"):
        torch.mm(a, a)  # only in the image
for _ in range(5):
    step()
print("ready", os.getpid(), os.getuid(), os.environ["LD_PRELOAD"], flush=True)
exec(sys.argv[1])
"""
ENTRY_POINT = '#!/bin/sh\necho "entry point"\numask "${MASK:-022}"\nexec "$@"\n'


@pytest.fixture(scope="session")
def engine():
    if os.geteuid() != 0 or not Path("/usr/bin/podman").exists():
        pytest.skip("needs podman, and root")
    # Podman wants a short path, and one test's user must be able to enter it.
    home = Path(tempfile.mkdtemp(prefix="podman-", dir="/tmp"))
    home.chmod(0o755)
    podman = Podman(home)
    files = {"app/job.py": JOB.encode(), "app/enter": ENTRY_POINT.encode()}
    changes = 'ENTRYPOINT ["/app/enter"]', "ENV LD_PRELOAD=libm.so.6", "WORKDIR /tmp", "USER 1234"
    podman.image_for_mounts("job", files, *changes)
    yield podman
    podman("rm", "--all", "--force", "--time=0")
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture
def podman(engine):
    yield engine
    engine("rm", "--all", "--force", "--time=0")
