"""Consensus topics: their counts, their accuracy on simulated corpora, and the verdict on them."""

import tracemalloc
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.pairwise import cosine_similarity

import topicchains as tc
from topicchains.analysis.consensus_topics import estimate_pooling_bytes
from topicchains.analysis.diagnostics import diagnose_traces
from topicchains.analysis.initial_topics import SpectralStart
from topicchains.analysis.pooling import ChainStates, pool_topics
from topicchains.api.diagnostics import describe_next_step
from topicchains.models.allocation import Passages

QUIET = {"cores": 1, "progress": False}
THEMES = np.repeat(np.arange(3, dtype=np.uint16), [320, 240, 160])  # of the tokens of `make_small_fit`


class Simulation(NamedTuple):
    corpus: tc.Corpus
    topic_word: np.ndarray
    doc_topic: np.ndarray
    shares: np.ndarray

    def match_topics(self, fit):
        """Return the fitted topic of each true topic, and their cosines."""
        cosines = cosine_similarity(self.topic_word, fit.topic_word)
        rows, columns = linear_sum_assignment(-cosines)
        assert len(rows) == len(self.topic_word)
        return columns, cosines[rows, columns]


def simulate_lda(seed, topic_count=8, document_count=200, length=80, word_count=400):
    rng = np.random.default_rng(seed)
    topic_word = rng.dirichlet(np.full(word_count, 0.03), topic_count)
    doc_topic = rng.dirichlet(0.2 * np.linspace(0.5, 1.5, topic_count), document_count)
    counts = rng.multinomial(length, doc_topic)
    word_counts = rng.multinomial(counts, topic_word).sum(axis=1)
    documents = [rng.permutation(np.repeat(np.arange(word_count), row)) for row in word_counts]
    corpus = tc.Corpus.from_tokens([[f"w{word}" for word in document] for document in documents])
    columns = [int(word[1:]) for word in corpus.vocabulary]
    return Simulation(corpus, topic_word[:, columns], doc_topic, counts.sum(axis=0) / counts.sum())


@pytest.fixture(scope="module")
def simulation():
    return simulate_lda(0)


@pytest.fixture(scope="module", params=[tc.LDA(8), tc.HDP()], ids=["lda", "hdp"])
def simulated_fit(request, simulation):
    return tc.fit(simulation.corpus, request.param, sweeps=300, **QUIET)


def make_passages(corpus):
    return Passages(corpus.words, corpus.offsets, len(corpus.vocabulary))


def assert_counts_conserved(fit):
    corpus, document_counts = fit.corpus, fit.topic_set.count_document_topics().toarray()
    np.testing.assert_allclose(fit.word_counts.sum(axis=0), np.bincount(corpus.words), rtol=1e-4)
    np.testing.assert_allclose(document_counts.sum(axis=1), np.diff(corpus.offsets), rtol=1e-4)
    np.testing.assert_allclose(np.concatenate([fit.topic_word.sum(axis=1), fit.doc_topic.sum(axis=1)]), 1)
    assert fit.word_counts.min() >= 0 and document_counts.min() >= 0 and (fit.topic_set.prior > 0).all()
    draws = np.array([draw.toarray() for draw in fit.iter_count_draws()])
    np.testing.assert_allclose(draws.mean(axis=0), document_counts, atol=1e-4)
    np.testing.assert_allclose(draws.sum(axis=2) - np.diff(corpus.offsets), 0, atol=1e-3)
    assert fit.topics()["share"].sum() == pytest.approx(1) and str(fit)
    assert set(fit.subtopics()["topic"]) <= set(range(fit.n_topics))
    assert fit.topic_set.label_token_indices(np.arange(corpus.n_tokens)).max() < fit.n_topics


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    documents=st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=30), min_size=1, max_size=8).filter(
        any
    ),
    model=st.sampled_from([tc.LDA(3), tc.HDP(passage_tokens=10), tc.DPMixture(), tc.ClusteredHDP()]),
    chains=st.integers(1, 3),
    sweeps=st.integers(1, 12),
    topic_count=st.integers(1, 12),
)
def test_every_token_counts_once(documents, model, chains, sweeps, topic_count):
    fit = tc.fit(tc.Corpus.from_tokens(documents), model, chains=chains, sweeps=sweeps, **QUIET)
    assert_counts_conserved(fit)
    repooled = tc.pool_fits([fit], topic_count)
    assert repooled.n_topics == topic_count
    assert_counts_conserved(repooled)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "model", [tc.HDP(), tc.LDA(1), tc.LDA(30), tc.LDA(201)], ids=["hdp", "1", "30", "201"]
)
@pytest.mark.parametrize(
    "documents",
    [[["a"]], [["a"] * 5, [], ["a"]], [list("abcabd")]],
    ids=["one token", "one word", "one document"],
)
def test_degenerate_corpus_has_consensus_topics_and_none_is_reproducible(documents, model):
    fit = tc.fit(tc.Corpus.from_tokens(documents), model, chains=2, sweeps=6, **QUIET)
    assert_counts_conserved(fit)
    assert fit.n_topics == getattr(model, "topics", fit.n_topics) and not fit.stability.stable.any()


