"""The base class of the chains with groups (clusters or authors) between the corpus and its documents."""

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.kernels.distributions import Groups, MixtureWeights, SparseMeasures, TopicDistributions
from topicchains.kernels.psi import OUT_OF_SLOTS, SUCCESS, sample_psi
from topicchains.models.distributions import allocate_measures, count_topics
from topicchains.models.hdp import HDPChain
from topicchains.models.specs import HDP
from topicchains.models.topic_state import State


def tables_to_state(tables: Groups) -> State:
    return {"table_offsets": tables.offsets.copy(), "table_topics": tables.topics.copy()}


class ThreeLevelChain(HDPChain):
    """Each group has topic proportions psi ~ DP(eta, beta), whose customers are documents' tables.

    The state holds those tables, by group. Psi is sampled from them as a sweep starts, and discarded once
    the documents are seated, because clusters, eta and beta are sampled with psi integrated out.
    """

    def __init__(self, model: HDP, corpus: Corpus, state: State) -> None:
        super().__init__(model, corpus, state)
        self.table_offsets, self.table_topics = state["table_offsets"].copy(), state["table_topics"].copy()
        self._psi_capacity = 1024

    def get_state(self) -> State:
        return super().get_state() | tables_to_state(Groups(self.table_offsets, self.table_topics))

    @property
    def tables(self) -> Groups:
        return Groups(self.table_offsets, self.table_topics.astype(self.topics.assignments.dtype, copy=False))

    def _sample_psi(self) -> SparseMeasures:
        topics, rng, beta = self.topics, self.rng.copy(), self.topics.beta.copy()
        eta, gamma = self.hyperparameters["eta"], self.hyperparameters["gamma"]
        while True:
            counts = count_topics(self.tables, topics.n_slots)
            psi = allocate_measures(counts.offsets, self._psi_capacity, counts.topics.dtype)
            status = sample_psi(counts, topics.beta, topics.word_counts.totals, eta, gamma, psi, self.rng)
            if status == SUCCESS:
                return psi
            self.rng[:], topics.beta[: len(beta)], topics.beta[len(beta) :] = rng, beta, 0
            if status == OUT_OF_SLOTS:
                topics.grow_capacity()
            else:
                self._psi_capacity *= 2

    def _make_prior(self, psi: SparseMeasures, shares: MixtureWeights) -> TopicDistributions:
        """Return, for each restaurant, alpha times its mixture of groups' psi."""
        links = shares._replace(weights=self.hyperparameters["alpha"] * shares.weights)
        return TopicDistributions(self.topics.beta, np.zeros(1), links, psi)

    def _sample_documents(self, prior: TopicDistributions) -> Groups:
        """Sample tokens' topics, and periodically tables'; return the documents' tables."""
        self.sampler.sample_tokens(self.documents, prior, self.hyperparameters["alpha"])
        if self._is_table_move_due:
            self.sampler.sample_table_topics(self.documents, prior)
        return self._sample_tables("alpha", self.documents, prior)

    def _sample_upper_levels(self, tables_by_group: Groups) -> None:
        self.table_offsets, self.table_topics = tables_by_group
        self._sample_beta(self._sample_tables("eta", tables_by_group))

    def _renumber_topics(self, new_slots: np.ndarray) -> None:
        self.table_topics = new_slots[self.table_topics]

    def _compute_group_means(self) -> TopicDistributions:
        return self.topics.compute_means(self.hyperparameters["eta"], self.tables)
