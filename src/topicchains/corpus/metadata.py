"""Document metadata: the join of a metadata table, and the columns that hold authors and labels."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from topicchains.corpus.authors import split_author_names, warn_unsplit_authors
from topicchains.corpus.documents import Documents
from topicchains.corpus.files import Encoding
from topicchains.corpus.options import CorpusOptions
from topicchains.corpus.readers.records import find_column, join_cell, records_to_columns, strip_decimal_zeros
from topicchains.corpus.readers.side_tables import read_side_table
from topicchains.corpus.readers.tables import TableLayout, format_cell, frame_to_records, make_unique_name
from topicchains.errors import InputError
from topicchains.formatting import format_preview

KEY_NAMES = ("id", "file", "filename", "file_name", "path", "document", "name", "play")
logger = logging.getLogger(__name__)


class _Join(NamedTuple):
    key: str  # the column of the metadata table
    values: list[str]  # its normalized cells
    rows: list[int | None]  # the metadata row of each document

    @property
    def match_count(self) -> int:
        return len(self.rows) - self.rows.count(None)


def _normalize_name(text: str) -> str:
    # macOS writes accented file names with combining marks; spreadsheets do not.
    return " ".join(unicodedata.normalize("NFC", text).split())


def _normalize_key(cell: Any) -> str:
    return _normalize_name(join_cell(cell, " ")).replace("\\", "/").removesuffix(".gz")


def _list_aliases(documents: Documents) -> list[list[str]]:
    """Return the names that the input gives each document, most exact first. A row number is not one."""
    files = [join_cell(cell, " ") for cell in documents.metadata.get("file", [])]
    forms = {}
    for file in set(files) - {""}:
        path = PurePosixPath(file)
        forms[file] = dict.fromkeys([file, file.removesuffix(path.suffix), path.name, path.stem])
    file_counts = Counter(form for file_forms in forms.values() for form in file_forms)
    aliases = [[name] if documents.has_source_ids else [] for name in documents.ids]
    for names, file in zip(aliases, files, strict=False):
        names += [form for form in forms.get(file, ()) if form == file or file_counts[form] == 1]
    if documents.turns is not None:
        for names, play in zip(aliases, documents.metadata["play"], strict=True):
            names.append(play)
    return aliases


def _match_rows(key: str, cells: list[Any], aliases: list[list[Any]]) -> _Join:
    values = list(map(_normalize_key, cells))
    exact = {value: row for row, value in enumerate(values) if value}
    caseless = {value.casefold(): row for value, row in exact.items()}
    rows = []
    for names in aliases:
        matches = (exact.get(name, caseless.get(name.casefold())) for name in map(_normalize_key, names))
        rows.append(next((row for row in matches if row is not None), None))
    return _Join(key, values, rows)


def _choose_join(documents: Documents, table: dict[str, list[Any]], requested: str | None) -> _Join:
    """Join on the documents' ids and file names, or on a column that both sides have."""
    keys = [requested] if requested else [name for name in KEY_NAMES if name in table]
    if not keys:
        raise InputError(
            "the metadata has no rows under a column 'id' or 'file': choose one with --metadata-key"
        )
    if not (
        documents.table_columns and documents.has_source_ids
    ):  # a file name is then the more reliable key
        keys.sort(key=lambda key: key == "id")
    aliases = _list_aliases(documents)
    shared = [key for key in keys if key in documents.metadata and key != "file"]
    by_column = [_match_rows(key, table[key], [[cell] for cell in documents.metadata[key]]) for key in shared]
    if not any(aliases) and not shared:
        if not requested:
            raise InputError(
                "the documents have no id or file name to join the metadata on: give --id-column, or "
                "--metadata-key with a column that both tables have or that holds row numbers from 1"
            )
        aliases = [[number] for number in documents.ids]
    by_alias = [_match_rows(key, table[key], aliases) for key in keys]
    for joins in (by_column, by_alias) if requested else (by_alias, by_column):
        if matching := [join for join in joins if join.match_count]:
            return max(matching, key=lambda join: join.match_count)
    names = [names[0] for names in aliases if names] or documents.metadata[shared[0]]
    raise InputError(
        f"no {keys[0]} in the metadata ({format_preview(by_alias[0].values)}) "
        f"matches a document ({format_preview(names)})"
    )


