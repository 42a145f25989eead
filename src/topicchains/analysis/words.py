"""How particular a word is to a topic: the ranking of distinctive words, and exclusivity."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import csr_array

from topicchains.sparse import divide_by_row_sums

RELEVANCE_WEIGHT = 0.4  # Sievert and Shirley's lambda: 1 ranks by probability alone, 0 by lift alone
MIN_DISTINCTIVE_TOKENS = 0.5  # counts of consensus topics are expected values


def rank_distinctive_words(
    word_counts: csr_array, n: int, tie_ranks: np.ndarray, topics: Iterable[int] | None = None
) -> list[np.ndarray]:
    """Rank words by relevance: `log p(word | topic) - (1 - RELEVANCE_WEIGHT) log p(word)`.

    Parameters
    ----------
    word_counts : csr_array of shape (n_topics, n_words)
    n : int
        Maximum number of words per topic. Each has at least `MIN_DISTINCTIVE_TOKENS` in the topic.
    tie_ranks : ndarray of shape (n_words,)
        Sort key of words with equal relevance.
    topics : iterable of int, optional
        The topics to rank; all by default.

    Returns
    -------
    list of ndarray
        Vocabulary indices for each of `topics`, most relevant first.
    """
    totals, rankings = word_counts.sum(axis=0).round(), []  # a word's total is an integer
    for topic in range(word_counts.shape[0]) if topics is None else topics:
        row = slice(*word_counts.indptr[topic : topic + 2])
        keep_mask = word_counts.data[row] >= MIN_DISTINCTIVE_TOKENS
        words, counts = word_counts.indices[row][keep_mask], word_counts.data[row][keep_mask]
        # From counts: the smoothed probability would favour words that the topic holds once.
        relevance = np.log(counts) - (1 - RELEVANCE_WEIGHT) * np.log(totals[words].clip(1))
        rankings.append(words[np.lexsort((tie_ranks[words], -relevance))[:n]])
    return rankings


def compute_exclusivity(word_counts: csr_array, top_words: Sequence[np.ndarray]) -> np.ndarray:
    """Compute the mean, over a topic's top words, of `p(word | topic)` divided by its sum over all topics.

    Parameters
    ----------
    word_counts : csr_array of shape (n_topics, n_words)
    top_words : sequence of ndarray, length n_topics
        Vocabulary indices of each topic's top words.

    Returns
    -------
    ndarray of shape (n_topics,)
        1 if no other topic has the words, `1 / n_topics` if all topics are equal; NaN for an empty topic.
    """
    probabilities = divide_by_row_sums(word_counts)
    totals, scores = probabilities.sum(axis=0), np.full(len(top_words), np.nan)
    for topic, words in enumerate(top_words):
        if len(words):
            scores[topic] = np.mean(probabilities[np.full(len(words), topic), words] / totals[words])
    return scores
