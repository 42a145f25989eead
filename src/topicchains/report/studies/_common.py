"""The page sections that all studies share: model comparisons, topics, hyperparameters and convergence."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from topicchains.analysis.clustering import CLUSTERING_SCORE_NAMES, make_trivial_clusterings
from topicchains.analysis.diagnostics import MAX_RHAT, MIN_ESS
from topicchains.analysis.stability import MIN_MATCH_COSINE
from topicchains.api.diagnostics import make_diagnostics_records
from topicchains.api.fit import Fit
from topicchains.formatting import pluralize
from topicchains.report import baselines
from topicchains.report.markdown import MarkdownPage
from topicchains.report.metrics import (
    CONSENSUS_SCORE_NAMES,
    SCORED_TOPIC_COUNT,
    FitMetrics,
    compute_fit_metrics,
    count_labels,
)
from topicchains.report.stand_in import find_stand_in_fits
from topicchains.report.tables import Column, Table, add_sd_names

FitGroups = Mapping[str, Sequence[Path]]  # the files of each group under a study's `fits`
STABILITY_NOTE = (
    "These are the sampled topics of the fit's representative chain, numbered by size from 0. Stability is "
    "a topic's mean cosine with its match in each other chain; a chain finds the topic if that is at least "
    f"{MIN_MATCH_COSINE}."
)
CONSENSUS_NOTE = (
    "These are consensus topics, numbered by size from 0. The interval for a share is over chains and draws. "
    "Reproducibility is the predicted cosine with the topic's match in a fit with new seeds."
)
_MIN_ARI = 0.05  # below this, a clustering counts as chance
_IDENTITY_COLUMNS = ["corpus", "model", "hyperparameters", "held_out"]
_STABILITY_COLUMNS = ["stable_topics", "stable_share"]
_COMPARISON_COLUMNS = [
    *("method", "hyperparameters", "heldout_perplexity", "pooled_perplexity", "topics", "npmi", "diversity"),
    *(*CONSENSUS_SCORE_NAMES, "told_clusters", "clusters", *CLUSTERING_SCORE_NAMES),
]
_CONVERGENCE_COLUMNS = {
    "rhat": Column("Largest R-hat", ".2f"),
    "worst_quantity": Column("Of"),
    "ess": Column("Least ESS", ",.0f"),
    "converged": Column("Converged"),
}
_DIAGNOSTICS_COLUMNS = {
    "mean": Column("Mean", ",.4g"),
    "sd": Column("SD", ",.3g"),
    "mcse": Column("MCSE", ",.2g"),
    "ess_bulk": Column("Bulk ESS", ",.0f"),
    "ess_tail": Column("Tail ESS", ",.0f"),
}


def start_page(groups: FitGroups, path: Path, title: str) -> tuple[MarkdownPage, list[FitMetrics]]:
    """Return an empty page, and the metrics of each distinct fit in the study's order."""
    paths = list(dict.fromkeys(chain.from_iterable(groups.values())))
    return MarkdownPage(path, title, bool(find_stand_in_fits(paths))), list(map(compute_fit_metrics, paths))


def describe_variants(fits: Sequence[FitMetrics]) -> list[str]:
    """Return each fit's `hyperparameters`, with the settings in which it differs from similar fits."""
    kinds = [
        (fit.corpus_fingerprint, fit.heldout and fit.heldout.key, fit.model.name, fit.hyperparameters)
        for fit in fits
    ]
    settings = pd.DataFrame(fit.settings for fit in fits).fillna("")
    varies = settings.groupby(pd.factorize(pd.Series(kinds))[0]).transform("nunique") > 1
    differences = (
        [f"{name} {value}" for name, value in fit.settings.items() if row[name]]
        for fit, row in zip(fits, varies.to_dict("records"), strict=True)
    )
    variants = [
        ", ".join([fit.hyperparameters, *items]) for fit, items in zip(fits, differences, strict=True)
    ]
    counts = Counter(zip(kinds, variants, strict=True))  # the same chains may be pooled to several sizes
    return [
        f"{variant}, {pluralize(int(fit.consensus['consensus_topics']), 'consensus topic')}"
        if counts[kind, variant] > 1 and fit.consensus
        else variant
        for fit, kind, variant in zip(fits, kinds, variants, strict=True)
    ]


