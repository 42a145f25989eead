"""LDA and Author-Topic keep all K topics, and every output handles the empty ones."""

import numpy as np
import pandas as pd
import pyLDAvis
import pytest
from report.html.page_data import read_report_text

import topicchains as tc

TOPIC_COUNT = 30
DOCUMENTS = pd.DataFrame(
    {"text": ["apples pears apples", "dogs cats dogs", "ships sails"] * 2, "authors": ["Ann", "Bo"] * 3}
)


@pytest.fixture(scope="module", params=[tc.LDA, tc.AuthorTopic])
def sparse_fit(request, make_small_fit):
    """A fit with more topics than tokens."""
    return make_small_fit(request.param(TOPIC_COUNT), tc.Corpus.read(DOCUMENTS))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_transformer_returns_one_feature_per_requested_topic(seed):
    transformer = tc.TopicTransformer(topics=50, sweeps=20, seed=seed)
    assert transformer.fit_transform(DOCUMENTS["text"]).shape == (6, 50)
    assert len(transformer.get_feature_names_out()) == 50


def test_matrices_include_empty_topics(sparse_fit):
    assert sparse_fit.n_topics == TOPIC_COUNT and sparse_fit.topic_sizes[-1] == 0
    assert sparse_fit.topic_word.shape == (TOPIC_COUNT, 6)
    np.testing.assert_allclose(sparse_fit.topic_word[-1], 1 / 6)
    for proportions in (sparse_fit.doc_topic, sparse_fit.infer(DOCUMENTS).doc_topic):
        assert proportions.shape == (6, TOPIC_COUNT) and (proportions > 0).all()
        np.testing.assert_allclose(proportions.sum(axis=1), 1)
    if sparse_fit.model.authored:
        assert sparse_fit.author_topic.shape == (2, TOPIC_COUNT)
        assert sparse_fit.authors.of_topic(TOPIC_COUNT - 1)["share_of_topic"].sum() == pytest.approx(1)


def test_summaries_list_empty_topics(sparse_fit):
    last = sparse_fit.topics().iloc[-1]
    assert (last["tokens"], last["share"], last["words"], last["stability"]) == (0, 0, "", 0)
    assert np.isnan(last["coherence"]) and 0 < sparse_fit.diversity <= 1
    assert "(empty)" in str(sparse_fit.summary(TOPIC_COUNT))
    assert np.isfinite(sparse_fit.search("dogs")["score"]).all()


@pytest.mark.filterwarnings("ignore:::pyLDAvis")
def test_pyldavis_accepts_empty_topics(sparse_fit):
    prepared = pyLDAvis.prepare(**sparse_fit.pyldavis(), R=3, lambda_step=0.5, n_jobs=1)
    assert len(prepared.topic_coordinates) == TOPIC_COUNT


def test_commands_handle_empty_topics(sparse_fit, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sparse_fit.save("fit.h5")
    cli("name", "fit.h5", f"{TOPIC_COUNT - 1}=Unused")
    cli("export", "fit.h5", "--no-plots")
    assert pd.read_csv("fit-export/topics.csv")["name"][TOPIC_COUNT - 1] == "Unused"
    cli("name", "fit.h5", "--from", "fit-export/topics.csv")
    cli("compare", "fit.h5")
    cli("report", "fit.h5")
    assert "Unused" in read_report_text(tmp_path / "fit.html")
