"""Yang and Hsu's retrieval experiment: papers that no fit saw are queries for others of their area."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from topicchains.analysis.retrieval import BM25, DEFAULT_OMEGA, ChainIndex, Queries, score_documents
from topicchains.analysis.retrieval_scores import (
    RECALL_LEVELS,
    bootstrap_means,
    compute_interval,
    score_rankings,
)
from topicchains.corpus.corpus import Corpus
from topicchains.corpus.queries import add_author_words
from topicchains.errors import InputError
from topicchains.formatting import join_with_and
from topicchains.report.figures import GRAY, create_figure, use_figure_style
from topicchains.report.markdown import MarkdownPage
from topicchains.report.metrics import FitMetrics
from topicchains.report.studies._authors import get_method_color, make_method_names
from topicchains.report.tables import Column, Table
from topicchains.store.corpus_file import load_queries

QUERY_FORMS = ("Title", "Content", "Title with authors", "Content with authors")
RANDOM = "Random order"


class PrecisionScores(NamedTuple):
    averages: np.ndarray  # (chains, queries) average precision
    curves: np.ndarray  # (chains, queries, recalls) interpolated precision


Results = dict[str, dict[str, PrecisionScores]]  # by form, then by method


def get_areas(corpus: Corpus) -> np.ndarray:
    values = corpus.metadata.get("area") or corpus.labels
    if values is None:
        raise InputError("retrieval needs each paper's area: give the corpus `venues` or a `label_column`")
    return np.array(values)


class RetrievalExperiment:
    """The queries whose area has a fitted paper, and `relevant`, a mask (n_queries, n_documents)."""

    def __init__(self, corpus: Corpus, queries: Corpus) -> None:
        if "title" not in queries.metadata:
            raise InputError("retrieval needs each paper's title, in a column 'title'")
        query_areas = get_areas(queries)[:, None]
        relevant = (query_areas == get_areas(corpus)) & (query_areas != "")
        answerable = relevant.any(axis=1)
        if not answerable.any():
            raise InputError("no query paper has the area of a fitted paper")
        self.corpus, self.queries, self.relevant = corpus, queries.select(answerable), relevant[answerable]
        author_indices = np.split(self.queries.authors, self.queries.author_offsets[1:-1])
        self.authors = [[queries.author_names[author] for author in indices] for indices in author_indices]

    def make_queries(self, corpus: Corpus) -> list[Queries]:
        texts = (self.queries.metadata["title"], self.queries.texts or ())
        no_authors: list[list[str]] = [[]] * len(self.authors)
        return [
            Queries.from_texts(corpus, text, authors)
            for authors in (no_authors, self.authors)
            for text in texts
        ]

    def score_methods(self, fits: Sequence[FitMetrics]) -> Results:
        bm25_corpus = add_author_words(self.corpus)
        bm25 = BM25(bm25_corpus)
        by_method = {"BM25": [self._score_forms(bm25.score_documents, self.make_queries(bm25_corpus))]}
        for metrics, method in make_method_names(fits).items():
            fit = metrics.load()
            if fit.corpus.ids != self.corpus.ids:
                raise InputError(
                    f"retrieval compares fits of the same papers; {metrics.corpus_name} has others"
                )
            forms = self.make_queries(fit.corpus)
            rankers = (partial(score_documents, [ChainIndex(fit.corpus, state)]) for state in fit.estimates)
            by_method[method] = [self._score_forms(ranker, forms) for ranker in rankers]
        shuffled = np.random.default_rng(1).random(self.relevant.shape)
        by_method[RANDOM] = [[score_rankings(shuffled, self.relevant)] * len(QUERY_FORMS)]
        return {
            form: {
                method: PrecisionScores(*map(np.array, zip(*(chain[index] for chain in chains), strict=True)))
                for method, chains in by_method.items()
            }
            for index, form in enumerate(QUERY_FORMS)
        }

    def _score_forms(
        self, ranker: Callable[[Queries], np.ndarray], forms: list[Queries]
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        return [score_rankings(ranker(queries), self.relevant) for queries in forms]

    def describe_queries(self) -> str:
        known = set(self.corpus.author_names)
        known_count = sum(not known.isdisjoint(names) for names in self.authors)
        return (
            f"The queries are {len(self.authors):,} papers that were set aside before the vocabulary was "
            f"made; {known_count:,} have an author whom the fits know. A result is relevant if it has "
            f"the query's area ({join_with_and(sorted(set(get_areas(self.queries))))}). BM25 takes "
            "authors' names as words, as does a model with no authors of its own. The author models use "
            f"Eq. 12 with omega {DEFAULT_OMEGA}, on log likelihoods and cosines standardised over documents."
        )


def add_retrieval_section(page: MarkdownPage, fits: Sequence[FitMetrics]) -> None:
    """Add the retrieval results, if the fits' corpus has query documents."""
    if not fits:
        return
    first = fits[0].load()
    prepared = first.metadata.texts_at
    if not prepared or (queries := load_queries(fits[0].path.parent / prepared[0])) is None:
        return
    experiment = RetrievalExperiment(first.corpus, queries)
    results = experiment.score_methods(fits)
    summary, curves = _make_summary_table(results), _make_curves_table(results)
    page.add_heading("Retrieval")
    page.add_paragraph(experiment.describe_queries())
    page.add_bullets(_describe_summary(summary.frame))
    page.add_figure(
        "figure_3", _plot_curves(curves.frame), "Bands are 95% intervals over queries and chains."
    )
    page.add_table(summary)
    page.add_table(curves, inline=False)


