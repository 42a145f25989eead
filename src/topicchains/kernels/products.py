"""Joint draws for several customers: the topic of a table's tokens, or the cluster of a document's.

Option j has weight `weights[j] * prod over customers of (counts[j] + numerator) / (totals[j] + denominator)`,
where the two offsets grow as customers are added: rising factorials, for all options at once, with no
lgamma. Mantissas and exponents are stored separately, so no product underflows. Arrays have shape (width,).
"""

from typing import NamedTuple

import numpy as np

from topicchains.kernels import simd
from topicchains.kernels.jit import jit_inline
from topicchains.kernels.random import sample_categorical
from topicchains.kernels.simd import SIMD_WIDTH, load, splat, store

ZERO_EXPONENT = -1e30  # the exponent of an option of zero weight


class ScaledProducts(NamedTuple):
    """Option j's weight is `mantissas[j] * 2 ** exponents[j]`; both are float32."""

    mantissas: np.ndarray
    exponents: np.ndarray


@jit_inline
def set_products(products: ScaledProducts, weights: np.ndarray, width: int) -> None:
    """Set `products` to `weights`."""
    for j in range(0, width, SIMD_WIDTH):
        weight = load(weights, j)
        is_zero = simd.maximum(-126 - simd.get_exponent(weight), 0)
        store(products.mantissas, j, simd.get_mantissa(weight))
        store(products.exponents, j, simd.get_exponent(weight) + is_zero * ZERO_EXPONENT)


@jit_inline
def multiply_products(
    products: ScaledProducts,
    counts: np.ndarray,
    numerator: float,
    totals: np.ndarray,
    denominator: float,
    width: int,
) -> None:
    """Multiply `products` by `(counts + numerator) / (totals + denominator)`."""
    for j in range(0, width, SIMD_WIDTH):
        factor = (load(counts, j) + numerator) / (load(totals, j) + denominator)
        product = load(products.mantissas, j) * factor
        store(products.mantissas, j, simd.get_mantissa(product))
        store(products.exponents, j, load(products.exponents, j) + simd.get_exponent(product))


@jit_inline
def sample_products(products: ScaledProducts, width: int, rng: np.ndarray) -> int:
    """Return an option in proportion to its product. Overwrites `products.mantissas`."""
    maxima = splat(ZERO_EXPONENT)
    for j in range(0, width, SIMD_WIDTH):
        maxima = simd.maximum(maxima, load(products.exponents, j))
    max_exponent, total = simd.reduce_max(maxima), splat(0)
    for j in range(0, width, SIMD_WIDTH):
        scale = simd.exp2(simd.maximum(load(products.exponents, j) - max_exponent, -127))
        total = total + load(products.mantissas, j) * scale
        store(products.mantissas, j, total)
    return sample_categorical(products.mantissas, width, rng)
