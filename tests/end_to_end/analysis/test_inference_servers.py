"""The batches of vLLM, SGLang and TensorRT-LLM are steps, with their sizes as attributes."""

import pytest
from harness import CACHE, PYTHON, ROOT, launch, script
from synthetic_trace import annotation, findings, operator, report_on

# Each server runs a prefill of 9 tokens, and then decodes 4, 4, 4 and 3 sequences.
DECODED = 4, 4, 4, 3
NAMES = {
    "SGLang": ["step[EXTEND bs=1 toks=9]", *(f"step[DECODE bs={n}]" for n in DECODED)],
    "vLLM": [
        "execute_context_1(9)_generation_0(0)",
        *(f"execute_context_0(0)_generation_{n}({n})" for n in DECODED),
    ],
    "TensorRT-LLM": [
        f"[Executor] _forward_step {i}: {int(not n)} ctx reqs, {0 if n else 9} ctx tokens, {n} gen reqs"
        for i, n in enumerate((0, *DECODED))
    ],
}


def check_batches(run, server):
    assert run.loop()["explanation"] == f"A step is one batch of {server}'s scheduler."
    kinds = [kind["name"] for kind in run.loop()["kinds"]]
    assert [kinds[step["kind"]] for step in run.steps()] == ["prefill", *["decode"] * 4]
    assert [tuple(step["batch"].values()) for step in run.steps()] == [
        (1, 9, 0),
        *((0, 0, n) for n in DECODED),
    ]
    [figures] = run.summary["generation"]
    assert (figures["prefill_tokens"], figures["decode_tokens"]) == (9, 15)
    assert not any(letter.isdigit() for name in run.counts() for letter in name)
    assert [len(run.spans(name)) for name in NAMES[server]] == [NAMES[server].count(n) for n in NAMES[server]]


@pytest.mark.parametrize("server", NAMES)
def test_a_traces_batches_are_steps_although_their_names_vary(tmp_path, server):
    events = [annotation(name, 1000 * i, 1000 * i + 900) for i, name in enumerate(NAMES[server])]
    run = report_on(tmp_path, events + [operator("aten::mm", 1000 * i + 1, 1000 * i + 9) for i in range(5)])
    check_batches(run, server)
    [figures] = run.summary["generation"]
    assert (figures["prefill_us"], figures["token_us"], figures["tokens_per_s"]) == (900, 1000, 3750)


@pytest.mark.parametrize("server", ["SGLang", pytest.param("vLLM", marks=pytest.mark.every_torch)])
def test_a_servers_functions_are_steps_and_its_polling_is_idle_time(tmp_path, server):
    run = launch(tmp_path, PYTHON, ROOT / "tests/fakes/inference_servers.py", server)
    check_batches(run, server)
    assert run.counts()["aten::argmax"] == 5
    assert all(step["dur_us"] > 10_000 for step in run.steps()), "sampling is part of the step"
    parts = {part["name"]: part["total_us"] for part in run.summary["ranks"][0]["run"]["parts"]}
    assert parts["idle"] >= 300_000


def test_nvtx_domains_are_read_except_those_of_nvidias_libraries(tmp_path):
    source = f"""
        import nvtx
        x = torch.ones(4)
        for name in {NAMES["TensorRT-LLM"]}:
            with nvtx.annotate(name, domain="TensorRT-LLM"), nvtx.annotate("ncclAllReduce", domain="NCCL"):
                nvtx.push_range("outer", domain="a")
                nvtx.push_range("inner", domain="b")
                nvtx.pop_range(domain="a")
                time.sleep(0.01)
                nvtx.pop_range(domain="b")
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source), env={"PYTHONPATH": CACHE / "third-party"})
    check_batches(run, "TensorRT-LLM")
    assert "ncclAllReduce" not in run.counts()
    assert all(
        outer["dur"] < inner["dur"]
        for outer, inner in zip(run.spans("outer"), run.spans("inner"), strict=True)
    )
    assert len(run.spans("inner")) == 5


def test_a_servers_warm_up_does_not_use_up_the_first_window(tmp_path):
    source = """
        x = torch.ones(1)
        for _ in range(700_000):
            x.view(1).t()
        for size in range(1, 15):
            with record_function(f"step[DECODE bs={size}]"):
                x.sin()
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source), options=["--stack=off", "--shapes=off"])
    assert run.counts()["aten::view"] < 700_000
    assert run.recorded_steps() == list(range(14))


def test_a_spawned_scheduler_that_its_parent_kills_is_no_death_and_has_no_line_of_the_users(tmp_path):
    source = """
        import multiprocessing
        def serve():
            for _ in range(3):
                with record_function("step[DECODE bs=1]"):
                    torch.ones(1)
            os.kill(os.getpid(), 9)
        if __name__ == "__main__":
            scheduler = multiprocessing.get_context("spawn").Process(target=serve)
            scheduler.start()
            scheduler.join()
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source))
    assert (len(run.steps()), findings(run, "unfinished")) == (3, [])
    assert "<string>" not in {row["file"] for row in run.summary["host_lines"]}