def _make_summary_table(results: Results) -> Table:
    rows = []
    for form, methods in results.items():
        order = sorted(methods, key=lambda method: -methods[method].averages.mean())
        resampled = {
            method: bootstrap_means(scores.averages, seed)
            for seed, (method, scores) in enumerate(methods.items())
        }
        for method in order:
            averages, curves = methods[method]
            by_chain = pd.Series(averages.mean(axis=1))
            row = {"query": form, "method": method, "map": by_chain.mean(), "map_sd": by_chain.std()}
            row["low"], row["high"] = compute_interval(resampled[method])
            row["eleven_point"] = curves.mean()
            if method != order[0]:
                row["behind_low"], row["behind_high"] = compute_interval(
                    resampled[order[0]] - resampled[method]
                )
            rows.append(row)
    headings = {"map": "MAP", "low": "MAP: from", "high": "MAP: to", "eleven_point": "11-point mean"}
    headings |= {"behind_low": "Behind the best: from", "behind_high": "Behind the best: to"}
    note = (
        "Mean average precision (MAP) is ± its standard deviation over chains; each chain ranks by its last "
        "state. Intervals are 95% and resample both queries and chains; those of a gap use the same queries "
        "on both sides, and do not allow for the best having been picked."
    )
    columns = {name: Column(heading, ".3f") for name, heading in headings.items()}
    return Table("retrieval", "Mean average precision", pd.DataFrame(rows), note, columns)


def _describe_summary(summary: pd.DataFrame) -> list[str]:
    sentences = []
    for form, rows in summary.groupby("query", sort=False):
        order = ", ".join(f"{row.method} {row.map:.3f}" for row in rows.itertuples())
        tied = list(rows["method"][rows["behind_low"] <= 0])
        gap = f"is not clearly ahead of {join_with_and(tied)}" if tied else "is clearly ahead of the rest"
        sentences.append(f"{form}, by mean average precision: {order}. The first {gap}.")
    return sentences


def _make_curves_table(results: Results) -> Table:
    frames = []
    for form, methods in results.items():
        for method, (_, curves) in methods.items():
            low, high = compute_interval(bootstrap_means(curves))
            point = {"recall": RECALL_LEVELS.round(1), "precision": curves.mean(axis=(0, 1))}
            frames.append(pd.DataFrame({"query": form, "method": method, **point, "low": low, "high": high}))
    columns = {name: Column(name.capitalize(), ".3f") for name in ("precision", "low", "high")}
    note = "Interpolated precision, averaged over queries and chains, with its 95% interval."
    return Table("figure_3", "The points of Figure 3", pd.concat(frames, ignore_index=True), note, columns)


@use_figure_style
def _plot_curves(points: pd.DataFrame) -> Figure:
    figure = create_figure("Figure 3. Precision and recall", 9, 6.5)
    grid = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, (form, rows) in zip(grid.flat, points.groupby("query", sort=False), strict=True):
        for method, curve in rows.groupby("method", sort=False):
            if method == RANDOM:
                axes.plot(curve["recall"], curve["precision"], "--", color=GRAY, label=method)
                continue
            color = get_method_color(method)
            axes.plot("recall", "precision", ".-", data=curve, color=color, label=method)
            axes.fill_between("recall", "low", "high", data=curve, fc=color, alpha=0.1)
        axes.set(title=form, xlabel="Recall", ylabel="Interpolated precision")
        axes.label_outer()
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure
