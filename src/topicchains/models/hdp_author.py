"""HDPauthor (Yang and Hsu 2016). Authors have topic proportions psi, and documents have author shares pi."""

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.kernels.authors import sample_table_authors
from topicchains.kernels.distributions import Groups, MixtureWeights, TopicDistributions
from topicchains.kernels.hyperparameters import RisingFactorials
from topicchains.kernels.random import sample_dirichlet_rows
from topicchains.kernels.simd import round_up_to_simd_width
from topicchains.models.arrays import offsets_to_lengths
from topicchains.models.authorships import Authorships
from topicchains.models.distributions import compute_posterior_mean, make_single_links, mix_distributions
from topicchains.models.franchise import make_factorials
from topicchains.models.grouping import Grouping
from topicchains.models.log_prior import compute_topics_log_prior
from topicchains.models.specs import HDP
from topicchains.models.three_level import ThreeLevelChain, tables_to_state
from topicchains.models.topic_state import State


class HDPAuthorChain(ThreeLevelChain):
    def __init__(self, model: HDP, corpus: Corpus, state: State) -> None:
        super().__init__(model, corpus, state)
        self.authorships, self.pi = Authorships(corpus), state["pi"].copy()

    def get_state(self) -> State:
        return super().get_state() | {"pi": self.pi.copy()}

    @classmethod
    def _create_initial_state(cls, model: HDP, corpus: Corpus, generator: np.random.Generator) -> State:
        """Each token starts at a table of its own, with any of its document's authors."""
        state, pairs = super()._create_initial_state(model, corpus, generator), Authorships(corpus)
        authorships = pairs.sample_uniform(corpus, generator)
        tables = tables_to_state(pairs.group_by_author(authorships, state["assignments"]))
        return state | tables | {"pi": pairs.equal_shares, "token_authorships": authorships}

    def get_vectors(self) -> dict[str, np.ndarray]:
        return {"author_shares": self.pi[self.authorships.is_named]}

    def _sample_shares(self, counts: np.ndarray) -> None:
        """Sample epsilon with pi integrated out, then pi ~ Dirichlet(epsilon + each authorship's count)."""
        pairs = self.authorships
        if "epsilon" in self.priors:
            totals = np.add.reduceat(counts, pairs.offsets[:-1])
            span = totals.max() + 1
            _, keys, multiplicities = make_factorials(pairs.sizes * span + totals)
            documents = RisingFactorials((keys // span).astype(np.float64), keys % span, multiplicities)
            self._sample_hyperparameter("epsilon", 0, documents, make_factorials(counts))
        self.pi = counts + self.hyperparameters["epsilon"]
        sample_dirichlet_rows(self.pi, pairs.offsets, self.rng)

    def _compute_reported_means(self) -> TopicDistributions:
        return self.authorships.append_author_rows(
            self._compute_document_means(), self._compute_group_means()
        )


class Mixture1Chain(HDPAuthorChain):
    """A document is one restaurant, DP(alpha, sum of pi * psi), and each table has an author (Eq. 3)."""

    def _sweep(self) -> None:
        psi, pairs, topics = self._sample_psi(), self.authorships, self.topics
        tables = self._sample_documents(self._make_prior(psi, pairs.link_documents(self.pi)))
        authorships = np.empty(len(tables.topics), np.int32)
        prior = self._make_prior(psi, make_single_links(pairs.authors, self.pi))
        rows = pairs.allocate_rows(round_up_to_simd_width(topics.extent))
        sample_table_authors(tables, pairs.offsets, prior, rows.shape[1], rows, authorships, self.rng)
        self._sample_shares(pairs.count_uses(authorships))
        self._sample_upper_levels(pairs.group_by_author(authorships, tables.topics))

    def _compute_prior_means(self) -> TopicDistributions:
        return mix_distributions(self._compute_group_means(), self.authorships.link_documents(self.pi))

    def _compute_log_prior(self) -> float:
        return compute_topics_log_prior(
            self.documents, self._compute_prior_means(), self.hyperparameters["alpha"]
        )

    def _compute_document_means(self) -> TopicDistributions:
        return compute_posterior_mean(
            self._compute_prior_means(), self.hyperparameters["alpha"], self.documents
        )


class Mixture2Chain(HDPAuthorChain):
    """Each authorship is a restaurant, DP(alpha, psi), and each token has an author (Eq. 4)."""

    def __init__(self, model: HDP, corpus: Corpus, state: State) -> None:
        super().__init__(model, corpus, state)
        self.token_authorships = state["token_authorships"].copy()

    def get_state(self) -> State:
        return super().get_state() | {"token_authorships": self.token_authorships.copy()}

    def _sweep(self) -> None:
        pairs, topics = self.authorships, self.topics
        prior = self._make_prior(self._sample_psi(), make_single_links(pairs.authors, 1.0))
        alpha, epsilon = self.hyperparameters["alpha"], self.hyperparameters["epsilon"]
        authors = pairs.make_sampler_state(topics, self.token_authorships, alpha, epsilon)
        self.sampler.sample_tokens(self.documents, prior, alpha, authors=authors)
        by_authorship = Grouping(self.token_authorships, len(pairs))
        restaurants = by_authorship.group_topics(topics.assignments)
        if self._is_table_move_due:
            self.sampler.sample_table_topics(restaurants, prior, tokens=by_authorship.permute(topics.tokens))
            by_authorship.unpermute(restaurants.topics, topics.assignments)
        tables = self._sample_tables("alpha", restaurants, prior)
        self._sample_shares(offsets_to_lengths(restaurants.offsets))
        by_author = Grouping(pairs.authors, pairs.n_authors, tables.offsets)
        self._sample_upper_levels(by_author.group_topics(tables.topics))

    @property
    def restaurants(self) -> Groups:
        return Grouping(self.token_authorships, len(self.authorships)).group_topics(self.topics.assignments)

    def _compute_prior_means(self) -> TopicDistributions:
        return mix_distributions(
            self._compute_group_means(), make_single_links(self.authorships.authors, 1.0)
        )

    def _compute_log_prior(self) -> float:
        restaurants, alpha = self.restaurants, self.hyperparameters["alpha"]
        counts = offsets_to_lengths(restaurants.offsets)
        authors = float(counts[counts > 0] @ np.log(self.pi[counts > 0]))
        return compute_topics_log_prior(restaurants, self._compute_prior_means(), alpha) + authors

    def _compute_document_means(self) -> TopicDistributions:
        pairs, epsilon = self.authorships, self.hyperparameters["epsilon"]
        restaurants, prior_means = self.restaurants, self._compute_prior_means()
        totals = pairs.repeat_per_author(self.lengths + pairs.sizes * epsilon)
        shares = (offsets_to_lengths(restaurants.offsets) + epsilon) / totals
        distributions = compute_posterior_mean(prior_means, self.hyperparameters["alpha"], restaurants)
        return mix_distributions(distributions, MixtureWeights(pairs.offsets, np.arange(len(pairs)), shares))
