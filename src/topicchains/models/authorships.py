"""The (document, author) pairs that the author models share."""

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.kernels.authors import AuthorSamplerState
from topicchains.kernels.distributions import Groups, MixtureWeights, TopicDistributions
from topicchains.kernels.simd import LANES, round_up_to_simd_width
from topicchains.models.arrays import allocate_aligned, count_indices, lengths_to_offsets, offsets_to_lengths
from topicchains.models.distributions import make_single_links, mix_distributions
from topicchains.models.grouping import Grouping
from topicchains.models.topic_state import TopicState


class Authorships:
    """The corpus's (document, author) pairs. A document with no author gets an unnamed one of its own."""

    def __init__(self, corpus: Corpus) -> None:
        author_counts = offsets_to_lengths(corpus.author_offsets)
        self.sizes = np.maximum(author_counts, 1).astype(np.int64)
        self.offsets = lengths_to_offsets(self.sizes)
        self.is_named = np.repeat(author_counts > 0, self.sizes)
        self.n_named = len(corpus.author_names)
        self.n_authors = self.n_named + int(np.count_nonzero(author_counts == 0))
        self.authors = np.empty(self.offsets[-1], np.int64)
        self.authors[self.is_named] = corpus.authors
        self.authors[~self.is_named] = np.arange(self.n_named, self.n_authors)
        self.equal_shares = self.repeat_per_author(1 / self.sizes)

    def __len__(self) -> int:
        return len(self.authors)

    def repeat_per_author(self, by_document: np.ndarray) -> np.ndarray:
        return np.repeat(by_document, self.sizes)

    def sample_uniform(self, corpus: Corpus, generator: np.random.Generator) -> np.ndarray:
        """Return a uniform random authorship of its document for each token, shape (tokens,)."""
        lengths = offsets_to_lengths(corpus.offsets)
        bounds = self.offsets.astype(np.int32)
        return generator.integers(bounds[:-1].repeat(lengths), bounds[1:].repeat(lengths), dtype=np.int32)

    def group_by_author(self, authorships: np.ndarray, topics: np.ndarray) -> Groups:
        return Grouping(self.authors[authorships], self.n_authors).group_topics(topics)

    def count_uses(self, authorships: np.ndarray) -> np.ndarray:
        return count_indices(authorships, len(self))

    def link_documents(self, shares: np.ndarray) -> MixtureWeights:
        """Return weights `shares`, shape (authorships,), from documents to their authors."""
        return MixtureWeights(self.offsets, self.authors, shares)

    def append_author_rows(
        self, documents: TopicDistributions, authors: TopicDistributions
    ) -> TopicDistributions:
        """Append the named authors' rows to the documents', whose measures must begin with the authors'."""
        authors = mix_distributions(authors, make_single_links(np.arange(self.n_named), 1.0))
        first, second = documents.links, authors.links
        links = MixtureWeights(
            np.append(first.offsets[:-1], first.offsets[-1] + second.offsets),
            np.append(first.targets, second.targets),
            np.append(first.weights, second.weights),
        )
        return documents._replace(scales=np.append(documents.scales, authors.scales), links=links)

    def allocate_rows(self, n_slots: int, n_documents: int = 1) -> np.ndarray:
        """Return a buffer with a row per author of any `n_documents` documents."""
        return allocate_aligned((n_documents * int(self.sizes.max()), n_slots), np.float32)

    def make_sampler_state(
        self,
        topics: TopicState,
        authorships: np.ndarray,
        alpha: float,
        epsilon: float | None = None,
        shared_counts: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> AuthorSamplerState:
        """Pass HDPauthor 2's `epsilon`, or Author-Topic's counts and sizes per author as `shared_counts`."""
        priors = self.allocate_rows(topics.n_slots, LANES)
        n_rows = len(priors)
        counts, sizes = shared_counts or (allocate_aligned(priors.shape, np.int32), np.zeros(n_rows, int))
        return AuthorSamplerState(
            offsets=self.offsets,
            authorships=authorships,
            shared_rows=self.authors if shared_counts else self.authors[:0],
            counts=counts,
            sizes=sizes,
            size_coefficient=float(epsilon is not None),
            epsilon=epsilon or 1.0,
            alpha=alpha,
            width=round_up_to_simd_width(topics.extent),
            lane_locks=np.zeros((len(sizes), 2), np.int64),
            restaurants=np.zeros(n_rows, np.int64),
            priors=priors,
            limits=np.zeros((n_rows, 2), np.int64),
            bounds=np.zeros(n_rows, np.float32),
            author_slots=np.zeros((LANES, 3), np.int64),
            summed_counts=allocate_aligned((LANES, topics.n_slots), np.float64),
            summed_priors=allocate_aligned((LANES, topics.n_slots), np.float32),
            row_sums=np.zeros(LANES),
            old_authorships=np.zeros(LANES, np.int64),
        )
