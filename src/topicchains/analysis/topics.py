"""Top words of topics, and their coherence and diversity."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from topicchains.corpus.corpus import Corpus
from topicchains.sparse import count_row_values

_EPSILON = 1e-12  # the probability of a pair of words that no document contains, as in gensim


def count_document_words(corpus: Corpus) -> csr_array:
    """Count the tokens of each word in each document.

    Parameters
    ----------
    corpus : Corpus

    Returns
    -------
    csr_array of shape (n_documents, n_words)
    """
    return count_row_values(corpus.words, corpus.offsets, len(corpus.vocabulary))


def count_document_topics(corpus: Corpus, assignments: np.ndarray, n_topics: int | None = None) -> csr_array:
    """Count the tokens of each topic in each document.

    Parameters
    ----------
    corpus : Corpus
    assignments : ndarray of shape (n_tokens,)
        The topic of each token.
    n_topics : int, optional
        Number of topics, including empty ones. The default is the largest assignment plus 1.

    Returns
    -------
    csr_array of shape (n_documents, n_topics)
    """
    return count_row_values(assignments, corpus.offsets, n_topics or int(assignments.max()) + 1)


def compute_document_topic_shares(corpus: Corpus, assignments: np.ndarray) -> csr_array:
    """Compute the fraction of each document's tokens in each topic, without smoothing.

    Parameters
    ----------
    corpus : Corpus
    assignments : ndarray of shape (n_tokens,)
        The topic of each token.

    Returns
    -------
    csr_array of shape (n_documents, n_topics)
        Rows sum to 1, or to 0 for an empty document.
    """
    shares = count_document_topics(corpus, assignments).astype(np.float64)
    shares.data /= np.repeat(np.diff(corpus.offsets), np.diff(shares.indptr))
    return shares


def top_words(word_counts: csr_array, n: int = 10, tie_ranks: np.ndarray | None = None) -> list[np.ndarray]:
    """Find each topic's most frequent words.

    Parameters
    ----------
    word_counts : csr_array of shape (n_topics, n_words)
    n : int, default 10
        Maximum number of words per topic. A word with no token in the topic is never included.
    tie_ranks : ndarray of shape (n_words,), optional
        Sort key of words with equal counts. The default is vocabulary order.

    Returns
    -------
    list of ndarray
        Vocabulary indices for each topic, most frequent first.
    """
    return [find_top_words(word_counts, topic, n, tie_ranks) for topic in range(word_counts.shape[0])]


def find_top_words(word_counts: csr_array, topic: int, n: int, tie_ranks: np.ndarray | None) -> np.ndarray:
    """Return `top_words(word_counts, n, tie_ranks)[topic]` without reading the other topics."""
    row = slice(*word_counts.indptr[topic : topic + 2])
    words = word_counts.indices[row]
    return words[np.lexsort((words if tie_ranks is None else tie_ranks[words], -word_counts.data[row]))[:n]]


def npmi(topics: Sequence[np.ndarray], corpus: Corpus) -> np.ndarray:
    """Compute each topic's mean normalised pointwise mutual information over pairs of its top words.

    Two words co-occur when a document contains both. Empty documents are ignored.

    Parameters
    ----------
    topics : sequence of ndarray
        Vocabulary indices of each topic's top words.
    corpus : Corpus

    Returns
    -------
    ndarray of shape (n_topics,)
        From -1 (never together) to 1 (always together); NaN for a topic with under two words.
    """
    occurrences = csr_array(count_document_words(corpus).T, dtype=bool)
    n_documents = np.count_nonzero(np.diff(corpus.offsets))
    scores = np.full(len(topics), np.nan)
    for topic, words in enumerate(topics):
        if len(words) < 2:
            continue
        bits = np.packbits(occurrences[words].toarray(), axis=1)
        probabilities = np.bitwise_count(bits[:, None] & bits).sum(axis=2) / n_documents
        first, second = np.triu_indices(len(words), 1)
        marginal = np.maximum(probabilities.diagonal(), _EPSILON)
        joint = probabilities[first, second] + _EPSILON
        pair_scores = np.log(joint / (marginal[first] * marginal[second])) / -np.log(joint)
        # A pair that occurs in every document gives 0 / 0; its limit is 1.
        scores[topic] = np.where(joint >= 1, 1, pair_scores).mean()
    return scores


def diversity(topics: Sequence[np.ndarray]) -> float:
    """Compute the fraction of the topics' top words that are distinct.

    Parameters
    ----------
    topics : sequence of ndarray
        Vocabulary indices of each topic's top words.

    Returns
    -------
    float
        1 when no two topics share a word; NaN if there are no words.
    """
    if not any(map(len, topics)):
        return float("nan")
    words = np.concatenate(topics)
    return len(np.unique(words)) / len(words)
