"""The job behaves as if it were not profiled."""

import re

import pytest
from harness import (
    BUILD,
    LAUNCHER,
    LIBRARY,
    PYTHON,
    Run,
    execute,
    install_with_renderer,
    launch,
    preload,
    script,
    with_own_disk,
)

TRAINER = BUILD / "examples/trainer"
either_way = pytest.mark.parametrize("start", [launch, preload])


def test_the_library_needs_only_glibc_and_exports_only_what_it_interposes():
    needed = re.findall(r"NEEDED.*\[(\w[\w+-]*)", execute("readelf", "-d", LIBRARY).stdout)
    assert set(needed) <= {"libc", "libm", "libdl", "libpthread", "ld-linux-x86-64", "ld-linux-aarch64"}
    exported = execute("nm", "-DC", "--defined-only", "--format=just-symbols", LIBRARY).stdout.splitlines()
    assert {name.split("(")[0] for name in exported} == {
        "at::getStepCallbacks",
        "at::getStepCallbacksUnlessEmpty",
        "at::hasCallbacks",
        "c10::ProfiledCPUMemoryReporter::New",
        "c10::ProfiledCPUMemoryReporter::Delete",
        "c10::ProfiledCPUMemoryReporter::OutOfMemory",
        "c10::reportMemoryUsageToProfiler",
        "c10::reportOutOfMemoryToProfiler",
        "c10::SetAllocator",
        "c10d::Backend::Backend",
        *(f"c10d::ProcessGroup::{name}" for name in ("getBackend", "setGroupName")),
        *(f"c10d::ProcessGroupGloo::{name}" for name in ("runLoop", "send", "recv")),
        "setns",
        "unshare",
        "InitializeInjection",
        "InitializeInjectionNvtx2",
        *("cudaGraphLaunch", "cudaStreamBeginCapture", "cudaStreamEndCapture"),
        *(
            "cuptiSubscribe",
            "cuptiUnsubscribe",
            "cuptiFinalize",
            "cuptiActivityEnable",
            "cuptiActivityDisable",
        ),
        *("cuptiEnableAllDomains", "cuptiEnableCallback", "cuptiEnableDomain"),
        "cuptiSetThreadIdType",
        "cuptiActivityRegisterCallbacks",
        "cuptiActivityRegisterTimestampCallback",
        *(f"torch::optim::{name}::step" for name in ("Adagrad", "Adam", "AdamW", "LBFGS", "RMSprop", "SGD")),
    }


def test_a_process_without_torch_gets_no_output_file_or_thread(tmp_path):
    count_threads = "import os; print(len(os.listdir('/proc/self/task')))"
    run = preload(tmp_path, PYTHON, "-c", count_threads, env={"TORCHPROF_MAX_MB": "lots"})
    assert (run.status, run.stdout, run.stderr) == (0, "1\n", "")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.every_torch
@either_way
def test_the_process_looks_the_same_from_inside(start, tmp_path):
    source = """
        import weakref
        torch.manual_seed(0)
        x = torch.randn(64, 64)
        with record_function("range"):
            print((x @ x).sum().item().hex())
            gone = weakref.ref(x)
            del x
            print(gone())
        names = [open(f"/proc/self/task/{thread}/comm").read() for thread in os.listdir("/proc/self/task")]
        print(sorted(os.listdir("/proc/self/fd")), len(names) - names.count("torchprof\\n"))
        print([line for line in open("/proc/self/status") if line.startswith(("SigBlk", "SigIgn", "SigCgt"))])
        print("to stderr", file=sys.stderr)
        sys.exit(3)
    """
    program = script(tmp_path, source)
    plain = execute(PYTHON, program)
    run = start(tmp_path, PYTHON, program, env={"TORCHPROF_QUIET": 1})
    assert (run.status, run.stdout, run.stderr) == (3, plain.stdout, plain.stderr)
    assert run.counts()["aten::mm"] == 1


def test_a_program_may_do_anything_to_its_own_process(tmp_path):
    source = """
        import signal
        x = torch.ones(1)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.closerange(0, 1024)
        files = [os.open(f"data{i}", os.O_WRONLY | os.O_CREAT) for i in range(8)]
        os.environ.clear()
        os.chdir("/")
        for _ in range(20000):
            x.neg_()
    """
    run = preload(tmp_path, PYTHON, script(tmp_path, source))
    assert (run.status, run.counts()["aten::neg_"]) == (0, 20000)
    assert [path.read_text() for path in tmp_path.glob("data*")] == [""] * 8


def test_the_output_folder_may_be_deleted_mid_run(tmp_path):
    source = """
        import shutil
        x = torch.ones(1)
        shutil.rmtree("torchprof-out")
        for _ in range(20000):
            x.neg_()
        print(x.item())
    """
    run = preload(tmp_path, PYTHON, script(tmp_path, source))
    assert (run.status, run.stdout, run.stderr.count("\n")) == (0, "1.0\n", 1)


