"""One partition of the documents that summarises the draws of all chains.

The partition maximises the posterior expected adjusted Rand index, in the form that needs only the
co-clustering probabilities. Every sum over pairs of documents comes from contingency tables between the
partition and the draws, so no documents-by-documents matrix is ever formed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from topicchains.errors import InputError
from topicchains.sparse import find_row_argmax

MAX_PAIRS = 10**8
_TARGET_LABEL_COUNT = 2_000_000  # draws are thinned to about this many labels...
_MIN_DRAWS = 32  # ...but to no fewer draws than this
_START_COUNT = 8
_MAX_ROUNDS = 30
_TOLERANCE = 1e-4  # the search ends when a round gains less agreement

DocumentSelection = np.ndarray | list[int] | slice | None


@dataclass(frozen=True)
class ConsensusClusters:
    """A consensus partition of the documents, and its posterior support.

    Attributes
    ----------
    labels : ndarray of shape (n_documents,)
        Each document's cluster, numbered from 0 by size.
    agreement : float
        Expected adjusted Rand index between `labels` and a draw.
    support : ndarray of shape (n_documents,)
        A document's mean co-clustering probability with the other members of its cluster. For a
        singleton, its probability of being a singleton.
    """

    labels: np.ndarray
    agreement: float
    support: np.ndarray


def compute_co_clustering(
    draws: np.ndarray, rows: DocumentSelection = None, columns: DocumentSelection = None
) -> np.ndarray:
    """Compute the fraction of draws in which two documents share a cluster.

    Parameters
    ----------
    draws : ndarray of shape (n_chains, n_draws, n_documents)
        Cluster labels.
    rows, columns : array-like of int or slice, optional
        Document indices; all documents by default.

    Returns
    -------
    ndarray of shape (n_rows, n_columns)

    Raises
    ------
    InputError
        If the result would have more than `MAX_PAIRS` values.
    """
    n_chains, n_draws, n_documents = draws.shape
    left, right = (
        np.atleast_1d(np.arange(n_documents)[slice(None) if selection is None else selection])
        for selection in (rows, columns)
    )
    if len(left) * len(right) > MAX_PAIRS:
        raise InputError(
            f"co-clustering of {len(left):,} by {len(right):,} documents exceeds the limit of "
            f"{MAX_PAIRS:,} pairs; ask for some of the rows or columns"
        )
    co_clustered = np.zeros((len(left), len(right)), np.int32)
    for index in np.ndindex(n_chains, n_draws):
        labels = draws[index]
        co_clustered += labels[left, None] == labels[right]
    return co_clustered / (n_chains * n_draws)


def find_consensus_clusters(draws: np.ndarray) -> ConsensusClusters:
    """Find a consensus by local search: start from the best of a few draws, move documents, merge clusters.

    Parameters
    ----------
    draws : ndarray of shape (n_chains, n_draws, n_documents)
        Cluster labels.

    Returns
    -------
    ConsensusClusters
    """
    n_chains, n_draws, n_documents = draws.shape
    draw_indices = _space_evenly(n_chains * n_draws, max(_MIN_DRAWS, _TARGET_LABEL_COUNT // n_documents))
    partitions = [_compact_labels(draws[divmod(int(index), n_draws)]) for index in draw_indices]
    posterior = _Posterior(partitions)
    starts = (partitions[index] for index in _space_evenly(len(partitions), _START_COUNT))
    best = max(map(posterior.evaluate_partition, starts), key=lambda partition: partition.agreement)
    for _ in range(_MAX_ROUNDS):
        previous_agreement = best.agreement
        best = posterior.improve_partition(best, posterior.memberships, np.arange(n_documents))
        best = posterior.improve_partition(best, best.overlaps, best.labels)
        if best.agreement < previous_agreement + _TOLERANCE:
            break
    ranks = np.argsort(np.argsort(-np.bincount(best.labels), kind="stable"))
    return ConsensusClusters(ranks[best.labels], best.agreement, posterior.compute_support(best))


@dataclass(frozen=True)
class _Partition:
    labels: np.ndarray
    overlaps: csr_array  # (its clusters, every draw's clusters): documents in both
    agreement: float

    @cached_property
    def by_draw_cluster(self) -> csr_array:
        """`overlaps` transposed. Its rows are short and sorted, so element lookup is fast."""
        return csr_array(self.overlaps.T)


class _Posterior:
    def __init__(self, partitions: list[np.ndarray]) -> None:
        self.n_draws, n_documents = len(partitions), len(partitions[0])
        starts = np.cumsum([0] + [labels.max() + 1 for labels in partitions])
        clusters = (np.stack(partitions, axis=1) + starts[:-1]).ravel()
        offsets = np.arange(n_documents + 1) * self.n_draws
        # (documents, every draw's clusters)
        self.memberships = csr_array((np.ones(len(clusters)), clusters, offsets), (n_documents, starts[-1]))
        self.cluster_sizes = np.bincount(clusters)
        self.expected_pairs = _sum_pairs(self.cluster_sizes) / self.n_draws
        self.pair_probability = self.expected_pairs / max(_sum_pairs(np.array([n_documents])), 1)

    def evaluate_partition(self, labels: np.ndarray) -> _Partition:
        labels = _compact_labels(labels)
        overlaps = csr_array(_make_indicator_matrix(labels).T) @ self.memberships
        joined_pairs = _sum_pairs(np.bincount(labels))
        expected_by_chance = joined_pairs * self.pair_probability
        max_excess = (joined_pairs + self.expected_pairs) / 2 - expected_by_chance
        shared_pairs = _sum_pairs(overlaps.data) / self.n_draws
        agreement = (shared_pairs - expected_by_chance) / max_excess if max_excess > 0 else 1.0
        return _Partition(labels, overlaps, agreement)

    def improve_partition(
        self, current: _Partition, units: csr_array, unit_indices: np.ndarray
    ) -> _Partition:
        """Move units (documents or whole clusters) at once; if agreement falls, retry with the best moves."""
        sources = np.zeros(units.shape[0], int)
        sources[unit_indices] = current.labels
        targets, gains = self._propose_moves(current, units, sources, np.bincount(unit_indices))
        moving_units = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 1e-9)]
        while len(moving_units):
            moved = sources.copy()
            moved[moving_units] = targets[moving_units]
            proposal = self.evaluate_partition(moved[unit_indices])
            if proposal.agreement > current.agreement:
                return proposal
            moving_units = moving_units[: (len(moving_units) + 2) // 4]
        return current

    def _propose_moves(
        self, current: _Partition, units: csr_array, sources: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each unit's target cluster, and its gain if no other unit moves."""
        # Agreement rises exactly when the pairs that a move joins are on average likelier than this.
        threshold = self.pair_probability + current.agreement * (0.5 - self.pair_probability)
        sizes = np.bincount(current.labels)

        # Each draw's cluster votes for its best match; a unit's candidate has the most votes but its source.
        affinities = current.by_draw_cluster.copy()
        affinities.data -= threshold * sizes[affinities.indices]
        votes = units @ _make_indicator_matrix(find_row_argmax(affinities), len(sizes))
        votes.data[votes.indices == np.repeat(sources, np.diff(votes.indptr))] = 0
        candidates = find_row_argmax(votes)

        own_pairs = np.add.reduceat(units.data**2, units.indptr[:-1]) / self.n_draws - threshold * weights**2
        source_scores, join_scores = (
            self._sum_co_clustering(current, units, clusters) - threshold * weights * sizes[clusters]
            for clusters in (sources, candidates)
        )
        stay_scores = source_scores - own_pairs
        # Two clusters that choose each other would only swap labels, so the smaller one moves.
        ranks = sizes * len(sizes) - np.arange(len(sizes))
        is_whole_cluster = weights == sizes[sources]
        swapping = is_whole_cluster & (ranks[candidates] < ranks[sources]) & (weights >= sizes[candidates])
        join_scores[(candidates == sources) | swapping] = 0
        new_clusters = len(sizes) + np.arange(len(sources))
        return np.where(join_scores > 0, candidates, new_clusters), np.maximum(join_scores, 0) - stay_scores

    def _sum_co_clustering(self, current: _Partition, units: csr_array, clusters: np.ndarray) -> np.ndarray:
        """Sum the co-clustering probabilities between each unit's documents and its entry of `clusters`."""
        overlap_counts = current.by_draw_cluster[units.indices, np.repeat(clusters, np.diff(units.indptr))]
        return np.add.reduceat(overlap_counts * units.data, units.indptr[:-1]) / self.n_draws

    def compute_support(self, partition: _Partition) -> np.ndarray:
        other_member_counts = np.bincount(partition.labels)[partition.labels] - 1
        totals = self._sum_co_clustering(partition, self.memberships, partition.labels) - 1
        singleton_support = self.memberships @ (self.cluster_sizes == 1) / self.n_draws
        return np.where(other_member_counts, totals / np.maximum(other_member_counts, 1), singleton_support)


def _space_evenly(n: int, maximum: int) -> np.ndarray:
    return np.linspace(0, n - 1, min(n, maximum)).round().astype(int)


def _compact_labels(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _sum_pairs(sizes: np.ndarray) -> float:
    """Return the number of unordered pairs within groups of these `sizes`."""
    return float((sizes * (sizes - 1.0)).sum() / 2)


def _make_indicator_matrix(labels: np.ndarray, n_labels: int | None = None) -> csr_array:
    shape = (len(labels), n_labels or labels.max() + 1)
    return csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)), shape)
