"""The whole path of GPU capture, with real PyTorch on a fake driver and libcupti.

The fakes abort the program on any call that CUPTI's documents forbid, so every test checks that too.
"""

import json
import re
import textwrap

import pytest
from harness import (
    BUILD,
    CACHE,
    PYTHON,
    ROOT,
    WORKLOADS,
    Run,
    execute,
    launch,
    load_trace,
    nest,
    preload,
    script,
    torchprof,
)

FAKES = BUILD / "tests/fakes/cuda"
TRACES = ROOT.parent / "shared/traces"
PREAMBLE = """
import fake_gpu as gpu
import ctypes, os, sys, time, torch
from torch.autograd.profiler import record_function
"""
STEPS = """
    gpu.start(*sys.argv[1:])
    for step in range(12):
        with record_function("step"):
            print(gpu.cupti.fake_is_tracing(), end="")
            gpu.run(f"kernel{step}", 30_000)
"""


def on_gpu(tmp_path, source, *arguments, start=launch, status=0, **settings):
    program = tmp_path / "program.py"
    program.write_text(PREAMBLE + textwrap.dedent(source))
    env = {"PYTHONPATH": WORKLOADS, "FAKE_FOLDER": FAKES}
    env |= {
        name if name.isupper() else f"TORCHPROF_{name.upper()}": value for name, value in settings.items()
    }
    run = start(tmp_path, PYTHON, program, *arguments, env=env)
    assert run.status == status, run.stderr
    return run


@pytest.mark.parametrize("version", ["11.8.87", "12.1.105", "12.9.79", "13.0.85"])
def test_the_decoder_reads_nvidias_structs_through_the_real_library(version):
    [library] = (CACHE / "cupti" / version).rglob("libcupti.so.*")
    done = execute(FAKES / "decode_with_real_cupti", library, version)
    assert done.stdout.splitlines() == [
        "_Z4gemmPf: 100+5 id 11 on 3/4/7 bytes 1024 graph 5/6 grid 842 block 128 registers 40",
        "Memcpy HtoD (Pageable -> Device): 200+5 id 12 on 3/4/7 bytes 8589934592",
        "Memcpy PtoP (Device -> Device): 300+5 id 13 on 3/4/7 bytes 64",
        "Memset (Device): 400+5 id 14 on 3/4/7 bytes 32",
        "Stream Sync: 500+5 id 15 on -1/4/7 bytes 0",
        "Buffer Flush: 600+5 id 0 thread 99",
        "cudaLaunchKernel: 700+5 id 11 thread 99",
        "cuLaunchKernel: 700+5 id 11 thread 99",
        "1 invalid, 1 unreadable",
    ]


@pytest.mark.parametrize(
    ("age", "start"), [pytest.param("new", launch, marks=pytest.mark.every_torch), ("old", preload)]
)
def test_kernels_are_tied_to_their_calls_and_operators(tmp_path, age, start):
    source = """
        gpu.start()
        for _ in range(300):
            with record_function("step"):
                gpu.run("_Z4gemmPf", 100)
                gpu.triton("fused", 20)
        if os.fork() == 0:
            torch.ones(1).sin()
            sys.exit()
        assert os.wait()[1] == 0
    """
    run = on_gpu(tmp_path, source, start=start, FAKE_AGE=age)
    assert (run.kernels(), run.summary["notices"], run.counts()["aten::sin"]) == (
        {"gemm(float*)": 300, "fused": 300},
        [],
        1,
    )
    assert run.op("gpu::run")["device_us"] == pytest.approx(30_000, rel=1e-3)
    assert run.op("gpu::triton")["device_us"] == pytest.approx(6_000, rel=1e-3)
    assert run.summary["devices"][0]["busy_us"] == pytest.approx(36_000, rel=1e-3)
    # Polling is left out, and so is the driver's call beneath the runtime's.
    calls = [
        (e["name"], parent["name"]) for e, parent in nest(run.exact_events) if e["cat"].startswith("cuda_")
    ]
    assert calls == [("cudaLaunchKernel", "gpu::run"), ("cuLaunchKernel", "gpu::triton")] * 300
    [device] = load_trace(run.traces[0])["deviceProperties"]
    assert (device["name"], device["numSms"], device["totalGlobalMem"]) == ("Fake GPU", 108, 40 << 30)


