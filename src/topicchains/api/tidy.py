"""Convert topic proportions to long-format tables, with one row per proportion above a threshold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from topicchains.errors import InputError

MAX_ROWS = 20_000_000
_BATCH_CELLS = 2**20


def validate_min_share(min_share: float) -> None:
    """Raise `InputError` unless `min_share` is a number from 0 to 1."""
    if not isinstance(min_share, Real) or not 0 <= min_share <= 1:
        raise InputError(f"min_share must be from 0 to 1, not {min_share!r}")


def make_topic_columns(topics: np.ndarray, names: Mapping[int, str]) -> dict[str, Any]:
    """Return the columns `topic` and `name` for the topic numbers `topics`, shape (n_rows,)."""
    all_names = [names.get(topic, "") for topic in range(topics.max(initial=0) + 1)]
    return {"topic": topics, "name": make_categorical(all_names, topics)}


def make_categorical(values: Sequence[str], indices: np.ndarray) -> pd.Categorical:
    """Return `values[indices]`, storing each distinct string once."""
    codes, categories = pd.factorize(np.array(values, object))
    return pd.Categorical.from_codes(codes[indices], categories)


def iter_row_batches(shape: tuple[int, int]) -> Iterator[slice]:
    """Yield at least one slice of rows, so that each part of a dense matrix of this `shape` is small."""
    batch_size = max(_BATCH_CELLS // shape[1], 1)
    for start in range(0, max(shape[0], 1), batch_size):
        yield slice(start, min(start + batch_size, shape[0]))


def select_shares(
    get_proportions: Callable[[slice], np.ndarray], shape: tuple[int, int], min_share: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Select each row's largest proportion, and every other of at least `min_share`.

    Parameters
    ----------
    get_proportions : callable
        Returns a slice of the rows of a matrix that may be too large to hold in memory.
    shape : tuple of int
        (n_rows, n_topics) of that matrix.
    min_share : float

    Returns
    -------
    rows, topics, shares : ndarray of shape (n_selected,)
        Sorted by row, then by decreasing share.
    """
    validate_min_share(min_share)
    parts, selected_count = [], 0
    for batch in iter_row_batches(shape):
        shares = get_proportions(batch)
        selected = shares >= min_share
        selected[np.arange(len(shares)), shares.argmax(axis=1)] = True
        rows, topics = np.nonzero(selected)
        selected_count += len(rows)
        if (selected_count if min_share else shape[0] * shape[1]) > MAX_ROWS:
            raise InputError(f"a min_share of {min_share:g} lists over {MAX_ROWS:,} rows; give a larger one")
        order = np.lexsort((-shares[selected], rows))
        parts.append((rows + batch.start, topics[order], shares[selected][order]))
    rows, topics, shares = map(np.concatenate, zip(*parts, strict=True))
    return rows, topics, shares


def describe_threshold(shares: pd.Series, n_rows: int, min_share: float, row_noun: str = "document") -> str:
    """Return a note on how much of the proportions of `n_rows` rows the selected `shares` cover."""
    if not min_share:
        return f"Every topic is listed for each {row_noun}."
    return (
        f"Each {row_noun} lists its largest topic and any with a share of {min_share:g} or more: on average "
        f"{shares.sum() / max(n_rows, 1):.0%} of its topic proportions. --min-share 0 lists them all."
    )
