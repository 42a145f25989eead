"""The Gibbs sweep over tokens' topics.

In a sequential sweep each draw depends on the previous draw's counts, which stalls the processor. So tokens
are sampled in blocks, one from each of up to LANES restaurants, with no word or author twice. The joint
conditional of such a block is the product of its tokens' own conditionals, times

    prod over tokens of (totals[k] + V smoothing) / (totals[k] + V smoothing + earlier tokens now in k),

which is at most 1. Independent draws accepted with that probability are an exact blocked Gibbs step.
The rejection probability does not depend on the block's old topics, so a rejected block is restored and
sampled one token at a time.
"""

from typing import NamedTuple

import numpy as np

from topicchains.kernels import authors as author_kernels
from topicchains.kernels import topic_word_counts as word_kernels
from topicchains.kernels.authors import AuthorSamplerState, are_authors_locked, sample_author
from topicchains.kernels.distributions import Groups, TopicDistributions, fill_distribution
from topicchains.kernels.jit import jit_inline, jit_kernel
from topicchains.kernels.random import enqueue_draw, random_bits, random_uniform, select_columns
from topicchains.kernels.simd import LANES, SIMD_WIDTH, get_pointer, load, round_up_to_simd_width, store
from topicchains.kernels.stick_breaking import REMAINDER, sample_new_topic, scan_topic_slots
from topicchains.kernels.topic_word_counts import PendingDraw, TopicWordCounts, bound_smoothing_mass

# Offsets in `LaneState.indices`: four arrays per lane, seven per block index, and the next restaurant.
RESTAURANT, CURSOR, END, SIZE, LANE, WORD, OLD, WIDTH, BITS, NEW, CREATED, PENDING = range(
    0, 12 * LANES, LANES
)
BUCKET_COUNT = 4096


class LaneState(NamedTuple):
    """The restaurant in each lane: `rows = counts + priors`, each of shape (LANES, slots)."""

    counts: np.ndarray
    priors: np.ndarray
    rows: np.ndarray
    cumulative_weights: np.ndarray  # (LANES, slots) per block index
    queue: np.ndarray  # (LANES + 1, SIMD_WIDTH) for `select_columns`
    indices: np.ndarray  # (PENDING + 1,) zero between sweeps
    word_buckets: np.ndarray  # (BUCKET_COUNT,) a hash table from word id to block index


@jit_inline
def _get_row(lanes: LaneState, lane: int) -> np.ndarray:
    return get_pointer(lanes.rows, lane * lanes.rows.shape[1])


@jit_inline
def _load_restaurant(
    lanes: LaneState,
    authors: AuthorSamplerState | None,
    lane: int,
    restaurants: Groups,
    prior: TopicDistributions,
    width: int,
) -> None:
    r, offset = get_pointer(lanes.indices, RESTAURANT)[lane], lane * lanes.rows.shape[1]
    counts, priors = get_pointer(lanes.counts, offset), get_pointer(lanes.priors, offset)
    row = _get_row(lanes, lane)
    if authors is not None:
        author_kernels.load_authors(authors, lane, row, restaurants, r, prior)
        return
    fill_distribution(priors, prior, r, width)
    for k in range(0, width, SIMD_WIDTH):
        store(row, k, load(priors, k))
        store(counts, k, 0)
    topics = get_pointer(restaurants.topics, restaurants.offsets[r])
    for i in range(get_pointer(lanes.indices, SIZE)[lane]):
        topic = topics[i]
        counts[topic] += 1
        row[topic] = np.float32(counts[topic]) + priors[topic]


@jit_inline
def _update_counts(
    lanes: LaneState,
    authors: AuthorSamplerState | None,
    words: TopicWordCounts,
    lane: int,
    word: int,
    topic: int,
    change: int,
) -> None:
    """Add the token at the lane's cursor to all counts (`change` 1), or remove it (`change` -1)."""
    word_kernels.update_word_counts(words, word, topic, change)
    if authors is not None:
        cursor = get_pointer(lanes.indices, CURSOR)[lane]
        author_kernels.update_author_counts(authors, lane, _get_row(lanes, lane), cursor, topic, change)
        return
    counts, offset = get_pointer(lanes.counts, 0), lane * lanes.rows.shape[1] + topic
    counts[offset] += change
    get_pointer(lanes.rows, 0)[offset] = np.float32(counts[offset]) + get_pointer(lanes.priors, 0)[offset]