@pytest.mark.parametrize(
    ("options", "state_count"),
    [
        ({"chains": 1, "sweeps": 1}, 1),
        ({"chains": 2, "sweeps": 10, "thin": 10}, 2),
        ({"chains": 1, "sweeps": 15, "thin": 10}, 2),
        ({"chains": 2, "sweeps": 100, "thin": 1, "warmup": 80}, 4),
    ],
    ids=["one draw", "no draw before the last", "last sweep is no draw", "long warmup"],
)
def test_only_distinct_states_after_warmup_are_pooled(make_small_fit, options, state_count):
    fit = make_small_fit(**options)
    table = fit.topics()
    assert len(list(fit.iter_count_draws())) == state_count
    assert table["share_low"].isna().all() == (state_count == 1)
    assert table["reproducibility"].isna().all() == (fit.n_chains == 1) == ("--chains 4" in fit.verdict)


def test_consensus_is_closer_to_the_true_topics_than_any_chain(simulation, simulated_fit):
    chain_cosines = [simulation.match_topics(simulated_fit.chain(n))[1].mean() for n in range(4)]
    assert simulated_fit.n_topics == 8
    assert simulation.match_topics(simulated_fit)[1].mean() > max(chain_cosines)
    assert simulated_fit.verdict.startswith("100% of the text is in reproducible topics.")
    assert "topicchains report" in simulated_fit.next_step


def test_requesting_the_chosen_number_of_topics_changes_nothing(simulated_fit):
    pooled = tc.pool_fits([simulated_fit], simulated_fit.n_topics)
    np.testing.assert_array_equal(pooled.topic_word, simulated_fit.topic_word)


def test_intervals_hold_the_estimate_and_widen_with_the_probability(simulated_fit):
    narrow, wide = simulated_fit.topics(interval=0.5), simulated_fit.topics(interval=0.99)
    ends = [wide["share_low"], narrow["share_low"], wide["share"], narrow["share_high"], wide["share_high"]]
    assert (np.diff(ends, axis=0) > 0).all()
    for method in (simulated_fit.topics, simulated_fit.doc_topic_interval):
        with pytest.raises(tc.InputError, match="between 0 and 1"):
            method(interval=90)


def test_document_interval_of_a_clustered_model_is_that_of_its_cluster(make_small_fit):
    fit = make_small_fit(tc.ClusteredHDP(smoothing=0.5), sweeps=200).chain(0)
    low, high = fit.doc_topic_interval()
    topic = fit.doc_topic[0].argmax()
    assert (fit.doc_topic[:16] == fit.doc_topic[0]).all()
    deviation = np.sqrt(fit.doc_topic[0, topic] * (1 - fit.doc_topic[0, topic]) / (16 * 20))
    assert 0 < high[0, topic] - low[0, topic] < 4 * deviation


def test_surplus_topics_of_lda_do_not_duplicate_the_true_ones(simulation):
    fit = tc.fit(simulation.corpus, tc.LDA(14), sweeps=300, **QUIET)
    topics, cosines = simulation.match_topics(fit)
    assert cosines.min() > 0.95 and fit.topic_set.shares[topics].sum() > 0.95


