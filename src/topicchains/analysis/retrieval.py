"""Rank a corpus's documents for queries of words and authors (Yang and Hsu 2016, Eq. 12)."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from topicchains.corpus.corpus import Corpus
from topicchains.corpus.queries import make_author_word
from topicchains.corpus.ragged import lengths_to_offsets
from topicchains.models.estimate import Estimate
from topicchains.sparse import count_row_values

DEFAULT_OMEGA = 0.5  # the paper's weight on the words
_BATCH_CELLS = 2**22  # word probabilities held in memory at once

# Topic proportions as (sparse, weights), which stands for `sparse + weights[:, None] * estimate.base`.
_FactoredProportions = tuple[csr_array, np.ndarray]


class Queries(NamedTuple):
    """Queries encoded with a corpus's vocabulary and authors.

    Attributes
    ----------
    words : csr_array of shape (n_queries, n_words)
        Word counts.
    authors : csr_array of shape (n_queries, n_authors)
        1 for each author of a query.
    """

    words: csr_array
    authors: csr_array

    @classmethod
    def from_texts(cls, corpus: Corpus, texts: Sequence[str], authors: Sequence[Iterable[str]]) -> Self:
        """Encode queries, omitting the words and authors that `corpus` lacks.

        Parameters
        ----------
        corpus : Corpus
            If its vocabulary contains author names as words, a query's authors also count as words.
        texts : sequence of str, length n_queries
        authors : sequence of iterable of str, length n_queries

        Returns
        -------
        Queries
        """
        encoded = corpus.encode(list(texts)).corpus
        words = count_row_values(encoded.words, encoded.offsets, len(corpus.vocabulary))
        author_words = _encode_names([map(make_author_word, names) for names in authors], corpus.vocabulary)
        return cls(words + author_words, _encode_names(authors, corpus.author_names))


class ChainIndex:
    """One chain's last state, arranged for scoring without a documents-by-topics matrix.

    Parameters
    ----------
    corpus : Corpus
        The corpus that the chain sampled.
    estimate : Estimate
    """

    def __init__(self, corpus: Corpus, estimate: Estimate) -> None:
        self._corpus, self._estimate = corpus, estimate
        self._word_counts = estimate.count_topic_words(corpus).tocsc()
        self._totals = self._word_counts.sum(axis=1) + float(estimate.smoothing) * len(corpus.vocabulary)
        self._documents = estimate.compute_factored_rows(np.arange(corpus.n_documents))
        self.n_documents, self.n_topics = corpus.n_documents, estimate.n_topics
        self.has_authors = len(estimate.base_weights) > corpus.n_documents

    def compute_word_probabilities(self, words: np.ndarray) -> np.ndarray:
        """Return p(word | document) for the vocabulary indices `words`, shape (n_documents, len(words))."""
        counts = self._word_counts[:, words].toarray(order="C") + float(self._estimate.smoothing)
        return self._multiply(self._documents, counts / self._totals[:, None])

    def compute_author_cosines(self, authors: csr_array) -> np.ndarray:
        """Compare the mean topic proportions of each query's authors with those of each document's.

        Parameters
        ----------
        authors : csr_array of shape (n_queries, n_authors)

        Returns
        -------
        ndarray of shape (n_queries, n_documents)
            Cosines; NaN where the query or the document has no author.
        """
        sparse, weights = self._sum_authors(authors)
        query_sums = sparse.toarray() + weights[:, None] * self._estimate.base
        document_sums, document_norms = self._document_author_sums
        norms = np.outer(np.linalg.norm(query_sums, axis=1), document_norms)
        with np.errstate(invalid="ignore"):
            return self._multiply(document_sums, query_sums.T).T / norms

    @cached_property
    def _authors(self) -> _FactoredProportions:
        return self._estimate.compute_factored_rows(
            self.n_documents + np.arange(len(self._corpus.author_names))
        )

    @cached_property
    def _document_author_sums(self) -> tuple[_FactoredProportions, np.ndarray]:
        """The sum of the proportions of each document's authors, and its Euclidean norm."""
        corpus, base = self._corpus, self._estimate.base
        authorships = count_row_values(corpus.authors, corpus.author_offsets, len(corpus.author_names))
        sparse, weights = self._sum_authors(authorships)
        squares = (sparse * sparse).sum(axis=1) + 2 * weights * (sparse @ base) + weights**2 * (base @ base)
        return (sparse, weights), np.sqrt(squares)

    def _sum_authors(self, authors: csr_array) -> _FactoredProportions:
        sparse, weights = self._authors
        return authors @ sparse, authors @ weights

    def _multiply(self, proportions: _FactoredProportions, matrix: np.ndarray) -> np.ndarray:
        sparse, weights = proportions
        return sparse @ matrix + np.outer(weights, self._estimate.base @ matrix)


