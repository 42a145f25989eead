"""Characters as the authors of scenes: inferred shares against who really spoke how much."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from topicchains.analysis.retrieval_scores import bootstrap_means, compute_interval
from topicchains.corpus.corpus import Corpus
from topicchains.errors import InputError
from topicchains.report.figures import GRAY, create_figure, use_figure_style
from topicchains.report.metrics import group_by_split
from topicchains.report.studies import _authors, _common
from topicchains.report.tables import Column, Table

EQUAL, BY_SCENES = "Equal shares", "Shares by number of scenes"


class TrueShares:
    """Each speaker's true share of the tokens, in the scenes that have tokens and two speakers or more."""

    def __init__(self, corpus: Corpus) -> None:
        if corpus.author_tokens is None:
            raise InputError("the result speakers needs plays: only they say who spoke which words")
        speakers, lengths = np.diff(corpus.author_offsets), np.diff(corpus.offsets)
        scenes = np.repeat(np.arange(corpus.n_documents), speakers)
        self.is_scored = ((speakers > 1) & (lengths > 0))[scenes]
        if not self.is_scored.any():
            raise InputError("the result speakers needs a document with two speakers: set `unit: scene`")
        self.scenes, self.speakers = scenes[self.is_scored], corpus.authors[self.is_scored]
        self._starts = np.flatnonzero(np.diff(self.scenes, prepend=-1))
        self.n_scenes = len(self._starts)
        self.shares = self._normalize_by_scene(corpus.author_tokens[self.is_scored])
        self.baselines = {
            EQUAL: self._normalize_by_scene(np.ones(len(self.scenes))),
            BY_SCENES: self._normalize_by_scene(np.bincount(corpus.authors)[self.speakers]),
        }

    def _normalize_by_scene(self, weights: np.ndarray) -> np.ndarray:
        return weights / np.bincount(self.scenes, weights)[self.scenes]

    def compute_errors(self, shares: np.ndarray) -> np.ndarray:
        """Return each scene's total variation distance between `shares` and the true shares."""
        return np.add.reduceat(np.abs(shares - self.shares), self._starts, axis=-1) / 2

    def score_main_speaker(self, shares: np.ndarray) -> float:
        """Return the fraction of scenes whose largest share is a main speaker's. Ties get partial credit."""
        sizes = np.diff(self._starts, append=len(shares))
        is_predicted, is_main = (
            np.isclose(values, np.repeat(np.maximum.reduceat(values, self._starts), sizes))
            for values in (shares, self.shares)
        )
        hit_counts, tie_counts = (
            np.add.reduceat(values, self._starts, dtype=int)
            for values in (is_predicted & is_main, is_predicted)
        )
        return float((hit_counts / tie_counts).mean())


def write(groups: _common.FitGroups, output_directory: Path) -> list[Path]:
    """Write `summary.md` with its tables and figures."""
    title = "Who speaks how much? Characters as the authors of scenes"
    page, all_fits = _common.start_page(groups, output_directory / "summary.md", title)
    fits = [fit for fit in all_fits if fit.model.authored and not fit.heldout]
    if len(group_by_split(fits)) != 1:
        raise InputError("the result speakers needs author models of one corpus, with no tokens held out")
    corpus = fits[0].load().corpus
    truth = TrueShares(corpus)
    draws = {
        method: fit.load().draws("author_shares")[..., truth.is_scored].astype(np.float64)
        for fit, method in _authors.make_method_names(fits).items()
    }
    scores = _make_scores_table(truth, draws)

    page.add_paragraph(
        f"The models see the words of {corpus.n_documents:,} scenes and which of "
        f"{len(corpus.author_names):,} speakers are in each, but not who speaks which words. They are scored "
        f"on the {truth.n_scenes:,} scenes that have two speakers or more."
    )
    page.add_paragraph(_common.describe_agreement(all_fits))
    page.add_bullets(_describe_scores(scores.frame))
    page.add_table(scores)
    page.add_figure("shares", _plot_shares(truth, draws), "A point is one speaker in one scene.")
    page.add_table(_make_shares_table(corpus, truth, draws), inline=False)
    _authors.add_convergence_section(page, all_fits)
    return page.write()


