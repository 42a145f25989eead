"""Sampling long documents as passages."""

import numpy as np
import pytest
from samplers.generative import make_corpus

import topicchains as tc
from topicchains.models.passages import choose_default_model, count_passages, split_into_passages
from topicchains.models.registry import resume_chain, start_chain
from topicchains.models.specs import MODELS, make_model

N_WORDS = 200


def make_random_corpus(lengths):
    return make_corpus(np.random.default_rng(0).integers(N_WORDS, size=sum(lengths)), lengths, None, N_WORDS)


@pytest.mark.parametrize("seed", range(5))
def test_passages_partition_each_document_evenly(seed):
    lengths = np.array([0, *np.random.default_rng(seed).integers(400, size=30), 0])
    offsets = np.append(0, lengths.cumsum())
    counts = count_passages(offsets, 40)
    assert counts.tolist() == [max(round(length / 40), 1) for length in lengths]
    passage_lengths = np.split(np.diff(split_into_passages(offsets, 40)), counts.cumsum()[:-1])
    assert [row.sum() for row in passage_lengths] == lengths.tolist()
    assert max(map(np.ptp, passage_lengths)) <= 1
    assert np.array_equal(split_into_passages(offsets, None), offsets)


@pytest.mark.parametrize("name", ["lda", "hdp"])
def test_passages_are_sampled_as_documents_and_averaged_by_length(name):
    corpus, passage_lengths = make_random_corpus([61, 0, 7, 45]), [20, 20, 21, 0, 7, 22, 23]
    model = make_model(name, passage_tokens=20)
    chain = start_chain(model, corpus, np.random.SeedSequence(1))
    reference = start_chain(make_model(name), make_random_corpus(passage_lengths), np.random.SeedSequence(1))
    for _ in range(35):
        chain = resume_chain(model, corpus, chain.get_state())
        chain.sweep()
        reference.sweep()
    np.testing.assert_equal(chain.get_state(), reference.get_state())
    assert chain.get_scalars() == reference.get_scalars()

    weights = np.zeros((4, 7))
    weights[[0, 0, 0, 1, 2, 3, 3], range(7)] = [20 / 61, 20 / 61, 21 / 61, 1, 1, 22 / 45, 23 / 45]
    expected = weights @ reference.compute_estimate().compute_doc_topic()
    np.testing.assert_allclose(chain.compute_estimate().compute_doc_topic(), expected, atol=2e-3)

    def predict_vocabulary(chain, row_count):
        words, offsets = np.tile(np.arange(N_WORDS), row_count), np.arange(row_count + 1) * N_WORDS
        return chain.predict(words, offsets).reshape(row_count, N_WORDS)

    expected = weights @ predict_vocabulary(reference, 7)
    np.testing.assert_allclose(predict_vocabulary(chain, 4), expected, rtol=1e-5)


@pytest.mark.parametrize("name", sorted(set(MODELS) - {"lda", "hdp"}))
def test_other_models_reject_passage_tokens(name):
    with pytest.raises(tc.InputError, match="has no passage_tokens"):
        make_model(name, passage_tokens=100)


@pytest.mark.parametrize(
    ("lengths", "expected"), [([501], 100), ([500], None), ([600, 300, 299], 100), ([600, 300, 300], None)]
)
def test_default_model_has_passages_if_most_tokens_are_in_long_documents(lengths, expected):
    model = choose_default_model(make_random_corpus(lengths), tc.HDP(gamma=3))
    assert model == tc.HDP(gamma=3, passage_tokens=expected)


@pytest.mark.parametrize("repeat_count", [1, 3], ids=["binary", "counts"])
def test_default_model_has_no_passages_for_tokens_expanded_from_counts(repeat_count):
    corpus = make_corpus(np.arange(600).repeat(repeat_count), [600 * repeat_count], None, 600)
    assert choose_default_model(corpus, tc.HDP()) == tc.HDP()


def test_default_model_keeps_explicit_passage_tokens():
    model = tc.HDP(passage_tokens=30)
    assert choose_default_model(make_random_corpus([900]), model) == model
