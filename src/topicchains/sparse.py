"""Count pairs of indices into sparse matrices."""

import numpy as np
from scipy.sparse import coo_array, csr_array


def count_pairs(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """Count how often each (row, column) pair occurs.

    Parameters
    ----------
    rows, columns : ndarray of int, shape (n_pairs,)
    shape : tuple of int
        (n_rows, n_columns) of the result.

    Returns
    -------
    csr_array of int32, shape (n_rows, n_columns)
        In canonical format: sorted indices and no duplicate entries.
    """
    # The csr_array constructor of SciPy 1.13.0 keeps duplicate entries; `tocsr` sums them in every version.
    return coo_array((np.ones(len(rows), np.int32), (rows, columns)), shape).tocsr()


def count_row_values(values: np.ndarray, offsets: np.ndarray, n_values: int) -> csr_array:
    """Count each value in each row of a ragged array.

    Parameters
    ----------
    values : ndarray of int, shape (offsets[-1],)
    offsets : ndarray of int, shape (n_rows + 1,)
        Row `r` is `values[offsets[r]:offsets[r + 1]]`.
    n_values : int
        Exclusive upper bound of `values`.

    Returns
    -------
    csr_array of int32, shape (n_rows, n_values)
    """
    rows = np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))
    return count_pairs(rows, values, (len(offsets) - 1, n_values))


def divide_by_row_sums(counts: csr_array) -> csr_array:
    """Return a float64 copy of `counts` whose non-empty rows sum to 1."""
    rows = counts.astype(np.float64)
    rows.data /= np.repeat(rows.sum(axis=1), np.diff(rows.indptr))
    return rows


def find_row_argmax(matrix: csr_array) -> np.ndarray:
    """Return the lowest column of each row's largest stored value, or 0 for a row with none.

    SciPy's `argmax` loops over the rows in Python.
    """
    lengths, columns = np.diff(matrix.indptr), np.zeros(matrix.shape[0], np.int64)
    if len(starts := matrix.indptr[:-1][lengths > 0]):
        is_largest = matrix.data == np.repeat(np.maximum.reduceat(matrix.data, starts), lengths[lengths > 0])
        columns[lengths > 0] = np.minimum.reduceat(
            np.where(is_largest, matrix.indices, matrix.shape[1]), starts
        )
    return columns
