"""The coverage and false positive rate of `estimate_effects` on simulated corpora, beside topica's STM."""

from collections import defaultdict
from itertools import product

import numpy as np

import topicchains as tc
from benchmarks.corpora import Corpora
from benchmarks.speed import Rows
from tests.effects import simulation

CORPUS_COUNT, LABELING_COUNT = 25, 60


def estimate_with_stm(corpus: simulation.Simulation, is_clustered: bool) -> dict[str, np.ndarray]:
    """Fit STM with the treatment as its prevalence covariate; return results as `estimate_treatment` does."""
    import topica

    covariates = corpus.metadata[["treated"]].to_numpy(float)
    model = topica.STM(simulation.N_TOPICS).fit(corpus.documents, covariates, num_threads=1)
    topics, results = corpus.match_topics(model.topic_word, model.vocabulary), {}
    variants = {"topica STM": None} | (
        {"topica STM, clustered": corpus.metadata["author"]} if is_clustered else {}
    )
    for name, clusters in variants.items():
        effects = topica.stm.estimate_effect(model, covariates, nsims=25, cluster=clusters)
        results[name] = np.array([[each.coef[1], each.ci_low[1], each.ci_high[1]] for each in effects])[
            topics
        ]
    return results


def measure_effect_coverage(corpora: Corpora) -> Rows:
    """Coverage and width of 95% intervals, and estimated over true effects. Five topics in each corpus."""
    for name, scenario in simulation.SCENARIOS.items():
        results = defaultdict(list)
        for seed in range(CORPUS_COUNT):
            corpus = simulation.simulate_effects(scenario, seed)
            fit = simulation.fit_simulation(corpus)
            estimates = {
                "LDA": simulation.estimate_treatment(corpus, fit),
                "LDA, uncorrected": simulation.estimate_treatment(corpus, fit, correct_shrinkage=False),
                "HDP": simulation.estimate_treatment(corpus, simulation.fit_simulation(corpus, tc.HDP())),
            }
            for method, result in (
                estimates | estimate_with_stm(corpus, bool(scenario.author_count))
            ).items():
                results[method].append(result)
        for method, scores in zip(results, map(simulation.score_intervals, results.values()), strict=True):
            yield {
                "corpus": name,
                "method": method,
                "coverage": f"{scores['coverage']:.0%}",
                "width": f"{scores['width']:.3f}",
                "estimated / true": f"{scores['slope']:.2f}",
            }


def measure_false_positive_rates(corpora: Corpora) -> Rows:
    """Tests with p < 0.05 when whole texts are labelled at random. Ten topics, fitted to passages."""
    tests = {
        "two groups": ("half", None),
        "three groups": ("C(third)", None),
        "spline": ("bs(time, df=4)", None),
        "two groups, unclustered": ("half", "id"),
    }
    for source_count, is_balanced in product((12, 200), (True, False)):
        fit = simulation.fit_passages(source_count, is_balanced)
        row: dict[str, object] = {"texts": source_count, "lengths": "equal" if is_balanced else "unequal"}
        for name, (formula, cluster_by) in tests.items():
            p_values = simulation.compute_null_p_values(fit, formula, LABELING_COUNT, cluster_by=cluster_by)
            row[name] = f"{np.mean(p_values[~np.isnan(p_values)] < 0.05):.1%}"
        yield row
