"""The state that every chain has: each token's topic, the resulting counts, and beta."""

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.kernels.distributions import Groups, TopicDistributions
from topicchains.kernels.hyperparameters import RisingFactorials
from topicchains.kernels.random import sample_dirichlet
from topicchains.kernels.simd import SIMD_WIDTH, round_up_to_simd_width
from topicchains.kernels.stick_breaking import REMAINDER
from topicchains.kernels.token_sampler import predict_tokens
from topicchains.kernels.topic_word_counts import compute_count_histogram
from topicchains.models.arrays import allocate_aligned, count_indices
from topicchains.models.distributions import compute_posterior_mean, repeat_distribution
from topicchains.models.word_counts import build_word_counts, get_sparse_order, select_sparse_words

SPARE_SLOTS = 48
State = dict[str, np.ndarray]


def select_topic_dtype(n_slots: int) -> np.dtype:
    """Return the smallest dtype that the kernels accept for topic indices below `n_slots`."""
    return np.dtype(np.uint16 if n_slots <= 2**16 else np.uint32)


class TopicState:
    """Topic assignments and counts. Topics occupy numbered slots; draws do not depend on how many are spare.

    Attributes
    ----------
    tokens, assignments : ndarray of shape (tokens,)
        Each token's word id and topic slot.
    frequencies, is_sparse : ndarray of shape (words,)
        Each word's token count, and the layout of its topic counts.
    beta : ndarray of shape (slots,)
        The corpus's topic weights.
    word_counts : TopicWordCounts
    """

    def __init__(self, corpus: Corpus, state: State, smoothing: float) -> None:
        self.tokens = np.require(corpus.words, np.int32, ["C", "W"])
        self.frequencies = count_indices(self.tokens, len(corpus.vocabulary))
        self._max_frequency, self.smoothing = int(self.frequencies.max()), smoothing
        self.assignments, self.beta = state["assignments"].copy(), state["beta"]
        self.is_sparse = state.get("listed", select_sparse_words(len(self.beta), self.frequencies))
        self._allocate_buffers(len(self.beta), state)

    def get_state(self) -> State:
        """Return the arrays to store. `assignments` is not a copy."""
        layout = {"listed": self.is_sparse.copy(), **get_sparse_order(self.word_counts)}
        return {"assignments": self.assignments, "beta": self.beta[: self.extent].copy(), **layout}

    @property
    def n_slots(self) -> int:
        return len(self.beta)

    @property
    def extent(self) -> int:
        """One past the last slot in use."""
        return int((self.beta + self.word_counts.totals).nonzero()[0][-1]) + 1

    @property
    def n_occupied(self) -> int:
        """The number of topics with at least one token."""
        return int(np.count_nonzero(self.word_counts.totals))

    def _allocate_buffers(self, n_slots: int, sparse_order: State) -> None:
        n_slots = round_up_to_simd_width(n_slots)
        beta, self.beta = self.beta[:n_slots], allocate_aligned(n_slots, np.float64)
        self.beta[: len(beta)] = beta
        self.assignments = self.assignments.astype(select_topic_dtype(n_slots), copy=False)
        vars(self).pop("word_counts", None)  # the old and new counts would double the peak memory
        self.word_counts = build_word_counts(
            self.tokens, self.assignments, self.frequencies, n_slots, self.is_sparse, sparse_order
        )
        self.set_smoothing(self.smoothing)

    def grow_capacity(self) -> None:
        """Reallocate with more slots."""
        self._allocate_buffers(self.n_slots * 5 // 4 + SPARE_SLOTS, get_sparse_order(self.word_counts))

    def grow_during_sweep(self, restaurants: Groups, tokens: np.ndarray) -> Groups:
        """Grow while the current topics are `restaurants.topics`, aligned with possibly permuted `tokens`.

        Returns the restaurants, whose topics are a copy only if the slots outgrew their dtype.
        """
        corpus_tokens, corpus_assignments = self.tokens, self.assignments
        self.tokens, self.assignments = tokens, restaurants.topics
        self.grow_capacity()
        restaurants, self.tokens = restaurants._replace(topics=self.assignments), corpus_tokens
        if tokens is not corpus_tokens:
            self.assignments = corpus_assignments.astype(self.assignments.dtype, copy=False)
        return restaurants

    def compact_slots(self) -> np.ndarray | None:
        """Between sweeps, renumber the topics if many slots are free; return each old slot's new index."""
        if self.extent <= 1.25 * self.n_occupied + SIMD_WIDTH:
            return None
        keep_mask = self.word_counts.totals > 0
        keep_mask[REMAINDER] = True
        new_slots = (np.cumsum(keep_mask) - 1).astype(self.assignments.dtype)
        self.assignments, self.beta = new_slots[self.assignments], self.beta[keep_mask]
        self._allocate_buffers(len(self.beta) + SPARE_SLOTS, {})
        return new_slots

    def update_layout(self) -> None:
        """Rebuild the counts if another choice of sparse words would sample faster."""
        is_sparse = select_sparse_words(self.extent, self.frequencies, self.word_counts)
        if (is_sparse != self.is_sparse).any():
            self.is_sparse = is_sparse
            self._allocate_buffers(self.n_slots, {})

    def set_smoothing(self, smoothing: float) -> None:
        self.smoothing, total = smoothing, smoothing * len(self.frequencies)
        self.word_counts = self.word_counts._replace(smoothing=smoothing, smoothing_sum=total)
        self.word_counts.inverse[:] = 1 / (self.word_counts.totals.astype(np.float32) + np.float32(total))

    def compute_likelihood_factors(self) -> tuple[RisingFactorials, RisingFactorials]:
        """Return the numerator and denominator of p(words | assignments), as functions of the smoothing."""
        histogram, totals = np.zeros(self._max_frequency + 1, np.int64), self.word_counts.totals
        compute_count_histogram(self.word_counts, self.tokens, self.assignments, histogram)
        counts, totals = histogram.nonzero()[0], totals[totals > 0].astype(np.int64)
        return (
            RisingFactorials(np.ones(1), counts, histogram[counts]),
            RisingFactorials(np.array([float(len(self.frequencies))]), totals, np.ones_like(totals)),
        )

    def get_scaled_beta(self, scale: float) -> TopicDistributions:
        """Return `scale * beta` as the prior of every restaurant."""
        return repeat_distribution(self.beta, scale, self.assignments.dtype)

    def compute_means(self, concentration: float, customers: Groups) -> TopicDistributions:
        """Return each group's posterior mean topic proportions under the prior `concentration * beta`."""
        return compute_posterior_mean(self.get_scaled_beta(1.0), concentration, customers)

    def sample_beta(self, shapes: np.ndarray, rng: np.ndarray) -> None:
        """Sample beta ~ Dirichlet(`shapes`), of shape (slots,)."""
        self.beta[:] = shapes
        sample_dirichlet(self.beta, rng)

    def predict(self, tokens: np.ndarray, offsets: np.ndarray, means: TopicDistributions) -> np.ndarray:
        """Return the probability of each held-out token, given its document's row of `means`."""
        probabilities, row = np.empty(len(tokens)), allocate_aligned(self.n_slots, np.float32)
        tokens, offsets = np.require(tokens, np.int32, ["C", "W"]), np.require(offsets, np.int64, ["C", "W"])
        predict_tokens(self.word_counts, tokens, offsets, means, row, probabilities)
        return probabilities
