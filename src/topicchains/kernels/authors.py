"""Attributing tokens and tables to authorships: (document, author) pairs, numbered through the corpus."""

from typing import NamedTuple

import numpy as np

from topicchains.kernels.distributions import Groups, TopicDistributions, fill_distribution
from topicchains.kernels.jit import jit_inline, jit_kernel
from topicchains.kernels.random import random_uniform
from topicchains.kernels.simd import LANES, SIMD_WIDTH, add_product_float64, get_pointer, load, store
from topicchains.kernels.topic_word_counts import PendingDraw, TopicWordCounts, sample_topic

MAX_BOUND_RATIO = 4  # of a bound to its scale; limits the rejection rate and the rounding error


@jit_kernel
def sample_table_authors(
    tables: Groups,
    author_offsets: np.ndarray,
    prior: TopicDistributions,
    width: int,
    rows: np.ndarray,
    authorships: np.ndarray,
    rng: np.ndarray,
) -> None:
    """Give each table of topic k to authorship a in proportion to `prior[a, k] = pi[a] * psi[a, k]`.

    `author_offsets` has shape (documents + 1,), the buffer `rows` (maximum authors per document, width), and
    the output `authorships` (tables,).
    """
    for d in range(len(author_offsets) - 1):
        first, n_authors = author_offsets[d], author_offsets[d + 1] - author_offsets[d]
        for a in range(n_authors):
            fill_distribution(rows[a], prior, first + a, width)
        for table in range(tables.offsets[d], tables.offsets[d + 1]):
            topic, total = tables.topics[table], 0.0
            for a in range(n_authors):
                total += rows[a, topic]
            target, partial_sum, index = random_uniform(rng) * total, 0.0, 0
            for a in range(n_authors - 1):
                partial_sum += rows[a, topic]
                index += partial_sum <= target
            authorships[table] = first + index


class AuthorSamplerState(NamedTuple):
    """The restaurants of documents' authors. A token takes author a and topic k in proportion to

        (size_coefficient * sizes[a] + epsilon) / (sizes[a] + alpha)
        * (counts[a, k] + prior[a, k]) * word likelihood.

    The first factor, the author's scale, changes with every token. With an upper bound substituted for it, a
    document's authors can be summed into one row, so that a token costs one topic draw for any number of
    authors. Accepting with probability scale / bound makes the draw exact.

    In Author-Topic an author has one restaurant for all documents: row `shared_rows[authorship]` of `counts`.
    In HDPauthor 2 each authorship has its own: `shared_rows` is empty, and `counts` has a row per slot.
    """

    offsets: np.ndarray  # (documents + 1,) authorships
    authorships: np.ndarray  # (tokens,)
    shared_rows: np.ndarray  # (authorships,), or empty
    counts: np.ndarray  # (restaurants, slots)
    sizes: np.ndarray  # (restaurants,)
    size_coefficient: float
    epsilon: float
    alpha: float  # the sum of a restaurant's prior
    width: int
    lane_locks: np.ndarray  # (restaurants, 2) the last lane to lock it, and the token index that unlocks it
    # Per author slot; each lane has enough of these for the authors of any document:
    restaurants: np.ndarray
    priors: np.ndarray  # (author slots, slots)
    bounds: np.ndarray  # an upper bound on the author's scale, while the size stays within `limits`
    limits: np.ndarray  # (author slots, 2)
    # Per lane:
    author_slots: np.ndarray  # (lanes, 3) see `_get_slot_range`
    # The row's two terms, (lanes, slots). Counts are float64, so that removing one leaves no rounding error.
    summed_counts: np.ndarray
    summed_priors: np.ndarray
    row_sums: np.ndarray  # an upper bound on the row's sum
    old_authorships: np.ndarray  # of the current token, before its draw


@jit_inline
def _get_slot_range(authors: AuthorSamplerState, lane: int) -> tuple[int, int, int]:
    """Return the lane's first and end author slots, and the shift from a slot to its authorship."""
    author_slots = get_pointer(authors.author_slots, 3 * lane)
    return author_slots[0], author_slots[1], author_slots[2]


@jit_inline
def _compute_scale(authors: AuthorSamplerState, size: int) -> np.float32:
    return np.float32(authors.size_coefficient * size + authors.epsilon) / np.float32(size + authors.alpha)


@jit_inline
def _get_size(authors: AuthorSamplerState, slot: int) -> np.ndarray:
    """Return a pointer to the customer count of the restaurant in `slot`."""
    return get_pointer(authors.sizes, get_pointer(authors.restaurants, 0)[slot])


@jit_inline
def _get_counts(authors: AuthorSamplerState, slot: int) -> np.ndarray:
    return get_pointer(authors.counts, get_pointer(authors.restaurants, 0)[slot] * authors.priors.shape[1])


@jit_inline
def _get_priors(authors: AuthorSamplerState, slot: int) -> np.ndarray:
    return get_pointer(authors.priors, slot * authors.priors.shape[1])


