"""no-kv-cache, on small traces and on Hugging Face's generate()."""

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
