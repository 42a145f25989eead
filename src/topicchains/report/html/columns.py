"""The metadata columns of a corpus, and the groups into which each divides the documents."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from topicchains.corpus.column_types import parse_column
from topicchains.corpus.corpus import Corpus

MAX_BINS = 40  # along an axis of time or number
MAX_NAME_LENGTH = 120  # a column with longer values is prose, and neither groups nor names documents
_DATE = re.compile(r"(\d{4})(?:[-/](0[1-9]|1[0-2])(?:[-/]\d\d(?:[T ].*)?)?)?")
_APPROXIMATE_YEAR = re.compile(r"\[?(?:(?:c|ca|circa|about)\.? ?|~|\?)?(\d{3,4})\??\]?", re.IGNORECASE)
_NUMERIC = re.compile(r"[-+.\deE]*\d")
_TIME = re.compile(r"year|date|decade|century|month|time|published")
MIN_PARSED_SHARE = 0.9  # the rest, such as "n.d.", count as missing


@dataclass(frozen=True)
class MetadataColumn:
    name: str
    kind: str  # "time", "number" or "category"; the first two have their groups in order along an axis
    groups: list[str]
    codes: np.ndarray  # (documents,) each one's group, or -1
    values: Sequence[str]  # (documents,) unparsed


def find_metadata_columns(corpus: Corpus) -> list[MetadataColumn]:
    """Return the labels and metadata columns that distinguish documents, those of time first."""
    candidates = dict(corpus.metadata)
    if corpus.labels is not None:
        # Labels come first, under their column's name if it had one.
        named = (
            name for name, values in candidates.items() if values == corpus.labels and name[:7] != "column_"
        )
        candidates = {next(named, "label"): corpus.labels} | candidates
    columns: list[MetadataColumn] = []
    for name, values in candidates.items():
        cells = np.array(values, object)
        cells[parse_column(values, name).isna().to_numpy()] = None
        codes, distinct = pd.factorize(cells)
        if len(distinct) < 2:
            continue
        column = _make_axis_column(name, codes, list(distinct), values)
        if column is None:
            if np.median([len(value) for value in distinct]) > MAX_NAME_LENGTH:
                continue
            column = MetadataColumn(name, "category", list(map(truncate_name, distinct)), codes, values)
        if not any(_is_redundant(column, other) for other in columns):
            columns.append(column)
    return sorted(
        columns,
        key=lambda column: (column.kind != "time", column.name == "passage", len(column.groups) > MAX_BINS),
    )


def truncate_name(value: str) -> str:
    return value if len(value) <= MAX_NAME_LENGTH else f"{value[: MAX_NAME_LENGTH - 1]}…"


def _is_redundant(column: MetadataColumn, other: MetadataColumn) -> bool:
    """Return whether both have the same groups with equivalent names, as `file` and `source` do."""
    pairs = zip(column.groups, other.groups, strict=False)
    return np.array_equal(column.codes, other.codes) and all(a.endswith(b) or b.endswith(a) for a, b in pairs)


def _make_axis_column(
    name: str, codes: np.ndarray, distinct: list[str], values: Sequence[str]
) -> MetadataColumn | None:
    cells = [match[1] if (match := _APPROXIMATE_YEAR.fullmatch(value)) else value for value in distinct]
    dates = [_DATE.fullmatch(cell) for cell in cells]
    years = np.array([float(date[1]) if date else math.nan for date in dates])
    parsed = parse_column([cell if _NUMERIC.fullmatch(cell) else "" for cell in cells], name)
    is_numeric = parsed.dtype.kind in "if"
    numbers = parsed.to_numpy(float, na_value=math.nan) if is_numeric else np.full(len(cells), math.nan)
    value_counts = np.bincount(codes[codes >= 0])

    def is_mostly_parsed(points: np.ndarray) -> bool:
        return value_counts[~np.isnan(points)].sum() >= MIN_PARSED_SHARE * value_counts.sum()

    if is_mostly_parsed(years) and np.nanmin(years) >= 1000 and np.nanmax(years) <= 2200:
        months = years * 12 + [float(date[2]) - 1 if date and date[2] else math.nan for date in dates]
        if is_mostly_parsed(months) and np.nanmax(months) - np.nanmin(months) < MAX_BINS:
            bins, groups = _bin_values(months)
            groups = [f"{int(month) // 12}-{int(month) % 12 + 1:02}" for month in groups]
        else:
            bins, groups = _bin_values(years)
        kind = "time"
    elif is_mostly_parsed(numbers):
        bins, groups = _bin_values(numbers)
        kind = "time" if _TIME.search(name) else "number"
        if kind == "number" and len(set(bins)) < len(distinct) <= MAX_BINS:
            return None  # a few codes, which an axis would merge
    else:
        return None
    return MetadataColumn(name, kind, groups, np.append(bins, -1)[codes], values) if len(groups) > 1 else None


def _bin_values(points: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Return each point's index among equal bins of round width (-1 for NaN), and the bins' names."""
    known = points[~np.isnan(points)]
    is_integer = bool((known == known.round()).all())
    min_width = max(np.ptp(known) / (MAX_BINS - 1), 1 if is_integer else 1e-9)
    power = 10.0 ** math.floor(math.log10(min_width))
    width = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= min_width)
    bins = np.floor(np.round(points / width, 6))
    first, last = int(np.nanmin(bins)), int(np.nanmax(bins))

    def format_bin(start: float) -> str:
        end = start + width - is_integer
        return f"{start:.12g}" if start == end else f"{start:.12g}\N{EN DASH}{end:.12g}"

    names = [format_bin(bin_index * width) for bin_index in range(first, last + 1)]
    return np.nan_to_num(bins - first, nan=-1).astype(np.int64), names
