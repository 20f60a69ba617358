"""A run's folder keeps the source lines and the symbols that its report quotes."""

import shutil

from harness import PYTHON, STEPPER, Run, launch, script, torchprof


def render_elsewhere(run, tmp_path):
    moved = tmp_path / "moved"
    shutil.copytree(run.folder / "recording", moved / "recording")
    assert torchprof("report", moved).returncode == 0
    return Run(moved)


def test_source_lines_outlive_an_edit_and_stay_masked(tmp_path):
    program = script(tmp_path, 'api_key = "hunter2"\ntorch.ones(300, 300).sin()  # as it ran\n')
    run = launch(tmp_path, PYTHON, program)
    program.write_text("# edited\n" * 10)
    again = render_elsewhere(run, tmp_path)
    assert again.summary["lines"] == run.summary["lines"]
    assert "# as it ran" in str(again.summary["lines"])
    assert "hunter2" not in (run.folder / "recording/quotes.1.json").read_text()


def test_symbols_outlive_the_program(tmp_path):
    program = shutil.copy(STEPPER, tmp_path)
    run = launch(tmp_path, program, 5)
    (tmp_path / STEPPER.name).unlink()
    again = render_elsewhere(run, tmp_path)
    assert (again.summary["lines"], again.notices) == (run.summary["lines"], [])
    assert any("run_steps" in row["function"] for row in again.summary["lines"])


def test_damaged_quotes_are_made_again(tmp_path):
    run = launch(tmp_path, PYTHON, script(tmp_path, "torch.ones(3).sin()\n"))
    (run.folder / "recording/quotes.1.json").write_text('{"cut short')
    assert render_elsewhere(run, tmp_path).summary["lines"] == run.summary["lines"]
