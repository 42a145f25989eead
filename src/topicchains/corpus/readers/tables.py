"""The parsers that turn CSV, TSV, workbooks and DataFrames into records."""

import csv
import datetime
import io
import logging
import re
import unicodedata
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from topicchains.corpus.archives import check_package
from topicchains.corpus.coverage import TextCoverage
from topicchains.corpus.files import Encoding, read_bytes, read_lines
from topicchains.corpus.options import TAB_NAMES
from topicchains.errors import InputError

Record = dict[str, Any]  # column key to a string, or to a list of strings
Row = tuple[int, list[str]]  # with its line number
MAX_HEADER_ROW = 50
logger = logging.getLogger(__name__)


@lru_cache(maxsize=4096)
def normalize_column_name(name: str) -> str:
    """Return `name` in lower case with underscores between its words."""
    return (
        re.sub(r"[\s_\-\ufeff\u200b]+", " ", unicodedata.normalize("NFC", name))
        .strip()
        .lower()
        .replace(" ", "_")
    )


def make_unique_name(name: str, existing: Container[str]) -> str:
    """Return `name`, with a numeric suffix if it is in `existing`."""
    number = 1
    while (candidate := name if number == 1 else f"{name}_{number}") in existing:
        number += 1
    return candidate


def format_cell(value: Any) -> str:
    """Return a typed cell as it would be written in a CSV file."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else str(value)


class TableLayout:
    """The options that locate a table and its header.

    Parameters
    ----------
    requested
        The columns that the user selected, by name or number. The header must hold one of the names.
    default_names
        The names that identify the header if `requested` has none.
    header
        Whether the table has a header, or None to find it by name.
    flag
        The flag that selects the columns, for messages.
    sheet
        The sheet of a workbook, or None for the one that has the header.
    delimiter
        The character between cells, or None for the one that splits the header into the most columns.
    """

    def __init__(
        self,
        requested: Sequence[str],
        default_names: Sequence[str],
        header: bool | None,
        flag: str,
        sheet: str | None = None,
        delimiter: str | None = None,
    ) -> None:
        names = [normalize_column_name(name) for name in requested if not name.isdigit()]
        self.expected_names = names or list(default_names)
        self.is_by_number = bool(requested) and not names
        self.parent_names = [name.partition(".")[0] for name in names]  # of nested fields
        self.header, self.flag, self.sheet = header, flag, sheet
        self.delimiter = "\t" if delimiter in TAB_NAMES else delimiter

    def _has_expected_name(self, cells: list[str]) -> bool:
        return any(len(cell) < 200 and normalize_column_name(cell) in self.expected_names for cell in cells)

    def find_header_index(self, rows: Sequence[Row]) -> int | None:
        """Return the index of the header in `rows`: -1 if there is none, None if it cannot be found."""
        if self.header is False:
            return -1
        rows = rows[:MAX_HEADER_ROW]
        filled_counts = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows]
        candidates = [index for index, (_, cells) in enumerate(rows) if self._has_expected_name(cells)]
        if not self.header:
            # Below a row as full as itself, a row is more likely data with the word "text" in one cell.
            candidates = [
                index
                for index in candidates
                if max(filled_counts[:index], default=0) < filled_counts[index]
                or (filled_counts[index] < 3 and not any(cell.strip().isdigit() for cell in rows[index][1]))
            ]
        elif not candidates and self.is_by_number:
            candidates = list(range(len(rows)))
        # A title fills one cell; the header of a wider table fills more.
        return next(
            (index for index in candidates if filled_counts[index] > 1), candidates[0] if candidates else None
        )

    def make_header_error(self, source: object, rows: Sequence[Row]) -> InputError:
        """Return the error for `rows` in which `find_header_index` found no header."""
        if not rows:
            return InputError(f"{source} is empty")
        if self.is_by_number:
            return InputError(f"say whether {source} has a row of column names: --header or --no-header")
        if line := next(
            (line for line, cells in rows[:MAX_HEADER_ROW] if self._has_expected_name(cells)), None
        ):
            return InputError(
                f"{source} has no column {self.expected_names[0]!r} in its first full row: "
                f"choose one with {self.flag}, or give --header if row {line} is the header"
            )
        first = max(rows[:5], key=lambda row: sum(map(bool, row[1])) > 1)[1]
        cells = ", ".join(repr(cell if len(cell) < 25 else f"{cell[:21]}...") for cell in first[:12])
        no_header_hint = f", or with --no-header {self.flag} NUMBER" if self.flag == "--text-column" else ""
        if no_header_hint and len(first) == 1 and not self.delimiter:
            no_header_hint += "; if it has several columns, give their --delimiter"
        return InputError(
            f"{source} has no column {self.expected_names[0]!r} (it starts {cells}): "
            f"choose one with {self.flag} NAME{no_header_hint}"
        )


def _is_blank_row(cells: list[str]) -> bool:
    # A lone "" is how a one-column CSV file writes an empty document.
    return cells != [""] and not any(map(str.strip, cells))


def _count_survey_label_rows(keys: list[str], rows: list[Row]) -> int:
    """Count the rows of questions and import ids that Qualtrics and SurveyMonkey put below the header."""
    for count, (_, cells) in enumerate(rows, 1):
        if any(re.match(r"""\{["']ImportId["']:""", cell) for cell in cells):
            return count
    first = dict(zip(keys, rows[0][1], strict=False)) if rows else {}
    return int(
        first.get("responseid") == "Response ID"
        or first.get("startdate") == "Start Date"
        or first.get("v1") == "ResponseID"
        or (first.get("respondent_id") == "" and "Open-Ended Response" in first.values())
    )


def _rows_to_records(
    rows: list[Row], layout: TableLayout, source: object, coverage: TextCoverage
) -> list[Record]:
    start = layout.find_header_index(rows)
    if start is None or not rows:
        raise layout.make_header_error(source, rows)
    if preamble := [cell for _, cells in rows[: max(start, 0)] for cell in cells]:
        # A title fills one cell. A fuller row above the header may be data.
        titles = [cell for _, cells in rows[:start] if sum(map(bool, cells)) == 1 for cell in cells]
        coverage.compare(source, preamble, excluded={"titles above the header": titles})
    names = [normalize_column_name(cell) for cell in rows[start][1]] if start >= 0 else [""] * len(rows[0][1])
    keys: list[str] = []
    for number, name in enumerate(names, 1):
        if name in keys and name in layout.expected_names:
            raise InputError(f"{source} has two columns called {name!r}")
        keys.append(make_unique_name(name or f"column_{number}", keys))
    min_cell_count = 1 + next(
        (keys.index(name) for name in layout.expected_names if name in keys), len(keys) - 1
    )
    body = rows[start + 1 :]
    if start >= 0 and len(keys) > 1:  # files joined end to end repeat their header
        body = [row for row in body if row[1] not in (rows[start][1], [""])]
    label_rows = body[: _count_survey_label_rows(keys, body[:2])]
    coverage.exclude("a survey's further header rows", [cell for _, cells in label_rows for cell in cells])
    records, short_lines = [], []
    for line, cells in body[len(label_rows) :]:
        if len(cells) < min_cell_count or any(map(str.strip, cells[len(keys) :])):
            raise InputError(
                f"{source}, line {line}: {len(cells)} cells in a table of {len(keys)} columns; "
                "text that holds the separator or a line break needs double quotes around it"
            )
        if len(cells) < len(keys) and any(names[len(cells) :]):
            short_lines.append(line)
        records.append(dict(zip(keys, cells, strict=False)))
    if short_lines:
        logger.warning(
            f"{source}: {len(short_lines):,} rows lack their last cells, first on line {short_lines[0]}."
        )
    return records


def _make_csv_reader(lines: list[str], **dialect: Any) -> Any:
    csv.field_size_limit(2**31 - 1)  # the default refuses a cell of 128 kB
    return csv.reader(lines, **dialect)


def _parse_rows(lines: list[str], source: object, **dialect: Any) -> Iterator[Row]:
    reader = _make_csv_reader(lines, strict=True, **dialect)
    line = 1
    try:
        for cells in reader:
            if not _is_blank_row(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{source}, line {line}: a double quote is not closed, or not doubled inside a cell"
        ) from None


def _sample_rows(lines: list[str], delimiter: str) -> list[Row]:
    """Parse the first rows leniently, to choose the delimiter."""
    reader = _make_csv_reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    return list(enumerate(islice((cells for cells in reader if not _is_blank_row(cells)), MAX_HEADER_ROW), 1))


def _parse_delimited(lines: list[str], delimiter: str, path: Path) -> list[Row]:
    if delimiter != "\t":
        return list(_parse_rows(lines, path, delimiter=delimiter, skipinitialspace=delimiter != "\0"))
    # Spreadsheets quote the cells of a TSV file; programs mostly do not, and then a quote is just text.
    unquoted = list(_parse_rows(lines, path, delimiter="\t", quoting=csv.QUOTE_NONE))
    is_rectangular = len({len(cells) for _, cells in unquoted}) == 1
    try:
        quoted = list(_parse_rows(lines, path, delimiter="\t"))
    except InputError:
        if is_rectangular:
            return unquoted
        raise
    return unquoted if is_rectangular and len(unquoted[0][1]) > 1 and len(quoted) < len(unquoted) else quoted


def read_delimited(
    path: Path, layout: TableLayout, encoding: Encoding, coverage: TextCoverage, prefer_tabs: bool
) -> list[Record]:
    """Read a CSV or TSV file, by default with the delimiter that splits its header into the most columns."""
    lines = read_lines(path, encoding)
    if layout.delimiter:
        return _rows_to_records(_parse_delimited(lines, layout.delimiter, path), layout, path, coverage)
    samples = {
        delimiter: _sample_rows(lines, delimiter) for delimiter in ("\t,;|" if prefer_tabs else ",;\t|")
    }

    def count_columns(delimiter: str) -> int:
        """Count in the header if there is one, else in every row."""
        rows, start = samples[delimiter], layout.find_header_index(samples[delimiter])
        if start is None or not rows:
            return 0
        if start < 0 or layout.is_by_number:
            widths = {len(cells) for _, cells in rows[start + 1 :]}
            return min(widths) if len(widths) == 1 else 1
        return len(rows[start][1])

    if not any(map(count_columns, samples)):
        raise layout.make_header_error(
            path, max(samples.values(), key=lambda rows: min((len(row) for _, row in rows[-3:]), default=0))
        )
    delimiter = "\t" if layout.header is False and prefer_tabs else max(samples, key=count_columns)
    if count_columns(delimiter) <= 1:
        is_by_name = layout.header is not False and not layout.is_by_number
        delimiter = "\0" if is_by_name else next(iter(samples))  # in one named column, a delimiter is text
    return _rows_to_records(_parse_delimited(lines, delimiter, path), layout, path, coverage)


def read_workbook(path: Path, layout: TableLayout, coverage: TextCoverage) -> list[Record]:
    """Read `layout.sheet`, or else the only sheet that has the expected header."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheet, data = layout.sheet, read_bytes(path)
    if data.startswith(b"PK"):
        check_package(path, data)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [
            name
            for name in book.sheet_names
            if sheet is None or normalize_column_name(name) == normalize_column_name(sheet)
        ]
        sheets = {
            name: _format_rows(book.get_sheet_by_name(name, load_merged_cells=False).to_python())
            for name in names
        }
    except CalamineError as error:
        raise InputError(f"cannot read {path} as a workbook: {error}") from None
    if not sheets:
        raise InputError(f"{path} has no sheet {sheet!r}, only {', '.join(book.sheet_names)}")
    tables = [name for name, rows in sheets.items() if rows and layout.find_header_index(rows) is not None]
    if len(tables) > 1:
        raise InputError(f"{path} has a table on each of {', '.join(tables)}: choose one with --sheet")
    rows = sheets.pop(tables[0] if tables else max(sheets, key=lambda name: len(sheets[name])))
    other_cells = [cell for other_rows in sheets.values() for _, cells in other_rows for cell in cells]
    coverage.exclude("other sheets", other_cells)
    return _rows_to_records(rows, layout, path, coverage)


def _format_rows(values: Iterable[Sequence[Any]]) -> list[Row]:
    rows = enumerate(([format_cell(value).replace("\r\n", "\n") for value in row] for row in values), 1)
    return [(line, cells) for line, cells in rows if any(map(str.strip, cells))]


def frame_to_records(frame: Any) -> list[Record]:
    """Return a DataFrame's rows. An index other than the row numbers becomes a column, `id` if unnamed."""
    frame = frame.to_frame("text") if frame.ndim == 1 else frame
    keys: list[str] = []
    for name in frame.columns:
        keys.append(make_unique_name(normalize_column_name(str(name)), keys))
    columns = [frame.iloc[:, index] for index in range(len(keys))]
    if frame.index.name or list(frame.index) != list(range(len(frame))):
        keys.append(make_unique_name(normalize_column_name(str(frame.index.name or "id")), keys))
        columns.append(frame.index.to_flat_index().to_series())

    def convert_cell(value: Any, missing: bool) -> Any:
        if getattr(value, "ndim", 0) or isinstance(value, list | tuple):
            return [format_cell(item) for item in value]
        return "" if missing else format_cell(value)

    cells = [map(convert_cell, column.tolist(), column.isna()) for column in columns]
    return [dict(zip(keys, row, strict=True)) for row in zip(*cells, strict=True)]