def make_comparison_table(fits: Sequence[FitMetrics], name: str, title: str) -> Table:
    """Score one group of `group_by_split` beside the baselines."""
    corpus, heldout = fits[0].load().corpus, fits[0].heldout
    rows = [
        {"method": fit.model.display_name, "hyperparameters": variant} | fit.scores
        for fit, variant in zip(fits, describe_variants(fits), strict=True)
    ]
    notes = [
        "Mean ± standard deviation over chains.",
        f"NPMI and diversity are of the top ten words of a chain's {SCORED_TOPIC_COUNT} largest topics.",
    ]
    if any(fit.consensus for fit in fits):
        notes.append("The consensus scores and reproducibility are of all topics pooled over the chains.")
    if heldout:
        rows.append(baselines.make_unigram_row(heldout))
        notes.append(
            f"Perplexity (lower is better) is of the same {heldout.n_tokens:,} held-out tokens in every row, "
            "for one chain's draws and for all chains' together. No method saw those tokens. "
            f"Another {heldout.n_unseen:,} are left out, as their words are not in the fitted text."
        )
    if label_count := count_labels(corpus):
        for fit, row in zip(fits, rows, strict=False):
            row["told_clusters"] = not fit.model.clustered
            row |= {} if fit.model.clustered else baselines.score_topic_kmeans(fit.load())
        rows += baselines.make_kmeans_rows(corpus) + baselines.make_trivial_rows(corpus)
        notes.append(
            f"Clusters are scored against {label_count:,} labels, and some methods are told that count: "
            f"k-means on words (over {pluralize(len(baselines.get_kmeans_seeds(corpus)), 'seed')}), and "
            "models with no clusters of their own, which are scored by k-means on their topic proportions."
        )
    frame = pd.DataFrame(rows).filter(add_sd_names(_COMPARISON_COLUMNS)).fillna({"hyperparameters": ""})
    return Table(name, title, frame, " ".join(notes))


def describe_comparison(table: Table) -> list[str]:
    """Return the conclusions of a table from `make_comparison_table`, in sentences."""
    frame, sentences = table.frame, []
    frame = frame.set_axis(list(frame["method"] + (" (" + frame["hyperparameters"] + ")").replace(" ()", "")))
    if "pooled_perplexity" in frame:
        unigram = frame["pooled_perplexity"][baselines.UNIGRAM]
        models = frame["pooled_perplexity"].drop(baselines.UNIGRAM).dropna()
        sentences.append(
            f"The lowest held-out perplexity of a model, chains pooled, is {models.min():,.0f}, by "
            f"{models.idxmin()}; word frequencies alone give {unigram:,.0f}. "
            f"Models that do better than word frequencies: {(models < unigram).sum()} of {len(models)}."
        )
    if "ari" in frame:
        candidates = frame[~frame.index.isin(list(make_trivial_clusterings(0)))].dropna(subset="ari")
        for is_count_given, rows in candidates.groupby("told_clusters"):
            best = rows.iloc[rows["ari"].argmax()]
            scores = f"{best['ari']:.2f} (pairwise F1 {best['pairwise_f1']:.2f})"
            outcome = f"{best.name} has the highest mean ARI, {scores}"
            if best["ari"] < _MIN_ARI:
                outcome = f"none finds the labels: every mean ARI is below {_MIN_ARI}, where chance gives 0"
            sentences.append(
                f"Of the methods {'' if is_count_given else 'not '}told the number of clusters, {outcome}."
            )
    return sentences


def make_topic_frame(fit: Fit, topics: Iterable[int]) -> pd.DataFrame:
    """Return a row per topic with its name, share, stability, top words and any consensus scores."""
    indices, matches, consensus = np.fromiter(topics, int), fit.stability, {}
    if fit.has_consensus_topics:
        low, high = fit.consensus_topics.compute_share_interval(0.9)
        consensus = {"share_low": low, "share_high": high}
        consensus["reproducibility"] = fit.consensus_topics.reproducibility
    return pd.DataFrame(
        {
            "topic": indices,
            **({"name": [fit.topic_names.get(topic, "") for topic in indices]} if fit.topic_names else {}),
            "share": matches.shares[indices],
            **{name: values[indices] for name, values in consensus.items()},
            "stability": matches.stability[indices],
            "found_in": matches.found_in[indices],
            "words": [", ".join(fit.top_words(topic)) for topic in indices],
        }
    )


