"""Steps from one level of a Chinese restaurant franchise to the next: tables, clusters, concentrations."""

import numpy as np

from topicchains.kernels.clusters import ClusterCounts, propose_split_merge, sample_clusters
from topicchains.kernels.distributions import Groups, TopicDistributions
from topicchains.kernels.hyperparameters import ConditionalDensity, RisingFactorials, slice_sample
from topicchains.kernels.products import ScaledProducts
from topicchains.kernels.simd import round_up_to_simd_width
from topicchains.kernels.table_counts import sample_tables
from topicchains.models.priors import MAX_HYPERPARAMETER, MIN_HYPERPARAMETER, Gamma

SPARE_CLUSTERS = 8
NO_FACTORIALS = RisingFactorials(np.ones(1), np.zeros(0, np.int64), np.zeros(0, np.int64))


def make_factorials(sizes: np.ndarray | int, scale: float = 1.0) -> RisingFactorials:
    """Return the product over groups of `rising(scale * x, size)`, as a function of x."""
    if isinstance(sizes, int):
        return RisingFactorials(np.array([scale]), np.array([sizes]), np.array([1]))
    ordered = np.sort(sizes)
    ends = np.flatnonzero(np.concatenate((ordered[1:] != ordered[:-1], [True])))
    multiplicities = ends + 1
    multiplicities[1:] -= ends[:-1] + 1
    return RisingFactorials(np.array([scale]), ordered[ends], multiplicities)


def sample_hyperparameter(
    x: float,
    prior: Gamma,
    n_tables: int,
    denominator: RisingFactorials,
    numerator: RisingFactorials,
    rng: np.ndarray,
) -> float:
    """Update a hyperparameter whose likelihood is `x ** n_tables * numerator / denominator`."""
    density = ConditionalDensity(
        prior.shape + n_tables, prior.rate, numerator, denominator, MIN_HYPERPARAMETER, MAX_HYPERPARAMETER
    )
    step_size = 6 / (1 + n_tables + int(numerator.powers.sum())) ** 0.5  # a few posterior standard deviations
    return slice_sample(x, density, step_size, rng)


def seat_customers(customers: Groups, prior: TopicDistributions, rng: np.ndarray) -> Groups:
    """Sample each group's tables, which are the customers of the level above."""
    n_slots, topics = len(prior.base), customers.topics
    tables = Groups(np.empty_like(customers.offsets), np.empty(len(topics) + 1, topics.dtype))
    sample_tables(customers, prior, np.empty(n_slots, np.float32), np.zeros(n_slots, np.int32), tables, rng)
    return Groups(tables.offsets, tables.topics[: tables.offsets[-1]])


def sample_cluster_assignments(
    documents: Groups,
    clusters: np.ndarray,
    beta: np.ndarray,
    concentration: float,
    tau: float,
    split_merges: int,
    rng: np.ndarray,
) -> np.ndarray:
    """Sample each document's cluster, then propose splits and merges; return clusters numbered by size."""
    prior = np.maximum(concentration * beta, 1e-25)
    occurrences, next_document = np.zeros(len(beta), np.int32), 0
    while next_document < len(clusters):
        capacity = round_up_to_simd_width(int(clusters.max()) + SPARE_CLUSTERS)
        counts = ClusterCounts(
            np.zeros((len(prior), capacity), np.int32), np.zeros(capacity, np.int32), np.zeros(capacity)
        )
        products = ScaledProducts(np.empty(capacity, np.float32), np.empty(capacity, np.float32))
        next_document = sample_clusters(
            documents, clusters, prior, concentration, tau, counts, products, occurrences, next_document, rng
        )
    for _ in range(split_merges * (len(clusters) > 1)):
        propose_split_merge(documents, clusters, prior, concentration, tau, rng)
    return (-np.bincount(clusters)).argsort(kind="stable").argsort()[clusters]
