"""Fold in many documents, in batches on a thread pool."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, vstack

from topicchains.analysis.topic_set import TopicSet
from topicchains.models.fold_in import make_fixed_topics, sample_mean_counts
from topicchains.progress import ProgressReporter

BATCH_TOKENS = 2**15
BATCH_CELLS = 2**20  # documents times topics


def infer_topic_counts(
    documents: csr_array, topic_set: TopicSet, sweeps: int, seed: int, cores: int, progress: bool
) -> csr_array:
    """Map word counts (n_documents, n_words) to posterior mean topic counts (n_documents, n_topics)."""
    fixed = make_fixed_topics(topic_set.word_counts, topic_set.smoothing, topic_set.prior)
    lengths = documents.sum(axis=1)
    batch_indices = np.cumsum(lengths / BATCH_TOKENS + topic_set.n_topics / BATCH_CELLS).astype(np.int64)
    edges = [0, *(np.flatnonzero(np.diff(batch_indices)) + 1), len(lengths)]

    def sample_batch(rows: tuple[int, int]) -> csr_array:
        return sample_mean_counts(documents[slice(*rows)], fixed, sweeps, seed)

    parts, pool = [], ThreadPoolExecutor(cores)
    try:
        with ProgressReporter("inferring", len(lengths), "documents", enabled=progress) as reporter:
            for part in pool.map(sample_batch, pairwise(edges)):
                parts.append(part)
                reporter.update(reporter.completed + part.shape[0])
    finally:
        pool.shutdown(cancel_futures=True)
    return vstack(parts, format="csr")
