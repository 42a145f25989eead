"""Records read one at a time, from files of any size: JSON, JSON Lines, ArnetMiner and MALLET."""

import json
import re
from collections.abc import Container, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from topicchains.corpus.coverage import TextCoverage
from topicchains.corpus.files import Encoding, get_uncompressed_name, open_text
from topicchains.corpus.readers.nested import normalize_keys, split_into_rows
from topicchains.corpus.readers.tables import Record
from topicchains.errors import InputError

BLOCK_SIZE = 1 << 20
MAX_RECORD_SIZE = 256 << 20  # characters
_RECORD_SEPARATOR = re.compile(r"[\s,\[\]\ufeff]*")
_MONGO_NUMBER = re.compile(r'^([ \t]*"\w+" ?: )NumberInt\((-?\d+)\)', re.MULTILINE)  # in ArnetMiner V13
_KEY_BY_TAG = {"*": "title", "@": "authors", "t": "year", "c": "venue", "!": "abstract", "index": "id"}
_KEY_BY_TAG |= {"year": "year", "conf": "venue"}
_TAGGED_LINE = re.compile(r"#(index|year|conf|citation(?=\s*-?\d|\s*$)|arnetid|[*@tc!%o])(.*)")


def iter_json_records(path: Path, encoding: Encoding, expected_names: Container[str]) -> Iterator[Record]:
    """Yield the objects of a file, one per line or in an array, or else the rows of its only object."""
    may_be_one_object = get_uncompressed_name(path).suffix.lower() not in (".jsonl", ".ndjson")
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).raw_decode
    with open_text(path, encoding) as stream:
        text, offset, line_count, is_at_end = "", 0, 0, False
        while True:
            separator: Any = _RECORD_SEPARATOR.match(text, offset)
            offset, may_be_one_object = separator.end(), may_be_one_object and "[" not in separator[0]
            if is_at_end and offset == len(text):
                return
            try:
                value, end = decode(text, offset)
            except RecursionError:
                raise InputError(f"{path} is nested too deeply to be a list of documents") from None
            except json.JSONDecodeError as error:
                if is_at_end or "\n" in text[error.pos :].rstrip():  # not caused by the end of the block
                    line = line_count + text.count("\n", 0, offset) + 1
                    raise InputError(f"{path}, line {line}: the record is not JSON ({error.msg})") from None
                if len(text) - offset > MAX_RECORD_SIZE:
                    raise InputError(
                        f"{path} has a record of more than {MAX_RECORD_SIZE >> 20} MB, the limit"
                    ) from None
                block = stream.read(max(BLOCK_SIZE, len(text) - offset)) + stream.readline(BLOCK_SIZE)
                line_count += text.count("\n", 0, offset)
                text, offset, is_at_end = text[offset:] + block, 0, not block
                text = _MONGO_NUMBER.sub(r"\1\2", text) if "NumberInt(" in text else text
                continue
            if not isinstance(value, dict):
                line = line_count + text.count("\n", 0, offset) + 1
                raise InputError(
                    f'{path}, line {line}: a document must be an object, such as {{"text": "..."}}'
                )
            if may_be_one_object and not (text := text + stream.readline(BLOCK_SIZE))[end:].strip():
                yield from map(normalize_keys, split_into_rows(value, expected_names, path))
            else:
                yield normalize_keys(value)
            offset, may_be_one_object = end, False


def iter_arnetminer_records(path: Path, encoding: Encoding, coverage: TextCoverage) -> Iterator[Record]:
    """Yield the papers of a dump of tagged lines. A blank line or a repeated tag starts the next paper."""
    record: Record = {}
    key = None  # of the latest tagged line
    with open_text(path, encoding) as stream:
        for line in stream:
            tagged = _TAGGED_LINE.match(line)
            if tagged:
                key = _KEY_BY_TAG.get(tagged[1])
            if record and (line.isspace() or (tagged and key in record)):
                yield {"abstract": ""} | record
                record = {}
            if tagged and key:
                value = tagged[2].strip()
                record[key] = re.split(";" if ";" in value else ",", value) if key == "authors" else value
            elif tagged or line.isspace():
                continue  # references, citation counts and affiliations are not text
            elif key in ("title", "abstract") and key in record:
                record[key] += f" {line.strip()}"
            elif not line.strip().isdigit():  # some dumps start with their number of papers
                coverage.compare(path, [line])
    if record:
        yield {"abstract": ""} | record


def iter_mallet_records(path: Path, encoding: Encoding) -> Iterator[Record]:
    """Yield the id, label and text of each line. Tabs separate them, or else spaces or commas."""
    with open_text(path, encoding) as stream:
        first_lines = list(islice(stream, 100))
        has_tabs = 2 * sum(line.count("\t") > 1 for line in first_lines) > sum(
            map(bool, map(str.strip, first_lines))
        )
        for number, line in enumerate(chain(first_lines, stream), 1):
            if not line.strip():
                continue
            fields = re.split("\t" if has_tabs else r"[\s,]+", line if has_tabs else line.strip(), maxsplit=2)
            # A title or total row has one field. Semicolons are not separators, so they end up in the id.
            if not "".join(fields[1:]).strip() or fields[0].count(";") > 1:
                raise InputError(
                    f"{path}, line {number}: expected MALLET's id, label and text; "
                    "correct the line, or give --format text if the file is one document"
                )
            document_id, label, text = [*fields, ""][:3]
            yield {"id": document_id.strip('"'), "label": label.strip('"'), "text": text}
