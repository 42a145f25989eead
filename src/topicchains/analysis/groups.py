"""A topic's share of a group of documents: its tokens in the group, over all of the group's tokens."""

from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array

from topicchains.sparse import count_pairs

Matrix = TypeVar("Matrix", csr_array, np.ndarray)


def sum_by_group(codes: np.ndarray, counts: Matrix) -> Matrix:
    """Sum the documents' topic counts by group. A row divided by its sum gives the group's topic shares.

    Parameters
    ----------
    codes : ndarray of int, shape (n_documents,)
        Each document's group, or -1 for none.
    counts : csr_array or ndarray of shape (n_documents, n_topics)

    Returns
    -------
    csr_array or ndarray of shape (codes.max() + 1, n_topics)
    """
    members = np.flatnonzero(codes >= 0)
    return count_pairs(codes[members], members, (codes.max() + 1, len(codes))) @ counts
