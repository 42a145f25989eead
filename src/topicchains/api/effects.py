"""`tc.estimate_effects`: how topic proportions vary with document metadata."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from topicchains.analysis.consensus_topics import make_group_indicator
from topicchains.analysis.effects import TopicRegression, correct_proportions
from topicchains.analysis.formula import Design, parse_formula
from topicchains.analysis.intervals import validate_probability
from topicchains.analysis.regression import ClusteredRegression
from topicchains.analysis.topic_set import TopicSet
from topicchains.api import effect_summary
from topicchains.api.covariates import convert_to_dates, convert_to_years, select_covariates
from topicchains.api.fit import Fit
from topicchains.api.tidy import make_topic_columns
from topicchains.corpus.corpus import Corpus
from topicchains.errors import InputError
from topicchains.formatting import Summary, TextTable, format_preview, pluralize
from topicchains.sparse import count_row_values

MAX_GRID_POINTS, MAX_RANGE_POINTS, LABEL_WORDS = 50, 20, 3


def estimate_effects(
    fit: Fit,
    formula: str,
    cluster_by: str | None = None,
    *,
    interval: float = 0.95,
    correct_shrinkage: bool | None = None,
) -> "Effects":
    """Regress each topic's proportion on document metadata.

    Intervals combine cluster-robust sampling error with the variation between draws and chains.

    Parameters
    ----------
    fit : Fit
    formula : str
        The covariates, such as `"party + bs(year, df=5)"`.
    cluster_by : str, optional
        A column whose groups are the independent units, such as the speaker. By default these are the
        documents, or the source texts of a corpus read with `passage_words`.
    interval : float, default 0.95
        The confidence level.
    correct_shrinkage : bool, optional
        Whether to remove the prior's attenuation of effects. By default true, except for a single draw such
        as `fit.chain(0)`. If false, the estimates are those of least squares on `fit.doc_topic`.

    Returns
    -------
    Effects

    Raises
    ------
    InputError
        If the formula is invalid, a term is constant or collinear, or there are too few clusters.
    """
    if not isinstance(fit, Fit):
        raise InputError(f"expected a fit, as `fit` and `load` return, not {fit!r:.40}")
    validate_probability(interval)
    return Effects(fit, formula, cluster_by, interval, correct_shrinkage)


def validate_design(corpus: Corpus, formula: str, cluster_by: str | None = None) -> None:
    """Raise the `InputError` that `estimate_effects` would for these columns, without needing a fit."""
    parsed = parse_formula(formula)
    Design(parsed, select_covariates(corpus, parsed.columns, cluster_by, omit_empty=True).data)


class Effects:
    """The result of `estimate_effects`. Effects are differences in proportion: 0.01 is one percentage point.

    Attributes
    ----------
    formula : str
    cluster_by : str or None
    interval : float
    is_corrected : bool
        Whether shrinkage was corrected.
    n_documents, n_clusters, n_draws, n_chains : int
        The numbers used.
    variables : dict of str to {"number", "date", "category"}
        The formula's columns.
    topic_labels : list of str
        Each topic's number, with its name or else its top words.
    table : DataFrame with a row per term and topic
        Columns: `topic`, `name`, `term`, `estimate`, `std_error`, `df`, `low`, `high`, `p_value`, `q_value`
        (adjusted over a term's topics) and `uncorrected_estimate`.
    notes : list of str
        Sentences on omitted documents, and on limits of these intervals.
    """

    def __init__(
        self, fit: Fit, formula: str, cluster_by: str | None, interval: float, correct_shrinkage: bool | None
    ) -> None:
        parsed, corpus = parse_formula(formula), fit.corpus
        chains = fit.consensus_topics.state_chains if fit.has_consensus_topics else np.zeros(1, int)
        self.is_corrected = len(chains) > 1 if correct_shrinkage is None else correct_shrinkage
        covariates = select_covariates(corpus, parsed.columns, cluster_by, omit_empty=self.is_corrected)
        self._design, rows = Design(parsed, covariates.data), covariates.rows
        regression = ClusteredRegression(self._design.matrix, covariates.clusters)
        proportions = (_compute_corrected_proportions(fit) if self.is_corrected else fit.doc_topic)[rows]
        self._model = TopicRegression(regression, proportions, _iter_deviations(fit, rows), chains)

        self.formula, self.cluster_by, self.interval = formula, covariates.cluster_by, interval
        self.n_documents, self.n_clusters = len(rows), regression.cluster_count
        self.n_draws, self.n_chains = len(chains), len(set(chains))
        self._date_columns, self._topic_names = covariates.date_columns, dict(fit.topic_names)
        kinds = dict.fromkeys(self._date_columns, "date")
        kinds |= dict.fromkeys(parsed.find_categories(covariates.data), "category")
        self.variables = {name: kinds.get(name, "number") for name in parsed.columns}
        self.topic_labels = [_format_topic_label(fit, topic) for topic in range(fit.n_topics)]

        identity = np.eye(len(self._design.names))
        self.table = self._estimate_rows(pd.DataFrame({"term": self._design.names}), identity)
        uncorrected = regression.convert_contrasts(identity) @ regression.solve(fit.doc_topic[rows]).T
        self.table["uncorrected_estimate"] = uncorrected.ravel()
        self.notes = [*covariates.notes, *self._check_estimability()]
        if self.n_chains == 1:
            self.notes.append(
                "These intervals omit the variation between chains, which needs the consensus topics of "
                "two or more chains; see `topicchains pool`."
            )

    @cached_property
    def tests(self) -> pd.DataFrame:
        """A joint F test of each term, such as all levels of a category or a whole spline, for each topic."""
        identity, terms = np.eye(len(self._design.names)), self._design.term_indices
        results = [self._model.test_contrasts(identity[indices]) for indices in terms.values()]
        return self._make_frame(pd.DataFrame({"term": list(terms)}), results)

    @property
    def methods(self) -> str:
        """A paragraph that describes the analysis, for a paper's methods section."""
        errors = (
            f"clustered by {self.cluster_by} ({self.n_clusters:,} clusters)"
            if self.cluster_by
            else "robust to heteroskedasticity, with documents taken as independent"
        )
        correction = ", corrected for shrinkage toward the prior," if self.is_corrected else ""
        draws = (
            f"include the variation between {self.n_draws} draws of {pluralize(self.n_chains, 'chain')}"
            if self.n_draws > 1
            else "are conditional on one draw"
        )
        return (
            f"Topic proportions of {self.n_documents:,} documents{correction} were regressed on "
            f"{self.formula} by least squares. Standard errors are {errors}. The {100 * self.interval:g}% "
            f"intervals have small-sample corrections and {draws}. The q-values control the false discovery "
            f"rate over {pluralize(len(self.topic_labels), 'topic')} (Benjamini-Hochberg)."
        )

    def predict(
        self, column: str, values: Iterable[Any] | None = None, by: str | None = None
    ) -> pd.DataFrame:
        """Return each topic's mean proportion if all documents had one value of `column`, for each value.

        The other covariates keep their observed values.

        Parameters
        ----------
        column : str
            One of `variables`.
        values : iterable, optional
            By default every category, or up to 50 numbers or dates that span the observed range.
        by : str, optional
            A category to set too. Each of its groups gets the values within its own range.

        Returns
        -------
        DataFrame with a row per value and topic
            Columns: `topic`, `name`, `value`, `group` (with `by`), and `estimate` to `high` as in `table`.
        """
        grid, data = pd.DataFrame({column: self._select_values(column, values)}), self._design.data
        if by is not None:
            if by == column or self.variables.get(by) != "category":
                raise InputError(f"by must be another category of the formula, not {by!r}")
            grid = grid.merge(pd.DataFrame({by: self._select_values(by, None)}), how="cross")
            if self.variables[column] != "category":
                ranges = data.groupby(by)[column].agg(["min", "max"]).loc[grid[by]].to_numpy()
                grid = grid[grid[column].between(*ranges.T)].reset_index(drop=True)
        keys = {"value": self._restore_values(column, grid[column])}
        keys |= {} if by is None else {"group": self._restore_values(by, grid[by])}
        frame = self._estimate_rows(
            pd.DataFrame(keys), self._design.compute_mean_rows(grid.to_dict("records"))
        )
        return frame.drop(columns=["p_value", "q_value"])

    def contrast(self, column: str, values: Iterable[Any] | None = None) -> pd.DataFrame:
        """Return differences between the mean proportions that `predict` gives.

        Parameters
        ----------
        column : str
            One of `variables`.
        values : iterable, optional
            The reference, then the values to compare with it. By default every category. For a number or
            a date, the default compares the mean over the upper third of its distinct values with that over
            the lower third, which shows the topics that rose or fell; `value` and `reference` are then text.

        Returns
        -------
        DataFrame with a row per compared value and topic
            Columns: `topic`, `name`, `value`, `reference`, and `estimate` to `q_value` as in `table`.
        """
        selected = self._select_values(column, values)
        if values is None and self.variables[column] != "category":
            return self._compare_thirds(column)
        if len(selected) < 2:
            raise InputError(f"values must hold a reference and another value of {column!r}")
        rows = self._design.compute_mean_rows([{column: value} for value in selected])
        restored = self._restore_values(column, selected)
        keys = pd.DataFrame({"value": restored[1:], "reference": restored[0]})
        return self._estimate_rows(keys, rows[1:] - rows[0])

    def find_interacting_columns(self, column: str) -> list[str]:
        """Return the other `variables` that share a term with `column`."""
        return self._design.find_interacting_columns([column])

    def summary(self, rows: int = 10) -> Summary:
        """Summarise, for each variable, the topics that differ most.

        Parameters
        ----------
        rows : int, default 10
            Differences to list per variable.

        Returns
        -------
        Summary
        """
        parts: list[str | TextTable] = [self.methods, *self.notes]
        for column in self.variables:
            frame = self.contrast(column)
            parts += effect_summary.summarize_contrasts(column, frame, self.topic_labels, self.interval, rows)
        return Summary([*parts, *effect_summary.summarize_tests(self.tests, self.interval)])

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def _select_values(self, column: str, values: Iterable[Any] | None) -> list[Any]:
        """Return `values`, or the default ones, as the design holds them."""
        if column not in self.variables:
            raise InputError(
                f"the formula has no column {column!r}; it has {format_preview([*self.variables])}"
            )
        observed, is_category = self._design.data[column], self.variables[column] == "category"
        distinct = sorted(observed.unique().tolist())
        if values is None:
            if is_category:
                reference = self._design.formula.find_reference(column)
                return sorted(distinct, key=lambda value: value != reference)
            grid = np.linspace(distinct[0], distinct[-1], MAX_GRID_POINTS)
            return (np.unique(grid.round()).astype(int) if observed.dtype.kind == "i" else grid).tolist()
        requested = list(values)
        try:
            is_date = column in self._date_columns
            selected = (
                convert_to_years(pd.to_datetime(pd.Series(requested))).tolist() if is_date else requested
            )
            is_valid = all(
                value in distinct if is_category else distinct[0] <= value <= distinct[-1]
                for value in selected
            )
        except (TypeError, ValueError):
            is_valid = False
        if not is_valid or not selected:
            raise InputError(
                f"values must be categories of {column!r} or within its range, not {requested!r:.80}"
            )
        return selected

    def _compare_thirds(self, column: str) -> pd.DataFrame:
        """The two ends of a spline would rest on one or two clusters each."""
        distinct = np.unique(self._design.data[column])
        count, rows, labels = -(-len(distinct) // 3), [], {}
        indices = np.unique(np.linspace(0, count - 1, MAX_RANGE_POINTS).round().astype(int))
        for name, values in {"value": distinct[-count:][indices], "reference": distinct[indices]}.items():
            rows.append(self._design.compute_mean_rows([{column: value} for value in values]).mean(axis=0))
            labels[name] = [effect_summary.format_range(self._restore_values(column, values))]
        return self._estimate_rows(pd.DataFrame(labels), (rows[0] - rows[1])[None])

    def _restore_values(self, column: str, values: Any) -> pd.Series:
        return convert_to_dates(values) if column in self._date_columns else pd.Series(values)

    def _estimate_rows(self, keys: pd.DataFrame, weights: np.ndarray) -> pd.DataFrame:
        return self._make_frame(keys, [self._model.estimate_contrast(row, self.interval) for row in weights])

    def _make_frame(self, keys: pd.DataFrame, results: Sequence[Mapping[str, np.ndarray]]) -> pd.DataFrame:
        """Stack one result per row of `keys`; each has an array of shape (n_topics,) per column."""
        topics = np.arange(len(self.topic_labels))
        columns = make_topic_columns(np.tile(topics, len(keys)), self._topic_names)
        columns |= {name: values.repeat(len(topics)).array for name, values in keys.items()}
        return pd.DataFrame(
            columns | {name: np.concatenate([r[name] for r in results]) for name in results[0]}
        )

    def _check_estimability(self) -> list[str]:
        """Return a note on the coefficients without an interval, or raise `InputError` if that is all."""
        counts = self.table[self.table["term"] != "Intercept"].groupby("term", sort=False)["low"].count()
        names = format_preview(list(counts.index[counts == 0]))
        if not counts.any():
            raise InputError(
                f"too few clusters for standard errors: {names} cannot be separated from the differences "
                "between single clusters; cluster by a finer group, or use fewer terms"
            )
        return [f"Too few clusters inform {names} to give an interval."] if names else []


def _compute_corrected_proportions(fit: Fit) -> np.ndarray:
    """Correct the topics as they were before any merge, since a merged topic's words vary with its parts."""
    corpus = fit.corpus
    documents = count_row_values(corpus.words, corpus.offsets, len(corpus.vocabulary))
    if not fit.has_consensus_topics or len(fit.topic_groups) == fit._stored_consensus.n_topics:
        return correct_proportions(fit.doc_topic, documents, fit.word_counts)
    parts = TopicSet.from_consensus(fit._stored_consensus, corpus, fit.metadata.passage_tokens)
    corrected = correct_proportions(parts.get_document_proportions(slice(None)), documents, parts.word_counts)
    return corrected @ make_group_indicator(fit.topic_groups, parts.n_topics)


def _iter_deviations(fit: Fit, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Yield each draw's fractions of tokens by topic in the documents `rows`, minus their mean over draws."""
    lengths = np.diff(fit.corpus.offsets)[rows, None].clip(1)
    mean = fit.topic_set.count_document_topics()[rows].toarray()
    for counts in fit.iter_count_draws():
        yield (counts[rows].toarray() - mean) / lengths


def _format_topic_label(fit: Fit, topic: int) -> str:
    return f"{topic} {fit.topic_names.get(topic) or ', '.join(fit.top_words(topic, LABEL_WORDS))}".rstrip()
