"""Operator time by the user's line, by module and by stack, and the source text of lines."""

import os
from collections import Counter

import pytest
import synthetic_stacks
import synthetic_trace
from harness import BUILD, PYTHON, WORKLOADS, execute, launch, script
from synthetic_stacks import frame
from synthetic_trace import operator, report_on


def marked(run, path, mark):
    """The row of the line that ends in the comment `mark`."""
    [number] = [n for n, text in enumerate(path.read_text().split("\n"), 1) if text.endswith(f"# {mark}")]
    [row] = [row for row in run.summary["lines"] if (row["file"], row["line"]) == (str(path), number)]
    return row


def calls(line, backward=False):
    return {op["name"]: op["count"] for op in line["operators"] if op["backward"] == backward}


def modules(run):
    return {row["path"]: row for row in run.summary["modules"]}


def pick(row, keys):
    return tuple(row[key] for key in keys.split())


def with_children(rows):
    """Each row of a depth-first table, with the rows directly below it."""
    pairs, trail = [], []
    for row in rows:
        pairs.append((row, []))
        trail[row["depth"] :] = [pairs[-1]]
        if row["depth"] > 0:
            trail[-2][1].append(row)
    return pairs


def total(rows, key="total_us"):
    return pytest.approx(sum(row[key] for row in rows), abs=0.01)


def assert_all_adds_up(run):
    summary = run.summary
    threads = [thread for process in summary["processes"] for thread in process["threads"]]
    in_operators = sum(thread["operator_us"] for thread in threads)
    assert total(summary["lines"] + summary["unlisted_lines"]) == in_operators
    assert total(row for row in summary["flame_graph"] if row["depth"] == 0) == in_operators
    for row, children in with_children(summary["flame_graph"]):
        assert not children or row["total_us"] == total(children)
    for row, children in with_children(summary["modules"]):
        assert row["unlisted_children"] or row["total_us"] - row["self_us"] == total(children)


@pytest.mark.every_torch
def test_each_line_has_the_operators_that_it_called(profile):
    run, path = profile("item_per_layer.py"), WORKLOADS / "item_per_layer.py"
    noop, sync, copy = (marked(run, path, mark) for mark in ("NOOP", "SYNC", "COPY"))
    assert (calls(noop), calls(copy)) == ({"aten::to": 160}, {"aten::to": 320})
    assert calls(sync) == {"aten::max": 160, "aten::item": 160}
    assert calls(marked(run, path, "LINEAR")) == {"aten::linear": 160, "aten::relu": 160}
    assert pick(copy, "count backward_count at_definition") == (320, 0, False)
    assert copy["function"] in ("Layer.forward", "forward")  # Python 3.10 has no qualified name
    assert pick(copy, "module_count device_us") == (8, None)
    assert run.summary["lines"].index(copy) < run.summary["lines"].index(noop)
    assert copy["source"]["lines"][copy["line"] - copy["source"]["first_line"]].endswith("# COPY")
    assert f"item_per_layer.py:{copy['line']} " in run.stderr.split("top lines by operator time")[1]
    layers = [row for n in range(8) for row in ((f"{n}", "Layer", 140), (f"{n}.fc", "Linear", 20))]
    assert [pick(row, "path type count") for row in run.summary["modules"]] == [
        ("", "Sequential", 1120),
        *layers,
    ]
    assert_all_adds_up(run)


@pytest.mark.every_torch
def test_the_backward_pass_goes_to_the_forward_line_and_module(profile):
    run, path = profile("backward_lines.py"), WORKLOADS / "backward_lines.py"
    plain = marked(run, path, "PLAIN")
    assert calls(plain) == {"aten::linear": 6}
    assert calls(plain, backward=True) == {"AddmmBackward0": 6, "TBackward0": 6}
    assert pick(plain, "count backward_count step_count step_backward_count") == (6, 12, 2, 4)
    assert pick(modules(run)["plain"], "type count backward_count self_us") == ("ModuleList", 6, 12, 0)
    assert 0 < modules(run)["plain"]["backward_us"] == plain["backward_us"]

    # Recomputation is part of the backward pass.
    block = marked(run, path, "BLOCK")
    assert calls(block) == {"aten::linear": 6, "aten::tanh": 6}
    again = {"aten::linear": 6, "aten::tanh": 6, "AddmmBackward0": 6, "TBackward0": 6, "TanhBackward0": 6}
    assert again.items() <= calls(block, backward=True).items()
    assert calls(marked(run, path, "BARE"), backward=True)["aten::sigmoid"] == 3
    assert pick(modules(run)["bare.0"], "count backward_count") == (3, 6)
    assert pick(modules(run)["reentrant.fc"], "count backward_count") == (3, 9)

    assert calls(marked(run, path, "CUSTOM_FORWARD")) == {"aten::mul": 3}
    assert calls(marked(run, path, "CUSTOM_BACKWARD"), backward=True) == {"aten::mul": 3}
    assert calls(marked(run, path, "APPLY"), backward=True) == {"TripleBackward": 3}
    assert set(calls(marked(run, path, "BACKWARD"), backward=True)) == {"torch::autograd::AccumulateGrad"}
    assert_all_adds_up(run)


