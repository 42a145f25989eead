"""Tables as documents: the selection of the text and id columns."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from topicchains.corpus.column_types import is_placeholder
from topicchains.corpus.coverage import TextCoverage
from topicchains.corpus.discovery import InputFiles
from topicchains.corpus.documents import Documents, make_default_ids
from topicchains.corpus.options import CorpusOptions
from topicchains.corpus.readers.counts import word_counts_to_tokens
from topicchains.corpus.readers.nested import SPECIAL_KEYS, flatten_record
from topicchains.corpus.readers.records import (
    find_column,
    join_cell,
    read_records,
    records_to_columns,
    strip_decimal_zeros,
)
from topicchains.corpus.readers.tables import Record, TableLayout, normalize_column_name
from topicchains.corpus.readers.venues import filter_by_venue
from topicchains.errors import InputError

TEXT_NAMES = ("text", "abstract")
MAX_NESTED_COLUMNS = 1000  # objects whose keys are data, such as words, would give a column for each key
COUNTS_NAME = "unigramcount"
logger = logging.getLogger(__name__)


def read_tables(inputs: InputFiles, options: CorpusOptions, coverage: TextCoverage) -> Documents:
    """Read each row or object as a document. With several files, the column `file` names each row's file."""
    layout = TableLayout(
        options.text_column, TEXT_NAMES, options.header, "--text-column", options.sheet, options.delimiter
    )
    is_single_file = len(inputs.files) == 1
    records = (
        record if is_single_file else record | {"file": record.get("file", name)}
        for path, name in inputs.files.items()
        for record in read_records(path, inputs.format, layout, inputs.encoding, coverage)
    )
    source = next(iter(inputs.files)) if is_single_file else "the input"
    return records_to_documents(records, options, coverage, source, inputs.format in ("csv", "tsv", "xlsx"))


def _list_strings(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _list_strings(item)]
    return [value] if isinstance(value, str) else []


def _flatten_records(
    records: Iterable[Record],
    text_names: Sequence[str],
    coverage: TextCoverage,
    source: object,
    is_flat: bool,
) -> list[Record]:
    """Flatten JSON values, and account for the nested strings that this removes from a text column."""
    rows: list[Record] = []
    field_counts: Counter[str] = Counter()
    for record in records:
        if is_flat and SPECIAL_KEYS.isdisjoint(record):
            rows.append(record)
            continue
        rows.append(flat := flatten_record(record, text_names))
        field_counts.update(flat.keys() - record.keys())
        for name in text_names:
            if name in flat and isinstance(record.get(name), dict | list):
                coverage.compare(source, _list_strings(record[name]), _list_strings(flat[name]))
    if len(field_counts) <= MAX_NESTED_COLUMNS:
        return rows
    requested = {"abstract", *(name.replace(".", "_") for name in text_names)}
    rare = {name for name, count in field_counts.items() if 2 * count < len(rows)} - requested
    logger.warning(f"{source}: left out {len(rare):,} nested fields that most records lack.")
    return [{key: cell for key, cell in row.items() if key not in rare} for row in rows]


def _cell_to_text(cell: Any) -> str:
    text = join_cell(cell, " ")
    return "" if is_placeholder(text) else text


def _take_word_counts(
    records: Iterable[Record], is_requested: bool, has_text_column: bool, word_counts: list[dict[str, Any]]
) -> Iterator[Record]:
    """Append the counts of Constellate's records to `word_counts`, unless the user selected a text."""
    for record in records:
        if COUNTS_NAME in record and "creator" in record and "authors" not in record:
            record["authors"] = record.pop("creator")
        is_counted = is_requested or not (has_text_column or "text" in record)
        word_counts.append(record.get(COUNTS_NAME) or {} if is_counted else {})
        yield record


def _counts_to_documents(
    word_counts: list[dict[str, Any]], records: list[Record], options: CorpusOptions, source: object
) -> Documents:
    documents = word_counts_to_tokens(word_counts, source)
    documents.metadata = records_to_columns(records)
    documents.metadata.pop("fulltext", None)
    documents.table_columns, documents.has_raw_tokens = list(documents.metadata), True
    documents.notes.append(
        "Words are from the counts in 'unigramCount'; --text-column selects a text instead."
    )
    _assign_ids(documents, options.id_column, source)
    return documents


def records_to_documents(
    records: Iterable[Record],
    options: CorpusOptions,
    coverage: TextCoverage,
    source: object,
    is_flat: bool = False,
) -> Documents:
    """Take texts and ids from `records`, whose cells are all strings if `is_flat`. The rest is metadata."""
    if options.venues is not None:
        records = filter_by_venue(records, options)
    text_names = [normalize_column_name(name) for name in options.text_column] or TEXT_NAMES
    word_counts: list[dict[str, Any]] = []
    if not is_flat:
        is_requested = [*text_names] == [COUNTS_NAME]
        records = _take_word_counts(records, is_requested, bool(options.text_column), word_counts)
    records = _flatten_records(records, text_names, coverage, source, is_flat)
    if any(word_counts):
        return _counts_to_documents(word_counts, records, options, source)
    if not options.text_column and any("text" in record for record in records):
        for record in records:  # the default applies per record, since files may name the column differently
            if "text" not in record and "abstract" in record:
                record["text"] = record.pop("abstract")
    columns = records_to_columns(records)
    if not columns:
        raise InputError(
            f"{source} holds no documents" + " from the listed venues" * (options.venues is not None)
        )
    keys = list(columns)
    default_names = keys if len(keys) == 1 and options.header is False else TEXT_NAMES
    found = [
        find_column(keys, name, default_names, "--text-column") for name in options.text_column or [None]
    ]
    if not (text_keys := [key for key in found if key]):
        raise InputError(
            f"{source} has no column 'text': choose among {', '.join(keys[:30])} with --text-column"
        )
    text_description = " and ".join(map(repr, text_keys))
    if not options.drop_empty and (count := sum(record.keys().isdisjoint(text_keys) for record in records)):
        logger.warning(
            f"{source}: {count:,} of {len(records):,} records lack {text_description} and are empty."
        )
    cells = zip(*(columns[key] for key in text_keys), strict=True)
    texts = ["\n".join(map(_cell_to_text, row)).strip() for row in cells]
    documents = Documents(make_default_ids(len(texts)), texts, metadata=columns, table_columns=keys)
    documents.notes.append(f"Text is from the column {text_description}.")
    _assign_ids(documents, options.id_column, source)
    for key in text_keys:
        if key != "title" or len(text_keys) == 1:
            columns.pop(key, None)
    documents.metadata = {key: strip_decimal_zeros(cells) for key, cells in columns.items()}
    return documents


def _assign_ids(documents: Documents, id_column: str | None, source: object) -> None:
    """Move the id column from `documents.metadata` to `documents.ids`, if its values are unique."""
    if not (key := find_column(documents.table_columns, id_column, ("id",), "--id-column")):
        return
    row_numbers, documents.ids = (
        documents.ids,
        [join_cell(cell, " ").strip() for cell in documents.metadata[key]],
    )
    duplicate = documents.find_duplicate_id()
    problem = "is blank in some rows" if "" in documents.ids else duplicate and f"holds {duplicate!r} twice"
    if problem and id_column:
        raise InputError(f"{source}: the id column {key!r} {problem}")
    if problem:
        logger.warning(f"{source}: the column {key!r} {problem}, so the documents are numbered instead.")
        documents.ids = row_numbers
    else:
        documents.has_source_ids = True
        del documents.metadata[key]
