"""Initial clusters.

Random topics carry no information about clusters, and topics that form around a poor partition of long
documents keep the chain in it. So by default the documents are first grouped by their words.
"""

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.kernels.distributions import Groups
from topicchains.models.arrays import count_indices, offsets_to_lengths
from topicchains.models.distributions import count_topics
from topicchains.models.topic_state import select_topic_dtype

MAX_GROUPS = 64
ROUND_COUNT = 40
# Plain modularity, at 1, joins small groups. Chosen on simulated corpora and the 28 plays outside the study.
RESOLUTION = 1.3


def sample_initial_clusters(corpus: Corpus, n_clusters: int, generator: np.random.Generator) -> np.ndarray:
    """Return a random partition of the documents into `n_clusters` of nearly equal size."""
    return generator.permutation(corpus.n_documents) % n_clusters


def cluster_by_words(corpus: Corpus, generator: np.random.Generator) -> np.ndarray:
    """Find communities of the documents' TF-IDF cosines, by local moves that raise modularity (Newman 2006).

    A document joins the group to which its similarity most exceeds the value expected from their degrees.
    """
    from scipy.sparse import csr_array

    n_documents, n_words = corpus.n_documents, len(corpus.vocabulary)
    word_counts = count_topics(
        Groups(corpus.offsets.copy(), corpus.words.astype(select_topic_dtype(n_words))), n_words
    )
    documents = np.repeat(np.arange(n_documents), offsets_to_lengths(word_counts.offsets))
    weights = (1 + np.log(word_counts.weights)) * np.log(
        (n_documents + 1) / count_indices(word_counts.topics, n_words)[word_counts.topics]
    )
    weights /= np.sqrt(np.bincount(documents, weights**2))[documents]
    tfidf = csr_array((weights, word_counts.topics, word_counts.offsets), (n_documents, n_words))
    self_similarities = 1.0 * (offsets_to_lengths(word_counts.offsets) > 0)
    degrees = np.maximum(tfidf @ tfidf.sum(axis=0) - self_similarities, 1e-9)
    labels = sample_initial_clusters(corpus, MAX_GROUPS, generator)
    for _ in range(ROUND_COUNT):
        # Move a third at a time: with simultaneous moves, pairs swap groups indefinitely.
        moving = generator.permutation(n_documents)[: -(-n_documents // 3)]
        cells = word_counts.topics.astype(np.int64) * MAX_GROUPS + labels[documents]
        sums = np.bincount(cells, weights, n_words * MAX_GROUPS).reshape(n_words, MAX_GROUPS)
        expected = RESOLUTION * degrees[moving] / degrees.sum()
        gains = tfidf[moving] @ sums - np.outer(expected, np.bincount(labels, degrees, MAX_GROUPS))
        gains[np.arange(len(moving)), labels[moving]] -= (
            self_similarities[moving] - expected * degrees[moving]
        )
        labels[moving] = gains.argmax(axis=1)
    return np.unique(labels, return_inverse=True)[1]
