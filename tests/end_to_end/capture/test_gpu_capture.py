"""The whole path of GPU capture, with real PyTorch on a fake driver and libcupti."""

import json
import re
import struct

import pytest
from fake_gpu_runs import FAKES, device_time_by_line, line_with, on_gpu
from harness import (
    BUILD,
    CACHE,
    COMPILER,
    PYTHON,
    ROOT,
    Run,
    execute,
    launch,
    load_trace,
    nest,
    preload,
    script,
    torchprof,
)
from synthetic_recording import EVENTS, Recording

TRACES = ROOT.parent / "shared/traces"
STEPS = """
    gpu.start(*sys.argv[1:])
    for step in range(12):
        with record_function("step"):
            print(gpu.cupti.fake_is_tracing(), end="")
            gpu.run(f"kernel{step}", 30_000)
"""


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


def test_a_launch_outside_any_operator_gets_its_line(tmp_path):
    source = """
        gpu.start()
        for _ in range(10):
            with record_function("step"):
                gpu.cupti.fake_launch(b"_Z9my_kernelPf", 300_000, 0)  # by hand
                gpu.run("theirs", 100)  # by an operator
    """
    run = on_gpu(tmp_path, source)
    lines = [line_with(tmp_path / "program.py", text) for text in ("by hand", "by an operator")]
    assert device_time_by_line(run) == dict(zip(lines, (3000, 1000), strict=True))
    assert {row["name"]: row["operator"] for row in run.summary["kernels"]} == {
        "my_kernel(float*)": "my_kernel",
        "theirs": "gpu::run",
    }


def test_a_wait_names_the_latest_recording_of_its_event_in_a_recording_and_in_its_trace(tmp_path):
    source = """
        gpu.start()
        gpu.run("kernel", 10)
        gpu.cupti.fake_record_event(1, 20)
        gpu.cupti.fake_record_event(1, 21)
        gpu.cupti.fake_record_event(2, 22)
        gpu.cupti.fake_wait_for_event(1, 7)
        gpu.cupti.fake_record_event(1, 23)
        gpu.cupti.fake_wait_for_event(3, 7)
    """
    run = on_gpu(tmp_path, source)
    assert torchprof("report", run.traces[0], "-o", tmp_path / "imported").returncode == 0
    for each in run, Run(tmp_path / "imported"):
        records = [event["args"]["correlation"] for event in each.spans("cudaEventRecord")]
        waits = [event["args"] for event in each.spans("Stream Wait Event")]
        assert [
            (wait.get("wait_on_stream"), wait.get("wait_on_cuda_event_record_corr_id")) for wait in waits
        ] == [(21, records[1]), (None, None)]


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


@pytest.mark.parametrize(
    ("quirk", "failure", "kernels", "notice"),
    [
        (
            "none",
            "gpu.cupti.fake_fatal_error()",
            {},
            "CUPTI failed with CUPTI_ERROR (9), the device is lost.",
        ),
        ("the program finalises", "gpu.linked.cuptiFinalize()", {}, "The program shut CUPTI down"),
        ("flush fails", "", {}, "CUPTI failed to deliver its records"),
        ("no copies", "", {"kernel": 1}, "CUPTI would not record copies"),
    ],
)
def test_a_failure_of_cupti_is_named(tmp_path, quirk, failure, kernels, notice):
    run = on_gpu(tmp_path, f"gpu.start({quirk!r})\n{failure}\ngpu.run('kernel', 10)")
    assert (run.kernels(), run.counts()["gpu::run"]) == (kernels, 1)
    assert run.notices[0].startswith(notice)


def test_the_time_after_a_fatal_error_does_not_pass_for_an_idle_gpu(tmp_path):
    source = """
        gpu.start()
        for step in range(20):
            with record_function("step"):
                gpu.run("kernel", 1000)
                time.sleep(0.1)
            if step == 9:
                gpu.cupti.fake_fatal_error()
    """
    run = on_gpu(tmp_path, source)
    assert 0 < run.summary["ranks"][0]["typical_gpu_steps"] <= 10
    assert run.summary["kernels"][0]["step_count"] == 1
    assert "have no GPU data" in run.notices[1]


@pytest.mark.parametrize(
    ("device_type", "setting", "notices"), [(1, "on", 1), (0, "on", 0), (1, "light", 0), (1, "off", 0)]
)
def test_operators_on_a_gpu_with_no_gpu_work_get_a_notice(tmp_path, device_type, setting, notices):
    recording = Recording()
    recording.text(19, f"CUDA={setting}")
    recording.add(EVENTS, 9, struct.pack("<QBBbbIqq", 77, 1, 6, device_type, 0, 1, 4, 1))
    recording.span("aten::sin", 1000, 2000, inputs=77)
    recording.write(tmp_path)
    assert torchprof("report", tmp_path).returncode == 0
    assert ["had inputs on a GPU" in notice for notice in Run(tmp_path).notices] == [True] * notices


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
        COMPILER,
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
    assert execute(COMPILER, "typed.cpp", "-o", typed, *link, cwd=tmp_path).returncode == 0
    # With larger pages, qemu cannot preload two libraries.
    run = launch(tmp_path, "./a.out", env={"LD_PRELOAD": typed, "QEMU_PAGESIZE": 4096})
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
