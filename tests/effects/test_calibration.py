"""False positive rates and coverage on simulated corpora. The slow tier repeats the benchmark's sizes."""

import numpy as np
import pytest
from effects import simulation


@pytest.mark.parametrize("source_count", [12, 200])
def test_random_labels_reject_at_about_five_percent(source_count):
    fit = simulation.fit_passages(source_count, is_balanced=False)
    assert 0.02 <= np.mean(simulation.compute_null_p_values(fit, "half", 30) < 0.05) <= 0.08


@pytest.mark.slow
@pytest.mark.parametrize("is_balanced", [True, False])
@pytest.mark.parametrize("source_count", [12, 200])
def test_false_positive_rates(source_count, is_balanced):
    fit = simulation.fit_passages(source_count, is_balanced)
    for formula in ("half", "C(third)", "bs(time, df=4)"):
        p_values = simulation.compute_null_p_values(fit, formula, 60)
        assert 0.025 <= np.mean(p_values[~np.isnan(p_values)] < 0.05) <= 0.075
    assert np.mean(simulation.compute_null_p_values(fit, "half", 60, cluster_by="id") < 0.05) > 0.09


def score_scenario(name, corpus_count, **options):
    corpora = [simulation.simulate_effects(simulation.SCENARIOS[name], seed) for seed in range(corpus_count)]
    results = [
        simulation.estimate_treatment(each, simulation.fit_simulation(each), **options) for each in corpora
    ]
    return simulation.score_intervals(results)


@pytest.mark.parametrize("name", ["short", "long"])
def test_intervals_cover_known_effects(name):
    assert score_scenario(name, 6)["coverage"] >= 0.9


def test_correction_removes_the_attenuation_in_short_documents():
    corpus = simulation.simulate_effects(simulation.Scenario(6000, 10), seed=0)
    fit = simulation.fit_simulation(corpus)
    corrected, plain = (
        simulation.score_intervals([simulation.estimate_treatment(corpus, fit, correct_shrinkage=value)])
        for value in (None, False)
    )
    assert corrected["slope"] == pytest.approx(1, abs=0.1)
    assert plain["slope"] < 0.85


@pytest.mark.slow
@pytest.mark.parametrize("name", simulation.SCENARIOS)
def test_coverage(name):
    assert score_scenario(name, 25)["coverage"] >= 0.9
