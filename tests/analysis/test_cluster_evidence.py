"""Evidence of groups is found in corpora simulated with clusters, and not in those without."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samplers.generative import make_clustered_corpus, make_corpus

import topicchains as tc
from topicchains.analysis import cluster_evidence
from topicchains.analysis.baselines import cluster_by_tfidf_kmeans
from topicchains.analysis.cluster_evidence import compute_log_bayes_factor, has_group_evidence

N_WORDS = 500


def make_lda_corpus(document_count, length, topic_count, concentration):
    rng = np.random.default_rng(7)
    topics = rng.dirichlet(np.full(N_WORDS, 0.05), topic_count)
    proportions = rng.dirichlet(np.full(topic_count, concentration / topic_count), document_count)
    words = np.concatenate([rng.choice(N_WORDS, length, p=row) for row in proportions @ topics])
    return make_corpus(words, [length] * document_count, None, N_WORDS)


def shuffle_tokens(corpus):
    return replace(corpus, words=np.random.default_rng(0).permutation(corpus.words))


@pytest.fixture(scope="module")
def clustered_corpus():
    return make_clustered_corpus(4, 8, 200, n_topics=60, eta=3, alpha=30, n_words=600)


@pytest.mark.parametrize("cluster_count", [2, 9])
@pytest.mark.parametrize(
    "shape",
    [(10, 1000, 3, 3), (30, 500, 2, 1), (24, 600, 40, 10), (100, 100, 10, 1), (600, 30, 20, 4)],
    ids=str,
)
def test_partition_chosen_on_a_corpus_without_groups_is_no_evidence(shape, cluster_count):
    corpus = make_lda_corpus(*shape)
    assert not has_group_evidence(corpus, cluster_by_tfidf_kmeans(corpus, cluster_count, 0))


@pytest.mark.parametrize("shape", [(1500, 40, 2, 1), (1500, 40, 10, 1)], ids=str)
def test_discounted_prior_of_a_large_partition_is_no_evidence(shape):
    corpus = make_lda_corpus(*shape)
    assert not has_group_evidence(corpus, cluster_by_tfidf_kmeans(corpus, max(shape[2], 6), 0))


def test_omitting_the_partition_prior_is_detected(monkeypatch):
    monkeypatch.setattr("topicchains.models.log_prior.compute_partition_log_prior", lambda sizes, tau: 0)
    corpus = make_lda_corpus(100, 100, 10, 1)
    assert has_group_evidence(corpus, cluster_by_tfidf_kmeans(corpus, 6, 0))


def test_only_the_true_partition_is_evidence(clustered_corpus):
    corpus, labels = clustered_corpus
    assert has_group_evidence(corpus, labels)
    for other in (np.random.default_rng(0).permutation(labels), labels * 0, np.arange(len(labels))):
        assert not has_group_evidence(corpus, other)
    assert not has_group_evidence(shuffle_tokens(corpus), labels)


def test_groups_that_are_divided_too_finely_are_evidence(clustered_corpus):
    corpus, _ = clustered_corpus
    assert has_group_evidence(corpus, np.arange(corpus.n_documents) // 2)


def test_groups_with_one_topic_each_are_evidence():
    labels = np.repeat(range(3), 6)
    words = 15 * labels.repeat(40) + np.random.default_rng(0).integers(15, size=18 * 40)
    corpus = make_corpus(words, [0, *[40] * 18, 0], None, 45)
    assert has_group_evidence(corpus, np.array([0, *labels, 3]))


@pytest.mark.parametrize("text", ["a|a|a", "a|b|c", "a b|a b|a b", "a||", "a a|b b|a a|", "a b c|b|"])
def test_tiny_corpora_are_no_evidence(text):
    corpus = tc.Corpus.from_tokens([document.split() for document in text.split("|")])
    assert not has_group_evidence(corpus, np.arange(corpus.n_documents) % 2)


def test_bayes_factor_stays_below_the_threshold_for_dirichlet_counts():
    rng = np.random.default_rng(0)
    for _ in range(30):
        counts = rng.multinomial(300, rng.dirichlet(np.full(5, 0.5), 20))
        labels = np.unique(counts.argmax(axis=1), return_inverse=True)[1]
        assert compute_log_bayes_factor(counts, labels) < np.log(cluster_evidence.MIN_BAYES_FACTOR)


@pytest.mark.parametrize("model", [tc.MultilevelHDP(), tc.ClusteredHDP()], ids=lambda model: model.name)
@pytest.mark.parametrize("kind", ["shuffled", "few documents", "many documents"])
def test_fit_reports_no_clusters_without_groups(kind, model, clustered_corpus, tmp_path):
    corpus = {
        "shuffled": shuffle_tokens(clustered_corpus[0]),
        "few documents": make_lda_corpus(16, 600, 20, 10),
        "many documents": make_lda_corpus(200, 50, 10, 2),
    }[kind]
    fit = tc.fit(corpus, model, chains=2, sweeps=60, seed=1, cores=1)
    assert fit.has_cluster_structure is False
    assert fit.clusters.tolist() == [0] * corpus.n_documents
    summary = " ".join(str(fit).split())
    assert "no evidence of groups" in summary and "agreement with a draw" not in summary
    if kind == "shuffled":
        tc.export(fit, tmp_path / "export", plots=False)
        documents = pd.read_csv(tmp_path / "export/documents.csv")
        assert (documents["cluster"] == 0).all() and documents["cluster_support"].isna().all()


def test_fit_reports_simulated_clusters(clustered_corpus, tmp_path, monkeypatch):
    corpus, labels = clustered_corpus
    fit = tc.fit(corpus, tc.MultilevelHDP(), chains=2, sweeps=100, seed=1, cores=1)
    assert fit.has_cluster_structure is True
    assert len(set(zip(fit.clusters, labels, strict=True))) == len(set(fit.clusters)) == 4
    assert "agreement with a draw" in " ".join(str(fit).split())
    fit.save(tmp_path / "fit.h5")
    monkeypatch.delattr(cluster_evidence, "has_group_evidence")  # the result is stored
    assert tc.load(tmp_path / "fit.h5").has_cluster_structure and fit.redact().has_cluster_structure
