"""The position and the topic of each modelled word in the documents' texts."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.corpus.ragged import lengths_to_offsets, take_rows
from topicchains.corpus.spans import locate_tokens

MIN_WRAPPED_LINE_LENGTH = 55  # characters; a line of verse is shorter, or the next starts with a capital
_LABEL_BATCH_TOKENS = 100_000  # bounds the memory of `label_tokens`
_PARAGRAPH_BREAK = re.compile(r"(\n\s*\n)")

# Maps indices into `Corpus.words` to the topics of those tokens.
TokenLabeler = Callable[[np.ndarray], np.ndarray]


class Highlights(NamedTuple):
    """Tokens in reading order. Those of text `i` are `offsets[i]:offsets[i + 1]` of each other array."""

    offsets: np.ndarray  # (n_texts + 1,)
    starts: np.ndarray  # (n_tokens,) character offsets in the token's own text
    ends: np.ndarray
    words: np.ndarray
    topics: np.ndarray


def find_highlights(
    corpus: Corpus,
    label_tokens: TokenLabeler,
    documents: np.ndarray,
    texts: Sequence[str],
    fitted_share: float = 1,
) -> Highlights:
    """Tokenise `texts` again, and give each token the topic of the fitted token that corresponds to it.

    That is the occurrence of its word in its document nearest to its expected position: the token itself,
    unless tokens were held out. A token whose word the fitted document lacks is omitted.

    Parameters
    ----------
    corpus : Corpus
    label_tokens : callable
    documents : ndarray of int, shape (n_texts,)
    texts : sequence of str
        The text of each of `documents`, or a prefix of it.
    fitted_share : float, default 1
        The fraction of the tokens that was not held out.
    """
    spans = locate_tokens(corpus, texts)
    rows = np.repeat(np.arange(len(texts)), np.diff(spans.offsets))
    positions = ((np.arange(len(rows)) - spans.offsets[rows]) * fitted_share).astype(np.int64)
    lengths = np.diff(corpus.offsets)[documents]
    tokens = corpus.offsets[documents][rows] + positions.clip(max=lengths[rows] - 1)
    is_moved = (lengths[rows] == 0) | (corpus.words[tokens] != spans.words)
    tokens[is_moved] = _find_nearest_tokens(
        corpus, documents[rows[is_moved]], spans.words[is_moved], tokens[is_moved]
    )
    keep_mask = tokens >= 0
    batches = np.split(tokens[keep_mask], range(_LABEL_BATCH_TOKENS, keep_mask.sum(), _LABEL_BATCH_TOKENS))
    return Highlights(
        lengths_to_offsets(np.bincount(rows[keep_mask], minlength=len(texts))),
        spans.starts[keep_mask],
        spans.ends[keep_mask],
        spans.words[keep_mask],
        np.concatenate([label_tokens(batch) if len(batch) else batch for batch in batches]).astype(np.int64),
    )


def unwrap_lines(text: str) -> str:
    """Replace the line breaks of hard-wrapped prose by spaces. Verse keeps its own, and no offset changes."""
    text = text.replace("\r\n", " \n").replace("\r", "\n")
    return "".join(map(_unwrap_paragraph, _PARAGRAPH_BREAK.split(text))) if "\n" in text else text


def _unwrap_paragraph(paragraph: str) -> str:
    lines = [line.strip() for line in paragraph.strip().split("\n")]
    is_full = sum(map(len, lines[:-1])) >= MIN_WRAPPED_LINE_LENGTH * (len(lines) - 1)
    is_wrapped = is_full and any(line[:1].islower() for line in lines[1:])
    return paragraph.replace("\n", " ") if is_wrapped else paragraph


def _find_nearest_tokens(
    corpus: Corpus, documents: np.ndarray, words: np.ndarray, tokens: np.ndarray
) -> np.ndarray:
    """Return the index of each word's occurrence in its document that is nearest to `tokens`, or -1."""
    candidates = take_rows(corpus.offsets, np.unique(documents))[0]
    stride = np.int64(corpus.n_tokens)
    keys = np.concatenate(
        [[-1], np.sort(corpus.words[candidates].astype(np.int64) * stride + candidates), [2**62]]
    )
    bases = words.astype(np.int64) * stride
    after = np.searchsorted(keys, bases + tokens.clip(0))
    neighbors = np.stack([keys[after - 1], keys[after]]) - bases
    is_inside = (neighbors >= corpus.offsets[documents]) & (neighbors < corpus.offsets[documents + 1])
    nearest = np.where(is_inside, np.abs(neighbors - tokens), 2**62).argmin(axis=0)
    return np.where(is_inside.any(axis=0), neighbors[nearest, np.arange(len(tokens))], -1)