@pytest.mark.parametrize(("schedule", "open_spans"), [("all", ["aten::sum"]), ("manual", [])])
def test_the_exit_does_not_wait_while_a_daemon_thread_computes(tmp_path, schedule, open_spans):
    source = """
        import threading
        torch.set_num_threads(1)
        threading.Thread(target=torch.ones(1).expand(2**45).sum, daemon=True).start()
        time.sleep(0.5)
    """
    # This renderer begins only once the program has gone.
    wait = 'while grep -qs ") [^Z]" /proc/$3/stat; do sleep 0.1; done'
    install_with_renderer(tmp_path, f'{wait}; exec {BUILD}/bin/torchprof "$@"')
    library, env = tmp_path / "lib/libtorchprof.so", {"TORCHPROF_SCHEDULE": schedule}
    run = preload(tmp_path, PYTHON, script(tmp_path, source), library=library, env=env)
    assert (run.status, run.summary["processes"][0]["open_spans"][:1]) == (0, open_spans)
    assert "taking too long" not in run.stderr


@pytest.mark.parametrize("how", [LAUNCHER, f"LD_PRELOAD={LIBRARY}"], ids=["launcher", "library"])
@pytest.mark.parametrize(("mount_options", "cause"), [("ro", "Read-only"), ("size=64k", "No space left")])
def test_an_unusable_folder_costs_one_line(tmp_path, how, mount_options, cause):
    done = with_own_disk(tmp_path, mount_options, f"{how} {TRAINER} 3")
    assert (done.returncode, done.stdout) == (0, execute(TRAINER, "3").stdout)
    assert done.stderr.count("\n") == 1
    assert cause in done.stderr


@pytest.mark.parametrize("kernel", ["this", "old-kernel"])
def test_a_disk_that_fills_mid_run_never_costs_the_job(tmp_path, kernel):
    preloads = f"{LIBRARY}:{BUILD}/tests/libodd_file_system.so"
    job = f"ODD_KIND={kernel} ODD_FOLDER=/nowhere LD_PRELOAD={preloads} {TRAINER} 600"
    done = with_own_disk(tmp_path, "size=1m", f"{job} && cp -rL disk/latest kept")
    assert (done.returncode, done.stdout) == (0, execute(TRAINER, "600").stdout)
    notices = Run(tmp_path / "kept", stderr=done.stderr).notices
    assert any("stopped growing: No space left on device" in notice for notice in notices)
    assert any("trace could not be written: No space left on device" in notice for notice in notices)


def test_a_file_size_limit_never_costs_the_job(tmp_path):
    run = preload(tmp_path, "prlimit", "--fsize=500000", TRAINER, "1000")
    assert run.status == 0
    assert any("stopped growing: File too large" in notice for notice in run.notices)


@pytest.mark.parametrize("kind", ["nfs", "unmappable"])
def test_a_folder_that_must_not_be_mapped_gets_a_copy(tmp_path, kind):
    (tmp_path / "scratch").mkdir()
    odd = {"ODD_KIND": kind, "ODD_FOLDER": tmp_path / "torchprof-out", "TMPDIR": tmp_path / "scratch"}
    run = launch(tmp_path, TRAINER, "3", env={"LD_PRELOAD": BUILD / "tests/libodd_file_system.so", **odd})
    assert (run.status, run.counts()["aten::addmm"]) == (0, 6)
    assert len(list(run.folder.glob("recording/*.tprec"))) == 1
    assert list((tmp_path / "scratch").iterdir()) == []


def test_no_mappable_folder_costs_one_line(tmp_path):
    odd = {"ODD_KIND": "unmappable", "ODD_FOLDER": "/"}
    run = launch(tmp_path, TRAINER, "3", env={"LD_PRELOAD": BUILD / "tests/libodd_file_system.so", **odd})
    assert (run.status, run.stderr.count("\n")) == (0, 1)
    assert "no shared mappings" in run.stderr


@pytest.mark.parametrize("how", ["bin/torchprof-run", "lib/libtorchprof.so"])
def test_a_crashing_renderer_does_not_change_the_status(tmp_path, how):
    install_with_renderer(tmp_path, "kill -9 $$")
    prefix = [tmp_path / how] if how.startswith("bin") else ["env", f"LD_PRELOAD={tmp_path / how}"]
    done = execute(*prefix, TRAINER, "1", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (0, 1)
    assert "the report could not be made" in done.stderr


def test_the_bare_library_falls_back_from_a_bad_setting(tmp_path):
    run = preload(tmp_path, TRAINER, "1", env={"TORCHPROF_MAX_MB": "lots"})
    assert run.status == 0
    assert "TORCHPROF_MAX_MB cannot be 'lots'" in run.stderr
    assert "TORCHPROF_MAX_MB cannot be 'lots'" in run.notices[0]


def test_switched_off_it_does_nothing(tmp_path):
    run = preload(tmp_path, TRAINER, "1", env={"TORCHPROF_ENABLE": "off"})
    assert (run.status, run.stderr, list(tmp_path.iterdir())) == (0, "", [])


@pytest.mark.every_torch
def test_an_extension_that_asks_whether_anyone_is_watching_gets_the_truth(tmp_path):
    source = """
        import ctypes
        has_callbacks = ctypes.CDLL(None)._ZN2at12hasCallbacksEv
        has_callbacks.restype = ctypes.c_bool
        for step in range(3):
            with record_function("step"):
                torch.ones(1)
                print(has_callbacks())
        with torch.profiler.profile():
            print(has_callbacks())
    """
    settings = {"TORCHPROF_STEP": "step", "TORCHPROF_SCHEDULE": "wait=1,active=1"}
    run = preload(tmp_path, PYTHON, script(tmp_path, source), env=settings)
    assert run.stdout.split() == ["False", "True", "False", "True"]
