"""The metrics of one fit that all comparison tables share. They are small, so many can be held at once."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from topicchains.analysis.clustering import compute_clustering_scores
from topicchains.analysis.diagnostics import Diagnosis
from topicchains.analysis.harmonic import compute_harmonic_log_perplexity
from topicchains.analysis.heldout import HeldOutScore
from topicchains.analysis.stability import MIN_TOPIC_TOKENS
from topicchains.analysis.topic_set import TopicSet
from topicchains.analysis.topics import diversity, npmi
from topicchains.analysis.words import compute_exclusivity
from topicchains.api.fit import Fit
from topicchains.corpus.corpus import Corpus
from topicchains.formatting import format_quantity_name
from topicchains.models.specs import Model
from topicchains.report.inputs import load_fit
from topicchains.report.tables import compute_mean_and_sd

SCORED_TOPIC_COUNT = 20  # a chain's coherence and diversity are of this many largest topics
CONSENSUS_SCORE_NAMES = [
    *("consensus_topics", "consensus_npmi", "consensus_diversity", "consensus_exclusivity"),
    *("reproducibility", "reproducible_share"),
]


@dataclass(frozen=True, eq=False)
class FitMetrics:
    """A fit's settings and scores, without its corpus or its topics.

    Attributes
    ----------
    source : Fit or Path
    corpus_name, corpus_fingerprint : str
    model : Model
    sampling : dict of str to int or str
        `chains`, `sweeps`, `warmup` and `seed`, which is text such as "1, 2" for a pooled fit.
    seeds : list of int
    chains : DataFrame
        One row of scores per chain.
    stability : dict of str to float
        `stable_topics` and `stable_share` of the representative chain's topics: NaN for one chain, and
        absent without topic scores.
    consensus : dict of str to float
        `CONSENSUS_SCORE_NAMES`; empty without topic scores or without consensus topics.
    diagnosis : Diagnosis
    heldout : HeldOutScore or None
    """

    source: Fit | Path
    corpus_name: str
    corpus_fingerprint: str
    model: Model
    sampling: dict[str, int | str]
    seeds: list[int]
    chains: pd.DataFrame
    stability: dict[str, float]
    consensus: dict[str, float]
    diagnosis: Diagnosis
    heldout: HeldOutScore | None

    @property
    def hyperparameters(self) -> str:
        """Whether the hyperparameters are "fixed", "partly learned" or "learned"."""
        if not self.model.priors:
            return "fixed"
        is_any_fixed = any(isinstance(value, float) for value in vars(self.model).values())
        return "partly learned" if is_any_fixed else "learned"

    @cached_property
    def settings(self) -> dict[str, str]:
        """The model's parameters and `sampling`, formatted."""
        values = vars(self.model) | self.sampling
        if values.get("passage_tokens") is None:
            values.pop("passage_tokens", None)
        values = {name: "by the corpus" if value is None else value for name, value in values.items()}
        return {
            name: format(value, "g" if isinstance(value, float) else "") for name, value in values.items()
        }

    @cached_property
    def scores(self) -> dict[str, Any]:
        """Every score by its column name. A score `x` of `chains` is a mean, with its deviation as `x_sd`."""
        diagnosis = self.diagnosis
        return {
            **compute_mean_and_sd(self.chains),
            **self.stability,
            **self.consensus,
            **({"pooled_perplexity": self.heldout.perplexity} if self.heldout else {}),
            "rhat": diagnosis.max_rhat,
            "worst_quantity": diagnosis.worst_quantity and format_quantity_name(diagnosis.worst_quantity),
            "ess": diagnosis.min_ess,
            "converged": bool(diagnosis.converged),
        }

    @property
    def path(self) -> Path:
        """The fit's file."""
        return self.source if isinstance(self.source, Path) else self.source.path

    def load(self) -> Fit:
        """Load the whole fit again."""
        return load_fit(self.source)

    def load_chain(self) -> Fit:
        """Load the last state of the fit's representative chain, for a table of sampled topics."""
        return get_representative_chain(self.load())


