"""On a real GPU: where work comes from, what it waits for, and watching the GPU without CUPTI."""

from pathlib import Path

import pytest
from fake_gpu_runs import line_with
from harness import PYTHON, execute, launch
from real_gpu import count_kernels, run_source

HERE = Path(__file__).parent
# Each layer has four products, whose weights have these sizes. The last product is the model's head.
DECODE_WEIGHTS = 12 * 2048 * (3 * 2048 + 2048 + 2 * 5632 + 5632) + 2048 * 32000


@pytest.mark.parametrize("options", ["graph", "compiled", "compiled+graph"])
def test_compiled_and_replayed_work_has_the_models_lines_and_modules(tmp_path, options):
    source = f"""
        import runpy
        os.environ["JOB_OPTIONS"] = {options!r}
        step = runpy.run_path({str(HERE / "jobs/decode.py")!r})["step"]
        for _ in range(12):
            with record_function("step"):
                step()
    """
    run = run_source(tmp_path, source, "--step=step", "--schedule=wait=8,active=3")
    times = [row["device_us"] for row in run.summary["lines"] if row["file"].endswith("decode.py")]
    print(options, "largest lines:", sorted(times)[-5:], "notices:", run.notices)
    assert sum(times) > 0.95 * run.summary["devices"][0]["busy_us"] > 2 * max(times)
    assert {"layers.0", "layers.11"} <= {
        row["path"].removeprefix("_orig_mod.") for row in run.summary["modules"]
    }
    if "compiled" in options:
        assert all(
            row["bytes"] and row["lines"] and row["operators"] for row in run.summary["compiled_kernels"]
        )
        assert run.summary["compiled_kernels"] != []
    else:
        assert run.summary["flops"][0]["step_flops"] == 2 * DECODE_WEIGHTS + 12 * 4 * 1024 * 2048


def test_a_triton_kernel_gets_its_line_and_a_wait_gets_its_stream(tmp_path):
    source = """
        import triton, triton.language as tl
        @triton.jit
        def double(pointer):
            tl.store(pointer, 2 * tl.load(pointer))
        x, side = torch.ones(1, device="cuda"), torch.cuda.Stream()
        with torch.cuda.stream(side):
            x.sin_()
        torch.cuda.current_stream().wait_stream(side)
        double[(1,)](x)
        torch.cuda.synchronize()
    """
    run = run_source(tmp_path, source)
    kernels = {event["name"]: event["args"] for event in run.exact_events if event.get("cat") == "kernel"}
    [sine] = [args for name, args in kernels.items() if "sin_kernel" in name]
    assert [wait["args"]["wait_on_stream"] for wait in run.spans("Stream Wait Event")] == [sine["stream"]]
    own_lines = {(row["own_line"] or row)["line"] for row in run.summary["lines"] if row["device_us"]}
    assert line_with(tmp_path / "program.py", "double[(1,)]") in own_lines


@pytest.mark.parametrize("schedule", ["all", "wait=4,warmup=1,active=5"])
def test_the_kernels_of_a_while_node_are_all_there_or_there_is_a_notice(tmp_path, schedule):
    if execute(PYTHON, "-c", "import cupy").returncode != 0:
        pytest.skip("compiling this GPU kernel needs CuPy")
    run = launch(tmp_path, PYTHON, HERE / "while_graph.py", options=["--step=step", "--schedule", schedule])
    assert run.stdout == "200\n", run.stderr
    found = count_kernels(run, "body")
    print(schedule, found, run.notices)
    if schedule == "all":
        assert (found, run.summary["devices"][0]["orphans"]) == (200, 0)
    else:
        assert found == 50 or any("WHILE node may be missing" in notice for notice in run.notices)


def test_the_light_way_gives_the_true_step_and_the_devices_state(tmp_path):
    source = """
        x = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
        marks = [torch.cuda.Event(enable_timing=True) for _ in range(400)]
        for mark in marks:
            with record_function("step"):
                for _ in range(10):
                    x @ x
                mark.record()
        torch.cuda.synchronize()
        print(marks[10].elapsed_time(marks[-1]) * 1000 / 389)
    """
    run = run_source(tmp_path, source, "--step=step", "--cuda=light")
    [state] = run.summary["device_states"]
    print(state, run.loop()["gpu_lead_us"])
    assert run.loop()["mean_us"] == pytest.approx(float(run.stdout), rel=0.02)
    assert (run.summary["findings"], run.kernels(), state["busy_share"] > 0.9) == ([], {}, True)
    assert state["step_joules"] == pytest.approx(state["watts"] * float(run.stdout) / 1e6, rel=0.15)
