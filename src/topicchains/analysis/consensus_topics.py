"""Topics pooled over the draws of all chains: their stored form, and what follows from it without numba."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from topicchains.analysis.intervals import compute_draw_interval
from topicchains.sparse import count_pairs

MAX_FACTORIZED_TOPICS = 200  # the factors are dense; a model with more topics has them matched one to one
MIN_MERGED_SHARE = 0.5  # of each of two consensus topics' tokens, in one sampled topic
MAX_BACKGROUND_CONCENTRATION, MIN_TOPICS_WITH_BACKGROUND = 0.6, 10

# The stored datasets. Changing these changes the file format.
_MATRICES = {"word": "word_counts", "passage": "passage_counts", "weight": "weights"}
_ARRAYS = ("state_offsets", "state_chains", "reproducibility", "similarity", "prior")
_SCALARS = ("smoothing", "is_factorized", "requested_count", "has_structure")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ConsensusTopics:
    """Consensus topics. Counts are expected tokens, averaged over the pooled states.

    Attributes
    ----------
    word_counts : csr_array of shape (n_words, n_topics)
    passage_counts : csr_array of shape (n_passages, n_topics)
    weights : csr_array of shape (state_offsets[-1], n_topics)
        Tokens of each sampled topic of each state in each consensus topic.
    state_offsets : ndarray of shape (n_states + 1,)
        The rows of `weights` that belong to each state.
    state_chains : ndarray of shape (n_states,)
        The chain of each state, ascending. A chain's states are in sweep order, and end with its last state.
    reproducibility : ndarray of shape (n_topics,)
        The predicted cosine with the topic's match in a fit with new seeds; NaN with one chain.
    similarity : ndarray of shape (n_chains, n_topics)
        The cosine between a topic and its counts in each chain alone.
    prior : ndarray of shape (n_topics,)
        Dirichlet parameters of a new document's topic proportions.
    smoothing : float
    is_factorized : bool
        False if the chains' topics were matched one to one instead.
    requested_count : int
        The number of topics that the user requested, or 0.
    has_structure : bool
        Whether words co-occur more than in shuffled text. If not, `reproducibility` is 0.
    """

    word_counts: csr_array
    passage_counts: csr_array
    weights: csr_array
    state_offsets: np.ndarray
    state_chains: np.ndarray
    reproducibility: np.ndarray
    similarity: np.ndarray
    prior: np.ndarray
    smoothing: float
    is_factorized: bool
    requested_count: int
    has_structure: bool

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays to store."""
        arrays = {name: np.asarray(getattr(self, name)) for name in (*_ARRAYS, *_SCALARS)}
        for prefix, name in _MATRICES.items():
            matrix = getattr(self, name).sorted_indices()
            arrays[f"{prefix}_offsets"] = matrix.indptr.astype(np.int64)
            arrays[f"{prefix}_topics"] = matrix.indices.astype(np.min_scalar_type(self.n_topics))
            arrays[f"{prefix}_counts"] = matrix.data.astype(np.float32)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """Invert `to_arrays`."""
        values: dict[str, Any] = {name: arrays[name] for name in _ARRAYS}
        for prefix, name in _MATRICES.items():
            offsets, topics, counts = (arrays[f"{prefix}_{part}"] for part in ("offsets", "topics", "counts"))
            shape = (len(offsets) - 1, len(arrays["prior"]))
            values[name] = csr_array((counts.astype(np.float64), topics.astype(np.int32), offsets), shape)
        return cls(**values, **{name: arrays[name].item() for name in _SCALARS})

    @property
    def n_topics(self) -> int:
        """Number of topics."""
        return len(self.prior)

    @cached_property
    def sizes(self) -> np.ndarray:
        """Tokens in each topic, shape (n_topics,)."""
        return self.word_counts.sum(axis=0)

    def get_state_weights(self, state: int) -> csr_array:
        """Return the rows of `weights` of one state, shape (n_sampled_topics, n_topics)."""
        return self.weights[self.state_offsets[state] : self.state_offsets[state + 1]]

    def get_chain_weights(self, chain: int) -> csr_array:
        """Return the rows of `weights` of a chain's last state, whose topics `Fit.chain` shows."""
        return self.get_state_weights(int(np.searchsorted(self.state_chains, chain, side="right")) - 1)

    def compute_share_interval(self, probability: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the ends of a central interval for each topic's share of the tokens, over all states."""
        tokens = np.array([self.get_state_weights(s).sum(axis=0) for s in range(len(self.state_chains))])
        shares = tokens / tokens.sum(axis=1, keepdims=True)
        return compute_draw_interval(self.sizes / self.sizes.sum(), shares, probability)

    def find_chain_merges(self) -> list[dict[int, int]]:
        """Return, for each topic, the number of chains that hold it in one topic with each other topic."""
        merges: list[dict[int, int]] = [{} for _ in range(self.n_topics)]
        for chain in range(len(self.similarity)):
            weights = self.get_chain_weights(chain).copy()
            weights.data = 1.0 * (weights.data > MIN_MERGED_SHARE * weights.sum(axis=0)[weights.indices])
            for topic, other in zip(*(weights.T @ weights).nonzero(), strict=True):
                if topic != other:
                    merges[topic][int(other)] = merges[topic].get(int(other), 0) + 1
        return merges

    @cached_property
    def is_background(self) -> np.ndarray:
        """Whether a topic is spread over passages far more evenly than the median one; shape (n_topics,)."""
        counts, shares = self.passage_counts.tocoo(), self.sizes / self.sizes.sum()
        if np.count_nonzero(shares) < MIN_TOPICS_WITH_BACKGROUND:
            return np.zeros(self.n_topics, bool)
        # The divergence of the topic's passages from all passages, over its maximum for that share.
        with np.errstate(divide="ignore", invalid="ignore"):
            log_lifts = np.log(counts.data / (counts.sum(axis=1)[counts.row] * shares[counts.col]))
            divergences = np.bincount(counts.col, counts.data * log_lifts, self.n_topics) / self.sizes
            concentration = divergences / -np.log(shares)
        is_even = concentration < MAX_BACKGROUND_CONCENTRATION * np.nanmedian(concentration)
        return is_even & (shares * self.n_topics > 1)

    def combine_topics(self, groups: Sequence[Sequence[int]]) -> Self:
        """Return topics that are the sums of these `groups` of topics, with token-weighted mean scores."""
        indicator = make_group_indicator(groups, self.n_topics)
        weights = self.sizes + 1e-12

        def average(scores: np.ndarray) -> np.ndarray:
            return (scores * weights) @ indicator / (weights @ indicator)

        return replace(
            self,
            **{name: getattr(self, name) @ indicator for name in (*_MATRICES.values(), "prior")},
            reproducibility=average(self.reproducibility),
            similarity=average(self.similarity),
        )


def estimate_pooling_bytes(
    token_count: int, row_count: int, chain_count: int, topic_count: int | None
) -> int:
    """Estimate the peak memory of pooling. `row_count` is the number of passages plus the vocabulary size."""
    is_matched = topic_count and topic_count > MAX_FACTORIZED_TOPICS
    row_bytes = 0 if is_matched else 1000 + 48 * (topic_count or 30)  # the spectral start, and the factors
    return (40 + 4 * chain_count) * token_count + row_bytes * row_count


def make_group_indicator(groups: Sequence[Sequence[int]], n_topics: int) -> csr_array:
    """Return a matrix of shape (n_topics, n_groups) with 1 where a group has a topic."""
    columns = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return count_pairs(np.concatenate(groups), columns, (n_topics, len(groups)))
