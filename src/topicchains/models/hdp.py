"""The hierarchical Dirichlet process, by direct assignment (Teh et al. 2006, 5.3; Schaefer 3.11)."""

from typing import Any

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.kernels.distributions import Groups, TopicDistributions
from topicchains.kernels.stick_breaking import REMAINDER
from topicchains.models.arrays import count_indices, offsets_to_lengths
from topicchains.models.base import Chain, sample_initial_topics
from topicchains.models.franchise import seat_customers
from topicchains.models.log_prior import compute_topics_log_prior
from topicchains.models.specs import HDP
from topicchains.models.topic_state import State


class HDPChain(Chain):
    """Each document is a restaurant with the prior `alpha * beta`."""

    model: HDP

    @classmethod
    def _create_initial_state(cls, model: Any, corpus: Corpus, generator: np.random.Generator) -> State:
        # Chains remove surplus topics faster than they create missing ones, so a learned gamma starts high.
        default_topic_count = min(int(1.5 * corpus.n_tokens**0.5), 2000) if "gamma" in model.priors else 50
        return sample_initial_topics(corpus, generator, 1, model.initial_topics or default_topic_count)

    def _sweep(self) -> None:
        self._sample_topics(self.documents)
        self._sample_beta(self._sample_tables("alpha", self.documents))

    @property
    def _is_table_move_due(self) -> bool:
        return self.model.table_moves_every > 0 and self.sweeps % self.model.table_moves_every == 0

    def _sample_topics(self, restaurants: Groups, tokens: np.ndarray | None = None) -> np.ndarray:
        """Sample tokens' topics, and periodically tables', in restaurants whose prior is alpha * beta."""
        sampler, alpha, gamma = self.sampler, self.hyperparameters["alpha"], self.hyperparameters["gamma"]
        groups = sampler.sample_tokens(restaurants, self.topics.get_scaled_beta(alpha), alpha, gamma, tokens)
        if self._is_table_move_due:
            groups = sampler.sample_table_topics(groups, self.topics.get_scaled_beta(alpha), gamma, tokens)
        return groups.topics

    def _sample_tables(
        self, concentration: str, customers: Groups, prior: TopicDistributions | None = None
    ) -> Groups:
        """Sample the customers' tables, and then the named `concentration` given those tables."""
        prior = prior or self.topics.get_scaled_beta(self.hyperparameters[concentration])
        tables = seat_customers(customers, prior, self.rng)
        self._sample_concentration(concentration, len(tables.topics), offsets_to_lengths(customers.offsets))
        return tables

    def _sample_beta(self, tables: Groups) -> None:
        """Sample gamma with beta integrated out, then beta ~ Dirichlet(tables of each topic, gamma)."""
        self._sample_concentration("gamma", self.topics.n_occupied, len(tables.topics))
        shapes = count_indices(tables.topics, self.topics.n_slots).astype(np.float64)
        shapes[REMAINDER] = self.hyperparameters["gamma"]
        self.topics.sample_beta(shapes, self.rng)

    def _compute_log_prior(self) -> float:
        means = self.topics.get_scaled_beta(1.0)
        return compute_topics_log_prior(self.documents, means, self.hyperparameters["alpha"])

    def _compute_document_means(self) -> TopicDistributions:
        return self.topics.compute_means(self.hyperparameters["alpha"], self.documents)
