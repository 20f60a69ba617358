"""The work of a CUDA graph's replays, on the fake GPU."""

import pytest
from fake_gpu_runs import device_time_by_line, line_with, on_gpu, version
from harness import torchprof

TWO_WINDOWS = {"step": "step", "schedule": "skip_first=1,wait=2,warmup=1,active=2,repeat=2"}


@pytest.mark.parametrize("cupti", [18, 22, 28, 130000, 130001, 130101])
def test_each_window_has_its_replays_with_the_operators_that_were_captured_outside_it(tmp_path, cupti):
    source = """
        gpu.start()
        for step in range(12):
            with record_function("step"):
                if step == 1:
                    with gpu.capture():
                        gpu.run("first", 300)
                        gpu.triton("second", 50)
                elif step > 1:
                    gpu.replay()
                    gpu.synchronize()
                if step == 6:
                    print(gpu.tracing_goes_off(0.5 if os.environ["FAKE_VERSION"] in ("18", "130000") else 60))
    """
    run = on_gpu(tmp_path, source, **TWO_WINDOWS, **version(cupti))
    assert run.stdout == f"{cupti not in (18, 130000)}\n"
    assert (run.kernels(), run.summary["devices"][0]["orphans"]) == ({"first": 4, "second": 4}, 0)
    assert [run.op(name)["device_us"] for name in ("gpu::run", "gpu::triton")] == pytest.approx(
        [1200, 200], rel=1e-3
    )
    assert [event["args"]["step"] for event in run.spans("first")] == [4, 5, 9, 10]


def test_replays_have_the_lines_modules_shapes_and_flops_of_their_capture(tmp_path):
    source = """
        class Net(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.up, self.down = torch.nn.Linear(8, 16, bias=False), torch.nn.Linear(16, 4, bias=False)
            def forward(self, x):
                wide = self.up(x)
                gpu.cupti.fake_launch(b"my_kernel", 30_000, 0)
                return self.down(wide)
        gpu.launch_products(100)
        gpu.start()
        net = Net()
        for step in range(12):
            with record_function("step"):
                if step == 1:
                    with gpu.capture():
                        net(torch.ones(2, 8)).sum().backward()
                elif step > 1:
                    gpu.replay()
    """
    run = on_gpu(tmp_path, source, **TWO_WINDOWS)
    up, by_hand, down = (
        line_with(tmp_path / "program.py", text) for text in ("self.up(x)", "my_kernel", "self.down(wide)")
    )
    # The input needs no gradient, so `up` has one product in the backward pass, and `down` has two.
    assert device_time_by_line(run) == {up: 4 * 200, by_hand: 4 * 30, down: 4 * 300}
    modules = {row["path"]: round(row["device_us"]) for row in run.summary["modules"]}
    assert modules == {"": 4 * 530, "up": 4 * 200, "down": 4 * 300}
    [flops] = run.summary["flops"]
    assert (flops["step_flops"], flops["left_out_calls"]) == (2 * (2 * 2 * 8 * 16) + 3 * (2 * 2 * 16 * 4), 0)
    [shape] = [row for row in run.summary["shapes"] if row["shapes"] == "[2, 8], [8, 16]"]
    assert (shape["name"], shape["count"], round(shape["device_us"])) == ("aten::mm", 4, 400)
    assert f"program.py:{by_hand}" in torchprof("why", "my_kernel", run.folder).stdout


@pytest.mark.parametrize(
    "settings", [{"step": "py:__main__.step"}, {"step": "py:__main__.step", "cuda": "light"}, {}]
)
def test_a_loop_that_only_replays_a_graph_has_steps(tmp_path, settings):
    source = """
        gpu.start()
        with gpu.capture():
            gpu.run("kernel", 100)
        def step():
            gpu.replay()
            gpu.synchronize()
        for _ in range(40):
            step()
    """
    run = on_gpu(tmp_path, source, **settings)
    assert (run.loop()["steps"], run.counts()["CUDA graph replay"]) == (40, 40)


WHILE_LOOP = """
    gpu.start()
    with record_function("step"):
        pass
    {begin}
    gpu.cupti.fake_while_node(b"body", 100_000, 10)
    gpu.cupti.fake_capture(0) if "fake" in "{begin}" else gpu.linked.cudaStreamEndCapture(None, None)
    for _ in range(11):
        with record_function("step"):
            gpu.cupti.fake_replay(0)
            gpu.synchronize()
"""
THROUGH_PYTORCH, THROUGH_THE_DRIVER = (
    "gpu.linked.cudaStreamBeginCapture(None, 0)",
    "gpu.cupti.fake_capture(1)",
)


def test_the_kernels_of_a_while_node_belong_to_their_replay(tmp_path):
    run = on_gpu(tmp_path, WHILE_LOOP.format(begin=THROUGH_THE_DRIVER), step="step", schedule="all")
    assert [event["args"]["step"] for event in run.spans("body")] == sorted(list(range(1, 12)) * 10)
    assert run.summary["devices"][0]["orphans"] == 0


@pytest.mark.parametrize("begin", [THROUGH_PYTORCH, THROUGH_THE_DRIVER])
def test_a_while_node_that_is_older_than_tracing_gets_a_notice(tmp_path, begin):
    run = on_gpu(tmp_path, WHILE_LOOP.format(begin=begin), **TWO_WINDOWS)
    assert run.kernels() == {}
    assert "WHILE node" in run.notices[0]


def test_capturing_graphs_does_not_use_up_the_first_window(tmp_path):
    source = """
        gpu.start()
        x = torch.ones(1)
        with gpu.capture():
            for _ in range(350_000):
                x.view(1).t()
        for step in range(14):
            with record_function("step"):
                x.sin()
    """
    run = on_gpu(tmp_path, source, step="step", schedule="auto", stack="off", shapes="off")
    assert sum(run.counts().values()) > 1_250_000
    assert run.recorded_steps() == list(range(14))
