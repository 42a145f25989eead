"""The values that pass from the readers to preprocessing, and from preprocessing to the corpus."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from topicchains.corpus.ragged import RaggedStringArray, take_rows
from topicchains.errors import InputError

MAX_TOKENS = 2**31 - 1  # the samplers count in 32 bits
Turn = tuple[list[str], str]  # the speakers of a speech, and its text


def check_token_count(token_count: float, source: object) -> None:
    """Refuse a `source` with more than `MAX_TOKENS` tokens."""
    if token_count > MAX_TOKENS:
        raise InputError(f"{source} holds {token_count:,.0f} tokens; the limit is {MAX_TOKENS:,}")


def make_default_ids(count: int) -> list[str]:
    """Return the row numbers from 1 to `count` as strings."""
    return [str(number) for number in range(1, count + 1)]


@dataclass
class Documents:
    """Parallel columns, as a reader returns them. Either `texts` is set, or `tokens` for tokenized input."""

    ids: list[str]
    texts: list[str] | None = None
    tokens: RaggedStringArray | None = None
    authors: list[list[str]] | None = None
    labels: list[str] | None = None
    metadata: dict[str, list[Any]] = field(default_factory=dict)  # a cell may be a list until `assign_roles`
    table_columns: list[str] = field(default_factory=list)  # in file order, for selection by number
    turns: list[list[Turn]] | None = None  # in plays
    notes: list[str] = field(default_factory=list)  # what the reader selected or excluded, for the summary
    has_source_ids: bool = False  # whether `ids` come from the input rather than from `make_default_ids`
    has_word_order: bool = True  # false for counts
    has_raw_tokens: bool = False  # whether `tokens` are pieces of running text, which need a tokenizer
    unit: str | None = None  # the part of a play or novel that each document is

    @staticmethod
    def from_tokens(
        docs: Iterable[Iterable[str]],
        authors: Iterable[Iterable[str]] | None = None,
        labels: Iterable[object] | None = None,
    ) -> "Documents":
        """Validate the arguments of `Corpus.from_tokens`."""
        tokens = _validate_string_rows(docs, "docs", "words")
        count = len(tokens.offsets) - 1
        documents = Documents(make_default_ids(count), tokens=tokens)
        if authors is not None:
            names, codes, offsets = _validate_string_rows(authors, "authors", "names")
            documents.authors = [
                [names[code] for code in codes[start:end]] for start, end in pairwise(offsets)
            ]
        if labels is not None:
            documents.labels = [str(label) for label in labels]
        for name, column in (("authors", documents.authors), ("labels", documents.labels)):
            if column is not None and len(column) != count:
                raise InputError(f"{name} has {len(column)} entries for {count} documents")
        return documents

    def select(self, rows: Sequence[int]) -> "Documents":
        """Return the documents at the indices `rows`, which may repeat."""

        def select_rows(column: Any) -> Any:
            return None if column is None else [column[row] for row in rows]

        tokens = self.tokens
        if tokens is not None:
            indices, offsets = take_rows(tokens.offsets, np.array(rows, np.int64))
            tokens = RaggedStringArray(tokens.names, tokens.codes[indices], offsets)
        columns = {
            name: select_rows(getattr(self, name)) for name in ("ids", "texts", "authors", "labels", "turns")
        }
        metadata = {name: select_rows(column) for name, column in self.metadata.items()}
        return replace(self, tokens=tokens, metadata=metadata, **columns)

    def find_duplicate_id(self) -> str | None:
        """Return an id that occurs more than once, if any."""
        return next((name for name, count in Counter(self.ids).items() if count > 1), None)


class PreprocessedTokens(NamedTuple):
    """The result of preprocessing. The fields other than `tokens` and `dropped` are those of `Corpus`."""

    tokens: RaggedStringArray
    spellings: Sequence[str]
    recipe: Mapping[str, Any]
    dropped: dict[str, Counter[str]]  # by reason, the token count of each dropped word
    author_tokens: np.ndarray | None = None


def _validate_string_rows(rows: Iterable[Iterable[str]], argument: str, item_name: str) -> RaggedStringArray:
    requirement = f"{argument} must hold a list of {item_name} for each document"

    def iter_rows() -> Iterator[Iterable[str]]:
        for row in rows:
            if isinstance(row, str | bytes | Mapping):
                raise InputError(f"{requirement}, not {row!r:.40}")
            yield sorted(row) if isinstance(row, set | frozenset) else row

    try:
        strings = RaggedStringArray.from_rows(iter_rows())
    except TypeError as error:
        raise InputError(f"{requirement} ({error})") from None
    for name in strings.names:
        if not isinstance(name, str):
            raise InputError(f"{requirement}, as strings, not {name!r:.40}")
    return strings._replace(names=[str(name) for name in strings.names])
