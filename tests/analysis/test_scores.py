import numpy as np
import pytest
from sklearn.metrics import rand_score

from topicchains.analysis.clustering import (
    CLUSTERING_SCORE_NAMES,
    compute_clustering_scores,
    make_trivial_clusterings,
)
from topicchains.analysis.harmonic import compute_harmonic_log_perplexity


def test_scores_of_a_small_case():
    labels, clusters = list("aaabb"), np.array([0, 0, 1, 1, 1])
    scores = compute_clustering_scores(labels, clusters)
    # Of ten pairs, two are rightly joined, two wrongly joined and two missed.
    assert scores["rand_index"] == rand_score(labels, clusters) == 0.6
    assert scores["pairwise_f1"] == 0.5
    assert scores["ari"] == pytest.approx(1 / 6)
    assert compute_clustering_scores(labels, np.array([7, 7, 7, 1, 1])) == dict.fromkeys(
        CLUSTERING_SCORE_NAMES, 1
    )


def test_singletons_score_high_only_on_the_rand_index():
    singletons, one_cluster = (
        compute_clustering_scores(np.arange(50) // 5, c) for c in make_trivial_clusterings(50).values()
    )
    assert list(singletons.values()) == pytest.approx([1125 / 1225, 0, 0, 0], abs=1e-9)
    assert list(one_cluster.values()) == pytest.approx([100 / 1225, 200 / 1325, 0, 0])


def test_log_perplexity_is_of_the_harmonic_mean_and_does_not_overflow():
    assert compute_harmonic_log_perplexity(np.log([[0.5, 0.25]]), 2) == pytest.approx([np.log(3) / 2])
    assert compute_harmonic_log_perplexity(np.full((2, 3), -7e6), 10**6) == pytest.approx([7, 7])
