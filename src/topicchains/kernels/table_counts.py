"""Seating customers at tables, which are the customers of the Chinese restaurant franchise's next level."""

from typing import NamedTuple

import numpy as np

from topicchains.kernels import distributions
from topicchains.kernels.distributions import Groups, TopicDistributions, fill_distribution
from topicchains.kernels.jit import jit_inline, jit_kernel
from topicchains.kernels.products import ScaledProducts, multiply_products, sample_products, set_products
from topicchains.kernels.random import random_integer, random_uniform
from topicchains.kernels.simd import get_pointer, round_up_to_simd_width
from topicchains.kernels.stick_breaking import REMAINDER, break_stick, scan_topic_slots
from topicchains.kernels.topic_word_counts import TopicWordCounts, copy_word_counts, update_word_counts


@jit_kernel
def sample_tables(
    customers: Groups,
    prior: TopicDistributions,
    row: np.ndarray,
    occurrences: np.ndarray,
    tables: Groups,
    rng: np.ndarray,
) -> None:
    """Write each group's tables to `tables`, whose capacity must be customers + 1.

    After n customers of topic k, the next opens a table with probability `prior[k] / (prior[k] + n)`
    (Schaefer 3.2.3). `row` (float32) and `occurrences` (zero on entry) are buffers of shape (slots,).
    """
    n, table_topics, topics = 0, get_pointer(tables.topics, 0), get_pointer(customers.topics, 0)
    for g in range(len(customers.offsets) - 1):
        tables.offsets[g], first = n, customers.offsets[g]
        if g == 0 or len(prior.links.targets):
            fill_distribution(row, prior, g, len(row))
        for i in range(first, customers.offsets[g + 1]):
            topic = table_topics[n] = topics[i]
            n_earlier = distributions.increment_occurrence_count(occurrences, topic, first)
            n += random_uniform(rng) * (row[topic] + n_earlier) <= row[topic]
    tables.offsets[-1] = n


class SeatingWorkspace(NamedTuple):
    """Buffers for one restaurant. A table is identified by the index of its first token."""

    by_topic: np.ndarray  # (restaurant size,) token indices, sorted by topic
    table: np.ndarray  # (restaurant size,) each token's table
    next_token: np.ndarray  # (restaurant size,) the next token at the same table, or 0
    starts: np.ndarray  # (slots,) each topic's offset in by_topic
    occurrences: np.ndarray  # (slots,)
    repeats: np.ndarray  # (words,) occurrences at the current table
    prior: np.ndarray  # (slots,)
    word_row: np.ndarray  # (slots,)
    products: ScaledProducts


@jit_inline
def _seat_tokens(seating: SeatingWorkspace, topics: np.ndarray, rng: np.ndarray) -> None:
    """Sample a seating: joining a uniform earlier token of the topic weights each table by its size."""
    occurrences, starts, offset = seating.occurrences, seating.starts, 0
    for topic in topics:
        occurrences[topic] += 1
        starts[topic] = -1
    for i, topic in enumerate(topics):
        if starts[topic] < 0:
            starts[topic] = offset
            offset += occurrences[topic]
            occurrences[topic] = 0
        seating.table[i], seating.next_token[i] = i, 0
        if random_uniform(rng) * (seating.prior[topic] + occurrences[topic]) > seating.prior[topic]:
            table = seating.table[seating.by_topic[starts[topic] + random_integer(rng, occurrences[topic])]]
            seating.table[i] = table
            seating.next_token[i], seating.next_token[table] = seating.next_token[table], i
        seating.by_topic[starts[topic] + occurrences[topic]] = i
        occurrences[topic] += 1
    for topic in topics:
        occurrences[topic] = 0


@jit_kernel
def sample_table_topics(
    words: TopicWordCounts,
    tokens: np.ndarray,
    restaurants: Groups,
    prior: TopicDistributions,
    gamma: float,
    seating: SeatingWorkspace,
    resume_index: int,
    rng: np.ndarray,
) -> int:
    """Seat each restaurant's tokens, then give each table topic k in proportion to `prior[k]` times the joint
    likelihood of its words in k (Schaefer 3.2.2). Tables of one token are left to the token sweep.

    `tokens`, shape (tokens,), holds word ids aligned with `restaurants.topics`. Returns 0 on completion.
    If no slot is free it returns the `resume_index` for another call with more slots.
    """
    width, n_free = scan_topic_slots(prior.base, words.totals)
    members = seating.by_topic
    for r in range(len(restaurants.offsets) - 1):
        first, end = restaurants.offsets[r], restaurants.offsets[r + 1]
        if end < resume_index:
            continue
        topics, own_words = restaurants.topics[first:end], tokens[first:end]
        fill_distribution(seating.prior, prior, r, width)
        if first >= resume_index:
            _seat_tokens(seating, topics, rng)
        for table in range(max(resume_index - 1 - first, 0), len(topics)):
            if seating.table[table] != table or seating.next_token[table] == 0:
                continue
            if gamma > 0 and n_free == 0:
                return first + table + 1
            size, i = 0, table
            while size == 0 or i:
                update_word_counts(words, own_words[i], topics[i], -1)
                members[size] = i
                size, i = size + 1, seating.next_token[i]
            set_products(seating.products, seating.prior, width)
            for j in range(size):
                word = own_words[members[j]]
                copy_word_counts(words, word, seating.word_row, width)
                numerator, denominator = words.smoothing + seating.repeats[word], words.smoothing_sum + j
                multiply_products(
                    seating.products, seating.word_row, numerator, words.totals, denominator, width
                )
                seating.repeats[word] += 1
            topic = sample_products(seating.products, width, rng)
            if gamma > 0 and topic == REMAINDER:
                topic = break_stick(prior.base, words.totals, gamma, rng)
                width, n_free = max(width, round_up_to_simd_width(topic + 1)), n_free - 1
                fill_distribution(seating.prior, prior, r, width)
            for i in members[:size]:
                topics[i] = topic
                update_word_counts(words, own_words[i], topic, 1)
                seating.repeats[own_words[i]] = 0
    return 0