def compute_query_log_likelihoods(chains: Sequence[ChainIndex], words: csr_array) -> np.ndarray:
    """Compute log p(query's words | document), averaging each word's probability over the chains.

    Parameters
    ----------
    chains : sequence of ChainIndex
    words : csr_array of shape (n_queries, n_words)

    Returns
    -------
    ndarray of shape (n_queries, n_documents)
    """
    query_words, n_documents = np.unique(words.indices), chains[0].n_documents
    batch_size = max(1, _BATCH_CELLS // max(n_documents, chains[0].n_topics))
    total = np.zeros((words.shape[0], n_documents))
    for start in range(0, len(query_words), batch_size):
        batch = query_words[start : start + batch_size]
        probabilities = np.mean([chain.compute_word_probabilities(batch) for chain in chains], axis=0)
        total += words[:, batch] @ np.log(probabilities).T
    return total


def score_documents(
    chains: Sequence[ChainIndex], queries: Queries, omega: float = DEFAULT_OMEGA
) -> np.ndarray:
    """Score every document for every query by Eq. 12.

    A likelihood is negligible beside a cosine, so its logarithm and the cosine are each standardised over
    the documents. A query with only one of the two terms is ranked by that term.

    Parameters
    ----------
    chains : sequence of ChainIndex
    queries : Queries
    omega : float, default 0.5
        Weight of the words' term; the authors' term has `1 - omega`.

    Returns
    -------
    ndarray of shape (n_queries, n_documents)
    """
    word_scores = _standardize_rows(compute_query_log_likelihoods(chains, queries.words))
    if not (chains[0].has_authors and queries.authors.nnz):
        return word_scores
    cosines = np.mean([chain.compute_author_cosines(queries.authors) for chain in chains], axis=0)
    has_words, has_authors = (part.sum(axis=1)[:, None] > 0 for part in queries)
    weight = np.where(has_words & has_authors, omega, has_words)
    return weight * word_scores + (1 - weight) * _standardize_rows(cosines)


class BM25:
    """Okapi BM25 index of `corpus`, with k1 = 1.2 and b = 0.75."""

    def __init__(self, corpus: Corpus) -> None:
        import bm25s

        documents = [corpus.words[start:end].tolist() for start, end in pairwise(corpus.offsets)]
        index_by_word = {word: index for index, word in enumerate(corpus.vocabulary)}
        self._index = bm25s.BM25(k1=1.2, b=0.75)
        self._index.index((documents, index_by_word), show_progress=False)

    def score_documents(self, queries: Queries) -> np.ndarray:
        """Score every document for the words of every query, shape (n_queries, n_documents)."""
        words = queries.words
        rows = (slice(start, end) for start, end in pairwise(words.indptr))
        tokens = (np.repeat(words.indices[row], words.data[row]) for row in rows)
        return np.array([self._index.get_scores_from_ids(each.tolist()) for each in tokens])


def _standardize_rows(scores: np.ndarray) -> np.ndarray:
    """Give each row mean 0 and standard deviation 1. A NaN, or a constant row, becomes 0."""
    valid = np.ma.masked_invalid(scores)
    deviations = np.ma.masked_less(valid.std(axis=1, keepdims=True), 1e-9)
    return ((valid - valid.mean(axis=1, keepdims=True)) / deviations).filled(0)


def _encode_names(rows: Iterable[Iterable[str]], names: Sequence[str]) -> csr_array:
    """Return an indicator matrix of shape (n_rows, len(names)), ignoring strings that are not in `names`."""
    index_by_name = {name: index for index, name in enumerate(names)}
    row_indices = [{index_by_name[name] for name in row if name in index_by_name} for row in rows]
    indices = np.array([index for row in row_indices for index in row], np.int64)
    return count_row_values(indices, lengths_to_offsets([len(row) for row in row_indices]), len(names))