@jit_inline
def _assign_new_topics(
    lanes: LaneState,
    words: TopicWordCounts,
    prior: TopicDistributions,
    gamma: float,
    size: int,
    rng: np.ndarray,
) -> int:
    """Sample a topic for each draw that selected the remainder; return how many were instantiated."""
    beta, remainder, n = prior.base, prior.base[REMAINDER], 0
    sampled, created = lanes.indices[NEW:], lanes.indices[CREATED:]
    for b in range(size):
        if sampled[b] == REMAINDER:
            target = random_uniform(rng) * remainder
            topic, is_new = sample_new_topic(beta, words.totals, gamma, created[:n], target, rng)
            sampled[b] = created[n] = topic
            n += is_new
            for k in (np.int64(REMAINDER), topic):
                weight = np.float32(beta[k]) * np.float32(prior.scales[0])
                for lane in range(LANES):
                    lanes.rows[lane, k] = lanes.priors[lane, k] = weight
    return n


@jit_inline
def _remove_block(
    lanes: LaneState,
    authors: AuthorSamplerState | None,
    words: TopicWordCounts,
    tokens: np.ndarray,
    restaurants: Groups,
    prior: TopicDistributions,
    only_lane: int,
    width: int,
) -> int:
    """Remove the next token of every lane, or of `only_lane`, from the counts; return the block size.

    A lane whose word is already in the block is skipped, so the blocks depend on the words alone.
    """
    indices, word_buckets = get_pointer(lanes.indices, 0), get_pointer(lanes.word_buckets, 0)
    offsets, size, last = restaurants.offsets, 0, len(tokens) - 1
    word_ids, cursors = get_pointer(tokens, 0), get_pointer(indices, CURSOR)
    for lane in range(max(only_lane, 0), LANES if only_lane < 0 else only_lane + 1):
        while indices[CURSOR + lane] == indices[END + lane] and indices[PENDING] < len(offsets) - 1:
            if authors is not None and are_authors_locked(authors, indices[PENDING], cursors):
                break
            r = indices[RESTAURANT + lane] = indices[PENDING]
            indices[CURSOR + lane], indices[END + lane] = offsets[r], offsets[r + 1]
            indices[SIZE + lane], indices[PENDING] = offsets[r + 1] - offsets[r], r + 1
            _load_restaurant(lanes, authors, lane, restaurants, prior, width)
        i = indices[CURSOR + lane]
        if i == indices[END + lane]:
            continue
        word, topic = word_ids[i], get_pointer(restaurants.topics, 0)[i]
        b = word_buckets[word & (BUCKET_COUNT - 1)]
        if (indices[WORD + b] ^ word) & (BUCKET_COUNT - 1) == 0 and b < size:
            continue
        word_buckets[word & (BUCKET_COUNT - 1)] = size
        indices[LANE + size], indices[WORD + size], indices[OLD + size] = lane, word, topic
        size += 1
        _update_counts(lanes, authors, words, lane, word, topic, -1)
        word_kernels.prefetch_counts(words, word_ids[min(i + 1, last)], word_ids[min(i + 2, last)], width)
    return size


@jit_inline
def _get_pending_draw(
    lanes: LaneState, authors: AuthorSamplerState | None, b: int, alpha: float
) -> PendingDraw:
    indices = get_pointer(lanes.indices, 0)
    lane = indices[LANE + b]
    row, cumulative = _get_row(lanes, lane), get_pointer(lanes.cumulative_weights, b * lanes.rows.shape[1])
    row_sum = indices[SIZE + lane] + alpha if authors is None else get_pointer(authors.row_sums, 0)[lane]
    return PendingDraw(indices[WORD + b], row, row_sum, cumulative, indices[WIDTH + b], indices[BITS + b])


