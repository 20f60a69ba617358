"""torchprof and the program's own profiler, on one CUPTI."""

import pytest
from fake_gpu_runs import on_gpu, version


@pytest.mark.parametrize("kinds", ["", "kineto.KERNELS"], ids=["CPU only", "with the GPU"])
def test_the_programs_profiler_sees_what_it_would_alone_and_capture_goes_on_afterwards(tmp_path, kinds):
    source = f"""
        import fake_kineto as kineto
        gpu.start()
        gpu.run("before", 100)
        for _ in range(2):
            with kineto.profile({kinds}):
                print(gpu.cupti.fake_has_default_settings(), end=" ")
                gpu.run("theirs", 10)
            gpu.run("after", 100)
            gpu.synchronize()
        with gpu.capture():
            gpu.triton("captured", 100)
        gpu.replay()
        print(sorted(kineto.delivered), kineto.callbacks)
    """
    run = on_gpu(tmp_path, source)
    records = sorted(([4, 5, 5, 5] + [10] * bool(kinds)) * 2)
    assert run.stdout == f"1 1 {records} {[(1, 307)] * 4}\n"
    assert run.kernels() == {"before": 1, "after": 2, "captured": 1}
    # The program's profiler has given CUPTI a clock that runs at half the speed.
    assert [run.op(name)["device_us"] for name in ("gpu::run", "gpu::triton")] == pytest.approx(
        [300, 100], rel=1e-2
    )
    assert ["a profiler of its own" in notice for notice in run.notices] == [True]


def test_a_profiler_that_comes_before_the_window_costs_nothing(tmp_path):
    source = """
        import fake_kineto as kineto
        gpu.start()
        with kineto.profile(kineto.KERNELS):
            gpu.run("theirs", 10)
        for _ in range(6):
            with record_function("step"):
                gpu.run("ours", 10)
                gpu.synchronize()
        print(kineto.delivered.count(kineto.KERNELS))
    """
    run = on_gpu(tmp_path, source, step="step", schedule="wait=3,active=2")
    assert (run.stdout, run.kernels(), run.notices) == ("1\n", {"ours": 2}, [])


def test_cuspy_gets_its_subscription_and_then_shares_cupti(tmp_path):
    source = """
        gpu.start()
        for step in range(6):
            with record_function("step"):
                gpu.run(f"kernel{step}", 10)
                if step == 1:
                    torch.profiler.CuspyConfig()
                if step == 3:
                    print(gpu.cupti.fake_cuspy_subscribes())
    """
    run = on_gpu(tmp_path, source, step="step", schedule="all", **version(130500))
    assert (run.stdout, run.kernels()) == ("0\n", {f"kernel{step}": 1 for step in (0, 1, 4, 5)})
    assert "only while Cuspy shares CUPTI" in run.notices[-1]


def test_capture_joins_a_client_that_allows_several_subscribers(tmp_path):
    source = """
        gpu.start()
        assert gpu.cupti.fake_cuspy_subscribes() == 0
        for _ in range(6):
            with record_function("step"):
                gpu.run("kernel", 10)
                gpu.synchronize()
    """
    run = on_gpu(tmp_path, source, step="step", schedule="wait=3,active=2", **version(130500))
    assert (run.kernels(), run.notices) == ({"kernel": 2}, [])
