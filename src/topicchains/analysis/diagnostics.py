"""Convergence diagnostics of quantities that do not depend on topic labels (Vehtari et al. 2021)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

MAX_RHAT = 1.01
MIN_ESS = 400
NEAR_RHAT = 1.1  # below this, a longer run usually reaches MAX_RHAT
MIN_DRAWS = 4
MAX_DRIFT = 1.0


class Convergence(StrEnum):
    """The outcome of comparing a fit's chains."""

    TOO_FEW_DRAWS = "too_few_draws"  # under MIN_DRAWS per chain
    SINGLE_CHAIN = "single_chain"
    CONVERGED = "converged"  # every quantity meets MAX_RHAT and MIN_ESS, or is constant
    NEARLY_CONVERGED = "nearly_converged"  # every R-hat is at most NEAR_RHAT
    DRIFTING = "drifting"  # a larger R-hat, from a trend that the chains share
    SEPARATED = "separated"  # a larger R-hat, from different chain means


@dataclass(frozen=True)
class TraceStatistics:
    """Summary statistics of one traced quantity.

    `mcse`, `rhat` and the effective sample sizes are NaN if the draws are too few or constant.

    Attributes
    ----------
    mean, sd : float
        Mean and standard deviation over all draws of all chains.
    min_chain_mean, max_chain_mean : float
        Range of the chains' means.
    mcse : float
        Monte Carlo standard error of `mean`.
    rhat : float
        Rank-normalised split R-hat.
    ess_bulk, ess_tail : float
        Bulk and tail effective sample sizes.
    drift : float
        The change of the mean from the first half of the draws to the second, in standard deviations
        within a half, averaged over the chains; 0 unless it has the same sign in every chain.
    constant : bool
        Whether every draw has the same value.
    """

    mean: float
    sd: float
    min_chain_mean: float
    max_chain_mean: float
    mcse: float = math.nan
    rhat: float = math.nan
    ess_bulk: float = math.nan
    ess_tail: float = math.nan
    drift: float = 0.0
    constant: bool = False

    @property
    def ess(self) -> float:
        """The smaller of `ess_bulk` and `ess_tail`."""
        return float(np.fmin(self.ess_bulk, self.ess_tail))

    @property
    def converged(self) -> bool:
        """Whether the quantity is constant, or meets `MAX_RHAT` and `MIN_ESS`."""
        return self.constant or (self.rhat <= MAX_RHAT and self.ess >= MIN_ESS)


def compute_trace_statistics(draws: np.ndarray) -> TraceStatistics:
    """Compute the moments, rank-normalised split R-hat and effective sample sizes of one quantity.

    Parameters
    ----------
    draws : ndarray of shape (n_chains, n_draws)
        Draws after warmup. A single chain's two halves are compared with each other.

    Returns
    -------
    TraceStatistics
    """
    draws = np.asarray(draws, np.float64)
    means = draws.mean(axis=1)
    sd = float(draws.std(ddof=1)) if draws.size > 1 else math.nan
    moments = (float(means.mean()), sd, float(means.min()), float(means.max()))
    if draws.shape[1] < MIN_DRAWS:
        return TraceStatistics(*moments)
    if np.ptp(draws) == 0:
        return TraceStatistics(*moments, constant=True)
    from arviz_stats.base import array_stats

    with np.errstate(all="ignore"):
        half = draws.shape[1] // 2
        halves = np.stack([draws[:, :half], draws[:, -half:]])
        compared = draws if len(draws) > 1 else halves[:, 0]
        changes = np.diff(halves.mean(axis=2), axis=0)[0]
        is_shared = (changes > 0).all() or (changes < 0).all()
        return TraceStatistics(
            *moments,
            mcse=float(array_stats.mcse(draws)),
            # With zero variance within chains, rounding error would make an infinite R-hat finite.
            rhat=float(array_stats.rhat(compared)) if np.ptp(compared, axis=1).any() else math.inf,
            ess_bulk=float(array_stats.ess(draws, method="bulk")),
            ess_tail=float(array_stats.ess(draws, method="tail", prob=(0.05, 0.95))),
            drift=float(changes.mean() / np.sqrt(halves.var(axis=2).mean())) if is_shared else 0.0,
        )


@dataclass(frozen=True)
class Diagnosis:
    """Convergence diagnostics of every traced quantity.

    Attributes
    ----------
    quantities : dict of str to TraceStatistics
    n_chains : int
    n_draws : int
        Draws per chain after warmup.
    """

    quantities: dict[str, TraceStatistics]
    n_chains: int
    n_draws: int

    @property
    def rhats(self) -> dict[str, float]:
        """R-hat of each quantity for which it is defined."""
        return {name: each.rhat for name, each in self.quantities.items() if not math.isnan(each.rhat)}

    @property
    def worst_quantity(self) -> str | None:
        """Name of the quantity with the largest R-hat; None if no R-hat is defined."""
        return max(self.rhats, key=self.rhats.__getitem__, default=None)

    @property
    def max_rhat(self) -> float:
        """The largest R-hat; NaN if none is defined."""
        return max(self.rhats.values(), default=math.nan)

    @property
    def min_ess(self) -> float:
        """The smallest bulk or tail effective sample size; NaN if none is defined."""
        return float(np.fmin.reduce([each.ess for each in self.quantities.values()]))

    @property
    def converged(self) -> bool:
        """Whether there are at least two chains, and every quantity has converged."""
        return self.n_chains > 1 and all(each.converged for each in self.quantities.values())

    @property
    def drifting_quantities(self) -> list[str]:
        """Names of the quantities whose R-hat exceeds `NEAR_RHAT` with a trend, not only an offset."""
        return [
            name
            for name, each in self.quantities.items()
            # Chain means this close cannot explain a large R-hat: it comes from each chain's two halves.
            if each.rhat > NEAR_RHAT
            and (abs(each.drift) > MAX_DRIFT or each.max_chain_mean - each.min_chain_mean < each.sd / 2)
        ]

    @property
    def status(self) -> Convergence:
        """The overall outcome."""
        if self.n_draws < MIN_DRAWS:
            return Convergence.TOO_FEW_DRAWS
        if self.n_chains == 1:
            return Convergence.SINGLE_CHAIN
        if self.converged:
            return Convergence.CONVERGED
        if self.worst_quantity is None or self.max_rhat <= NEAR_RHAT:
            return Convergence.NEARLY_CONVERGED
        return Convergence.DRIFTING if self.drifting_quantities else Convergence.SEPARATED


def diagnose_traces(traces: Mapping[str, np.ndarray]) -> Diagnosis:
    """Compute the convergence diagnostics of several quantities.

    Parameters
    ----------
    traces : mapping of str to ndarray of shape (n_chains, n_draws)
        Each quantity's draws after warmup.

    Returns
    -------
    Diagnosis
    """
    n_chains, n_draws = next(iter(traces.values())).shape
    quantities = {name: compute_trace_statistics(draws) for name, draws in traces.items()}
    return Diagnosis(quantities, n_chains, n_draws)
