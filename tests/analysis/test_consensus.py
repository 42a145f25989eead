import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from topicchains.analysis.consensus_clusters import compute_co_clustering, find_consensus_clusters
from topicchains.errors import InputError


def make_noisy_draws(truth, noise, n_draws, seed=0):
    """Return two chains of draws, each with some misassigned documents and permuted labels."""
    rng = np.random.default_rng(seed)
    k, n = truth.max() + 1, len(truth)
    draws = [
        3 * rng.permutation(k)[np.where(rng.random(n) < noise, rng.integers(k, size=n), truth)]
        for _ in range(2 * n_draws)
    ]
    return np.reshape(draws, (2, n_draws, n))


def compute_expected_ari(labels, probabilities):
    pairs = np.triu_indices(len(labels), 1)
    joined, pair_probabilities = (labels[:, None] == labels)[pairs], probabilities[pairs]
    by_chance = joined.sum() * pair_probabilities.mean()
    return (joined @ pair_probabilities - by_chance) / (
        (joined.sum() + pair_probabilities.sum()) / 2 - by_chance
    )


def enumerate_partitions(n):
    if n == 1:
        return [[0]]
    return [[*labels, label] for labels in enumerate_partitions(n - 1) for label in range(max(labels) + 2)]


def test_co_clustering_counts_every_draw_of_every_chain():
    draws = np.array([[[0, 0, 1], [5, 5, 5]], [[1, 0, 0], [2, 2, 0]]])
    assert compute_co_clustering(draws).tolist() == [[1, 0.75, 0.25], [0.75, 1, 0.5], [0.25, 0.5, 1]]
    assert compute_co_clustering(draws, [2], slice(2)).tolist() == [[0.25, 0.5]]


def test_co_clustering_refuses_a_huge_matrix_but_gives_its_rows():
    draws = np.zeros((1, 1, 20_000), int)
    with pytest.raises(InputError, match="some of the rows"):
        compute_co_clustering(draws)
    assert compute_co_clustering(draws, [0]).shape == (1, 20_000)


def test_consensus_recovers_a_partition_absent_from_the_draws():
    truth = np.repeat([2, 0, 1], [10, 30, 20])
    draws = make_noisy_draws(truth, 0.4, 40)
    assert max(adjusted_rand_score(truth, draw) for draw in draws.reshape(-1, 60)) < 0.8
    assert find_consensus_clusters(draws).labels.tolist() == truth.tolist()


@pytest.mark.parametrize("seed", range(8))
def test_agreement_and_support_equal_the_dense_sums_and_are_near_the_optimum(seed):
    draws = make_noisy_draws(np.array([0, 0, 0, 1, 1, 2, 3]), 0.4, 6, seed)
    probabilities, consensus = compute_co_clustering(draws), find_consensus_clusters(draws)
    assert consensus.agreement == pytest.approx(compute_expected_ari(consensus.labels, probabilities))
    best = max(compute_expected_ari(np.array(labels), probabilities) for labels in enumerate_partitions(7))
    assert consensus.agreement >= best - 0.02
    for document, label in enumerate(consensus.labels):
        other_members = np.setdiff1d(np.flatnonzero(consensus.labels == label), document)
        singleton_probability = ((draws == draws[..., [document]]).sum(axis=-1) == 1).mean()
        expected = (
            probabilities[document, other_members].mean() if len(other_members) else singleton_probability
        )
        assert consensus.support[document] == pytest.approx(expected)


def test_clusters_that_each_chain_splits_differently_are_merged():
    truth = np.arange(64) // 32
    draws = np.array([[2 * truth + (np.arange(64) >> bit) % 2] for bit in range(5)])
    assert find_consensus_clusters(draws).labels.tolist() == truth.tolist()


@pytest.mark.parametrize("labels", [[0], [0, 0, 0], [0, 1, 2], [0, 0, 1]])
def test_draws_that_agree_are_their_own_consensus(labels):
    consensus = find_consensus_clusters(np.tile(labels, (2, 3, 1)))
    assert consensus.labels.tolist() == labels
    assert consensus.agreement == pytest.approx(1)
    assert consensus.support == pytest.approx(1)


def test_memory_is_not_quadratic_in_the_document_count():
    draws = make_noisy_draws(np.arange(30_000) % 3, 0.2, 4)
    tracemalloc.start()
    consensus = find_consensus_clusters(draws)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert adjusted_rand_score(np.arange(30_000) % 3, consensus.labels) > 0.98
    assert peak < 50e6  # a byte a pair would be 900 MB
