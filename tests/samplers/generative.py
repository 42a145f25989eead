"""The models' generative processes as nested Chinese restaurants, sharing no code with the samplers.

A process calls a `choose` function for each random decision. Choosing at random simulates a corpus;
trying every choice enumerates the prior.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from math import lgamma

import numpy as np

import topicchains as tc

# Replacements for select_sparse_words.
LAYOUTS = {
    "dense": lambda n_topics, frequencies, words=None: frequencies < 0,
    "mixed": lambda n_topics, frequencies, words=None: np.arange(len(frequencies)) != 1,
}


class GenerativeProcess:
    def __init__(self, model, values, authors, choose):
        self.model, self.values, self.authors, self.choose = model, values, authors, choose
        self.customers = defaultdict(Counter)
        self.clusters = []

    def seat_customer(self, restaurant, concentration, sample_parent):
        seated = self.customers[restaurant]
        dish = self.choose({**seated, None: concentration})
        dish = sample_parent() if dish is None else dish
        seated[dish] += 1
        return dish

    def seat_top_level(self, restaurant, concentration):
        return self.seat_customer(restaurant, concentration, lambda: len(self.customers[restaurant]))

    def sample_corpus_topic(self):
        if not isinstance(self.model, tc.LDA):
            return self.seat_top_level("corpus", self.values["gamma"])
        counts = self.customers["corpus"]
        is_learned = "alpha" in self.model.priors  # a learned alpha's shares are Dirichlet(1)
        weights = {topic: 1 + is_learned * n for topic, n in counts.items()}
        topic = self.choose(weights | {len(counts): self.model.topics - len(counts)})
        counts[topic] += 1
        return topic

    def sample_group_topic(self, group):
        return self.seat_customer(("group", group), self.values["eta"], self.sample_corpus_topic)

    def sample_author(self, d):
        counts = self.customers["shares", d]
        if self.model.name == "author-topic":
            author = self.choose(dict.fromkeys(self.authors[d], 1))
        else:
            author = self.choose({a: counts[a] + self.values["epsilon"] for a in self.authors[d]})
        counts[author] += 1
        return author

    def begin_document(self):
        if self.model.clustered:
            self.clusters.append(self.seat_top_level("clusters", self.values["tau"]))

    def sample_token_topic(self, d):
        alpha = self.values["alpha"] * getattr(self.model, "topics", 1)
        match self.model.name, getattr(self.model, "mixture", None):
            case "dp", _:
                return self.seat_top_level("corpus", alpha)
            case "lda" | "hdp", _:
                return self.seat_customer(d, alpha, self.sample_corpus_topic)
            case "chdp", _:
                return self.seat_customer(self.clusters[d], alpha, self.sample_corpus_topic)
            case "multilevel-hdp", _:
                return self.seat_customer(d, alpha, lambda: self.sample_group_topic(self.clusters[d]))
            case "author-topic", _:
                return self.seat_customer(("author", self.sample_author(d)), alpha, self.sample_corpus_topic)
            case "hdp-author", 1:
                return self.seat_customer(d, alpha, lambda: self.sample_group_topic(self.sample_author(d)))
            case "hdp-author", 2:
                author = self.sample_author(d)
                return self.seat_customer((d, author), alpha, lambda: self.sample_group_topic(author))

    def generate(self, lengths):
        self.topics = []
        for d, length in enumerate(lengths):
            self.begin_document()
            self.topics += [self.sample_token_topic(d) for _ in range(length)]
        return self

    def compute_expected_shares(self):
        epsilon = self.values.get("epsilon", 0)
        counts = [
            [self.customers["shares", d][a] + epsilon for a in names] for d, names in enumerate(self.authors)
        ]
        return [n / sum(row) for row in counts for n in row] if self.model.authored else []


def enumerate_latent_states(model, lengths, authors):
    """Yield (completed process, prior probability) for every sequence of choices."""
    pending = [()]
    while pending:
        path, taken, probability = pending.pop(), [], [1.0]

        def choose(weights, path=path, taken=taken, probability=probability):
            options = [option for option, weight in weights.items() if weight > 0]
            if len(taken) < len(path):
                taken.append(path[len(taken)])
            else:
                pending.extend((*taken, i) for i in range(1, len(options)))
                taken.append(0)
            probability[0] *= weights[options[taken[-1]]] / sum(weights.values())
            return options[taken[-1]]

        yield GenerativeProcess(model, vars(model), authors, choose).generate(lengths), probability[0]


def compute_log_likelihood(words, topics, n_words, smoothing):
    cells, totals = Counter(zip(words, topics, strict=True)).values(), Counter(topics).values()
    return sum(lgamma(smoothing + n) - lgamma(smoothing) for n in cells) - sum(
        lgamma(n_words * smoothing + n) - lgamma(n_words * smoothing) for n in totals
    )


def sample_words(topics, n_words, smoothing, rng):
    topics, words = np.asarray(topics), np.empty(len(topics), np.int32)
    for topic in np.unique(topics):
        members = np.flatnonzero(topics == topic)
        words[members] = rng.choice(n_words, len(members), p=rng.dirichlet(np.full(n_words, smoothing)))
    return words


def simulate_corpus(model, lengths, authors, n_words, rng):
    """Return a corpus and its latent state, with learned hyperparameters sampled from their priors."""

    def choose(weights):
        target = rng.random() * sum(weights.values())
        for option, weight in weights.items():
            target -= weight
            if target < 0:
                return option

    values = vars(model) | {
        name: rng.gamma(prior.shape, 1 / prior.rate) for name, prior in model.priors.items()
    }
    latent = GenerativeProcess(model, values, authors, choose).generate(lengths)
    return make_corpus(
        sample_words(latent.topics, n_words, values["smoothing"], rng), lengths, authors, n_words
    ), latent


def make_corpus(words, lengths, authors, n_words):
    """Word w has id w, and every word is in the vocabulary whether or not it occurs."""
    vocabulary = [f"w{w}" for w in range(n_words)]
    template = tc.Corpus.from_tokens([["w0"] * length for length in lengths], authors=authors)
    return replace(template, words=np.asarray(words, np.int32), vocabulary=vocabulary, spellings=vocabulary)


def make_clustered_corpus(n_clusters, per_cluster, length, n_topics, eta, alpha, n_words):
    rng = np.random.default_rng(0)
    beta, topics = rng.dirichlet(np.ones(n_topics)), []
    for _ in range(n_clusters):
        psi = rng.dirichlet(eta * beta)
        for _ in range(per_cluster):
            topics.extend(rng.choice(n_topics, length, p=rng.dirichlet(alpha * psi + 1e-9)))
    labels = np.repeat(np.arange(n_clusters), per_cluster)
    return make_corpus(
        sample_words(topics, n_words, 0.02, rng), [length] * len(labels), None, n_words
    ), labels


def compute_z_scores(draws, expected, n_batches=50):
    """Return each column mean's absolute error in units of its batch-means standard error."""
    means = np.array([batch.mean(axis=0) for batch in np.array_split(np.asarray(draws, float), n_batches)])
    standard_error = np.maximum(means.std(axis=0, ddof=1) / n_batches**0.5, 5 / len(draws))
    return np.abs(means.mean(axis=0) - expected) / standard_error
