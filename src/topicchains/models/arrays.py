"""Array utilities that the models share."""

from typing import Any

import numpy as np

from topicchains.kernels.distributions import count_values

CACHE_LINE_BYTES = 64


def allocate_aligned(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """Return zeros that start on a cache line, so that no vector load spans two lines."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE_BYTES
    return memory[start : start + size].view(dtype).reshape(shape)


def count_indices(values: np.ndarray, n: int) -> np.ndarray:
    """Return the occurrences of each of `range(n)` in `values`, int64 of shape (n,)."""
    counts = np.zeros(n, np.int64)
    count_values(values, counts)
    return counts


def lengths_to_offsets(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:])
    return offsets


def offsets_to_lengths(offsets: np.ndarray) -> np.ndarray:
    return offsets[1:] - offsets[:-1]


def concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate `range(start, start + length)` over all pairs."""
    offsets = lengths_to_offsets(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
