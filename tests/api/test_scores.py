from collections import Counter

import numpy as np
import pytest
from sampling.harness import CORPUS, assert_same_fit

import topicchains as tc
from topicchains.analysis.diagnostics import Convergence, compute_trace_statistics, diagnose_traces
from topicchains.analysis.heldout import split
from topicchains.api.diagnostics import describe_convergence
from topicchains.formatting import format_rhat
from topicchains.models.registry import start_chain

TINY = tc.Corpus.from_tokens([["a", "b", "a"], ["b", "c"]])


def count_words(vocabulary, words, offsets, document):
    return Counter(vocabulary[word] for word in words[offsets[document] : offsets[document + 1]])


@pytest.mark.parametrize("seed", range(5))
def test_split_holds_out_a_fifth_of_each_document_and_omits_only_unseen_words(seed):
    rng = np.random.default_rng(seed)
    documents = [[f"w{word}" for word in rng.zipf(1.4, length)] for length in range(40)]
    heldout = split(tc.Corpus.from_tokens(documents), 0.2, seed)
    training, unseen = heldout.training, 0
    for number, document in enumerate(documents):
        kept = count_words(training.vocabulary, training.words, training.offsets, number)
        removed = Counter(document) - kept
        assert abs(removed.total() - len(document) / 5) < 1 and kept.total() + removed.total() == len(
            document
        )
        scored = Counter({word: count for word, count in removed.items() if word in training.vocabulary})
        assert count_words(training.vocabulary, heldout.words, heldout.offsets, number) == scored
        unseen += removed.total() - scored.total()
    assert heldout.n_unseen == unseen > 0
    assert len(set(training.words)) == len(training.vocabulary)


def test_one_topic_matches_the_unigram_baseline():
    score = tc.fit(CORPUS, tc.LDA(1, smoothing=1e-6), sweeps=20, heldout=0.2).heldout
    assert score.perplexity == pytest.approx(score.unigram_perplexity, rel=1e-4)


def test_perplexity_averages_probabilities_over_the_draws_after_warmup():
    model, heldout, probabilities = tc.HDP(), split(CORPUS, 0.2, 3), []
    for number in range(2):
        chain = start_chain(model, heldout.training, np.random.SeedSequence([5, number]))
        for _ in range(12):
            chain.sweep()
            probabilities.append(chain.predict(heldout.words, heldout.offsets))
    draws = np.reshape(probabilities, (2, 12, -1))[:, 1::2]
    fit = tc.fit(CORPUS, model, chains=2, sweeps=12, thin=2, seed=5, heldout=0.2, heldout_seed=3)
    for actual, averaged in [
        (fit.full_trace["heldout_perplexity"], draws),
        (fit.heldout.chain_perplexities, draws[:, 3:].mean(axis=1)),
        (fit.heldout.perplexity, draws[:, 3:].mean(axis=(0, 1))),
    ]:
        np.testing.assert_allclose(actual, np.exp(-np.log(averaged).mean(axis=-1)), rtol=1e-5)
    assert fit.heldout.key == heldout.key != split(CORPUS, 0.2, 4).key


NOISE = np.random.default_rng(0).normal(size=(4, 500))
OFFSETS = np.arange(4)[:, None]
TREND = np.linspace(0, 5, 500)


def test_chains_constant_at_different_values_have_infinite_rhat():
    assert compute_trace_statistics(np.repeat([[10], [11], [11], [11], [11]], 25, axis=1)).rhat == np.inf


@pytest.mark.parametrize(
    ("draws", "status", "phrase"),
    [
        (NOISE, Convergence.CONVERGED, "The chains agree"),
        (NOISE * 0, Convergence.CONVERGED, "The chains agree"),
        (NOISE[:, :50], Convergence.NEARLY_CONVERGED, "nearly agree"),
        (NOISE + OFFSETS, Convergence.SEPARATED, "different modes. Their means of the number of topics"),
        (NOISE * 0 + OFFSETS, Convergence.SEPARATED, "from 0 to 3"),
        (NOISE + TREND, Convergence.DRIFTING, "drifting. They share a trend in the number of topics"),
        (NOISE + 3 * OFFSETS + 3 * TREND, Convergence.DRIFTING, "Run more sweeps"),
        (NOISE[:, :3], Convergence.TOO_FEW_DRAWS, "Too few draws"),
        (NOISE[:1] + TREND, Convergence.SINGLE_CHAIN, "still drifting in the number of topics"),
    ],
)
def test_convergence_status_and_verdict(draws, status, phrase):
    diagnosis = diagnose_traces({"alpha": np.ones(draws.shape), "n_topics": draws})
    verdict = describe_convergence(diagnosis)
    assert diagnosis.status is status
    assert diagnosis.converged == verdict.passed == (status is Convergence.CONVERGED)
    assert phrase in str(verdict)


def test_drift_verdict_quotes_the_rhat_of_the_drifting_quantity():
    diagnosis = diagnose_traces({"alpha": NOISE + 9 * OFFSETS, "n_topics": NOISE + TREND})
    assert diagnosis.worst_quantity == "alpha"
    expected = f"the number of topics (R-hat reaches {format_rhat(diagnosis.rhats['n_topics'])},"
    assert expected in describe_convergence(diagnosis).detail


def test_until_converged_equals_one_long_run(tmp_path):
    model = tc.LDA(2, alpha=1, smoothing=1)
    fit = tc.fit(
        TINY, model, sweeps=100, thin=2, until_converged=True, max_sweeps=10**4, out=tmp_path / "a.h5"
    )
    assert fit.diagnostics.converged and 100 < fit.sweeps < 10**4
    assert f"met at sweep {fit.sweeps:,}" in fit.verdict
    assert not tc.fit(TINY, model, sweeps=fit.sweeps // 2, thin=2).diagnostics.converged
    tc.fit(TINY, model, sweeps=fit.sweeps, thin=2, out=tmp_path / "b.h5")
    assert_same_fit(tmp_path / "a.h5", tmp_path / "b.h5")


@pytest.mark.parametrize(("budget", "sweeps"), [({"max_sweeps": 250}, 250), ({"max_seconds": 0}, 100)])
def test_verdict_reports_an_exhausted_budget(budget, sweeps):
    fit = tc.fit(TINY, tc.LDA(2), sweeps=100, until_converged=True, **budget)
    assert fit.sweeps == sweeps
    assert "before the thresholds were met" in fit.verdict


def test_infinite_rhat_is_formatted_as_a_bound():
    statistics = compute_trace_statistics(np.repeat([[10.0], [11.0]], 100, axis=1))
    assert format_rhat(statistics.rhat, 3) == "over 100"
    assert format_rhat(1.0123, 3) == "1.012"
