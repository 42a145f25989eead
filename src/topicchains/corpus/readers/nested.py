"""Nested values, as in JSON and Parquet, as the cells of a table."""

import json
from collections.abc import Container, Iterator, Mapping
from typing import Any

from topicchains.corpus.readers.tables import Record, format_cell, make_unique_name, normalize_column_name
from topicchains.errors import InputError

MAX_DEPTH = 32
MAX_FIELDS = 100  # a larger object is a mapping, such as word counts, and its keys are not columns
NAME_KEYS = ("name", "raw", "name_d")  # in the author and venue objects of ArnetMiner
_OBJECT_KEYS = (*NAME_KEYS, "display_name", "full_name", "fullName", "literal", "author", "text")
_NAME_PARTS = (
    *("given", "givenname", "forename", "first", "firstname", "middle", "middlename"),
    *("family", "familyname", "surname", "last", "lastname"),
)
_OMITTED_KEYS = frozenset(["references", "fos", "unigramcount", "bigramcount", "trigramcount"])
SPECIAL_KEYS = _OMITTED_KEYS | {"indexed_abstract", "abstract_inverted_index"}  # even if they hold strings


def normalize_keys(value: Mapping[str, Any]) -> Record:
    """Return `value` with its keys as distinct column names."""
    record: Record = {}
    for key, item in value.items():
        record[make_unique_name(normalize_column_name(key), record)] = item
    return record


def split_into_rows(value: Record, expected_names: Container[str], source: object) -> list[Record]:
    """Return the rows of a JSON file that is one object: a table by columns or by ids, or a wrapped array.

    Any other object is one row. `expected_names` are the columns that identify the rows.
    """

    def is_row(item: Any) -> bool:
        return isinstance(item, dict) and any(normalize_column_name(key) in expected_names for key in item)

    def add_ids(ids: list[Any], rows: list[Record]) -> list[Record]:
        is_numbered = ids == [str(index) for index in range(len(rows))]
        return rows if is_numbered else [{"id": name} | row for name, row in zip(ids, rows, strict=True)]

    items = list(value.values())
    try:
        if value.keys() - {"index"} == {"columns", "data"}:  # pandas, with orient="split"
            rows = [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
            return add_ids(value["index"], rows) if "index" in value else rows
        if not is_row(value):
            if len(items) > 1 and all(map(is_row, items)):
                return add_ids(list(value), items)
            arrays = [item for item in items if isinstance(item, list) and any(map(is_row, item[:100]))]
            if len(arrays) == 1 and all(isinstance(item, dict) for item in arrays[0]):
                return arrays[0]
        if items and all(isinstance(item, dict) and item.keys() == items[0].keys() for item in items):
            rows = [{key: column[name] for key, column in value.items()} for name in items[0]]
            return add_ids(list(items[0]), rows)
        is_by_columns = items and all(isinstance(item, list) for item in items)
        if is_by_columns and ("id" in value or len(set(map(len, items))) == 1):
            return [dict(zip(value, row, strict=True)) for row in zip(*items, strict=True)]
    except (ValueError, TypeError):
        raise InputError(f"{source} is a table by columns, and they are not lists of equal length") from None
    return [value]


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"a record is nested more than {MAX_DEPTH} levels deep, the limit")


def json_to_cell(value: Any, depth: int = 0) -> Any:
    """Return a value as a string or a list of strings. An object is represented by its name or its text."""
    if isinstance(value, str):  # a lone surrogate, as in a truncated post, cannot be stored
        return value if value.isascii() else value.encode(errors="replace").decode()
    _check_depth(depth)
    if isinstance(value, list | tuple):
        items = (json_to_cell(item, depth + 1) for item in value)
        return [item if isinstance(item, str) else " ".join(item) for item in items if item]
    if isinstance(value, dict):
        if key := next((key for key in _OBJECT_KEYS if value.get(key)), None):
            return json_to_cell(value[key], depth + 1)
        parts = {key.lower().replace("_", ""): item for key, item in value.items()}
        return " ".join(json_to_cell([parts.get(key) for key in _NAME_PARTS], depth))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value != value else format_cell(value)


def _iter_fields(key: str, value: Record, depth: int) -> Iterator[tuple[str, Any]]:
    _check_depth(depth)
    for name, item in value.items() if len(value) <= MAX_FIELDS else ():
        column = f"{key}_{normalize_column_name(name)}"
        if isinstance(item, dict):
            yield from _iter_fields(column, item, depth + 1)
        else:
            yield column, json_to_cell(item, depth)


def _rebuild_abstract(record: Record) -> None:
    """Replace the inverted index of ArnetMiner or OpenAlex by its text."""
    index = record.pop("indexed_abstract", None)
    words = record.pop("abstract_inverted_index", None)
    if (index or words) and not record.get("abstract"):
        try:
            value = json.loads(source) if isinstance(source := index or words, str) else source
            words = value["InvertedIndex"] if index else value
            ordered = sorted((int(offset), word) for word, offsets in words.items() for offset in offsets)
        except (ValueError, KeyError, TypeError, AttributeError):
            name = "indexed_abstract" if index else "abstract_inverted_index"
            raise InputError(f"the {name} of record {record.get('id')} is not an inverted index") from None
        record["abstract"] = " ".join(word for _, word in ordered)


def flatten_record(record: Record, text_names: Container[str] = ()) -> Record:
    """Convert the values of `record` to cells. The field `year` of an object `meta` becomes `meta_year`."""
    _rebuild_abstract(record)
    flat = {}
    for key, value in record.items():
        if key in _OMITTED_KEYS:
            continue
        cell = value if type(value) is str and value.isascii() else json_to_cell(value)
        has_fields = isinstance(value, dict) and key != "venue"
        if cell or not has_fields or key in text_names:
            flat[key] = cell
        for column, cell in _iter_fields(key, value, 1) if has_fields else ():
            flat[make_unique_name(column, record.keys() | flat.keys())] = cell
    return flat
