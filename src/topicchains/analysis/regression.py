"""Least squares for many outcomes on one design, with cluster-robust errors. See docs/effects.md."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import brentq
from scipy.sparse import csr_array
from scipy.special import fdtri

from topicchains.sparse import count_pairs

# Operations above which a joint test's reference distribution is combined from those of its contrasts.
MAX_JOINT_OPERATIONS = 2e10
_MAX_CORRELATION = 0.99
# Matching moments makes a joint test far too conservative below this many degrees of freedom per contrast.
_MIN_MOMENT_DF = 8
_SIMULATION_BATCHES, _BATCH_SIZE, _MAX_OPERATIONS_PER_SIMULATION = 10, 1000, 100_000
_MATCHED_QUANTILES = np.array([0.9, 0.99])
_DF_RANGE = (0.2, 1000)


class Reference(NamedTuple):
    """The small-sample distribution of the clustered covariance of some contrasts."""

    contrasts: np.ndarray  # (n_contrasts, n_coefficients), recombined to have unit true covariance
    unbiased_contrasts: np.ndarray  # the same, recombined to have unit expected clustered covariance
    retained_variance: float  # the least ratio of expected clustered variance to true variance
    df: float  # of the Wishart distribution with the clustered covariance's total variance
    scale: float = 1.0  # of the clustered covariance, if `df` was fitted to simulated statistics instead


class ClusteredRegression:
    """Ordinary least squares in an orthonormal basis of the design's columns.

    Parameters
    ----------
    design : ndarray of shape (n_rows, n_coefficients)
        Of full column rank.
    clusters : ndarray of int, shape (n_rows,)
        Each row's cluster, numbered from 0 without gaps.
    """

    def __init__(self, design: np.ndarray, clusters: np.ndarray) -> None:
        (row_count, coefficient_count), self.cluster_count = design.shape, int(clusters.max()) + 1
        self._basis, self._triangle = np.linalg.qr(design)
        self._membership = count_pairs(clusters, np.arange(row_count), (self.cluster_count, row_count))
        self._basis_sums = self._membership @ self._basis
        # The factor of Stata and statsmodels ("CR1").
        self._scale = (
            self.cluster_count / (self.cluster_count - 1) * (row_count - 1) / (row_count - coefficient_count)
        )

    def convert_contrasts(self, contrasts: np.ndarray) -> np.ndarray:
        """Convert rows of weights on the design's coefficients to weights on those that `solve` returns."""
        return solve_triangular(self._triangle, contrasts.T, trans="T").T

    def solve(self, outcomes: np.ndarray) -> np.ndarray:
        """Return coefficients (n_outcomes, n_coefficients) for `outcomes` of shape (n_rows, n_outcomes)."""
        return outcomes.T @ self._basis

    def compute_covariances(self, outcomes: np.ndarray) -> np.ndarray:
        """Return each outcome's clustered covariance; shape (n_outcomes, n_coefficients, n_coefficients)."""
        scores = map(self._sum_scores, self._compute_residuals(outcomes))
        return self._scale * np.array([each.T @ each for each in scores])

    def estimate_correlation(self, outcomes: np.ndarray) -> float:
        """Return the correlation between two errors of one cluster, pooled over `outcomes`.

        Residuals understate it when there are few clusters, so their sums of squares within and between
        clusters are equated to their exact expectations.
        """
        residuals, sizes = self._compute_residuals(outcomes), self._membership.sum(axis=1).astype(float)
        squares, sums = (residuals**2).sum(axis=1), self._basis_sums
        if sizes.max() == 1 or not squares.any():
            return 0.0
        ratio = np.mean(
            ((self._membership @ residuals.T) ** 2).sum(axis=0)[squares > 0] / squares[squares > 0]
        )
        leverages = (sums**2).sum(axis=1)
        cross_term = np.sum(sizes - leverages)
        expectations = [
            [sizes.sum() - sums.shape[1], cross_term],
            [cross_term, sizes @ (sizes - 2 * leverages) + np.sum((sums.T @ sums) ** 2)],
        ]
        within, between = np.linalg.lstsq(expectations, [1, ratio])[0]
        return float(np.clip(between / max(within + between, 1e-300), 0, _MAX_CORRELATION))

    def compute_reference(self, contrasts: np.ndarray, correlation: float) -> Reference:
        """Return the bias and degrees of freedom of the clustered covariance of `contrasts`.

        They are exact moments for normal errors with equal variances and this `correlation` within clusters.
        """
        count, coefficient_count = contrasts.shape
        sum_products = self._basis_sums.T @ self._basis_sums
        true_covariance = (1 - correlation) * np.eye(coefficient_count) + correlation * sum_products
        contrasts = _compute_inverse_root(contrasts @ true_covariance @ contrasts.T) @ contrasts
        if count > 1 and self.cluster_count * (2 * contrasts.size) ** 2 > MAX_JOINT_OPERATIONS:
            parts = [self.compute_reference(row[None], correlation) for row in contrasts]
            unbiased = np.vstack([part.unbiased_contrasts for part in parts])
            df = count / sum(1 / part.df for part in parts)
            return Reference(contrasts, unbiased, min(part.retained_variance for part in parts), df)
        expected = self._compute_score_covariances(contrasts, correlation).compute_mean()
        unbiased = _compute_inverse_root(expected) @ contrasts
        variance = self._compute_score_covariances(unbiased, correlation).compute_total_variance()
        df = count * (count + 1) / max(variance, 1e-100)
        reference = Reference(contrasts, unbiased, float(np.linalg.eigvalsh(expected)[0]), df)
        is_affordable = self.cluster_count * coefficient_count**2 <= _MAX_OPERATIONS_PER_SIMULATION
        if 1 < count < self.cluster_count - 1 and df < _MIN_MOMENT_DF * count and is_affordable:
            scale, df = _fit_hotelling(self._simulate_statistics(reference, correlation), count)
            return reference._replace(df=df, scale=scale)
        return reference

    def _simulate_statistics(self, reference: Reference, correlation: float) -> np.ndarray:
        """Return Wald statistics under the null hypothesis, drawing each cluster's sums directly."""
        products = np.stack([self._sum_scores(column) for column in self._basis.T], axis=1)
        sums, rng, statistics = self._basis_sums, np.random.default_rng(0), []
        covariances = (1 - correlation) * products + correlation * sums[:, :, None] * sums[:, None]
        values, vectors = np.linalg.eigh(covariances)
        roots = vectors * values.clip(0)[:, None] ** 0.5 @ vectors.transpose(0, 2, 1)
        for _ in range(_SIMULATION_BATCHES):
            errors = roots @ rng.standard_normal((*sums.shape, _BATCH_SIZE))
            coefficients = errors.sum(axis=0)
            scores = (reference.unbiased_contrasts @ (errors - products @ coefficients)).transpose(2, 1, 0)
            clustered = self._scale * scores @ scores.transpose(0, 2, 1) + 1e-12 * np.eye(scores.shape[1])
            estimates = (reference.contrasts @ coefficients).T[:, :, None]
            statistics.append(np.sum(estimates * np.linalg.solve(clustered, estimates), axis=(1, 2)))
        return np.concatenate(statistics)

    def _compute_score_covariances(self, contrasts: np.ndarray, correlation: float) -> "_ScoreCovariances":
        contrasts, sums = contrasts * self._scale**0.5, self._basis_sums
        factors = np.array([self._sum_scores(self._basis @ contrast) for contrast in contrasts])
        weight_sums, identity = contrasts @ sums.T, np.eye(sums.shape[1])
        diagonals = (1 - correlation) * (factors @ contrasts.T).transpose(0, 2, 1)
        core = correlation * sums.T @ sums - (1 - correlation) * identity
        if correlation:
            diagonals += correlation * weight_sums[:, None] * weight_sums
            factors = np.concatenate([factors, weight_sums[:, :, None] * sums], axis=2)
            core = np.block([[core, -correlation * identity], [-correlation * identity, 0 * identity]])
        return _ScoreCovariances(diagonals, factors @ core, factors)

    def _compute_residuals(self, outcomes: np.ndarray) -> np.ndarray:
        return outcomes.T - self.solve(outcomes) @ self._basis.T

    def _sum_scores(self, values: np.ndarray) -> np.ndarray:
        """Sum the basis rows times `values` (n_rows,) by cluster."""
        rows, offsets = self._membership.indices, self._membership.indptr
        return csr_array((values[rows], rows, offsets), self._membership.shape) @ self._basis


