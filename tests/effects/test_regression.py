"""The regression's small-sample corrections, and the pooling of draws, on arrays."""

import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csr_array

from topicchains.analysis import regression
from topicchains.analysis.effects import TopicRegression, compute_q_values, correct_proportions
from topicchains.analysis.regression import ClusteredRegression

ONE_DRAW = ((), np.zeros(1, int))


def make_design(rng, sizes, covariate_count):
    clusters = np.repeat(np.arange(len(sizes)), sizes)
    covariates = rng.normal(size=(len(sizes), covariate_count))[clusters]
    covariates += 0.3 * rng.normal(size=covariates.shape)
    return np.column_stack([np.ones(len(clusters)), covariates]), clusters


def test_balanced_clusters_give_the_t_test_of_cluster_means():
    clusters = np.repeat(np.arange(12), 5)
    outcomes = np.random.default_rng(0).normal(size=(60, 3))
    model = ClusteredRegression(np.column_stack([np.ones(60), clusters % 2]), clusters)
    result = TopicRegression(model, outcomes, *ONE_DRAW).estimate_contrast(np.array([0.0, 1]), 0.95)
    means = outcomes.reshape(12, 5, 3).mean(axis=1)
    expected = stats.ttest_ind(means[1::2], means[::2])
    assert result["df"] == pytest.approx(10)
    assert result["p_value"] == pytest.approx(expected.pvalue)
    assert result["low"] == pytest.approx(expected.confidence_interval().low)


@pytest.mark.parametrize("correlation", [0, 0.4])
@pytest.mark.parametrize("count", [1, 2])
def test_moments_equal_those_of_dense_matrices(correlation, count):
    rng = np.random.default_rng(1)
    design, clusters = make_design(rng, rng.integers(1, 4, 100), 2)
    model, row_count = ClusteredRegression(design, clusters), len(design)
    reference = model.compute_reference(model.convert_contrasts(np.eye(3)[-count:]), correlation)
    basis = np.linalg.qr(design)[0]
    errors = (1 - correlation) * np.eye(row_count) + correlation * (clusters[:, None] == clusters)
    scale = 100 / 99 * (row_count - 1) / (row_count - 3)
    weights = (reference.unbiased_contrasts @ basis.T)[:, None] * np.eye(100)[clusters].T
    scores = scale**0.5 * weights @ (np.eye(row_count) - basis @ basis.T)
    blocks = np.einsum("sgn,thn->stgh", scores @ errors, scores)
    variance = np.einsum("stgh,sthg->", blocks, blocks) + np.einsum("ssgh,tthg->", blocks, blocks)
    assert np.einsum("stgg->st", blocks) == pytest.approx(np.eye(count))
    assert reference.df == pytest.approx(count * (count + 1) / variance)


@pytest.mark.parametrize("cluster_count", [12, 200])
@pytest.mark.parametrize("count", [1, 4])
def test_null_rejection_rate_with_unbalanced_clusters(cluster_count, count):
    rng = np.random.default_rng(2)
    design, clusters = make_design(rng, np.ceil(4 * rng.lognormal(0, 0.8, cluster_count)).astype(int), count)
    outcomes = rng.normal(size=(cluster_count, 3000))[clusters] + rng.normal(size=(len(design), 3000))
    model = TopicRegression(ClusteredRegression(design, clusters), outcomes, *ONE_DRAW)
    assert 0.03 < np.mean(model.test_contrasts(np.eye(count + 1)[1:])["p_value"] < 0.05) < 0.065


def test_a_large_joint_test_is_close_to_the_exact_moments(monkeypatch):
    rng = np.random.default_rng(3)
    design, clusters = make_design(rng, np.ones(2000, int), 4)
    model = TopicRegression(ClusteredRegression(design, clusters), rng.normal(size=(2000, 20)), *ONE_DRAW)
    expected = model.test_contrasts(np.eye(5)[1:])
    monkeypatch.setattr(regression, "MAX_JOINT_OPERATIONS", 0)
    result = model.test_contrasts(np.eye(5)[1:])
    assert (result["df"] < expected["df"]).all()
    assert result["p_value"] == pytest.approx(expected["p_value"], abs=0.005)


def test_disagreement_between_chains_widens_intervals_by_rubins_rule():
    treated = np.arange(400) % 2
    model = ClusteredRegression(np.column_stack([np.ones(400), treated]), np.arange(400))
    outcomes, shifts = np.random.default_rng(4).normal(size=(400, 1)), np.array([-3.0, -1, 1, 3])
    deviations = [shift * treated[:, None] for shift in shifts.repeat(5)]
    single, pooled = (
        TopicRegression(model, outcomes, *draws).estimate_contrast(np.array([0.0, 1]), 0.95)
        for draws in (ONE_DRAW, (deviations, np.arange(4).repeat(5)))
    )
    between = (1 + 1 / 4) * shifts.repeat(5).var(ddof=1)
    assert pooled["estimate"] == single["estimate"]
    assert pooled["std_error"] ** 2 == pytest.approx(single["std_error"] ** 2 + between)
    assert pooled["df"] == pytest.approx(3, abs=0.05)  # four chains, not twenty draws


def test_independent_noise_in_draws_is_not_counted_twice():
    rng = np.random.default_rng(5)
    model = ClusteredRegression(np.column_stack([np.ones(200), np.arange(200) % 2]), np.arange(200))
    noise = rng.normal(size=(20, 200, 50))
    outcomes, draws = rng.normal(size=(200, 50)), (noise - noise.mean(axis=0), np.arange(20) // 5)
    single, pooled = (
        TopicRegression(model, outcomes, *each).estimate_contrast(np.array([0.0, 1]), 0.95)["std_error"]
        for each in (ONE_DRAW, draws)
    )
    assert (pooled >= single).all()
    assert np.mean(pooled / single) < 1.1  # adding the whole variance would give 1.43


def test_correction_recovers_proportions_from_expected_counts():
    rng = np.random.default_rng(6)
    topics, proportions = rng.dirichlet(np.full(40, 0.3), 4), rng.dirichlet(np.ones(4), 10)
    counts = csr_array(topics * [[500], [300], [150], [50]])
    corrected = correct_proportions(np.full((10, 4), 0.25), csr_array(20 * proportions @ topics), counts)
    assert corrected == pytest.approx(proportions)


def test_correction_keeps_the_split_of_duplicate_topics_and_empties_an_empty_one():
    topics = csr_array(np.array([[9.0, 0], [9, 0], [0, 9], [0, 0]]))
    corrected = correct_proportions(np.array([[0.5, 0.1, 0.4, 0]]), csr_array([[8, 2]]), topics)
    assert corrected == pytest.approx(np.array([[0.6, 0.2, 0.2, 0]]))


def test_q_values_skip_missing_tests():
    q_values = compute_q_values(np.array([0.01, np.nan, 0.04, 0.03]))
    assert q_values == pytest.approx([0.03, np.nan, 0.04, 0.04], nan_ok=True)
