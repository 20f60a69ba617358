"""When CUPTI is touched, switched on and switched off, on each version with a known fault."""

import pytest
from fake_gpu_runs import on_gpu, version

# Prints a digit for each step: 0 before CUPTI is touched, 1 while it is off, and 2 while it is on.
STEPS = """
    gpu.start()
    for step in range(12):
        with record_function("step"):
            if step in (0, 1, 6, 11):
                gpu.tracing_goes_off(float(sys.argv[1]))
            print(gpu.cupti.fake_was_touched() + gpu.cupti.fake_is_tracing(), end="")
            gpu.run(f"kernel{step}", 30_000)
"""
TWO_WINDOWS = {"step": "step", "schedule": "skip_first=1,wait=2,warmup=1,active=1,repeat=2"}


@pytest.mark.parametrize(
    ("cupti", "states"),
    [(18, "11122.122..1"), (26, "00022.122..1"), (130000, "000222222222"), (130101, "00022.122..1")],
)
def test_cupti_is_touched_late_and_is_on_only_around_windows(tmp_path, cupti, states):
    run = on_gpu(tmp_path, STEPS, 0.5 if cupti == 130000 else 60, **TWO_WINDOWS, **version(cupti))
    # After a window, tracing stays on until the window's work has arrived.
    assert all(wanted in (".", seen) for wanted, seen in zip(states, run.stdout, strict=True)), run.stdout
    # The GPU lags far behind, so these ran after their windows had closed, and others ran inside.
    assert run.kernels() == {"kernel4": 1, "kernel8": 1}
    assert all(notice.startswith("The host runs ahead of the GPU") for notice in run.notices)


@pytest.mark.parametrize(
    "setting", [{"ranks": "1"}, {"cuda": "off"}, {"cuda": "light"}, {"schedule": "manual"}]
)
def test_cupti_is_never_touched_where_no_gpu_work_is_recorded(tmp_path, setting):
    run = on_gpu(tmp_path, STEPS, 0, **setting)
    assert (run.stdout, run.kernels(), run.summary["devices"]) == ("0" * 12, {}, [])


def test_the_default_schedule_switches_cupti_off_after_its_first_window_and_on_for_the_next(tmp_path):
    source = """
        gpu.start()
        x = torch.ones(1)
        for step in range(70):
            with record_function("step"):
                if step == 50:
                    print(gpu.tracing_goes_off())
                for _ in range(30_000 if step < 40 else 0):
                    x.neg_()
                gpu.run("late" if step > 50 else "early", 10)
    """
    run = on_gpu(tmp_path, source, step="step", shapes="off", stack="off")
    assert (run.stdout, run.recorded_steps()[-3:], run.kernels()["late"]) == ("True\n", [64, 65, 66], 3)
    assert run.notices == []


def test_a_window_that_opens_without_warning_is_covered_whole(tmp_path):
    source = """
        gpu.start()
        for step in range(9):
            with record_function("step"):
                gpu.run("outside", 10)
            if step % 3 == 0:
                with record_function("rare"):
                    gpu.run("inside", 10)
                print(gpu.tracing_goes_off(), end=" ")
    """
    run = on_gpu(tmp_path, source, schedule="inside=rare")
    assert (run.stdout, run.kernels(), run.notices) == ("True " * 3, {"inside": 3}, [])


def test_a_child_of_multiprocessing_waits_for_its_rank_before_it_touches_cupti(tmp_path):
    source = """
        def work(rank):
            gpu.start()
            store = f"file://{os.getcwd()}/store"
            torch.distributed.init_process_group("gloo", store, rank=rank, world_size=2)
            with record_function("step"):
                gpu.run("kernel", 10)
            os.write(1, f"{rank}:{gpu.cupti.fake_was_touched()} ".encode())
        if __name__ == "__main__":
            torch.multiprocessing.spawn(work, nprocs=2)
    """
    run = on_gpu(tmp_path, source, ranks="0", step="step")
    assert (sorted(run.stdout.split()), run.kernels(0)) == (["0:1", "1:0"], {"kernel": 1})


@pytest.mark.parametrize("begin", ["gpu.linked.cudaStreamBeginCapture(None, 0)", "gpu.cupti.fake_capture(1)"])
def test_a_graphs_capture_never_overlaps_a_flush(tmp_path, begin):
    source = f"""
        gpu.start("slow flush")
        for _ in range(60):
            {begin}
            gpu.run("kernel", 10)
            time.sleep(0.005)
            gpu.linked.cudaStreamEndCapture(None, None)
            gpu.replay()
            time.sleep(0.02)
    """
    assert on_gpu(tmp_path, source, schedule="all").kernels() == {"kernel": 60}
