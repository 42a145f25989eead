"""Long documents, which are sampled by passage and summed back."""

import numpy as np
import pytest
from sampling.harness import forbid_sampling, make_themed_corpus
from scipy.sparse import csr_array

import topicchains as tc

PASSAGES = make_themed_corpus(documents=24, length=100)
OPTIONS = {"chains": 2, "sweeps": 20, "cores": 1}


def join_passages(corpus, count):
    """Join each `count` consecutive documents, and keep the last, empty one."""
    tokens = np.array(corpus.vocabulary)[corpus.words]
    return tc.Corpus.from_tokens([*tokens.reshape(-1, 100 * count).tolist(), []])


@pytest.fixture(scope="module")
def long_corpus():
    rng = np.random.default_rng(0)
    words = [[f"{theme}{word}" for word in rng.integers(60, size=300)] for theme in "abacbcab"]
    return tc.Corpus.from_tokens([*(words[index] + words[index + 1] for index in range(0, 8, 2)), []])


@pytest.mark.parametrize("make_model", [lambda **options: tc.LDA(3, **options), tc.HDP], ids=["lda", "hdp"])
def test_passage_fit_equals_the_fit_of_the_cut_corpus(make_model):
    cut = tc.fit(PASSAGES, make_model(), **OPTIONS)
    summed = tc.fit(join_passages(PASSAGES, 4), make_model(passage_tokens=100), **OPTIONS)
    np.testing.assert_equal(summed.full_trace, cut.full_trace)
    np.testing.assert_equal(summed.topic_word, cut.topic_word)
    actual, parts = (fit.topic_set.count_document_topics().toarray() for fit in (summed, cut))
    np.testing.assert_allclose(actual[:-1], parts[:-1].reshape(6, 4, -1).sum(axis=1))
    expected = cut.chain(0).doc_topic[:-1].reshape(6, 4, -1).mean(axis=1)
    np.testing.assert_allclose(summed.chain(0).doc_topic[:-1], expected, atol=1e-6)


@pytest.mark.parametrize("heldout", [0, 0.2])
def test_default_model_cuts_long_documents_and_keeps_their_rows(long_corpus, heldout, capsys):
    fit = tc.fit(long_corpus, heldout=heldout, **OPTIONS)
    assert fit.model == tc.HDP(passage_tokens=100) and "--passage-tokens 100" in capsys.readouterr().err
    assert fit.doc_topic.shape == fit.doc_topic_interval()[0].shape == (5, fit.n_topics)
    lengths = fit.topic_set.count_document_topics().sum(axis=1)
    np.testing.assert_allclose(lengths, np.diff(fit.corpus.offsets), rtol=1e-5)
    assert not heldout or fit.heldout.perplexity < fit.heldout.unigram_perplexity


def test_named_model_and_short_documents_are_not_cut(long_corpus):
    assert tc.fit(long_corpus, tc.HDP(), **OPTIONS).model == tc.fit(PASSAGES, **OPTIONS).model == tc.HDP()


@pytest.mark.parametrize("rate", [0.1, 0.2, 3])
@pytest.mark.parametrize("is_binary", [False, True])
def test_count_matrix_is_not_cut(rate, is_binary):
    counts = np.random.default_rng(0).poisson(rate, (4, int(700 / min(rate, 1))))
    corpus = tc.Corpus.read(csr_array(counts.clip(max=1) if is_binary else counts))
    assert np.diff(corpus.offsets).min() > 500
    assert tc.fit(corpus, chains=1, sweeps=2, cores=1).model == tc.HDP()


@pytest.mark.parametrize("is_finished", [True, False])
def test_existing_whole_document_chains_are_resumed_as_they_are(long_corpus, is_finished, tmp_path):
    path = tmp_path / "fit.h5"
    if is_finished:
        tc.fit(long_corpus, tc.HDP(), out=path, **OPTIONS)
    else:
        with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr("topicchains.sampling.runner.write_fit", lambda *_, **__: 1 / 0)
            tc.fit(long_corpus, tc.HDP(), out=path, **OPTIONS)
    with forbid_sampling():
        assert tc.fit(long_corpus, out=path, **OPTIONS).model == tc.HDP()
    assert tc.fit(long_corpus, out=path, **OPTIONS | {"sweeps": 40}).model == tc.HDP()
