"""The topics that a fit reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from topicchains.analysis.consensus_topics import ConsensusTopics
from topicchains.analysis.topics import count_document_topics, find_top_words, top_words
from topicchains.corpus.corpus import Corpus
from topicchains.corpus.ragged import lengths_to_offsets
from topicchains.errors import validate_index
from topicchains.models.estimate import Estimate
from topicchains.models.passages import count_passages, split_into_passages
from topicchains.sparse import divide_by_row_sums, find_row_argmax

# Returns the given rows of a matrix of topic proportions, which may be too large to hold in memory.
ProportionReader = Callable[[slice | np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class TopicSet:
    """Topics, and their proportions in documents and authors.

    Every table, name, inference and export of a `Fit` reads its topics from this object.

    Attributes
    ----------
    word_counts : csr_array of shape (n_topics, n_words)
        Tokens of each word in each topic. A topic may have none.
    spellings : sequence of str, length n_words
        The display form of each word.
    smoothing : float
        Pseudo-count of each word in each topic.
    prior : ndarray of shape (n_topics,)
        Dirichlet parameters of a new document's topic proportions.
    get_document_proportions, get_author_proportions : callable
        Map a slice or an array of row indices to an array of shape (n_rows, n_topics) whose rows sum to 1.
        Author rows follow `Corpus.author_names`, then one unnamed author per document that has none. A
        model without authors has no author rows.
    count_document_topics : callable
        Returns the tokens of each topic in each document, a csr_array of shape (n_documents, n_topics).
    label_token_indices : callable
        Maps an array of indices into `Corpus.words` to the most probable topic of each token.
    """

    word_counts: csr_array
    spellings: Sequence[str]
    smoothing: float
    prior: np.ndarray
    get_document_proportions: ProportionReader
    get_author_proportions: ProportionReader
    count_document_topics: Callable[[], csr_array]
    label_token_indices: Callable[[np.ndarray], np.ndarray]

    @classmethod
    def from_estimate(cls, estimate: Estimate, corpus: Corpus) -> Self:
        """Return the topics of one chain's state, where `corpus` is the corpus that the chain sampled."""
        return cls(
            estimate.count_topic_words(corpus),
            corpus.spellings,
            float(estimate.smoothing),
            estimate.concentration * estimate.base,
            estimate.compute_doc_topic,
            estimate.compute_author_topic,
            partial(count_document_topics, corpus, estimate.assignments, estimate.n_topics),
            partial(np.take, estimate.assignments),
        )

    @classmethod
    def from_consensus(
        cls,
        consensus: ConsensusTopics,
        corpus: Corpus,
        passage_tokens: int | None = None,
        estimates: Sequence[Estimate] = (),
    ) -> Self:
        """Return consensus topics.

        Parameters
        ----------
        consensus : ConsensusTopics
        corpus : Corpus
        passage_tokens : int, optional
            The model's passage length.
        estimates : sequence of Estimate, optional
            Each chain's last state, for a model in which documents share proportions through clusters or
            authors. Proportions are then the chains' own, mapped to the consensus topics and averaged.
        """
        source = _ConsensusSource(consensus, corpus, passage_tokens, estimates)
        return cls(
            csr_array(consensus.word_counts.T),
            corpus.spellings,
            consensus.smoothing,
            consensus.prior,
            source.get_document_proportions,
            source.get_author_proportions,
            source.count_document_topics,
            source.label_token_indices,
        )

    @property
    def n_topics(self) -> int:
        """Number of topics, including empty ones."""
        return len(self.prior)

    @cached_property
    def sizes(self) -> np.ndarray:
        """Tokens in each topic, shape (n_topics,)."""
        return self.word_counts.sum(axis=1)

    @property
    def shares(self) -> np.ndarray:
        """Each topic's fraction of the tokens, shape (n_topics,)."""
        return self.sizes / self.sizes.sum()

    def compute_word_probabilities(self) -> np.ndarray:
        """Return each topic's posterior mean word distribution, dense with shape (n_topics, n_words)."""
        probabilities = self.word_counts.astype(np.float64).toarray()
        probabilities += self.smoothing
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities

    def find_top_word_indices(self, n: int = 10) -> list[np.ndarray]:
        """Return the vocabulary indices of up to `n` most frequent words of each topic; ties by spelling."""
        return top_words(self.word_counts, n, self.spelling_ranks)

    def find_top_words(self, topic: int, n: int = 10) -> list[str]:
        """Return the spellings of up to `n` most frequent words of `topic`; ties by spelling."""
        topic = validate_index("topic", topic, self.n_topics)
        indices = find_top_words(self.word_counts, topic, n, self.spelling_ranks)
        return [self.spellings[index] for index in indices]

    def format_top_words(self, topic: int, n: int = 10) -> str:
        """Join `find_top_words` with spaces, or with commas if the vocabulary has a phrase."""
        return self._word_separator.join(self.find_top_words(topic, n))

    @cached_property
    def _word_separator(self) -> str:
        return ", " if any(" " in spelling for spelling in self.spellings) else " "

    @cached_property
    def spelling_ranks(self) -> np.ndarray:
        """The alphabetical rank of each word, to break ties: vocabulary order would quote the text."""
        return np.argsort(np.argsort(np.array(list(self.spellings), object), kind="stable"))


