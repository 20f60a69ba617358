"""Which model, file and loop an operator is charged to, where more than one could claim it."""

from harness import PYTHON, launch, script

SHARED = """
    import gc, pathlib, runpy
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.features = nn.Sequential(nn.Tanh(), nn.ReLU(), nn.Sigmoid())

        def forward(self, x):
            return self.features(x)

    model, x = Net(), torch.ones(4)
    model(x)
    part = model.features[:2]
    part(x)
    nn.Sequential(model, nn.Identity())(x)
    for _ in range(10):
        model(x)

    for trial in range(20):
        path = pathlib.Path(f"trial_{trial:02}/candidate_model.py").resolve()
        path.parent.mkdir()
        path.write_text(f"def forward(x):\\n    return x * {trial}\\n")
        runpy.run_path(str(path))["forward"](x)
        gc.collect(0)
        gc.collect(1)
"""

POOL = """
    import multiprocessing

    def train(barrier):
        model = torch.nn.Linear(8, 8)
        optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
        for _ in range(20):
            barrier.wait()
            model(torch.ones(4, 8)).mean().backward()
            optimizer.step()

    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(2)
    trainings = [context.Process(target=train, args=[barrier]) for _ in range(2)]
    for training in trainings:
        training.start()
    for training in trainings:
        training.join()
"""


def test_layers_stay_with_their_model_and_files_of_one_name_stay_apart(tmp_path):
    run = launch(tmp_path, PYTHON, script(tmp_path, SHARED), options=["--schedule=all"])
    calls = {(row["model"], row["path"]): row["count"] for row in run.summary["modules"]}
    # Only the call through the wrapper belongs to another model.
    assert calls["Net", "features.0"] == 12
    assert calls["Net", "features.2"] == 11
    files = [row for row in run.summary["lines"] if row["file"].endswith("candidate_model.py")]
    assert [row["count"] for row in files] == [1] * 20


def test_another_trainings_operators_are_not_in_this_ones_steps(tmp_path):
    addmm = launch(tmp_path, PYTHON, script(tmp_path, POOL)).op("aten::addmm")
    assert (addmm["count"], addmm["step_count"]) == (40, 1)
