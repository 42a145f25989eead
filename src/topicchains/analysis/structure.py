"""Tests of how words co-occur in passages, from covariances in two random halves of every passage."""

import numpy as np
from scipy.sparse import csr_array

TESTED_WORDS = 500
MIN_Z_SCORE = 4.0
MIN_GAP_Z_SCORE = 10.0  # of the weakest dimension, for the rank to count as evident


def has_word_cooccurrence(counts: csr_array) -> bool:
    """Test whether the covariances between frequent words replicate in the two halves.

    In shuffled text the halves are independent, so the products of their covariances have mean zero.

    Parameters
    ----------
    counts : csr_array of int, shape (n_passages, n_words)
    """
    first, second = _compute_half_covariances(counts)
    products = (first * second)[np.triu_indices(len(first), 1)]
    # The statistic cannot exceed the square root of the pair count, which is small for a tiny vocabulary.
    threshold = min(MIN_Z_SCORE, 0.6 * len(products) ** 0.5)
    return bool(products.sum() > threshold * np.linalg.norm(products))


def find_evident_topic_count(counts: csr_array) -> int | None:
    """Return K if K - 1 dimensions of the covariances replicate strongly and the next not at all.

    In real text the dimensions fade gradually, and the result is None.

    Parameters
    ----------
    counts : csr_array of int, shape (n_passages, n_words)
    """
    first, second = _compute_half_covariances(counts)
    directions = np.linalg.eigh(first)[1][:, ::-1]
    z_scores = ((second @ directions) * directions).sum(axis=0) / max(float((first - second).std()), 1e-9)
    rank = int(np.argmin(z_scores > MIN_Z_SCORE))
    return rank + 1 if rank and z_scores[rank - 1] > MIN_GAP_Z_SCORE else None


def _compute_half_covariances(counts: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return the covariances between different frequent words in each half."""
    counts = csr_array(counts[:, np.argsort(-counts.sum(axis=0), kind="stable")[:TESTED_WORDS]])
    half = counts.copy()
    half.data = np.random.default_rng(0).binomial(counts.data, 0.5)
    off_diagonal = 1 - np.eye(counts.shape[1])
    return _compute_covariances(half) * off_diagonal, _compute_covariances(counts - half) * off_diagonal


def _compute_covariances(counts: csr_array) -> np.ndarray:
    """Sum the products of Pearson residuals over passages, less their expectation under shuffling."""
    lengths, frequencies = counts.sum(axis=1), counts.sum(axis=0)
    scaled = counts.astype(np.float64)
    scaled.data /= np.sqrt(np.repeat(lengths.clip(1), np.diff(counts.indptr)))
    token_count = max(lengths.sum(), 2)
    pair_rate = (token_count - np.count_nonzero(lengths)) / (token_count * (token_count - 1.0))
    expected = pair_rate * np.outer(frequencies, frequencies)
    return ((scaled.T @ scaled).toarray() - expected) / np.sqrt(expected.clip(1e-9))
