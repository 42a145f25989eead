"""Groups of customers, and the distributions over topics that are built from them."""

from typing import NamedTuple

import numpy as np

from topicchains.kernels.jit import jit_inline, jit_kernel
from topicchains.kernels.simd import SIMD_WIDTH, get_pointer, load, store


class Groups(NamedTuple):
    """Group g's customers (tokens, or tables of the level below) have `topics[offsets[g]:offsets[g + 1]]`."""

    offsets: np.ndarray
    topics: np.ndarray


class SparseMeasures(NamedTuple):
    """A CSR matrix of shape (measures, slots) with float32 weights."""

    offsets: np.ndarray
    topics: np.ndarray
    weights: np.ndarray


class MixtureWeights(NamedTuple):
    """A CSR matrix of float64 weights, whose columns (`targets`) are measures or other distributions."""

    offsets: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


class TopicDistributions(NamedTuple):
    """A matrix of shape (rows, slots) in factored form: `outer(scales, base) + links @ measures`.

    `base` has shape (slots,). `scales` has shape (rows,), or (1,) for all rows. `links` may be empty.
    """

    base: np.ndarray
    scales: np.ndarray
    links: MixtureWeights
    measures: SparseMeasures


@jit_inline
def increment_occurrence_count(occurrences: np.ndarray, topic: int, first: int) -> int:
    """Count one occurrence of `topic` in the group that starts at offset `first`; return the previous count.

    `occurrences`, shape (slots,), stores counts plus `first`, so groups in ascending order need no reset.
    """
    previous = max(occurrences[topic], first)
    occurrences[topic] = previous + 1
    return previous - first


@jit_inline
def fill_distribution(row: np.ndarray, distributions: TopicDistributions, r: int, width: int) -> None:
    """Write row `r` of `distributions` to `row[:width]`, float32."""
    scale = distributions.scales[min(r, len(distributions.scales) - 1)]
    for k in range(0, width, SIMD_WIDTH):
        store(row, k, load(distributions.base, k) * scale)
    links, measures = distributions.links, distributions.measures
    if len(links.targets):
        for link in range(links.offsets[r], links.offsets[r + 1]):
            measure, weight = links.targets[link], np.float32(links.weights[link])
            topics, weights = get_pointer(measures.topics, 0), get_pointer(measures.weights, 0)
            for j in range(measures.offsets[measure], measures.offsets[measure + 1]):
                row[topics[j]] += weight * weights[j]


@jit_kernel
def count_group_topics(groups: Groups, occurrences: np.ndarray, counts: SparseMeasures) -> None:
    """Write each group's topic counts to `counts`, whose capacity must be customers + 1.

    `occurrences`, shape (slots,), is zero before and after.
    """
    n = 0
    for g in range(len(groups.offsets) - 1):
        counts.offsets[g] = first = n
        for topic in groups.topics[groups.offsets[g] : groups.offsets[g + 1]]:
            counts.topics[np.uint64(n)] = topic
            n += occurrences[topic] == 0
            occurrences[topic] += 1
        for j in range(first, n):
            counts.weights[j] = occurrences[counts.topics[j]]
            occurrences[counts.topics[j]] = 0
    counts.offsets[-1] = n


@jit_kernel
def count_values(values: np.ndarray, counts: np.ndarray) -> None:
    """Add `np.bincount(values)` to `counts`, without its 64-bit copy of `values`."""
    for value in values:
        counts[value] += 1


@jit_kernel
def sort_by_key(keys: np.ndarray, runs: np.ndarray, offsets: np.ndarray, order: np.ndarray) -> None:
    """Write the permutation of a stable counting sort to `order`, shape (items,).

    `keys[r]` is the key of items `runs[r]:runs[r + 1]`, or of item r if `runs` is empty. `offsets`, shape
    (distinct keys + 2,), is zero on entry and receives the start of each key.
    """
    n_runs, starts, indices = len(runs), get_pointer(offsets, 0), get_pointer(order, 0)
    for r, key in enumerate(keys):
        starts[key + 2] += runs[r + 1] - runs[r] if n_runs else 1
    for key in range(2, len(offsets)):
        starts[key] += starts[key - 1]
    for r, key in enumerate(keys):
        offset = starts[key + 1]
        if n_runs:
            for i in range(runs[r], runs[r + 1]):
                indices[offset], offset = i, offset + 1
        else:
            indices[offset], offset = r, offset + 1
        starts[key + 1] = offset