class _ScoreCovariances(NamedTuple):
    """Covariances between the clusters' scores for contrasts s and t, without their n_clusters**2 entries.

    Each is Q[s, t] = diag(diagonals[s, t]) + left[s] @ right[t].T.
    """

    diagonals: np.ndarray  # (n_contrasts, n_contrasts, n_clusters)
    left: np.ndarray  # (n_contrasts, n_clusters, rank)
    right: np.ndarray

    def compute_mean(self) -> np.ndarray:
        """Return the expected clustered covariance, whose entries are the traces of Q[s, t]."""
        return self.diagonals.sum(axis=2) + np.tensordot(self.left, self.right, ([1, 2], [1, 2]))

    def compute_total_variance(self) -> float:
        """Sum the variances of the entries: the traces of Q[s, t] @ Q[s, t] and of Q[s, s] @ Q[t, t]."""
        diagonals, left, right = self
        low_rank_diagonals = np.einsum("sgr,tgr->stg", left, right)
        total = np.sum(diagonals * (diagonals + 2 * low_rank_diagonals))
        total += np.trace(diagonals) @ np.trace(diagonals + 2 * low_rank_diagonals)
        for own_left, own_right in zip(left, right, strict=True):
            products = right.transpose(0, 2, 1) @ own_left
            total += np.einsum("tij,tji->", products, products + own_right.T @ left)
        return float(total)


def _fit_hotelling(statistics: np.ndarray, count: int) -> tuple[float, float]:
    """Return the scale and degrees of freedom of the T-squared distribution with the same upper quantiles."""
    low, high = np.quantile(statistics, _MATCHED_QUANTILES)

    def compute_ratio(df: float) -> float:
        return float(np.divide(*fdtri(count, df, _MATCHED_QUANTILES)))

    min_ratio, max_ratio = map(compute_ratio, _DF_RANGE)
    ratio = np.clip(low / high, min_ratio, max_ratio)
    df = brentq(lambda df: compute_ratio(df) - ratio, *_DF_RANGE)
    return low * df / (count * (df + count - 1) * fdtri(count, df, _MATCHED_QUANTILES[0])), df + count - 1


def _compute_inverse_root(matrix: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors / values.clip(1e-30) ** 0.5 @ vectors.T
