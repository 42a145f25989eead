"""The Author-Topic model (Rosen-Zvi et al. 2004): LDA whose restaurants are authors."""

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.kernels.distributions import Groups, TopicDistributions
from topicchains.models.arrays import allocate_aligned, count_indices
from topicchains.models.authorships import Authorships
from topicchains.models.distributions import mix_distributions
from topicchains.models.lda import LDAChain
from topicchains.models.log_prior import compute_topics_log_prior
from topicchains.models.specs import LDA
from topicchains.models.topic_state import State


class AuthorTopicChain(LDAChain):
    def __init__(self, model: LDA, corpus: Corpus, state: State) -> None:
        super().__init__(model, corpus, state)
        self.authorships, self.token_authorships = Authorships(corpus), state["token_authorships"].copy()
        token_authors = self.authorships.authors[self.token_authorships]
        self._sizes = count_indices(token_authors, self.authorships.n_authors)
        self._counts = allocate_aligned((len(self._sizes), self.topics.n_slots), np.int32)
        np.add.at(self._counts, (token_authors, self.topics.assignments), 1)

    @classmethod
    def _create_initial_state(cls, model: LDA, corpus: Corpus, generator: np.random.Generator) -> State:
        state = super()._create_initial_state(model, corpus, generator)
        return state | {"token_authorships": Authorships(corpus).sample_uniform(corpus, generator)}

    def get_state(self) -> State:
        return super().get_state() | {"token_authorships": self.token_authorships.copy()}

    @property
    def restaurants(self) -> Groups:
        return self.authorships.group_by_author(self.token_authorships, self.topics.assignments)

    def _sweep(self) -> None:
        topics, alpha = self.topics, self.total_alpha
        authors = self.authorships.make_sampler_state(
            topics, self.token_authorships, alpha, shared_counts=(self._counts, self._sizes)
        )
        self.sampler.sample_tokens(self.documents, topics.get_scaled_beta(alpha), alpha, authors=authors)
        if "alpha" in self.priors:
            self._sample_alpha(self.restaurants)

    def get_vectors(self) -> dict[str, np.ndarray]:
        """The model has no author weights, so a share is the fraction of tokens attributed to the author."""
        pairs = self.authorships
        lengths = pairs.repeat_per_author(self.lengths)
        shares = np.divide(
            pairs.count_uses(self.token_authorships),
            lengths,
            out=pairs.equal_shares.copy(),
            where=lengths > 0,
        )
        return {"author_shares": shares[pairs.is_named]}

    def _compute_log_prior(self) -> float:
        topics = compute_topics_log_prior(
            self.restaurants, self.topics.get_scaled_beta(1.0), self.total_alpha
        )
        return topics - float(self.lengths @ np.log(self.authorships.sizes))

    def _compute_author_means(self) -> TopicDistributions:
        return self.topics.compute_means(self.total_alpha, self.restaurants)

    def _compute_document_means(self) -> TopicDistributions:
        return mix_distributions(
            self._compute_author_means(), self.authorships.link_documents(self.authorships.equal_shares)
        )

    def _compute_reported_means(self) -> TopicDistributions:
        return self.authorships.append_author_rows(
            self._compute_document_means(), self._compute_author_means()
        )
