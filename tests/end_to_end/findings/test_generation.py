"""The speed of text generation, and no-kv-cache, on small traces and on Hugging Face's generate()."""

import re

import pytest
from harness import PYTHON, launch, script
from synthetic_trace import annotation, findings, operator, report_on


def generation(indices, rows):
    """Twelve tokens. Both arguments give a token's sizes from the length of its sequence."""

    def shaped(name, start, *sizes):
        return operator(
            name, start, start + 100, **{"Input Dims": sizes, "Input type": ["float"] * len(sizes)}
        )

    events = []
    for token in range(12):
        at, length = 1000 * token, 20 + token
        events += [annotation(f"ProfilerStep#{token}", at, at + 1000)]
        events += [shaped("aten::embedding", at + 1, [500, 64], indices(length))]
        events += [shaped("aten::linear", at + 200 * i, [*rows(length), 64], [64, 64]) for i in (1, 2, 3)]
    return events


@pytest.mark.parametrize(
    ("indices", "rows", "found"),
    [
        pytest.param(lambda n: [2, n], lambda n: [2, n], True, id="batch first"),
        pytest.param(lambda n: [n, 1], lambda n: [n, 1], True, id="sequence first"),
        pytest.param(lambda n: [2, 1], lambda n: [2, 1], False, id="a cache"),
        pytest.param(lambda n: [1, n], lambda n: [1, 1], False, id="a cache and a relative bias"),
        pytest.param(lambda n: [n, 16], lambda n: [n, 16], False, id="a sweep of batch sizes"),
    ],
)
def test_no_kv_cache_needs_layers_that_get_a_growing_sequence(tmp_path, indices, rows, found):
    titles = [row["title"] for row in findings(report_on(tmp_path, generation(indices, rows)), "no-kv-cache")]
    assert titles == found * [
        "Each new token computes the whole prefix again: 26 positions on average, where one is new."
    ]


def test_no_kv_cache_names_the_line_that_calls_generate(tmp_path):
    source = """
        from transformers import GPT2Config, GPT2LMHeadModel
        model = GPT2LMHeadModel(GPT2Config(n_layer=2, n_embd=64, n_head=2, vocab_size=100)).eval()
        options = dict(min_new_tokens=16, max_new_tokens=16, pad_token_id=0, eos_token_id=1)
        model.generate(torch.full((1, 30), 2), use_cache=True, **options)
        model.generate(torch.full((1, 30), 2), use_cache=False, **options)
    """
    [finding] = findings(launch(tmp_path, PYTHON, script(tmp_path, source)), "no-kv-cache")
    assert "use_cache=False" in finding["source"]
    assert "use_cache=True" in finding["fix"]
    # Recent versions of transformers make the first pass from another line, so the second is not counted.
    assert re.findall(r"\d+", finding["evidence"][0]) in (["15", "31", "45"], ["14", "32", "45"])


def chosen(events, vocabulary=500, rows=(2,), name="aten::argmax"):
    """Ends each of generation()'s tokens with a choice, 900 us after the token's start."""
    shape = {"Input Dims": [[*rows, vocabulary]], "Input type": ["float"]}
    return events + [operator(name, 1000 * token + 800, 1000 * token + 900, **shape) for token in range(12)]


@pytest.mark.parametrize(
    ("indices", "prefills"),
    [
        pytest.param(lambda n: [2, 7] if n in (20, 26) else [2, 1], 2, id="two prompts and a cache"),
        pytest.param(lambda n: [2, n], 1, id="no cache"),
    ],
)
def test_tokens_are_timed_from_one_choice_to_the_next(tmp_path, indices, prefills):
    [figures] = report_on(tmp_path, chosen(generation(indices, indices))).summary["generation"]
    assert (figures["prefills"], figures["decode_tokens"]) == (2 * prefills, 2 * (12 - prefills))
    assert (figures["first_token_us"], figures["token_us"]) == (899, 1000)
    assert figures["tokens_per_s"] == pytest.approx(2000)


@pytest.mark.parametrize(
    ("indices", "choice"),
    [
        pytest.param([2, 1], {"vocabulary": 3}, id="a classifier"),
        pytest.param([2, 30], {"rows": (2, 30)}, id="accuracy at every position"),
        pytest.param([1, 30], {"rows": (30,)}, id="accuracy on flattened scores"),
    ],
)
def test_a_choice_after_an_embedding_is_not_always_generation(tmp_path, indices, choice):
    events = chosen(generation(lambda _: indices, lambda _: indices), **choice)
    assert report_on(tmp_path, events).summary["generation"] == []


def test_an_encoder_is_part_of_its_generations_step_and_first_token(tmp_path):
    source = """
        from transformers import T5Config, T5ForConditionalGeneration
        config = T5Config(num_layers=1, d_model=32, d_ff=32, vocab_size=100, decoder_start_token_id=0)
        model = T5ForConditionalGeneration(config).eval()
        model.encoder.final_layer_norm.register_forward_pre_hook(lambda *_: time.sleep(0.05))
        for tokens in 6, 6, 6, 60, 6, 6:
            model.generate(torch.full((2, 9), 2), min_new_tokens=tokens, max_new_tokens=tokens, num_beams=2)
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source))
    assert [step["batch"]["decode_tokens"] for step in run.steps()] == [10, 10, 10, 118, 10, 10]
    assert min(step["dur_us"] for step in run.steps()) > 50_000
    [figures] = run.summary["generation"]
    assert (figures["prefills"], figures["decode_tokens"]) == (12, 168)
    assert figures["first_token_us"] > 50_000
    assert findings(run, "slow-step") == []
