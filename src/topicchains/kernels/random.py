"""Random variates. `rng` is the state of numpy's SFC64, advanced inline to avoid a call per token.

Categorical draws take `cumulative`, float32 of shape (width,), with a stride of SIMD_WIDTH:
`cumulative[j] = weights[j] + cumulative[j - 16]`. Viewed as rows of sixteen, the last row
holds the column totals, so a draw selects a column and then a row within it.
"""

import math

import numpy as np

from topicchains.kernels import simd
from topicchains.kernels.jit import jit_allocating, jit_inline, jit_kernel
from topicchains.kernels.simd import LANES, SIMD_WIDTH, get_pointer, load, select, store

NO_COLUMN = SIMD_WIDTH


@jit_inline
def random_bits(rng: np.ndarray) -> int:
    """Return 64 random bits as a signed integer."""
    a, b, c = rng[0], rng[1], rng[2]
    bits = a + b + rng[3]
    rng[0] = b ^ (b >> np.uint64(11))
    rng[1] = c + (c << np.uint64(3))
    rng[2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + bits
    rng[3] += np.uint64(1)
    return int(np.int64(bits))


@jit_inline
def random_uniform(rng: np.ndarray) -> float:
    """Return a uniform variate strictly between 0 and 1."""
    return ((random_bits(rng) >> 12 & 2**52 - 1) + 0.5) * 2.0**-52


@jit_inline
def random_integer(rng: np.ndarray, n: int) -> int:
    """Return a uniform integer in `range(n)`."""
    return int(random_uniform(rng) * n)


@jit_inline
def _to_uniform32(bits: int) -> np.float32:
    """Convert the low 24 `bits` to a float32 strictly between 0 and 1."""
    return np.float32(np.int32(bits & (2**24 - 1) | 1)) * np.float32(2.0**-24)


@jit_inline
def bisect_right(ends: np.ndarray, n: int, stride: int, target: float) -> int:
    """Return the index of the first of `n` ascending `ends`, `stride` apart, that exceeds `target`."""
    index = 0
    while n > 1:
        half = n >> 1
        candidate = index + half * stride
        index = select(get_pointer(ends, -stride)[candidate] <= target, candidate, index)
        n -= half
    return index


@jit_inline
def select_column(cumulative: np.ndarray, width: int, extra_mass: float | None, bits: int) -> int:
    """Select a column with the low half of `bits`; NO_COLUMN stands for an additional weight `extra_mass`."""
    columns = load(cumulative, width - SIMD_WIDTH)
    sums = simd.cumulative_sum(columns)
    total = simd.extract_element(sums, SIMD_WIDTH - 1)
    if extra_mass is None:
        return simd.find_first_above(sums, _to_uniform32(bits) * total, columns)
    target = _to_uniform32(bits) * (total + np.float32(extra_mass))
    return select(target < total, simd.find_first_above(sums, target, columns), NO_COLUMN)


@jit_inline
def enqueue_draw(
    queue: np.ndarray, b: int, cumulative: np.ndarray, width: int, extra_mass: float, bits: int
) -> None:
    """Store the inputs of one `select_column` at index `b` of `queue`, shape (LANES + 1, SIMD_WIDTH)."""
    store(queue, b * SIMD_WIDTH, load(cumulative, width - SIMD_WIDTH))
    targets = get_pointer(queue, LANES * SIMD_WIDTH)
    targets[b], targets[LANES + b] = _to_uniform32(bits), extra_mass


@jit_inline
def select_columns(queue: np.ndarray, out: np.ndarray) -> None:
    """Write the column of each draw in `queue` to `out`, int64 of shape (LANES,)."""
    simd.find_first_above_batch(queue, get_pointer(queue, LANES * SIMD_WIDTH), out)


@jit_inline
def select_in_column(cumulative: np.ndarray, width: int, column: int, bits: int) -> int:
    """Select an index within `column` with the high half of `bits`."""
    ends = get_pointer(cumulative, column)
    target = _to_uniform32(bits >> 32) * ends[width - SIMD_WIDTH]
    return column + bisect_right(ends, width // SIMD_WIDTH, SIMD_WIDTH, target)


@jit_inline
def sample_categorical(cumulative: np.ndarray, width: int, rng: np.ndarray) -> int:
    """Return an index below `width` in proportion to its weight."""
    bits = random_bits(rng)
    return select_in_column(cumulative, width, select_column(cumulative, width, None, bits), bits)


@jit_kernel
def _sample_large_gamma(rng: np.ndarray, shape: float) -> float:
    """Sample Gamma(shape >= 1) by Marsaglia and Tsang (2000), with normals by Marsaglia's polar method."""
    centre = shape - 1 / 3
    while True:
        x, y = 2 * random_uniform(rng) - 1, 2 * random_uniform(rng) - 1
        radius = x * x + y * y
        if radius >= 1:
            continue
        normal = x * math.sqrt(-2 * math.log(radius) / radius)
        root = 1 + normal / math.sqrt(9 * centre)
        if root <= 0:
            continue
        cube, square, u = root * root * root, normal * normal, random_uniform(rng)
        if u < 1 - 0.0331 * square**2 or math.log(u) < square / 2 + centre * (1 - cube + math.log(cube)):
            return centre * cube


@jit_kernel
def _sample_small_gamma(rng: np.ndarray, shape: float) -> float:
    """Sample Gamma(shape < 1) by Ahrens and Dieter's (1974) algorithm GS."""
    envelope_area = 1 + shape / math.e
    while True:
        p, u = envelope_area * random_uniform(rng), random_uniform(rng)
        if p <= 1:
            x = math.exp(math.log(p) / shape)
            if u <= 1 - x or u <= math.exp(-x):
                return x
        else:
            x = -math.log((envelope_area - p) / shape)
            if u <= x ** (shape - 1):
                return x


@jit_inline
def sample_gamma(rng: np.ndarray, shape: float) -> float:
    """Sample Gamma(shape, 1). For a tiny shape the result often underflows to zero."""
    if shape < 1:
        return _sample_small_gamma(rng, shape)
    if shape > 4 or shape != int(shape):
        return _sample_large_gamma(rng, shape)
    product = 1.0
    for _ in range(int(shape)):
        product *= random_uniform(rng)
    return -math.log(product)


@jit_inline
def sample_stick(rng: np.ndarray, concentration: float) -> float:
    """Sample Beta(1, concentration): the proportion of a Dirichlet process that a new atom holds."""
    return 1 - math.exp(math.log(random_uniform(rng)) / concentration)


@jit_kernel
def sample_dirichlet(values: np.ndarray, rng: np.ndarray) -> None:
    """Overwrite the parameters in `values`, float64 of shape (n,), with a Dirichlet draw. Zeros stay zero."""
    maximum = total = 0.0
    for shape in values:
        maximum = max(maximum, shape)
    if maximum >= 1:
        for i, shape in enumerate(values):
            values[i] = sample_gamma(rng, shape) if shape > 0 else 0.0
    else:
        # Every draw could underflow, so they are made in logs and scaled by the largest.
        maximum = -math.inf
        for i, shape in enumerate(values):
            values[i] = math.log(sample_gamma(rng, shape + 1)) + math.log(random_uniform(rng)) / shape
            maximum = max(maximum, values[i])
        for i, logarithm in enumerate(values):
            values[i] = math.exp(logarithm - maximum)
    for value in values:
        total += value
    for i in range(len(values)):
        values[i] *= 1 / total


@jit_allocating
def sample_dirichlet_rows(values: np.ndarray, offsets: np.ndarray, rng: np.ndarray) -> None:
    """Apply `sample_dirichlet` to each `values[offsets[i]:offsets[i + 1]]`."""
    for group in range(len(offsets) - 1):
        sample_dirichlet(values[offsets[group] : offsets[group + 1]], rng)
