"""Iterating over the rows of sparse matrices, and ranking their entries."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array


def iter_rows(matrix: csr_array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each row's column indices and values."""
    for start, end in pairwise(matrix.indptr):
        yield matrix.indices[start:end], matrix.data[start:end]


def find_top_indices(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of the `count` highest scores, highest first. Ties keep their order."""
    return np.argsort(-scores, kind="stable")[:count].copy()  # a view would keep the whole order in memory