@pytest.mark.parametrize("chains", [1, 2])
def test_topics_that_share_a_frequent_word_stay_distinct(chains):
    rng = np.random.default_rng(0)
    themes = "abc" * 10
    documents = [["the"] * 20 + [f"{theme}{word}" for word in rng.integers(20, size=20)] for theme in themes]
    model = tc.LDA(3, alpha=0.01, smoothing=0.1)
    fit = tc.fit(tc.Corpus.from_tokens(documents), model, chains=chains, sweeps=200, cores=1, progress=False)
    assert cosine_similarity(fit.chain(0).topic_word).min() > 0.9
    assert len(set(zip(themes, fit.doc_topic.argmax(axis=1), strict=True))) == 3
    assert fit.topic_set.shares.min() > 0.3


@pytest.mark.parametrize("model", [tc.HDP(), tc.ClusteredHDP()], ids=lambda model: model.name)
def test_evident_themes_are_the_topics_when_the_chains_divide_them(make_small_fit, labels, model):
    fit = make_small_fit(model, chains=4)
    assert fit.trace["n_topics"].mean() > 4
    assert fit.n_topics == 3 and len(set(zip(labels, fit.doc_topic.argmax(axis=1), strict=True))) == 3


def test_large_background_starts_as_two_topics():
    rng = np.random.default_rng(0)
    general = [f"general{word}" for word in range(100)]
    documents = [
        [*rng.choice(general, 30), *(f"theme{index % 10}_{word}" for word in rng.integers(10, size=50))]
        for index in range(200)
    ]
    factors = SpectralStart(make_passages(tc.Corpus.from_tokens(documents))).make_factors(12)
    shares = factors.words.sum(axis=0) / factors.words.sum()
    assert shares[-2:].sum() > 0.2 > shares.max()


def test_empty_topic_is_not_reproducible(make_small_fit):
    table = make_small_fit(tc.LDA(30, alpha=0.01, smoothing=0.5)).topics()
    is_empty = table["tokens"] == 0
    assert (
        is_empty.any() and not table["reproducibility"][is_empty].any() and table["reproducibility"][0] > 0.9
    )


@pytest.mark.parametrize("model", [tc.LDA(8), tc.HDP()], ids=["lda", "hdp"])
def test_shuffled_text_has_no_reproducible_topic(simulation, model):
    words = np.random.default_rng(0).permutation(simulation.corpus.words)
    fit = tc.fit(replace(simulation.corpus, words=words), model, chains=2, sweeps=60, **QUIET)
    assert (fit.topics()["reproducibility"] == 0).all()
    assert fit.verdict.startswith("No topic is reproducible.") and "check the input" in fit.next_step


def test_coarse_topics_list_the_finer_ones(simulated_fit):
    coarse = tc.pool_fits([simulated_fit], 3)
    table, chain = coarse.subtopics(), coarse.chain(coarse.representative)
    assert len(table) >= 6 and (table["chains"] > 2).all()
    assert (table.groupby("topic")["share_of_topic"].sum() <= 1 + 1e-9).all()
    assert table["words"].tolist() == [" ".join(chain.top_words(topic)) for topic in table["subtopic"]]
    topic_given_word = coarse.word_counts.toarray() / coarse.word_counts.sum(axis=0)
    tokens = chain.word_counts[table["subtopic"].to_numpy()] @ topic_given_word.T
    assert tokens.argmax(axis=1).tolist() == table["topic"].tolist()
    assert coarse.subtopics(0).equals(table[table["topic"] == 0])


def test_sampled_topic_that_is_the_whole_topic_is_no_subtopic(make_small_fit):
    fit = make_small_fit(tc.LDA(1))
    assert fit.chain(0).stability.stable.all() and fit.subtopics().empty


def test_chain_that_merges_two_topics_is_reported_and_divided(original):
    states = [replace(original.estimate, assignments=each) for each in (*[THEMES] * 3, THEMES.clip(max=1))]
    consensus = pool_topics(make_passages(original.corpus), ChainStates(states, lambda _: []), 3)
    assert consensus.find_chain_merges() == [{}, {2: 1}, {1: 1}]
    np.testing.assert_allclose(consensus.sizes, [320, 240, 160], rtol=1e-3)


def test_table_names_the_topics_that_chains_merge(make_small_fit):
    fit = tc.pool_fits([make_small_fit(tc.LDA(1))], 3)
    assert fit.topics()["merged_with"][0] == "1 in 2 of 2 chains; 2 in 2 of 2 chains"


