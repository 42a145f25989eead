"""Log probabilities of a state's discrete variables, which the traced `log_joint` adds to the likelihood."""

import math
from itertools import pairwise

import numpy as np

from topicchains.kernels.distributions import Groups, TopicDistributions
from topicchains.kernels.hyperparameters import RisingFactorials, compute_log_product
from topicchains.models.arrays import concatenate_ranges, offsets_to_lengths
from topicchains.models.distributions import count_topics
from topicchains.models.franchise import make_factorials

CHUNK_TOKENS = 2**16  # bounds the size of the temporary arrays
MIN_PRIOR_WEIGHT = 1e-300


def compute_log_rising(starts: np.ndarray, sizes: np.ndarray) -> float:
    """Return the sum over i of `log rising(starts[i], sizes[i])`; both have shape (factors,)."""
    starts, is_multiple = np.maximum(starts, MIN_PRIOR_WEIGHT), sizes > 1
    counts = sizes[is_multiple].astype(np.int64)
    factorials = RisingFactorials(starts[is_multiple], counts, np.ones_like(counts))
    return float(np.log(starts[sizes == 1]).sum()) + compute_log_product(factorials, 1.0)


def compute_partition_log_prior(sizes: np.ndarray, concentration: float) -> float:
    """Return the log probability of a partition with these block `sizes` in a Chinese restaurant process."""
    sizes = sizes[sizes > 0]
    normalizer = math.lgamma(concentration + sizes.sum()) - math.lgamma(concentration)
    return len(sizes) * math.log(concentration) + sum(map(math.lgamma, sizes.tolist())) - normalizer


def compute_topics_log_prior(restaurants: Groups, means: TopicDistributions, concentration: float) -> float:
    """Return the log probability of the customers' topics, with the topic proportions integrated out.

    Parameters
    ----------
    restaurants : Groups
    means : TopicDistributions of shape (restaurants, slots)
        Restaurant r's topic proportions are Dirichlet(`concentration * means[r]`).
    concentration : float
    """
    offsets, lookup = restaurants.offsets, _DistributionLookup(means)
    total = -compute_log_product(make_factorials(offsets_to_lengths(offsets)), concentration)
    chunk_starts = np.flatnonzero(np.diff(offsets[:-1] // CHUNK_TOKENS, prepend=-1))
    for start, end in pairwise([*chunk_starts, len(offsets) - 1]):
        topics = restaurants.topics[offsets[start] : offsets[end]]
        counts = count_topics(Groups(offsets[start : end + 1] - offsets[start], topics), len(means.base))
        rows = np.repeat(np.arange(start, end), offsets_to_lengths(counts.offsets))
        total += compute_log_rising(concentration * lookup.get_entries(rows, counts.topics), counts.weights)
    return total


class _DistributionLookup:
    """Reads single entries of a `TopicDistributions` without forming its rows."""

    def __init__(self, distributions: TopicDistributions) -> None:
        self._distributions, measures = distributions, distributions.measures
        rows = np.repeat(np.arange(len(measures.offsets) - 1), offsets_to_lengths(measures.offsets))
        keys = rows * len(distributions.base) + measures.topics
        order = np.argsort(keys)
        self._keys, self._weights = keys[order], measures.weights[order]

    def get_entries(self, rows: np.ndarray, topics: np.ndarray) -> np.ndarray:
        base, scales, links, _ = self._distributions
        entries = base.take(topics) * (scales[rows] if len(scales) > 1 else scales[0])
        if not len(self._keys):
            return entries
        link_counts = links.offsets[rows + 1] - links.offsets[rows]
        link_indices = concatenate_ranges(links.offsets[rows], link_counts)
        entry_indices = np.repeat(np.arange(len(rows)), link_counts)
        keys = links.targets[link_indices] * len(base) + topics[entry_indices]
        indices = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        terms = links.weights[link_indices] * self._weights[indices] * (self._keys[indices] == keys)
        return entries + np.bincount(entry_indices, terms, len(rows))
