"""Counts, states and predictions on corpora large enough to fill many vectors and make arrays grow."""

from dataclasses import replace

import numba
import numpy as np
import pytest
from samplers.generative import LAYOUTS, compute_log_likelihood, make_corpus
from scipy import stats

import topicchains as tc
from topicchains.kernels import random, topic_word_counts
from topicchains.kernels.simd import LANES, SIMD_WIDTH
from topicchains.models import franchise, topic_state
from topicchains.models.registry import resume_chain, start_chain

MODELS = [
    tc.LDA(70),
    tc.AuthorTopic(70),
    tc.DPMixture(alpha=200, initial_topics=1),
    tc.HDP(gamma=300, initial_topics=1, table_moves_every=2),
    tc.HDP(initial_topics=500),
    tc.ClusteredHDP(gamma=300, tau=50, initial_topics=1, initial_clusters=1, table_moves_every=2),
    tc.MultilevelHDP(gamma=300, initial_topics=1),
    tc.MultilevelHDP(initial_topics=500, initial_clusters=1000),
    tc.HDPAuthor(gamma=300, initial_topics=1, mixture=1),
    tc.HDPAuthor(gamma=300, initial_topics=1, mixture=2, table_moves_every=2),
]
N_WORDS = 120
for_each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.sampler)


@pytest.fixture(params=[*LAYOUTS, "automatic"])
def layout(request, monkeypatch):
    monkeypatch.setattr(
        topic_state, "select_sparse_words", LAYOUTS.get(request.param, topic_state.select_sparse_words)
    )


def make_irregular_corpus(seed):
    """Empty documents, documents with no author, and a few very common words."""
    rng = np.random.default_rng(seed)
    lengths = [0, *rng.geometric(0.03, 40) - 1, 0]
    authors = [[f"a{a}" for a in rng.choice(8, rng.integers(4), replace=False)] for _ in lengths]
    return make_corpus(rng.zipf(1.3, sum(lengths)) % N_WORDS, lengths, authors, N_WORDS)


def run_chain(model, corpus, sweeps):
    chain = start_chain(model, corpus, np.random.SeedSequence(5))
    for _ in range(sweeps):
        chain.sweep()
    return chain


def assert_same_state(actual, other):
    assert actual.get_state().keys() == other.get_state().keys()
    for name, array in actual.get_state().items():
        np.testing.assert_array_equal(array, other.get_state()[name], err_msg=name)


@for_each_model
@pytest.mark.parametrize("seed", range(2))
def test_counts_and_predictions_match_assignments(model, seed, layout):
    corpus = make_irregular_corpus(seed)
    chain = run_chain(model, corpus, 40)
    estimate, scalars = chain.compute_estimate(), chain.get_scalars()
    assert scalars["n_topics"] == len(set(estimate.assignments))
    assert estimate.n_topics == getattr(model, "topics", scalars["n_topics"])
    expected = compute_log_likelihood(corpus.words, estimate.assignments, N_WORDS, float(estimate.smoothing))
    assert scalars["log_likelihood"] == pytest.approx(expected)
    assert (np.diff(estimate.count_topic_tokens()) <= 0).all()
    every_word = np.tile(np.arange(N_WORDS), corpus.n_documents)
    predicted = chain.predict(every_word, np.arange(corpus.n_documents + 1) * N_WORDS).reshape(-1, N_WORDS)
    np.testing.assert_allclose(predicted.sum(axis=1), 1, rtol=1e-4)
    # A nonparametric estimate omits the empty topics, which give every word the same probability.
    from_estimate = estimate.compute_doc_topic() @ estimate.compute_topic_word(corpus)
    assert min(np.corrcoef(*pair)[0, 1] for pair in zip(from_estimate, predicted, strict=True)) > 0.9999
    assert len(estimate.compute_author_topic()) == model.authored * len(corpus.author_names)


@for_each_model
def test_resumed_chain_makes_identical_draws(model, layout):
    corpus = make_irregular_corpus(2)
    chain = run_chain(model, corpus, 0)
    for _ in range(36):
        chain.get_scalars(), chain.get_vectors(), chain.compute_estimate()
        chain = resume_chain(model, corpus, chain.get_state())
        chain.sweep()
    assert_same_state(chain, run_chain(model, corpus, 36))


@for_each_model
def test_draws_do_not_depend_on_spare_capacity(model, layout, monkeypatch):
    corpus = make_irregular_corpus(3)
    expected = run_chain(model, corpus, 36)
    monkeypatch.setattr(topic_state, "SPARE_SLOTS", 3000)
    monkeypatch.setattr(franchise, "SPARE_CLUSTERS", 300)
    assert_same_state(expected, run_chain(model, corpus, 36))


@for_each_model
@pytest.mark.parametrize("value", [1e-8, 1e3])
def test_extreme_hyperparameters_give_finite_results(model, value):
    names = [
        name for name in ("smoothing", "alpha", "gamma", "tau", "eta", "epsilon") if hasattr(model, name)
    ]
    chain = run_chain(replace(model, **dict.fromkeys(names, value)), make_irregular_corpus(4), 5)
    assert np.isfinite([*chain.get_scalars().values()]).all()
    np.testing.assert_allclose(chain.compute_estimate().compute_doc_topic().sum(axis=1), 1)


