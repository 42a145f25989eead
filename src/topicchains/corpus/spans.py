"""The positions of a corpus's tokens in the original texts."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import regex

from topicchains.corpus.corpus import Corpus
from topicchains.corpus.phrases import merge_phrases
from topicchains.corpus.preprocessing import encode_words
from topicchains.corpus.ragged import RaggedStringArray, lengths_to_offsets, take_rows
from topicchains.corpus.tokenization import (
    find_token_spans,
    get_language,
    prepare_texts,
    resolve_runs,
    tokenize_runs,
)
from topicchains.corpus.tokenizers import normalize_run

_MAX_WHITESPACE = 0x3000
# The units that normalization converts independently: a character reference or a grapheme.
_UNIT = regex.compile(r"&#?\w+;|\X")


class TokenSpans(NamedTuple):
    """The in-vocabulary tokens of some texts, in reading order.

    Attributes
    ----------
    words : ndarray of int32, shape (n_tokens,)
        Indices into the corpus's vocabulary.
    starts, ends : ndarray of int64, shape (n_tokens,)
        A token is `text[start:end]`. A phrase is one token. Chinese bigrams overlap.
    offsets : ndarray of int64, shape (n_texts + 1,)
        The start of each text in the other arrays.
    """

    words: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    offsets: np.ndarray


def locate_tokens(corpus: Corpus, texts: Sequence[str]) -> TokenSpans:
    """Return the tokens that `corpus.encode(texts)` gives, with their character spans in `texts`."""
    recipe, language = corpus.recipe, get_language(corpus.recipe)
    prepared = list(prepare_texts(texts, recipe))
    runs = RaggedStringArray.from_rows(map(str.split, prepared))
    table = tokenize_runs(runs.names, recipe, frozenset(corpus.vocabulary))
    names, bounds = [table.names[code] for code in table.codes.tolist()], table.offsets.tolist()
    spans = [
        span
        for index, run in enumerate(resolve_runs(runs.names, recipe))
        for span in _locate_in_run(names[bounds[index] : bounds[index + 1]], run, language)
    ]
    indices, token_offsets = take_rows(table.offsets, runs.codes)
    run_starts = np.repeat(_find_run_starts(prepared, runs), np.diff(token_offsets))
    starts, ends = np.array(spans, np.int64).reshape(-1, 2)[indices].T + run_starts
    tokens = RaggedStringArray(table.names, table.codes[indices], token_offsets[runs.offsets])
    tokens, first_indices, _ = merge_phrases(tokens, recipe)
    if first_indices is not None:
        starts, ends = starts[first_indices], ends[np.append(first_indices, len(ends))[1:] - 1]
    entries = encode_words(tokens.names, recipe, corpus.vocabulary)
    word_by_name = np.full(len(tokens.names), len(corpus.vocabulary), np.int32)
    word_by_name[np.diff(entries.offsets) > 0] = entries.codes
    words = word_by_name[tokens.codes]
    kept = np.flatnonzero(words < len(corpus.vocabulary))
    return TokenSpans(words[kept], starts[kept], ends[kept], np.searchsorted(kept, tokens.offsets))


@cache
def _get_whitespace_table() -> np.ndarray:
    return np.array([chr(code).isspace() for code in range(_MAX_WHITESPACE + 2)])


def _find_run_starts(texts: list[str], runs: RaggedStringArray) -> np.ndarray:
    """Return the offset of each run in its own text."""
    characters = np.frombuffer(" ".join(["", *texts]).encode("utf-32-le", "surrogatepass"), np.uint32)
    is_space = _get_whitespace_table().take(characters, mode="clip")
    text_starts = lengths_to_offsets([len(text) + 1 for text in texts])[:-1]
    return np.flatnonzero(is_space[:-1] & ~is_space[1:]) - np.repeat(text_starts, np.diff(runs.offsets))


def _locate_in_run(tokens: list[str], run: str, language: str) -> Iterator[tuple[int, int]]:
    """Yield a span for each token; the whole run if the token cannot be found in it."""
    if tokens == [run]:
        yield 0, len(run)
        return
    text, origins = normalize_run(run, language), None
    if len(text) != len(run) or "&" in run:
        units = [(normalize_run(unit[0], language), unit.span()) for unit in _UNIT.finditer(run)]
        text = "".join(form for form, _ in units)
        origins = [span for form, span in units for _ in form]
    for span in find_token_spans(tokens, text):
        if span is None or span[0] == span[1]:
            yield 0, len(run)
        else:
            yield span if origins is None else (origins[span[0]][0], origins[span[1] - 1][1])
