"""A test of whether a partition of the documents is evidence of groups.

The chains of a clustered model cannot supply that evidence, because their topics form around the partition
that they hold and then favour it. So the documents' topic counts come from a short chain of LDA, which has no
clusters, and two models of those counts are compared:

- no groups: every document's topic proportions are drawn from one Dirichlet;
- groups: a document's proportions are drawn around those of the earlier documents of its cluster.

Without groups, p(counts | partition) p(partition) / p(counts | no groups) has expectation at most 1, however
the partition was chosen, so by Markov's inequality it exceeds x with probability at most 1 / x. The bound is
approximate here: a few parameters are maximised, the LDA chain is short, and its mean counts are also scored.
For a large partition it is replaced by a margin that simulations support: see `PRIOR_DISCOUNT`.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import starmap

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, aslinearoperator, eigsh
from scipy.special import digamma, gammaln

from topicchains.corpus.corpus import Corpus
from topicchains.corpus.ragged import lengths_to_offsets
from topicchains.models.specs import LDA

MIN_BAYES_FACTOR = 20
MAX_REFERENCE_TOPICS, MAX_RANK, NOISE_MARGIN = 48, 16, 1.2
REFERENCE_SWEEPS = range(160, 301, 20)  # the states that are scored
MAX_SAMPLED_TOKENS, MAX_DOCUMENT_TOKENS, MAX_SCORED_DOCUMENTS = 250_000, 2000, 2000
# A Dirichlet with a lower concentration gives most documents a single topic, and those documents are groups.
MIN_CONCENTRATION, MAX_CONCENTRATION = 1.0, 1e5
MIN_DUPLICATE_Z_SCORE, MIN_DUPLICATE_CORRELATION = 2.5, 0.25
MIN_AVERAGED_TOKENS = 500
# The full prior of a large partition outweighs even plain groups, such as the sections of a news corpus.
PRIOR_DISCOUNT, UNDISCOUNTED_NATS = 0.2, 200
OUTLIER_SHARE = 0.05  # of a cluster's documents, which are scored as if there were no groups
# A cluster's mean comes from its documents' counts raised to an exponent (a small one counts a topic's
# presence more than its size), and from the corpus's mean with the weight of `shrinkage` documents.
_MEAN_ESTIMATORS = ((0.7, 0.05), (0.7, 0.3), (0.7, 2.0), (0.25, 0.3), (0.25, 4.0))


def has_group_evidence(corpus: Corpus, labels: np.ndarray) -> bool:
    """Return whether the mean Bayes factor of a partition, over LDA's states, exceeds `MIN_BAYES_FACTOR`.

    The result does not depend on the order of a document's tokens, and uses a fixed seed.

    Parameters
    ----------
    corpus : Corpus
    labels : ndarray of shape (n_documents,)
        Each document's cluster.
    """
    sample, documents = _sample_documents(corpus)
    labels = np.unique(labels[documents[:MAX_SCORED_DOCUMENTS]], return_inverse=True)[1]
    if not 0 < labels.max() < len(labels) - 1:  # one cluster, or only singletons
        return False
    if not (rank := _estimate_rank(sample)):
        return False
    # Surplus topics add power, but in few dimensions LDA tiles a continuum with them, which imitates groups.
    topic_count = min(rank**2 + 1, MAX_REFERENCE_TOPICS)
    log_sum, log_threshold = -np.inf, np.log(MIN_BAYES_FACTOR * (len(REFERENCE_SWEEPS) + 1))
    for counts in _iter_reference_counts(sample, topic_count, len(labels)):
        for partition in _iter_coarsenings(counts, labels):
            log_sum = np.logaddexp(log_sum, compute_log_bayes_factor(counts, partition))
            if log_sum > log_threshold:
                return True
    return False


def compute_log_bayes_factor(counts: np.ndarray, labels: np.ndarray) -> float:
    """Return log(p(counts | labels) p(labels) / p(counts | no groups)), with `PRIOR_DISCOUNT` applied.

    Parameters
    ----------
    counts : ndarray of shape (n_documents, n_topics)
        Tokens per topic. No row is empty.
    labels : ndarray of shape (n_documents,)
        Clusters numbered from 0 without gaps; fewer clusters than documents.
    """
    from topicchains.models.log_prior import compute_partition_log_prior  # imports numba

    order = np.argsort(labels, kind="stable")
    labels = labels[order]
    counts = _merge_duplicate_topics(counts[order][:, counts.any(axis=0)], labels)
    concentration, mean = _fit_dirichlet(counts)
    first_members = np.searchsorted(labels, labels)
    ranks = (np.arange(len(labels)) - first_members)[:, None]
    ungrouped_scores = _score_documents(counts, concentration * mean)

    def score_groups(exponent: float, shrinkage: float) -> float:
        weights = counts**exponent
        weights /= weights.sum(axis=1, keepdims=True)
        earlier_sums = weights.cumsum(axis=0) - weights
        means = (shrinkage * mean + (earlier_sums - earlier_sums[first_members]).clip(0)) / (
            shrinkage + ranks
        )

        def score_concentration(x: float) -> float:
            # A mean of r documents adds 1 / r to the variance. A cluster's first document has no such mean.
            scores = _score_documents(counts, means * np.where(ranks, x * ranks / (ranks + 1), concentration))
            return np.logaddexp(
                scores + np.log1p(-OUTLIER_SHARE), ungrouped_scores + np.log(OUTLIER_SHARE)
            ).sum()

        return _maximize_over_concentration(score_concentration)[1]

    partition = max(compute_partition_log_prior(np.bincount(labels), tau) for tau in 2.0 ** np.arange(-2, 12))
    partition += PRIOR_DISCOUNT * max(-partition - UNDISCOUNTED_NATS, 0)
    return max(starmap(score_groups, _MEAN_ESTIMATORS)) + partition - float(ungrouped_scores.sum())


def _iter_coarsenings(counts: np.ndarray, labels: np.ndarray) -> Iterator[np.ndarray]:
    """Yield `labels`, then Ward's merges of its clusters into a third as many, repeatedly.

    Chains often divide real groups too finely. The partition's prior also pays for this choice.
    """
    yield labels
    sizes, roots = np.bincount(labels), np.sqrt(counts / counts.sum(axis=1, keepdims=True))
    if (cluster_count := len(sizes) // 3) < 2:
        return
    means = np.array([np.bincount(labels, column) for column in roots.T]).T / sizes[:, None]
    tree = linkage(means[labels], "ward")
    while cluster_count >= 2:
        yield np.unique(fcluster(tree, cluster_count, "maxclust"), return_inverse=True)[1]
        cluster_count //= 3


def _sample_documents(corpus: Corpus) -> tuple[Corpus, np.ndarray]:
    """Return a corpus of random tokens of non-empty documents in random order, and the documents' indices."""
    generator, lengths = np.random.default_rng(0), np.diff(corpus.offsets).clip(max=MAX_DOCUMENT_TOKENS)
    documents = generator.permutation(np.flatnonzero(lengths))
    documents = documents[lengths[documents].cumsum() <= MAX_SAMPLED_TOKENS]
    words = [
        generator.permutation(np.sort(corpus.words[corpus.offsets[d] : corpus.offsets[d + 1]]))[: lengths[d]]
        for d in documents
    ]
    sample = replace(
        Corpus.from_tokens([["word"]] * len(documents)),
        words=np.concatenate(words),
        offsets=lengths_to_offsets(lengths[documents]),
        vocabulary=corpus.vocabulary,
        spellings=corpus.spellings,
    )
    return sample, documents


