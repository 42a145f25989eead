"""Posterior means of topics, documents and authors given one state of a chain. Needs no compiled kernel."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from topicchains.corpus.corpus import Corpus

# The datasets of a stored estimate. Changing these changes the file format.
STORED_KEYS = (
    *("assignments", "smoothing", "concentration", "base", "n_documents", "base_weights"),
    *("link_offsets", "link_groups", "link_weights", "group_offsets", "group_topics", "group_counts"),
)
CHUNK_TOKENS = 2**21  # counting copies its input to 64 bits, so a large corpus is counted in chunks


@dataclass(frozen=True)
class Estimate:
    """Posterior means given one state.

    Topics are numbered by size. A model with a fixed number of topics keeps its empty ones, last; a
    nonparametric model has none. Topic proportions are stored factored, because documents times topics can
    far exceed the corpus: row r is `base_weights[r] * base + (links @ groups)[r]`, normalised.
    Rows are the documents, then the named authors.
    """

    assignments: np.ndarray  # (tokens,) each token's topic
    smoothing: np.ndarray  # scalar
    concentration: np.ndarray  # scalar: a new document's prior is Dirichlet(concentration * base)
    base: np.ndarray  # (topics,) the expected topic proportions of a new document or author
    n_documents: np.ndarray  # scalar
    base_weights: np.ndarray  # (rows,)
    link_offsets: np.ndarray  # with the next two, a CSR matrix of shape (rows, groups)
    link_groups: np.ndarray
    link_weights: np.ndarray
    group_offsets: np.ndarray  # with the next two, a CSR matrix of shape (groups, topics)
    group_topics: np.ndarray
    group_counts: np.ndarray

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays to store; `Estimate(**arrays)` restores this estimate."""
        return {key: getattr(self, key) for key in STORED_KEYS}

    @property
    def n_topics(self) -> int:
        return len(self.base)

    def _get_chunks(self) -> list[slice]:
        return [slice(start, start + CHUNK_TOKENS) for start in range(0, len(self.assignments), CHUNK_TOKENS)]

    def count_topic_tokens(self) -> np.ndarray:
        """Return each topic's token count, shape (topics,)."""
        chunks = self._get_chunks()
        return reduce(
            add, (np.bincount(self.assignments[chunk], minlength=self.n_topics) for chunk in chunks)
        )

    def count_topic_words(self, corpus: Corpus) -> csr_array:
        """Return each word's token count in each topic, shape (topics, words)."""
        from topicchains.sparse import count_pairs

        shape, chunks = (self.n_topics, len(corpus.vocabulary)), self._get_chunks()
        return reduce(
            add, (count_pairs(self.assignments[part], corpus.words[part], shape) for part in chunks)
        )

    def compute_topic_word(self, corpus: Corpus) -> np.ndarray:
        """Return each topic's word probabilities, shape (topics, words)."""
        weights = self.count_topic_words(corpus).toarray() + float(self.smoothing)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def compute_doc_topic(self, documents: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Return topic proportions, shape (documents, topics). On a large corpus, request rows in batches."""
        return self._compute_dense_rows(np.arange(int(self.n_documents))[documents])

    def compute_author_topic(self, authors: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Return topic proportions, shape (authors, topics); no rows unless the model has authors."""
        return self._compute_dense_rows(np.arange(int(self.n_documents), len(self.base_weights))[authors])

    def compute_factored_rows(self, rows: np.ndarray) -> tuple[csr_array, np.ndarray]:
        """Return `sparse` and `weights` such that the `rows` are `sparse + outer(weights, base)`."""
        from scipy.sparse import csr_array

        n_rows, n_groups = len(self.base_weights), len(self.group_offsets) - 1
        links = csr_array((self.link_weights, self.link_groups, self.link_offsets), (n_rows, n_groups))
        counts = csr_array(
            (self.group_counts, self.group_topics, self.group_offsets), (n_groups, self.n_topics)
        )
        sparse, weights = (links[rows] @ counts).astype(np.float64), self.base_weights[rows]
        totals = sparse.sum(axis=1) + weights
        sparse.data /= np.repeat(totals, np.diff(sparse.indptr))
        return sparse, weights / totals

    def _compute_dense_rows(self, rows: np.ndarray) -> np.ndarray:
        sparse, weights = self.compute_factored_rows(rows)
        proportions = sparse.toarray()
        proportions += weights[:, None] * self.base
        return proportions
