"""torchprof env: each format is read back as its real reader would."""

import shutil

import pytest
import yaml
from harness import BUILD, LIBRARY, execute, torchprof

AWKWARD = """it's "a" \\n $HOME ${x} $(id) $$ `id` !! #: é\\"""


def printed(*arguments, **options):
    done = torchprof("env", *arguments, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("shell", [["sh"], ["bash", "--norc", "-i"]], ids=["sh", "interactive bash"])
@pytest.mark.parametrize("before", ["", "libm.so.6"])
def test_a_shell_gets_the_exact_values_and_keeps_its_preload(tmp_path, shell, before):
    lines = printed("--tab", AWKWARD) + "printenv LD_PRELOAD TORCHPROF_TAB\n"
    env = {"LD_PRELOAD": before, "HOME": tmp_path, "LC_ALL": "C.UTF-8"}
    done = execute(*shell, input=lines, env=env, cwd=tmp_path, start_new_session=True)
    assert done.stdout.splitlines() == [f"{before}:{LIBRARY}".lstrip(":"), AWKWARD]


def test_a_dockerfile_escapes_quotes_backslashes_and_dollars():
    assert printed(
        "--format", "dockerfile", "--prefix", "/opt/venv/", "--tab", r'"a" \ $b `c`'
    ).splitlines() == [
        'ENV LD_PRELOAD="${LD_PRELOAD:+$LD_PRELOAD:}/opt/venv/lib/libtorchprof.so"',
        r'ENV TORCHPROF_TAB="\"a\" \\ \$b `c`"',
    ]


def test_kubernetes_gets_strings_that_it_will_not_expand():
    assert yaml.safe_load(
        printed("--format", "kubernetes", "--memory", "--max-mb", "64", "--tab", AWKWARD)
    ) == {
        "env": [
            {"name": "LD_PRELOAD", "value": str(LIBRARY)},
            {"name": "TORCHPROF_MAX_MB", "value": "64"},
            {"name": "TORCHPROF_MEMORY", "value": "on"},
            {"name": "TORCHPROF_TAB", "value": AWKWARD.replace("$", "$$")},
        ]
    }


def flyte_variables(*arguments, **options):
    names = {}
    exec(printed("--format", "flyte", *arguments, **options), names)
    return names["TORCHPROF"]


def test_flyte_gets_a_dictionary_and_is_told_of_its_flag():
    assert flyte_variables("--prefix=/opt/venv", "--tab", AWKWARD) == {
        "LD_PRELOAD": "/opt/venv/lib/libtorchprof.so",
        "TORCHPROF_TAB": AWKWARD,
    }
    assert all(
        hint in printed("--format", "flyte")
        for hint in ("report=True", "enable_deck=True", "_F_EXEC_WRAPPER")
    )


def test_flags_override_the_callers_variables():
    env = {"TORCHPROF_STACK": "on", "TORCHPROF_RANKS": "0", "TORCHPROF_DIR": "/data", "TOKEN": "secret"}
    assert flyte_variables("--stack", "off", "--memory", "--cuda=0", "--dir", "", env=env) == {
        "LD_PRELOAD": str(LIBRARY),
        "TORCHPROF_CUDA": "0",
        "TORCHPROF_MEMORY": "on",
        "TORCHPROF_RANKS": "0",
        "TORCHPROF_STACK": "off",
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--format", "helm"], "shell, dockerfile, kubernetes or flyte"),
        (["--schedule", "often"], "SCHEDULE cannot be 'often'"),
        (["--memory", "maybe"], "MEMORY cannot be 'maybe'"),
        (["--tab", "a\nRUN b"], "control character"),
        (["--prefix", "/a\nb"], "control character"),
        (["--prefix", "venv"], "absolute"),
        (["--prefix", "/my venv"], "a space or a colon"),
        (["--memroy"], "--memroy"),
    ],
)
def test_a_bad_request_prints_nothing_to_evaluate(arguments, cause):
    done = torchprof("env", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_it_follows_a_link_and_never_names_a_missing_library(tmp_path):
    (tmp_path / "link").symlink_to(BUILD / "bin/torchprof")
    assert str(LIBRARY) in execute(tmp_path / "link", "env").stdout
    (tmp_path / "bin").mkdir()
    done = execute(shutil.copy(BUILD / "bin/torchprof", tmp_path / "bin"), "env")
    assert (done.returncode, done.stdout) == (1, "")
    assert f"cannot find {tmp_path}/lib/libtorchprof.so" in done.stderr
