"""One slice sampler for all hyperparameters: each one's likelihood is a ratio of rising factorials."""

import math
from typing import NamedTuple

import numpy as np

from topicchains.kernels.jit import jit_inline, jit_kernel
from topicchains.kernels.random import random_integer, random_uniform


class RisingFactorials(NamedTuple):
    """The product over i of `rising(scales[i] * x, sizes[i]) ** powers[i]`.

    All have shape (factors,), except that `scales` may have shape (1,).
    """

    scales: np.ndarray
    sizes: np.ndarray
    powers: np.ndarray


@jit_kernel
def compute_log_product(factorials: RisingFactorials, x: float) -> float:
    """Return the logarithm of `factorials` at `x`."""
    total = start = log_start = 0.0
    for i in range(len(factorials.sizes)):
        if factorials.powers[i] == 0:
            continue
        scaled = factorials.scales[min(i, len(factorials.scales) - 1)] * x
        if scaled != start:
            start, log_start = scaled, math.lgamma(scaled)
        total += factorials.powers[i] * (math.lgamma(start + factorials.sizes[i]) - log_start)
    return total


class ConditionalDensity(NamedTuple):
    """The density of log x, `x ** shape * exp(-rate * x) * numerator / denominator`, within the bounds."""

    shape: float
    rate: float
    numerator: RisingFactorials
    denominator: RisingFactorials
    minimum: float
    maximum: float


@jit_inline
def _compute_log_density(conditional: ConditionalDensity, log_x: float) -> float:
    x = math.exp(log_x)
    if not conditional.minimum <= x <= conditional.maximum:
        return -math.inf
    ratio = compute_log_product(conditional.numerator, x) - compute_log_product(conditional.denominator, x)
    return conditional.shape * log_x - conditional.rate * x + ratio


MAX_STEPS = 64


@jit_kernel
def slice_sample(x: float, conditional: ConditionalDensity, step_size: float, rng: np.ndarray) -> float:
    """Return `x` after one slice-sampling update of log x, with stepping out (Neal 2003, figures 3 and 5)."""
    start = math.log(x)
    level = _compute_log_density(conditional, start) + math.log(random_uniform(rng))
    low = start - step_size * random_uniform(rng)
    high = low + step_size
    steps_down = random_integer(rng, MAX_STEPS)
    for _ in range(steps_down):
        if _compute_log_density(conditional, low) <= level:
            break
        low -= step_size
    for _ in range(MAX_STEPS - 1 - steps_down):
        if _compute_log_density(conditional, high) <= level:
            break
        high += step_size
    while high - low > 1e-12:
        proposal = low + random_uniform(rng) * (high - low)
        if _compute_log_density(conditional, proposal) > level:
            return math.exp(proposal)
        low, high = (proposal, high) if proposal < start else (low, proposal)
    return x
