"""Central intervals for proportions, from the few states that a fit stores."""

import numpy as np

from topicchains.errors import InputError


def validate_probability(probability: float) -> None:
    """Raise `InputError` unless `probability` can be that of an interval."""
    if not 0 < probability < 1:
        raise InputError(f"interval must be between 0 and 1, not {probability!r}")


def compute_draw_interval(
    mean: np.ndarray, draws: np.ndarray, probability: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return Student's t prediction interval for a further draw, within [0, 1]; NaN with one draw.

    Parameters
    ----------
    mean : ndarray of shape (n_values,)
    draws : ndarray of shape (n_draws, n_values)
    probability : float
    """
    from scipy.special import stdtrit

    validate_probability(probability)
    if (count := len(draws)) < 2:
        return np.full(len(mean), np.nan), np.full(len(mean), np.nan)
    margin = stdtrit(count - 1, (1 + probability) / 2) * draws.std(axis=0, ddof=1) * (1 + 1 / count) ** 0.5
    return (mean - margin).clip(0), (mean + margin).clip(max=1)


def compute_proportion_interval(
    mean: np.ndarray, draw_variance: np.ndarray, totals: np.ndarray, probability: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return quantiles of the beta distribution with the posterior mean and variance of each proportion.

    Parameters
    ----------
    mean, draw_variance : ndarray of shape (n_rows, n_topics)
        Mean and variance, over states, of the proportions' conditional means.
    totals : ndarray of shape (n_rows,)
        The sum of each row's Dirichlet parameters given a state, which sets the variance within it.
    probability : float
    """
    from scipy.special import betaincinv

    validate_probability(probability)
    mean = mean.clip(1e-12, 1 - 1e-12)
    max_variance = mean * (1 - mean)
    variance = draw_variance + (max_variance - draw_variance).clip(0) / (totals[:, None] + 1)
    precision = (max_variance / variance - 1).clip(1e-6)
    low, high = (
        betaincinv(mean * precision, (1 - mean) * precision, (1 + sign * probability) / 2) for sign in (-1, 1)
    )
    return np.minimum(low, mean), np.maximum(high, mean)
