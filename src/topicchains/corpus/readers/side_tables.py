"""Tables that accompany the documents, such as metadata, venues and topic names."""

from pathlib import Path
from typing import Any

from topicchains.corpus.coverage import TextCoverage
from topicchains.corpus.discovery import detect_format
from topicchains.corpus.files import Encoding, get_uncompressed_name
from topicchains.corpus.readers.nested import flatten_record
from topicchains.corpus.readers.records import read_records, records_to_columns
from topicchains.corpus.readers.tables import TableLayout, frame_to_records
from topicchains.errors import InputError


def read_side_table(table: Any, layout: TableLayout, encoding: Encoding) -> dict[str, list[Any]]:
    """Return the columns of `table`, a path or a DataFrame, by normalized column name."""
    if hasattr(table, "iloc"):
        return records_to_columns(frame_to_records(table))
    if not isinstance(table, str | Path):
        raise InputError(f"{layout.flag.split('-')[2]} must be a file or a DataFrame, not {table!r:.40}")
    path = Path(table).expanduser()
    format_name = (
        "csv" if get_uncompressed_name(path).suffix.lower() == ".txt" else detect_format(path, encoding.name)
    )
    return records_to_columns(
        map(flatten_record, read_records(path, format_name, layout, encoding, TextCoverage()))
    )


def read_table_columns(path: Path, encoding: str, flag: str) -> dict[str, list[Any]]:
    """Return the columns of a table whose first row is its header. `flag` names the file in errors."""
    return read_side_table(path, TableLayout(["1"], (), True, flag), Encoding(encoding))
