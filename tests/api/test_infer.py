import resource
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.special import gammaln
from scipy.stats import sem

import topicchains as tc
from topicchains.api import fold_in
from topicchains.models.fold_in import make_fixed_topics, sample_mean_counts


def enumerate_mean_counts(document, likelihood, prior):
    """The posterior mean of the topic counts, summed over every assignment."""
    states = np.array(list(product(range(len(prior)), repeat=len(document))))
    counts = (states[:, :, None] == np.arange(len(prior))).sum(axis=1)
    weights = np.exp(gammaln(counts + prior).sum(axis=1) - gammaln(prior).sum())
    weights *= likelihood[states, document].prod(axis=1)
    return weights @ counts / weights.sum()


def make_random_topics(n_topics, n_words, concentration, smoothing=0.4):
    rng = np.random.default_rng(n_topics)
    counts = rng.integers(0, 9, (n_topics, n_words)) * (rng.random((n_topics, n_words)) < 0.6)
    base = rng.dirichlet(np.full(n_topics, 2.0))
    prior = concentration * base
    likelihood = (counts + smoothing) / (counts + smoothing).sum(axis=1, keepdims=True)
    return make_fixed_topics(csr_array(counts), smoothing, prior), likelihood, prior


def estimate_mean_counts(document, fixed, n_words, sweeps):
    """The mean over forty seeds, and its standard error."""
    counts = csr_array(np.bincount(document, minlength=n_words)[None])
    runs = [sample_mean_counts(counts, fixed, sweeps, seed).toarray()[0] for seed in range(40)]
    return np.mean(runs, axis=0), sem(runs)


@pytest.mark.parametrize(
    ("n_topics", "document"), [(3, [0, 0, 1, 2, 3, 3]), (16, [0, 0, 2]), (37, [0, 1, 1])]
)
def test_counts_match_the_enumerated_posterior(n_topics, document):
    fixed, likelihood, prior = make_random_topics(n_topics, 4, concentration=1.5)
    mean, error = estimate_mean_counts(document, fixed, 4, 50_000)
    assert (abs(mean - enumerate_mean_counts(document, likelihood, prior)) < 4 * error).all()
    # The same test notices a prior that is too strong by half.
    assert (abs(mean - enumerate_mean_counts(document, likelihood, 1.5 * prior)) > 4 * error).any()


def test_document_with_many_topics_matches_the_closed_form():
    """For n tokens of one word, the counts' generating function is a product over topics."""
    n, (fixed, likelihood, prior) = 60, make_random_topics(50, 3, concentration=40.0, smoothing=3.0)
    sizes = np.arange(n + 1)
    terms = np.exp(gammaln(sizes + prior[:, None]) - gammaln(prior[:, None]) - gammaln(sizes + 1))
    terms *= likelihood[:, :1] ** sizes

    def get_coefficient(rows):
        series = np.ones(1)
        for row in rows:
            series = np.convolve(series, row)[: n + 1]
        return series[n]

    exact = [
        get_coefficient([*terms[:k], terms[k] * sizes, *terms[k + 1 :]]) / get_coefficient(terms)
        for k in range(50)
    ]
    mean, error = estimate_mean_counts([0] * n, fixed, 3, 10_000)
    assert (abs(mean - exact) < 4 * error).all()


def test_result_is_independent_of_other_documents_batches_and_cores(make_small_fit, texts, monkeypatch):
    diffuse_fit = make_small_fit(tc.LDA(topics=20, alpha=1, smoothing=1))
    expected = diffuse_fit.infer(texts, cores=1).doc_topic
    assert not np.array_equal(expected, diffuse_fit.infer(texts, seed=2).doc_topic)
    reversed_texts = [" ".join(text.split()[::-1]) for text in texts[::-1]]
    assert np.array_equal(expected[::-1], diffuse_fit.infer(reversed_texts).doc_topic)
    assert np.array_equal(expected[7], diffuse_fit.infer([texts[7]]).doc_topic[0])
    monkeypatch.setattr(fold_in, "BATCH_TOKENS", 30)
    monkeypatch.setattr("topicchains.models.fold_in.MAX_WORKSPACE_CELLS", 32)
    assert np.array_equal(expected, diffuse_fit.infer(texts, cores=2).doc_topic)


