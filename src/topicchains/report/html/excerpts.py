"""Finding the passage of a document in which a topic's tokens are densest."""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import regex

from topicchains.corpus.corpus import Corpus
from topicchains.corpus.ragged import lengths_to_offsets
from topicchains.report.html.highlights import TokenLabeler, find_highlights, unwrap_lines

WINDOW_CHARACTERS = 260
MAX_EXTENSION_CHARACTERS = 70  # added on each side of the window to reach a sentence boundary
_LISTED_WORD_WEIGHT = 4  # of a word that the page lists for the topic, relative to the topic's other words
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}[\p{Quotation_Mark}\p{Pe}]*(?:\s+|(?<![ -~]))")
_WHITESPACE = re.compile(r"\s+")


class ExcerptFinder:
    """Indexes each of `documents` once, so an excerpt costs time in proportion to the topic's tokens in it.

    Parameters
    ----------
    corpus : Corpus
        With `texts`.
    label_tokens, documents, fitted_share
        As for `find_highlights`.
    """

    def __init__(
        self, corpus: Corpus, label_tokens: TokenLabeler, documents: Iterable[int], fitted_share: float = 1
    ) -> None:
        indices = np.unique(np.fromiter(documents, np.int64))
        texts = [(corpus.texts or ())[document] for document in indices]
        highlights = find_highlights(corpus, label_tokens, indices, texts, fitted_share)
        self._highlights, self._indexes = highlights, {}
        for document, text, (start, end) in zip(indices, texts, pairwise(highlights.offsets), strict=True):
            tokens = start + np.argsort(highlights.topics[start:end], kind="stable")
            self._indexes[int(document)] = unwrap_lines(text), tokens, highlights.topics[tokens]

    def find_excerpt(self, document: int, topic: int, listed_words: np.ndarray) -> list[str]:
        """Return plain and marked text alternately, plain first. The topic's `listed_words` are marked."""
        text, tokens, topics = self._indexes[document]
        tokens = tokens[slice(*np.searchsorted(topics, [topic, topic + 1]))]
        if not len(tokens):
            return []
        starts, ends = self._highlights.starts[tokens], self._highlights.ends[tokens]
        is_listed = np.isin(self._highlights.words[tokens], listed_words)
        weights = lengths_to_offsets(np.where(is_listed, _LISTED_WORD_WEIGHT, 1))
        window_ends = np.searchsorted(starts, starts + WINDOW_CHARACTERS)
        best = int(np.argmax(weights[window_ends] - weights[:-1]))
        first, last = int(starts[best]), int(ends[window_ends[best] - 1])
        margin = MAX_EXTENSION_CHARACTERS + max(WINDOW_CHARACTERS - (last - first), 0) // 2
        offset, prefix = _extend_start(text, first, margin)
        stop, suffix = _extend_end(text, last, margin)

        is_inside = (starts >= offset) & (ends <= stop)
        is_marked = is_inside & is_listed if (is_inside & is_listed).any() else is_inside
        parts = []
        for start, end in zip(starts[is_marked].tolist(), ends[is_marked].tolist(), strict=True):
            if start >= offset:  # the character pairs of Chinese text overlap
                parts += [text[offset:start], text[start:end]]
                offset = end
        parts = [_WHITESPACE.sub(_collapse_whitespace, part) for part in (*parts, text[offset:stop])]
        parts[0] = prefix + parts[0].lstrip()
        parts[-1] = parts[-1].rstrip() + suffix
        return parts


def _extend_start(text: str, start: int, margin: int) -> tuple[int, str]:
    """Return the farthest start of a sentence within `margin`, or else of a word, and any ellipsis."""
    if start <= margin:
        return 0, ""
    if match := _SENTENCE_END.search(text, start - margin, start):
        return match.end(), ""
    space = _WHITESPACE.search(text, start - margin, start)
    return (space.end() if space else start - margin), "… "


def _extend_end(text: str, end: int, margin: int) -> tuple[int, str]:
    """Return the farthest end of a sentence within `margin`, or else of a word, and any ellipsis."""
    if end + margin >= len(text):
        return len(text), ""
    if matches := list(_SENTENCE_END.finditer(text, end, end + margin)):
        return matches[-1].end(), ""
    spaces = list(_WHITESPACE.finditer(text, end, end + margin))
    return (spaces[-1].start() if spaces else end + margin), " …"


def _collapse_whitespace(match: re.Match[str]) -> str:
    return "\n" if "\n" in match[0] else " "
