"""Topic-word counts, and the draw of one token's topic, which every model shares.

A word's likelihood in topic k is `(count[word, k] + smoothing) * inverse[k]`, with
`inverse[k] = 1 / (totals[k] + smoothing_sum)`. For a topic with no tokens that is 1 / V.
Counts are integers, and are converted to float32 only to compute weights.
"""

from typing import NamedTuple

import numpy as np

from topicchains.kernels import random, simd
from topicchains.kernels.jit import jit_inline, jit_kernel
from topicchains.kernels.random import NO_COLUMN, random_bits, random_uniform, select_column, select_in_column
from topicchains.kernels.simd import SIMD_WIDTH, get_pointer, load, select, store

DENSE_ROW = -1


class SparseWordCounts(NamedTuple):
    """Word w's nonzero counts are the `length` entries from `start`, where `start, length = spans[w]`.

    A length of DENSE_ROW means that its counts are row `start` of the dense counts instead.
    """

    spans: np.ndarray  # (words, 2)
    topics: np.ndarray  # (entries + SEARCH_WIDTH,)
    counts: np.ndarray  # (entries + SEARCH_WIDTH,)


class TopicWordCounts(NamedTuple):
    """A word's counts are a row of `dense` if it occurs in many topics, and entries of `sparse` if not.

    With few topics `sparse` is None, and row w belongs to word w. Private functions take `sparse` as a
    separate argument, because only then does numba specialise them for None.
    """

    dense: np.ndarray  # (dense words, slots)
    sparse: SparseWordCounts | None
    totals: np.ndarray  # (slots,)
    inverse: np.ndarray  # (slots,)
    smoothing: float
    smoothing_sum: float  # V * smoothing
    cumulative_weights: np.ndarray  # (slots,) a buffer


class PendingDraw(NamedTuple):
    """One token's unfinished draw.

    A draw has three stages: `compute_cumulative_weights`, `select_column` and `finish_draw`. A caller runs
    each stage for several tokens in turn, so that the processor overlaps their instructions.
    """

    word: int
    row: np.ndarray  # (slots,) the restaurant's weight for each topic
    row_sum: float  # an upper bound on the sum of `row`
    cumulative_weights: np.ndarray  # (slots,)
    width: int  # entries of `cumulative_weights` in use
    bits: int  # 64 random bits


@jit_inline
def _is_dense(sparse: SparseWordCounts | None, word: int) -> bool:
    return True if sparse is None else get_pointer(sparse.spans, 2 * word)[1] == DENSE_ROW


@jit_inline
def _get_row_offset(dense: np.ndarray, sparse: SparseWordCounts | None, word: int) -> int:
    return (word if sparse is None else get_pointer(sparse.spans, 2 * word)[0]) * dense.shape[1]


@jit_inline
def _find_topic(sparse: SparseWordCounts, start: int, length: int, topic: int) -> int:
    """Return the index of `topic` among a word's sparse entries, or `length` if it is absent."""
    index = simd.find_equal(sparse.topics, start, topic)
    searched = simd.SEARCH_WIDTH
    while searched < length and index == searched:
        index += simd.find_equal(sparse.topics, start + searched, topic)
        searched += simd.SEARCH_WIDTH
    return min(index, length)


@jit_inline
def _update_cell(
    dense: np.ndarray, sparse: SparseWordCounts | None, word: int, topic: int, change: int
) -> None:
    if sparse is None or _is_dense(sparse, word):
        get_pointer(dense, _get_row_offset(dense, sparse, word))[topic] += change
        return
    span = get_pointer(sparse.spans, 2 * word)
    start, length = span[0], span[1]
    topics, counts = get_pointer(sparse.topics, start), get_pointer(sparse.counts, start)
    index = _find_topic(sparse, start, length, topic)
    if change > 0:
        topics[index], counts[index] = topic, select(index < length, counts[index], 0) + 1
        span[1] = max(length, index + 1)
    else:
        remaining = counts[index] - 1
        topics[index] = select(remaining > 0, topic, topics[length - 1])
        counts[index] = select(remaining > 0, remaining, counts[length - 1])
        span[1] = length - (remaining == 0)


@jit_inline
def update_word_counts(words: TopicWordCounts, word: int, topic: int, change: int) -> None:
    """Add one token of `word` to `topic` (`change` 1), or remove one (`change` -1)."""
    _update_cell(words.dense, words.sparse, word, topic, change)
    totals, inverse = get_pointer(words.totals, 0), get_pointer(words.inverse, 0)
    totals[topic] += change
    inverse[topic] = np.float32(1) / (np.float32(totals[topic]) + np.float32(words.smoothing_sum))


