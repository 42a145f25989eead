"""Schaefer's study of ten tragedies: our tables and figures beside the published ones.

Fits are identified by their corpus and model, not by their group. A section without fits is left out.
Where several fits qualify for one table entry, the study's first is used.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from topicchains.analysis.clustering import CLUSTERING_SCORE_NAMES
from topicchains.formatting import pluralize
from topicchains.report.baselines import make_kmeans_rows, make_trivial_rows
from topicchains.report.markdown import MarkdownPage
from topicchains.report.metrics import FitMetrics, count_labels, group_by_split, score_clustering
from topicchains.report.studies import _common, _plays, _schaefer
from topicchains.report.studies._label_figures import plot_clusters_by_label, plot_topics_by_label
from topicchains.report.tables import Column, Table, add_sd_names, compute_mean_and_sd, write_csv
from topicchains.report.traces import trace_figure

ACTS = "the acts"
_NO_GROUPS = "The consensus partition is no evidence of groups, and is shown only to score it."


def write(groups: _common.FitGroups, output_directory: Path) -> list[Path]:
    """Write `summary.md` with its tables and figures, and `play_metrics.csv`."""
    title = "Shakespeare's tragedies: our results beside the published ones"
    page, fits = _common.start_page(groups, output_directory / "summary.md", title)
    subjects = {fit: _identify_subject(fit) for fit in fits}
    # By (is learned, model name) and then by subject. Fits of all the tokens take precedence.
    index: defaultdict[tuple[bool, str], dict[str, FitMetrics]] = defaultdict(dict)
    for fit in sorted(fits, key=lambda fit: fit.heldout is not None):
        if subjects[fit] and (fit.model.priors or not fit.heldout):
            index[bool(fit.model.priors), fit.model.name].setdefault(subjects[fit], fit)
    plays, learned_plays = (
        {
            subject: fit
            for subject, fit in index[is_learned, "chdp"].items()
            if subject != ACTS and not fit.heldout
        }
        for is_learned in (False, True)
    )
    page.add_paragraph(
        f"This study repeats {_schaefer.CITATION}. Every figure marked as published is that report's.",
        "Numbered tables and figures follow its numbering and use fixed hyperparameters, as it does.",
        "A figure with ± is a mean and its standard deviation over chains.",
    )
    page.add_paragraph(_common.describe_agreement(fits))

    metrics = _plays.compute_play_metrics(plays)
    if plays:
        _add_plays_section(page, plays, metrics)
    if macbeth := [
        match for name in _schaefer.MACBETH_LOG_PERPLEXITY if (match := index[False, name].get("Macbeth"))
    ]:
        _add_macbeth_section(page, macbeth)
    if acts := index[False, "chdp"].get(ACTS):
        _add_acts_section(page, acts)
    if multilevel := index[True, "multilevel-hdp"].get(ACTS):
        _add_multilevel_section(page, multilevel)
    if heldout := [fit for fit in fits if fit.heldout]:
        _add_comparison_section(page, heldout, subjects)
    if any(fit.model.priors for fit in fits):
        page.add_heading("With hyperparameters learned")
        _common.add_hyperparameter_table(page, fits, "learned")
        if learned_plays:
            title = "The plays under the clustered HDP, hyperparameters learned"
            learned_metrics = _plays.compute_play_metrics(learned_plays)
            page.add_table(_plays.make_metrics_table(learned_metrics, "learned_plays", title))
        if hdp := index[True, "hdp"].get(ACTS):
            title = "Topics of the acts under the HDP, hyperparameters learned"
            page.add_table(_common.make_leading_topics_table(hdp.load(), "learned_topics", title))

    page.add_heading("The chains")
    _common.add_convergence_tables(page, fits)
    write_csv(metrics, output_directory / "play_metrics.csv")
    return page.write()


def _identify_subject(fit: FitMetrics) -> str:
    """Return the title for one play's speeches, `ACTS` for acts labelled by play, or else ""."""
    corpus = fit.load().corpus
    titles = list(corpus.metadata.get("play", ()))
    if not titles or not count_labels(corpus):
        return ""
    if len(set(titles)) == 1:
        return titles[0]
    is_one_per_act = len(set(zip(titles, corpus.metadata.get("act", ()), strict=False))) == len(titles)
    return ACTS if is_one_per_act and list(corpus.labels or ()) == titles else ""


def _add_plays_section(page: MarkdownPage, plays: dict[str, FitMetrics], metrics: pd.DataFrame) -> None:
    baselines, correlations = _plays.make_baselines_table(plays), _plays.make_correlation_table(metrics)
    page.add_heading("The plays one by one, under the clustered HDP")
    page.add_table(_plays.make_published_table(metrics))
    page.add_bullets(_plays.describe_differences(metrics, baselines.frame))
    page.add_table(baselines, inline=False)
    page.add_table(
        _plays.make_metrics_table(metrics, "table_4_4", "Table 4.4. Measures of each play's complexity")
    )
    page.add_table(_plays.make_ranking_table(metrics))
    page.add_paragraph(_plays.describe_correlations(correlations))
    page.add_table(correlations)


def _add_macbeth_section(page: MarkdownPage, fits: list[FitMetrics]) -> None:
    frame = pd.DataFrame({"model": fit.model.display_name} | fit.scores for fit in fits)
    frame = frame.filter(add_sd_names(["model", "topics", "log_perplexity"]))
    frame["published"] = [_schaefer.MACBETH_LOG_PERPLEXITY[fit.model.name] for fit in fits]
    note = (
        "From the harmonic mean of p(words | topic assignments) over a chain's draws, per token. It scores "
        "the tokens that were fitted, so compare models by held-out perplexity instead."
    )
    columns = {"published": Column("Published", ".3f")}
    page.add_heading("Models of Macbeth")
    page.add_table(Table("macbeth_log_perplexity", "Log perplexity of Macbeth", frame, note, columns))
    topics = {
        fit.model.display_name: _common.make_topic_frame(fit, range(fit.n_topics)[:5])
        for fit in map(FitMetrics.load_chain, fits)
    }
    frame = pd.concat(topics, names=["model"]).reset_index("model").reset_index(drop=True)
    note = f"The report shows selected topics; these are the largest. {_common.STABILITY_NOTE}"
    page.add_table(Table("table_4_1", "Table 4.1. Topics from Macbeth", frame, note))


