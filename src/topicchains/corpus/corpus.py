"""The corpus that every model samples from.

Reading and preprocessing are imported inside the constructors, because a sampling rank needs only the arrays.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from topicchains.corpus.documents import Documents, PreprocessedTokens
from topicchains.corpus.options import RECIPE_OPTION_NAMES, CorpusOptions
from topicchains.corpus.ragged import RaggedStringArray, take_rows
from topicchains.errors import InputError

# Whatever these recipe keys change shows in the tokens, so a corpus with the same tokens keeps its fits.
_UNHASHED_RECIPE_KEYS = ("tokenizer_version", "compounds", "passage_words", "unit")


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Tokenized documents with their authors, labels and metadata. Build one with `read` or `from_tokens`.

    Document `d` is `words[offsets[d]:offsets[d + 1]]`; `author_offsets` slices `authors` in the same way.

    Attributes
    ----------
    words : ndarray of int32, shape (n_tokens,)
        The index in `vocabulary` of each token.
    offsets : ndarray of int64, shape (n_documents + 1,)
        The start of each document in `words`.
    vocabulary : sequence of str
        The distinct words, which are stems if the text was stemmed.
    spellings : sequence of str
        The display form of each word: a stem's most frequent spelling, or a phrase with spaces.
    ids : sequence of str
        The id of each document.
    authors : ndarray of int32, shape (n_authorships,)
        The index in `author_names` of each author of each document.
    author_offsets : ndarray of int64, shape (n_documents + 1,)
        The start of each document in `authors`.
    author_names : sequence of str
        The distinct authors.
    labels : sequence of str or None
        The known class of each document.
    metadata : mapping of str to sequence of str
        Columns with one value per document.
    texts : sequence of str or None
        The original text of each document.
    recipe : mapping
        The preprocessing options, stop words and phrases, as JSON values.
    author_tokens : ndarray of float64, shape (n_authorships,), or None
        In plays, the number of tokens that each author of each document spoke.
    """

    words: np.ndarray
    offsets: np.ndarray
    vocabulary: Sequence[str]
    spellings: Sequence[str]
    ids: Sequence[str]
    authors: np.ndarray
    author_offsets: np.ndarray
    author_names: Sequence[str] = ()
    labels: Sequence[str] | None = None
    metadata: Mapping[str, Sequence[str]] = field(default_factory=dict)
    texts: Sequence[str] | None = None
    recipe: Mapping[str, Any] = field(default_factory=dict)
    author_tokens: np.ndarray | None = None

    @staticmethod
    def from_tokens(
        docs: Iterable[Iterable[str]],
        authors: Iterable[Iterable[str]] | None = None,
        labels: Iterable[object] | None = None,
        *,
        metadata: Any = None,
        ids: Iterable[object] | None = None,
    ) -> "Corpus":
        """Build a corpus from tokenized documents, with no preprocessing.

        Parameters
        ----------
        docs : iterable of list of str
            The tokens of each document.
        authors : iterable of list of str, optional
            The author names of each document.
        labels : iterable, optional
            The known class of each document, converted to a string.
        metadata : DataFrame or mapping of str to sequence, optional
            Columns with one value per document, in the order of `docs`. As in any table, their names become
            lower case with underscores.
        ids : iterable, optional
            A distinct id for each document, converted to a string. By default, the row numbers from 1.

        Returns
        -------
        Corpus
        """
        from topicchains.corpus.metadata import attach_columns

        documents = Documents.from_tokens(docs, authors, labels)
        attach_columns(documents, metadata, ids)
        return Corpus.from_documents(documents, CorpusOptions(docs))

    @staticmethod
    def read(source: Any, **options: Any) -> "Corpus":
        """Read and preprocess documents.

        Parameters
        ----------
        source : path, list, DataFrame or matrix
            A file, a directory, `"shakespeare:PLAY"` or a list of those; a DataFrame; a matrix of counts,
            shape (n_documents, n_words); or a list of texts or of token lists.
        **options
            The flags of `topicchains corpus` with underscores, such as `text_column="body"` or `stem=True`.

        Returns
        -------
        Corpus

        Raises
        ------
        InputError
            If an option is invalid, a file cannot be read, or no token remains.
        """
        from topicchains.corpus.discovery import is_source_name
        from topicchains.corpus.loading import read_documents

        if _is_string_list(source) and not all(map(is_source_name, source)):
            source = iter(source)  # CorpusOptions takes a list of strings as paths
        corpus_options = CorpusOptions.from_kwargs(source, **options)
        return Corpus.from_documents(read_documents(corpus_options), corpus_options)

    @staticmethod
    def from_documents(documents: Documents, options: CorpusOptions) -> "Corpus":
        """Preprocess the `documents` that a reader returned, as `options` specifies."""
        from topicchains.corpus.preprocessing import preprocess_documents

        return build_corpus(documents, preprocess_documents(documents, options))

    @property
    def n_documents(self) -> int:
        """The number of documents."""
        return len(self.offsets) - 1

    @property
    def n_tokens(self) -> int:
        """The number of tokens in all documents."""
        return len(self.words)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of every field except `texts`, which a fit may omit. It is stable across releases."""
        digest = hashlib.sha256()
        for array in (self.offsets, self.author_offsets):
            digest.update(np.ascontiguousarray(array, "<i8").data)
        for array in (self.words, self.authors):
            digest.update(np.ascontiguousarray(array, "<i4").data)
        columns = [
            self.vocabulary,
            self.spellings,
            self.ids,
            self.author_names,
            self.labels,
            self.author_tokens,
        ]
        recipe = {key: value for key, value in self.recipe.items() if key not in _UNHASHED_RECIPE_KEYS}
        values = [columns, dict(self.metadata), recipe]
        digest.update(json.dumps(values, sort_keys=True, default=list).encode())
        return digest.hexdigest()[:16]

    def select(self, documents: Sequence[int] | np.ndarray) -> "Corpus":
        """Return a subset of the documents.

        Parameters
        ----------
        documents : array_like of int, or of bool with shape (n_documents,)
            Document indices or a mask.

        Returns
        -------
        Corpus
            It has the same `vocabulary` and `author_names`.
        """
        rows = np.arange(self.n_documents)[documents if len(documents) else slice(0)]
        tokens, offsets = take_rows(self.offsets, rows)
        authorships, author_offsets = take_rows(self.author_offsets, rows)

        def select_rows(column: Sequence[str]) -> list[str]:
            return [column[row] for row in rows]

        return replace(
            self,
            words=self.words[tokens],
            offsets=offsets,
            ids=select_rows(self.ids),
            authors=self.authors[authorships],
            author_offsets=author_offsets,
            labels=None if self.labels is None else select_rows(self.labels),
            metadata={name: select_rows(column) for name, column in self.metadata.items()},
            texts=None if self.texts is None else select_rows(self.texts),
            author_tokens=None if self.author_tokens is None else self.author_tokens[authorships],
        )

    def encode(self, source: Any, **options: Any) -> "EncodedCorpus":
        """Read new documents with this corpus's `recipe` and `vocabulary`.

        Parameters
        ----------
        source : path, list, DataFrame or matrix
            As for `read`, except that a list of strings is always a list of texts.
        **options
            The options of `read`, except those for preprocessing.

        Returns
        -------
        EncodedCorpus
            The tuple `(corpus, unknown, unknown_words)`.
        """
        from topicchains.corpus.loading import read_documents

        if names := [name for name in RECIPE_OPTION_NAMES if name in options]:
            raise InputError(f"{names[0]} cannot be set here: new documents follow the corpus's own recipe")
        corpus_options = CorpusOptions.from_kwargs(
            iter(source) if _is_string_list(source) else source, **options
        )
        return self.encode_documents(read_documents(corpus_options))

    def encode_documents(self, documents: Documents) -> "EncodedCorpus":
        """Encode the `documents` that a reader returned; see `encode`."""
        from topicchains.corpus.preprocessing import apply_recipe

        tokens, unknown, unknown_words = apply_recipe(documents, self.recipe, list(self.vocabulary))
        preprocessed = PreprocessedTokens(tokens, self.spellings, self.recipe, {})
        return EncodedCorpus(build_corpus(documents, preprocessed, self.author_names), unknown, unknown_words)

    def __repr__(self) -> str:
        sizes = f"{self.n_documents:,} documents, {self.n_tokens:,} tokens, {len(self.vocabulary):,} words"
        authors = f", {len(self.author_names):,} authors" if len(self.author_names) else ""
        return f"<Corpus: {sizes}{authors}>"


class EncodedCorpus(NamedTuple):
    """New documents in the vocabulary of another corpus.

    Attributes
    ----------
    corpus : Corpus
        Known authors keep their indices; new ones follow them in `author_names`.
    unknown : ndarray of int64, shape (n_documents,)
        The number of tokens dropped as out of vocabulary. Stop words do not count.
    unknown_words : Counter of str
        The token count of each out-of-vocabulary word.
    """

    corpus: Corpus
    unknown: np.ndarray
    unknown_words: Counter[str]


def build_corpus(
    documents: Documents, preprocessed: PreprocessedTokens, known_authors: Sequence[str] = ()
) -> Corpus:
    """Combine `documents` with their `preprocessed` tokens. `known_authors` get the first author indices."""
    author_lists = documents.authors or [[]] * len(documents.ids)
    authors = RaggedStringArray.from_rows(map(dict.fromkeys, author_lists), known=known_authors)
    return Corpus(
        words=preprocessed.tokens.codes,
        offsets=preprocessed.tokens.offsets,
        vocabulary=preprocessed.tokens.names,
        spellings=preprocessed.spellings,
        ids=documents.ids,
        authors=authors.codes,
        author_offsets=authors.offsets,
        author_names=authors.names,
        labels=documents.labels,
        metadata=documents.metadata,
        texts=documents.texts,
        recipe=preprocessed.recipe,
        author_tokens=preprocessed.author_tokens,
    )


def _is_string_list(source: Any) -> bool:
    return isinstance(source, list | tuple) and all(isinstance(item, str) for item in source)
