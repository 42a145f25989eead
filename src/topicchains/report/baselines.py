"""Rows of baseline methods for comparison tables: the unigram model, k-means and trivial clusterings."""

from typing import Any

import pandas as pd

from topicchains.analysis.baselines import (
    cluster_by_kl_kmeans,
    cluster_by_tfidf_kmeans,
    cluster_by_topic_kmeans,
)
from topicchains.analysis.clustering import make_trivial_clusterings
from topicchains.analysis.heldout import HeldOutScore
from topicchains.analysis.topics import compute_document_topic_shares
from topicchains.api.fit import Fit
from topicchains.corpus.corpus import Corpus
from topicchains.report.metrics import count_labels, score_clustering
from topicchains.report.tables import compute_mean_and_sd

UNIGRAM = "Unigram"
_KMEANS_METHODS = {"TF-IDF k-means": cluster_by_tfidf_kmeans, "KL k-means": cluster_by_kl_kmeans}
_MAX_REPEATED_TOKENS = 1_000_000


def make_unigram_row(heldout: HeldOutScore) -> dict[str, Any]:
    """Return the row of the unigram baseline on this held-out split."""
    perplexity = heldout.unigram_perplexity
    return {"method": UNIGRAM, "heldout_perplexity": perplexity, "pooled_perplexity": perplexity}


def get_kmeans_seeds(corpus: Corpus) -> range:
    """Return five seeds, or one for a corpus on which k-means is slow."""
    return range(1, 6 if corpus.n_tokens < _MAX_REPEATED_TOKENS else 2)


def make_kmeans_rows(corpus: Corpus) -> list[dict[str, Any]]:
    """Score k-means on the documents' words, with k the number of labels."""
    rows = []
    for name, method in _KMEANS_METHODS.items():
        clusterings = (method(corpus, count_labels(corpus), seed) for seed in get_kmeans_seeds(corpus))
        runs = pd.DataFrame(score_clustering(corpus, clusters) for clusters in clusterings)
        rows.append({"method": name, "told_clusters": True, **compute_mean_and_sd(runs)})
    return rows


def make_trivial_rows(corpus: Corpus) -> list[dict[str, Any]]:
    """Score one cluster per document, and one cluster for all."""
    return [
        {"method": name, "told_clusters": False, **score_clustering(corpus, clusters)}
        for name, clusters in make_trivial_clusterings(corpus.n_documents).items()
    ]


def score_topic_kmeans(fit: Fit) -> dict[str, float]:
    """Score k-means on each chain's topic proportions, for a model without clusters."""
    corpus = fit.corpus
    proportions = (compute_document_topic_shares(corpus, estimate.assignments) for estimate in fit.estimates)
    clusterings = (cluster_by_topic_kmeans(matrix, count_labels(corpus)) for matrix in proportions)
    return compute_mean_and_sd(pd.DataFrame(score_clustering(corpus, clusters) for clusters in clusterings))
