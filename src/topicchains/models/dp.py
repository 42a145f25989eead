"""The Dirichlet process mixture of words (Schaefer 3.6)."""

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.kernels.distributions import Groups, TopicDistributions
from topicchains.kernels.stick_breaking import REMAINDER
from topicchains.models.base import Chain, sample_initial_topics
from topicchains.models.distributions import make_single_links, mix_distributions
from topicchains.models.log_prior import compute_partition_log_prior
from topicchains.models.priors import MAX_HYPERPARAMETER
from topicchains.models.specs import DPMixture
from topicchains.models.topic_state import State


class DPChain(Chain):
    """One restaurant in a franchise with infinite gamma: all of beta stays in the remainder."""

    @classmethod
    def _create_initial_state(cls, model: DPMixture, corpus: Corpus, generator: np.random.Generator) -> State:
        state = sample_initial_topics(corpus, generator, 1, model.initial_topics)
        state["beta"] = 1.0 * (np.arange(len(state["beta"])) == REMAINDER)
        return state

    @property
    def restaurant(self) -> Groups:
        return Groups(self.offsets[[0, -1]], self.topics.assignments)

    def _sweep(self) -> None:
        topics, alpha = self.topics, self.hyperparameters["alpha"]
        self.sampler.sample_tokens(self.restaurant, topics.get_scaled_beta(alpha), alpha, np.inf)
        self._sample_concentration("alpha", topics.n_occupied, len(topics.tokens))

    def _compute_log_prior(self) -> float:
        return compute_partition_log_prior(self.topics.word_counts.totals, self.hyperparameters["alpha"])

    def _compute_document_means(self) -> TopicDistributions:
        mean = self.topics.compute_means(self.hyperparameters["alpha"], self.restaurant)
        return mix_distributions(mean, make_single_links(np.zeros_like(self.lengths), 1.0))

    def _get_new_document_prior(self) -> np.ndarray:
        """A new document has the corpus's topic proportions, whatever its words."""
        return MAX_HYPERPARAMETER * (self.topics.word_counts.totals / len(self.topics.tokens))
