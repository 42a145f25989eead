"""Hyperparameter values and their priors. Imports nothing heavy, because the command line reads it."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from topicchains.errors import InputError

# Within these bounds no float32 weight in a kernel overflows or underflows.
MIN_HYPERPARAMETER, MAX_HYPERPARAMETER = 1e-8, 1e8


def _validate_positive(name: str, value: Any) -> float:
    minimum, maximum = MIN_HYPERPARAMETER, MAX_HYPERPARAMETER
    if isinstance(value, bool) or not isinstance(value, Real) or not minimum <= float(value) <= maximum:
        raise InputError(f"{name} must be a positive number from {minimum:g} to {maximum:g}, not {value!r}")
    return float(value)


@dataclass(frozen=True)
class Gamma:
    """The Gamma prior of a learned hyperparameter.

    Parameters
    ----------
    shape, rate : float
        Each from 1e-8 to 1e8. The prior mean is `shape / rate`.
    """

    shape: float
    rate: float

    def __post_init__(self) -> None:
        for name in ("shape", "rate"):
            object.__setattr__(self, name, _validate_positive(f"a Gamma prior's {name}", getattr(self, name)))

    def __str__(self) -> str:
        return f"gamma({self.shape:g},{self.rate:g})"


Hyperparameter = float | Gamma


def parse_hyperparameter(name: str, value: Any) -> Hyperparameter:
    """Parse a number or a `Gamma`, also from text (`0.1`, `gamma(1,0.1)`) or from its stored dictionary."""
    if isinstance(value, Gamma):
        return value
    try:
        if isinstance(value, dict):
            return Gamma(**value)
        if isinstance(value, str):
            text = value.strip().lower()
            if text.startswith("gamma(") and text.endswith(")"):
                return Gamma(*map(float, text[6:-1].split(",")))
            value = float(text)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be a positive number or a prior such as gamma(1,0.1), not {value!r}"
        ) from None
    return _validate_positive(name, value)
