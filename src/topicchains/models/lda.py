"""Latent Dirichlet allocation (Schaefer 3.5)."""

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.kernels.distributions import Groups, TopicDistributions
from topicchains.models.arrays import count_indices, offsets_to_lengths
from topicchains.models.base import Chain, sample_initial_topics
from topicchains.models.franchise import make_factorials, seat_customers
from topicchains.models.log_prior import compute_topics_log_prior
from topicchains.models.specs import LDA
from topicchains.models.topic_state import State


class LDAChain(Chain):
    """Topic k's prior is `topics * alpha * beta[k]`: beta is flat if alpha is fixed, else Dirichlet(1)."""

    model: LDA
    nonparametric = False

    @classmethod
    def _create_initial_state(cls, model: LDA, corpus: Corpus, generator: np.random.Generator) -> State:
        return sample_initial_topics(corpus, generator, 0, model.topics)

    @property
    def total_alpha(self) -> float:
        return self.model.topics * self.hyperparameters["alpha"]

    def _sweep(self) -> None:
        prior = self.topics.get_scaled_beta(self.total_alpha)
        self.sampler.sample_tokens(self.documents, prior, self.total_alpha)
        if "alpha" in self.priors:
            self._sample_alpha(self.documents)

    def _sample_alpha(self, restaurants: Groups) -> None:
        topics = self.topics
        tables = seat_customers(restaurants, topics.get_scaled_beta(self.total_alpha), self.rng)
        sizes = make_factorials(offsets_to_lengths(restaurants.offsets), float(self.model.topics))
        self._sample_hyperparameter("alpha", len(tables.topics), sizes)
        shapes = count_indices(tables.topics, topics.n_slots)
        shapes[: self.model.topics] += 1
        topics.sample_beta(shapes, self.rng)

    def _compute_log_prior(self) -> float:
        return compute_topics_log_prior(self.documents, self.topics.get_scaled_beta(1.0), self.total_alpha)

    def _compute_document_means(self) -> TopicDistributions:
        return self.topics.compute_means(self.total_alpha, self.documents)

    def _get_new_document_prior(self) -> np.ndarray:
        return self.total_alpha * self.topics.beta