def join_metadata(documents: Documents, options: CorpusOptions) -> None:
    """Add the columns of `options.metadata` to `documents.metadata`, and warn of unmatched rows."""
    requested = [options.metadata_key] if options.metadata_key else []
    layout = TableLayout(
        requested, KEY_NAMES, True if "".join(requested).isdigit() else None, "--metadata-key"
    )
    table = read_side_table(options.metadata, layout, Encoding.from_options(options, "metadata"))
    requested_key = find_column(list(table), options.metadata_key or None, (), layout.flag)
    key, values, rows = _choose_join(documents, table, requested_key)
    first_rows: dict[str, int] = {}
    for row, value in enumerate(values):
        if value and any(
            column[first_rows.setdefault(value, row)] != column[row] for column in table.values()
        ):
            raise InputError(f"the metadata has two different rows for {value!r}")
    for name, cells in table.items():
        if name != key:
            column = strip_decimal_zeros(["" if row is None else cells[row] for row in rows])
            if column != documents.metadata.get(name):
                documents.metadata[make_unique_name(name, documents.metadata)] = column
    documents.notes.append(f"Metadata is joined on the column {key!r}.")
    if ids := [name for name, row in zip(documents.ids, rows, strict=True) if row is None]:
        logger.warning(
            f"No row of metadata for {len(ids):,} of {len(rows):,} documents: {format_preview(ids)}"
        )
    matched = {values[row] for row in rows if row is not None}
    if unused := [value for value in values if value not in matched]:
        logger.warning(
            f"No document for {len(unused):,} of {len(values):,} rows of metadata: {format_preview(unused)}"
        )


def attach_columns(documents: Documents, metadata: Any, ids: Iterable[object] | None) -> None:
    """Set the `metadata` and `ids` of `Corpus.from_tokens`, whose rows are in the order of the documents."""

    def validate_column(name: str, values: Any) -> list[Any]:
        if isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Iterable):
            raise InputError(f"{name} must be a sequence with one value per document, not {values!r:.40}")
        if len(values := list(values)) != len(documents.ids):
            raise InputError(f"{name} has {len(values)} entries for {len(documents.ids)} documents")
        return values

    if ids is not None:
        documents.ids = [format_cell(value) for value in validate_column("ids", ids)]
        if "" in documents.ids:
            raise InputError(f"ids is blank at index {documents.ids.index('')}")
        if duplicate := documents.find_duplicate_id():
            raise InputError(f"ids holds {duplicate!r} twice")
    if metadata is None:
        return
    import pandas as pd

    if isinstance(metadata, Mapping):
        columns = {name: validate_column(f"metadata[{name!r}]", cells) for name, cells in metadata.items()}
        metadata = pd.DataFrame({name: pd.Series(cells, dtype=object) for name, cells in columns.items()})
    elif isinstance(metadata, pd.DataFrame):
        validate_column("metadata", metadata.index)
    else:
        raise InputError(f"metadata must be a DataFrame or a mapping of columns, not {metadata!r:.40}")
    records = frame_to_records(metadata if metadata.index.name else metadata.reset_index(drop=True))
    for name, cells in records_to_columns(records).items():
        documents.metadata[name] = [join_cell(cell, "; ").strip() for cell in cells]


def _parse_author_names(cell: Any, separator: str) -> list[str]:
    names = split_author_names(cell, separator)
    return list(dict.fromkeys(filter(None, map(_normalize_name, names))))


def _warn_near_duplicate_labels(labels: list[str]) -> None:
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        first = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if first != label:
            logger.warning(
                f"The labels {first!r} and {label!r} count as two; if they are one, spell them alike."
            )
            return


def assign_roles(documents: Documents, options: CorpusOptions) -> None:
    """Set `documents.authors` and `documents.labels` from their columns, and join list cells to strings."""
    columns = documents.metadata
    keys = list(dict.fromkeys([*documents.table_columns, *columns]))

    def find_role_column(requested: str | None, default_names: tuple[str, ...], flag: str) -> str | None:
        key = find_column(keys, requested, [name for name in default_names if name in columns], flag)
        if key and key not in columns:
            raise InputError(f"{flag}: the column {key!r} already holds the text or the ids")
        return key

    label_key = find_role_column(options.label_column, ("label",), "--label-column")
    author_key = find_role_column(options.author_column, ("authors", "author"), "--author-column")
    if label_key:
        documents.labels = [_normalize_name(join_cell(cell, "; ")) for cell in columns[label_key]]
        _warn_near_duplicate_labels(documents.labels)
        documents.notes.append(f"Labels are from the column {label_key!r}.")
    if author_key:
        cells = columns[author_key]
        documents.authors = [_parse_author_names(cell, options.author_separator) for cell in cells]
        documents.turns = None
        documents.notes.append(f"Authors are from the column {author_key!r}.")
        if options.author_separator == ";":
            warn_unsplit_authors(cells)
    for key in {label_key, author_key}:
        if key and re.fullmatch(r"label|authors|column_\d+", key):  # a name that adds nothing to the role
            del columns[key]
    documents.metadata = {
        key: [join_cell(cell, "; ").strip() for cell in cells]
        for key, cells in columns.items()
        if any(cells) or not key.startswith("column_")
    }
