"""With defaults, the models find the structure that a simulated corpus was given."""

import numpy as np
import pytest
from samplers.generative import make_clustered_corpus, make_corpus

import topicchains as tc
from topicchains.analysis.clustering import compute_clustering_scores

SETTINGS = {"chains": 1, "sweeps": 600, "seed": 1}


@pytest.mark.parametrize("initial_clusters", [None, 1, 60], ids=["default", "one cluster", "singletons"])
def test_multilevel_hdp_finds_separated_clusters(initial_clusters):
    corpus, labels = make_clustered_corpus(5, 12, 150, n_topics=60, eta=3, alpha=30, n_words=600)
    fit = tc.fit(corpus, tc.MultilevelHDP(initial_clusters=initial_clusters), **SETTINGS)
    assert compute_clustering_scores(labels, fit.clusters)["pairwise_f1"] >= 0.95


def test_default_start_recovers_clusters_of_long_documents():
    corpus, labels = make_clustered_corpus(6, 4, 1000, n_topics=300, eta=20, alpha=100, n_words=4000)
    fit = tc.fit(corpus, tc.MultilevelHDP(), **SETTINGS | {"sweeps": 200})
    assert compute_clustering_scores(labels, fit.clusters)["pairwise_f1"] >= 0.95


def score_seeds(corpus, labels, model, sweeps):
    fits = (tc.fit(corpus, model, chains=1, sweeps=sweeps, seed=seed) for seed in range(1, 6))
    return [compute_clustering_scores(labels, fit.clusters)["pairwise_f1"] for fit in fits]


@pytest.mark.parametrize(
    ("initial_clusters", "min_score"),
    [(None, 0.95), (1, 0.95), (60, 0.85)],
    ids=["default", "one cluster", "singletons"],
)
def test_multilevel_hdp_finds_overlapping_clusters(initial_clusters, min_score):
    """From singletons, recovery is incomplete after 600 sweeps: these seeds score 0.89 to 0.97."""
    corpus, labels = make_clustered_corpus(5, 12, 150, n_topics=60, eta=4, alpha=15, n_words=600)
    assert (
        min(score_seeds(corpus, labels, tc.MultilevelHDP(initial_clusters=initial_clusters), 600))
        >= min_score
    )


def test_default_start_nearly_recovers_overlapping_clusters_of_long_documents():
    """Recovery is incomplete: each of these seeds scores 0.94."""
    corpus, labels = make_clustered_corpus(6, 4, 1000, n_topics=300, eta=40, alpha=50, n_words=4000)
    assert min(score_seeds(corpus, labels, tc.MultilevelHDP(), 200)) >= 0.9


@pytest.mark.parametrize(
    "model",
    [tc.AuthorTopic(12), tc.HDPAuthor(mixture=1), tc.HDPAuthor(mixture=2)],
    ids=lambda model: model.sampler,
)
def test_authors_topics_and_shares_are_recovered(model):
    rng, n_words, n_authors = np.random.default_rng(1), 200, 6
    topic_word = rng.dirichlet(np.full(n_words, 0.03), 12)
    author_words = topic_word.reshape(n_authors, 2, n_words).mean(axis=1)
    coauthors = [rng.choice(n_authors, rng.integers(1, 4), replace=False) for _ in range(90)]
    shares = [rng.dirichlet(np.full(len(group), 2)) for group in coauthors]
    words = [
        rng.choice(n_words, 200, p=pi @ author_words[group])
        for group, pi in zip(coauthors, shares, strict=True)
    ]
    corpus = make_corpus(
        np.concatenate(words), [200] * 90, [[str(a) for a in group] for group in coauthors], n_words
    )
    fit = tc.fit(corpus, model, **SETTINGS)
    estimated = fit.author_topic @ fit.topic_word
    assert np.abs(estimated - author_words[list(map(int, corpus.author_names))]).sum(axis=1).max() / 2 < 0.15
    true_shares = np.concatenate(shares)
    inferred = fit.draws("author_shares").mean(axis=(0, 1))
    equal = np.concatenate([np.full(len(group), 1 / len(group)) for group in coauthors])
    assert np.abs(inferred - true_shares).mean() < 0.6 * np.abs(equal - true_shares).mean()
