"""Allocation of a sampled state's tokens to consensus topics: the E-step of their factorisation."""

from typing import NamedTuple

import numpy as np

from topicchains.kernels.allocation import AllocationArrays, allocate_tokens
from topicchains.kernels.simd import round_up_to_simd_width

# These floors let a count recover from zero, and with SCALE keep every product a normal float32.
MIN_COUNT, MIN_WEIGHT, SCALE = 1e-4, 1e-6, 1e3
CHUNK_TOKENS = 2**21  # float32 sums are moved to float64 this often


class Passages(NamedTuple):
    """Passage `d` is `words[offsets[d]:offsets[d + 1]]`. A document that is not divided is one passage."""

    words: np.ndarray
    offsets: np.ndarray
    n_words: int


class Factors(NamedTuple):
    """Expected tokens of each consensus topic, by passage and by word."""

    passages: np.ndarray  # (n_passages, n_topics)
    words: np.ndarray  # (n_words, n_topics)


class TokenAllocator:
    """Divides tokens among consensus topics in proportion to p(k | j) p(passage | k) p(word | k)."""

    def __init__(self, passages: Passages, factors: Factors) -> None:
        self._words = np.require(passages.words, np.int32, ["C", "W"])
        self._offsets = np.require(passages.offsets, np.int64, ["C", "W"])
        self.sizes = factors.words.sum(axis=0)
        self._scales = SCALE / (self.sizes + 1 + MIN_COUNT * passages.n_words)
        self._passage_factors = _pad_columns(factors.passages + MIN_COUNT)
        self._word_factors = _pad_columns((factors.words + MIN_COUNT) * self._scales)

    def allocate_state(
        self, assignments: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, Factors]:
        """Allocate every token of one state.

        Parameters
        ----------
        assignments : ndarray of shape (n_tokens,)
            The sampled topic j of each token.
        weights : ndarray of shape (n_sampled_topics, n_topics), optional
            Row j is proportional to p(k | j). By default it is proportional to the consensus topics' sizes.

        Returns
        -------
        weights : ndarray of shape (n_sampled_topics, n_topics)
            Tokens of each sampled topic in each consensus topic.
        counts : Factors
        """
        if weights is None:
            weights = np.tile(self.sizes, (int(assignments.max()) + 1, 1))
        probabilities = weights / weights.sum(axis=1, keepdims=True).clip(MIN_COUNT)
        topic_factors = _pad_columns((probabilities + MIN_WEIGHT) * self._scales)
        assignments = np.require(assignments, requirements=["C", "W"])
        passage_counts, products = np.zeros_like(self._passage_factors), np.empty_like(topic_factors[0])
        topic_totals, word_totals = np.zeros(topic_factors.shape), np.zeros(self._word_factors.shape)
        starts = np.flatnonzero(np.diff(self._offsets[:-1] // CHUNK_TOKENS, prepend=-1))
        for start, end in zip(starts, [*starts[1:], len(passage_counts)], strict=True):
            factors = AllocationArrays(topic_factors, self._passage_factors[start:end], self._word_factors)
            counts = AllocationArrays(
                np.zeros_like(topic_factors), passage_counts[start:end], np.zeros_like(self._word_factors)
            )
            offsets = self._offsets[start : end + 1]
            allocate_tokens(self._words, offsets, assignments, factors, counts, products)
            topic_totals += counts.topics
            word_totals += counts.words
        columns = np.s_[:, : len(self.sizes)]
        return topic_totals[columns], Factors(passage_counts[columns], word_totals[columns])


def _pad_columns(values: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(values), round_up_to_simd_width(values.shape[1])), np.float32)
    padded[:, : values.shape[1]] = values
    return padded
