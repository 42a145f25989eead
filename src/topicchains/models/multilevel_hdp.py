"""The multilevel HDP: each document has topic proportions DP(alpha, psi) around its cluster's psi."""

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.kernels.distributions import TopicDistributions
from topicchains.models.clustering import ClusteringChain
from topicchains.models.distributions import compute_posterior_mean, make_single_links, mix_distributions
from topicchains.models.grouping import Grouping
from topicchains.models.log_prior import compute_topics_log_prior
from topicchains.models.specs import MultilevelHDP
from topicchains.models.three_level import ThreeLevelChain, tables_to_state
from topicchains.models.topic_state import State


class MultilevelHDPChain(ClusteringChain, ThreeLevelChain):
    @classmethod
    def _create_initial_state(
        cls, model: MultilevelHDP, corpus: Corpus, generator: np.random.Generator
    ) -> State:
        """Each token starts at a table of its own."""
        state = super()._create_initial_state(model, corpus, generator)
        by_cluster = Grouping(state["clusters"], state["clusters"].max() + 1, corpus.offsets.copy())
        return state | tables_to_state(by_cluster.group_topics(state["assignments"]))

    def _sweep(self) -> None:
        tables = self._sample_documents(
            self._make_prior(self._sample_psi(), make_single_links(self.clusters, 1.0))
        )
        self._sample_clusters(tables, self.hyperparameters["eta"])
        self._sample_upper_levels(self._group_by_cluster(tables.offsets).group_topics(tables.topics))

    def _compute_prior_means(self) -> TopicDistributions:
        return mix_distributions(self._compute_group_means(), make_single_links(self.clusters, 1.0))

    def _compute_log_prior(self) -> float:
        means, alpha = self._compute_prior_means(), self.hyperparameters["alpha"]
        return compute_topics_log_prior(self.documents, means, alpha) + self._compute_clusters_log_prior()

    def _compute_document_means(self) -> TopicDistributions:
        return compute_posterior_mean(
            self._compute_prior_means(), self.hyperparameters["alpha"], self.documents
        )