def _estimate_rank(corpus: Corpus) -> int:
    """Return the number of directions in which the documents' word frequencies differ beyond noise.

    Each is a positive eigenvalue of the documents' covariance between two halves of the tokens. Noise in one
    half is independent of the other's, so its eigenvalues are as often negative.
    """
    size, word_count = corpus.n_documents, np.count_nonzero(np.bincount(corpus.words) > 1)
    documents = np.repeat(np.arange(size), np.diff(corpus.offsets))
    shape = (size, len(corpus.vocabulary))
    first, second = (_make_residual_operator(documents[i::2], corpus.words[i::2], shape) for i in range(2))
    covariance = (first @ second.T + second @ first.T) / 2
    start = np.random.default_rng(0).normal(size=size)
    if not word_count or not np.any(covariance @ start):
        return 0
    eigenvalues = eigsh(covariance, min(MAX_RANK, size - 1), v0=start, tol=1e-2)[0]
    noise_edge = max(
        np.sqrt(2 * size * word_count), -eigenvalues.min()
    )  # Wigner's semicircle, or as observed
    return int(np.count_nonzero(eigenvalues > NOISE_MARGIN * noise_edge))


def _make_residual_operator(
    documents: np.ndarray, words: np.ndarray, shape: tuple[int, int]
) -> LinearOperator:
    """Return the matrix (counts - expected) / sqrt(expected), for independent documents and words."""
    lengths, shares = (
        np.bincount(documents, minlength=shape[0]),
        np.bincount(words, minlength=shape[1]) / len(words),
    )
    scaled_counts = csr_array(((lengths[documents] * shares[words]) ** -0.5, (documents, words)), shape)
    expected = aslinearoperator(np.sqrt(lengths)[:, None]) @ aslinearoperator(np.sqrt(shares)[None])
    return aslinearoperator(scaled_counts) - expected


