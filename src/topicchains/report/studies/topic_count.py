"""Choosing the number of topics: four scores against K, and a recommendation with its reason."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from topicchains.analysis.stability import REPRODUCIBLE_COSINE
from topicchains.api.pooling import pool_fits
from topicchains.report.figures import create_figure, use_figure_style
from topicchains.report.metrics import FitMetrics, compute_fit_metrics, group_by_split
from topicchains.report.studies import _common
from topicchains.report.tables import Column, Table

PERPLEXITY_TOLERANCE = 0.01  # relative; a larger K must gain more than this
MAX_PLOTTED_SETS, MAX_LABELLED_TICKS = 12, 8
SCORE_COLUMNS = {
    "heldout_perplexity": Column("Held-out perplexity", ",.1f"),
    "coherence": Column("Coherence (NPMI)", ".3f"),
    "exclusivity": Column("Exclusivity", ".2f"),
    "reproducibility": Column("Reproducibility", ".2f"),
}
_METRIC_NAMES = ("pooled_perplexity", "consensus_npmi", "consensus_exclusivity", "reproducibility")
_NOTE = (
    "Each row pools all chains of all seeds. Lower perplexity is better; for the other scores, higher is. "
    "Coherence and exclusivity are means over the consensus topics' ten top words, and exclusivity tends to "
    "fall as K grows. Reproducibility is a topic's predicted cosine with its match under new seeds, averaged "
    "over tokens. Scores can be compared only within a set: each has its own vocabulary and held-out tokens."
)


class Recommendation(NamedTuple):
    """A number of topics, and the sentences that give its reason and its limits."""

    topic_count: int
    sentences: list[str]


def write(groups: _common.FitGroups, output_directory: Path) -> list[Path]:
    """Write `topic_count.md` with its table and figure."""
    page, fits = _common.start_page(
        groups, output_directory / "topic_count.md", "Choosing the number of topics"
    )
    sets = [series for group in group_by_split(fits) if (series := dict(_iter_series(group)))]
    frames = []
    for number, series in enumerate(sets, start=1):
        for label, members in series.items():
            scores, heldout = _make_score_frame(members), members[0].heldout
            corpus = members[0].corpus_name + (f", {heldout.share:.0%} held out" if heldout else "")
            topic_count, sentences = recommend_topic_count(scores)
            page.add_heading(f"{label} on {corpus}: {topic_count} topics")
            page.add_paragraph(*sentences)
            identity = {"set": number, "corpus": corpus, "model": label}
            frame = scores.reset_index().assign(recommended=scores.index == topic_count)
            frames.append(pd.DataFrame(identity, frame.index).join(frame))
    if not frames:
        page.add_paragraph(
            "No two fits of these groups differ only in topics, so there is nothing to choose."
        )
        return page.write()
    frame = pd.concat(frames, ignore_index=True)
    caption = "A ring marks the recommended K."
    if len(sets) > MAX_PLOTTED_SETS:
        caption += f" The figure shows the first {MAX_PLOTTED_SETS} sets, and the table all {len(sets):,}."
    page.add_heading("Scores")
    page.add_figure("topic_count", plot_scores(frame[frame["set"] <= MAX_PLOTTED_SETS]), caption, frame)
    page.add_table(Table("topic_count", "Scores by number of topics", frame, _NOTE, SCORE_COLUMNS))
    return page.write()


def _iter_series(fits: list[FitMetrics]) -> Iterator[tuple[str, list[FitMetrics]]]:
    """Yield each labelled subset of `fits` that has one fit for each of several values of `topics`."""
    for name in dict.fromkeys(fit.model.display_name for fit in fits if "topics" in fit.settings):
        members = [fit for fit in fits if fit.model.display_name == name]
        settings = pd.DataFrame(fit.settings for fit in members).fillna("none")
        counts = pd.Series(str(fit.scores.get("consensus_topics", fit.settings["topics"])) for fit in members)
        settings["consensus_topics"] = counts.where(counts != settings["topics"], "K")
        keys = [key for key in settings if key != "topics" and key not in members[0].sampling]
        for key in ("seed", "chains", "sweeps", "warmup"):  # each separates series only if a K is repeated
            distinct = settings.groupby([*keys, "topics"])[key].nunique()
            keys += [key] if distinct.max() > 1 else []
        varying = [key for key in keys if settings[key].nunique() > 1]
        for _, rows in settings.drop_duplicates([*keys, "topics"]).groupby(keys, sort=False):
            if len(rows) > 1:
                details = ", ".join(f"{key} {rows[key].iloc[0]}" for key in varying)
                yield name + (f" ({details})" if details else ""), [members[index] for index in rows.index]


def _make_score_frame(fits: list[FitMetrics]) -> pd.DataFrame:
    rows = []
    for fit in fits:
        # A fit of release 0.1.0 stores no consensus topics.
        scores = fit.scores if fit.consensus else compute_fit_metrics(pool_fits([fit.path])).scores
        sizes = {
            "topics": vars(fit.model)["topics"],
            "seeds": len(fit.seeds),
            "chains": fit.sampling["chains"],
        }
        pairs = zip(SCORE_COLUMNS, _METRIC_NAMES, strict=True)
        rows.append(sizes | {column: scores.get(name, float("nan")) for column, name in pairs})
    return pd.DataFrame(rows).set_index("topics").sort_index()


def recommend_topic_count(scores: pd.DataFrame) -> Recommendation:
    """Choose among the values of K whose topics are reproducible, or among all if none is.

    The choice is the smallest K within `PERPLEXITY_TOLERANCE` of the lowest held-out perplexity. Without
    held-out tokens, it is the K with the highest sum of standardised coherence and exclusivity.

    Parameters
    ----------
    scores : DataFrame
        Indexed by ascending K, with the columns of `SCORE_COLUMNS`.

    Returns
    -------
    Recommendation
    """
    is_reproducible = scores["reproducibility"] >= REPRODUCIBLE_COSINE
    has_heldout = scores["heldout_perplexity"].notna().all()
    select = _select_by_perplexity if has_heldout else _select_by_top_words
    unrestricted = select(scores, scores.index)
    chosen = select(scores, scores.index[is_reproducible]) if is_reproducible.any() else unrestricted
    scope = " among those with reproducible topics" if chosen != unrestricted else ""
    if has_heldout:
        sentences = [
            f"Use {chosen} topics: it is the smallest K whose held-out perplexity "
            f"({scores['heldout_perplexity'][chosen]:,.1f}) is within {PERPLEXITY_TOLERANCE:.0%} "
            f"of the lowest{scope}."
        ]
    else:
        sentences = [
            f"Provisionally, use {chosen} topics: it best balances coherence and exclusivity{scope}.",
            "No tokens were held out, so prediction could not be scored: add heldout: 0.2 to this block "
            "and run the study again.",
        ]
    sentences.append(_describe_reproducibility(scores["reproducibility"], chosen, unrestricted))
    if (coherence := scores["coherence"]).max() > coherence[chosen]:
        sentences.append(f"Coherence is highest at K = {coherence.idxmax()}, so read those topics too.")
    best = scores["heldout_perplexity"].idxmin() if has_heldout else unrestricted
    criterion = "lowest perplexity" if has_heldout else "best balance"
    subject = f"The {criterion} is at the edge of the grid (K = {best})"
    if best == scores.index[-1] and unrestricted != best:
        sentences.append(f"{subject}, but it has levelled off from K = {unrestricted}.")
    elif best == scores.index[-1]:
        sentences.append(f"{subject}, so a larger K may score better: add {2 * best} to topics.")
    if unrestricted == scores.index[0] and unrestricted > 2:
        sentences.append(
            f"K = {unrestricted} is at the lower edge of the grid, so a smaller K may do as well: "
            f"add {max(unrestricted // 2, 2)} to topics."
        )
    return Recommendation(chosen, sentences)


def _select_by_perplexity(scores: pd.DataFrame, candidates: pd.Index) -> int:
    perplexity = scores["heldout_perplexity"][candidates]
    return int(perplexity.index[perplexity <= (1 + PERPLEXITY_TOLERANCE) * perplexity.min()][0])


def _select_by_top_words(scores: pd.DataFrame, candidates: pd.Index) -> int:
    values = scores[["coherence", "exclusivity"]]
    return int(((values - values.mean()) / values.std()).sum(axis=1)[candidates].idxmax())


def _describe_reproducibility(reproducibility: pd.Series, chosen: int, unrestricted: int) -> str:
    value = reproducibility[chosen]
    if pd.isna(value):
        return "One chain cannot show whether its topics are reproducible: add seeds or chains."
    if value < REPRODUCIBLE_COSINE:
        return (
            f"No K has reproducible topics: this one scores {value:.2f}, below {REPRODUCIBLE_COSINE}. "
            "Add seeds or sweeps before you interpret them."
        )
    if chosen == unrestricted:
        return f"Its topics are reproducible ({value:.2f})."
    return (
        f"K = {unrestricted} scores better, but its reproducibility is {reproducibility[unrestricted]:.2f}, "
        f"below {REPRODUCIBLE_COSINE}, against {value:.2f}; more seeds or sweeps may change that."
    )


@use_figure_style
def plot_scores(frame: pd.DataFrame) -> Figure:
    """Plot each score against K. Each set has a row of panels, so that no axis mixes two vocabularies."""
    sets = [rows for _, rows in frame.groupby("set")]
    figure = create_figure("Scores by number of topics", 10, 0.4 + 2.6 * len(sets))
    for subfigure, rows in zip(figure.subfigures(len(sets), squeeze=False).flat, sets, strict=True):
        labels, counts = rows["model"].unique(), sorted(set(rows["topics"]))
        model = f"{labels[0]} on " if len(labels) == 1 else ""
        subfigure.suptitle(
            model + rows["corpus"].iloc[0], x=0.01, ha="left", fontsize=10, fontweight="normal"
        )
        panels = subfigure.subplots(1, len(SCORE_COLUMNS))
        for axes, (name, column) in zip(panels, SCORE_COLUMNS.items(), strict=True):
            for label, series in rows.groupby("model", sort=False):
                [line] = axes.plot(series["topics"], series[name], marker="o", markersize=3, label=label)
                chosen = series[series["recommended"]]
                axes.plot(
                    chosen["topics"], chosen[name], "o", markersize=9, mfc="none", color=line.get_color()
                )
            axes.set(
                title=column.heading,
                xlabel="Topics (K)",
                xscale="log",
                xlim=(counts[0] / 1.2, counts[-1] * 1.2),
            )
            ticks = counts[:: -(-len(counts) // MAX_LABELLED_TICKS)]
            axes.set_xticks(ticks, list(map(str, ticks)))
            axes.minorticks_off()
            if rows[name].isna().all():
                axes.set_yticks([])
                reason = "No tokens held out" if name == "heldout_perplexity" else "Not available"
                axes.text(0.5, 0.5, reason, ha="center", transform=axes.transAxes)
            elif name == "reproducibility":
                axes.axhline(REPRODUCIBLE_COSINE, color="gray", linestyle=":")
        if len(labels) > 1:
            subfigure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
