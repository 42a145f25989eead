"""Sampling documents' clusters, whose topic proportions, DP(concentration, beta), are integrated out.

A document's customers are its tokens in the clustered HDP, and its tables in the multilevel HDP.
`clusters` has shape (documents,), and `prior`, shape (slots,), is `concentration * beta`.
"""

import math
from typing import NamedTuple

import numpy as np

from topicchains.kernels.distributions import Groups, increment_occurrence_count
from topicchains.kernels.jit import jit_allocating, jit_inline, jit_kernel
from topicchains.kernels.products import ScaledProducts, multiply_products, sample_products, set_products
from topicchains.kernels.random import random_integer, random_uniform
from topicchains.kernels.simd import get_pointer, round_up_to_simd_width


class ClusterCounts(NamedTuple):
    """Counts per cluster; all zero when passed to `sample_clusters`."""

    topics: np.ndarray  # (slots, clusters) customers
    totals: np.ndarray  # (clusters,) customers
    sizes: np.ndarray  # (clusters,) documents


@jit_inline
def _update_counts(counts: ClusterCounts, documents: Groups, d: int, cluster: int, change: int) -> None:
    first, end = documents.offsets[d], documents.offsets[d + 1]
    by_topic, n_clusters = get_pointer(counts.topics, cluster), len(counts.sizes)
    for i in range(first, end):
        by_topic[get_pointer(documents.topics, 0)[i] * n_clusters] += change
    get_pointer(counts.totals, cluster)[0] += change * (end - first)
    get_pointer(counts.sizes, cluster)[0] += change


@jit_kernel
def sample_clusters(
    documents: Groups,
    clusters: np.ndarray,
    prior: np.ndarray,
    concentration: float,
    tau: float,
    counts: ClusterCounts,
    products: ScaledProducts,
    occurrences: np.ndarray,
    first_document: int,
    rng: np.ndarray,
) -> int:
    """Give each document cluster c in proportion to c's other documents (tau for a new cluster), times

        prod over k of rising(counts[k, c] + prior[k], own count of k)
        / rising(totals[c] + concentration, own total)

    (Schaefer 3.16), starting at `first_document`. `occurrences` has shape (slots,).
    Returns the index of the next document: less than the document count if `counts` has no free cluster.
    """
    offsets, sizes, width = documents.offsets, counts.sizes, 0
    for d in range(len(clusters)):
        _update_counts(counts, documents, d, clusters[d], 1)
        width = max(width, clusters[d] + 1)
    new_cluster = 0
    for d in range(first_document, len(clusters)):
        while new_cluster < len(sizes) and sizes[new_cluster] > 0:
            new_cluster += 1
        if new_cluster == len(sizes):
            return d
        topics = documents.topics[offsets[d] : offsets[d + 1]]
        _update_counts(counts, documents, d, clusters[d], -1)
        if sizes[clusters[d]] == 0:
            new_cluster = min(new_cluster, clusters[d])
        width = round_up_to_simd_width(max(width, new_cluster + 1))
        sizes[new_cluster] = tau
        set_products(products, sizes, width)
        sizes[new_cluster] = 0
        for j, topic in enumerate(topics):
            numerator = prior[topic] + increment_occurrence_count(occurrences, topic, offsets[d])
            multiply_products(
                products, counts.topics[topic], numerator, counts.totals, concentration + j, width
            )
        clusters[d] = sample_products(products, width, rng)
        _update_counts(counts, documents, d, clusters[d], 1)
    return len(clusters)


LEFT, RIGHT, MERGED = range(3)


@jit_kernel
def _add_document(counts: np.ndarray, topics: np.ndarray, prior: np.ndarray, concentration: float) -> float:
    """Add a document to a cluster, whose total is `counts[-1]`; return its customers' log probability."""
    logarithm, numerator, denominator, total = 0.0, 1.0, 1.0, counts[-1] + concentration
    for j, topic in enumerate(topics):
        numerator *= counts[topic] + prior[topic]
        denominator *= total + j
        counts[topic] += 1
        if numerator < 1e-100 or denominator > 1e100:
            logarithm += math.log(numerator / denominator)
            numerator = denominator = 1.0
    counts[-1] += len(topics)
    return logarithm + math.log(numerator / denominator)


@jit_allocating
def propose_split_merge(
    documents: Groups,
    clusters: np.ndarray,
    prior: np.ndarray,
    concentration: float,
    tau: float,
    rng: np.ndarray,
) -> None:
    """Apply one sequentially allocated split-merge proposal (Dahl and Newcomb 2022) to `clusters`.

    Two random documents anchor two sides, and each other member of their clusters joins a side, in random
    order, as in a Gibbs draw. `log_odds` is log(posterior(split) / (posterior(merged) * proposal(split))).
    """
    offsets, n = documents.offsets, len(clusters)
    first_anchor = random_integer(rng, n)
    second_anchor = (first_anchor + 1 + random_integer(rng, n - 1)) % n
    left, right = clusters[first_anchor], clusters[second_anchor]
    members, n_members = np.empty(n, np.int64), 2
    members[0], members[1] = first_anchor, second_anchor
    for d in range(n):
        if (clusters[d] == left or clusters[d] == right) and d != first_anchor and d != second_anchor:
            index = 2 + random_integer(rng, n_members - 1)
            members[n_members] = members[index]
            members[index] = d
            n_members += 1
    counts = np.zeros((3, len(prior) + 1), np.int32)
    sides, sizes, weights = np.empty(n_members, np.int64), np.zeros(2), np.empty(3)
    log_odds = math.log(tau)
    for i in range(n_members):
        topics = documents.topics[offsets[members[i]] : offsets[members[i] + 1]]
        for side in range(3):
            size = i if side == MERGED else sizes[side]
            weights[side] = _add_document(counts[side], topics, prior, concentration) + math.log(max(size, 1))
        if i < 2:
            sides[i], total = i, weights[i]
        else:
            difference = abs(weights[LEFT] - weights[RIGHT])
            total = max(weights[LEFT], weights[RIGHT]) + math.log1p(math.exp(-difference))
            if left == right:
                sides[i] = random_uniform(rng) < math.exp(weights[RIGHT] - total)
            else:
                sides[i] = clusters[members[i]] == right
        log_odds += total - weights[MERGED]
        sizes[sides[i]] += 1
        rejected_counts = counts[1 - sides[i]]
        rejected_counts[-1] -= len(topics)
        for topic in topics:
            rejected_counts[topic] -= 1
    if math.log(random_uniform(rng)) < (log_odds if left == right else -log_odds):
        label = left
        if left == right:
            for cluster in clusters:
                label = max(label, cluster + 1)
        for i in range(n_members):
            clusters[members[i]] = label if sides[i] == RIGHT else left