def _add_acts_section(page: MarkdownPage, metrics: FitMetrics) -> None:
    fit = metrics.load_chain()
    page.add_heading("The acts together, under the clustered HDP")
    page.add_figure(
        "figure_4_1",
        trace_figure(fit, ["log_likelihood"], "Figure 4.1. Convergence on the acts"),
        "This is log p(words | topic assignments). It leaves out the prior, so it can fall during warmup.",
    )
    topics = np.arange(fit.n_topics)[:16]
    note = f"The largest topics. {fit.stability.describe()} {_common.STABILITY_NOTE}"
    page.add_table(
        Table("table_4_2", "Table 4.2. Topics from the acts", _common.make_topic_frame(fit, topics), note)
    )
    page.add_figure(
        "figure_4_2",
        plot_topics_by_label(fit, topics, "Figure 4.2. Words in each topic, by play"),
        f"The topics of Table 4.2, which hold {fit.stability.shares[topics].sum():.0%} of the text.",
    )
    page.add_figure(
        "figure_4_3", plot_clusters_by_label(fit, "Figure 4.3. Pairs of acts under the clustered HDP")
    )
    table = _make_recovery_table(metrics, "acts_clusters", "Acts against their plays: the clustered HDP")
    published = _schaefer.ACTS
    singletons = table.frame.set_index("method").loc["Every document alone"]
    page.add_paragraph(
        f"For {_schaefer.N_ACTS} acts the report gives {published['clusters']} clusters and an F1 of",
        f"{published['rand_index']}, which behaves as the Rand index.",
        f"On our {fit.corpus.n_documents} acts, chains average {metrics.scores['clusters']:.1f} clusters and",
        f"a Rand index of {metrics.scores['rand_index']:.3f}; leaving every act alone scores",
        f"{singletons['rand_index']:.3f}. True pairwise F1 is {metrics.scores['pairwise_f1']:.3f}.",
        "" if fit.has_cluster_structure else _NO_GROUPS,
    )
    page.add_table(table)


def _add_multilevel_section(page: MarkdownPage, metrics: FitMetrics) -> None:
    fit, f1 = metrics.load(), metrics.chains["pairwise_f1"]
    page.add_heading("The acts under the multilevel HDP")
    page.add_paragraph(
        "This model is not in the report. Each act keeps its own topic proportions around its cluster's.",
        f"Hyperparameters are {metrics.hyperparameters}, and it is not told the number of plays.",
        ""
        if fit.model.settings()["initial_clusters"]
        else "Its chains start from groups of acts with similar TF-IDF vectors, and clusters of long "
        "documents seldom move far from their start, so these scores owe much to it.",
        f"Over {pluralize(len(f1), 'chain')}, each from its own seed, pairwise F1 against the plays averages",
        f"{f1.mean():.3f} (minimum {f1.min():.3f}, maximum {f1.max():.3f}); their consensus scores",
        f"{score_clustering(fit.corpus, fit.consensus.labels)['pairwise_f1']:.3f}.",
        f"The consensus agrees with a typical draw at an ARI of {fit.consensus.agreement:.2f}."
        if fit.has_cluster_structure
        else _NO_GROUPS,
        "Some of the tokens were held out of this fit." if metrics.heldout else "",
    )
    page.add_table(
        _make_recovery_table(metrics, "acts_multilevel", "Acts against their plays: the multilevel HDP")
    )
    page.add_figure("acts_multilevel", plot_clusters_by_label(fit, "Pairs of acts under the multilevel HDP"))
    traces = ["log_likelihood", "n_topics", "n_clusters"]
    page.add_figure("acts_multilevel_traces", trace_figure(fit, traces, "The multilevel HDP on the acts"))


def _make_recovery_table(metrics: FitMetrics, name: str, title: str) -> Table:
    fit, chains = metrics.load(), metrics.chains[["clusters", *CLUSTERING_SCORE_NAMES]]
    ours = {f"Chain {chain}": row for chain, row in chains.to_dict("index").items()}
    ours["Mean of the chains"] = compute_mean_and_sd(chains)
    ours["Consensus of all draws"] = score_clustering(fit.corpus, fit.consensus.labels)
    rows = [{"method": method, "told_clusters": False, **row} for method, row in ours.items()]
    frame = pd.DataFrame(rows + make_kmeans_rows(fit.corpus) + make_trivial_rows(fit.corpus))
    frame = frame[["method", "told_clusters", *compute_mean_and_sd(chains)]]
    return Table(name, title, frame, "A chain is scored at its last draw, and k-means over its seeds.")


def _add_comparison_section(
    page: MarkdownPage, fits: list[FitMetrics], subjects: dict[FitMetrics, str]
) -> None:
    page.add_heading("Every model on the same scores")
    names: list[str] = []
    for group in group_by_split(fits):
        corpus = group[0].corpus_name
        names.append(corpus)
        suffix = f"_{names.count(corpus)}" if names.count(corpus) > 1 else ""
        title = f"Models and baselines on {subjects[group[0]] or corpus}"
        table = _common.make_comparison_table(group, f"comparison_{corpus}{suffix}", title)
        page.add_table(table)
        page.add_bullets(_common.describe_comparison(table))
