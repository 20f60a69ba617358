"""torchprof doctor, on a sound installation and on broken ones."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, LIBRARY, PYTHON, execute

FEATURES = ["torchprof-run", "LD_PRELOAD", "steps", "shapes", "lines", "modules", "memory"]


class Visit:
    def __init__(self, folder, *arguments, prefix=BUILD, **env):
        self.scratch = folder / "tmp"
        self.scratch.mkdir()
        done = execute(
            prefix / "bin/torchprof", "doctor", *arguments, cwd=folder, env={"TMPDIR": self.scratch, **env}
        )
        self.status, self.text = done.returncode, done.stdout + done.stderr
        self.rows = re.findall(r"^(ok|note|FAIL) +(\S+) +(.*)(?:\n +fix: (.*))?", done.stdout, re.MULTILINE)

    def facts(self, verdict):
        return {topic: fact for said, topic, fact, _ in self.rows if said == verdict}

    def failures(self):
        assert self.status == 1, self.text
        assert all(fix for verdict, _, _, fix in self.rows if verdict == "FAIL")
        return self.facts("FAIL")


@pytest.fixture
def prefix(tmp_path):
    assert execute("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix").returncode == 0
    return tmp_path / "prefix"


def wrapper(path, line):
    """A Python behind a site's shell script."""
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)
    return path


def with_torch(folder, source):
    """The variable that gives a Python this in place of PyTorch."""
    (folder / "site").mkdir()
    (folder / "site/torch.py").write_text(source)
    return {"PYTHONPATH": folder / "site"}


def test_all_works_even_inside_another_job_and_nothing_is_left(tmp_path):
    job = {
        "LD_PRELOAD": LIBRARY,
        "TORCHPROF_STACK": "off",
        "TORCHPROF_RANKS": "0",
        "RANK": 3,
        "WORLD_SIZE": 4,
    }
    job["TORCHPROF_PUBLISH"] = tmp_path / "published.html"
    # The first Python on the path has no PyTorch.
    (tmp_path / "bin").mkdir()
    wrapper(tmp_path / "bin/python", f'exec {sys.executable} "$@"')
    visit = Visit(
        tmp_path, PATH=f"{tmp_path}/bin:{Path(PYTHON).parent}:{os.defpath}", CUDA_VISIBLE_DEVICES="", **job
    )
    assert visit.status == 0, visit.text
    passed = visit.facts("ok")
    assert list(passed) == ["installation", "settings", "output", "Python", "PyTorch", *FEATURES]
    assert passed["Python"].endswith(f" at {Path(PYTHON).parent}/python3")
    [package] = Path(PYTHON).parent.parent.glob("lib/python*/site-packages/torch-*.dist-info")
    assert passed["PyTorch"].startswith(package.stem.removeprefix("torch-"))
    assert visit.facts("note")["GPU"].startswith("not tried")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bin", "tmp"]
    assert not list(visit.scratch.glob("torchprof*"))


def test_a_missing_feature_is_named(tmp_path, prefix):
    python = wrapper(
        tmp_path / "python", f'TORCHPROF_SHAPES=0 TORCHPROF_STACK=0 TORCHPROF_MEMORY=0 exec {PYTHON} "$@"'
    )
    visit = Visit(tmp_path, python, prefix=prefix.rename(tmp_path / "my tools"))
    assert list(visit.failures()) == ["shapes", "lines", "modules", "memory"]
    assert {"torchprof-run", "steps"} <= set(visit.facts("ok"))
    assert "a space or a colon" in visit.facts("note")["LD_PRELOAD"]
    [kept] = visit.scratch.glob("torchprof*")
    assert str(kept) in visit.text and (kept / "launched/report.html").exists()


def test_a_python_that_drops_the_library_is_caught(tmp_path):
    visit = Visit(tmp_path, wrapper(tmp_path / "python", f'LD_PRELOAD= exec {PYTHON} "$@"'))
    assert list(visit.failures()) == ["torchprof-run"]
    assert "cleared LD_PRELOAD" in visit.failures()["torchprof-run"]


def test_a_broken_pytorch_is_not_blamed_on_the_profiler(tmp_path):
    visit = Visit(tmp_path, sys.executable, **with_torch(tmp_path, r"raise ImportError('no libfoo\x1b[2J')"))
    assert list(visit.failures()) == ["PyTorch"]
    assert r"fails even without torchprof: ImportError: no libfoo\x1b[2J (exit status 1)" in visit.text


def test_a_death_only_under_the_profiler_is_ours(tmp_path):
    source = "import os\nos.kill(os.getpid(), 9) if 'LD_PRELOAD' in os.environ else os._exit(0)"
    failures = Visit(tmp_path, sys.executable, **with_torch(tmp_path, source)).failures()
    assert list(failures) == ["torchprof-run"]
    assert re.search("fails only when profiled.*SIGKILL", failures["torchprof-run"])


@pytest.mark.parametrize(
    ("python", "cause"),
    [
        (sys.executable, "has no PyTorch"),
        ("no-python", "command not found"),
        ("true", "did not run as a Python"),
    ],
    ids=["no torch", "missing", "no Python"],
)
def test_an_unfit_python_is_explained(tmp_path, python, cause):
    (tmp_path / "torch").mkdir()  # a folder by that name is no PyTorch
    assert cause in Visit(tmp_path, python).failures()["Python"]


def test_its_own_virtual_environment_is_tried_first(tmp_path, prefix):
    assert execute(sys.executable, "-m", "venv", "--without-pip", prefix).returncode == 0
    failure = Visit(tmp_path, prefix=prefix, PATH=tmp_path).failures()["Python"]
    assert failure.startswith(f"{prefix}/bin/python has no PyTorch; python did not run")


def test_every_fault_of_the_setup_is_listed_at_once(tmp_path, prefix):
    shutil.rmtree(prefix / "lib")
    settings = {"TORCHPROF_MEMROY": 1, "TORCHPROF_ENABLE": 0, "TORCHPROF_DIR": prefix / "bin/torchprof/out"}
    visit = Visit(tmp_path, PYTHON, prefix=prefix, **settings)
    assert list(visit.failures()) == ["installation", "settings", "output"]
    for cause in (
        "libtorchprof.so: No such file",
        "is it TORCHPROF_MEMORY?",
        "ENABLE is off",
        "Not a directory",
    ):
        assert cause in visit.text
    assert visit.text.endswith("4 checks failed.\n")
