"""Corpora with known effects, and with none. The benchmarks use them too."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import topicchains as tc

TRUE_EFFECTS = np.array([0.12, -0.12, 0.08, -0.08, 0.0])
N_TOPICS, N_WORDS = len(TRUE_EFFECTS), 300
DOCUMENT_CONCENTRATION, AUTHOR_CONCENTRATION = 2.5, 15


class Scenario(NamedTuple):
    document_count: int
    token_count: int  # per document
    author_count: int = 0  # 0 for independent documents
    word_concentration: float = 0.1  # the higher, the more words the topics share


SCENARIOS = {
    "short": Scenario(1000, 15),
    "long": Scenario(200, 200),
    "short, overlapping topics": Scenario(1000, 25, word_concentration=0.3),
    "20 authors": Scenario(400, 50, author_count=20),
}


class Simulation(NamedTuple):
    documents: list[list[str]]
    metadata: pd.DataFrame  # `treated` (0 or 1) and `author`
    topic_word: np.ndarray

    def match_topics(self, topic_word: np.ndarray, vocabulary: list[str]) -> np.ndarray:
        """Return the fitted topic that corresponds to each true topic."""
        true_topics = self.topic_word[:, [int(word[1:]) for word in vocabulary]]
        return linear_sum_assignment(np.sqrt(true_topics) @ np.sqrt(topic_word.T), maximize=True)[1]


def draw_documents(rng: np.random.Generator, probabilities: np.ndarray, length: int) -> list[list[str]]:
    words = np.array([f"w{index}" for index in range(probabilities.shape[1])])
    return [rng.choice(words, length, p=row).tolist() for row in probabilities]


def simulate_effects(scenario: Scenario, seed: int) -> Simulation:
    """Treat every second author, which adds `TRUE_EFFECTS` to their expected topic proportions."""
    rng = np.random.default_rng(seed)
    topic_word = rng.dirichlet(np.full(N_WORDS, scenario.word_concentration), N_TOPICS)
    author_count = scenario.author_count or scenario.document_count
    means = 1 / N_TOPICS + np.outer(np.arange(author_count) % 2 - 0.5, TRUE_EFFECTS)
    if scenario.author_count:
        means = np.array([rng.dirichlet(AUTHOR_CONCENTRATION * mean) for mean in means])
    authors = np.arange(scenario.document_count) % author_count
    proportions = np.array([rng.dirichlet(DOCUMENT_CONCENTRATION * mean) for mean in means[authors]])
    documents = draw_documents(rng, proportions @ topic_word, scenario.token_count)
    return Simulation(documents, pd.DataFrame({"treated": authors % 2, "author": authors}), topic_word)


def fit_quickly(corpus: tc.Corpus, model: Any, seed: int = 1, sweeps: int = 300) -> tc.Fit:
    return tc.fit(corpus, model, chains=2, sweeps=sweeps, seed=seed, cores=1, progress=False)


def replace_metadata(corpus: tc.Corpus, columns: Any) -> tc.Corpus:
    metadata = {name: list(map(str, values)) for name, values in columns.items()}
    return replace(corpus, metadata=dict(corpus.metadata) | metadata)


def fit_simulation(simulation: Simulation, model: Any = None) -> tc.Fit:
    """Fit LDA with the true number of topics, or else pool `model` to that number."""
    corpus = replace_metadata(tc.Corpus.from_tokens(simulation.documents), simulation.metadata)
    fit = fit_quickly(corpus, model or tc.LDA(topics=N_TOPICS))
    return fit if model is None else tc.pool_fits([fit], n_topics=N_TOPICS)


def estimate_treatment(simulation: Simulation, fit: tc.Fit, **options: Any) -> np.ndarray:
    """Return each true topic's estimate, low and high; shape (N_TOPICS, 3)."""
    table = tc.estimate_effects(fit, "treated", "author", **options).table.query("term == 'treated'")
    return table[["estimate", "low", "high"]].to_numpy()[
        simulation.match_topics(fit.topic_word, fit.vocabulary)
    ]


def score_intervals(results: list[np.ndarray]) -> dict[str, float]:
    """Return the coverage, the mean width, and the slope of the estimates on `TRUE_EFFECTS`."""
    estimates, lows, highs = np.array(results).transpose(2, 0, 1)
    return {
        "coverage": np.mean((lows <= TRUE_EFFECTS) & (highs >= TRUE_EFFECTS)),
        "width": np.mean(highs - lows),
        "slope": estimates.mean(axis=0) @ TRUE_EFFECTS / (TRUE_EFFECTS @ TRUE_EFFECTS),
    }


def fit_passages(source_count: int, is_balanced: bool, seed: int = 0) -> tc.Fit:
    """Fit ten topics to texts that differ in their proportions, cut into passages of 30 words."""
    rng = np.random.default_rng(seed)
    topic_word, texts = rng.dirichlet(np.full(N_WORDS, 0.05), 10), []
    mean_size = max(600 // source_count, 4)
    for size in np.ceil(
        mean_size * rng.lognormal(-0.3 * (not is_balanced), 0.8 * (not is_balanced), source_count)
    ):
        proportions = rng.dirichlet(3 * rng.dirichlet(np.full(10, 3.0)), int(size))
        passages = draw_documents(rng, proportions @ topic_word, 30)
        texts.append(" ".join(word for passage in passages for word in passage))
    return fit_quickly(tc.Corpus.read(texts, passage_words=30), tc.LDA(topics=10), sweeps=100)


def relabel_fit(fit: tc.Fit, columns: Any) -> tc.Fit:
    """Return `fit` with other metadata, without sampling again."""
    return tc.Fit(fit._file, fit._chain, replace_metadata(fit.corpus, columns))


def compute_null_p_values(fit: tc.Fit, formula: str, labeling_count: int, **options: Any) -> np.ndarray:
    """Test the formula's last term for random labels of whole sources; shape (labeling_count, n_topics).

    The columns are `half`, `third` and `time`.
    """
    rng, sources = np.random.default_rng(0), pd.factorize(np.array(fit.corpus.metadata["source"]))[0]
    p_values = []
    for _ in range(labeling_count):
        half, third, time = (rng.permutation(sources.max() + 1)[sources] for _ in range(3))
        labeled = relabel_fit(fit, {"half": half % 2, "third": third % 3, "time": time})
        p_values.append(tc.estimate_effects(labeled, formula, **options).tests["p_value"][-fit.n_topics :])
    return np.array(p_values)
