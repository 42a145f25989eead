"""Fold-in: sampling the topics of new documents, with the fitted topics held fixed."""

import numpy as np
from scipy.sparse import csr_array

from topicchains.kernels.fold_in import FixedTopics, FoldInWorkspace, SparseCounts, fold_in_documents
from topicchains.kernels.simd import SIMD_WIDTH

MAX_WORKSPACE_CELLS = 2**23  # distinct words times topics
MIN_PRIOR = 1e-20  # keeps products out of float32's slow subnormal range


def make_fixed_topics(word_counts: csr_array, smoothing: float, prior: np.ndarray) -> FixedTopics:
    """Convert fitted topics to the kernel's layout.

    Parameters
    ----------
    word_counts : csr_array of shape (topics, words)
    smoothing : float
    prior : ndarray of shape (topics,)
        The Dirichlet parameters of a new document's topic proportions.
    """
    inverse = 1 / (word_counts.sum(axis=1) + word_counts.shape[1] * smoothing)
    rows = np.pad([inverse, np.maximum(prior, MIN_PRIOR)], ((0, 0), (0, -len(prior) % SIMD_WIDTH)))
    return FixedTopics(
        _to_sparse_counts(word_counts.T.tocsr(), np.float32), np.float32(smoothing), *rows.astype(np.float32)
    )


def sample_mean_counts(documents: csr_array, fixed: FixedTopics, sweeps: int, seed: int) -> csr_array:
    """Return each document's topic counts, averaged over the second half of `sweeps`. Releases the GIL.

    `documents` has shape (documents, words), and the result (documents, topics).
    """
    width, warmup, rng = len(fixed.prior), sweeps // 2, np.random.SFC64(seed).state["state"]["state"]
    n_rows = min(np.diff(documents.indptr).max(initial=0), MAX_WORKSPACE_CELLS // width) + 1
    workspace = FoldInWorkspace(
        likelihoods=np.empty((n_rows, width), np.float32),
        cumulative_priors=np.empty((n_rows, width), np.float32),
        prior_masses=np.empty(n_rows, np.float32),
        assignments=np.empty(documents.sum(axis=1).max(initial=0), np.int32),
        topics=np.zeros(width, np.int32),
        counts=np.zeros(width, np.int32),
        cumulative_weights=np.empty(width, np.float32),
        index_by_topic=np.zeros(width, np.int32),
        rng=np.empty(4, np.uint64),
    )
    totals = np.zeros((documents.shape[0], width))
    fold_in_documents(_to_sparse_counts(documents, np.int32), fixed, sweeps, warmup, rng, workspace, totals)
    return csr_array(totals[:, : np.count_nonzero(fixed.inverse)]) / (sweeps - warmup)


def _to_sparse_counts(matrix: csr_array, dtype: type) -> SparseCounts:
    """Cast to fixed dtypes, so that the kernel is compiled once."""
    offsets = matrix.indptr.astype(np.int64)
    return SparseCounts(offsets, matrix.indices.astype(np.int32), matrix.data.astype(dtype))
