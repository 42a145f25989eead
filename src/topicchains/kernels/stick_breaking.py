"""The corpus's topic weights, beta, instantiated lazily by stick-breaking.

Slot 0 holds the remainder: the total weight of the topics that are not instantiated. They share one word
likelihood, so they count as one topic until a draw selects it. A topic that becomes empty keeps its slot
and weight until beta is next sampled. Given beta, a sweep is then LDA's over infinitely many topics.
`beta` (float64) and `totals` (tokens per topic) have shape (slots,).
"""

import numpy as np

from topicchains.kernels.jit import jit_inline, jit_kernel
from topicchains.kernels.random import sample_stick
from topicchains.kernels.simd import round_up_to_simd_width

REMAINDER = 0


@jit_inline
def scan_topic_slots(beta: np.ndarray, totals: np.ndarray) -> tuple[int, int]:
    """Return the width that covers every slot in use, and the number of free slots."""
    end, used_count = 1, 1
    for k in range(1, len(beta)):
        in_use = (beta[k] > 0) | (totals[k] > 0)
        end = max(end, (k + 1) * in_use)
        used_count += in_use
    return round_up_to_simd_width(end), len(beta) - used_count


@jit_kernel
def break_stick(beta: np.ndarray, totals: np.ndarray, gamma: float, rng: np.ndarray) -> int:
    """Move a Beta(1, gamma) fraction of the remainder to the first free slot, and return that slot."""
    slot = 1
    while beta[slot] > 0 or totals[slot] > 0:
        slot += 1
    if gamma < np.inf:
        share = sample_stick(rng, gamma)
        beta[slot] = max(beta[REMAINDER] * share, 1e-300)
        beta[REMAINDER] *= 1 - share
    return slot


@jit_inline
def sample_new_topic(
    beta: np.ndarray, totals: np.ndarray, gamma: float, created: np.ndarray, target: float, rng: np.ndarray
) -> tuple[int, bool]:
    """Return the topic at `target` within an earlier remainder, and whether this call instantiated it.

    `created` lists the topics that have since been broken off that remainder.
    """
    for topic in created:
        target -= beta[topic]
        if target < 0:
            return topic, False
    return break_stick(beta, totals, gamma, rng), True