@jit_kernel
def _rebuild_row(authors: AuthorSamplerState, lane: int, row: np.ndarray) -> None:
    """Bound each author's scale around its current size, and sum the authors into `row`, shape (slots,)."""
    first, end, _ = _get_slot_range(authors, lane)
    summed_counts, summed_priors = authors.summed_counts[lane], authors.summed_priors[lane]
    authors.row_sums[lane] = 0
    summed_counts[: authors.width] = 0
    for k in range(0, authors.width, SIMD_WIDTH):
        store(summed_priors, k, 0)
    for slot in range(first, end):
        size = _get_size(authors, slot)[0]
        low, high = max(size - 2 - size // 32, 0), size + 2 + size // 32
        ends = _compute_scale(authors, low), _compute_scale(authors, high)
        bound = max(ends)
        if bound > MAX_BOUND_RATIO * min(ends):
            low, high, bound = size, size, _compute_scale(authors, size)
        authors.limits[slot, 0], authors.limits[slot, 1] = low, high
        authors.bounds[slot] = bound
        authors.row_sums[lane] += bound * (high + authors.alpha)
        counts, priors = _get_counts(authors, slot), _get_priors(authors, slot)
        for k in range(0, authors.width, SIMD_WIDTH):
            add_product_float64(get_pointer(summed_counts, k), load(counts, k), bound)
            store(summed_priors, k, load(summed_priors, k) + load(priors, k) * bound)
    for k in range(0, authors.width, SIMD_WIDTH):
        store(row, k, load(summed_counts, k) + load(summed_priors, k))


@jit_inline
def are_authors_locked(authors: AuthorSamplerState, d: int, cursors: np.ndarray) -> bool:
    """Return whether a lane, at `cursors` of shape (LANES,), is using an author of document `d`."""
    locked = False
    for r in authors.shared_rows[authors.offsets[d] : authors.offsets[d + 1]]:
        locked |= cursors[authors.lane_locks[r, 0]] < authors.lane_locks[r, 1]
    return locked


@jit_inline
def load_authors(
    authors: AuthorSamplerState,
    lane: int,
    row: np.ndarray,
    documents: Groups,
    d: int,
    prior: TopicDistributions,
) -> None:
    """Assign the authors of document `d` to the lane's author slots, lock them and build `row`."""
    first = lane * (len(authors.bounds) // LANES)
    end, shift = first + authors.offsets[d + 1] - authors.offsets[d], authors.offsets[d] - first
    slot_range = authors.author_slots[lane]
    slot_range[0], slot_range[1], slot_range[2] = first, end, shift
    for slot in range(first, end):
        fill_distribution(_get_priors(authors, slot), prior, slot + shift, authors.width)
        r = authors.shared_rows[slot + shift] if len(authors.shared_rows) else slot
        authors.restaurants[slot] = r
        authors.lane_locks[r, 0], authors.lane_locks[r, 1] = lane, documents.offsets[d + 1]
    if not len(authors.shared_rows):
        for slot in range(first, end):
            authors.sizes[slot] = 0
            for k in range(0, authors.width, SIMD_WIDTH):
                store(_get_counts(authors, slot), k, 0)
        for i in range(documents.offsets[d], documents.offsets[d + 1]):
            slot = get_pointer(authors.authorships, 0)[i] - shift
            _get_counts(authors, slot)[get_pointer(documents.topics, 0)[i]] += 1
            get_pointer(authors.sizes, 0)[slot] += 1
    _rebuild_row(authors, lane, row)


@jit_inline
def update_author_counts(
    authors: AuthorSamplerState, lane: int, row: np.ndarray, i: int, topic: int, change: int
) -> None:
    """Add token `i` to its author's restaurant (`change` 1), or remove it (`change` -1)."""
    slot = get_pointer(authors.authorships, 0)[i] - _get_slot_range(authors, lane)[2]
    size, limits = _get_size(authors, slot), get_pointer(authors.limits, 2 * slot)
    _get_counts(authors, slot)[topic] += change
    size[0] += change
    offset = lane * authors.priors.shape[1] + topic
    summed = get_pointer(authors.summed_counts, offset)
    summed[0] += change * get_pointer(authors.bounds, 0)[slot]
    row[topic] = max(summed[0], 0.0) + get_pointer(authors.summed_priors, offset)[0]
    if not limits[0] <= size[0] <= limits[1]:
        _rebuild_row(authors, lane, row)


@jit_inline
def sample_author(
    authors: AuthorSamplerState,
    lane: int,
    words: TopicWordCounts,
    draw: PendingDraw,
    i: int,
    topic: int,
    rng: np.ndarray,
) -> int:
    """Sample token `i`'s author given `topic`, resampling the topic on rejection; return the final topic."""
    first, end, shift = _get_slot_range(authors, lane)
    while True:
        target, partial_sum, slot = np.float32(random_uniform(rng)) * draw.row[topic], np.float32(0), first
        for other in range(first, end):
            weight = np.float32(_get_counts(authors, other)[topic]) + _get_priors(authors, other)[topic]
            partial_sum += _compute_scale(authors, _get_size(authors, other)[0]) * weight
            slot += partial_sum <= target
        if slot < end:
            break
        row_sum = authors.row_sums[lane]
        topic = sample_topic(words, draw.row, row_sum, draw.word, authors.width, draw.cumulative_weights, rng)
    authorships = get_pointer(authors.authorships, 0)
    get_pointer(authors.old_authorships, 0)[lane], authorships[i] = authorships[i], slot + shift
    return topic
