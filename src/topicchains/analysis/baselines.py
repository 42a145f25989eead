"""Baseline document clusterings that take the number of clusters as an input."""

import warnings

import numpy as np
from scipy.sparse import csr_array

from topicchains.analysis.topics import count_document_words
from topicchains.corpus.corpus import Corpus
from topicchains.errors import InputError


def cluster_by_tfidf_kmeans(corpus: Corpus, k: int, seed: int = 1) -> np.ndarray:
    """Cluster documents by k-means on unit-length TF-IDF vectors, with scikit-learn's default weighting.

    Parameters
    ----------
    corpus : Corpus
    k : int
        Number of clusters.
    seed : int, default 1

    Returns
    -------
    ndarray of shape (n_documents,)
        Cluster indices.
    """
    from sklearn.feature_extraction.text import TfidfTransformer

    return _run_kmeans(TfidfTransformer().fit_transform(count_document_words(corpus)), k, seed)


def cluster_by_topic_kmeans(doc_topic: np.ndarray | csr_array, k: int, seed: int = 1) -> np.ndarray:
    """Cluster documents by k-means on their topic proportions.

    Parameters
    ----------
    doc_topic : ndarray or csr_array of shape (n_documents, n_topics)
    k : int
        Number of clusters.
    seed : int, default 1

    Returns
    -------
    ndarray of shape (n_documents,)
        Cluster indices.
    """
    return _run_kmeans(doc_topic, k, seed)


def cluster_by_kl_kmeans(corpus: Corpus, k: int, seed: int = 1) -> np.ndarray:
    """Cluster documents by Xu and Croft's two-pass k-means, in a random order.

    The first `k` documents start the clusters and each of the others joins the nearest. The second pass
    removes each document and assigns it again. With `d` and `c` the word counts of a document and a
    cluster, the distance is the Kullback-Leibler divergence of `d / |d|` from `(c + d) / (|c| + |d|)`.
    Empty documents join the largest cluster.

    Parameters
    ----------
    corpus : Corpus
    k : int
        Number of clusters.
    seed : int, default 1

    Returns
    -------
    ndarray of shape (n_documents,)
        Cluster indices.
    """
    _validate_cluster_count(k, corpus.n_documents)
    counts = count_document_words(corpus)
    lengths = np.diff(corpus.offsets)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(lengths))
    cluster_word_counts, cluster_tokens = np.zeros((counts.shape[1], k)), np.zeros(k)
    clusters = np.full(corpus.n_documents, -1)
    for step, document in enumerate(np.tile(order, 2)):
        row = slice(*counts.indptr[document : document + 2])
        words, word_counts, length = counts.indices[row], counts.data[row], lengths[document]
        if (cluster := clusters[document]) >= 0:
            cluster_word_counts[words, cluster] -= word_counts
            cluster_tokens[cluster] -= length
        if step < min(k, len(order)):
            cluster = step
        elif cluster < 0 or cluster_tokens[cluster]:  # a cluster's only document stays
            log_pooled_counts = word_counts @ np.log(cluster_word_counts[words] + word_counts[:, None])
            cluster = np.argmax(log_pooled_counts - length * np.log(cluster_tokens + length))
        clusters[document] = cluster
        cluster_word_counts[words, cluster] += word_counts
        cluster_tokens[cluster] += length
    clusters[lengths == 0] = cluster_tokens.argmax()
    return clusters


def _run_kmeans(vectors: np.ndarray | csr_array, k: int, seed: int) -> np.ndarray:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    _validate_cluster_count(k, vectors.shape[0])
    if not isinstance(vectors, np.ndarray):
        # scikit-learn's k-means takes 32-bit indices only.
        indices = vectors.indices.astype(np.int32), vectors.indptr.astype(np.int32)
        vectors = csr_array((vectors.data, *indices), vectors.shape)
    with warnings.catch_warnings():
        # The warning means fewer distinct documents than clusters, which the returned labels show.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return KMeans(k, n_init=10, random_state=seed).fit_predict(vectors)


def _validate_cluster_count(k: int, n_documents: int) -> None:
    if not 1 <= k <= n_documents:
        raise InputError(f"the number of clusters must be from 1 to the {n_documents:,} documents, not {k}")