@pytest.mark.parametrize(("quirk", "at_the_end"), [("none", 0), ("13.0.0", 1)])
def test_cupti_is_on_from_the_first_warm_up_until_after_the_last_window(tmp_path, quirk, at_the_end):
    linger = """
    until = time.monotonic() + (3 if "13.0.0" in sys.argv else 60)
    while gpu.cupti.fake_is_tracing() and time.monotonic() < until:
        time.sleep(0.05)
    print("", gpu.cupti.fake_is_tracing())
    """
    run = on_gpu(
        tmp_path,
        STEPS + linger,
        quirk,
        step="step",
        schedule="skip_first=1,wait=1,warmup=2,active=1,repeat=2",
    )
    assert run.stdout.startswith("001111111")
    assert run.stdout.endswith(f" {at_the_end}\n")
    # The GPU lags far behind, so these ran after their windows had closed, and others ran inside.
    assert run.kernels() == {"kernel4": 1, "kernel8": 1}
    assert all(notice.startswith("The host runs ahead of the GPU") for notice in run.summary["notices"])


@pytest.mark.parametrize("setting", [{"ranks": "1"}, {"cuda": "off"}, {"schedule": "manual"}])
def test_nothing_is_enabled_where_nothing_is_wanted(tmp_path, setting):
    run = on_gpu(tmp_path, STEPS, **setting)
    assert (run.stdout, run.kernels(), run.summary["devices"]) == ("0" * 12, {}, [])


def test_a_graphs_kernels_go_to_the_operators_that_were_captured_outside_any_window(tmp_path):
    source = """
        gpu.start()
        for step in range(6):
            if step == 1:
                gpu.cupti.fake_capture(1)
            with record_function("step"):
                if step == 1:
                    gpu.run("first", 300)
                    gpu.triton("second", 50)
                elif step > 1:
                    gpu.cupti.fake_replay()
            if step == 1:
                gpu.cupti.fake_capture(0)
    """
    run = on_gpu(tmp_path, source, step="step", schedule="wait=1,warmup=2,active=3")
    assert run.kernels() == {"first": 3, "second": 3}
    assert [run.op(name)["device_us"] for name in ("gpu::run", "gpu::triton")] == pytest.approx(
        [900, 150], rel=1e-3
    )


def test_records_reach_the_disk_while_the_job_runs(tmp_path):
    source = f"""
        import json, subprocess
        gpu.start()
        gpu.run("early", 10)
        def stored():
            subprocess.run(["{BUILD}/bin/torchprof", "report", "-o", "peek"], capture_output=True)
            return json.load(open("peek/summary.json"))["kernels"]
        while not stored():
            time.sleep(0.1)
        gpu.run("never ends", 10**9)
        os.kill(os.getpid(), 9)
    """
    run = on_gpu(tmp_path, source, status=-9)
    assert run.kernels() == {"early": 1}
    assert "have no GPU data" in run.summary["notices"][0]


def test_dropped_and_invalid_records_are_counted_and_a_hung_kernel_does_not_hang_the_exit(tmp_path):
    source = """
        gpu.start()
        gpu.run("good", 10)
        gpu.run("no times", 0)
        gpu.run("hung", 10**9)
        gpu.cupti.fake_drop(5)
    """
    run = on_gpu(tmp_path, source)
    assert (run.kernels(), run.summary["lost_events"]) == ({"good": 1}, 7)
    assert [notice.split(" GPU records")[0] for notice in run.summary["notices"]] == ["At least 5", "2"]


@pytest.mark.parametrize(
    ("quirk", "settings", "reason"),
    [
        ("taken", {}, "another profiler or debugger is using CUPTI"),
        ("old driver", {}, "the NVIDIA driver is too old"),
        ("none", {"CUDA_INJECTION64_PATH": "/opt/other-tool.so"}, "CUDA_INJECTION64_PATH names another tool"),
    ],
)
def test_without_cupti_the_cpu_trace_stays_and_says_why(tmp_path, quirk, settings, reason):
    run = on_gpu(tmp_path, STEPS, quirk, **settings)
    assert (run.stdout, run.counts()["gpu::run"], run.op("gpu::run")["device_us"]) == ("0" * 12, 12, None)
    [notice] = run.summary["notices"]
    assert reason in notice


