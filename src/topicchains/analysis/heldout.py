"""Held-out perplexity by document completion: one split and one scorer for any model or program."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.errors import InputError

if TYPE_CHECKING:
    from topicchains.models.base import Chain


def perplexity(probabilities: np.ndarray) -> float:
    """Compute `exp(-mean(log p))`.

    Parameters
    ----------
    probabilities : ndarray of shape (n_tokens,)
        Predictive probability of each held-out token, already averaged over draws.

    Returns
    -------
    float
    """
    return float(np.exp(-np.log(probabilities, dtype=np.float64).mean()))


@dataclass(frozen=True)
class HeldOutPredictor:
    """Callback that scores a chain's state on a `Split`'s `words` and `offsets` at each draw."""

    words: np.ndarray
    offsets: np.ndarray

    def __call__(self, chain: Chain) -> tuple[dict[str, float], dict[str, np.ndarray]]:
        """Return the scalars to trace, and the arrays of shape (n_tokens,) to sum over draws."""
        probabilities = chain.predict(self.words, self.offsets)
        return {"heldout_perplexity": perplexity(probabilities)}, {"heldout": probabilities}


@dataclass(frozen=True)
class Split:
    """A corpus divided into training and held-out tokens.

    Attributes
    ----------
    training : Corpus
        The remaining tokens, with the vocabulary reduced to their words.
    words : ndarray of shape (n_tokens,)
        Held-out tokens, as indices into `training.vocabulary`.
    offsets : ndarray of shape (n_documents + 1,)
        Document `d`'s held-out tokens are `words[offsets[d]:offsets[d + 1]]`.
    n_unseen : int
        Held-out tokens that are not scored because their word is not in `training`.
    """

    training: Corpus
    words: np.ndarray
    offsets: np.ndarray
    n_unseen: int

    @property
    def unigram_perplexity(self) -> float:
        """Perplexity of the unigram baseline: the training tokens' word frequencies."""
        return perplexity(_count_words(self.training.words)[self.words] / self.training.n_tokens)

    @property
    def key(self) -> str:
        """Hash of the training and held-out tokens. Perplexities are comparable only if it is equal."""
        digest = hashlib.sha256()
        for array in (self.training.words, self.training.offsets, self.words, self.offsets):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]


@dataclass(frozen=True)
class HeldOutScore:
    """A fit's perplexity on held-out tokens. Lower is better.

    Attributes
    ----------
    perplexity : float
        From predictions averaged over every draw of every chain.
    chain_perplexities : ndarray of shape (n_chains,)
        From predictions averaged over each chain's own draws.
    unigram_perplexity : float
        Of the unigram baseline.
    n_tokens, n_unseen : int
        Held-out tokens that were scored, and that were omitted because their word is not in the rest.
    key : str
        `Split.key`; perplexities are comparable only if it is equal.
    share : float
        The fraction of tokens held out.
    seed : int
        Seed of the split.
    """

    perplexity: float
    chain_perplexities: np.ndarray
    unigram_perplexity: float
    n_tokens: int
    n_unseen: int
    key: str
    share: float
    seed: int


def split(corpus: Corpus, share: float = 0.2, seed: int = 0) -> Split:
    """Hold out a random part of each document's tokens.

    Parameters
    ----------
    corpus : Corpus
    share : float, default 0.2
        Fraction of each document's tokens to hold out, rounded at random. One token always remains.
    seed : int, default 0

    Returns
    -------
    Split

    Raises
    ------
    InputError
        If no held-out word occurs in the training tokens.
    """
    rng = np.random.default_rng(seed)
    lengths = np.diff(corpus.offsets)
    counts = np.minimum((lengths * share + rng.random(len(lengths))).astype(np.int64), (lengths - 1).clip(0))
    is_heldout = np.zeros(corpus.n_tokens, bool)
    for (start, end), count in zip(pairwise(corpus.offsets.tolist()), counts.tolist(), strict=True):
        if count:
            is_heldout[start : start + count] = True
            rng.shuffle(is_heldout[start:end])
    heldout_offsets = np.concatenate([[0], np.cumsum(counts)])

    words = corpus.words[~is_heldout]
    training_words = np.flatnonzero(_count_words(words)).tolist()
    new_indices = np.full(len(corpus.vocabulary), -1, np.int32)
    new_indices[training_words] = np.arange(len(training_words))
    training = replace(
        corpus,
        words=new_indices[words],
        offsets=corpus.offsets - heldout_offsets,
        vocabulary=[corpus.vocabulary[word] for word in training_words],
        spellings=[corpus.spellings[word] for word in training_words],
    )
    scored = new_indices[corpus.words[is_heldout]]
    unseen = np.flatnonzero(scored < 0)
    if len(unseen) == len(scored):
        raise InputError(
            "the corpus is too small to hold tokens out: no held-out word also occurs in the rest"
        )
    offsets = heldout_offsets - np.searchsorted(unseen, heldout_offsets)
    return Split(training, scored[scored >= 0], offsets, len(unseen))


def _count_words(words: np.ndarray) -> np.ndarray:
    counts = np.zeros(words.max(initial=0) + 1, np.int64)
    np.add.at(counts, words, 1)  # `bincount` would copy the tokens to 64 bits
    return counts
