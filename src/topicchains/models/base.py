"""The interface of a running Markov chain, and the steps that all chains share."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.corpus.ragged import lengths_to_offsets
from topicchains.kernels.distributions import Groups, MixtureWeights, TopicDistributions
from topicchains.kernels.hyperparameters import RisingFactorials, compute_log_product
from topicchains.models.arrays import offsets_to_lengths
from topicchains.models.distributions import mix_distributions
from topicchains.models.estimate import Estimate
from topicchains.models.franchise import NO_FACTORIALS, make_factorials, sample_hyperparameter
from topicchains.models.passages import count_passages, split_into_passages
from topicchains.models.priors import MAX_HYPERPARAMETER, MIN_HYPERPARAMETER, Gamma
from topicchains.models.token_sampler import TokenSampler
from topicchains.models.topic_state import State, TopicState, select_topic_dtype

# Words leave most of their random initial topics within a few sweeps, hence the early compactions.
COMPACTION_INTERVAL, EARLY_COMPACTION_SWEEPS = 32, (8, 16)
# Random topics imply heavy smoothing, under which most would vanish, and more in some chains than in others.
INITIAL_SMOOTHING, SMOOTHING_FIXED_SWEEPS = 0.05, 8


def sample_initial_topics(corpus: Corpus, generator: np.random.Generator, first: int, n_topics: int) -> State:
    """Assign tokens uniformly to `n_topics` slots from `first` on, with a uniform beta."""
    end = first + n_topics
    assignments = generator.integers(first, end, corpus.n_tokens, dtype=select_topic_dtype(end))
    return {"assignments": assignments, "beta": np.full(end, 1 / end)}


class Chain(ABC):
    """One Markov chain. Only `sweep` changes it or consumes its random numbers.

    A model implements the abstract methods. If it has arrays of its own, it reads them from `state` in
    `__init__` and adds them in `get_state`; those keys are part of the stored format.

    Parameters
    ----------
    model : Model
    corpus : Corpus
    state : dict of str to ndarray
        As returned by `get_state`.
    """

    nonparametric: ClassVar[bool] = True

    def __init__(self, model: Any, corpus: Corpus, state: State) -> None:
        self.model, self.priors = model, model.priors
        # To the sampler each passage is a document.
        self.offsets = split_into_passages(corpus.offsets, model.passage_length)
        self._passage_counts = count_passages(corpus.offsets, model.passage_length)
        self.lengths = offsets_to_lengths(self.offsets)
        self.sweeps, self.rng = int(state["sweeps"]), state["rng"].copy()
        fixed = {name: value for name, value in vars(model).items() if isinstance(value, float)}
        self.hyperparameters = fixed | {name: float(state[name]) for name in self.priors}
        self.topics = TopicState(corpus, state, self.hyperparameters["smoothing"])
        self.sampler = TokenSampler(self.topics, self.rng)

    @classmethod
    def start(cls, model: Any, corpus: Corpus, seed: np.random.SeedSequence) -> Self:
        """Return a chain in its initial state."""
        generator = np.random.Generator(np.random.SFC64(seed))
        state = cls._create_initial_state(model, corpus, generator)
        state |= {name: np.array(_get_initial_value(name, prior)) for name, prior in model.priors.items()}
        rng = generator.bit_generator.state["state"]["state"]
        return cls(model, corpus, {"sweeps": np.array(0), "rng": rng, **state})

    def sweep(self) -> None:
        """Update every latent variable and learned hyperparameter once."""
        self.sweeps += 1
        self._sweep()
        if self.sweeps % COMPACTION_INTERVAL == 0 or self.sweeps in EARLY_COMPACTION_SWEEPS:
            if self.nonparametric and (new_slots := self.topics.compact_slots()) is not None:
                self._renumber_topics(new_slots)
            self.topics.update_layout()
        if "smoothing" in self.priors and self.sweeps > SMOOTHING_FIXED_SWEEPS:
            numerator, denominator = self.topics.compute_likelihood_factors()
            self._sample_hyperparameter("smoothing", 0, denominator, numerator)
            self.topics.set_smoothing(self.hyperparameters["smoothing"])

    def get_scalars(self) -> dict[str, float]:
        """Return the label-free quantities: log_likelihood, log_joint, counts, learned hyperparameters."""
        factors = self.topics.compute_likelihood_factors()
        numerator, denominator = (compute_log_product(part, self.topics.smoothing) for part in factors)
        learned = {name: self.hyperparameters[name] for name in self.priors}
        return {
            "log_likelihood": numerator - denominator,
            "log_joint": numerator - denominator + self._compute_log_prior(),
            "n_topics": self.topics.n_occupied,
            **learned,
        }

    def get_vectors(self) -> dict[str, np.ndarray]:
        """Return `clusters`, shape (documents,), or `author_shares`, aligned with `corpus.authors`."""
        return {}

    def predict(self, words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Return the probability of held-out tokens of the corpus's documents, given this state.

        Parameters
        ----------
        words : ndarray of shape (held-out tokens,)
        offsets : ndarray of shape (documents + 1,)

        Returns
        -------
        ndarray of shape (held-out tokens,)
        """
        return self.topics.predict(words, offsets, self._average_passages(self._compute_document_means()))

    def get_state(self) -> State:
        """Return the arrays from which a new chain continues with identical draws. Some are 0-d or empty.

        `assignments` is not copied, to save memory, so use the state before the next sweep.
        """
        learned = {name: np.array(self.hyperparameters[name]) for name in self.priors}
        return {"sweeps": np.array(self.sweeps), "rng": self.rng.copy(), **self.topics.get_state(), **learned}

    def compute_estimate(self) -> Estimate:
        """Return the posterior means given this state."""
        totals, means = self.topics.word_counts.totals, self._average_passages(self._compute_reported_means())
        n_topics = self.topics.n_occupied if self.nonparametric else self.model.topics
        by_size = np.argsort(-totals, kind="stable")[:n_topics]
        ranks = np.zeros(len(totals), self.topics.assignments.dtype)
        ranks[by_size] = np.arange(n_topics)
        base = self._get_new_document_prior()[by_size]
        return Estimate(
            assignments=ranks[self.topics.assignments],
            smoothing=np.array(self.topics.smoothing),
            concentration=np.array(base.sum()),
            base=base / base.sum(),
            n_documents=np.array(len(self._passage_counts)),
            base_weights=means.scales * means.base[by_size].sum(),
            link_offsets=means.links.offsets,
            link_groups=means.links.targets,
            link_weights=means.links.weights,
            group_offsets=means.measures.offsets,
            group_topics=ranks[means.measures.topics].astype(np.int32),
            group_counts=means.measures.weights,
        )

    @property
    def documents(self) -> Groups:
        """The tokens' topics, grouped by document."""
        return Groups(self.offsets, self.topics.assignments)

    def _average_passages(self, means: TopicDistributions) -> TopicDistributions:
        """Replace the rows of each document's passages by their token-weighted mean."""
        if not self.model.passage_length:
            return means
        offsets, lengths = lengths_to_offsets(self._passage_counts), self.lengths.clip(1)
        weights = lengths / np.repeat(np.add.reduceat(lengths, offsets[:-1]), self._passage_counts)
        return mix_distributions(means, MixtureWeights(offsets, np.arange(len(lengths)), weights))

    def _sample_hyperparameter(
        self,
        name: str,
        n_tables: int,
        denominator: RisingFactorials,
        numerator: RisingFactorials = NO_FACTORIALS,
    ) -> None:
        values, prior = self.hyperparameters, self.priors[name]
        values[name] = sample_hyperparameter(values[name], prior, n_tables, denominator, numerator, self.rng)

    def _sample_concentration(self, name: str, n_tables: int, sizes: np.ndarray | int) -> None:
        """If it is learned, sample the concentration under which groups of `sizes` opened `n_tables`."""
        if name in self.priors:
            self._sample_hyperparameter(name, n_tables, make_factorials(sizes))

    @classmethod
    @abstractmethod
    def _create_initial_state(cls, model: Any, corpus: Corpus, generator: np.random.Generator) -> State:
        """Return `assignments`, `beta` and the model's own arrays."""

    @abstractmethod
    def _sweep(self) -> None:
        """Update everything but the smoothing."""

    @abstractmethod
    def _compute_log_prior(self) -> float:
        """Return the log probability of the tokens' topics, and of any clusters or tokens' authors."""

    @abstractmethod
    def _compute_document_means(self) -> TopicDistributions:
        """Return each document's posterior mean topic proportions."""

    def _renumber_topics(self, new_slots: np.ndarray) -> None:  # noqa: B027
        """Move the topics in the model's own arrays, if any, from slot k to `new_slots[k]`."""

    def _compute_reported_means(self) -> TopicDistributions:
        """Return the documents' mean topic proportions, followed by any authors'."""
        return self._compute_document_means()

    def _get_new_document_prior(self) -> np.ndarray:
        return self.hyperparameters["alpha"] * self.topics.beta


def _get_initial_value(name: str, prior: Gamma) -> float:
    maximum = INITIAL_SMOOTHING if name == "smoothing" else MAX_HYPERPARAMETER / 2
    return min(max(prior.shape / prior.rate, 2 * MIN_HYPERPARAMETER), maximum)
