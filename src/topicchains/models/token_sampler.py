"""The sampler of tokens' and tables' topics, which every model shares."""

import numpy as np

from topicchains.kernels.authors import AuthorSamplerState
from topicchains.kernels.distributions import Groups, TopicDistributions
from topicchains.kernels.products import ScaledProducts
from topicchains.kernels.simd import LANES, SIMD_WIDTH
from topicchains.kernels.table_counts import SeatingWorkspace, sample_table_topics
from topicchains.kernels.token_sampler import BUCKET_COUNT, PENDING, LaneState, sample_tokens
from topicchains.models.arrays import allocate_aligned, offsets_to_lengths
from topicchains.models.topic_state import TopicState


class TokenSampler:
    """Updates a `TopicState` on one thread. It holds buffers only, so a checkpoint stores nothing of it.

    Both methods take these parameters, and return the updated restaurants: their topics are a new array
    only if the slots outgrew their dtype.

    Parameters
    ----------
    restaurants : Groups
        The current topics, grouped by restaurant; updated in place.
    prior : TopicDistributions of shape (restaurants, slots)
    gamma : float, default 0
        If positive, `prior` is a multiple of beta, whose remainder yields new topics with this concentration.
    tokens : ndarray of shape (tokens,), optional
        The word ids, if `restaurants` is not in corpus order.
    """

    def __init__(self, topics: TopicState, rng: np.ndarray) -> None:
        self._topics, self._rng = topics, rng
        self._lanes = self._allocate_lanes(np.zeros(PENDING + 1, np.int64))

    def _allocate_lanes(self, indices: np.ndarray) -> LaneState:
        shape = (LANES, self._topics.n_slots)
        priors, rows, cumulative = allocate_aligned((3, *shape), np.float32)
        queue, buckets = (
            allocate_aligned((LANES + 1, SIMD_WIDTH), np.float32),
            np.zeros(BUCKET_COUNT, np.uint8),
        )
        return LaneState(allocate_aligned(shape, np.int32), priors, rows, cumulative, queue, indices, buckets)

    def _get_lanes(self) -> LaneState:
        """Return buffers that match the current capacity, keeping the cursors of an interrupted sweep."""
        if self._lanes.rows.shape[1] != self._topics.n_slots:
            self._lanes = self._allocate_lanes(self._lanes.indices)
        return self._lanes

    def sample_tokens(
        self,
        restaurants: Groups,
        prior: TopicDistributions,
        alpha: float,
        gamma: float = 0.0,
        tokens: np.ndarray | None = None,
        authors: AuthorSamplerState | None = None,
    ) -> Groups:
        """Sample every token's topic, and with `authors` its author. `alpha` is the sum of a prior row."""
        topics, tokens = self._topics, self._topics.tokens if tokens is None else tokens
        while not sample_tokens(
            topics.word_counts,
            tokens,
            restaurants,
            prior,
            alpha,
            gamma,
            self._get_lanes(),
            authors,
            self._rng,
        ):
            restaurants = topics.grow_during_sweep(restaurants, tokens)
            prior = topics.get_scaled_beta(prior.scales[0])
        return restaurants

    def sample_table_topics(
        self,
        restaurants: Groups,
        prior: TopicDistributions,
        gamma: float = 0,
        tokens: np.ndarray | None = None,
    ) -> Groups:
        """Seat the tokens at tables, and sample the topic of every table with two or more."""
        topics, tokens = self._topics, self._topics.tokens if tokens is None else tokens
        by_topic, table, next_token = np.empty((3, offsets_to_lengths(restaurants.offsets).max()), np.int32)
        repeats, index = np.zeros(len(topics.frequencies), np.int32), 0
        while True:
            starts, occurrences = np.zeros((2, topics.n_slots), np.int32)
            prior_row, word_row, mantissas, exponents = self._get_lanes().rows[:4]
            products = ScaledProducts(mantissas, exponents)
            seating = SeatingWorkspace(
                by_topic, table, next_token, starts, occurrences, repeats, prior_row, word_row, products
            )
            index = sample_table_topics(
                topics.word_counts, tokens, restaurants, prior, float(gamma), seating, index, self._rng
            )
            if not index:
                return restaurants
            restaurants = topics.grow_during_sweep(restaurants, tokens)
            prior = topics.get_scaled_beta(prior.scales[0])