def test_next_step_tells_drifting_chains_from_different_modes(original):
    stability = replace(original.stability, reproducibility=np.array([0.95, 0.5, 0.5]))
    assert stability.verdict.headline == "44% of the text is in reproducible topics."
    modes = np.random.default_rng(0).normal(size=(2, 50)) + np.array([[0], [20]])
    for draws, is_pooled, expected in [
        (modes, False, "--chains 4"),
        (modes, True, "more seeds"),
        (modes + np.linspace(0, 10, 50), False, "the fit with --sweeps 120"),
        (modes + np.linspace(0, 10, 50), True, "each seed's fit with --sweeps 120"),
    ]:
        assert expected in describe_next_step(stability, diagnose_traces({"alpha": draws}), 60, is_pooled)


def measure_pooling_bytes(fit):
    tracemalloc.start()
    try:
        tc.pool_fits([fit])
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_many_lda_topics_are_matched_in_memory_below_their_square(simulation, monkeypatch):
    topic_count = 4000
    monkeypatch.setattr("topicchains.analysis.stability.MAX_BLOCK_CELLS", 2**18)
    fit = tc.fit(simulation.corpus, tc.LDA(topic_count, alpha=1, smoothing=1), chains=2, sweeps=4, **QUIET)
    assert fit.n_topics == topic_count and not fit.consensus_topics.is_factorized
    assert np.count_nonzero(fit.topic_sizes) > 0.9 * topic_count
    assert measure_pooling_bytes(fit) < topic_count**2  # an eighth of one dense matrix
    assert tc.pool_fits([fit], 5).n_topics == 5


def test_matched_topics_join_the_same_theme_whatever_its_labels(make_small_fit):
    fit = make_small_fit(tc.LDA(201), sweeps=6)
    assert_counts_conserved(fit)
    labels = [[0, 1, 2], [200, 0, 7]]
    states = [replace(fit.estimate, assignments=np.array(each, np.uint16)[THEMES]) for each in labels]
    snapshot = np.array([5, 4, 3], np.uint16)[THEMES]
    consensus = pool_topics(make_passages(fit.corpus), ChainStates(states, lambda _: [snapshot]), 201)
    assert consensus.sizes[:4].tolist() == [320, 240, 160, 0] and not consensus.is_factorized
    np.testing.assert_allclose(consensus.reproducibility[:4], [1, 1, 1, 0])


def test_memory_estimate_is_within_a_factor_of_two():
    corpus = simulate_lda(0, document_count=1500, length=10).corpus
    fit = tc.fit(corpus, tc.LDA(100), chains=2, sweeps=4, **QUIET)
    expected = estimate_pooling_bytes(corpus.n_tokens, 1500 + len(corpus.vocabulary), 2, 100)
    assert expected / 2 < measure_pooling_bytes(fit) < 2 * expected


@pytest.mark.slow
@pytest.mark.parametrize("model", [tc.LDA(8), tc.HDP()], ids=["lda", "hdp"])
def test_intervals_cover_the_truth_and_the_consensus_is_closer_to_it(model):
    share_hits, document_hits, gains = [], [], []
    for seed in range(100, 125):
        simulation = simulate_lda(seed)
        fit = tc.fit(simulation.corpus, model, sweeps=300, **QUIET)
        topics, cosines = simulation.match_topics(fit)
        table, (low, high) = fit.topics().iloc[topics], fit.doc_topic_interval()
        share_hits += list(
            (table["share_low"] <= simulation.shares) & (simulation.shares <= table["share_high"])
        )
        is_covered = (low[:, topics] <= simulation.doc_topic) & (simulation.doc_topic <= high[:, topics])
        document_hits.append(is_covered[fit.doc_topic[:, topics] > 0.02].mean())
        gains.append(cosines.mean() - np.mean([simulation.match_topics(fit.chain(n))[1] for n in range(4)]))
    print(f"share coverage {np.mean(share_hits):.3f}, document coverage {np.mean(document_hits):.3f}")
    assert np.mean(share_hits) == pytest.approx(0.9, abs=0.065)  # three standard errors for 200 topics
    assert np.mean(document_hits) == pytest.approx(0.9, abs=0.05)
    assert min(gains) > 0