def sum_passages(counts: csr_array, corpus: Corpus, passage_tokens: int | None) -> csr_array:
    """Sum the rows of `counts`, one per passage, by document."""
    if not passage_tokens:
        return counts
    offsets = lengths_to_offsets(count_passages(corpus.offsets, passage_tokens))
    return csr_array((np.ones(offsets[-1]), np.arange(offsets[-1]), offsets)) @ counts


def map_proportions(
    consensus: ConsensusTopics, chain: int, estimate: Estimate, rows: np.ndarray
) -> np.ndarray:
    """Convert these `rows` of a chain's documents and authors to consensus topics; (n_rows, n_topics)."""
    mapping = divide_by_row_sums(consensus.get_chain_weights(chain))  # it lacks trailing empty topics
    sparse, weights = estimate.compute_factored_rows(rows)
    count = mapping.shape[0]
    mapped = (sparse[:, :count] @ mapping).toarray() + np.outer(weights, estimate.base[:count] @ mapping)
    # What the chain gives to its empty topics goes to the empty consensus topics, if there are any.
    is_empty = consensus.sizes == 0
    mapped[:, is_empty] += (1 - mapped.sum(axis=1, keepdims=True)).clip(1e-9) / max(is_empty.sum(), 1)
    return mapped / mapped.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class _ConsensusSource:
    """Computes the callable fields of a `TopicSet` from consensus topics."""

    consensus: ConsensusTopics
    corpus: Corpus
    passage_tokens: int | None
    estimates: Sequence[Estimate]

    @cached_property
    def _document_counts(self) -> csr_array:
        return sum_passages(self.consensus.passage_counts, self.corpus, self.passage_tokens)

    @cached_property
    def _passage_offsets(self) -> np.ndarray:
        return split_into_passages(self.corpus.offsets, self.passage_tokens)

    def count_document_topics(self) -> csr_array:
        return self._document_counts

    def get_document_proportions(self, documents: slice | np.ndarray) -> np.ndarray:
        rows = np.arange(self.corpus.n_documents)[documents]
        if self.estimates:
            return self._average_chains(rows)
        parameters = self._document_counts[rows].toarray() + self.consensus.prior
        return parameters / parameters.sum(axis=1, keepdims=True)

    def get_author_proportions(self, authors: slice | np.ndarray) -> np.ndarray:
        row_count = len(self.estimates[0].base_weights) if self.estimates else 0
        rows = np.arange(self.corpus.n_documents, row_count)[authors]
        return self._average_chains(rows) if len(rows) else np.zeros((0, self.consensus.n_topics))

    def label_token_indices(self, tokens: np.ndarray) -> np.ndarray:
        consensus = self.consensus
        passages = np.searchsorted(self._passage_offsets, tokens, side="right") - 1
        weights = consensus.passage_counts[passages] * consensus.word_counts[self.corpus.words[tokens]]
        weights.data /= consensus.sizes[weights.indices]
        return find_row_argmax(weights)

    def _average_chains(self, rows: np.ndarray) -> np.ndarray:
        parts = (map_proportions(self.consensus, *pair, rows) for pair in enumerate(self.estimates))
        return reduce(np.add, parts) / len(self.estimates)
