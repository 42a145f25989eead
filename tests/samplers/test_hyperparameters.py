"""Learned hyperparameters. CALIBRATION_CORPORA and CALIBRATION_THIN enlarge the rank-based calibration."""

import os
from dataclasses import fields, replace

import numpy as np
import pytest
from samplers.generative import compute_z_scores, make_corpus, sample_words, simulate_corpus
from scipy import stats

import topicchains as tc
from topicchains.models.base import Chain
from topicchains.models.registry import resume_chain, start_chain

PRIORS = {
    "smoothing": tc.Gamma(3, 10),
    "alpha": tc.Gamma(3, 2),
    "gamma": tc.Gamma(3, 1),
    "tau": tc.Gamma(3, 3),
    "eta": tc.Gamma(3, 1),
    "epsilon": tc.Gamma(3, 3),
}
MODELS = [
    replace(model, **{field.name: PRIORS[field.name] for field in fields(model) if field.name in PRIORS})
    for model in (
        tc.LDA(3),
        tc.AuthorTopic(3),
        tc.DPMixture(initial_topics=3),
        tc.HDP(initial_topics=3),
        tc.ClusteredHDP(initial_topics=3),
        tc.MultilevelHDP(initial_topics=3),
        tc.HDPAuthor(initial_topics=3, mixture=1),
        tc.HDPAuthor(initial_topics=3, mixture=2),
    )
]
AUTHORS = [["a", "b"], ["b", "c", "d"], ["a"], ["a", "d"]]
CORPUS_COUNT, THIN = (
    int(os.environ.get("CALIBRATION_CORPORA", 120)),
    int(os.environ.get("CALIBRATION_THIN", 16)),
)
WARMUP_DRAWS, DRAW_COUNT = 8, 19
MAX_RANK_Z_SCORE = 3.5  # about a 3% chance of a false alarm over all 60 statistics
for_each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.sampler)


def compute_geweke_z_score(model, n_rounds=3000):
    """Sweeping, then redrawing the words from the model, must leave each hyperparameter with its prior."""
    rng, lengths, n_words = np.random.default_rng(0), [5, 4, 3, 2], 4
    corpus = make_corpus(rng.integers(n_words, size=sum(lengths)), lengths, AUTHORS, n_words)
    chain, draws = start_chain(model, corpus, np.random.SeedSequence(2)), []
    for _ in range(n_rounds):
        chain.sweep()
        state = chain.get_state()
        draws.append([float(state[name]) for name in model.priors])
        words = sample_words(state["assignments"], n_words, float(state["smoothing"]), rng)
        chain = resume_chain(model, replace(corpus, words=words), state)
    shapes, rates = np.array([(prior.shape, prior.rate) for prior in model.priors.values()]).T
    uniforms = stats.gamma.cdf(np.array(draws[100:]) * rates, shapes)
    expected = np.repeat([1 / 2, 1 / 12], len(shapes))
    return compute_z_scores(np.hstack([uniforms, (uniforms - 0.5) ** 2]), expected, 25).max()


@for_each_model
def test_geweke(model):
    assert compute_geweke_z_score(model) < 4.5


def test_geweke_detects_off_by_one_table_count(monkeypatch):
    sample = Chain._sample_concentration
    monkeypatch.setattr(
        Chain, "_sample_concentration", lambda self, name, n, sizes: sample(self, name, n - 1, sizes)
    )
    assert (
        compute_geweke_z_score(
            tc.HDP(**{name: PRIORS[name] for name in ("alpha", "gamma", "smoothing")}), 1500
        )
        > 9
    )


def simulate_calibration_draws(model):
    """Return the true values (corpora, parameters) and the draws (corpora, DRAW_COUNT, parameters)."""
    rng, true_values, draws = np.random.default_rng(3), [], []
    # With CORPUS_COUNT corpora, the multilevel HDP's ranks have too little power to detect a narrowed tau.
    for seed in range(CORPUS_COUNT * (3 if model.name == "multilevel-hdp" else 1)):
        corpus, latent = simulate_corpus(model, [12] * 8, AUTHORS * 2, 20, rng)
        chain, trace = start_chain(model, corpus, np.random.SeedSequence(seed)), []
        for _ in range((WARMUP_DRAWS + DRAW_COUNT) * THIN):
            chain.sweep()
            trace.append([chain.hyperparameters[name] for name in model.priors])
        true_values.append([latent.values[name] for name in model.priors])
        draws.append(trace[::THIN][WARMUP_DRAWS:])
    return np.array(true_values), np.array(draws)


def compute_rank_z_scores(true_values, draws):
    """Return each parameter's larger z-score: of its ranks' mean (bias) or of their spread (interval width).

    With an exact sampler the rank of the true value among the draws is uniform on 0..DRAW_COUNT.
    """
    ranks = (draws < true_values[:, None]).sum(axis=1) - DRAW_COUNT / 2
    uniform = np.arange(DRAW_COUNT + 1) - DRAW_COUNT / 2
    errors = [
        ((ranks**power).mean(axis=0) - (uniform**power).mean()) / (uniform**power).std() for power in (1, 2)
    ]
    return np.abs(errors).max(axis=0) * len(ranks) ** 0.5


@pytest.mark.slow
@for_each_model
def test_true_values_have_uniform_ranks(model):
    true_values, draws = simulate_calibration_draws(model)
    z_scores = dict(zip(model.priors, compute_rank_z_scores(true_values, draws), strict=True))
    assert max(z_scores.values()) < MAX_RANK_Z_SCORE, z_scores
    # At 0.57 of their spread, normal draws' 90% intervals would cover 65%. Every parameter must then fail.
    centers = np.log(draws).mean(axis=1, keepdims=True)
    narrowed = np.exp(centers + 0.57 * (np.log(draws) - centers))
    assert compute_rank_z_scores(true_values, narrowed).min() > MAX_RANK_Z_SCORE


@pytest.mark.slow
def test_ranks_detect_a_biased_concentration(monkeypatch):
    """Alpha is sampled as if there were 20% fewer tables."""
    sample = Chain._sample_concentration

    def sample_with_fault(self, name, n_tables, sizes):
        sample(self, name, round(0.8 * n_tables) if name == "alpha" else n_tables, sizes)

    monkeypatch.setattr(Chain, "_sample_concentration", sample_with_fault)
    model = tc.HDP(alpha=PRIORS["alpha"], gamma=3, smoothing=0.3, initial_topics=3)
    assert compute_rank_z_scores(*simulate_calibration_draws(model))[0] > MAX_RANK_Z_SCORE
