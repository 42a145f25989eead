from collections import Counter
from math import log

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from topicchains.analysis.baselines import (
    cluster_by_kl_kmeans,
    cluster_by_tfidf_kmeans,
    cluster_by_topic_kmeans,
)
from topicchains.corpus.corpus import Corpus
from topicchains.errors import InputError

TRUTH = np.arange(24) % 3
RNG = np.random.default_rng(0)
TEXTS = [[f"w{8 * label + word}" for word in RNG.integers(10, size=RNG.integers(20, 40))] for label in TRUTH]


def test_k_means_finds_separate_groups():
    assert adjusted_rand_score(TRUTH, cluster_by_tfidf_kmeans(Corpus.from_tokens(TEXTS), 3)) == 1
    assert adjusted_rand_score(TRUTH, cluster_by_topic_kmeans(np.eye(3)[TRUTH] * 0.7 + 0.1, 3)) == 1


@pytest.mark.parametrize("seed", range(3))
def test_kl_kmeans_follows_its_definition(seed):
    clusters = {}

    def divergence(document, cluster):
        own = Counter(TEXTS[document])
        pooled = own + Counter(word for d, c in clusters.items() if c == cluster for word in TEXTS[d])
        shares = {word: n / own.total() for word, n in own.items()}
        return sum(p * log(p / (pooled[word] / pooled.total())) for word, p in shares.items())

    order = np.random.default_rng(seed).permutation(24).tolist()
    clusters.update(zip(order, range(5), strict=False))
    for document in order[5:] + order:
        clusters.pop(document, None)
        clusters[document] = int(np.argmin([divergence(document, cluster) for cluster in range(5)]))
    assert cluster_by_kl_kmeans(Corpus.from_tokens(TEXTS), 5, seed).tolist() == [
        clusters[d] for d in range(24)
    ]


@pytest.mark.parametrize("method", [cluster_by_kl_kmeans, cluster_by_tfidf_kmeans])
def test_empty_documents_keep_their_rows_and_too_many_clusters_are_refused(method):
    corpus = Corpus.from_tokens([["a"], [], ["b"], []])
    assert set(method(corpus, 4)) <= {0, 1, 2, 3}
    assert len(method(corpus, 2)) == 4
    with pytest.raises(InputError, match="from 1 to the 4"):
        method(corpus, 5)