@jit_kernel
def sample_tokens(
    words: TopicWordCounts,
    tokens: np.ndarray,
    restaurants: Groups,
    prior: TopicDistributions,
    alpha: float,
    gamma: float,
    lanes: LaneState,
    authors: AuthorSamplerState | None,
    rng: np.ndarray,
) -> bool:
    """Give each token topic k in proportion to `(restaurant's count of k + prior[k]) * word likelihood`.

    `tokens`, shape (tokens,), holds word ids aligned with `restaurants.topics`, which is updated in place.
    `prior` has shape (restaurants, slots), and `alpha` is the sum of a row. A positive `gamma` means that
    the prior is alpha * beta with a remainder. With `authors`, the restaurants are documents, `prior` has a
    row per authorship, and each token's author is sampled jointly with its topic.

    Returns False in mid-sweep if too few slots are free: grow the arrays and call again with the same
    `lanes.indices`.
    """
    indices, topics = get_pointer(lanes.indices, 0), get_pointer(restaurants.topics, 0)
    inverse = get_pointer(words.inverse, 0)
    width, n_free = scan_topic_slots(prior.base, words.totals)
    n_slots = len(prior.base)
    for lane in range(LANES):
        for k in range(0, n_slots, SIMD_WIDTH):
            store(lanes.rows, lane * n_slots + k, 0)
            store(lanes.counts, lane * n_slots + k, 0)
        if indices[CURSOR + lane] < indices[END + lane]:
            _load_restaurant(lanes, authors, lane, restaurants, prior, n_slots)
    n_rejected = 0  # the rejected tokens' lanes stay at the start of the LANE array
    while n_rejected or gamma == 0 or n_free >= 2 * LANES:
        only_lane = indices[LANE + n_rejected - 1] if n_rejected else -1
        first_lane = indices[LANE]
        size = _remove_block(lanes, authors, words, tokens, restaurants, prior, only_lane, width)
        if size == 0:
            lanes.indices[:] = 0
            return True
        proposal_weight, target_weight, min_topic = 1.0, 1.0, 1
        for b in range(size):
            draw = _get_pending_draw(lanes, authors, b, alpha)
            cumulative, bits = draw.cumulative_weights, random_bits(rng)
            draw_width = word_kernels.compute_cumulative_weights(
                words, draw.row, draw.word, width, cumulative
            )
            indices[WIDTH + b], indices[BITS + b] = draw_width, bits
            enqueue_draw(lanes.queue, b, cumulative, draw_width, bound_smoothing_mass(words, draw), bits)
        select_columns(lanes.queue, get_pointer(indices, NEW))
        for b in range(size):
            draw = _get_pending_draw(lanes, authors, b, alpha)
            topic = word_kernels.finish_draw(words, draw, indices[NEW + b], width, rng)
            if authors is not None:
                lane = indices[LANE + b]
                topic = sample_author(authors, lane, words, draw, indices[CURSOR + lane], topic, rng)
            indices[NEW + b] = topic
            proposal_weight *= inverse[topic]
            min_topic = min(min_topic, topic)
        if gamma > 0 and min_topic == REMAINDER:
            n_free -= _assign_new_topics(lanes, words, prior, gamma, size, rng)
            for b in range(size):
                width = max(width, round_up_to_simd_width(indices[NEW + b] + 1))
        for b in range(size):
            lane, topic = indices[LANE + b], indices[NEW + b]
            target_weight *= inverse[topic]
            _update_counts(lanes, authors, words, lane, indices[WORD + b], topic, 1)
            topics[indices[CURSOR + lane]] = topic
            indices[CURSOR + lane] += 1
        if n_rejected:
            indices[LANE], n_rejected = first_lane, n_rejected - 1
        elif random_uniform(rng) * proposal_weight > target_weight:
            n_rejected = size
            for b in range(size):
                lane = indices[LANE + b]
                indices[CURSOR + lane] -= 1
                topics[indices[CURSOR + lane]] = indices[OLD + b]
                _update_counts(lanes, authors, words, lane, indices[WORD + b], indices[NEW + b], -1)
                if authors is not None:
                    authors.authorships[indices[CURSOR + lane]] = authors.old_authorships[lane]
                _update_counts(lanes, authors, words, lane, indices[WORD + b], indices[OLD + b], 1)
    return False


@jit_kernel
def predict_tokens(
    words: TopicWordCounts,
    tokens: np.ndarray,
    offsets: np.ndarray,
    distributions: TopicDistributions,
    row: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the probability of each held-out token to `out`.

    `tokens` and `out` have shape (held-out tokens,), `offsets` (documents + 1,), `distributions`
    (documents, slots) and the buffer `row` (slots,).
    """
    width, _ = scan_topic_slots(distributions.base, words.totals)
    for d in range(len(offsets) - 1):
        first, end = offsets[d], offsets[d + 1]
        if first < end:
            fill_distribution(row, distributions, d, width)
            word_kernels.predict_words(words, row, tokens[first:end], width, out[first:end])
