"""The documents, covariates and clusters of a regression, from a corpus's metadata."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from topicchains.corpus.column_types import parse_column
from topicchains.corpus.corpus import Corpus
from topicchains.errors import InputError
from topicchains.formatting import pluralize

MIN_CLUSTERS = 5
_DAYS_PER_YEAR, _EPOCH_YEAR = 365.2425, 1970


@dataclass(frozen=True)
class Covariates:
    """The documents that a regression uses.

    Attributes
    ----------
    rows : ndarray of shape (n_rows,)
        Their indices in the corpus.
    data : DataFrame with n_rows rows
        Columns of strings, integers or floats. Dates are in years.
    date_columns : list of str
    clusters : ndarray of shape (n_rows,)
        Numbered from 0 without gaps.
    cluster_by : str or None
        None if each document is its own cluster.
    notes : list of str
        Sentences on omitted documents and on clusters.
    """

    rows: np.ndarray
    data: pd.DataFrame
    date_columns: list[str]
    clusters: np.ndarray
    cluster_by: str | None
    notes: list[str]


def select_covariates(
    corpus: Corpus, names: Sequence[str], cluster_by: str | None, omit_empty: bool
) -> Covariates:
    """Type the columns `names`, and omit documents that lack a value or, with `omit_empty`, any token."""
    columns = _get_columns(corpus)
    sources = _find_passage_sources(corpus.metadata)
    if sources is not None:
        columns["source"] = sources
        cluster_by = "source" if cluster_by is None else cluster_by
    used = list(dict.fromkeys([*names, *([] if cluster_by is None else [cluster_by])]))
    for name in used:
        if not isinstance(name, str) or name not in columns:
            hint = "" if corpus.texts else " (a --no-text fit has a text column only with --keep-column)"
            raise InputError(
                f"there is no column {name!r}{hint}; the columns are {', '.join(map(repr, columns))}"
            )
    frame = pd.DataFrame({name: parse_column(columns[name], name) for name in used})
    omissions = {f"no value of {name!r}": frame[name].isna().to_numpy() for name in used}
    if omit_empty:
        omissions["no tokens"] = np.diff(corpus.offsets) == 0
    rows = np.flatnonzero(~np.any(list(omissions.values()), axis=0))
    reasons = "; ".join(f"{mask.sum():,} with {reason}" for reason, mask in omissions.items() if mask.any())
    if not len(rows):
        raise InputError(f"no document can be used: {reasons}")
    omitted = f"Omitted {corpus.n_documents - len(rows):,} of {corpus.n_documents:,} documents: {reasons}."
    frame = frame.iloc[rows].reset_index(drop=True)

    clusters = np.arange(len(rows)) if cluster_by is None else pd.factorize(frame[cluster_by])[0]
    _validate_clusters(clusters, cluster_by, None if sources is None else np.array(sources, object)[rows])
    notes = [omitted] if reasons else []
    if cluster_by in (None, "source"):
        notes += _suggest_clusters(frame[list(names)], clusters, columns, rows)
    date_columns = [name for name in names if frame[name].dtype.kind == "M"]
    data = pd.DataFrame({name: _convert_column(frame[name]) for name in names})
    return Covariates(rows, data, date_columns, clusters, cluster_by, notes)


def convert_to_years(dates: pd.Series) -> pd.Series:
    """Return `dates` in years of equal length, such as 1999.5."""
    return _EPOCH_YEAR + dates.dt.as_unit("s").astype(np.int64) / 86400 / _DAYS_PER_YEAR


def convert_to_dates(years: Sequence[float]) -> pd.Series:
    """Invert `convert_to_years`, to the second."""
    seconds = np.rint((np.asarray(years) - _EPOCH_YEAR) * _DAYS_PER_YEAR * 86400).astype(np.int64)
    return pd.Series(seconds.astype("datetime64[s]"))


def _convert_column(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "M":
        return convert_to_years(column)
    return column.astype(np.int64) if column.dtype.kind == "i" else column


def _get_columns(corpus: Corpus) -> dict[str, Sequence[str]]:
    columns = dict(corpus.metadata)
    if corpus.labels is not None:
        columns.setdefault("label", corpus.labels)
    if len(corpus.authors):
        names = np.array(corpus.author_names, object)[corpus.authors]
        columns.setdefault(
            "authors", ["; ".join(each) for each in np.split(names, corpus.author_offsets[1:-1])]
        )
    columns.setdefault("id", corpus.ids)
    return columns


def _find_passage_sources(metadata: Mapping[str, Sequence[str]]) -> Sequence[str] | None:
    """Return the text that each passage was cut from, or None if the documents are not passages."""
    if "passage" not in metadata or not all(map(str.isdecimal, metadata["passage"])):
        return None
    if "source" in metadata:
        return metadata["source"]
    # A --no-text fit omits the sources' names, but its passage numbers restart with each source.
    numbers = np.array(list(map(int, metadata["passage"])), float)
    steps = np.diff(numbers, prepend=0)
    if np.mean((steps == 1) | (numbers == 1)) < 0.5:
        return None
    return list(map(str, np.cumsum(steps <= 0)))


def _validate_clusters(clusters: np.ndarray, cluster_by: str | None, sources: np.ndarray | None) -> None:
    if (count := int(clusters.max()) + 1) < MIN_CLUSTERS:
        found = (
            f"{cluster_by!r} has {pluralize(count, 'value')}"
            if cluster_by
            else f"there are {count} documents"
        )
        raise InputError(
            f"too few clusters for standard errors: {found}, and at least {MIN_CLUSTERS} are required"
        )
    if (
        sources is not None
        and cluster_by != "id"
        and not _is_constant_within(clusters, pd.factorize(sources)[0])
    ):
        raise InputError(
            f"cluster_by={cluster_by!r} divides the passages of one source; name a coarser group, "
            "or 'id' to treat passages as independent"
        )


def _is_constant_within(values: np.ndarray | pd.Series, groups: np.ndarray) -> bool:
    return bool(pd.Series(values).groupby(groups).nunique().max() == 1)


def _suggest_clusters(
    data: pd.DataFrame, clusters: np.ndarray, columns: Mapping[str, Sequence[str]], rows: np.ndarray
) -> list[str]:
    """Name a column that is coarser than `clusters` and within whose groups a covariate never varies."""
    for candidate in (name for name in columns if name not in data):
        groups, values = pd.factorize(np.array(columns[candidate], object)[rows])
        if not MIN_CLUSTERS <= len(values) <= (clusters.max() + 1) / 2:
            continue
        for name in data:
            if data[name].nunique() < len(values) and _is_constant_within(data[name], groups):
                return [
                    f"{name!r} never varies within a value of {candidate!r}. If documents with the same "
                    f"{candidate!r} resemble one another, these intervals are too narrow: cluster by it."
                ]
    return []