def test_new_texts_are_preprocessed_and_empty_ones_keep_their_rows(fit):
    inference = fit.infer(["The APPLE, a pear!", "", "zebra zebras dog", "quark"])
    assert inference.tokens.tolist() == [2, 0, 1, 0] and inference.unknown.tolist() == [0, 0, 2, 1]
    assert inference.unknown_words == {"zebra": 2, "quark": 1}
    assert inference.doc_topic[[0, 2]].argmax(axis=1).tolist() == [0, 1]
    assert np.allclose(inference.doc_topic[[1, 3]], 1 / 3) and np.allclose(inference.doc_topic.sum(axis=1), 1)
    assert inference.table(min_share=1)["document"].tolist() == ["1", "2", "3", "4"]
    assert "3 (50.0%)" in " ".join(str(inference).split())
    assert np.allclose(fit.infer([""]).doc_topic, 1 / 3)


def test_every_input_form_gives_the_same_result(fit):
    text = "apples dogs dogs ships"
    expected = fit.infer([text]).doc_topic
    forms = [[text.split()], pd.Series([text]), pd.DataFrame({"text": [text]}), tc.Corpus.read([text])]
    for form in [*forms, tc.Corpus.from_tokens([text.split()])]:
        assert np.array_equal(fit.infer(form).doc_topic, expected)
    counts = csr_array([[2, 1, 1]])
    assert np.array_equal(fit.infer(counts, vocabulary=["dog", "ship", "apple"]).doc_topic, expected)
    with pytest.raises(tc.InputError, match="vocabulary="):
        fit.infer(counts)
    assert np.allclose(fit.infer(fit.corpus).doc_topic, fit.doc_topic, atol=0.06)


@pytest.mark.parametrize(
    "options", [{"sweeps": 1}, {"sweeps": 2.5}, {"seed": -1}, {"cores": 0}, {"stem": True}]
)
def test_invalid_options_are_refused(fit, options):
    with pytest.raises(tc.InputError, match=next(iter(options))):
        fit.infer(["apples"], **options)


def test_command_output_matches_the_python_table(fit, cli):
    Path("new.csv").write_text("id,text\n007,apples zebra\n=1+1,\nc,dogs ships\n")
    assert "zebra" in cli("infer", "fit.h5", "new.csv", "--unknown-words", "unknown.csv")
    written, table = pd.read_csv("inferred.csv", dtype={"document": str}), fit.infer("new.csv").table()
    assert written["document"].unique().tolist() == ["007", "'=1+1", "c"]
    assert np.allclose(written["share"], table["share"]) and written["topic"].equals(table["topic"])
    assert pd.read_csv("unknown.csv").to_numpy().tolist() == [["zebra", 1]]


def test_command_replaces_only_its_own_output(fit, cli):
    Path("new.csv").write_text("text\napples\n")
    Path("mine.csv").write_text("precious")
    cli("infer", "fit.h5", "new.csv")
    cli("infer", "fit.h5", "new.csv", "--seed=2")
    cli("infer", "fit.h5", "new.csv", "-o", "mine.csv", fails="was not written by infer")
    cli("infer", "fit.h5", "new.csv", "--unknown-words", "./inferred.csv", fails="same file")
    Path("link.csv").symlink_to("new.csv")
    for target in ("new.csv", "fit.h5", "link.csv"):
        cli("infer", "fit.h5", "new.csv", "-o", target, "--force", fails="is an input")
    cli("infer", "fit.h5", "new.csv", "-o", "deep/out.csv", "--sweeps=0", fails="sweeps")
    assert Path("mine.csv").read_text() == "precious" and not Path("deep").exists()
    cli("infer", "fit.h5", "new.csv", "-o", "mine.csv", "--force")


def test_write_error_names_the_output_file_and_keeps_its_old_content(fit, cli):
    Path("new.csv").write_text("text\napples\n")
    cli("infer", "fit.h5", "new.csv")
    Path("new.csv").write_text("text\n" + "apples dogs\n" * 500)
    files = {path: path.read_bytes() for path in Path().iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        cli("infer", "fit.h5", "new.csv", fails="inferred.csv: File too large")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in Path().iterdir()} == files
