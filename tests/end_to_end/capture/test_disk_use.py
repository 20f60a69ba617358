"""A run's use of the disk is bounded, and leaves the job room."""

import pytest
from harness import LAUNCHER, PYTHON, STEPPER, Run, launch, script, with_own_disk

EPOCHS = 30
# Each epoch has 2 steps and 2 new workers. At the end it prints how many recordings there are.
NEW_WORKERS = f"""
    import glob
    data = torch.utils.data.TensorDataset(torch.ones(8, 4))
    with record_function("set-up"):
        weight = torch.ones(4, requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=0.01)
    for epoch in range({EPOCHS}):
        for (batch,) in torch.utils.data.DataLoader(data, batch_size=4, num_workers=2):
            (batch * weight).sum().backward()
            optimizer.step()
    print(len(glob.glob("torchprof-out/latest/recording/*.tprec")))
"""


def recorded_bytes(run):
    return sum(path.stat().st_size for path in run.folder.glob("recording/*.tp*"))


@pytest.mark.parametrize(
    ("options", "kept_epochs"),
    [
        # The latest steps' two, and up to two for each of the five slowest steps.
        (["--schedule=last=3"], 12),
        (["--schedule=wait=10,active=4"], 3),
        (["--schedule=manual"], 0),
        (["--schedule=inside=set-up"], 0),
        (["--schedule=all", "--ranks=1"], 0),
    ],
    ids=str,
)
def test_workers_outside_what_is_kept_leave_nothing(tmp_path, options, kept_epochs):
    run = launch(tmp_path, PYTHON, script(tmp_path, NEW_WORKERS), options=options)
    # While the job runs, the workers of its latest epochs are still there.
    assert int(run.stdout) <= 1 + 2 * (kept_epochs + 3)
    helpers = len(run.summary["processes"]) - 1
    assert len(list(run.folder.glob("recording/*.tprec"))) == 1 + helpers
    assert min(kept_epochs, 1) <= helpers <= 2 * kept_epochs


def test_workers_that_are_kept_all_stay(tmp_path):
    run = launch(tmp_path, PYTHON, script(tmp_path, NEW_WORKERS), options=["--schedule=all"])
    assert (len(run.summary["processes"]), run.notices) == (1 + 2 * EPOCHS, [])


def test_the_runs_cap_refuses_workers_and_keeps_every_step(tmp_path):
    options = "--schedule=all", "--max-run-mb=4"
    run = launch(tmp_path, PYTHON, script(tmp_path, NEW_WORKERS), options=options)
    assert 2 << 20 < recorded_bytes(run) <= 4 << 20
    assert run.counts()["Optimizer.step#SGD.step"] == 2 * EPOCHS
    assert ["were not recorded, so their totals are too low" in notice for notice in run.notices] == [True]


def test_the_runs_cap_covers_all_its_processes_together(tmp_path):
    ranks = "".join(f"RANK={rank} {STEPPER} 100000 & " for rank in range(3)) + "wait"
    run = launch(tmp_path, "sh", "-c", ranks, options=["--schedule=all", "--max-run-mb=8"])
    assert 6 << 20 < recorded_bytes(run) <= 8 << 20
    assert sum("reached their cap, which TORCHPROF_MAX_RUN_MB sets" in notice for notice in run.notices) == 1
    assert len(run.summary["ranks"]) == 3


def test_the_job_can_still_save_its_checkpoint(tmp_path):
    source = """
        x = torch.ones(1)
        for _ in range(40):
            with record_function("step"):
                for _ in range(10_000):
                    x.neg_()
        torch.save(torch.zeros(10 << 20, dtype=torch.uint8), "disk/checkpoint.pt")
        print("saved")
    """
    job = f"{LAUNCHER} --schedule=all {PYTHON} {script(tmp_path, source)}"
    done = with_own_disk(tmp_path, "size=16m", f"{job} && cp -rL disk/latest kept")
    assert (done.returncode, done.stdout) == (0, "saved\n")
    assert any("at most a quarter of a disk's free space" in n for n in Run(tmp_path / "kept").notices)


def test_a_spool_too_large_for_the_runs_disk_stays_and_the_report_is_written(tmp_path):
    (tmp_path / "spool").mkdir()
    ranks = f"RANK=0 {STEPPER} 30000; RANK=1 {STEPPER} 2"
    job = f"{LAUNCHER} --schedule=all --step=step --spool=spool sh -c '{ranks}'"
    # The recording takes 5.3 MB. Making the report takes about 16 MB at its peak.
    done = with_own_disk(tmp_path, "size=19m", f"{job} && cp -rL disk/latest kept")
    assert done.returncode == 0, done.stderr
    assert "needs over a quarter of the free space" in done.stderr
    assert [Run(tmp_path / "kept").loop(rank)["steps"] for rank in (0, 1)] == [30000, 2]
    assert [len(list(tmp_path.glob(f"{place}/*/*.tprec"))) for place in ("spool", "kept")] == [1, 1]
