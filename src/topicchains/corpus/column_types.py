"""The types of metadata columns, which a corpus stores as text. Every output takes its types from here."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

MISSING_MARKERS = frozenset(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "\\N"])
# Beside numbers or dates these are missing too. Among words, "None" or "unknown" may be a category.
_MISSING_NUMBER_MARKERS = frozenset(["na", "null", "none", "unknown", "n.d.", "n.a.", ".", "-", "?"])
_PLACEHOLDER = re.compile(
    r"(?i)[\[(]?(no (abstract|author name)( is)? (available|provided)|abstract (not |un)available)\.?[])]?"
    r"|\[(no abstract|anonymous|deleted|removed)\]"
)
_IDENTIFIER_NAME = re.compile(r"scene|source|file|(.*_)?id")  # scene 5.10 is not scene 5.1
# A leading zero marks a code, and a spreadsheet or R would round more than 15 digits.
_WHOLE_PART = r"-?(?:0|[1-9]\d{0,14})"
_INTEGER = re.compile(_WHOLE_PART, re.ASCII)
_DECIMAL = re.compile(rf"(?:{_WHOLE_PART}(?:\.\d+)?|-?\.\d+)(?:[eE][-+]\d\d?)?", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d(?:[T ]\d\d:\d\d.*)?)?", re.ASCII)


def is_placeholder(cell: str) -> bool:
    """Return whether a cell of text or authors stands for none, as `NA` and `[No abstract available]` do."""
    return len(cell) < 40 and (cell.strip() in MISSING_MARKERS or bool(_PLACEHOLDER.fullmatch(cell.strip())))


def _parse_date(text: str) -> datetime:
    moment = datetime.fromisoformat(f"{text}-01" if len(text) == len("2000-01") else text)
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


_PARSERS: list[tuple[re.Pattern[str], Callable[[str], Any], str]] = [
    (_INTEGER, int, "Int64"),
    (_DECIMAL, float, "float64"),
    (_DATE, _parse_date, "datetime64[us]"),  # nanoseconds would not reach before 1677
]


def parse_column(cells: Sequence[str], name: str = "") -> "pd.Series":
    """Return a metadata column with the one type that all of its values have.

    Parameters
    ----------
    cells : sequence of str, shape (n_documents,)
    name : str, optional
        The column's name. `id`, `*_id`, `source`, `file` and `scene` hold identifiers, which stay text.

    Returns
    -------
    Series, shape (n_documents,)
        Of dtype `Int64`, `float64`, `datetime64[us]` (ISO 8601 months, dates and times, in UTC if they have
        an offset) or else `object`, with strings. Codes such as `007` stay text. Blanks and markers such as
        `NA` are missing, except that `NA` is a value among other codes of two capital letters.
    """
    import pandas as pd

    distinct = set(cells)
    present = distinct - MISSING_MARKERS
    candidates = {cell for cell in present if cell.lower() not in _MISSING_NUMBER_MARKERS}
    for pattern, parse, dtype in _PARSERS if candidates and not _IDENTIFIER_NAME.fullmatch(name) else ():
        if all(map(pattern.fullmatch, candidates)):
            try:
                values = {cell: parse(cell) for cell in candidates}
            except (ValueError, OverflowError):  # not a date after all, such as the school year 1998-99
                break
            return pd.Series([values.get(cell) for cell in cells], dtype=dtype, name=name)
    if present and all(re.fullmatch("[A-Z]{2}", cell) for cell in present):
        present.add("NA")  # Namibia or North America
    return pd.Series([cell if cell in present else None for cell in cells], dtype=object, name=name)


def parse_columns(metadata: Mapping[str, Sequence[str]]) -> "pd.DataFrame":
    """Return `Corpus.metadata` as a DataFrame, with each column typed by `parse_column`."""
    import pandas as pd

    return pd.DataFrame({name: parse_column(cells, name) for name, cells in metadata.items()})
