"""Starting points of the consensus factorisation: topics that recur across chains, or a spectral start."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, vstack

from topicchains.analysis.stability import MIN_TOPIC_SHARE, REPRODUCIBLE_COSINE, normalize_rows
from topicchains.models.allocation import Factors, Passages, TokenAllocator
from topicchains.sparse import count_pairs, count_row_values, divide_by_row_sums

MAX_COMPARED_CHAINS = 8
MIN_RECURRING_SHARE = 0.8  # of the tokens, for the chains' own topics to be the start
SEED_SMOOTHING = 0.01  # of a recurring topic's tokens, spread over all passages and words

EMBEDDING_SIZE, POWER_ITERATIONS = 50, 6
MAX_CLUSTERED_WORDS = 20_000  # the other words join the nearest cluster
GENERAL_SHARE = 0.33  # of the tokens, in the least specific words, which start one topic together
MAX_GENERAL_TOPIC_SHARE = 0.18  # after PLSA; above it those words start two topics, so that none passes 0.2
MIN_GENERAL_PASSAGES, MIN_TOPICS_WITH_GENERAL = 10, 10
WORD_SMOOTHING = 0.1
KMEANS_ITERATIONS, PLSA_ITERATIONS = 10, 15


def find_recurring_factors(
    passages: Passages, states: Sequence[np.ndarray], max_count: int, *, is_count_fixed: bool
) -> Factors | None:
    """Return the chains' own topics if those that most chains find hold most of the tokens, or else None.

    Parameters
    ----------
    passages : Passages
    states : sequence of ndarray of shape (n_tokens,)
        The last assignments of each chain, with topics numbered by size.
    max_count : int
        The number of topics if `is_count_fixed`, and otherwise its maximum.
    """
    states = states[:: -(-len(states) // MAX_COMPARED_CHAINS)]
    shapes = [(max(int(state.max()) + 1, max_count), passages.n_words) for state in states]
    by_chain = [count_pairs(s, passages.words, shape) for s, shape in zip(states, shapes, strict=True)]
    counts = vstack([each[:max_count] for each in by_chain], format="csr")
    totals = np.diff(passages.offsets), np.bincount(passages.words, minlength=passages.n_words)
    cosines, shares = _compare_topics(counts, totals[1]), counts.sum(axis=1) / len(passages.words)
    support = (cosines.reshape(len(shares), len(states), -1).max(axis=2) >= REPRODUCIBLE_COSINE).sum(axis=1)
    is_recurring = 2 * support > len(states)
    if shares[is_recurring].sum() < MIN_RECURRING_SHARE * len(states):
        return None
    factors = Factors(
        np.zeros((len(passages.offsets) - 1, max_count)), np.zeros((counts.shape[1], max_count))
    )
    nearest, centrality = np.zeros(len(shares)), (cosines * (cosines >= REPRODUCIBLE_COSINE)).sum(axis=1)
    is_available, count = shares > 0, 0
    while count < max_count and is_available.any():
        is_new = is_available & is_recurring & (shares >= MIN_TOPIC_SHARE)
        if count and not (is_new.any() or is_count_fixed):
            break
        # After the recurring topics comes the topic with the most tokens that none of them explains.
        scores = is_new * centrality if is_new.any() else is_available * (shares * (1.01 - nearest))
        chain, topic = divmod(index := int(scores.argmax()), max_count)
        in_topic = np.append(0, np.cumsum(states[chain] == topic))
        factors.passages[:, count] = np.diff(in_topic[passages.offsets])
        factors.words[:, count] = counts[[index]].toarray()[0]
        nearest, count = np.maximum(nearest, cosines[index]), count + 1
        is_available &= nearest < REPRODUCIBLE_COSINE  # another chain's copy would divide the topic in two
    columns = slice(max_count if is_count_fixed else count)
    floor = SEED_SMOOTHING * factors.words[:, columns].sum(axis=0) / len(passages.words)
    return Factors(
        *(f[:, columns] + np.outer(total, floor) for f, total in zip(factors, totals, strict=True))
    )


def _compare_topics(counts: csr_array, frequencies: np.ndarray) -> np.ndarray:
    """Return the lower of two cosines for each pair: of the topics, and of their differences from the corpus.

    The first alone is near 1 for any two topics that share frequent words, as without a stop list.
    """
    topics, corpus = divide_by_row_sums(counts), frequencies / frequencies.sum()
    products, with_corpus = (topics @ topics.T).toarray(), topics @ corpus
    centred = products - with_corpus - with_corpus[:, None] + corpus @ corpus
    # The constant makes two topics that both equal the corpus's word frequencies equal.
    grams = products + 1e-30, centred + 1e-12
    first, second = (gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal())) for gram in grams)
    return np.minimum(first, second)


class SpectralStart:
    """Topics that depend on the corpus alone, so that every seed's topics are grouped from the same start.

    Words are clustered by their latent semantic vectors, and the clusters are refined by PLSA.
    """

    def __init__(self, passages: Passages) -> None:
        self._passages = passages
        counts = count_row_values(passages.words, passages.offsets, passages.n_words).astype(np.float64)
        self._lengths, self._frequencies = counts.sum(axis=1), counts.sum(axis=0)
        self._passage_frequencies = np.bincount(counts.indices, minlength=passages.n_words)
        embedding = _embed_passages(counts, self._passage_frequencies)
        self._vectors = _normalize_dense_rows(counts.T @ embedding)
        # The mean product of the centred vectors of two tokens of a word in different passages.
        centred = embedding - np.average(embedding, axis=0, weights=self._lengths)
        pair_sums = ((counts.T @ centred) ** 2).sum(axis=1) - counts.power(2).T @ (centred**2).sum(axis=1)
        self._specificity = np.sqrt(pair_sums.clip(0)) / self._frequencies.clip(1)

    def make_factors(self, topic_count: int) -> Factors:
        """Return a start with `topic_count` topics, of which up to two start from the general words."""
        if topic_count < MIN_TOPICS_WITH_GENERAL:
            return self._refine_clusters(topic_count, general_count=0)
        factors = self._refine_clusters(topic_count, general_count=1)
        if factors.words[:, -1].sum() > MAX_GENERAL_TOPIC_SHARE * self._frequencies.sum():
            return self._refine_clusters(topic_count, general_count=2)
        return factors

    def _refine_clusters(self, topic_count: int, general_count: int) -> Factors:
        frequencies, first_general = self._frequencies, topic_count - general_count
        labels = _cluster_vectors(self._vectors, frequencies * (self._specificity + 1e-9), first_general)
        common = np.flatnonzero(self._passage_frequencies >= MIN_GENERAL_PASSAGES)
        order = common[np.argsort(self._specificity[common], kind="stable")]
        general = order[np.cumsum(frequencies[order]) < GENERAL_SHARE * frequencies.sum()]
        if general_count and len(general):
            labels[general] = first_general
            if general_count == 2:
                labels[general] += _bisect_cluster(self._vectors[general], frequencies[general])[1]
        words = frequencies[:, None] * (np.eye(topic_count)[labels] + WORD_SMOOTHING / topic_count)
        factors = Factors(np.outer(self._lengths, words.sum(axis=0) / words.sum()), words)
        no_topics = np.zeros(len(self._passages.words), np.uint16)
        for _ in range(PLSA_ITERATIONS):
            _, factors = TokenAllocator(self._passages, factors).allocate_state(no_topics)
        return factors


def _embed_passages(counts: csr_array, passage_frequencies: np.ndarray) -> np.ndarray:
    """Return unit vectors from a truncated SVD of the TF-IDF matrix, by subspace iteration."""
    n_passages, weighted = counts.shape[0], counts.copy()
    inverse_frequencies = np.log((n_passages + 1) / passage_frequencies.clip(1))
    inverse_frequencies[passage_frequencies == 1] *= 1e-3  # such a word relates no two passages
    weighted.data = (1 + np.log(counts.data)) * inverse_frequencies[counts.indices]
    weighted = normalize_rows(weighted)
    basis = np.random.default_rng(0).standard_normal((n_passages, min(EMBEDDING_SIZE + 10, n_passages)))
    for _ in range(POWER_ITERATIONS):
        basis = np.linalg.qr(weighted @ (weighted.T @ basis))[0]
    projection = weighted.T @ basis
    eigenvalues, rotation = np.linalg.eigh(projection.T @ projection)
    scaled = basis @ (rotation * np.sqrt(eigenvalues.clip(0)))[:, -EMBEDDING_SIZE:]
    return _normalize_dense_rows(scaled * (np.diff(counts.indptr) > 0)[:, None])


def _cluster_vectors(vectors: np.ndarray, weights: np.ndarray, cluster_count: int) -> np.ndarray:
    """Return labels from weighted bisecting k-means, which needs no random start, then spherical k-means."""
    members = [np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), MAX_CLUSTERED_WORDS)]]
    points, point_weights = vectors[members[0]], weights[members[0], None]
    splits = [_bisect_cluster(vectors[members[0]], weights[members[0]])]
    while len(members) < cluster_count and (gains := np.array([gain for gain, _ in splits])).any():
        cluster, (_, side) = members.pop(index := int(gains.argmax())), splits.pop(index)
        members += [cluster[side], cluster[~side]]
        splits += [_bisect_cluster(vectors[half], weights[half]) for half in members[-2:]]
    centres = _normalize_dense_rows(np.array([weights[cluster] @ vectors[cluster] for cluster in members]))
    for _ in range(KMEANS_ITERATIONS):
        memberships = np.eye(len(centres))[(points @ centres.T).argmax(axis=1)] * point_weights
        centres = _normalize_dense_rows(memberships.T @ points)
    return (vectors @ centres.T).argmax(axis=1)


def _bisect_cluster(vectors: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Split by 2-means from the principal axis; return the decrease in inertia and a mask of one side."""
    centred = vectors - weights @ vectors / weights.sum()
    side = centred @ np.linalg.eigh((centred.T * weights) @ centred)[1][:, -1] > 1e-9
    for _ in range(KMEANS_ITERATIONS):
        if side.all() or not side.any():
            return 0.0, side
        halves = np.array([weights * side, weights * ~side])
        masses = halves.sum(axis=1)
        first, second = halves @ centred / masses[:, None]
        split, side = side, centred @ (first - second) > (first + second) @ (first - second) / 2
    return masses.prod() / masses.sum() * ((first - second) ** 2).sum(), split


def _normalize_dense_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
