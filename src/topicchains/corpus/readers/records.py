"""Records from any table format, and their conversion to columns."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from topicchains.corpus.coverage import TextCoverage
from topicchains.corpus.files import Encoding
from topicchains.corpus.readers.bibliographies import iter_bibliography_records
from topicchains.corpus.readers.parquet import iter_parquet_records
from topicchains.corpus.readers.streams import iter_arnetminer_records, iter_json_records, iter_mallet_records
from topicchains.corpus.readers.tables import (
    Record,
    TableLayout,
    normalize_column_name,
    read_delimited,
    read_workbook,
)
from topicchains.errors import InputError

_INTEGER_CELL = re.compile(r"(-?\d+(\.0)?)?")


def read_records(
    path: Path, format_name: str, layout: TableLayout, encoding: Encoding, coverage: TextCoverage
) -> Iterable[Record]:
    """Return the rows or objects of a file. JSON and ArnetMiner files are streamed."""
    if format_name == "xlsx":
        return read_workbook(path, layout, coverage)
    if format_name == "json":
        return iter_json_records(path, encoding, {*layout.expected_names, *layout.parent_names})
    if format_name == "parquet":
        return iter_parquet_records(path)
    if format_name == "mallet":
        return iter_mallet_records(path, encoding)
    if format_name in ("ris", "wos"):
        return iter_bibliography_records(path, format_name, encoding, coverage)
    if format_name == "arnetminer":
        return iter_arnetminer_records(path, encoding, coverage)
    return read_delimited(path, layout, encoding, coverage, prefer_tabs=format_name == "tsv")


def records_to_columns(records: Iterable[Record]) -> dict[str, list[Any]]:
    """Transpose `records`. A key that a record lacks gives an empty cell."""
    records = list(records)
    keys = dict.fromkeys(key for record in records for key in record)
    return {key: [record.get(key, "") for record in records] for key in keys}


def find_column(
    keys: Sequence[str], requested: str | None, default_names: Sequence[str], flag: str
) -> str | None:
    """Return the key that `requested` names or numbers, or else the first of `default_names` in `keys`."""
    if requested is None:
        return next((key for key in default_names if key in keys), None)
    for key in (normalize_column_name(requested), normalize_column_name(requested.replace(".", "_"))):
        if key in keys:  # the second form is that of a nested field
            return key
    if requested.isdecimal() and 1 <= int(requested) <= len(keys):
        return keys[int(requested) - 1]
    raise InputError(
        f"{flag}: there is no column {requested!r}; the columns are {', '.join(keys[:30]) or 'none'}"
    )


def join_cell(cell: Any, separator: str) -> str:
    """Return a cell, which is a string or a list of strings, as one string."""
    return cell if isinstance(cell, str) else separator.join(cell)


def strip_decimal_zeros(cells: list[Any]) -> list[Any]:
    """Restore a column of integers: pandas saves one that has missing values as 1851.0, 1877.0."""
    if all(isinstance(cell, str) for cell in cells) and all(map(_INTEGER_CELL.fullmatch, set(cells))):
        return [cell.removesuffix(".0") for cell in cells]
    return cells
