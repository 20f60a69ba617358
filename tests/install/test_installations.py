"""Each way to install gives both commands and the library, and they work from any folder.

The pip builds are real, with their own build requirements from PyPI. Under scripts/test they compile nothing,
because ccache has the main build's objects: scripts/environments.sh and `pip` below keep the flags and
relative paths equal.
"""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from email import message_from_bytes

import pytest
from harness import BUILD, PYTHON, ROOT, Run, environment, execute, script

PARTS = ["bin/torchprof", "bin/torchprof-run", "lib/libtorchprof.so"]
JOB = """
    a, b = torch.ones(8, 8), torch.ones(8, 8)
    for _ in range(10):
        with record_function("matmul_add"):
            a @ b + a
"""


def succeed(*command, env=None, **options):
    # No time limit: with a cold cache, pip compiles everything.
    words = [str(word) for word in command]
    done = subprocess.run(words, env=environment(**(env or {})), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def main_build(name):
    return re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]


@pytest.fixture
def checkout(tmp_path):
    """The working tree, committed or not, as a repository of its own."""
    folder = tmp_path / "checkout"
    for name in succeed("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, folder / name)
    succeed("git", "init", "-q", cwd=folder)
    succeed("git", "add", ".", cwd=folder)
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    succeed("git", *identity, "commit", "-qm", "All", cwd=folder)
    return folder


@pytest.fixture
def venv(tmp_path):
    succeed(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    return tmp_path / "venv"


@pytest.fixture
def pip(tmp_path, venv):
    (tmp_path / "tmp").mkdir()
    sharing = {
        "TMPDIR": tmp_path / "tmp",  # where pip clones
        "CCACHE_BASEDIR": tmp_path,
        "CXX": main_build("CMAKE_CXX_COMPILER"),
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CMAKE_ARGS": f"-DCMAKE_COMPILE_WARNING_AS_ERROR={main_build('CMAKE_COMPILE_WARNING_AS_ERROR')}",
        "SKBUILD_BUILD_DIR": "build/wheel",
        "PIP_NO_COMPILE": 0,  # pip reads this as "compile = false"
    }
    return lambda *words: succeed(sys.executable, "-m", "pip", "--python", venv, *words, env=sharing)


def check_installation(prefix, tmp_path, route):
    for part in PARTS:
        assert (prefix / part).read_bytes()[:4] == b"\x7fELF", part
    folder = tmp_path / "elsewhere"
    folder.mkdir()
    env = {"PATH": f"{prefix}/bin:{os.defpath}", "PYTHON": PYTHON}
    script(folder, JOB + "    print(open('/proc/self/maps').read())")
    settings = "--memory --step matmul_add --schedule wait=1,warmup=2,active=4"
    command = {
        "launcher": f'torchprof-run {settings} "$PYTHON" program.py',
        "variables": f'eval "$(torchprof env {settings})"; "$PYTHON" program.py',
    }[route]
    run = Run.latest(folder, execute("sh", "-c", command, cwd=folder, env=env))
    assert run.status == 0, run.stderr
    assert set(re.findall(r"/\S*libtorchprof.so", run.stdout)) == {str(prefix / "lib/libtorchprof.so")}
    assert run.recorded_steps() == [3, 4, 5, 6]
    assert (run.op("aten::mm")["count"], run.op("aten::mm")["flops"]) == (4, 4 * 2 * 8**3)
    assert "matmul_add" in (run.folder / "report.html").read_text()
    assert "aten::mm" in succeed("torchprof", "top", cwd=folder, env=env)


def test_pip_installs_a_wheel_and_removes_it(tmp_path, checkout, venv, pip):
    pip("wheel", checkout, "-w", tmp_path / "dist")
    [wheel] = (tmp_path / "dist").iterdir()
    version = succeed(BUILD / "bin/torchprof", "--version").split()[1]
    assert wheel.name == f"torchprof_run-{version}-py3-none-linux_x86_64.whl"
    with zipfile.ZipFile(wheel) as archive:
        metadata = message_from_bytes(archive.read(f"torchprof_run-{version}.dist-info/METADATA"))
        files = [name.split("/", 1)[1] for name in archive.namelist() if ".dist-info/" not in name]
    assert (metadata["Name"], metadata["Requires-Dist"]) == ("torchprof-run", None)
    assert sorted(files) == ["data/lib/libtorchprof.so", "scripts/torchprof", "scripts/torchprof-run"]
    # The headers came from the build requirements, not from a CUDA toolkit on this host.
    assert (checkout / "build/wheel/cuda").readlink().is_relative_to(tmp_path / "tmp")

    shutil.rmtree(checkout)
    pip("install", "--no-index", wheel)
    check_installation(venv, tmp_path, "variables")
    pip("uninstall", "-y", "torchprof-run")
    assert not any((venv / part).exists() for part in PARTS)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["{}", "git+file://{}"], ids=["checkout", "git URL"])
def test_pip_builds_and_installs(tmp_path, checkout, venv, pip, source):
    pip("install", source.format(checkout))
    shutil.rmtree(checkout)
    check_installation(venv, tmp_path, "launcher")


def test_cmake_installs_three_files_that_can_be_moved(tmp_path):
    succeed("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    assert sorted(str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()) == PARTS
    check_installation(prefix, tmp_path, "launcher")


def test_a_fetched_librarys_own_cmake_files_are_not_run(tmp_path):
    """CMake 4 refuses the pinned CLI11's CMake files. The libraries are fakes, to avoid GitHub."""
    library = tmp_path / "library"
    library.mkdir()
    (library / "include").mkdir()
    (library / "adler32.c").touch()
    (library / "CMakeLists.txt").write_text('message(FATAL_ERROR "too old")')
    names = "FMT", "CLI11", "RAPIDJSON", "ZLIB", "HTTPLIB"
    fetched = [f"-DFETCHCONTENT_SOURCE_DIR_{name}={library}" for name in names]
    nothing_found = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path / 'empty'}"] + [
        f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("PACKAGE", "INCLUDE", "LIBRARY")
    ]
    options = "-GNinja", "-DTORCHPROF_CUDA=OFF", *fetched, *nothing_found
    succeed("cmake", "-S", ROOT, "-B", tmp_path / "build", *options)
    assert f"{library}/adler32.c" in (tmp_path / "build/build.ninja").read_text()