def compute_fit_metrics(source: Fit | Path, topic_scores: bool = True) -> FitMetrics:
    """Score a fit. Without `topic_scores`, only its traces and held-out sums are read."""
    fit, stability = load_fit(source), {}
    quantities = {"topics": "n_topics"} | {name: name for name in fit.model.priors}
    chains = pd.DataFrame({column: fit.trace[name].mean(axis=1) for column, name in quantities.items()})
    if fit.heldout:
        chains["heldout_perplexity"] = fit.heldout.chain_perplexities
    if topic_scores:
        chains = chains.join(pd.DataFrame(_score_chain(fit, chain) for chain in range(fit.n_chains)))
        chains["log_perplexity"] = compute_harmonic_log_perplexity(
            fit.trace["log_likelihood"], fit.corpus.n_tokens
        )
        matches = get_representative_chain(fit).stability
        stability = {"stable_topics": len(matches.leading), "stable_share": matches.coverage}
    seeds = fit.metadata.all_seeds
    seed = seeds[0] if len(seeds) == 1 else ", ".join(map(str, seeds))
    return FitMetrics(
        source=source,
        corpus_name=fit.metadata.corpus_name,
        corpus_fingerprint=fit.metadata.corpus_fingerprint,
        model=fit.model,
        sampling={"chains": fit.n_chains, "sweeps": fit.sweeps, "warmup": fit.warmup, "seed": seed},
        seeds=seeds,
        chains=chains,
        stability=stability if fit.n_chains > 1 else dict.fromkeys(stability, np.nan),
        consensus=_score_consensus(fit) if topic_scores and fit.has_consensus_topics else {},
        diagnosis=fit.diagnostics,
        heldout=fit.heldout,
    )


def get_representative_chain(fit: Fit) -> Fit:
    """Return the view of `fit` whose topics are one chain's last state."""
    return fit.chain(fit.representative) if fit.has_consensus_topics else fit


def group_by_split(fits: Iterable[FitMetrics], *, same_corpus: bool = True) -> list[list[FitMetrics]]:
    """Group the fits whose scores are comparable: those of the same tokens with the same ones held out.

    With `same_corpus`, the labels and metadata of held-out fits must be equal too.
    """
    groups: dict[tuple[str, str], list[FitMetrics]] = {}
    for fit in fits:
        corpus_key = fit.corpus_fingerprint if same_corpus or not fit.heldout else ""
        groups.setdefault((corpus_key, fit.heldout.key if fit.heldout else ""), []).append(fit)
    return list(groups.values())


def select_varying_quantities(fit: Fit) -> list[str]:
    """Return the traced quantities to plot: the log likelihood and all that vary, hyperparameters last."""
    names = [name for name, draws in fit.full_trace.items() if np.ptp(draws) or name == "log_likelihood"]
    return sorted(names, key=lambda name: name in fit.model.priors)


def count_labels(corpus: Corpus) -> int:
    """Return the number of distinct labels, or 0 if clusters cannot be scored against them."""
    labels = [label for label in corpus.labels or () if label]
    return len(set(labels)) if 1 < len(set(labels)) < len(labels) else 0


def score_clustering(corpus: Corpus, clusters: np.ndarray) -> dict[str, float]:
    """Return the cluster count, and the scores of `clusters` (n_documents,) over the labelled documents."""
    scores: dict[str, float] = {"clusters": len(np.unique(clusters))}
    if count_labels(corpus):
        labels = np.asarray(corpus.labels)
        scores |= compute_clustering_scores(labels[labels != ""], clusters[labels != ""])
    return scores


def _score_consensus(fit: Fit) -> dict[str, float]:
    """Score the consensus topics. Means over topics ignore empty ones."""
    shares, words = fit.topic_set.shares, fit.topic_set.find_top_word_indices()
    reproducibility = fit.consensus_topics.reproducibility
    return {
        "consensus_topics": fit.n_topics,
        "consensus_npmi": pd.Series(fit.coherence).mean(),
        "consensus_diversity": fit.diversity,
        "consensus_exclusivity": pd.Series(compute_exclusivity(fit.word_counts, words)).mean(),
        "reproducibility": shares[shares > 0] @ reproducibility[shares > 0],
        "reproducible_share": shares[fit.stability.stable].sum() if fit.n_chains > 1 else np.nan,
    }


def _score_chain(fit: Fit, chain: int) -> dict[str, float]:
    """Score one chain's last state."""
    topics = TopicSet.from_estimate(fit.estimates[chain], fit.corpus)
    words = topics.find_top_word_indices()[:SCORED_TOPIC_COUNT]
    return {
        "large_topics": (topics.sizes >= MIN_TOPIC_TOKENS).sum(),
        "npmi": pd.Series(npmi(words, fit.corpus)).mean(),
        "diversity": diversity(words),
        **(score_clustering(fit.corpus, fit.draws("clusters")[chain, -1]) if fit.model.clustered else {}),
    }
