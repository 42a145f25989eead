"""Gibbs sampling of new documents' topics, with the topic-word distributions held fixed.

A token of word w takes topic k in proportion to `(document's count of k + prior[k]) * likelihood[w, k]`.
The prior term is constant, so it is summed once per word; a draw visits only the document's own topics.
"""

from typing import NamedTuple

import numpy as np

from topicchains.kernels import simd
from topicchains.kernels.jit import jit_inline, jit_kernel
from topicchains.kernels.random import (
    NO_COLUMN,
    random_bits,
    sample_categorical,
    select_column,
    select_in_column,
)
from topicchains.kernels.simd import SIMD_WIDTH, gather, get_pointer, load, splat, store


class SparseCounts(NamedTuple):
    """A CSR matrix with each row's columns in ascending order."""

    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray


class FixedTopics(NamedTuple):
    """`likelihood[w, k] = (words[w, k] + smoothing) * inverse[k]`.

    `words` has shape (words, topics). `inverse` and `prior` are padded with zeros to shape (width,).
    """

    words: SparseCounts
    smoothing: np.float32
    inverse: np.ndarray
    prior: np.ndarray


class FoldInWorkspace(NamedTuple):
    """Buffers for one document. Words that do not fit in `likelihoods` share its last row."""

    likelihoods: np.ndarray  # (rows, width), a row per distinct word of the document
    cumulative_priors: np.ndarray  # (rows, width) cumulative weights of prior * likelihood
    prior_masses: np.ndarray  # (rows,) their totals
    assignments: np.ndarray  # (document length,)
    topics: np.ndarray  # (width,) the topics that have a token, unordered
    counts: np.ndarray  # (width,) aligned with `topics`; zero after the entries in use
    cumulative_weights: np.ndarray  # (width,) aligned with `topics`
    index_by_topic: np.ndarray  # (width,) the index in `topics` plus one, or zero
    rng: np.ndarray


@jit_inline
def _seed_rng(rng: np.ndarray, seed: np.ndarray, documents: SparseCounts, d: int) -> None:
    """Seed from the words of document `d`, so that draws do not depend on its index or on other documents."""
    for i in range(4):
        rng[i] = seed[i]
    for entry in range(documents.offsets[d], documents.offsets[d + 1]):
        rng[0] ^= np.uint64(documents.columns[entry]) << np.uint64(32) | np.uint64(documents.values[entry])
        for _ in range(12):  # the rounds with which SFC64 mixes in a seed
            random_bits(rng)


@jit_inline
def _fill_row(workspace: FoldInWorkspace, row: int, fixed: FixedTopics, word: int) -> None:
    width, words = len(fixed.prior), fixed.words
    likelihood = get_pointer(workspace.likelihoods, row * width)
    cumulative = get_pointer(workspace.cumulative_priors, row * width)
    for k in range(0, width, SIMD_WIDTH):
        store(likelihood, k, load(fixed.inverse, k) * fixed.smoothing)
    for entry in range(words.offsets[word], words.offsets[word + 1]):
        topic = words.columns[entry]
        likelihood[topic] = (np.float32(words.values[entry]) + fixed.smoothing) * fixed.inverse[topic]
    sums = splat(0)
    for k in range(0, width, SIMD_WIDTH):
        sums = sums + load(likelihood, k) * load(fixed.prior, k)
        store(cumulative, k, sums)
    workspace.prior_masses[row] = simd.extract_element(simd.cumulative_sum(sums), SIMD_WIDTH - 1)


@jit_inline
def _remove_token(workspace: FoldInWorkspace, topic: int, n_used: int) -> int:
    """Remove a token of `topic` from the counts; return the number of entries in use."""
    topics, counts = get_pointer(workspace.topics, 0), get_pointer(workspace.counts, 0)
    index_by_topic = get_pointer(workspace.index_by_topic, 0)
    index = index_by_topic[topic] - 1
    counts[index] -= 1
    if counts[index]:
        return n_used
    last = n_used - 1
    topics[index], counts[index] = topics[last], counts[last]
    index_by_topic[topics[last]] = index + 1
    counts[last] = index_by_topic[topic] = 0
    return last


@jit_inline
def _add_token(workspace: FoldInWorkspace, topic: int, n_used: int) -> int:
    index_by_topic = get_pointer(workspace.index_by_topic, 0)
    if not index_by_topic[topic]:
        get_pointer(workspace.topics, 0)[n_used] = topic
        n_used += 1
        index_by_topic[topic] = n_used
    get_pointer(workspace.counts, -1)[index_by_topic[topic]] += 1
    return n_used


@jit_inline
def _sample_topic(workspace: FoldInWorkspace, row: int, n_used: int) -> int:
    width = workspace.likelihoods.shape[1]
    likelihood, sums, end = get_pointer(workspace.likelihoods, row * width), splat(0), 0
    while True:
        sums = sums + load(workspace.counts, end) * gather(likelihood, workspace.topics, end)
        store(workspace.cumulative_weights, end, sums)
        end += SIMD_WIDTH
        if end >= n_used:
            break
    bits, prior_mass = random_bits(workspace.rng), get_pointer(workspace.prior_masses, 0)[row]
    column = select_column(workspace.cumulative_weights, end, prior_mass, bits)
    if column == NO_COLUMN:
        return sample_categorical(get_pointer(workspace.cumulative_priors, row * width), width, workspace.rng)
    return get_pointer(workspace.topics, 0)[select_in_column(workspace.cumulative_weights, end, column, bits)]


@jit_kernel
def fold_in_documents(
    documents: SparseCounts,
    fixed: FixedTopics,
    sweeps: int,
    warmup: int,
    seed: np.ndarray,
    workspace: FoldInWorkspace,
    totals: np.ndarray,
) -> None:
    """Add to `totals[d, k]` document d's count of topic k after each sweep past the warmup.

    `documents` has shape (documents, words), `totals` (documents, width) and `seed`, an SFC64 state, (4,).
    The first sweep starts from zero counts, and samples each token given the preceding ones.
    """
    assignments, shared_row = get_pointer(workspace.assignments, 0), len(workspace.likelihoods) - 1
    for d in range(len(documents.offsets) - 1):
        first, end, n_used = documents.offsets[d], documents.offsets[d + 1], 0
        _seed_rng(workspace.rng, seed, documents, d)
        for sweep in range(sweeps):
            token = 0
            for entry in range(first, end):
                row = min(entry - first, shared_row)
                if sweep == 0 or row == shared_row:
                    _fill_row(workspace, row, fixed, get_pointer(documents.columns, 0)[entry])
                for _ in range(get_pointer(documents.values, 0)[entry]):
                    if sweep:
                        n_used = _remove_token(workspace, assignments[token], n_used)
                    topic = assignments[token] = _sample_topic(workspace, row, n_used)
                    n_used = _add_token(workspace, topic, n_used)
                    token += 1
            if sweep >= warmup:
                for index in range(n_used):
                    totals[d, workspace.topics[index]] += workspace.counts[index]
        for index in range(n_used):
            workspace.counts[index] = workspace.index_by_topic[workspace.topics[index]] = 0
