"""Held-out perplexity and clustering scores of the default models, and the effect of table moves."""

from collections.abc import Callable
from itertools import product

import numpy as np

import topicchains as tc
from benchmarks.corpora import Corpora
from benchmarks.speed import Rows
from benchmarks.systems import (
    Run,
    Task,
    get_system_name,
    run_in_subprocess,
    run_mallet,
    run_tomotopy,
    run_topicchains,
)
from topicchains.analysis.clustering import compute_clustering_scores
from topicchains.analysis.heldout import split
from topicchains.models.specs import Model


def measure_perplexities(corpora: Corpora) -> Rows:
    """Held-out perplexity with each system's defaults: one chain of 1,000 sweeps, over ten draws."""
    for name in corpora.select_names("macbeth", "acts", "bbc", "ap"):
        row: dict[str, object] = {
            "corpus": name,
            "unigram": round(split(corpora.load_corpus(name)).unigram_perplexity),
        }
        entries: list[tuple[str, Callable[[Task], Run], Model]] = [
            ("our HDP", run_topicchains, tc.HDP()),
            ("tomotopy HDP", run_tomotopy, tc.HDP()),
        ]
        entries += [
            (f"{get_system_name(peer)} LDA {k}", peer, tc.LDA(k))
            for peer in (run_tomotopy, run_mallet)
            for k in (50, 100, 200)
        ]
        for label, system, model in entries:
            run = run_in_subprocess(system, Task(corpora.get_path(name), model, [1000], range(550, 1001, 50)))
            row[label] = f"{run.perplexity:.0f}" + (
                f" ({run.n_topics} topics)" if model.name == "hdp" else ""
            )
        default = tc.fit(corpora.load_corpus(name), heldout=0.2, cores=1, progress=False)
        assert default.heldout
        yield row | {"our default fit": round(default.heldout.perplexity)}


def measure_clustering_scores(corpora: Corpora) -> Rows:
    """The default multilevel HDP against the corpus's labels, one chain per seed."""
    for name in corpora.select_names("acts", "bbc"):
        corpus = corpora.load_corpus(name)
        for start, initial_clusters in (("by words", None), ("15 at random", 15)):
            model = tc.MultilevelHDP(initial_clusters=initial_clusters)
            fits = [tc.fit(corpus, model, chains=1, seed=seed, progress=False) for seed in range(1, 6)]
            partitions = [fit.consensus.labels for fit in fits]
            scores = [compute_clustering_scores(corpus.labels or (), labels) for labels in partitions]
            yield {
                "corpus": name,
                "start": start,
                "clusters": " ".join(str(len(set(labels))) for labels in partitions),
                "pairwise F1": " ".join(f"{score['pairwise_f1']:.2f}" for score in scores),
                **{
                    f"mean {key}": round(np.mean([score[key] for score in scores]), 2)
                    for key in ("pairwise_f1", "ami")
                },
            }


def measure_table_move_schedules(corpora: Corpora) -> Rows:
    """Whole-table moves at several frequencies, each given the time of 1,000 sweeps without them."""
    for name, start in product(corpora.select_names("macbeth", "acts", "bbc"), (None, 50)):
        corpus, time_budget = corpora.load_corpus(name), 0.0
        for interval in (0, 30, 10, 3):
            model = tc.HDP(initial_topics=start, table_moves_every=interval)
            fit = tc.fit(corpus, model, heldout=0.2, cores=1, progress=False)
            time_budget = time_budget or fit.seconds.mean()
            draws = fit.full_trace["heldout_perplexity"]
            end = int(draws.shape[1] * min(1, time_budget / fit.seconds.mean()))
            quantities = fit.diagnostics.quantities
            yield {
                "corpus": name,
                "initial topics": start or "default",
                "table moves every": interval or "never",
                "seconds per chain": round(fit.seconds.mean(), 1),
                "perplexity of one state, at equal time": round(draws[:, end * 3 // 4 : end].mean(), 1),
                **{
                    f"ESS per second, {key}": f"{quantities[key].ess_bulk / fit.seconds.sum():.2g}"
                    for key in ("log_likelihood", "n_topics")
                },
            }
