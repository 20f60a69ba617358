"""Every release must open these. The figures follow from tests/recordings/version_1.py."""

import gzip
import re
from collections import Counter

import pytest
from harness import ROOT, Run, nest, torchprof

STEPS = 5
# With each one's pid. Between them they have every kind of span record.
RECORDINGS = {
    "version_1": 18521,
    "version_1_short_spans": 10832,
    "version_1_no_shapes": 10840,
    "version_1_aarch64": 10646,  # PyTorch 2.10, under qemu
}


@pytest.fixture(scope="module", params=RECORDINGS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def run(name, tmp_path_factory):
    folder = tmp_path_factory.mktemp(name)
    (folder / "recording").mkdir()
    recording = gzip.decompress((ROOT / f"tests/recordings/{name}.tprec.gz").read_bytes())
    assert recording[:12] == b"TORPREC\n\1\0\0\0"
    (folder / f"recording/node0_{RECORDINGS[name]}.1798222265912079777.tprec").write_bytes(recording)
    done = torchprof("report", folder)
    assert done.returncode == 0, done.stderr
    return Run(folder, stderr=done.stderr)


def test_version_1_opens_whole(name, run):
    [process] = run.summary["processes"]
    assert (process["host"], process["pid"], process["finished"]) == ("node0", RECORDINGS[name], True)
    assert (run.notices, run.summary["lost_events"], process["open_spans"]) == ([], 0, [])
    assert run.recorded_steps() == list(range(STEPS))
    assert "version_1.py" in (run.folder / "report.html").read_text()


def test_version_1_has_its_operators_in_their_places(run):
    counts = run.counts()
    assert counts["forward é"] == counts["Optimizer.step#SGD.step"] == counts["aten::relu"] == STEPS
    # The batch needs no gradient, so the first layer's backward pass has one product and the second's two.
    assert (counts["aten::addmm"], counts["aten::mm"]) == (2 * STEPS, 3 * STEPS)
    parents = Counter(up["name"] for event, up in nest(run.exact_events) if event["name"] == "aten::linear")
    assert parents == {"forward é": 2 * STEPS}
    assert sum(event["ph"] == "s" for event in run.exact_events) > 0, "forward and backward are linked"


@pytest.mark.parametrize("name", ["version_1"], indirect=True)
def test_version_1_has_its_times(run):
    # From the ticks in the step records and the header's anchors. The first step's start is not in the file.
    times = [1078.372, 668.769, 880.063, 714.963]
    assert [step["dur_us"] for step in run.steps()[1:]] == pytest.approx(times, abs=0.002)


@pytest.mark.parametrize("name", ["version_1", "version_1_short_spans", "version_1_aarch64"], indirect=True)
def test_version_1_has_its_shapes(run):
    shapes = Counter(str(span["args"]["Input Dims"][1:3]) for span in run.spans("aten::addmm"))
    assert shapes == {"[[8, 16], [16, 32]]": STEPS, "[[8, 32], [32, 4]]": STEPS}
    assert run.op("aten::addmm")["flops"] == STEPS * 2 * 8 * (16 * 32 + 32 * 4)


def test_version_1_has_its_lines_and_modules(run):
    lines = {
        row["line"]: row["count"] for row in run.summary["lines"] if row["file"].endswith("version_1.py")
    }
    assert lines[17] == STEPS * 4  # two layers, the ReLU and the sum
    modules = {(row["path"], row["type"]) for row in run.summary["modules"]}
    assert modules == {("", "Sequential"), ("0", "Linear"), ("1", "ReLU"), ("2", "Linear")}


def test_version_1_has_its_memory(run):
    [memory] = run.summary["memory"]
    # In the first layer's backward pass: the batch, the parameters and their gradients, the gradient of that
    # layer's output, and the loss with its own.
    floats = 8 * 16 + 2 * (17 * 32 + 33 * 4) + 8 * 32 + 2
    assert memory["peak_bytes"] == (1 << 20) + 4 * floats


def test_no_kept_recording_names_a_real_machine():
    kept = [*ROOT.glob("tests/recordings/*.gz"), *ROOT.glob("tests/fuzz/inputs/recording/*")]
    assert len(kept) > 1
    for path in kept:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert data[16:21] == b"node0", path
        assert not re.search(rb"/(home|root|Users|usr|opt|tmp|var|work\w*|\.cache)/", data), path
