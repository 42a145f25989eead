"""Schaefer's tables of the plays one by one: 4.3, 4.4 and 4.5."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import entropy, pearsonr

from topicchains.analysis.clustering import CLUSTERING_SCORE_NAMES
from topicchains.analysis.stability import MIN_TOPIC_TOKENS
from topicchains.formatting import join_with_and
from topicchains.report.baselines import make_trivial_rows
from topicchains.report.metrics import FitMetrics
from topicchains.report.studies._schaefer import PLAYS
from topicchains.report.tables import P_VALUE, Column, Table, add_sd_names, compute_mean_and_sd

# Table 4.4's columns, in its order, under its symbols.
MEASURES = {
    "topics": Column("K", ".0f"),
    "topics_per_document": Column("K/M", ".3f"),
    "topics_per_word": Column("K/W", ".3f"),
    "vocabulary": Column("W", ",.0f"),
    "documents": Column("M", ",.0f"),
    "log_perplexity": Column("Log perplexity", ".3f"),
    "rand_index": Column("Rand index", ".3f"),
}
_CHAIN_SCORE_NAMES = [
    *("topics", "large_topics", "topics_per_document", "topics_per_word"),
    *("log_perplexity", "clusters", *CLUSTERING_SCORE_NAMES),
]
MIN_PLAY_COUNT = 3  # for a correlation to have a p-value


def compute_play_metrics(fits: Mapping[str, FitMetrics]) -> pd.DataFrame:
    """Return a row per play. `x_sd` is the standard deviation of `x` over chains."""
    rows = []
    for play, fit in sorted(fits.items()):
        corpus, topics = fit.load().corpus, fit.chains["topics"]
        sizes = {
            "documents": corpus.n_documents,
            "vocabulary": len(corpus.vocabulary),
            "tokens": corpus.n_tokens,
        }
        ratios = {
            "topics_per_document": topics / sizes["documents"],
            "topics_per_word": topics / sizes["vocabulary"],
        }
        scores = compute_mean_and_sd(fit.chains.assign(**ratios))
        rows.append({"play": play, **sizes, **scores, "word_entropy": entropy(np.bincount(corpus.words))})
    names = ["play", "documents", "vocabulary", "tokens", *add_sd_names(_CHAIN_SCORE_NAMES), "word_entropy"]
    return pd.DataFrame(rows, columns=names)


def make_metrics_table(metrics: pd.DataFrame, name: str, title: str) -> Table:
    names = ["topics", "large_topics", *list(MEASURES)[1:], *CLUSTERING_SCORE_NAMES[1:]]
    note = (
        "K topics, W distinct words, M speeches; clusters of speeches are scored against scenes. Mean ± "
        "standard deviation over chains. Log perplexity is the harmonic-mean figure for the fitted tokens."
    )
    columns = MEASURES | {"large_topics": Column(f"K of {MIN_TOPIC_TOKENS}+ tokens", ".0f")}
    return Table(name, title, metrics.filter(["play", *add_sd_names(names)]), note, columns)


def make_published_table(metrics: pd.DataFrame) -> Table:
    frame, columns = metrics[["play"]].copy(), dict(MEASURES)
    for name in ("documents", "vocabulary", "topics", "log_perplexity", "rand_index"):
        frame = frame.join(metrics.filter(add_sd_names([name])))
        frame[f"published_{name}"] = metrics["play"].map(PLAYS[name])
        heading = "F1" if name == "rand_index" else MEASURES[name].heading.replace("Log", "log")
        columns[f"published_{name}"] = Column(f"Published {heading}", MEASURES[name].format)
    return Table("table_4_4_published", "Table 4.4, ours beside the published one", frame, columns=columns)


def make_ranking_table(metrics: pd.DataFrame) -> Table:
    ours = metrics.set_index("play")
    published = PLAYS[PLAYS.index.isin(ours.index)]
    ranks, columns = {"rank": pd.Series(np.arange(len(ours)) + 1)}, {}
    for name in ("topics", "log_perplexity", "rand_index"):
        for key, source in {f"by_{name}": ours, f"published_by_{name}": published}.items():
            ordered = source[name].sort_values(ascending=name == "rand_index", kind="stable")
            ranks[key] = pd.Series(ordered.index)
        heading = MEASURES[name].heading
        columns[f"by_{name}"] = Column(heading)
        columns[f"published_by_{name}"] = Column(f"{'F1' if name == 'rand_index' else heading}, published")
    note = (
        "Highest K and log perplexity first, lowest Rand index first. Our ranks go by means over chains; "
        "see the spreads in Table 4.4 before reading much into neighbours."
    )
    return Table("table_4_3", "Table 4.3. Plays ranked by complexity", pd.DataFrame(ranks), note, columns)


def compute_correlations(metrics: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for first, second in combinations(MEASURES, 2):
        pair = metrics[[first, second]].dropna()
        is_defined = len(pair) >= MIN_PLAY_COUNT and (pair.nunique() > 1).all()
        r, p = pearsonr(pair[first], pair[second]) if is_defined else (np.nan, np.nan)
        rows.append({"first": MEASURES[first].heading, "second": MEASURES[second].heading, "r": r, "p": p})
    return pd.DataFrame(rows)


def make_correlation_table(metrics: pd.DataFrame) -> Table:
    frame = compute_correlations(metrics)
    frame[["published_r", "published_p"]] = compute_correlations(PLAYS)[["r", "p"]]
    note = (
        f"Pearson correlations of means over chains, which need {MIN_PLAY_COUNT} plays; this study has "
        f"{len(metrics)}. The p-values are two-sided and not corrected for the {len(frame)} comparisons. The "
        "published columns are worked out from the published Table 4.4 as printed, with all ten plays and "
        "its F1 as the Rand index. The report leaves W with M unstarred, though its p is below 0.05."
    )
    columns = {
        "first": Column("Measure"),
        "second": Column("With"),
        "r": Column("r", ".2f"),
        "p": Column("p", P_VALUE),
        "published_r": Column("Published r", ".2f"),
        "published_p": Column("Published p", P_VALUE),
    }
    return Table("table_4_5", "Table 4.5. Correlations between the measures", frame, note, columns)


def make_baselines_table(fits: Mapping[str, FitMetrics]) -> Table:
    rows = []
    for play, fit in sorted(fits.items()):
        rows.append({"play": play, "method": fit.model.display_name, **fit.scores})
        rows += [{"play": play, **row} for row in make_trivial_rows(fit.load().corpus)]
    frame = pd.DataFrame(rows).filter(add_sd_names(["play", "method", "clusters", *CLUSTERING_SCORE_NAMES]))
    return Table("play_baselines", "Clusters of speeches against scenes, beside trivial clusterings", frame)


def describe_differences(metrics: pd.DataFrame, baselines: pd.DataFrame) -> list[str]:
    """Compare our values with the published ones, in sentences."""
    ours = metrics[metrics["play"].isin(PLAYS.index)].set_index("play")
    if ours.empty:
        return []
    published = PLAYS.loc[ours.index]
    trivial = baselines[baselines["play"].isin(ours.index)].set_index(["method", "play"])
    singletons, one_cluster = trivial.loc["Every document alone"], trivial.loc["One cluster"]
    published = published.assign(bound=ours["word_entropy"] - np.log(published["topics"]))
    our, their, singleton, single_cluster = map(_format_ranges, (ours, published, singletons, one_cluster))
    return [
        f"Corpus. The largest gap from the published counts is "
        f"{(ours['documents'] - published['documents']).abs().max():,} in speeches (M) and "
        f"{(ours['vocabulary'] / published['vocabulary'] - 1).abs().max():.1%} in vocabulary (W).",
        f"Topics. We find {our['topics']}, against the published {their['topics']}. Of ours, "
        f"{our['large_topics']} hold at least {MIN_TOPIC_TOKENS} tokens; an exact sampler also keeps opening "
        "and closing tiny ones.",
        f"The published F1 ({their['rand_index']}) behaves as the Rand index, the share of pairs of speeches "
        f"rightly joined or rightly apart. Our Rand index is {our['rand_index']}. Leaving every speech alone "
        f"scores {singleton['rand_index']}, and beats the model in "
        f"{(singletons['rand_index'] > ours['rand_index']).sum()} of {len(ours)} plays. Our true pairwise F1 "
        f"is {our['pairwise_f1']}, where one cluster for the whole play scores "
        f"{single_cluster['pairwise_f1']}. Our ARI, which is 0 by chance and 1 for the scenes themselves, is "
        f"{our['ari']}.",
        f"Log perplexity. Ours is {our['log_perplexity']}, against the published {their['log_perplexity']}. "
        "A per-token figure cannot go below the entropy of the play's words less ln K. With the published K "
        f"that bound is {their['bound']}, above the published figure in "
        f"{(published['bound'] > published['log_perplexity']).sum()} of {len(ours)} plays.",
    ]


def describe_correlations(table: Table) -> str:
    if table.frame["p"].isna().all():
        return ""
    significant = table.frame[table.frame["p"] < 0.05]
    pairs = [f"{row.first} with {row.second} ({row.r:.2f})" for row in significant.itertuples()]
    return f"Our correlations with p below 0.05: {join_with_and(pairs or ['none'])}."


def _format_ranges(frame: pd.DataFrame) -> dict[str, str]:
    """Format each column as "min to max", or as one value if those are equal."""
    decimals = {"topics": 0, "large_topics": 0, "rand_index": 3, "ari": 3}
    return {
        name: " to ".join(
            dict.fromkeys(f"{x:z.{decimals.get(name, 2)}f}" for x in (values.min(), values.max()))
        )
        for name, values in frame.items()
    }