def _iter_reference_counts(corpus: Corpus, topic_count: int, document_count: int) -> Iterator[np.ndarray]:
    """Yield the topic counts of the first `document_count` documents in LDA's states, then their mean."""
    from topicchains.models.registry import start_chain  # imports numba

    documents = np.repeat(np.arange(document_count), np.diff(corpus.offsets)[:document_count])
    chain = start_chain(LDA(topic_count), corpus, np.random.SeedSequence(0))
    states = []
    for sweep in REFERENCE_SWEEPS:
        while chain.sweeps < sweep:
            chain.sweep()
        cells = documents * topic_count + chain.topics.assignments[: len(documents)]
        states.append(np.bincount(cells, minlength=document_count * topic_count).reshape(-1, topic_count))
        yield states[-1]
    # Among many topics, one state's sampling noise hides weak groups. Only large counts survive rounding.
    is_long = states[-1].sum(axis=1, keepdims=True) >= MIN_AVERAGED_TOKENS
    if topic_count == MAX_REFERENCE_TOPICS and is_long.any():
        yield np.where(is_long, np.mean(states, axis=0).round(), states[-1])


def _merge_duplicate_topics(counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Merge topics that are positively correlated within clusters; `labels` is sorted.

    LDA with too many topics splits some, and the correlation of the parts would count as evidence of groups.
    """
    sizes, counts = np.bincount(labels), counts.astype(np.float64)
    min_correlation = max(
        MIN_DUPLICATE_Z_SCORE / np.sqrt(len(labels) - len(sizes)), MIN_DUPLICATE_CORRELATION
    )
    while counts.shape[1] > 2:
        roots = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
        residuals = roots - (np.add.reduceat(roots, sizes.cumsum() - sizes) / sizes[:, None])[labels]
        residuals /= np.linalg.norm(residuals, axis=0) + 1e-9
        correlations = np.triu(residuals.T @ residuals, 1)
        kept, merged = np.unravel_index(correlations.argmax(), correlations.shape)
        if correlations[kept, merged] < min_correlation:
            break
        counts[:, kept] += counts[:, merged]
        counts = np.delete(counts, merged, axis=1)
    return counts


def _fit_dirichlet(counts: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the maximum-likelihood concentration and mean of a Dirichlet-multinomial."""
    documents, topics = counts.nonzero()
    concentration, mean = 10.0, counts.sum(axis=0) / counts.sum()
    for _ in range(4):
        for _ in range(5):
            prior = concentration * mean
            increments = digamma(prior[topics] + counts[documents, topics]) - digamma(prior)[topics]
            expected_tables = prior * np.bincount(topics, increments)
            mean = expected_tables / expected_tables.sum()
        concentration, _ = _maximize_over_concentration(
            lambda x, mean=mean: _score_documents(counts, x * mean).sum()
        )
    return concentration, mean


def _maximize_over_concentration(score: Callable[..., float]) -> tuple[float, float]:
    """Return the concentration that maximises `score`, and the maximum."""
    bounds = np.log([MIN_CONCENTRATION, MAX_CONCENTRATION])
    result = minimize_scalar(lambda log_x: -score(np.exp(log_x)), bounds=bounds, options={"xatol": 0.02})
    return float(np.exp(result.x)), -float(result.fun)


def _score_documents(counts: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Return each row's log probability of its tokens' topics, if its proportions are Dirichlet(`priors`)."""
    priors, (documents, topics) = np.broadcast_to(priors, counts.shape), counts.nonzero()
    used_priors, totals = priors[documents, topics], priors.sum(axis=1)
    terms = gammaln(used_priors + counts[documents, topics]) - gammaln(used_priors)
    return np.bincount(documents, terms) - gammaln(totals + counts.sum(axis=1)) + gammaln(totals)
