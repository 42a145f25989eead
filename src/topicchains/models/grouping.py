"""Grouping documents, tokens or tables by the restaurant that they belong to."""

import numpy as np

from topicchains.kernels.distributions import Groups, sort_by_key

_NO_RUNS = np.zeros(0, np.int64)


class Grouping:
    """A stable permutation of items by key. With `runs`, such as document offsets, each key covers a run."""

    def __init__(self, keys: np.ndarray, n_keys: int, runs: np.ndarray = _NO_RUNS) -> None:
        offsets = np.zeros(n_keys + 2, np.int64)
        self.offsets, self._order = offsets[:-1], np.empty(runs[-1] if len(runs) else len(keys), np.int64)
        sort_by_key(keys, runs, offsets, self._order)

    def permute(self, items: np.ndarray) -> np.ndarray:
        return items.take(self._order)

    def group_topics(self, topics: np.ndarray) -> Groups:
        return Groups(self.offsets, self.permute(topics))

    def unpermute(self, permuted: np.ndarray, items: np.ndarray) -> None:
        items[self._order] = permuted
