"""Building each level's topic distributions from the level above, without dense rows."""

import numpy as np

from topicchains.kernels.distributions import (
    Groups,
    MixtureWeights,
    SparseMeasures,
    TopicDistributions,
    count_group_topics,
)
from topicchains.models.arrays import concatenate_ranges, lengths_to_offsets, offsets_to_lengths

_NO_LINKS = MixtureWeights(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
_NO_MEASURES = {
    np.dtype(dtype): SparseMeasures(np.zeros(1, np.int64), np.zeros(0, dtype), np.zeros(0, np.float32))
    for dtype in (np.uint16, np.uint32)
}


def repeat_distribution(beta: np.ndarray, scale: float, dtype: np.dtype) -> TopicDistributions:
    """Return `scale * beta` for every row; `dtype` is that of topic indices."""
    return TopicDistributions(beta, np.array([scale]), _NO_LINKS, _NO_MEASURES[dtype])


def make_single_links(targets: np.ndarray, weights: np.ndarray | float) -> MixtureWeights:
    """Link row r to `targets[r]` alone."""
    return MixtureWeights(np.arange(len(targets) + 1), targets, np.full(len(targets), weights, np.float64))


def allocate_measures(offsets: np.ndarray, capacity: int, dtype: np.dtype) -> SparseMeasures:
    """Return uninitialised measures with as many rows as `offsets` delimits, and `capacity` entries."""
    return SparseMeasures(np.empty_like(offsets), np.empty(capacity, dtype), np.empty(capacity, np.float32))


def count_topics(groups: Groups, n_slots: int) -> SparseMeasures:
    """Return each group's topic counts, shape (groups, n_slots)."""
    counts = allocate_measures(groups.offsets, len(groups.topics) + 1, groups.topics.dtype)
    count_group_topics(groups, np.zeros(n_slots, np.int32), counts)
    return SparseMeasures(
        counts.offsets, counts.topics[: counts.offsets[-1]], counts.weights[: counts.offsets[-1]]
    )


def compute_posterior_mean(
    prior_mean: TopicDistributions, concentration: float, customers: Groups
) -> TopicDistributions:
    """Return the rows `(group r's counts + concentration * prior_mean[r]) / (its size + concentration)`."""
    counts, prior_measures = count_topics(customers, len(prior_mean.base)), prior_mean.measures
    inverse = 1 / (offsets_to_lengths(customers.offsets) + concentration)
    scales, links = concentration * inverse * prior_mean.scales, prior_mean.links
    own_measures = len(prior_measures.offsets) - 1 + np.arange(len(inverse))
    if not len(links.targets):
        return TopicDistributions(prior_mean.base, scales, make_single_links(own_measures, inverse), counts)
    weights = links.weights * np.repeat(concentration * inverse, offsets_to_lengths(links.offsets))
    return TopicDistributions(
        prior_mean.base,
        scales,
        MixtureWeights(
            links.offsets + np.arange(len(links.offsets)),
            np.insert(links.targets, links.offsets[:-1], own_measures),
            np.insert(weights, links.offsets[:-1], inverse),
        ),
        SparseMeasures(
            np.append(prior_measures.offsets[:-1], prior_measures.offsets[-1] + counts.offsets),
            np.append(prior_measures.topics, counts.topics),
            np.append(prior_measures.weights, counts.weights),
        ),
    )


def mix_distributions(distributions: TopicDistributions, shares: MixtureWeights) -> TopicDistributions:
    """Return the matrix product `shares @ distributions`."""
    links = distributions.links
    lengths = offsets_to_lengths(links.offsets)[shares.targets]
    link_indices = concatenate_ranges(links.offsets[shares.targets], lengths)
    weights = links.weights[link_indices] * np.repeat(shares.weights, lengths)
    return distributions._replace(
        scales=np.add.reduceat(shares.weights * distributions.scales[shares.targets], shares.offsets[:-1]),
        links=MixtureWeights(
            lengths_to_offsets(lengths)[shares.offsets], links.targets[link_indices], weights
        ),
    )
