"""Match topics across chains, to find those that do not depend on the seed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MIN_MATCH_COSINE = 0.7  # from this similarity up, two chains have found the same topic
REPRODUCIBLE_COSINE = 0.9  # from this similarity up, a topic is reproducible
MIN_TOPIC_TOKENS = 10
MIN_TOPIC_SHARE = 0.001
MAX_BLOCK_CELLS = 2**25  # cosines held in memory at once


@dataclass(frozen=True)
class TopicMatches:
    """The reference chain's topics, and the topic paired with each of them in every chain.

    Attributes
    ----------
    reference : int
        Index of the reference chain.
    sizes : ndarray of shape (n_topics,)
        Tokens in each of its topics.
    partners : ndarray of shape (n_chains, n_topics)
        The paired topic's number in its own chain, or -1 if there is none.
    similarity : ndarray of shape (n_chains, n_topics)
        Cosine between the word counts of a topic and its partner, from 0 to 1.
    """

    reference: int
    sizes: np.ndarray
    partners: np.ndarray
    similarity: np.ndarray

    @property
    def n_chains(self) -> int:
        """Number of chains, including the reference."""
        return len(self.partners)

    @property
    def shares(self) -> np.ndarray:
        """Each topic's fraction of the tokens, shape (n_topics,)."""
        return self.sizes / self.sizes.sum()

    @property
    def stability(self) -> np.ndarray:
        """Mean similarity to the partners in the other chains, shape (n_topics,); NaN with one chain."""
        if self.n_chains == 1:
            return np.full(len(self.sizes), np.nan)
        return np.delete(self.similarity, self.reference, axis=0).mean(axis=0)

    @property
    def found_in(self) -> np.ndarray:
        """Number of chains that have each topic, including the reference, shape (n_topics,)."""
        return (self.similarity >= MIN_MATCH_COSINE).sum(axis=0)

    @property
    def stable(self) -> np.ndarray:
        """Whether every one of at least two chains has the topic, shape (n_topics,)."""
        return (self.found_in == self.n_chains) & (self.n_chains > 1)

    @property
    def large(self) -> np.ndarray:
        """Whether a topic has 10 tokens, and 0.1% of all tokens or the average share; shape (n_topics,)."""
        min_share = min(MIN_TOPIC_SHARE, 1 / np.count_nonzero(self.sizes))
        return (self.sizes >= MIN_TOPIC_TOKENS) & (self.shares >= min_share)

    @property
    def leading(self) -> np.ndarray:
        """Numbers of the large, stable topics, largest first; with one chain, of the large topics."""
        topics = np.flatnonzero(self.large & (self.stable | (self.n_chains == 1)))
        return topics[np.argsort(-self.sizes[topics], kind="stable")]

    @property
    def reading_order(self) -> np.ndarray:
        """Numbers of all topics, shape (n_topics,): the `leading` ones, then the others by size."""
        return np.lexsort((-self.sizes, ~np.isin(np.arange(len(self.sizes)), self.leading)))

    @property
    def coverage(self) -> float:
        """The `leading` topics' fraction of the tokens."""
        return float(self.shares[self.leading].sum())


def match_topics(word_counts: Sequence[csr_array], reference: int = 0) -> TopicMatches:
    """Pair each chain's topics one to one with the reference chain's, maximising the total cosine.

    The pairing is optimal while the product of two chains' non-empty topic counts is at most
    `MAX_BLOCK_CELLS`. Beyond that it is optimal within each block of reference topics, largest first.

    Parameters
    ----------
    word_counts : sequence of csr_array of shape (n_topics, n_words)
        One matrix per chain; `n_topics` may differ between chains.
    reference : int, default 0
        Index of the chain whose topics are described.

    Returns
    -------
    TopicMatches
    """
    sizes = word_counts[reference].sum(axis=1)
    partners = np.tile(np.arange(len(sizes)), (len(word_counts), 1))
    similarity = np.ones(partners.shape)
    for chain, counts in enumerate(word_counts):
        if chain != reference:
            partners[chain], similarity[chain] = _pair_topics(word_counts[reference], counts)
    return TopicMatches(reference, sizes, partners, similarity)


def _pair_topics(reference: csr_array, other: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return each `reference` topic's partner in `other` (-1 for none) and their cosine."""
    from scipy.optimize import linear_sum_assignment

    sizes, candidates = reference.sum(axis=1), np.flatnonzero(other.sum(axis=1))
    topics = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    reference, other = normalize_rows(reference), normalize_rows(other)
    partners, similarity = np.full(len(sizes), -1), np.zeros(len(sizes))
    block_size = max(MAX_BLOCK_CELLS // len(candidates), 1)
    # The first pass keeps only close pairs, so that a weak pair cannot take a later block's partner.
    for min_cosine in (MIN_MATCH_COSINE, 0) if len(topics) > block_size else (0,):
        unpaired = topics[partners[topics] < 0]
        for start in range(0, len(unpaired), block_size):
            block, available = unpaired[start : start + block_size], np.setdiff1d(candidates, partners)
            costs = (-reference[block] @ other[available].T).toarray()
            rows, columns = linear_sum_assignment(costs)
            cosines = np.minimum(-costs[rows, columns], 1)
            keep = (cosines > 0) & (cosines >= min_cosine)
            partners[block[rows[keep]]], similarity[block[rows[keep]]] = (
                available[columns[keep]],
                cosines[keep],
            )
    return partners, similarity


def normalize_rows(counts: csr_array) -> csr_array:
    """Return a float64 copy whose non-empty rows have unit Euclidean length."""
    rows = counts.astype(np.float64)
    rows.data /= np.repeat(np.sqrt(rows.power(2).sum(axis=1)), np.diff(rows.indptr))
    return rows