def _make_scores_table(truth: TrueShares, draws: dict[str, np.ndarray]) -> Table:
    equal_errors = bootstrap_means(truth.compute_errors(truth.baselines[EQUAL])[None])
    rows = []
    for method, values in (
        draws | {name: shares[None, None] for name, shares in truth.baselines.items()}
    ).items():
        pooled, by_chain = (
            values.mean(axis=(0, 1)),
            pd.Series(truth.compute_errors(values.mean(axis=1)).mean(axis=1)),
        )
        errors = truth.compute_errors(pooled)
        row = {"method": method, "error": by_chain.mean(), "error_sd": by_chain.std()}
        row["pooled"] = errors.mean()
        if method != EQUAL:
            row["gain_low"], row["gain_high"] = compute_interval(equal_errors - bootstrap_means(errors[None]))
        row["lead"] = truth.score_main_speaker(pooled)
        if method in draws:
            low, high = np.quantile(values, [0.05, 0.95], axis=(0, 1))
            row["covered"] = ((low <= truth.shares + 1e-6) & (truth.shares - 1e-6 <= high)).mean()
        rows.append(row)
    columns = {
        "error": Column("Error of a chain", ".3f"),
        "pooled": Column("Chains pooled", ".3f"),
        "gain_low": Column("Gain on equal shares: from", ".3f"),
        "gain_high": Column("Gain: to", ".3f"),
        "lead": Column("Finds the main speaker", ".0%"),
        "covered": Column("Truth in the 90% interval", ".0%"),
    }
    note = (
        "The error is the total variation distance between a scene's inferred and true shares, averaged "
        "over scenes, ± its standard deviation over chains. The later columns pool the chains, and the gain "
        f'has a 95% interval over scenes. "{BY_SCENES}" reads no words: it shares a scene out in proportion '
        "to how many scenes each speaker is in."
    )
    return Table("speakers", "Inferred shares against true ones", pd.DataFrame(rows), note, columns)


def _describe_scores(scores: pd.DataFrame) -> list[str]:
    equal_errors = scores.set_index("method")["pooled"][EQUAL]
    sentences = []
    for row in scores[scores["method"] != EQUAL].itertuples():
        verdict = (
            "better than" if row.gain_low > 0 else "worse than" if row.gain_high < 0 else "on a par with"
        )
        sentences.append(f"{row.method}: {row.pooled:.1%} of a scene is misplaced, {verdict} equal shares")
    best = scores["method"][scores["pooled"].idxmin()]
    return [f"{sentence} ({equal_errors:.1%})." for sentence in sentences] + [f"The least error: {best}."]


def _make_shares_table(corpus: Corpus, truth: TrueShares, draws: dict[str, np.ndarray]) -> Table:
    shares = {"True share": truth.shares} | {name: values.mean(axis=(0, 1)) for name, values in draws.items()}
    names = {"scene": np.array(corpus.ids)[truth.scenes]}
    names["speaker"] = np.array(corpus.author_names)[truth.speakers]
    columns = {name: Column(name, ".3f") for name in shares}
    return Table("shares", "Every speaker's share of every scene", pd.DataFrame(names | shares), "", columns)


@use_figure_style
def _plot_shares(truth: TrueShares, draws: dict[str, np.ndarray]) -> Figure:
    panels = {name: values.mean(axis=(0, 1)) for name, values in draws.items()} | {
        EQUAL: truth.baselines[EQUAL]
    }
    rows = -(-len(panels) // 4)
    figure = create_figure("Inferred and true shares of a scene", 10, 0.5 + 2.6 * rows)
    for index, (method, shares) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, min(len(panels), 4), index, aspect="equal")
        axes.plot([0, 1], [0, 1], color=GRAY)
        color = GRAY if method == EQUAL else _authors.get_method_color(method)
        axes.scatter(truth.shares, shares, 5, color=color, alpha=0.4, linewidths=0)
        axes.set(title=method, xlabel="True share", ylabel="Inferred share" if index % 4 == 1 else "")
    return figure
