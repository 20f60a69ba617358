"""No byte that the profiler writes holds a secret or the environment."""

import base64
import gzip
import json
import re

import pytest
from harness import BUILD, PYTHON, Run, launch, preload, script, torchprof
from synthetic_trace import training_step

TRAINER = BUILD / "examples/trainer"
# Every secret has this in it, and so has the canary. It has only letters, which a run's name would keep.
MARK = "xyzzy"
CANARY = {"UNREMARKABLE": f"{MARK}canary"}
ARGUMENTS = "--token {0} --api-key={0} HF_TOKEN={0} a.password={0} postgres://{1}@db/runs --max-tokens 128"
GIVEN, SHOWN = ARGUMENTS.format(MARK, f"me:{MARK}"), ARGUMENTS.format("***", "***")


def contents(data):
    """The bytes, and all that is packed in them."""
    yield data
    if data.startswith(b"\x1f\x8b"):
        yield from contents(gzip.decompress(data))
    for packed in re.findall(rb"H4sI[A-Za-z0-9+/]{20,}=*", data):
        yield from contents(base64.b64decode(packed))


def files_with(text, folder):
    return {
        path.suffix
        for path in folder.rglob("*")
        if text in str(path.relative_to(folder))
        or (path.is_file() and any(text.encode() in data for data in contents(path.read_bytes())))
    }


def check_commands(folder):
    for command in ["status"], ["list"], ["top"], ["events"], ["diff", folder]:
        done = torchprof(*command, folder, env=CANARY)
        assert done.stdout and MARK not in done.stdout + done.stderr


def test_a_python_jobs_command_source_settings_and_environment(tmp_path):
    source = f"""
        for _ in range(3):
            login = dict(token="{MARK}", user="someone")
            torch.ones(8).sin()
    """
    line = f"HF_TOKEN={MARK} {PYTHON} {script(tmp_path, source)} {GIVEN} --password {MARK}.py"
    env = CANARY | {"TORCHPROF_PUBLISH": f"nowhere://me:{MARK}@store/page.html", "PATH": "/nowhere"}
    run = launch(tmp_path, "/bin/sh", "-c", line, env=env)
    assert run.summary["processes"][0]["command"].endswith(f"program.py {SHOWN} --password ***")
    assert SHOWN in run.summary["command"]
    assert "could not be published to nowhere://***@store/page.html" in run.stderr
    assert MARK not in run.stderr and files_with(MARK, run.folder.parent) == set()
    assert 'dict(token=\\"***\\", user=\\"someone\\")' in json.dumps(run.summary)
    # The search does see into the recording, the trace, and the page's copy of that.
    assert files_with("--max-tokens 128", run.folder) >= {".tprec", ".json", ".html"}
    assert files_with("traceEvents", run.folder) >= {".gz", ".html"}
    check_commands(run.folder)


@pytest.mark.parametrize("start", [launch, preload])
def test_a_refused_setting(tmp_path, start):
    run = start(tmp_path, TRAINER, "1", env=CANARY | {"TORCHPROF_RUN": f"s3://me:{MARK}@bucket/a"})
    assert "TORCHPROF_RUN cannot be 's3://***@bucket/a'" in run.stderr
    assert MARK not in run.stderr and files_with(MARK, tmp_path) == set()


def test_the_renderers_own_command_line(tmp_path):
    (tmp_path / "python3").write_text("#!/bin/sh\n/bin/cat /proc/$PPID/cmdline >>$0.saw\n")
    (tmp_path / "python3").chmod(0o755)
    for start in launch, preload:
        start(tmp_path, TRAINER, "1", env={"TORCHPROF_PUBLISH": f"nowhere://me:{MARK}@a/b", "PATH": tmp_path})
    assert (tmp_path / "python3.saw").read_text().count("\0--publish=") == 2
    assert files_with(MARK, tmp_path) == set()


def test_a_recording_of_a_release_that_masked_nothing(tmp_path):
    blank = "x" * len(GIVEN)
    run = launch(tmp_path, TRAINER, "3", blank)
    [recording] = run.folder.glob("recording/*.tprec")
    recording.write_bytes(recording.read_bytes().replace(blank.encode(), GIVEN.encode()))
    done = torchprof("report", run.folder, env=CANARY)
    assert run.summary["command"] == run.summary["processes"][0]["command"] == f"{TRAINER} 3 {SHOWN}"
    assert MARK not in done.stderr and files_with(MARK, run.folder) == {".tprec"}
    check_commands(run.folder)


def test_an_imported_traces_metadata(tmp_path):
    command = f"python train.py {GIVEN}"
    labels = [
        {"ph": "M", "name": name, "pid": 100, "tid": 0, "args": {key: command}}
        for name, key in [("process_name", "name"), ("process_labels", "labels")]
    ]
    events = labels + training_step(0) + training_step(1)
    trace = {"traceEvents": events, "traceName": command, "command": command, "environment": CANARY}
    (tmp_path / "trace.json").write_text(json.dumps(trace))
    done = torchprof("report", tmp_path / "trace.json", "-o", tmp_path / "report")
    assert len(Run(tmp_path / "report").steps()) == 2
    assert MARK not in done.stderr and files_with(MARK, tmp_path / "report") == set()


def test_source_lines_that_are_quoted_around_an_operator(tmp_path):
    source = f"""
        x = torch.ones(8, 8)
        PRIVATE_KEY: bytes = b'''
        {MARK}
        {MARK}
        {MARK}
        '''
        x @ x
        password = os.getenv("DB_PASSWORD", "{MARK}")
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source))
    assert 'os.getenv(\\"DB_PASSWORD\\", \\"***\\")' in json.dumps(run.summary)
    assert files_with(MARK, run.folder) == set()
