"""Everything up to a death is there, and the report says where the program was."""

import signal

import pytest
from harness import BUILD, PYTHON, WORKLOADS, Run, launch, nest, preload, script, torchprof

STATUSES = {
    "kill": -signal.SIGKILL,
    "term": -signal.SIGTERM,
    "abort": -signal.SIGABRT,
    "segfault": -signal.SIGSEGV,
    "exit": 7,
    "raise": 1,
}


def check_last_step(run, unfinished):
    assert [run.counts()[name] for name in ("step", "aten::sin", "aten::cos", "last_step")] == [20, 20, 1, 1]
    [holder] = [parent for event, parent in nest(run.exact_events) if event["name"] == "aten::cos"]
    assert holder["name"] == "last_step"
    assert [span["name"] for span in run.spans() if span["args"].get("unfinished")] == [
        "last_step"
    ] * unfinished
    [process] = run.summary["processes"]
    assert (process["finished"], process["open_spans"]) == (not unfinished, ["last_step"] * unfinished)


@pytest.mark.parametrize("mode", [pytest.param("kill", marks=pytest.mark.every_torch), *list(STATUSES)[1:]])
def test_the_launcher_reports_and_ends_as_the_program_did(profile, mode):
    run = profile("sudden_death.py", mode)
    assert run.status == STATUSES[mode]
    check_last_step(run, unfinished=mode != "raise")
    assert ("inside last_step" in run.stderr) == (mode != "raise")
    if run.status < 0:
        assert run.summary["processes"][0]["ending"] == f"killed by {signal.Signals(-run.status).name}"


def test_without_the_launcher_the_report_command_does(tmp_path):
    run = preload(tmp_path, PYTHON, WORKLOADS / "sudden_death.py")
    assert run.status == -signal.SIGKILL
    assert torchprof("report", cwd=tmp_path).returncode == 0
    check_last_step(run, unfinished=True)
    assert torchprof("report", run.folder, "-o", tmp_path / "copy").returncode == 0
    assert Run(tmp_path / "copy").summary == run.summary


def test_every_threads_place_is_named_as_plain_text(tmp_path):
    source = """
        import threading
        there = threading.Event()
        def stall():
            with record_function("outer"), record_function("\\x1b[2Jinner"):
                there.set()
                time.sleep(999)
        threading.Thread(target=stall).start()
        there.wait()
        with record_function("main"):
            os.kill(os.getpid(), 9)
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source))
    threads = run.summary["processes"][0]["threads"]
    assert [thread["open_spans"] for thread in threads] == [["main"], ["outer", "\x1b[2Jinner"]]
    assert "outer > \\x1b[2Jinner" in run.stderr
    assert "\x1b" not in run.stderr


def test_a_bad_recording_is_named_and_the_rest_still_reported(tmp_path):
    run = launch(tmp_path, BUILD / "examples/trainer", "1")
    (run.folder / "recording/other.tprec").write_text("not a recording at all")
    assert torchprof("report", run.folder).returncode == 0
    assert run.counts()["aten::addmm"] == 2
    assert "other.tprec: this is not a torchprof recording" in run.notices[0]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["report"], 1, "there is no run in torchprof-out"),
        (["report", "missing"], 1, "missing does not exist"),
        (["repot"], 2, "no command or option 'repot'"),
    ],
)
def test_the_report_command_says_what_is_wrong(tmp_path, arguments, status, words):
    done = torchprof(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (status, 1)
    assert words in done.stderr
