"""Validate, display and import the names that a user gives to topics."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from topicchains.errors import InputError, validate_index
from topicchains.formatting import format_preview
from topicchains.store.annotations import MAX_NAME_LENGTH
from topicchains.store.fit_file import FitFile

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from topicchains.analysis.topic_set import TopicSet

_COMPARED_WORD_COUNT = 10
# Control characters can send terminal escape codes, and lone surrogates cannot be encoded.
_UNSAFE_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class NamedTopics(Protocol):
    """The part of a `Fit` that tables of topics need."""

    @property
    def topic_set(self) -> TopicSet: ...

    @property
    def topic_names(self) -> dict[int, str]: ...

    @property
    def is_background(self) -> np.ndarray: ...


def validate_topic_names(
    names: Mapping[int, str], n_topics: int, existing: Mapping[int, str] | None = None
) -> dict[int, str]:
    """Return `existing` updated with `names`, each normalised to one line, without the empty names."""
    if not hasattr(names, "items"):
        raise InputError(f"names must map topic numbers to text, as in {{3: 'Sport'}}, not {names!r:.40}")
    merged = dict(existing or {})
    for key, name in names.items():
        topic = validate_index("topic", key, n_topics)
        if not isinstance(name, str) or len(name) > MAX_NAME_LENGTH:
            raise InputError(
                f"topic {topic}'s name must be text of up to {MAX_NAME_LENGTH} characters: {name!r:.40}"
            )
        merged[topic] = " ".join(_UNSAFE_CHARACTER.sub(" ", name).split())
    return {topic: name for topic, name in sorted(merged.items()) if name}


def check_no_edit_lost(existing: FitFile, known_edits: set[str]) -> None:
    """Raise `InputError` if `existing`, which is about to be replaced, has an edit outside `known_edits`."""
    if lost := sorted(existing.list_user_edits() - known_edits):
        raise InputError(
            f"{existing.path} has merges or topic names that this fit lacks ({format_preview(lost)}); "
            "load that file and edit its topics, or replace it with --force (force=True in Python)"
        )


def format_topic_label(topic: int, names: Mapping[int, str]) -> str:
    """Return the topic's number, followed by its name if it has one."""
    return f"{topic} {names.get(topic, '')}".rstrip()


def insert_name_column(table: pd.DataFrame, names: Mapping[int, str]) -> pd.DataFrame:
    """Insert a first column `name` into `table`, which is indexed by topic, unless `names` is empty."""
    if names:
        table.insert(0, "name", [names.get(topic, "") for topic in table.index])
    return table


def read_topic_names(path: Path, topic_set: TopicSet, encoding: str = "utf-8") -> dict[int, str]:
    """Read the non-empty cells of a table's `name` column, keyed by its `topic` column.

    If the table has a `words` column, as an exported topics.csv does, it must match `topic_set`.
    """
    from topicchains.corpus.readers.side_tables import read_table_columns

    columns = read_table_columns(path, encoding, "--from")
    if not {"topic", "name"} <= columns.keys():
        raise InputError(f"{path} needs the columns topic and name, and a row for each topic to name")
    names: dict[int, str] = {}
    for row, name in enumerate(map(_unescape_formula, columns["name"])):
        if not name.strip():
            continue
        topic = validate_index("topic", parse_topic_number(columns["topic"][row]), topic_set.n_topics)
        if names.setdefault(topic, name) != name:
            raise InputError(f"{path} gives topic {topic} two names")
        words = _split_words(_unescape_formula(columns["words"][row])) if "words" in columns else []
        if words and not _are_top_words(words, topic_set, topic):
            raise InputError(
                f"the words of topic {topic} in {path} are not this fit's: export this fit and name its "
                "topics, or delete the words column if the numbers are right"
            )
    return names


def parse_topic_number(text: str) -> int:
    """Parse a non-negative integer, or raise `InputError`."""
    if not text.strip().isdecimal() or len(text) > 20:
        raise InputError(f"{text!r:.40} is not a topic's number")
    return int(text)


def _are_top_words(words: list[str], topic_set: TopicSet, topic: int) -> bool:
    """Accept ties in spelling order, or in vocabulary order as version 0.1.0 exported them."""
    from topicchains.analysis.topics import find_top_words

    indices = find_top_words(topic_set.word_counts, topic, _COMPARED_WORD_COUNT, None)
    orders = topic_set.find_top_words(topic, _COMPARED_WORD_COUNT), [topic_set.spellings[i] for i in indices]
    return any(words == _split_words(" ".join(order)) for order in orders)


def _split_words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `write_csv` puts before text that a spreadsheet would evaluate."""
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell
