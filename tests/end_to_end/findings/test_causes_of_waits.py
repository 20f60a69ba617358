"""A wait is followed to the line that causes it, in another process or between two operators."""

import pytest
from harness import PYTHON, ROOT, STEPPER, launch, script

ONE_THREAD = {"OMP_NUM_THREADS": "1"}


def line_of(path, text):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line)


def test_ranks_that_take_turns_to_pause(tmp_path):
    source = """
        import torch.distributed as dist
        def train(rank):
            dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=2)
            for step in range(20):
                with record_function("step"):
                    if step % 2 == rank:
                        time.sleep(0.08)
                    dist.all_reduce(torch.ones(4))
            dist.destroy_process_group()
        torch.multiprocessing.start_processes(train, nprocs=2, start_method="fork")
    """
    program = script(tmp_path, source)
    finding = launch(tmp_path, PYTHON, program, env=ONE_THREAD).summary["findings"][0]
    assert (finding["id"], finding["line"]) == ("straggler", line_of(program, "time.sleep"))
    assert sorted([finding["rank"], *finding["other_ranks"]]) == [0, 1]


def test_workers_that_start_anew_in_each_epoch(tmp_path):
    source = """
        def open_data(worker):
            time.sleep(0.3)
        rows = torch.ones(40, 4)
        options = {"num_workers": 1, "worker_init_fn": open_data, "multiprocessing_context": "fork"}
        for epoch in range(5):
            for batch in torch.utils.data.DataLoader(rows, batch_size=4, **options):
                batch.sum()
    """
    program = script(tmp_path, source)
    run = launch(tmp_path, PYTHON, program, env=ONE_THREAD, options=["--schedule", "wait=2,active=3"])
    finding = run.summary["findings"][0]
    assert (finding["id"], finding["line"]) == ("input-bound", line_of(program, "time.sleep"))
    assert "persistent_workers=True" in finding["fix"]


def test_a_cpp_program_gets_the_lines_on_either_side_of_a_gap(tmp_path):
    run = launch(tmp_path, STEPPER, 20, 25)
    gap, source = run.summary["host_lines"][0], ROOT / "tests/programs/stepper.cpp"
    assert (gap["previous"]["line"], gap["line"]) == (line_of(source, "x.neg_"), line_of(source, "x.abs_"))
    assert gap["total_us"] >= 20 * 25_000
    finding = run.summary["findings"][0]
    assert (finding["id"], finding["line"]) == ("host-bound", gap["previous"]["line"])
    assert finding["step_share"] == pytest.approx(1, abs=0.1)


def test_a_short_wait_at_the_start_of_an_epoch_is_not_a_slow_step(tmp_path):
    source = """
        model = torch.nn.Linear(4, 4)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        pause = lambda _: time.sleep(0.2)
        loader = torch.utils.data.DataLoader(torch.ones(60, 4), num_workers=1, worker_init_fn=pause)
        for epoch in range(2):
            for batch in loader:
                model(batch).sum().backward()
                time.sleep(0.02)
                optimizer.step()
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source))
    assert run.steps()[60]["dur_us"] > 200_000
    assert 60 not in [finding["step"] for finding in run.summary["findings"] if finding["id"] == "slow-step"]
