"""Rows of unequal length, stored as one flat array and the offsets at which the rows start."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np


def lengths_to_offsets(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Return the int64 offsets, shape (n_rows + 1,), of rows with these `lengths`."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def take_rows(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat indices of the items of `rows`, and the gathered offsets, shape (len(rows) + 1,)."""
    lengths = np.diff(offsets)[rows]
    gathered = lengths_to_offsets(lengths)
    indices = np.repeat(offsets[rows] - gathered[:-1], lengths)
    indices += np.arange(len(indices))
    return indices, gathered


class RaggedStringArray(NamedTuple):
    """Dictionary-encoded rows of strings, so that each distinct string is processed once."""

    names: list[str]
    codes: np.ndarray  # (n_items,) int32, indices into `names`
    offsets: np.ndarray  # (n_rows + 1,) int64

    @staticmethod
    def from_rows(rows: Iterable[Iterable[str]], known: Sequence[str] = ()) -> "RaggedStringArray":
        """Encode `rows`. Strings get codes in order of first appearance, after the `known` ones."""
        code_by_name = defaultdict(count(len(known)).__next__, zip(known, count()))
        codes = array("i")
        offsets = [0]
        for row in rows:
            codes.fromlist([*map(code_by_name.__getitem__, row)])
            offsets.append(len(codes))
        return RaggedStringArray(list(code_by_name), np.asarray(codes, np.int32), np.array(offsets, np.int64))

    def count_occurrences(self) -> np.ndarray:
        """Return the number of occurrences of each string, shape (len(names),)."""
        return np.bincount(self.codes, minlength=len(self.names))

    def count_containing_rows(self) -> np.ndarray:
        """Return the number of rows that contain each string, shape (len(names),)."""
        counts = np.zeros(len(self.names), np.int64)
        for row in np.split(self.codes, self.offsets[1:-1]):
            counts[row] += 1  # a repeated index is incremented once
        return counts

    def substitute(self, table: "RaggedStringArray") -> "RaggedStringArray":
        """Replace string `i` by row `i` of `table`: by none, one or several strings."""
        batch_size = 1 << 20  # bounds the temporary index arrays
        codes, offsets = [table.codes[:0]], np.zeros_like(self.offsets)
        output_count = 0
        for start in range(0, len(self.codes), batch_size):
            indices, gathered = take_rows(table.offsets, self.codes[start : start + batch_size])
            ending = slice(*np.searchsorted(self.offsets, [start, start + batch_size], side="right"))
            offsets[ending] = output_count + gathered[self.offsets[ending] - start]
            codes.append(table.codes[indices])
            output_count += len(indices)
        return RaggedStringArray(table.names, np.concatenate(codes), offsets)

    def filter(self, keep_mask: np.ndarray) -> "RaggedStringArray":
        """Keep the strings under `keep_mask`, shape (len(names),), in the same order."""
        if keep_mask.all():
            return self
        names = [self.names[index] for index in np.flatnonzero(keep_mask)]
        return self.substitute(
            RaggedStringArray(names, np.arange(len(names), dtype=np.int32), lengths_to_offsets(keep_mask))
        )