@jit_inline
def _accumulate_weights(
    words: TopicWordCounts,
    sparse: SparseWordCounts | None,
    row: np.ndarray,
    word: int,
    width: int,
    cumulative: np.ndarray,
) -> int:
    total = simd.splat(0)
    if sparse is None or _is_dense(sparse, word):
        counts = get_pointer(words.dense, _get_row_offset(words.dense, sparse, word))
        for k in range(0, width, SIMD_WIDTH):
            total = total + load(row, k) * load(words.inverse, k) * (load(counts, k) + words.smoothing)
            store(cumulative, k, total)
        return width
    span, index = get_pointer(sparse.spans, 2 * word), 0
    while True:
        offset = span[0] + index
        sparse_counts = simd.zero_tail(load(sparse.counts, offset), span[1] - index)
        weights = simd.gather(row, sparse.topics, offset) * simd.gather(words.inverse, sparse.topics, offset)
        total = total + weights * sparse_counts
        store(cumulative, index, total)
        index += SIMD_WIDTH
        if index >= span[1]:
            return index


@jit_inline
def compute_cumulative_weights(
    words: TopicWordCounts, row: np.ndarray, word: int, width: int, cumulative: np.ndarray
) -> int:
    """Accumulate `row[k]` times the likelihood of `word` in k; return the number of entries written.

    `row` and `cumulative` have shape (slots,). For a dense word there is an entry per topic. For a
    sparse word there is one per nonzero count, in storage order and without the smoothing term.
    """
    return _accumulate_weights(words, words.sparse, row, word, width, cumulative)


@jit_inline
def _get_total_mass(cumulative: np.ndarray, width: int) -> float:
    return simd.extract_element(simd.cumulative_sum(load(cumulative, width - SIMD_WIDTH)), SIMD_WIDTH - 1)


@jit_inline
def _compute_smoothing_mass(words: TopicWordCounts, row: np.ndarray, width: int) -> float:
    """Return the smoothing term that sparse weights omit, which is the same for every word."""
    total = simd.splat(0)
    for k in range(0, width, SIMD_WIDTH):
        total = total + load(row, k) * load(words.inverse, k)
        store(words.cumulative_weights, k, total)
    return _get_total_mass(words.cumulative_weights, width) * words.smoothing


@jit_inline
def _compute_smoothing_bound(words: TopicWordCounts, row_sum: float) -> float:
    """Bound the smoothing term by `row_sum / V`, which spares most draws a pass over all topics."""
    return row_sum * (1.001 * words.smoothing / words.smoothing_sum)


@jit_inline
def bound_smoothing_mass(words: TopicWordCounts, draw: PendingDraw) -> float:
    """Return an upper bound on the weight that `draw.cumulative_weights` omits."""
    return 0.0 if _is_dense(words.sparse, draw.word) else _compute_smoothing_bound(words, draw.row_sum)


@jit_inline
def _finish_draw(
    words: TopicWordCounts,
    sparse: SparseWordCounts | None,
    draw: PendingDraw,
    column: int,
    width: int,
    rng: np.ndarray,
) -> int:
    if sparse is None or _is_dense(sparse, draw.word):
        return select_in_column(draw.cumulative_weights, draw.width, column, draw.bits)
    if column == NO_COLUMN:
        # Select the smoothing term with its exact probability; the bound's excess goes to the counts.
        count_mass = _get_total_mass(draw.cumulative_weights, draw.width)
        bound = _compute_smoothing_bound(words, draw.row_sum)
        smoothing_mass = _compute_smoothing_mass(words, draw.row, width)
        total_mass = count_mass + smoothing_mass
        if random_uniform(rng) * bound * total_mass <= smoothing_mass * (count_mass + bound):
            return random.sample_categorical(words.cumulative_weights, width, rng)
        column = select_column(draw.cumulative_weights, draw.width, None, random_bits(rng))
    index = select_in_column(draw.cumulative_weights, draw.width, column, draw.bits)
    return get_pointer(sparse.topics, get_pointer(sparse.spans, 2 * draw.word)[0])[index]


@jit_inline
def finish_draw(words: TopicWordCounts, draw: PendingDraw, column: int, width: int, rng: np.ndarray) -> int:
    """Return topic k in proportion to `draw.row[k]` times the word's likelihood in k, given `column`."""
    return _finish_draw(words, words.sparse, draw, column, width, rng)