def test_kernels_have_the_line_and_module_that_launched_them(tmp_path):
    path = tmp_path / "program.py"
    path.write_text("""import fake_gpu as gpu, torch
class Layer(torch.nn.Module):
    def forward(self):
        gpu.run("long", 700)  # LONG
gpu.start()
layer = Layer()
for _ in range(3):
    layer()
    gpu.run("short", 20)  # SHORT
with torch.profiler.record_function("by hand"):
    gpu.cupti.fake_launch(b"loose", 5000, True)  # LOOSE
""")
    env = {"PYTHONPATH": WORKLOADS, "FAKE_FOLDER": BUILD / "tests/fakes/cuda"}
    run = launch(tmp_path, PYTHON, path, env=env)
    assert marked(run, path, "LONG")["device_us"] == pytest.approx(2100, rel=0.01)
    assert marked(run, path, "SHORT")["device_us"] == pytest.approx(60, rel=0.01)
    assert modules(run)[""]["device_us"] == marked(run, path, "LONG")["device_us"]
    assert marked(run, path, "LOOSE")["device_us"] == run.summary["kernels"][-1]["total_us"]
    assert "top lines by device time" in run.stderr


def test_real_models_have_their_own_trees(tmp_path):
    source = """
        import resnet18, transformers
        resnet18.train(2, 32)
        # distilgpt2's layout, made narrow.
        config = transformers.GPT2Config(n_layer=6, n_embd=48, vocab_size=100, bos_token_id=0, eos_token_id=0)
        language_model = transformers.GPT2LMHeadModel(config).eval()
        language_model.generate(torch.tensor([[1, 2, 3]]), min_new_tokens=4, max_new_tokens=4, pad_token_id=0)
    """
    env = {"PYTHONPATH": WORKLOADS, "OMP_NUM_THREADS": 1}
    run = launch(tmp_path, PYTHON, script(tmp_path, source), env=env)
    if "No module named 'transformers'" in run.stderr:
        pytest.skip("needs the transformers package")
    resnet, gpt = (
        {row["path"]: row for row in run.summary["modules"] if row["model"] == model}
        for model in ("ResNet18", "GPT2LMHeadModel")
    )
    stem, stages = ["conv1", "bn1", "relu", "maxpool"], ["layer1", "layer2", "layer3", "layer4"]
    assert [path for path, row in resnet.items() if row["depth"] == 1] == [*stem, *stages, "avgpool", "fc"]
    convolutions = Counter(
        pick(row, "count backward_count") for row in resnet.values() if row["type"] == "Conv2d"
    )
    assert convolutions == {(2, 2): 20}
    assert resnet["layer2.0.downsample.1"]["type"] == "BatchNorm2d"
    assert [path for path, row in gpt.items() if row["type"] == "GPT2Block"] == [
        f"transformer.h.{n}" for n in range(6)
    ]
    assert pick(gpt["transformer.h.5.mlp.c_fc"], "depth backward_us") == (5, 0)
    assert pick(gpt["lm_head"], "type count") == ("Linear", 4)
    assert_all_adds_up(run)


