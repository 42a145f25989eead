"""The length of the chains, and the sweeps that are stored as draws."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    """Every sweep whose number is a multiple of `thin` is a draw. Summaries omit draws up to `warmup`."""

    chains: int
    sweeps: int
    warmup: int
    thin: int

    @property
    def warmup_draws(self) -> int:
        """The number of draws during warmup."""
        return self.warmup // self.thin

    @property
    def draws(self) -> int:
        """The number of draws after warmup."""
        return self.sweeps // self.thin - self.warmup_draws
