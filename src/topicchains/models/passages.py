"""The division of long documents into passages, each of which has its own topic proportions."""

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.corpus.ragged import lengths_to_offsets
from topicchains.models.specs import Model, make_model

DEFAULT_PASSAGE_TOKENS = 100
LONG_DOCUMENT_TOKENS = 500
MAX_ADJACENT_REPEATS = 0.1  # running text has about 0.01; tokens expanded from word counts have far more


def count_passages(offsets: np.ndarray, passage_tokens: int | None) -> np.ndarray:
    """Return the number of passages in each document, at least 1; shape (n_documents,)."""
    lengths = np.diff(offsets)
    return np.maximum(np.rint(lengths / (passage_tokens or np.inf)), 1).astype(np.int64)


def split_into_passages(offsets: np.ndarray, passage_tokens: int | None) -> np.ndarray:
    """Cut each document into equal runs of about `passage_tokens` tokens, or leave it whole with None.

    Returns
    -------
    ndarray of int64, shape (n_passages + 1,)
        The index of each passage's first token, then the token count.
    """
    counts = count_passages(offsets, passage_tokens)
    documents = np.repeat(np.arange(len(counts)), counts)
    ranks = np.arange(len(documents)) - lengths_to_offsets(counts)[documents]
    starts = offsets[documents] + np.diff(offsets)[documents] * ranks // counts[documents]
    return np.append(starts, offsets[-1]).astype(np.int64)


def choose_default_model(corpus: Corpus, model: Model) -> Model:
    """Return `model`, with passages if most tokens are running text in long documents."""
    lengths = np.diff(corpus.offsets)
    if model.passage_length or 2 * lengths[lengths > LONG_DOCUMENT_TOKENS].sum() <= corpus.n_tokens:
        return model
    if np.mean(corpus.words[1:] == corpus.words[:-1]) > MAX_ADJACENT_REPEATS:
        return model
    # Sorted tokens without repeats, as from a matrix of zeros and ones, are not running text either.
    if np.mean(corpus.words[1:] > corpus.words[:-1]) > 1 - MAX_ADJACENT_REPEATS:
        return model
    return make_model(model.name, **model.settings(), passage_tokens=DEFAULT_PASSAGE_TOKENS)
