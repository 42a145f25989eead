"""Ranking metrics: average precision, the 11-point curve, and bootstrap intervals."""

import numpy as np

RECALL_LEVELS = np.linspace(0, 1, 11)
RESAMPLE_COUNT = 2000


def score_rankings(scores: np.ndarray, relevant: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute each query's average precision and interpolated precision-recall curve.

    Parameters
    ----------
    scores : ndarray of shape (n_queries, n_documents)
    relevant : ndarray of bool, shape (n_queries, n_documents)
        Every query must have a relevant document.

    Returns
    -------
    average_precisions : ndarray of shape (n_queries,)
    curves : ndarray of shape (n_queries, 11)
        Interpolated precision at each of `RECALL_LEVELS`.
    """
    # Files are often sorted by class, so ties must not be broken by position.
    permutation = np.random.default_rng(0).permutation(scores.shape[1])
    average_precisions, curves = [], []
    for row, is_relevant in zip(scores[:, permutation], relevant[:, permutation], strict=True):
        ranks = np.flatnonzero(is_relevant[np.argsort(-row, kind="stable")]) + 1
        precisions = np.arange(1, len(ranks) + 1) / ranks
        interpolated = np.maximum.accumulate(precisions[::-1])[::-1]
        min_hits = -(-np.arange(11) * len(ranks) // 10)
        average_precisions.append(precisions.mean())
        curves.append(interpolated[(min_hits - 1).clip(0)])
    return np.array(average_precisions), np.array(curves)


def bootstrap_means(values: np.ndarray, chain_seed: int = 0) -> np.ndarray:
    """Bootstrap the mean over both chains and cases.

    Every call resamples the same cases, so differences between two methods' means are paired.

    Parameters
    ----------
    values : ndarray of shape (n_chains, n_cases, ...)
    chain_seed : int, default 0
        Seed for resampling chains. Give each method its own, since their chains are independent.

    Returns
    -------
    ndarray of shape (RESAMPLE_COUNT, ...)
    """

    def sample_weights(size: int, *seed: int) -> np.ndarray:
        return np.random.default_rng(seed).multinomial(size, np.full(size, 1 / size), RESAMPLE_COUNT) / size

    chain_weights, case_weights = (
        sample_weights(len(values), 1, chain_seed),
        sample_weights(values.shape[1], 0),
    )
    return np.einsum("rc,rq,cq...->r...", chain_weights, case_weights, values, optimize=True)


def compute_interval(resampled: np.ndarray) -> np.ndarray:
    """Return the central 95% interval over the first axis of `resampled`, shape (2, ...)."""
    return np.quantile(resampled, [0.025, 0.975], axis=0)