@jit_inline
def sample_topic(
    words: TopicWordCounts,
    row: np.ndarray,
    row_sum: float,
    word: int,
    width: int,
    cumulative: np.ndarray,
    rng: np.ndarray,
) -> int:
    """Run all three stages of a `PendingDraw` for a single token."""
    draw_width = compute_cumulative_weights(words, row, word, width, cumulative)
    draw = PendingDraw(word, row, row_sum, cumulative, draw_width, random_bits(rng))
    column = select_column(cumulative, draw_width, bound_smoothing_mass(words, draw), draw.bits)
    return finish_draw(words, draw, column, width, rng)


@jit_inline
def predict_words(
    words: TopicWordCounts, row: np.ndarray, tokens: np.ndarray, width: int, out: np.ndarray
) -> None:
    """Write to `out`, shape (tokens,), each token's probability under the topic proportions `row`."""
    smoothing_mass = _compute_smoothing_mass(words, row, width)
    for i, word in enumerate(tokens):
        draw_width = compute_cumulative_weights(words, row, word, width, words.cumulative_weights)
        out[i] = _get_total_mass(words.cumulative_weights, draw_width)
        if not _is_dense(words.sparse, word):
            out[i] += smoothing_mass


@jit_inline
def _copy_counts(
    dense: np.ndarray, sparse: SparseWordCounts | None, word: int, out: np.ndarray, width: int
) -> None:
    if sparse is None or _is_dense(sparse, word):
        for k in range(0, width, SIMD_WIDTH):
            store(out, k, load(dense, _get_row_offset(dense, sparse, word) + k))
        return
    for k in range(0, width, SIMD_WIDTH):
        store(out, k, 0)
    span = get_pointer(sparse.spans, 2 * word)
    for index in range(span[1]):
        out[get_pointer(sparse.topics, span[0])[index]] = get_pointer(sparse.counts, span[0])[index]


@jit_inline
def copy_word_counts(words: TopicWordCounts, word: int, out: np.ndarray, width: int) -> None:
    """Write the count of `word` in each topic to `out[:width]`."""
    _copy_counts(words.dense, words.sparse, word, out, width)


@jit_inline
def _prefetch_counts(
    dense: np.ndarray, sparse: SparseWordCounts | None, word: int, later_word: int, width: int
) -> None:
    if sparse is not None:
        simd.prefetch(sparse.spans, 2 * later_word)
    if sparse is None or _is_dense(sparse, word):
        for k in range(0, width, 2 * SIMD_WIDTH):
            simd.prefetch(dense, _get_row_offset(dense, sparse, word) + k)
        return
    start = get_pointer(sparse.spans, 2 * word)[0]
    simd.prefetch(sparse.topics, start)
    simd.prefetch(sparse.counts, start)


@jit_inline
def prefetch_counts(words: TopicWordCounts, word: int, later_word: int, width: int) -> None:
    """Prefetch the counts of the next token's `word`, and the span of the one after it."""
    _prefetch_counts(words.dense, words.sparse, word, later_word, width)


@jit_kernel
def add_tokens(words: TopicWordCounts, tokens: np.ndarray, topics: np.ndarray) -> None:
    """Add word ids `tokens` with their `topics`, both of shape (tokens,), to the counts."""
    for i in range(len(tokens)):
        update_word_counts(words, tokens[i], topics[i], 1)


@jit_inline
def _count_cells(
    dense: np.ndarray,
    sparse: SparseWordCounts | None,
    tokens: np.ndarray,
    topics: np.ndarray,
    histogram: np.ndarray,
) -> None:
    by_count = get_pointer(histogram, 0)
    if len(dense):
        # Dense rows are mostly zeros, so visit cells through their tokens: n times for a count of n.
        for i, word in enumerate(tokens):
            cell = select(_is_dense(sparse, word), _get_row_offset(dense, sparse, word) + topics[i], 0)
            by_count[get_pointer(dense, 0)[cell]] += _is_dense(sparse, word)
        for n in range(2, len(histogram)):
            if by_count[n]:
                by_count[n] //= n
    if sparse is not None:
        for word in range(len(sparse.spans)):
            span = get_pointer(sparse.spans, 2 * word)
            for index in range(span[1]):
                by_count[get_pointer(sparse.counts, span[0])[index]] += 1


@jit_kernel
def compute_count_histogram(
    words: TopicWordCounts, tokens: np.ndarray, topics: np.ndarray, histogram: np.ndarray
) -> None:
    """Set `histogram[n]`, zero on entry, to the number of (word, topic) pairs with a count of n."""
    _count_cells(words.dense, words.sparse, tokens, topics, histogram)
