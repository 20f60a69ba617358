"""The program may have its own clients of CUPTI and NVTX, and more than one libcupti."""

import pytest
from harness import BUILD, PYTHON, WORKLOADS, execute, launch, preload, script

CALLS = "cuptiSubscribe", "cuptiActivityRegisterCallbacks", "cuptiSetThreadIdType", "cuptiActivityEnable"


def build_library(folder, name, source, *flags):
    command = "gcc", "-O2", "-w", "-shared", "-fPIC", "-x", "c", "-", "-x", "none", "-o", name, *flags
    done = execute(*command, cwd=folder, input=source)
    assert done.returncode == 0, done.stderr
    return folder / name


def build_cupti_and_client(folder, major):
    """Each function returns the major version, and is versioned as NVIDIA's are."""
    name = f"libcupti.so.{major}"
    (folder / "versions").write_text(f"{name} {{ global: cupti*; }};")
    functions = "".join(f"int {call}() {{ return {major}; }}" for call in CALLS)
    build_library(folder, name, functions, f"-Wl,-soname,{name},--version-script=versions")
    client = "".join(f"int {call}(); int use_{call}() {{ return -{call}(0, 0, 0); }}" for call in CALLS)
    client += "int tail_call() { return cuptiSubscribe(0, 0, 0); }"
    return build_library(folder, f"client{major}.so", client, name, f"-Wl,-rpath,{folder}")


@pytest.mark.parametrize("enable", ["on", "off"])
@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_with_two_libcuptis_each_client_reaches_its_own(tmp_path, enable, scope):
    paths = [str(build_cupti_and_client(tmp_path, major)) for major in (12, 13)]
    source = f"""if 1:
        import ctypes
        clients = [ctypes.CDLL(path, ctypes.{scope}) for path in {paths}]
        for client in clients:
            print({{-client["use_" + call]() for call in {CALLS}}})
        print(clients[1].tail_call())
    """
    expected = "{12}\n{13}\n13\n"
    assert execute(PYTHON, "-c", source).stdout == expected
    run = preload(tmp_path, PYTHON, "-c", source, env={"TORCHPROF_ENABLE": enable})
    assert run.stdout == expected


def test_capture_uses_pytorchs_libcupti_and_not_one_that_was_loaded_earlier(tmp_path):
    functions = "int cuptiGetVersion() { abort(); }"
    other = build_library(tmp_path, "libcupti.so.11", functions)
    program = tmp_path / "program.py"
    program.write_text(
        f"import ctypes; ctypes.CDLL({str(other)!r})\n"
        "import fake_gpu as gpu\ngpu.start()\ngpu.run('kernel', 10)\n"
    )
    env = {"PYTHONPATH": WORKLOADS, "FAKE_FOLDER": BUILD / "tests/fakes/cuda"}
    assert launch(tmp_path, PYTHON, program, env=env).kernels() == {"kernel": 1}


def test_emit_nvtx_adds_no_names_and_is_mentioned(tmp_path):
    source = """
        torch.cuda.synchronize = lambda: None  # emit_nvtx calls it, and there may be no GPU
        with torch.autograd.profiler.emit_nvtx():
            torch.cuda.nvtx.range_push("mine")
            for _ in range(50):
                torch.ones(1, requires_grad=True).sin().sum().backward()
            torch.cuda.nvtx.range_pop()
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source))
    assert [row["name"] for row in run.summary["ops"] if row["kind"] == "range"] == ["mine"]
    assert run.counts()["aten::sin"] == 50
    assert ["emit_nvtx" in notice for notice in run.notices] == [True]
