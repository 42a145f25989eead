"""`tc.compare`: fits side by side. Only fits of the same tokens and held-out split share a table."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from topicchains.formatting import Summary, pluralize
from topicchains.report.baselines import make_unigram_row
from topicchains.report.inputs import FitCollection, label_fits
from topicchains.report.metrics import (
    CONSENSUS_SCORE_NAMES,
    SCORED_TOPIC_COUNT,
    FitMetrics,
    compute_fit_metrics,
    group_by_split,
    score_clustering,
)
from topicchains.report.tables import MISSING_CELL, Column, Table

_COLUMN_ORDER = [
    *("set", "rank", "fit", "model", "run", "heldout_perplexity", "heldout_perplexity_sd"),
    *("pooled_perplexity", "topics", "topics_sd", "npmi", "diversity", "stable_share", "ari", "rhat"),
    *CONSENSUS_SCORE_NAMES,
]
_COLUMNS = {
    "run": Column("Chains x sweeps"),
    "topics": Column("Chain's topics", ",.0f"),
    "heldout_perplexity": Column("Perplexity", ",.0f"),
    "pooled_perplexity": Column("Pooled", ",.0f"),
    "stable_share": Column("Stable", ".0%"),
    "ari": Column("ARI", ".2f"),
}
_CONSENSUS_COLUMNS = {
    "consensus_topics": Column("Topics", ",.0f"),
    "consensus_npmi": Column("NPMI", ".2f"),
    "consensus_diversity": Column("Diversity", ".2f"),
    "consensus_exclusivity": Column("Exclusivity", ".2f"),
}
_LEGEND = {
    "heldout_perplexity": "Perplexity (lower is better) is a chain's, and sets the rank; Pooled averages all "
    "chains' predictions, and so favours more chains.",
    "npmi": f"A chain's NPMI and diversity are of its {SCORED_TOPIC_COUNT} largest topics.",
    "stable_share": "Stable is the share of the text in large topics that every chain finds.",
    "ari": "ARI scores the consensus clusters against the labels.",
    "rhat": "R-hat is the largest of any traced quantity.",
    "consensus_topics": "Consensus topics are those that a fit reports, and all are scored. Reproducibility "
    "is their predicted cosine with a fit with new seeds, weighted by tokens.",
}


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`. It prints as text, and displays as HTML in a notebook.

    Attributes
    ----------
    tables : list of Table
        One per set of comparable fits.
    remarks : list of str
        The conclusions, in sentences.
    """

    tables: list[Table]
    remarks: list[str]

    @property
    def frame(self) -> pd.DataFrame:
        """Every table's rows. A rank holds only within its `set`."""
        frames = (table.frame.assign(set=number) for number, table in enumerate(self.tables, 1))
        return pd.concat(frames, ignore_index=True).filter(_COLUMN_ORDER)

    def summary(self) -> Summary:
        """Return the tables, the remarks and the legend for display."""
        tables = [part for table in self.tables for part in _split_table(table)]
        parts = [part for table in tables for part in (table.title, table.format_cells())]
        return Summary([*parts, *self.remarks, _format_legend(self.frame)])  # type: ignore[list-item]

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def compare(fits: FitCollection, *, topic_scores: bool = True) -> Comparison:
    """Compare fits, and rank those that share a held-out split by perplexity.

    Parameters
    ----------
    fits : Fit, path, iterable of these, or mapping from labels to these
        Files are opened one at a time.
    topic_scores : bool, default True
        Whether to score the consensus topics, the chains' topics and the clusters, which reads every token.

    Returns
    -------
    Comparison
    """
    sources = label_fits(fits, lambda number, fit: str(fit) if isinstance(fit, Path) else f"fit {number}")
    labels = {compute_fit_metrics(source, topic_scores): label for label, source in sources.items()}
    groups = group_by_split(labels, same_corpus=False)
    tables, remarks = [], []
    if len(groups) > 1:
        remarks.append(
            f"These fits fall into {len(groups)} sets, which differ in their tokens, vocabulary or held-out "
            "split. Scores from different sets cannot be compared."
        )
    for number, group in enumerate(groups, 1):
        prefix, heldout = f"Set {number}: " * (len(groups) > 1), group[0].heldout
        group.sort(key=lambda fit: fit.scores.get("heldout_perplexity", 0))
        frame, basis = pd.DataFrame(_make_row(fit, labels[fit]) for fit in group), "with nothing held out"
        if heldout:
            remarks.append(prefix + _describe_ranking(group, labels, heldout.unigram_perplexity))
            frame["rank"] = frame["heldout_perplexity"].rank(method="min").astype("Int64")
            baseline = make_unigram_row(heldout) | {"fit": MISSING_CELL, "model": "Word frequencies"}
            frame = pd.concat([frame, pd.DataFrame([baseline])], ignore_index=True)
            basis = f"scored on {pluralize(heldout.n_tokens, 'held-out token')}"
        frame, title = frame.filter(_COLUMN_ORDER), f"{prefix}{pluralize(len(group), 'fit')} {basis}"
        tables.append(Table(f"comparison_{number}", title, frame, _format_legend(frame), _COLUMNS))
    if not all(fit.heldout for fit in labels):
        remarks.append(
            "Fits with nothing held out are not ranked: fit with --heldout 0.2 to score prediction."
        )
    return Comparison(tables, remarks)


def _split_table(table: Table) -> list[Table]:
    """Return the chains' scores and any consensus scores as two tables, as one would not fit a terminal."""
    frame = table.frame
    chains = replace(table, frame=frame.drop(columns=CONSENSUS_SCORE_NAMES, errors="ignore"))
    if "consensus_topics" not in frame:
        return [chains]
    consensus = frame.dropna(subset="consensus_topics")[["fit", *CONSENSUS_SCORE_NAMES]]
    return [chains, Table(table.name, "Consensus topics", consensus, columns=_CONSENSUS_COLUMNS)]


def _make_row(metrics: FitMetrics, label: str) -> dict[str, Any]:
    model, row = metrics.model, dict(metrics.scores)
    non_defaults = [
        f"{field.name} {metrics.settings[field.name]}"
        for field in fields(model)
        if getattr(model, field.name) != field.default or field.name == "mixture"
    ]
    if "ari" in row:
        fit = metrics.load()
        row["ari"] = score_clustering(fit.corpus, fit.consensus.labels)["ari"]
    run = "{chains} x {sweeps:,}".format(**metrics.sampling)
    return row | {"fit": label, "model": ", ".join([model.display_name, *non_defaults]), "run": run}


def _describe_ranking(ranked: list[FitMetrics], labels: dict[FitMetrics, str], unigram: float) -> str:
    best, *others = (fit.chains["heldout_perplexity"] for fit in ranked[:2])
    change = best.mean() / unigram - 1
    result = f"a perplexity {abs(change):.0%} {'below' if change < 0 else 'above'} that of word frequencies"
    if not others:
        return f"{labels[ranked[0]]} has {result}."
    warning = ""
    if min(len(best), len(others[0])) == 1:
        warning = " With a single chain, its lead may depend on the seed."
    elif best.max() >= others[0].min():
        warning = f" Its chains overlap those of {labels[ranked[1]]}, so the order of the two is in doubt."
    return f"{labels[ranked[0]]} predicts best, with {result}.{warning}"


def _format_legend(frame: pd.DataFrame) -> str:
    notes = (note for column, note in _LEGEND.items() if column in frame)
    return " ".join(["± is the standard deviation over chains.", *notes])
