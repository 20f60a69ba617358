"""Watching a GPU without CUPTI: an event for each step, and NVML."""

import pytest
from fake_gpu_runs import on_gpu

POWER_CAP, HEAT, POWER_BRAKE, CLOCK_SETTING = 0x4, 0x48, 0x88, 0x2
LOOP = """
    gpu.load_nvml(**{state})
    gpu.start()
    for _ in range({steps}):
        with record_function("step"):
            gpu.run("kernel", 100_000)
            time.sleep({host})
    gpu.synchronize()
"""


def test_events_give_the_true_step_when_the_host_runs_ahead_and_its_work_is_not_blamed(tmp_path):
    run = on_gpu(tmp_path, LOOP.format(state={}, steps=30, host=0.03), cuda="light", step="step")
    errors = sorted(abs(step["dur_us"] - 100_000) for step in run.steps()[5:20])
    # A few steps absorb the corrections of the clocks' offset, which add up to less than a host's step.
    assert errors[len(errors) // 2] < 100 and sum(errors) < 40_000
    assert run.loop()["gpu_lead_us"] > 200_000
    assert run.summary["ranks"][0]["bound"].startswith("The GPU bounds the job: the host runs")
    assert (run.summary["findings"], run.notices, any(step["estimated"] for step in run.steps())) == (
        [],
        [],
        False,
    )


def test_a_slow_host_is_still_found(tmp_path):
    run = on_gpu(tmp_path, LOOP.format(state={"busy": 25}, steps=10, host=0.4), cuda="light", step="step")
    assert run.loop()["gpu_lead_us"] < 20_000
    assert run.summary["ranks"][0]["bound"].startswith("The host bounds the job")
    [finding] = run.summary["findings"]
    assert (finding["id"], finding["step_share"]) == ("host-bound", pytest.approx(0.75, abs=0.01))


@pytest.mark.parametrize("begin", ["gpu.linked.cudaStreamBeginCapture(None, 0)", "gpu.cupti.fake_capture(1)"])
def test_steps_inside_a_graphs_capture_leave_it_alone(tmp_path, begin):
    source = f"""
        gpu.start()
        for step in range(8):
            if step == 3:
                {begin}
            with record_function("step"):
                gpu.run("kernel", 20_000)
            if step == 4:
                gpu.linked.cudaStreamEndCapture(None, None)
    """
    assert on_gpu(tmp_path, source, cuda="light", step="step").loop()["steps"] == 8


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"reasons": POWER_CAP}, None),
        ({"reasons": HEAT, "busy": 5}, None),
        ({"reasons": POWER_CAP, "limit": 400}, "its power limit has been lowered"),
        ({"reasons": HEAT}, "it is too hot"),
        ({"reasons": POWER_BRAKE}, "its hardware is slowing it down"),
        ({"reasons": CLOCK_SETTING}, "its clock has been set lower"),
    ],
)
def test_the_devices_state_is_reported_and_only_an_abnormal_limit_is_a_finding(tmp_path, state, cause):
    source = LOOP.format(state=state | {"mhz": 1400, "watts": 400}, steps=55, host=0)
    run = on_gpu(tmp_path, source, step="step", schedule="all")
    titles = [finding["title"] for finding in run.summary["findings"] if finding["id"] == "throttled"]
    assert titles == [f"GPU 0 runs at 1400 of its 1980 MHz, because {cause}."] * bool(cause)
    [row] = run.summary["device_states"]
    keys = "device", "watts", "max_celsius", "other_processes", "max_memory_bytes"
    assert [row[key] for key in keys] == [0, 400, 71, 2, None]
    assert row["step_joules"] == pytest.approx(400 * 0.1, rel=0.03)


def test_an_nvml_that_refuses_is_passed_over_quietly(tmp_path):
    run = on_gpu(tmp_path, LOOP.format(state={"permitted": False}, steps=25, host=0), step="step", quiet="on")
    assert (run.summary["device_states"], run.notices, run.stderr) == ([], [], "")
