"""Each sampler against the enumerated posterior of a six-token corpus.

EXACTNESS_SWEEPS lengthens the chains.
"""

import os
from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from samplers.faults import inject_token_kernel_fault
from samplers.generative import (
    LAYOUTS,
    compute_log_likelihood,
    compute_z_scores,
    enumerate_latent_states,
    make_corpus,
)

import topicchains as tc
from topicchains.models import franchise, hdp, topic_state
from topicchains.models.registry import start_chain
from topicchains.models.token_sampler import TokenSampler

SWEEPS = int(os.environ.get("EXACTNESS_SWEEPS", 10_000))
MAX_Z_SCORE = 4.5
WORDS, LENGTHS, N_WORDS = [0, 0, 1, 1, 2, 0], [3, 2, 1], 3
AUTHORS = [["a", "b"], ["b", "c"], ["a"]]

TIGHT = {"alpha": 0.6, "gamma": 2.5, "smoothing": 0.15, "initial_topics": 2, "table_moves_every": 2}
LOOSE = {"alpha": 4.0, "gamma": 0.8, "smoothing": 0.6, "initial_topics": 5, "table_moves_every": 0}
MODELS = [
    tc.LDA(3, alpha=0.4, smoothing=0.1),
    tc.LDA(40, alpha=0.05, smoothing=0.5),
    tc.DPMixture(alpha=1.5, smoothing=0.2),
    tc.DPMixture(alpha=0.4, smoothing=0.05),
    tc.HDP(**TIGHT),
    tc.HDP(**LOOSE),
    tc.ClusteredHDP(**TIGHT, tau=0.7),
    tc.ClusteredHDP(**LOOSE, tau=2.0, split_merges=0),
    tc.MultilevelHDP(**TIGHT, tau=0.7, eta=3.0),
    tc.MultilevelHDP(**LOOSE, tau=2.0, eta=0.3, split_merges=0),
    tc.AuthorTopic(3, alpha=0.1, smoothing=0.1),
    tc.AuthorTopic(2, alpha=1.5, smoothing=0.3),
    tc.HDPAuthor(**TIGHT, eta=3.0, epsilon=2.0, mixture=1),
    tc.HDPAuthor(**LOOSE, eta=0.3, epsilon=0.4, mixture=1),
    tc.HDPAuthor(**TIGHT, eta=3.0, epsilon=2.0, mixture=2),
    tc.HDPAuthor(**LOOSE, eta=0.3, epsilon=0.4, mixture=2),
]


def compute_partition_features(labels):
    """For rows of labels: which pairs share one, and how many differ."""
    labels = np.asarray(labels)
    first, second = np.triu_indices(labels.shape[1], 1)
    n_distinct = 1 + (np.diff(np.sort(labels), axis=1) != 0).sum(axis=1, keepdims=True)
    return np.hstack([labels[:, first] == labels[:, second], n_distinct == np.arange(1, labels.shape[1] + 1)])


def compute_features(token_topics, clusters, shares):
    """Label-free: topics, clusters and their co-occurrence, and author shares alone and with topics."""
    topic_features = compute_partition_features(token_topics)
    others = np.hstack(
        [compute_partition_features(clusters), np.array(shares)[:, [0, 2]] if len(shares[0]) else shares]
    )
    return np.hstack(
        [topic_features, others, others * topic_features[:, [5]], others * topic_features[:, [4]]]
    )


@cache
def enumerate_posterior(model):
    outcomes = defaultdict(float)
    for latent, probability in enumerate_latent_states(model, LENGTHS, AUTHORS):
        outcomes[
            tuple(latent.topics), tuple(latent.clusters or [0]), tuple(latent.compute_expected_shares())
        ] += probability
    assert sum(outcomes.values()) == pytest.approx(1)
    weights = [
        p * np.exp(compute_log_likelihood(WORDS, z, N_WORDS, model.smoothing))
        for (z, _, _), p in outcomes.items()
    ]
    return np.average(compute_features(*zip(*outcomes, strict=True)), axis=0, weights=weights)


def compute_max_z_score(model, reference_model=None):
    chain = start_chain(model, make_corpus(WORDS, LENGTHS, AUTHORS, N_WORDS), np.random.SeedSequence(1))
    draws = []
    for _ in range(200 + SWEEPS):
        chain.sweep()
        vectors = chain.get_vectors()
        draws.append(
            (chain.topics.assignments.copy(), vectors.get("clusters", [0]), vectors.get("author_shares", []))
        )
    return compute_z_scores(
        compute_features(*zip(*draws[200:], strict=True)), enumerate_posterior(reference_model or model)
    ).max()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_sampler_matches_the_posterior(model, layout, monkeypatch):
    monkeypatch.setattr(topic_state, "select_sparse_words", LAYOUTS[layout])
    assert compute_max_z_score(model) < MAX_Z_SCORE


def test_split_merge_alone_preserves_the_posterior(monkeypatch):
    monkeypatch.setattr(franchise, "sample_clusters", lambda *arguments: len(LENGTHS))
    assert compute_max_z_score(tc.ClusteredHDP(**TIGHT, tau=1.5, split_merges=2)) < MAX_Z_SCORE


def test_repeated_table_moves_preserve_the_posterior(monkeypatch):
    sample_once = TokenSampler.sample_table_topics

    def sample_repeatedly(self, restaurants, prior, gamma, tokens):
        for _ in range(5):
            prior = self._topics.get_scaled_beta(prior.scales[0])
            restaurants = sample_once(self, restaurants, prior, gamma, tokens)
        return restaurants

    monkeypatch.setattr(TokenSampler, "sample_table_topics", sample_repeatedly)
    assert compute_max_z_score(tc.HDP(**TIGHT | {"table_moves_every": 1})) < MAX_Z_SCORE


@pytest.mark.parametrize("model", [MODELS[-4], MODELS[-2]], ids=["mixture 1", "mixture 2"])
def test_each_mixture_fails_against_the_other_posterior(model):
    assert (
        compute_max_z_score(model, reference_model=replace(model, mixture=3 - model.mixture))
        > 2 * MAX_Z_SCORE
    )


def test_missing_block_correction_is_detected(tmp_path, monkeypatch):
    inject_token_kernel_fault(
        "random_uniform(rng) * proposal_weight > target_weight", "False", tmp_path, monkeypatch
    )
    assert compute_max_z_score(MODELS[0]) > 2 * MAX_Z_SCORE


@pytest.mark.parametrize("model", [MODELS[4], MODELS[6], MODELS[8]], ids=lambda model: model.name)
def test_fault_in_table_sampling_is_detected(model, monkeypatch):
    """Every customer is counted as a table."""
    monkeypatch.setattr(hdp.HDPChain, "_sample_tables", lambda self, name, customers, prior=None: customers)
    assert compute_max_z_score(model) > 2 * MAX_Z_SCORE
