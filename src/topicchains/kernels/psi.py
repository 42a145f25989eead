"""The topic proportions, psi, of authors or clusters."""

import numpy as np

from topicchains.kernels.distributions import SparseMeasures
from topicchains.kernels.jit import jit_allocating, jit_inline
from topicchains.kernels.random import bisect_right, random_uniform, sample_dirichlet, sample_stick
from topicchains.kernels.stick_breaking import REMAINDER, break_stick, sample_new_topic, scan_topic_slots

# A topic with less prior weight than this is cheaper to reach by stick-breaking than to draw for every group.
MIN_COMMON_WEIGHT = 0.1
# The last stick takes the remaining mass once that is too small to change a float32 sum of the whole.
MIN_STICK_LENGTH = 2.0**-24
SUCCESS, OUT_OF_SLOTS, OUT_OF_ENTRIES = range(3)


@jit_inline
def _add_weight(psi: SparseMeasures, n: int, row: np.ndarray, topic: int, weight: float) -> int:
    """Add `weight` to `row[topic]`, list a new topic at entry `n` of `psi`, and return the entry count."""
    psi.topics[n] = topic
    is_new = row[topic] == 0
    row[topic] += max(weight, 1e-30)
    return n + is_new


@jit_allocating
def sample_psi(
    counts: SparseMeasures,
    beta: np.ndarray,
    totals: np.ndarray,
    eta: float,
    gamma: float,
    psi: SparseMeasures,
    rng: np.ndarray,
) -> int:
    """Sample each group's `psi ~ DP(eta * beta + counts)`, instantiating the new topics that it reaches.

    That is a Dirichlet over the group's counts, the common topics and all rare topics together, whose share
    is then broken into sticks. The cost depends on the topics that a group uses, not on the corpus's.
    `counts` and the output `psi` have shape (groups, slots); `beta` and `totals` have shape (slots,).

    Returns SUCCESS, or OUT_OF_SLOTS or OUT_OF_ENTRIES (of `psi`): then restore `rng` and `beta`, grow that
    capacity and call again.
    """
    _, n_free = scan_topic_slots(beta, totals)
    while eta * beta[REMAINDER] > MIN_COMMON_WEIGHT * (1 + gamma):  # the remainder may hold common topics
        if n_free == 0:
            return OUT_OF_SLOTS
        break_stick(beta, totals, gamma, rng)
        n_free -= 1
    common, ends = np.empty(len(beta), np.int64), np.empty(len(beta))
    remainder = rare = ends[REMAINDER] = beta[REMAINDER]
    n_common = n_created = n = 0
    for k in range(1, len(beta)):
        if eta * beta[k] > MIN_COMMON_WEIGHT:
            common[n_common] = k
            n_common += 1
        else:
            rare += beta[k]
        ends[k] = rare
    created, row, shares = np.empty(len(beta), np.int64), np.zeros(len(beta)), np.empty(2 * len(beta) + 1)
    for g in range(len(counts.offsets) - 1):
        if n + len(beta) >= len(psi.topics):
            return OUT_OF_ENTRIES
        psi.offsets[g] = first = n
        start, n_own = counts.offsets[g], counts.offsets[g + 1] - counts.offsets[g]
        for j in range(n_own + n_common):
            shares[j] = counts.weights[start + j] if j < n_own else eta * beta[common[j - n_own]]
        shares[n_own + n_common] = eta * rare
        sample_dirichlet(shares[: n_own + n_common + 1], rng)
        for j in range(n_own + n_common):
            own_or_common = counts.topics[start + j] if j < n_own else common[j - n_own]
            n = _add_weight(psi, n, row, own_or_common, shares[j])
        remaining = shares[n_own + n_common]
        while remaining > 0:
            piece = remaining * sample_stick(rng, eta * rare) if remaining > MIN_STICK_LENGTH else remaining
            target = random_uniform(rng) * rare
            topic = bisect_right(ends, len(ends), 1, target)
            if target < remainder:
                if n_free == 0:
                    return OUT_OF_SLOTS
                topic, is_new = sample_new_topic(beta, totals, gamma, created[:n_created], target, rng)
                created[n_created] = topic
                n_created, n_free = n_created + is_new, n_free - is_new
            n = _add_weight(psi, n, row, topic, piece)
            remaining -= piece
        for j in range(first, n):
            psi.weights[j], row[psi.topics[j]] = row[psi.topics[j]], 0
    psi.offsets[-1] = n
    return SUCCESS
