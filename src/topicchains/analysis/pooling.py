"""Pool the sampled topics of several chains into consensus topics. See docs/consensus.md.

The states' tokens form a tensor of counts by sampled topic, passage and word. Its non-negative factorisation
by EM groups the sampled topics, and divides one that merges two themes by its tokens' passages and words.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack
from threadpoolctl import threadpool_limits

from topicchains.analysis.consensus_topics import MAX_FACTORIZED_TOPICS, ConsensusTopics
from topicchains.analysis.initial_topics import SpectralStart, find_recurring_factors
from topicchains.analysis.stability import REPRODUCIBLE_COSINE, match_topics, normalize_rows
from topicchains.analysis.structure import find_evident_topic_count, has_word_cooccurrence
from topicchains.errors import InputError
from topicchains.models.allocation import Factors, Passages, TokenAllocator
from topicchains.models.estimate import Estimate
from topicchains.sparse import count_pairs, count_row_values, divide_by_row_sums, find_row_argmax

# The numbers of topics to try for a nonparametric model, in order, and the tokens that each requires.
MIN_TOKENS_BY_COUNT = {60: 50_000_000, 45: 5_000_000, 30: 50_000, 20: 10_000, 15: 0}
MIN_WORDS_PER_TOPIC = 4
# More iterations let the topics drift from their common start along directions that the draws hardly decide.
WEIGHT_ITERATIONS, FACTOR_ITERATIONS = 2, 6
# A count is dropped if it is under both this share of its row's largest and this many tokens.
MIN_STORED_SHARE, MIN_STORED_TOKENS = 0.02, 0.5


class ChainStates(NamedTuple):
    """The stored states of a fit's chains."""

    estimates: Sequence[Estimate]  # each chain's last state
    read_snapshots: Callable[[int], list[np.ndarray]]  # a chain's earlier assignments after warmup


class _Allocation(NamedTuple):
    """One state's tokens by consensus topic, dense or sparse."""

    chain: int
    weights: csr_array  # (sampled topics, n_topics)
    counts: Factors


def pool_topics(
    passages: Passages, states: ChainStates, model_count: int | None, requested_count: int | None = None
) -> ConsensusTopics:
    """Compute the consensus topics, numbered by size.

    Parameters
    ----------
    passages : Passages
    states : ChainStates
    model_count : int or None
        The model's number of topics; None for a nonparametric model.
    requested_count : int, optional
        The default is `model_count`, or else the number that `_choose_factors` selects.
    """
    count = requested_count or model_count
    if count and count > MAX_FACTORIZED_TOPICS and count != model_count:
        raise InputError(
            f"the number of consensus topics must be at most {MAX_FACTORIZED_TOPICS}, not {count}"
        )
    last_states = [estimate.assignments for estimate in states.estimates]
    with threadpool_limits(1, "blas"):  # rounding must not depend on the number of cores
        if is_factorized := not count or count <= MAX_FACTORIZED_TOPICS:
            factors, weights, scores = _choose_factors(passages, last_states, count, count == model_count)
            allocations = _iter_factorized_states(passages, states, factors, weights)
        else:
            labels, scores = _match_chains(passages, states.estimates)
            allocations = _iter_matched_states(passages, states, labels)
        consensus = _average_states(allocations, states.estimates, scores)
        has_structure = has_word_cooccurrence(
            count_row_values(passages.words, passages.offsets, passages.n_words)
        )
    consensus = replace(
        consensus,
        reproducibility=scores * (has_structure & (consensus.sizes > 0)),
        is_factorized=is_factorized,
        requested_count=requested_count or 0,
        has_structure=has_structure,
    )
    order = np.argsort(-consensus.sizes, kind="stable")
    consensus = consensus.combine_topics(order[: count or np.count_nonzero(consensus.sizes), None].tolist())
    return (
        replace(consensus, prior=_complete_prior(consensus, states.estimates)) if model_count else consensus
    )


def _complete_prior(consensus: ConsensusTopics, estimates: Sequence[Estimate]) -> np.ndarray:
    """Keep a symmetric prior symmetric; otherwise give the empty sampled topics' prior to empty topics."""
    total = np.mean([each.concentration for each in estimates])
    if all(each.n_topics == consensus.n_topics and np.ptp(each.base) == 0 for each in estimates):
        return np.full(consensus.n_topics, total / consensus.n_topics)
    is_empty = consensus.sizes == 0
    return consensus.prior + is_empty * max(total - consensus.prior.sum(), 0) / max(is_empty.sum(), 1)


