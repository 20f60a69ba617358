"""Tensor memory on a real GPU. scripts/gpu-check runs these."""

import json

import pytest
from harness import PYTHON, launch, script

MIB = 1 << 20
PROGRAM = """
import json
if not torch.cuda.is_available():
    sys.exit(77)
model = torch.nn.Sequential(torch.nn.Linear(4096, 4096, bias=False, device="cuda"))
batch = torch.ones(8, 4096, device="cuda")
for _ in range(4):
    with record_function("step"):
        model.zero_grad()
        output = model(batch)
        output.sum().backward()
        with record_function("spike"):
            torch.empty(512 << 20, dtype=torch.uint8, device="cuda")
        del output
figures = {"peak": torch.cuda.max_memory_allocated(), "reserved": torch.cuda.max_memory_reserved()}
try:
    torch.empty(1 << 42, dtype=torch.uint8, device="cuda")
except torch.cuda.OutOfMemoryError:
    print(json.dumps(figures | {"at_error": torch.cuda.memory_allocated()}))
"""


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    """Returns the device's row, PyTorch's own figures, and a function that finds a line of the program."""
    folder = tmp_path_factory.mktemp("memory")
    program = script(folder, PROGRAM)
    options = "--memory", "on", "--step", "step", "--schedule", "wait=2,warmup=0,active=2"
    run = launch(folder, PYTHON, program, options=options)
    if run.status == 77:
        pytest.skip("there is no GPU")
    assert run.status == 0, run.stderr
    [row] = [row for row in run.summary["memory"] if row["device"] == "cuda:0"]
    lines = program.read_text().splitlines()
    return (
        row,
        json.loads(run.stdout),
        lambda text: next(n for n, line in enumerate(lines, 1) if text in line),
    )


def test_the_peaks_equal_pytorchs_own(observed):
    row, theirs, _ = observed
    assert (row["peak_bytes"], row["peak_reserved_bytes"]) == (theirs["peak"], theirs["reserved"])
    assert (row["peak"]["step"], row["peak"]["ranges"]) == (3, ["step", "spike"])


def test_the_holders_have_their_lines(observed):
    row, _, line_of = observed
    holders = {(each["line"], each["backward"], each["bytes"]) for each in row["peak"]["holders"]}
    assert holders >= {
        (line_of("512 << 20"), False, 512 * MIB),
        (line_of("Linear("), None, 64 * MIB),
        (line_of("model(batch)"), True, 64 * MIB),
    }


def test_a_caught_error_has_its_request_and_what_held_the_memory(observed):
    row, theirs, line_of = observed
    [error] = row["out_of_memory"]
    assert (error["requested_bytes"], error["allocated_bytes"]) == (1 << 42, theirs["at_error"])
    assert error["line"] == line_of("1 << 42")
    assert (line_of("Linear("), 64 * MIB) in {(each["line"], each["bytes"]) for each in error["holders"]}
