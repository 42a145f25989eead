"""The E-step that allocates the tokens of one sampled state to consensus topics.

A token of word w in passage d, which the state assigns to its topic j, is divided among the consensus
topics k in proportion to `topics[j, k] * passages[d, k] * words[w, k]`.
"""

from typing import NamedTuple

import numpy as np

from topicchains.kernels.jit import jit_kernel
from topicchains.kernels.simd import SIMD_WIDTH, cumulative_sum, extract_element, load, splat, store


class AllocationArrays(NamedTuple):
    """One float32 row per index of each mode. `width` is a multiple of SIMD_WIDTH."""

    topics: np.ndarray  # (sampled topics, width)
    passages: np.ndarray  # (passages, width)
    words: np.ndarray  # (words, width)


@jit_kernel
def allocate_tokens(
    tokens: np.ndarray,
    offsets: np.ndarray,
    assignments: np.ndarray,
    factors: AllocationArrays,
    counts: AllocationArrays,
    products: np.ndarray,
) -> None:
    """Add each token's allocation to its three rows of `counts`.

    `tokens` and `assignments` have shape (tokens,), `offsets` (passages + 1,), and `products`, which is
    workspace, (width,).
    """
    width = len(products)
    for passage in range(len(offsets) - 1):
        row = passage * width
        for index in range(offsets[passage], offsets[passage + 1]):
            topic, word = np.int64(assignments[index]) * width, np.int64(tokens[index]) * width
            sums = splat(0)
            for k in range(0, width, SIMD_WIDTH):
                product = load(factors.topics, topic + k) * load(factors.words, word + k)
                product = product * load(factors.passages, row + k)
                store(products, k, product)
                sums = sums + product
            scale = splat(np.float32(1) / extract_element(cumulative_sum(sums), SIMD_WIDTH - 1))
            for k in range(0, width, SIMD_WIDTH):
                share = load(products, k) * scale
                store(counts.topics, topic + k, load(counts.topics, topic + k) + share)
                store(counts.passages, row + k, load(counts.passages, row + k) + share)
                store(counts.words, word + k, load(counts.words, word + k) + share)
