"""Selecting a dense or sparse layout for each word's topic counts, and building the counts."""

import numpy as np

from topicchains.kernels.simd import SEARCH_WIDTH
from topicchains.kernels.topic_word_counts import DENSE_ROW, SparseWordCounts, TopicWordCounts, add_tokens
from topicchains.models.arrays import allocate_aligned, concatenate_ranges, lengths_to_offsets
from topicchains.models.specs import MAX_DENSE_CELLS, MAX_DENSE_TOPICS

# Measured costs, in units of one topic of a dense row: a sparse draw, each of its entries, and the branch
# mispredictions when half of the tokens are sparse and half are dense.
SPARSE_DRAW_COST, SPARSE_ENTRY_COST, MIXING_COST = MAX_DENSE_TOPICS, 8, 150
MAX_REBUILD_COST_RATIO = 0.93


def _get_sparse_mask(words: TopicWordCounts, n_words: int) -> np.ndarray:
    return words.sparse.spans[:, 1] != DENSE_ROW if words.sparse else np.zeros(n_words, bool)


def _count_topics_per_word(words: TopicWordCounts) -> np.ndarray:
    """Return the number of topics in which each word occurs."""
    dense_lengths = np.count_nonzero(words.dense, axis=1)
    if words.sparse is None:
        return dense_lengths
    lengths = words.sparse.spans[:, 1].astype(np.int64)
    lengths[lengths == DENSE_ROW] = dense_lengths
    return lengths


def select_sparse_words(
    n_topics: int, frequencies: np.ndarray, words: TopicWordCounts | None = None
) -> np.ndarray:
    """Return a mask, shape (words,), of the words that sample faster when sparse.

    Without the current counts, `words`, topics are assumed to be random.
    """
    all_dense, n_tokens = np.zeros(len(frequencies), bool), frequencies.sum()
    if n_topics <= SPARSE_DRAW_COST:
        return all_dense
    sparse_costs = SPARSE_DRAW_COST + SPARSE_ENTRY_COST * (
        _count_topics_per_word(words) if words else np.minimum(frequencies, n_topics)
    )

    def compute_cost(is_sparse: np.ndarray) -> float:
        if not is_sparse.any():
            return n_topics if n_topics * len(frequencies) <= MAX_DENSE_CELLS else np.inf
        share = frequencies[is_sparse].sum() / n_tokens
        token_cost = int((np.where(is_sparse, sparse_costs, n_topics) * frequencies).sum()) / n_tokens
        return token_cost + MIXING_COST * 4 * share * (1 - share)

    best = min(all_dense, ~all_dense, sparse_costs < n_topics, key=compute_cost)
    current = _get_sparse_mask(words, len(frequencies)) if words else best
    return best if compute_cost(best) < MAX_REBUILD_COST_RATIO * compute_cost(current) else current


def get_sparse_order(words: TopicWordCounts) -> dict[str, np.ndarray]:
    """Return the order of the sparse entries, which affects draws and so is part of the stored state."""
    if words.sparse is None:
        return {}
    starts, lengths = words.sparse.spans.T.astype(np.int64).clip(0)
    return {"list_lengths": lengths, "list_topics": words.sparse.topics[concatenate_ranges(starts, lengths)]}


def build_word_counts(
    tokens: np.ndarray,
    topics: np.ndarray,
    frequencies: np.ndarray,
    n_slots: int,
    is_sparse: np.ndarray,
    order: dict[str, np.ndarray],
) -> TopicWordCounts:
    """Count `tokens` by `topics`, with sparse entries in `order`. The caller sets the smoothing."""
    sparse, n_rows = None, int(np.count_nonzero(~is_sparse))
    dense = allocate_aligned((n_rows, n_slots), np.uint16 if frequencies.max() < 2**16 else np.int32)
    if is_sparse.any():
        starts = lengths_to_offsets(np.minimum(frequencies, n_slots) * is_sparse)
        capacity, spans = starts[-1] + SEARCH_WIDTH, np.zeros((len(frequencies), 2), np.int32)
        sparse = SparseWordCounts(spans, np.zeros(capacity, topics.dtype), np.zeros(capacity, np.int32))
        spans[:, 0] = starts[:-1]
        if "list_lengths" in order:
            spans[:, 1] = order["list_lengths"]
            sparse.topics[concatenate_ranges(starts[:-1], order["list_lengths"])] = order["list_topics"]
        spans[~is_sparse, 0], spans[~is_sparse, 1] = np.arange(n_rows), DENSE_ROW
    totals, inverse = allocate_aligned(n_slots, np.int32), allocate_aligned(n_slots, np.float32)
    words = TopicWordCounts(dense, sparse, totals, inverse, 1.0, 1.0, allocate_aligned(n_slots, np.float32))
    add_tokens(words, tokens, topics)
    return words
