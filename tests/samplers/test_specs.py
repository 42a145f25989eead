"""What a model specification declares: citation, corpus checks and cost."""

import re
import tracemalloc

import numpy as np
import pytest
from samplers.generative import make_corpus

import topicchains as tc
from topicchains.models.compilation import compile_kernels
from topicchains.models.registry import start_chain
from topicchains.models.specs import MODELS


@pytest.mark.parametrize("name", MODELS)
def test_citation_cites_exactly_the_references(name):
    model = MODELS[name]()
    citation = model.format_citation()
    assert all(key in citation for key in model.references)
    assert len(re.findall(r"\d{4}", citation)) == len(model.references)


def test_display_names_are_distinct():
    assert len({model.display_name for model in MODELS.values()}) == len(MODELS)


def test_corpus_without_tokens_is_rejected():
    with pytest.raises(tc.InputError, match="no tokens"):
        tc.LDA().validate_corpus(make_corpus([], [1], None, 2))


@pytest.mark.parametrize(
    "model",
    [tc.LDA(400), tc.LDA(20_000), tc.AuthorTopic(5000), tc.HDP(), tc.HDPAuthor()],
    ids=["dense lda", "sparse lda", "author-topic", "hdp", "hdp-author"],
)
def test_memory_estimate_bounds_the_measured_peak(model):
    words = np.random.default_rng(0).zipf(1.1, 100_000) % 5000
    corpus = make_corpus(words, [100] * 1000, [[f"a{d}"] for d in range(1000)], 5000)
    compile_kernels(model)
    tracemalloc.start()
    try:
        chain = start_chain(model, corpus, np.random.SeedSequence(0))
        for _ in range(9):
            chain.sweep()
        chain.compute_estimate()
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    # The allowance is for dense counts of up to 2**24 cells, which a chain may store sparsely instead.
    assert peak_bytes <= model.estimate_chain_bytes(100_000, 5000, 1000) <= 2 * peak_bytes + 2**25