def test_source_text_comes_only_from_small_regular_files_that_have_not_changed(tmp_path):
    (tmp_path / "odd.py").write_bytes(b"# \xff\r\n\rtorch.ones(1)  # " + "é".encode() * 500)
    (tmp_path / "short.py").write_text("one line\n")
    (tmp_path / "huge.py").write_text("#\n" * 3_000_000)
    os.mkfifo(tmp_path / "pipe.py")
    for name in "edited.py", "replaced.py", "older.py", "relative.py":
        (tmp_path / name).write_text("#\n" * 5)
    source = """
        for name in "odd", "short", "huge", "pipe", "edited", "replaced", "missing":
            exec(compile("\\n\\ntorch.ones(1)", os.path.abspath(f"{name}.py"), "exec"))
        exec(compile("\\n\\ntorch.ones(1)", "relative.py", "exec"))
        open("edited.py", "w").write("# new\\n" * 5)
        os.rename("older.py", "replaced.py")
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source))
    sources = {os.path.basename(row["file"]): row["source"] for row in run.summary["lines"]}
    assert sources.pop("odd.py") == {
        "first_line": 1,
        "lines": ["# \ufffd", "", "torch.ones(1)  # " + "é" * 111 + "..."],
    }
    refused = "short", "huge", "pipe", "edited", "replaced", "missing", "relative"
    assert sources == {f"{name}.py": None for name in refused}


def test_an_imported_trace_has_the_figures_worked_out_by_hand(tmp_path):
    run = report_on(tmp_path, synthetic_stacks.training())
    keys = "file line count backward_count forward_us backward_us device_us step_total_us step_device_us"
    assert [pick(row, keys) for row in run.summary["lines"]] == [
        ("model.py", 10, 6, 6, 60, 120, 540, 90, 270),
        ("train.py", 1, 2, 0, 70, 0, 0, 35, 0),
        ("loss.py", 8, 2, 0, 30, 0, 0, 15, 0),
    ]
    assert all(row["at_definition"] for row in run.summary["lines"])
    [unlisted] = run.summary["unlisted_lines"]
    assert pick(unlisted, "reason count total_us device_us") == ("no_line", 2, 14, 10)
    keys = "type depth forward_us backward_us self_us backward_device_us"
    blocks = [("Block", 1, 20, 40, 60, 120)] * 3
    assert [pick(row, keys) for row in run.summary["modules"]] == [("Net", 0, 60, 120, 0, 360), *blocks]
    assert [pick(row, "kind total_us") for row in run.summary["flame_graph"][:7]] == [
        ("line", 280),
        ("module", 180),
        ("line", 180),
        ("module", 60),
        ("line", 60),
        ("operator", 20),
        ("backward", 40),
    ]
    assert_all_adds_up(run)


def test_backward_time_is_unknown_without_sequence_numbers(tmp_path):
    run = report_on(tmp_path, synthetic_stacks.training(linked=False))
    assert {row["backward_us"] for row in run.summary["modules"] + run.summary["lines"]} == {None}
    assert run.summary["unlisted_lines"][0]["backward_us"] == 120


def test_an_imported_trace_cannot_have_a_file_read(tmp_path):
    later = 3_900_000_000_000_000  # than any change to the file
    events = [frame(f"{__file__}(1): f", later, later + 9), operator("aten::mm", later + 1, later + 5)]
    [line] = report_on(tmp_path, events).summary["lines"]
    assert pick(line, "file source") == (__file__, None)


def test_large_tables_are_cut_and_still_add_up(tmp_path):
    events = [synthetic_stacks.module("Net_0", 0, 10**8)]
    for n in range(1, 4001):
        at = 5000 * n
        events += [
            synthetic_stacks.module(f"Leaf_{n}", at, at + 4900),
            frame(f"model.py({n}): f", at + 1, at + 4800),
            operator("aten::mm", at + 2, at + 2 + n),
        ]
    run = report_on(tmp_path, events)
    assert [row["line"] for row in run.summary["lines"]] == list(range(4000, 3500, -1))
    assert pick(run.summary["unlisted_lines"][0], "reason lines count") == ("smaller", 3500, 3500)
    assert pick(run.summary["modules"][0], "count unlisted_children") == (4000, 1001)
    assert len(run.summary["flame_graph"]) < 1600
    assert_all_adds_up(run)


def test_torch_profilers_own_trace_gets_the_same_views(tmp_path):
    done = execute(PYTHON, WORKLOADS / "backward_lines.py", tmp_path / "trace.json")
    assert done.returncode == 0, done.stderr
    run = synthetic_trace.report(tmp_path / "out", tmp_path / "trace.json")
    [block] = [row for row in run.summary["lines"] if "aten::tanh" in calls(row)]
    source = (WORKLOADS / "backward_lines.py").read_text().split("\n")
    assert source[block["line"] if block["at_definition"] else block["line"] - 1].endswith("# BLOCK")
    assert pick(block, "source count") == (None, 12)
    assert calls(block, backward=True)["TanhBackward0"] == 6
    assert any(row["type"] == "Block" and row["backward_us"] > 0 for row in run.summary["modules"])
    assert_all_adds_up(run)


@synthetic_trace.needs_real_traces
@pytest.mark.parametrize("name", ["h100_bert_inference.json.gz", "mi300_resnet_ddp.json.gz"])
def test_all_the_work_of_a_real_gpu_is_in_the_lines_once(tmp_path, name):
    summary = synthetic_trace.report(tmp_path, synthetic_trace.REAL_TRACES / name).summary
    work = sum(row["total_us"] for row in summary["kernels"] + summary["transfers"])
    assert total(summary["lines"] + summary["unlisted_lines"], "device_us") == work
    assert summary["modules"][0]["device_us"] > 0


def test_a_trace_without_stacks_has_no_such_tables(tmp_path):
    run = report_on(tmp_path, synthetic_trace.training())
    assert pick(run.summary, "lines unlisted_lines modules flame_graph") == ([], [], [], [])
    assert "top lines" not in run.stderr