def test_inferred_steps_that_came_before_capture_say_so(tmp_path):
    source = """
        gpu.start()
        for _ in range(40):
            gpu.run("kernel", 10)
    """
    run = on_gpu(tmp_path, source, schedule="wait=20,active=2")
    assert (run.recorded_steps(), run.op("gpu::run")["device_us"]) == ([20, 21], None)
    assert ["TORCHPROF_STEP to name a step" in notice for notice in run.summary["notices"]] == [True]


def test_capture_starts_late_if_the_driver_never_calls(tmp_path):
    source = """
        del os.environ["CUDA_INJECTION64_PATH"]
        gpu.start()
        gpu.run("kernel", 10)
    """
    assert on_gpu(tmp_path, source).kernels() == {"kernel": 1}


def test_the_programs_own_profiler_gets_cupti(tmp_path):
    source = """
        gpu.start()
        gpu.run("ours", 10)
        linked = ctypes.CDLL(None)  # as LibTorch's calls are bound
        print(linked.cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), ctypes.c_void_p(8), None))
        print(linked.cuptiActivityRegisterTimestampCallback(None), end=" ")
        print(linked.cuptiActivityRegisterCallbacks(None, None))
        print(gpu.cupti.fake_is_tracing())
        gpu.run("theirs", 10)
    """
    run = on_gpu(tmp_path, source)
    assert (run.stdout, run.kernels(), run.counts()["gpu::run"]) == ("0\n0 0\n0\n", {"ours": 1}, 2)
    assert "a GPU profiler of its own" in run.summary["notices"][0]


@pytest.mark.parametrize("name", ["a100_ddp_nccl_metadata", "a100_cuda_graphs_triton"])
def test_a_real_trace_replayed_gives_the_same_device_figures(tmp_path, name):
    path = TRACES / f"{name}.json.gz"
    if not path.exists():
        pytest.skip(f"the real GPU traces are not in {TRACES}")
    events = [
        e
        for e in load_trace(path)["traceEvents"]
        if e.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset", "cuda_runtime")
    ]
    first = min(event["ts"] for event in events)
    rows = [
        [e["cat"], e["name"], e["args"]["correlation"], int((e["ts"] - first) * 1000), int(e["dur"] * 1000)]
        + [e["args"].get(key, 0) for key in ("device", "stream", "bytes")]
        for e in events
        if e["name"] != "cudaEventQuery"
    ]
    (tmp_path / "events.json").write_text(json.dumps(rows))
    source = """
        import json
        gpu.start()
        rows = json.load(open("events.json"))
        with record_function("replay"):
            base = time.time_ns()
            time.sleep(max(row[3] + row[4] for row in rows) / 1e9 + 0.01)
            for kind, name, correlation, start, length, *rest in rows:
                times = base + start, base + start + length
                gpu.cupti.fake_event(kind.encode(), name.encode(), correlation, *times, *rest)
    """
    replayed = on_gpu(tmp_path, source, schedule="all")
    assert torchprof("report", path, "-o", tmp_path / "direct").returncode == 0
    direct = Run(tmp_path / "direct")
    [ours], [theirs] = replayed.summary["devices"], direct.summary["devices"]
    keys = "device", "span_us", "busy_us", "idle_us", "compute_us", "comm_us", "exposed_comm_us"
    assert [ours[key] for key in keys] == pytest.approx([theirs[key] for key in keys], rel=1e-4)
    kernels = {event["name"] for event in events if event["cat"] == "kernel"}
    assert {k: replayed.kernels()[k] for k in kernels} == {
        k: direct.kernels(theirs["rank"])[k] for k in kernels
    }


@pytest.mark.every_torch
def test_a_cuda_build_with_no_driver_runs_cleanly_and_gets_no_warning(tmp_path):
    source = """
        print(torch.version.cuda is not None, torch.cuda.is_available())
        torch.cuda.nvtx.range_push("outer")
        started = torch.cuda.nvtx.range_start("started")
        torch.ones(1).sin()
        torch.cuda.nvtx.range_end(started)
        torch.cuda.nvtx.range_end(started)
        print(torch.cuda.nvtx.range_pop())
    """
    program = script(tmp_path, source)
    plain = execute(PYTHON, program)
    if not plain.stdout.startswith("True False"):
        pytest.skip("this needs a CUDA build of PyTorch, and no GPU")
    run = launch(tmp_path, PYTHON, program, options=["--quiet"])
    assert (run.status, run.stdout, run.stderr) == (0, plain.stdout, plain.stderr)
    assert run.notices == []
    parents = {span["name"]: parent and parent["name"] for span, parent in nest(run.exact_events)}
    assert (parents["aten::sin"], parents["started"], run.counts()["started"]) == ("started", "outer", 1)


