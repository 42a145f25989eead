"""Records from RIS files and Web of Science exports, tagged or tab-delimited."""

import re
from collections.abc import Iterator
from pathlib import Path

from topicchains.corpus.coverage import TextCoverage
from topicchains.corpus.files import Encoding, read_lines
from topicchains.corpus.readers.tables import Record
from topicchains.errors import InputError

# Each column is taken from the first of its tags that a record has. Other tags keep their names.
_TAGS_BY_COLUMN = {
    "ris": {
        **{"id": "ID", "authors": "AU A1", "title": "TI T1", "abstract": "AB N2", "year": "PY Y1 DA"},
        **{"journal": "JF JO T2 JA", "keywords": "KW", "doi": "DO", "type": "TY", "language": "LA"},
    },
    "wos": {
        **{"id": "UT", "authors": "AU", "title": "TI", "abstract": "AB", "year": "PY EY", "journal": "SO"},
        **{"keywords": "DE", "keywords_plus": "ID", "doi": "DI", "type": "DT", "language": "LA"},
        **{"categories": "WC", "times_cited": "TC"},
    },
}
# A word processor turns the spaces and the hyphen after a tag into other characters.
_RETYPED_RIS_TAG = re.compile(r"\A([A-Z][A-Z0-9])[ \u00a0]{2}[-\u2013\u2014](?:[ \u00a0]|\Z)")
_LIST_TAGS = frozenset(["AU", "AF", "A1", "A2", "KW"])  # one item per line; other tags wrap one value


def _parse_tagged(lines: list[str], format_name: str, path: Path, coverage: TextCoverage) -> list[Record]:
    import rispy

    parser_class = rispy.RisParser if format_name == "ris" else rispy.WokParser
    # With every tag a list, rispy keeps repeated tags and continuation lines.
    start_tag = parser_class.START_TAG
    tags = {start_tag, *(line[:2] for line in lines)}
    parser = parser_class(
        mapping={tag: tag for tag in tags}, list_tags=tags, delimiter_tags_mapping={}, ignore=[]
    )
    record_lines, start_count, is_inside = [], 0, False
    for line in lines:
        line = _RETYPED_RIS_TAG.sub(r"\1  - ", line)
        tag = parser.parse_line(line)[0]
        start_count += tag == start_tag
        if is_inside := is_inside or tag == start_tag:
            record_lines.append(line)
            is_inside = tag != parser.END_TAG
        elif start_count and tag not in ("FN", "VR", "EF") and not re.fullmatch(r"\d+\.", line):
            coverage.compare(path, [line])
    entries = parser.parse_lines(iter(record_lines))
    if not entries or len(entries) != start_count:  # rispy would drop or merge these records
        raise InputError(
            f"{path} has {start_count:,} lines that start a record with {start_tag}, and "
            f"{len(entries):,} that end one with ER: it is truncated, or not in the format {format_name}"
        )
    return [
        {
            tag: v if tag in _LIST_TAGS or isinstance(v, str) else " ".join(v).strip()
            for tag, v in entry.items()
        }
        for entry in entries
    ]


def _parse_tab_delimited(lines: list[str], path: Path) -> Iterator[Record]:
    """Web of Science never quotes a cell, and may end a row with a tab."""
    tags = lines[0].split()
    for number, line in enumerate(lines[1:], 1):
        cells = [cell.strip() for cell in line.split("\t")]
        if len(cells) < len(tags) or any(cells[len(tags) :]):
            raise InputError(f"{path}, record {number}: {len(cells)} cells in a table of {len(tags)} columns")
        if cells[: len(tags)] != tags:  # exports joined end to end repeat their header
            yield dict(zip(tags, cells, strict=False))


def iter_bibliography_records(
    path: Path, format_name: str, encoding: Encoding, coverage: TextCoverage
) -> Iterator[Record]:
    """Yield the records of a `ris` or `wos` file, with the main tags renamed and without cited references."""
    lines = [line.strip("\ufeff\n") for line in read_lines(path, encoding) if line.strip("\ufeff \t\n")]
    is_table = format_name == "wos" and lines and lines[0].startswith("PT\t")
    for entry in (
        _parse_tab_delimited(lines, path) if is_table else _parse_tagged(lines, format_name, path, coverage)
    ):
        record = {}
        for column, tags in _TAGS_BY_COLUMN[format_name].items():
            if tag := next((tag for tag in tags.split() if entry.get(tag)), None):
                record[column] = entry.pop(tag)
        if year := re.search(r"\d{4}", record.get("year", "")):
            record["year"] = year[0]  # RIS writes 2020/05/01/ or 2020///
        yield record | {
            tag.lower(): value for tag, value in entry.items() if value and tag not in ("CR", "ID")
        }