def iter_passage_counts(
    passages: Passages, states: ChainStates, consensus: ConsensusTopics
) -> Iterator[csr_array]:
    """Yield each pooled state's own tokens by passage and consensus topic, shape (n_passages, n_topics)."""
    if consensus.is_factorized:
        factors = Factors(consensus.passage_counts.toarray(), consensus.word_counts.toarray())
        allocator = TokenAllocator(passages, factors)
    index = 0
    for chain, estimate in enumerate(states.estimates):
        for state in (*states.read_snapshots(chain), estimate.assignments):
            weights, index = consensus.get_state_weights(index), index + 1
            if consensus.is_factorized:
                yield csr_array(allocator.allocate_state(state, weights.toarray())[1].passages)
            else:
                yield count_row_values(state, passages.offsets, weights.shape[0]) @ (weights > 0)


def _choose_factors(
    passages: Passages, states: list[np.ndarray], count: int | None, is_model_count: bool
) -> tuple[Factors, list[np.ndarray], np.ndarray]:
    """Factorise from the first start whose topics are reproducible on average, or else from the best."""
    best = None
    for start in _iter_starts(passages, states, count, is_model_count):
        factors, weights = _factorize_states(passages, states, start)
        scores = _predict_reproducibility(passages, states, start)
        mean_score = np.average(scores, weights=factors.words.sum(axis=0))
        if best is None or mean_score > best[0]:
            best = mean_score, (factors, weights, scores)
        if not mean_score < REPRODUCIBLE_COSINE:  # NaN with one chain
            break
    assert best is not None
    return best[1]


def _iter_starts(
    passages: Passages, states: list[np.ndarray], count: int | None, is_model_count: bool
) -> Iterator[Factors]:
    is_count_fixed = bool(count) and is_model_count
    max_count = count if count and is_count_fixed else max(MIN_TOKENS_BY_COUNT)
    recurring = find_recurring_factors(passages, states, max_count, is_count_fixed=is_count_fixed)
    if recurring and count in (None, recurring.words.shape[1]):
        yield recurring
        return
    counts = [count] if count else _list_candidate_counts(passages, states)
    yield from map(SpectralStart(passages).make_factors, counts)


