"""Schaefer's clustered HDP (3.14-3.16): an HDP whose restaurants are clusters of documents."""

from functools import cached_property

from topicchains.kernels.distributions import Groups, TopicDistributions
from topicchains.models.clustering import ClusteringChain
from topicchains.models.distributions import make_single_links, mix_distributions
from topicchains.models.grouping import Grouping
from topicchains.models.log_prior import compute_topics_log_prior


class ClusteredHDPChain(ClusteringChain):
    @cached_property
    def by_cluster(self) -> Grouping:
        return self._group_by_cluster(self.offsets)

    @property
    def restaurants(self) -> Groups:
        return self.by_cluster.group_topics(self.topics.assignments)

    def _sweep(self) -> None:
        topics, by_cluster = self.topics, self.by_cluster
        sampled = self._sample_topics(
            by_cluster.group_topics(topics.assignments), by_cluster.permute(topics.tokens)
        )
        by_cluster.unpermute(sampled, topics.assignments)
        self._sample_clusters(self.documents, self.hyperparameters["alpha"])
        del self.by_cluster
        self._sample_beta(self._sample_tables("alpha", self.restaurants))

    def _compute_log_prior(self) -> float:
        means, alpha = self.topics.get_scaled_beta(1.0), self.hyperparameters["alpha"]
        return compute_topics_log_prior(self.restaurants, means, alpha) + self._compute_clusters_log_prior()

    def _compute_document_means(self) -> TopicDistributions:
        clusters = self.topics.compute_means(self.hyperparameters["alpha"], self.restaurants)
        return mix_distributions(clusters, make_single_links(self.clusters, 1.0))