@pytest.mark.every_torch
def test_a_collectives_metadata_is_read_from_real_pytorch(tmp_path):
    describe = (
        "import torch; print(torch.__version__, int(torch.compiled_with_cxx11_abi()), torch.__path__[0])"
    )
    version, abi, folder = execute(PYTHON, "-c", describe).stdout.split()
    if version.startswith(("2.1.", "2.2.", "2.3.")):
        pytest.skip("the announcement below is written for PyTorch 2.4 and later")
    # As ProcessGroupNCCL announces one.
    (tmp_path / "collective.cpp").write_text("""
        #include <torch/csrc/distributed/c10d/ParamCommsUtils.hpp>
        int main() {
          const std::vector<int64_t> none;
          const std::tuple<std::string, std::string> group("0", "a description that is long");
          RECORD_PARAM_COMMS(1, group, 1, "allreduce", 1000, 2000, at::kHalf, none, none, 0, 1, 2);
        }
    """)
    flags = f"-std=c++20 -w -DNDEBUG -D_GLIBCXX_USE_CXX11_ABI={abi} -I{folder}/include"
    flags += f" -L{folder}/lib -Wl,-rpath,{folder}/lib"
    built = execute(
        "g++",
        "collective.cpp",
        *flags.split(),
        "-ltorch_cpu",
        "-lc10",
        "-Wl,--allow-shlib-undefined",
        cwd=tmp_path,
    )
    assert built.returncode == 0, built.stderr
    run = launch(tmp_path, "./a.out", env={"GLIBC_TUNABLES": "glibc.malloc.perturb=165"})
    [span] = run.spans("record_param_comms")
    wanted = {
        "Collective name": "allreduce",
        "dtype": "Half",
        "In msg nelems": 1000,
        "Out msg nelems": 2000,
        "Group size": 2,
    }
    wanted |= {"Process Group Name": "0", "Process Group Description": "a description that is long"}
    assert (run.status, {key: span["args"].get(key) for key in wanted}) == (0, wanted)

    # A later release may give this name to its function that returns IValues. Here a copy does so.
    symbols = execute("nm", "-D", "--format=just-symbols", f"{folder}/lib/libtorch_cpu.so").stdout
    [name] = re.findall(r"_ZN5torch8profiler4impl12saveNcclMeta\w+", symbols)
    if "B5cxx11" not in name:
        return  # no later release has the old ABI
    (tmp_path / "typed.cpp").write_text(f"""
        #include <string>
        #include <unordered_map>
        struct Value {{ long payload = 1000; int tag = 4; }};
        std::unordered_map<std::string, Value> save() asm("{name}");
        std::unordered_map<std::string, Value> save() {{ return {{{{"In msg nelems", {{}}}}}}; }}
    """)
    typed = tmp_path / "libtorch_cpu_typed.so"
    link = f"-shared -fPIC -Wl,--no-as-needed {flags} -ltorch_cpu".split()
    assert execute("g++", "typed.cpp", "-o", typed, *link, cwd=tmp_path).returncode == 0
    run = launch(tmp_path, "./a.out", env={"LD_PRELOAD": typed})
    assert (run.status, run.counts()["record_param_comms"]) == (0, 1)
    assert ["Collectives have no sizes" in notice for notice in run.notices] == [True]


def test_a_build_without_the_headers_says_what_to_do(tmp_path):
    nowhere = (
        f"-DTORCHPROF_CUDA_INCLUDE={tmp_path}",
        "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF",
        "-DCMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH=OFF",
    )
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.24)\nproject(p NONE)\ninclude({ROOT}/cmake/cuda_headers.cmake)"
    )
    done = execute("cmake", "-S", tmp_path, "-B", tmp_path / "build", *nowhere, "-DCMAKE_MAKE_PROGRAM=true")
    assert done.returncode == 1
    assert "-DTORCHPROF_CUDA=OFF" in done.stderr