def test_psi_sampling_terminates_for_huge_eta():
    chain = run_chain(tc.MultilevelHDP(eta=1e8, gamma=2), make_irregular_corpus(4), 5)
    assert np.isfinite(chain.get_scalars()["log_likelihood"])


@numba.njit
def sample_singly(words, row, word, n, rng):
    counts_drawn, cumulative = np.zeros(len(row), np.int64), np.zeros(len(row), np.float32)
    for _ in range(n):
        counts_drawn[
            topic_word_counts.sample_topic(words, row, row.sum(), word, len(row), cumulative, rng)
        ] += 1
    return counts_drawn


@numba.njit
def sample_in_blocks(words, row, word, n, rng):
    """The token takes each block index in turn, among other tokens whose weights differ."""
    counts_drawn, cumulative = np.zeros(len(row), np.int64), np.zeros(len(row), np.float32)
    queue, columns = np.zeros((LANES + 1, SIMD_WIDTH), np.float32), np.zeros(LANES, np.int64)
    width = topic_word_counts.compute_cumulative_weights(words, row, word, len(row), cumulative)
    for i in range(n):
        token = topic_word_counts.PendingDraw(
            word, row, row.sum(), cumulative, width, random.random_bits(rng)
        )
        queue[:] = 1
        random.enqueue_draw(
            queue,
            i % LANES,
            cumulative,
            width,
            topic_word_counts.bound_smoothing_mass(words, token),
            token.bits,
        )
        random.select_columns(queue, columns)
        counts_drawn[topic_word_counts.finish_draw(words, token, columns[i % LANES], len(row), rng)] += 1
    return counts_drawn


@pytest.mark.parametrize("sample_many", [sample_singly, sample_in_blocks], ids=["singly", "in blocks"])
@pytest.mark.parametrize("word", [1, 2, 9, 100])
def test_topic_frequencies_match_weights_across_simd_vectors(word, sample_many, layout):
    corpus, rng = make_irregular_corpus(5), np.random.default_rng(0)
    chain = run_chain(tc.LDA(208, alpha=1, smoothing=0.3), corpus, 1)
    row = (rng.uniform(0.2, 2, 208) * (rng.random(208) < 0.7)).astype(np.float32)
    counts = np.zeros((208, N_WORDS))
    np.add.at(counts, (chain.topics.assignments, corpus.words), 1)
    weights = row * (counts[:, word] + 0.3) / (counts.sum(axis=1) + 0.3 * N_WORDS)
    counts_drawn = sample_many(chain.topics.word_counts, row, word, 10**6, chain.rng)
    assert not counts_drawn[row == 0].any()
    assert stats.chisquare(counts_drawn[row > 0], 10**6 * weights[row > 0] / weights.sum()).pvalue > 1e-4


@pytest.mark.parametrize("shapes", [(1e-3, 2e-3), (0.2, 0.7), (0.05, 1), (0.8, 3), (2, 6.5)])
def test_dirichlet_draws(shapes):
    values, rng = np.tile(np.array(shapes, float), 50_000), np.random.SFC64(1).state["state"]["state"]
    random.sample_dirichlet_rows(values, np.arange(0, len(values) + 1, 2), rng)
    cuts = np.array([1e-30, 1e-3, 0.1, 0.3, 0.5, 0.9])
    np.testing.assert_allclose(
        (values[::2, None] <= cuts).mean(axis=0), stats.beta.cdf(cuts, *shapes), atol=0.01
    )


def test_the_generator_is_numpys_sfc64():
    generator = np.random.SFC64(7)
    rng, next_bits = generator.state["state"]["state"], numba.njit(lambda rng: random.random_bits(rng))
    assert [next_bits(rng) for _ in range(5)] == generator.random_raw(5).view(np.int64).tolist()


def test_counts_stay_exact_past_float32():
    n = 2**24 + 11
    corpus = replace(make_corpus([0], [1], None, 2), words=np.zeros(n, np.int32), offsets=np.array([0, n]))
    chain = run_chain(tc.LDA(1, alpha=1, smoothing=1), corpus, 1)
    assert chain.topics.word_counts.dense[0, 0] == chain.topics.word_counts.totals[0] == n


def test_topic_indices_grow_past_uint16():
    corpus = make_corpus(np.arange(65_600) % 50, [65_600], None, 50)
    model = tc.DPMixture(alpha=1e8, smoothing=1, initial_topics=1)
    chain = run_chain(model, corpus, 1)
    assert chain.topics.assignments.max() > 2**16
    assert np.bincount(chain.compute_estimate().assignments).sum() == 65_600


def test_author_models_reject_corpus_without_authors():
    with pytest.raises(tc.InputError, match="needs authors"):
        run_chain(tc.HDPAuthor(), tc.Corpus.from_tokens([["a"]]), 0)


@pytest.mark.parametrize(
    "model", [tc.LDA(300), tc.AuthorTopic(300, alpha=0.01)], ids=lambda model: model.name
)
def test_estimate_keeps_empty_topics_of_parametric_models(model):
    corpus = make_corpus(np.arange(40) % 7, [20, 20], [["a"], ["a", "b"]], 7)
    estimate = run_chain(model, corpus, 20).compute_estimate()
    assert estimate.count_topic_tokens()[-1] == 0
    assert estimate.compute_doc_topic().shape == (2, 300)
    np.testing.assert_allclose(estimate.compute_topic_word(corpus)[-1], 1 / 7)
    np.testing.assert_allclose(estimate.compute_doc_topic().sum(axis=1), 1)
