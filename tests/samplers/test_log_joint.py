"""`log_joint` against the product of sequential predictive probabilities."""

from collections import Counter, defaultdict
from math import log

import numpy as np
import pytest
from samplers.golden import MODELS, make_golden_corpus

from topicchains.models import log_prior
from topicchains.models.registry import resume_chain, start_chain


def compute_sequence_log_probability(labels, concentration):
    counts, total = Counter(), 0.0
    for index, label in enumerate(labels):
        total += log((counts[label] or concentration) / (index + concentration))
        counts[label] += 1
    return total


def compute_expected_log_prior(chain, corpus):
    model, values, state = chain.model, chain.hyperparameters, chain.get_state()
    beta, alpha = state["beta"], values["alpha"] * getattr(model, "topics", 1)
    if model.name == "dp":
        return compute_sequence_log_probability(state["assignments"], alpha)
    total = compute_sequence_log_probability(state["clusters"], values["tau"]) if model.clustered else 0.0
    if "table_topics" in state:
        tables = np.split(state["table_topics"], state["table_offsets"][1:-1])
        psi = np.array([np.bincount(row, minlength=len(beta)) + values["eta"] * beta for row in tables])
        psi /= psi.sum(axis=1, keepdims=True)
    seated = defaultdict(Counter)
    documents = np.repeat(np.arange(corpus.n_documents), np.diff(corpus.offsets))
    for index, (document, topic) in enumerate(zip(documents, state["assignments"], strict=True)):
        restaurant, mean = document, beta[topic]
        if model.authored:
            pairs, authors = range(*chain.authorships.offsets[document:][:2]), chain.authorships.authors
        match model.name, getattr(model, "mixture", None):
            case "chdp", _:
                restaurant = state["clusters"][document]
            case "multilevel-hdp", _:
                mean = psi[state["clusters"][document], topic]
            case "author-topic", _:
                restaurant = authors[state["token_authorships"][index]]
                total -= log(len(pairs))
            case "hdp-author", 1:
                mean = sum(state["pi"][pair] * psi[authors[pair], topic] for pair in pairs)
            case "hdp-author", 2:
                restaurant = state["token_authorships"][index]
                mean = psi[authors[restaurant], topic]
                total += log(state["pi"][restaurant])
        total += log((seated[restaurant][topic] + alpha * mean) / (seated[restaurant].total() + alpha))
        seated[restaurant][topic] += 1
    return total


@pytest.mark.parametrize("chunk_tokens", [100, log_prior.CHUNK_TOKENS])
@pytest.mark.parametrize("name", MODELS)
def test_log_joint_matches_sequential_computation(name, chunk_tokens, monkeypatch):
    monkeypatch.setattr(log_prior, "CHUNK_TOKENS", chunk_tokens)
    corpus = make_golden_corpus()
    chain = start_chain(MODELS[name], corpus, np.random.SeedSequence(3))
    for _ in range(16):
        chain.sweep()
    rng, scalars = chain.rng.copy(), chain.get_scalars()
    expected = scalars["log_likelihood"] + compute_expected_log_prior(chain, corpus)
    assert scalars["log_joint"] == pytest.approx(expected, rel=1e-9)
    assert (chain.rng == rng).all()
    assert resume_chain(chain.model, corpus, chain.get_state()).get_scalars() == scalars
