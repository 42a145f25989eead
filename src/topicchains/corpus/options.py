"""The options that describe an input, shared by Python, the command line and a study's YAML.

The command line builds its flags from this module, so it imports nothing heavy.
"""

# ruff: noqa: RUF009 (`_make_option` returns a dataclass field)

import os
from dataclasses import MISSING, dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, get_origin

from topicchains.corpus.formats import FORMATS
from topicchains.errors import InputError

PREPROCESSING_SECTION = "Text preprocessing"
TAB_NAMES = ("tab", "\\t")


def _make_option(
    section: str, default: Any, help: str, metavar: str | None = None, minimum: int | None = None
) -> Any:
    metadata = {"section": section, "help": help, "metavar": metavar, "minimum": minimum}
    return field(default=default, metadata=metadata)


_input = partial(_make_option, "Input")
_table = partial(_make_option, "Tables")
_encoding = partial(_make_option, "Encodings", metavar="NAME")
_preprocessing = partial(_make_option, PREPROCESSING_SECTION)


@dataclass(frozen=True)
class CorpusOptions:
    """What to read and how to preprocess it. `from_kwargs` validates values that a user wrote.

    `source` is a file, a directory or `shakespeare:PLAY`, or a list of those; from Python also a DataFrame,
    a sparse matrix, a list of token lists, or any other iterable of texts.
    """

    __pydantic_config__: ClassVar = {"extra": "forbid", "coerce_numbers_to_str": True}

    source: Any
    format: Literal[tuple(FORMATS)] | None = _input(  # type: ignore[valid-type]
        None, "The input format. [default: from the file name]"
    )
    metadata: Any = _input(None, "A table of document metadata, joined on file name or id.", "FILE")
    metadata_key: str | None = _input(None, "The column of --metadata to join on.", "COLUMN")
    passage_words: int | None = _input(None, "Split long texts into passages of about N words.", "N", 1)
    unit: Literal["speech", "scene", "act", "play", "chapter"] = _input(
        "speech", "The document unit of a play, or chapter for a TEI novel."
    )
    vocabulary: Any = _input(None, "The vocabulary of a file of counts, one word per line.", "FILE")
    drop_empty: bool = _input(False, "Drop documents that have no text.")
    min_author_papers: int = _input(0, "Keep documents that have an author of N or more documents.", "N", 0)
    venues: Any = _input(None, "Keep papers from these venues: a table with columns venue and label.", "FILE")
    text_column: tuple[str, ...] = _table(
        (), "The column of text, by name or number from 1; repeat to join several. [default: text]", "COLUMN"
    )
    id_column: str | None = _table(None, "The column of document ids. [default: id]", "COLUMN")
    label_column: str | None = _table(None, "The column of known classes. [default: label]", "COLUMN")
    author_column: str | None = _table(None, "The column of authors. [default: authors]", "COLUMN")
    author_separator: str = _table(";", "The separator between the authors in a cell.", "TEXT")
    delimiter: str | None = _table(
        None, "The character between cells, or tab. [default: from the header]", "CHAR"
    )
    header: bool | None = _table(None, "Whether a table has a row of column names.")
    sheet: str | None = _table(None, "The sheet of a workbook.", "NAME")
    tokenizer: Literal["words", "treebank", "whitespace"] = _preprocessing(
        "words", "How text becomes tokens."
    )
    tokenizer_version: int = _preprocessing(2, "1 gives the tokens and stop lists of version 0.1.0.", "N", 1)
    language: str | None = _preprocessing(
        None, "The language of the stop words and the stemmer. [default: from the text]", "NAME"
    )
    stop_words: tuple[str, ...] = _preprocessing(
        (),
        "A language, nltk, schaefer, a file or none; repeat to join several. [default: the language's]",
        "LIST",
    )
    tfidf_stop_words: int = _preprocessing(0, "Also drop the N words with the lowest mean TF-IDF.", "N", 0)
    phrases: tuple[str, ...] = _preprocessing(
        (), "A phrase to keep as one token, or a file with one per line; repeat to join several.", "FILE"
    )
    learn_phrases: bool = _preprocessing(False, "Keep frequent collocations as one token.")
    phrase_min_count: int = _preprocessing(5, "Learn only phrases that occur N times or more.", "N", 2)
    phrase_threshold: float = _preprocessing(
        0.5, "Learn only phrases with at least this normalised PMI, from 0 to 1.", "SCORE"
    )
    stem: bool = _preprocessing(False, "Reduce words to their Snowball stems.")
    min_count: int = _preprocessing(1, "Drop words that occur fewer than N times.", "N", 1)
    min_documents: int = _preprocessing(1, "Drop words that are in fewer than N documents.", "N", 1)
    max_document_share: float = _preprocessing(
        1.0, "Drop words in more than this share of documents.", "SHARE"
    )
    max_words: int | None = _preprocessing(None, "Keep only the N most frequent words.", "N", 1)
    encoding: str = _encoding("utf-8", "The default encoding of all text files, such as cp1252.")
    input_encoding: str | None = _encoding(None, "The encoding of INPUT only.")
    metadata_encoding: str | None = _encoding(None, "The encoding of --metadata only.")
    venues_encoding: str | None = _encoding(None, "The encoding of --venues only.")
    vocabulary_encoding: str | None = _encoding(None, "The encoding of the vocabulary file only.")
    stop_words_encoding: str | None = _encoding(None, "The encoding of --stop-words files only.")
    phrases_encoding: str | None = _encoding(None, "The encoding of --phrases files only.")

    @staticmethod
    def from_kwargs(source: Any, **options: Any) -> "CorpusOptions":
        """Validate and coerce options as a user writes them.

        Parameters
        ----------
        source
            The input, or a `CorpusOptions` whose fields `options` overrides.
        **options
            Fields of this class.

        Raises
        ------
        InputError
            If an option is unknown or its value is invalid.
        """
        if isinstance(source, CorpusOptions):
            return CorpusOptions.from_kwargs(**source.to_dict() | options) if options else source
        if not options:
            return CorpusOptions(source)
        from difflib import get_close_matches

        from pydantic import TypeAdapter, ValidationError

        types = {option.name: option.type for option in fields(CorpusOptions)}
        for name, value in options.items():
            if name not in types:
                hint = "".join(f"; did you mean {match}?" for match in get_close_matches(name, types, n=1))
                raise InputError(f"unknown input option {name!r}{hint}")
            if get_origin(types[name]) is tuple:
                items = [] if value is None else [value] if isinstance(value, str | int | Path) else value
                options[name] = [str(item) for item in items] if hasattr(items, "__iter__") else value
            if name == "stop_words" and value is not None and options[name] in ([], ["False"]):
                options[name] = ["none"]
        try:
            return TypeAdapter(CorpusOptions).validate_python({"source": source, **options})
        except ValidationError as error:
            first = error.errors()[0]
            cause = first.get("ctx", {}).get("error")
            raise InputError(cause or f"{first['loc'][0]}: {first['msg']}, not {first['input']!r}") from None

    def __post_init__(self) -> None:
        for option in fields(self):
            minimum, value = option.metadata.get("minimum"), getattr(self, option.name)
            if minimum is not None and value is not None and value < minimum:
                raise InputError(f"{option.name} must be at least {minimum}, not {value}")
            if option.name.endswith("encoding") and value is not None:
                try:
                    "a".encode(value)
                except LookupError:
                    raise InputError(
                        f"unknown {option.name} {value!r}; try utf-8, cp1252 or utf-16"
                    ) from None
        if not 0 < self.max_document_share <= 1:
            raise InputError(
                f"max_document_share must be above 0 and at most 1, not {self.max_document_share}"
            )
        if not 0 <= self.phrase_threshold <= 1:
            raise InputError(f"phrase_threshold must be from 0 to 1, not {self.phrase_threshold}")
        if self.tokenizer_version > 2:
            raise InputError(f"tokenizer_version must be 1 or 2, not {self.tokenizer_version}")
        if self.delimiter not in (None, *TAB_NAMES) and (
            len(self.delimiter or "") != 1 or self.delimiter in ('"', "\r", "\n")
        ):
            raise InputError(
                f"delimiter must be tab or one character other than a quote, not {self.delimiter!r}"
            )
        if not self.author_separator:
            raise InputError("author_separator must not be empty")

    def to_dict(self) -> dict[str, Any]:
        """Return `source` and every non-default option, as arguments for `from_kwargs`."""
        values = {}
        for option in fields(self):
            value, default = getattr(self, option.name), option.default
            if default is MISSING or (value is not None if default is None else value != default):
                value = os.fspath(value) if isinstance(value, Path) else value
                values[option.name] = list(value) if isinstance(value, tuple) else value
        return values


def is_phrase_file(entry: str) -> bool:
    """Return whether an entry of `CorpusOptions.phrases` is a path rather than a phrase."""
    return " " not in entry.strip() or Path(entry).is_absolute() or entry.lower().endswith((".txt", ".csv"))


# New documents take these from the recipe of the fitted corpus, which holds the stop words themselves.
RECIPE_OPTION_NAMES = (
    *(
        option.name
        for option in fields(CorpusOptions)
        if option.metadata.get("section") == PREPROCESSING_SECTION
    ),
    "stop_words_encoding",
    "phrases_encoding",
)