def make_leading_topics_table(fit: Fit, name: str, title: str, topic_count: int = 15) -> Table:
    """List the large, stable or reproducible topics, then the largest of the others, up to `topic_count`."""
    frame = make_topic_frame(fit, fit.stability.reading_order[:topic_count])
    if fit.has_consensus_topics:
        note = f"{fit.stability.describe()} Reproducible topics come first. {CONSENSUS_NOTE}"
        return Table(name, title, frame, note)
    order = "Those come first. " if fit.stability.verdict.passed else ""
    return Table(name, title, frame, f"{fit.stability.describe()} {order}{STABILITY_NOTE}")


def add_hyperparameter_table(page: MarkdownPage, fits: Sequence[FitMetrics], name: str) -> None:
    """Add the posterior means of the learned hyperparameters, if any fit has some."""
    if fits := [fit for fit in fits if fit.model.priors]:
        columns = {parameter: Column(parameter, ",.3g") for fit in fits for parameter in fit.model.priors}
        names = add_sd_names([*_IDENTITY_COLUMNS, "topics", *columns, *_STABILITY_COLUMNS])
        note = "Posterior means, ± their standard deviation over chains. LDA's alpha is its mean over topics."
        page.add_table(
            Table(name, "Learned hyperparameters", _make_fit_frame(fits).filter(names), note, columns)
        )


def add_convergence_tables(page: MarkdownPage, fits: Sequence[FitMetrics], prefix: str = "") -> None:
    """Add the table `agreement`, and links to `diagnostics` and `settings`, each name after `prefix`."""
    frame = _make_fit_frame(fits)
    names = [*_IDENTITY_COLUMNS, "chains", "sweeps", *_CONVERGENCE_COLUMNS, *_STABILITY_COLUMNS]
    agreement = frame.filter([*names, "consensus_topics", "reproducible_share"])
    note = (
        "Rank-normalised R-hat, and bulk and tail ESS, over the quantities that need no topic labels. "
        "R-hat is infinite when chains stay at different values. Large, stable topics are one chain's."
    )
    page.add_table(
        Table(f"{prefix}agreement", "Whether the chains agree", agreement, note, _CONVERGENCE_COLUMNS)
    )

    pairs = zip(frame[_IDENTITY_COLUMNS].to_dict("records"), fits, strict=True)
    rows = [
        identity | record for identity, fit in pairs for record in make_diagnostics_records(fit.diagnosis)
    ]
    title = "R-hat, ESS and MCSE of every traced quantity"
    note = "Held-out perplexity here is of single draws; comparisons average the predictions of many."
    page.add_table(
        Table(f"{prefix}diagnostics", title, pd.DataFrame(rows), note, _DIAGNOSTICS_COLUMNS), inline=False
    )

    settings = frame[[*_IDENTITY_COLUMNS, *fits[0].sampling]].assign(
        settings=[
            ", ".join(f"{name} {fit.settings[name]}" for name in vars(fit.model) if name in fit.settings)
            for fit in fits
        ],
        file=[fit.path.name for fit in fits],
    )
    page.add_table(Table(f"{prefix}settings", "Every fit's settings and file", settings), inline=False)


def describe_agreement(fits: Sequence[FitMetrics]) -> str:
    """Return how many of the fits have converged, and how to read the others."""
    converged_count = sum(fit.scores["converged"] for fit in fits)
    verdict = (
        f"The chains agree in {converged_count} of {pluralize(len(fits), 'fit')} (that takes two chains or "
        f"more, R-hat at most {MAX_RHAT} and ESS at least {MIN_ESS})."
    )
    if converged_count == len(fits):
        return verdict
    return (
        f"{verdict} Where they do not, a mean describes these chains and may not be the posterior "
        "mean. Read it with its spread, and rely on the topics that are stable or reproducible."
    )


def _make_fit_frame(fits: Sequence[FitMetrics]) -> pd.DataFrame:
    """Return a row per fit with `_IDENTITY_COLUMNS`, its sampling options and all its scores."""
    return pd.DataFrame(
        {"corpus": fit.corpus_name, "model": fit.model.display_name, "hyperparameters": variant}
        | {"held_out": fit.heldout is not None, **fit.sampling, **fit.scores}
        for fit, variant in zip(fits, describe_variants(fits), strict=True)
    )
