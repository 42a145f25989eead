"""The base class of the chains that cluster documents."""

from typing import Any, Self

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.kernels.distributions import Groups
from topicchains.models.franchise import sample_cluster_assignments
from topicchains.models.grouping import Grouping
from topicchains.models.hdp import HDPChain
from topicchains.models.initialization import cluster_by_words, sample_initial_clusters
from topicchains.models.log_prior import compute_partition_log_prior
from topicchains.models.specs import ClusteredHDP
from topicchains.models.topic_state import State

# Topics that form around random clusters make those hard to leave, so a random start gets fewer sweeps.
PRELIMINARY_SWEEPS, PRELIMINARY_SWEEPS_IF_RANDOM = 30, 10


class ClusteringChain(HDPChain):
    """Clusters are numbered from 0 by size, so the largest restaurants start a sweep first."""

    model: ClusteredHDP
    _are_clusters_fixed = False

    def __init__(self, model: ClusteredHDP, corpus: Corpus, state: State) -> None:
        super().__init__(model, corpus, state)
        self.clusters = state["clusters"].copy()

    def get_state(self) -> State:
        return super().get_state() | {"clusters": self.clusters.copy()}

    @classmethod
    def _create_initial_state(cls, model: Any, corpus: Corpus, generator: np.random.Generator) -> State:
        if model.initial_clusters:
            clusters = sample_initial_clusters(corpus, model.initial_clusters, generator)
        else:
            clusters = cluster_by_words(corpus, generator)
        return super()._create_initial_state(model, corpus, generator) | {"clusters": clusters}

    @classmethod
    def start(cls, model: Any, corpus: Corpus, seed: np.random.SeedSequence) -> Self:
        """First sweep with fixed clusters: under random topics all documents would join one cluster.

        The clustered HDP's random start has none, as in Schaefer's report.
        """
        chain = super().start(model, corpus, seed)
        if model.name != "chdp" or not model.initial_clusters:
            chain._are_clusters_fixed = True
            for _ in range(PRELIMINARY_SWEEPS_IF_RANDOM if model.initial_clusters else PRELIMINARY_SWEEPS):
                chain.sweep()
            chain._are_clusters_fixed, chain.sweeps = False, 0
        return chain

    @property
    def n_clusters(self) -> int:
        return int(self.clusters.max()) + 1

    def get_scalars(self) -> dict[str, float]:
        return super().get_scalars() | {"n_clusters": self.n_clusters}

    def get_vectors(self) -> dict[str, np.ndarray]:
        return {"clusters": self.clusters.astype(np.int32)}

    def _compute_clusters_log_prior(self) -> float:
        return compute_partition_log_prior(np.bincount(self.clusters), self.hyperparameters["tau"])

    def _group_by_cluster(self, offsets: np.ndarray) -> Grouping:
        return Grouping(self.clusters, self.n_clusters, offsets)

    def _sample_clusters(self, documents: Groups, concentration: float) -> None:
        if self._are_clusters_fixed:
            return
        beta, tau, split_merges = self.topics.beta, self.hyperparameters["tau"], self.model.split_merges
        self.clusters = sample_cluster_assignments(
            documents, self.clusters, beta, concentration, tau, split_merges, self.rng
        )
        self._sample_concentration("tau", self.n_clusters, len(self.clusters))
