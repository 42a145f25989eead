import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sampling.harness import CORPUS, EVERY_MODEL

import topicchains as tc


@EVERY_MODEL
def test_every_model_provides_the_public_interface(model, tmp_path):
    fit = tc.fit(CORPUS, model, chains=2, sweeps=80, thin=4, cores=1)
    assert fit.trace["n_topics"].shape == fit.trace["log_likelihood"].shape == (2, 10)
    assert set(model.priors) <= set(fit.trace)
    chain, occupied_count = fit.chain(1), fit.trace["n_topics"][1, -1]
    assert fit.has_consensus_topics and not chain.has_consensus_topics
    assert chain.n_topics == getattr(model, "topics", occupied_count)
    assert np.count_nonzero(chain.topic_sizes) == occupied_count
    assert fit.n_topics == getattr(model, "topics", np.count_nonzero(fit.topic_sizes))
    for view in (fit, chain):
        assert view.topic_word.shape == (view.n_topics, len(fit.vocabulary))
        assert view.doc_topic.shape == (25, view.n_topics)
        np.testing.assert_allclose(np.concatenate([view.topic_word.sum(1), view.doc_topic.sum(1)]), 1)
        assert (np.diff(view.topic_sizes) <= 1e-4).all()
        low, high = view.doc_topic_interval()
        assert (low <= view.doc_topic + 1e-9).all() and (view.doc_topic <= high).all() and (low < high).any()
        assert view.infer(CORPUS, sweeps=2).doc_topic.shape == view.doc_topic.shape
        if model.authored:
            low, high = view.author_topic_interval()
            assert (
                (low <= view.author_topic).all() and (view.author_topic <= high).all() and (low < high).any()
            )
    assert (fit.clusters is not None) == model.clustered == ("n_clusters" in fit.trace)
    assert (fit.seconds > 0).all()
    fit.save(tmp_path / "fit.h5")
    for restored in (pickle.loads(pickle.dumps(fit)), tc.load(tmp_path / "fit.h5")):
        assert restored.model == model
        assert str(restored) == str(fit)
        np.testing.assert_equal(restored.doc_topic, fit.doc_topic)


@pytest.fixture(scope="module")
def clustered_fit():
    return tc.fit(CORPUS, tc.ClusteredHDP(), sweeps=400)


def test_topic_numbers_are_consistent_across_outputs(clustered_fit):
    fit = clustered_fit.chain(1)
    table = fit.topics(words=1)
    assert fit.representative == fit.stability.reference == 1
    np.testing.assert_equal(fit.estimate.assignments, clustered_fit.estimates[1].assignments)
    assert table["tokens"].tolist() == fit.topic_sizes.tolist()
    assert table["words"].tolist() == [
        min(np.array(fit.vocabulary)[row == row.max()]) for row in fit.topic_word
    ]
    (line,) = (line for line in str(fit).splitlines() if line.startswith("    0 "))
    assert line.split()[3:] == fit.top_words(0)


def test_clusters_use_draws_of_all_chains(clustered_fit):
    assert clustered_fit.draws("clusters").shape == (4, 20, 25)
    assert len(set(zip(clustered_fit.clusters[:24], CORPUS.labels, strict=False))) == 3
    probabilities = clustered_fit.co_clustering([0], [3, 1])
    assert probabilities[0, 0] > 0.8 > 0.2 > probabilities[0, 1]


def test_the_representative_chain_is_the_median(clustered_fit):
    means = clustered_fit.trace["log_likelihood"].mean(axis=1)
    assert (means < means[clustered_fit.representative]).sum() == 2


def test_summaries_escape_html_and_terminal_codes():
    fit = tc.fit(tc.Corpus.from_tokens([["<b>", "\x1b[2J"]]), tc.LDA(1), sweeps=10)
    assert "&lt;b&gt;" in fit._repr_html_() and "<b>" not in fit._repr_html_()
    assert "[2J" in str(fit) and "\x1b" not in str(fit)


def test_save_requires_force_to_replace_another_file(clustered_fit, tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("mine")
    with pytest.raises(tc.InputError, match="force"):
        clustered_fit.save(path)
    assert path.read_text() == "mine"
    clustered_fit.save(path, force=True)
    clustered_fit.save(path)
    assert tc.load(path).sweeps == 400


def test_texts_false_removes_texts_from_a_finished_fit(tmp_path):
    corpus, out = replace(CORPUS, texts=["secret"] * 25), tmp_path / "fit.h5"
    tc.fit(corpus, sweeps=10, out=out)
    assert tc.load(out).corpus.texts == corpus.texts
    assert b"secret" in out.read_bytes()
    tc.fit(corpus, sweeps=10, out=out, texts=False)
    assert b"secret" not in out.read_bytes()


@pytest.mark.parametrize("model", [tc.AuthorTopic(6), tc.HDPAuthor(), tc.HDPAuthor(mixture=2)], ids=str)
def test_author_tables(model):
    fit = tc.fit(CORPUS, model, chains=2, sweeps=300)
    author_topics = fit.authors.topics_of("B")
    assert author_topics["words"].iloc[0].startswith("b")
    assert author_topics["share"].iloc[0] == fit.author_topic[list(CORPUS.author_names).index("B")].max()
    assert fit.authors.of_topic(author_topics.index[0]).index[0] == "B"
    nearest = fit.authors.nearest("B")
    assert sorted(nearest.index) == ["A", "C", "Guest"] and nearest["distance"].is_monotonic_increasing
    shares = fit.authors.shares()
    np.testing.assert_allclose(shares.groupby("document")["share"].sum(), 1, rtol=1e-5)
    assert (shares["low"] <= shares["high"]).all() and (shares["low"] < shares["high"]).any()
    with pytest.raises(tc.InputError, match="did you mean 'Guest'"):
        fit.authors.topics_of("Gest")


@pytest.mark.parametrize(
    "options",
    [
        *({"chains": 0}, {"sweeps": 1.5}, {"seed": -1}, {"cores": True}, {"heldout": float("nan")}),
        *({"warmup": 1000}, {"thin": 2000}, {"max_sweeps": 2000}, {"until_converged": True, "chains": 1}),
    ],
    ids=str,
)
def test_invalid_option_is_named_in_the_error(options):
    with pytest.raises(tc.InputError, match=next(iter(options))):
        tc.fit(CORPUS, **options)


def test_tied_top_words_do_not_reveal_word_order(make_small_fit):
    corpus = tc.Corpus.from_tokens([["meet", "me", "at", "noon", "noon"]])
    assert make_small_fit(tc.LDA(1), corpus).top_words(0) == ["noon", "at", "me", "meet"]


def test_redacted_copy_keeps_the_topics_and_names_of_its_chain(fit):
    view = fit.chain(1 - fit.representative)
    view.name_topics({0: "Fruit"})
    redacted = view.redact()
    assert redacted.corpus.texts is None and redacted.representative == view.representative
    pd.testing.assert_frame_equal(redacted.topics(), view.topics(), rtol=1e-12, atol=0)
    np.testing.assert_equal(redacted.doc_topic, view.doc_topic)