def _list_candidate_counts(passages: Passages, states: list[np.ndarray]) -> list[int]:
    """Return the numbers of topics to try, in order."""
    limit = find_evident_topic_count(count_row_values(passages.words, passages.offsets, passages.n_words))
    limit = limit or max(passages.n_words // MIN_WORDS_PER_TOPIC, 2)
    limit = min(limit, max(int(state.max()) + 1 for state in states))
    counts = (min(n, limit) for n, tokens in MIN_TOKENS_BY_COUNT.items() if len(passages.words) >= tokens)
    return list(dict.fromkeys(counts))


def _factorize_states(
    passages: Passages, states: list[np.ndarray], factors: Factors
) -> tuple[Factors, list[np.ndarray]]:
    """Run EM from `factors`, at first updating only the weights of the sampled topics."""
    weights: list = [None] * len(states)
    for iteration in range(WEIGHT_ITERATIONS + FACTOR_ITERATIONS):
        allocator, means = TokenAllocator(passages, factors), Factors(*map(np.zeros_like, factors))
        for index, state in enumerate(states):
            weights[index], counts = allocator.allocate_state(state, weights[index])
            for mean, values in zip(means, counts, strict=True):
                mean += values / len(states)
        if iteration >= WEIGHT_ITERATIONS:
            factors = means
    return factors, weights


def _predict_reproducibility(passages: Passages, states: list[np.ndarray], start: Factors) -> np.ndarray:
    """Factorise each half of the chains, and scale the gap of their cosine from 1 to the whole fit."""
    if len(states) < 2:
        return np.full(start.words.shape[1], np.nan)
    halves = states[::2], states[1::2]
    first, second = (_factorize_states(passages, half, start)[0].words for half in halves)
    # The gap is proportional to the sum of the two sides' Monte Carlo variances, and each to 1 / chains.
    ratio = 2 / len(states) / sum(1 / len(half) for half in halves)
    cosines = _compute_cosines(csr_array(first), csr_array(second))
    return cosines / (cosines + ratio * (1 - cosines))


def _iter_factorized_states(
    passages: Passages, states: ChainStates, factors: Factors, last_weights: list[np.ndarray]
) -> Iterator[_Allocation]:
    """Allocate every state. An earlier state's weights start from those of the last that share its tokens."""
    allocator = TokenAllocator(passages, factors)
    for chain, (estimate, last) in enumerate(zip(states.estimates, last_weights, strict=True)):
        probabilities = last / last.sum(axis=1, keepdims=True).clip(1e-9)
        for state in states.read_snapshots(chain):
            weights = _count_overlaps(state, estimate.assignments) @ probabilities
            for _ in range(WEIGHT_ITERATIONS + 1):
                weights, counts = allocator.allocate_state(state, weights)
            yield _Allocation(chain, _drop_small_counts(weights), counts)
        weights, counts = allocator.allocate_state(estimate.assignments, last)
        yield _Allocation(chain, _drop_small_counts(weights), counts)


def _match_chains(passages: Passages, estimates: Sequence[Estimate]) -> tuple[np.ndarray, np.ndarray]:
    """Match topics to chain 0's; return each one's consensus topic, (n_chains, n_topics), and the scores."""
    count = max(estimate.n_topics for estimate in estimates)
    shape = (count, passages.n_words)
    matches = match_topics([count_pairs(each.assignments, passages.words, shape) for each in estimates])
    partners = matches.partners.copy()
    for row in partners:
        row[row < 0] = np.setdiff1d(np.arange(count), row)
    return np.argsort(partners, axis=1), matches.stability


def _iter_matched_states(
    passages: Passages, states: ChainStates, labels: np.ndarray
) -> Iterator[_Allocation]:
    """Relabel every state. An earlier state's topic follows the last state's topic that has most of it."""
    count = labels.shape[1]
    for chain, estimate in enumerate(states.estimates):
        for state in (*states.read_snapshots(chain), estimate.assignments):
            overlaps = _count_overlaps(state, estimate.assignments)
            topics = labels[chain, find_row_argmax(overlaps)][state]
            counts = Factors(
                count_row_values(topics, passages.offsets, count),
                count_pairs(passages.words, topics, (passages.n_words, count)),
            )
            yield _Allocation(chain, count_pairs(state, topics, (overlaps.shape[0], count)), counts)


def _average_states(
    allocations: Iterator[_Allocation], estimates: Sequence[Estimate], scores: np.ndarray
) -> ConsensusTopics:
    weights, chains, passage_sums, word_sums = [], [], 0, dict[int, csr_array]()
    for chain, state_weights, counts in allocations:
        weights.append(state_weights)
        chains.append(chain)
        passage_sums = passage_sums + counts.passages
        word_sums[chain] = word_sums.get(chain, 0) + counts.words
        if chain - 1 in word_sums:  # that chain is complete, and is held sparse from here on
            word_sums[chain - 1] = _drop_small_counts(word_sums[chain - 1])
    by_chain = [_drop_small_counts(sums) for sums in word_sums.values()]
    word_counts = _drop_small_counts(sum(by_chain[1:], by_chain[0]) / len(chains))
    last_weights = dict(zip(chains, weights, strict=True))
    priors = [
        (each.concentration * each.base)[: last_weights[chain].shape[0]]
        @ divide_by_row_sums(last_weights[chain])
        for chain, each in enumerate(estimates)
    ]
    return ConsensusTopics(
        word_counts=word_counts,
        passage_counts=_drop_small_counts(passage_sums / len(chains)),
        weights=vstack(weights, format="csr"),
        state_offsets=np.cumsum([0, *(each.shape[0] for each in weights)]),
        state_chains=np.array(chains),
        reproducibility=scores,
        similarity=np.array([_compute_cosines(word_counts, counts) for counts in by_chain]),
        prior=np.mean(priors, axis=0).clip(1e-9),
        smoothing=float(np.mean([each.smoothing for each in estimates])),
        is_factorized=True,
        requested_count=0,
        has_structure=True,
    )


def _count_overlaps(state: np.ndarray, other: np.ndarray) -> csr_array:
    return count_pairs(state, other, (int(state.max()) + 1, int(other.max()) + 1))


def _compute_cosines(first: csr_array, second: csr_array) -> np.ndarray:
    """Return the cosine of each pair of corresponding columns."""
    return (normalize_rows(csr_array(first.T)) * normalize_rows(csr_array(second.T))).sum(axis=1).clip(0, 1)


def _drop_small_counts(counts: np.ndarray | csr_array) -> csr_array:
    """Make dense `counts` sparse, keeping each row's sum. Sparse counts are returned as they are."""
    if not isinstance(counts, np.ndarray):
        return csr_array(counts, dtype=np.float64)
    totals = counts.sum(axis=1, keepdims=True, dtype=np.float64)
    thresholds = np.minimum(MIN_STORED_SHARE * counts.max(axis=1, keepdims=True), MIN_STORED_TOKENS)
    kept = np.where(counts > thresholds, counts, 0)
    return csr_array(kept * (totals / kept.sum(axis=1, keepdims=True, dtype=np.float64).clip(1e-30)))
