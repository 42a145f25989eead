import pickle

import numpy as np
import pandas as pd
import pyLDAvis
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline

import topicchains as tc


@pytest.fixture
def topics():
    return tc.TopicTransformer(topics=3, alpha=0.1, smoothing=0.05, sweeps=60)


@pytest.mark.parametrize("form", ["texts", "series", "column", "tokens", "sparse", "frame"])
def test_a_pipeline_classifies_every_form_of_input(topics, texts, labels, form):
    counts = CountVectorizer(stop_words="english").fit_transform(texts)
    documents = {
        "texts": texts,
        "series": pd.Series(texts),
        "column": np.array(texts)[:, None],
        "tokens": [text.split()[1:] for text in texts],
        "sparse": counts,
        "frame": pd.DataFrame(counts.toarray(), columns=list("abcdefghijk")),
    }[form]
    pipeline = make_pipeline(topics, LogisticRegression()).fit(documents[::2], labels[::2])
    restored = pickle.loads(pickle.dumps(pipeline))
    assert restored.score(documents[1::2], labels[1::2]) == 1
    assert np.array_equal(restored[0].transform(documents), topics.transform(documents))


def test_a_grid_search_finds_the_number_of_topics(topics, texts, labels):
    pipeline = Pipeline([("topics", topics), ("classes", LogisticRegression())])
    search = GridSearchCV(pipeline, {"topics__topics": [1, 4]}, cv=2, error_score="raise").fit(texts, labels)
    assert search.best_params_ == {"topics__topics": 4}


def test_parameters_and_feature_names(texts):
    model = tc.LDA(topics=9, alpha=0.1, smoothing=0.05)
    topics = tc.TopicTransformer(model, topics=3, sweeps=60, preparation={"stem": True})
    assert clone(topics).get_params() == topics.get_params()
    with pytest.raises(NotFittedError):
        topics.transform(texts)
    features = topics.fit_transform(texts)
    assert np.array_equal(features, clone(topics).fit(texts).transform(texts))
    assert (
        topics.fit_.model == tc.LDA(topics=3, alpha=0.1, smoothing=0.05) and "appl" in topics.fit_.vocabulary
    )
    topics.fit_.name_topics({1: "Small pets"})
    frame = topics.set_output(transform="pandas").transform(texts)
    assert list(frame) == ["topic_0", "topic_1_Small_pets", "topic_2"]
    columns = make_column_transformer((clone(topics), "text"), remainder="passthrough")
    assert columns.fit_transform(pd.DataFrame({"text": texts, "year": 1900})).shape == (36, 4)


def test_ambiguous_input_is_refused(topics, texts):
    with pytest.raises(ValueError, match="whole numbers"):
        topics.fit(TfidfVectorizer().fit_transform(texts))
    counts = CountVectorizer().fit_transform(texts)
    topics.fit(counts)
    for invalid_input, cause in [
        (counts[:, 1:], "11 features"),
        (texts, "count matrix"),
        ("a text", "X must be"),
    ]:
        with pytest.raises(ValueError, match=cause):
            topics.transform(invalid_input)


@pytest.mark.filterwarnings("ignore:::pyLDAvis")
def test_pyldavis_keeps_topic_numbers_and_shows_topic_0_last(fit):
    prepared = pyLDAvis.prepare(**fit.pyldavis(), R=3, lambda_step=0.5, n_jobs=1)
    for displayed_number, topic in [(1, 1), (2, 2), (3, 0)]:
        assert prepared.sorted_terms(displayed_number)["Term"].iloc[0] == fit.top_words(topic)[0]
    assert prepared.to_json()
