"""Exactness on corpora that fill every lane: LANES documents with no word or author twice in a block."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from samplers.faults import inject_token_kernel_fault
from samplers.generative import (
    LAYOUTS,
    compute_log_likelihood,
    compute_z_scores,
    enumerate_latent_states,
    make_corpus,
)
from samplers.test_exactness import MAX_Z_SCORE, SWEEPS, compute_partition_features
from scipy.special import gammaln

import topicchains as tc
from topicchains.kernels.simd import LANES
from topicchains.models import topic_state
from topicchains.models.registry import start_chain

N_WORDS = 40  # unused words raise the acceptance rate of full blocks
AUTHORS = [[f"a{d}", f"b{d}"] for d in range(LANES)]
# Two tokens per document. Each word occurs once as a first token and once as a second.
PAIRED_WORDS = np.column_stack([np.arange(LANES), [0, 2, 1, 4, 5, 6, 7, 3]]).ravel()
LDA = tc.LDA(2, alpha=0.3, smoothing=0.2)
SHARED = {"alpha": 1.0, "gamma": 2.0, "smoothing": 0.3, "initial_topics": 2}


def compute_max_z_score(model, words, expected):
    corpus = make_corpus(words, [len(words) // LANES] * LANES, AUTHORS, N_WORDS)
    chain, draws = start_chain(model, corpus, np.random.SeedSequence(1)), []
    for _ in range(200 + SWEEPS):
        chain.sweep()
        draws.append(chain.topics.assignments.copy())
    return compute_z_scores(compute_partition_features(draws[200:]), expected).max()


@cache
def enumerate_two_topic_posterior(model):
    """Return the expected features of PAIRED_WORDS' topics, over all 2**16 assignments."""
    topics = np.array(list(product(range(2), repeat=2 * LANES)))
    p_same = (model.alpha + 1) / (2 * model.alpha + 1)  # that a document's two tokens share a topic
    if model.authored:
        p_same = (p_same + 1 / 2) / 2  # the tokens have different authors half of the time
    log_weights = np.log(np.where(topics[:, ::2] == topics[:, 1::2], p_same, 1 - p_same)).sum(axis=1)
    for topic in range(2):
        counts = (topics == topic) @ np.eye(LANES)[PAIRED_WORDS]
        log_weights += gammaln(counts + model.smoothing).sum(axis=1)
        log_weights -= gammaln(counts.sum(axis=1) + N_WORDS * model.smoothing)
    return np.average(
        compute_partition_features(topics), axis=0, weights=np.exp(log_weights - log_weights.max())
    )


@cache
def enumerate_single_token_posterior():
    """With one token per document and no shared author, every HDP variant below has this posterior."""
    latents, priors = zip(*enumerate_latent_states(tc.HDP(**SHARED), [1] * LANES, AUTHORS), strict=True)
    topics = [latent.topics for latent in latents]
    log_likelihoods = [
        compute_log_likelihood(range(LANES), row, N_WORDS, SHARED["smoothing"]) for row in topics
    ]
    return np.average(compute_partition_features(topics), axis=0, weights=np.exp(log_likelihoods) * priors)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("model", [LDA, tc.AuthorTopic(**vars(LDA))], ids=lambda model: model.name)
def test_full_blocks_match_the_posterior(model, layout, monkeypatch):
    monkeypatch.setattr(topic_state, "select_sparse_words", LAYOUTS[layout])
    assert compute_max_z_score(model, PAIRED_WORDS, enumerate_two_topic_posterior(model)) < MAX_Z_SCORE


@pytest.mark.parametrize(
    "model",
    [tc.HDP(**SHARED), tc.HDPAuthor(**SHARED, eta=1, epsilon=1, mixture=2)],
    ids=lambda model: model.name,
)
def test_full_blocks_create_topics_with_posterior_probability(model):
    assert compute_max_z_score(model, np.arange(LANES), enumerate_single_token_posterior()) < MAX_Z_SCORE


def test_fault_in_the_last_lane_is_detected(tmp_path, monkeypatch):
    """The last draw of a full block takes the previous draw's column."""
    call = "select_columns(lanes.queue, get_pointer(indices, NEW))"
    fault = f"{call}; indices[NEW + LANES - 1] = indices[NEW + LANES - 2]"
    inject_token_kernel_fault(call, fault, tmp_path, monkeypatch)
    assert compute_max_z_score(LDA, PAIRED_WORDS, enumerate_two_topic_posterior(LDA)) > 2 * MAX_Z_SCORE
