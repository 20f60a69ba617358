"""On a real GPU: CUPTI going off and on, other clients of CUPTI, and unusual uses of CUDA."""

from collections import Counter

import pytest
from real_gpu import count_kernels, run_source

MAKE_GRAPH = """
        x = torch.ones(256, device="cuda")
        graph = torch.cuda.CUDAGraph()
        with record_function("step"):
            x.sin().cos()
        with torch.cuda.graph(graph):
            x.cos()
"""


def test_every_window_has_its_own_eager_and_replayed_kernels_after_cupti_was_off(tmp_path):
    source = f"""{MAKE_GRAPH}
        for step in range(1, 100):
            with record_function("step"):
                graph.replay(), x.sin()
                torch.cuda.synchronize()
                time.sleep(1.5 if step % 10 == 1 else 0)
    """
    run = run_source(tmp_path, source, "--step=step", "--schedule=wait=7,warmup=1,active=2,repeat=0")
    steps = Counter(event["args"].get("step") for event in run.exact_events if event.get("cat") == "kernel")
    print("notices:", run.notices)
    assert steps == {step: 2 for step in range(100) if step % 10 >= 8}
    assert {row["operator"] for row in run.summary["kernels"]} == {"aten::sin", "aten::cos"}


def test_capture_goes_on_after_a_profiler_for_only_the_cpu(tmp_path):
    source = f"""
        torch.ones(1, device="cuda")
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]):
            torch.ones(3).add(1)
        {MAKE_GRAPH}
        for _ in range(50):
            graph.replay(), x.tan()
        torch.cuda.synchronize()
    """
    run = run_source(tmp_path, source, "--schedule=all")
    assert (count_kernels(run, "tan_kernel"), count_kernels(run, "cos_kernel")) == (50, 51)
    assert {row["operator"] for row in run.summary["kernels"] if "cos_kernel" in row["name"]} == {"aten::cos"}
    # A wrong conversion of that profiler's clock would put kernels far from their launches.
    assert run.summary["devices"][0]["launches"]["p90_delay_us"] < 10_000


def test_cuspy_gets_its_kernels(tmp_path):
    source = """
        cuda = tuple(map(int, torch.version.cuda.split(".")))
        if not hasattr(torch.profiler, "CuspyConfig") or cuda < (13, 5):
            sys.exit(print("absent"))
        x = torch.ones(256, device="cuda")
        settings = torch._C._profiler._ExperimentalConfig(custom_profiler_config='{"backend": "cuspy"}')
        with torch.profiler.profile(experimental_config=settings) as profiler:
            x.sin().sum().item()
        profiler.export_chrome_trace("theirs.json")
    """
    if run_source(tmp_path, source).stdout == "absent\n":
        pytest.skip("Cuspy needs a PyTorch for CUDA 13.5 on the GPU")
    assert "sin_kernel" in (tmp_path / "theirs.json").read_text()


def test_thousands_of_captures_survive_the_flushes(tmp_path):
    source = """
        x, large = torch.ones(256, device="cuda"), torch.ones(4096, 4096, device="cuda")
        pool, side, until, captures = torch.cuda.graph_pool_handle(), torch.cuda.Stream(), time.time() + 10, 0
        while time.time() < until:
            large @ large
            with torch.cuda.stream(side):
                graph = torch.cuda.CUDAGraph()
                graph.capture_begin(pool=pool)
                x.cos()
                graph.capture_end()
                graph.replay()
            kept, captures = graph, captures + 1
        torch.cuda.synchronize()
        print(captures)
    """
    run = run_source(tmp_path, source, "--schedule=all")
    assert count_kernels(run, "cos_kernel") == int(run.stdout)


def test_thirty_million_traced_graph_kernels_leave_the_gpus_memory_flat(tmp_path):
    source = """
        x, graph, free = torch.ones(32, device="cuda"), torch.cuda.CUDAGraph(), []
        with torch.cuda.graph(graph):
            for _ in range(2000):
                x.neg_()
        for step in range(15_000):
            with record_function("step"):
                graph.replay()
                x[0].item()
            if step in (1000, 14_999):
                free.append(torch.cuda.mem_get_info()[0])
        print((free[0] - free[1]) >> 20)
    """
    run = run_source(tmp_path, source, "--step=step", "--schedule=last=5")
    assert int(run.stdout) < 100
    assert run.summary["kernels"][0]["step_count"] == 2000


def test_a_second_context_polls_and_cuda_profiler_start_lose_nothing(tmp_path):
    source = """
        import ctypes
        x, driver = torch.ones(256, device="cuda"), ctypes.CDLL("libcuda.so.1")
        for switch in torch.cuda.profiler.start, torch.cuda.profiler.stop:
            switch()
            for _ in range(30):
                x.sin(), torch.cuda.current_stream().query()
        context, memory = ctypes.c_void_p(), ctypes.c_uint64()
        assert driver.cuCtxCreate_v2(ctypes.byref(context), 0, 0) == 0
        assert driver.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(4096)) == 0
        for _ in range(20):
            assert driver.cuMemsetD8Async(memory, 1, ctypes.c_size_t(4096), None) == 0
        assert (driver.cuCtxSynchronize(), driver.cuCtxDestroy_v2(context)) == (0, 0)
    """
    run = run_source(tmp_path, source, "--schedule=all")
    memsets = sum(row["count"] for row in run.summary["transfers"] if row["kind"] == "memset")
    assert (count_kernels(run, "sin_kernel"), memsets, run.summary["findings"]) == (60, 20, [])
