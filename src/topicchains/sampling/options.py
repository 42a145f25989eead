"""The one schema of sampling options, for `tc.fit`, `topicchains fit` and a study's YAML.

The command line builds its flags from this module, so it imports nothing heavy.
"""

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self

from topicchains.errors import InputError
from topicchains.sampling.schedule import Schedule

DEFAULT_THIN = 10
DEFAULT_MAX_SWEEPS_FACTOR = 16
MAX_SEED = 2**64 - 1


def _option_field(default: Any, kind: type, help: str, minimum: float = 1, maximum: float = 10**9) -> Any:
    return field(default=default, metadata={"kind": kind, "help": help, "range": (minimum, maximum)})


@dataclass(frozen=True, kw_only=True)
class SamplingOptions:
    """Validated sampling options; `tc.fit` documents each. None selects an option's default.

    Raises
    ------
    InputError
        If a value has the wrong type or range, or the values are inconsistent.
    """

    chains: int = _option_field(4, int, "Independent Markov chains.", maximum=10_000)
    sweeps: int = _option_field(1000, int, "Sweeps per chain, warmup included.")
    warmup: int | None = _option_field(
        None, int, "Burn-in sweeps, left out of summaries.  [default: half]", 0
    )
    thin: int | None = _option_field(None, int, f"Sweeps between draws.  [default: {DEFAULT_THIN}]")
    seed: int = _option_field(1, int, "The same seed gives the same draws.", 0, MAX_SEED)
    heldout: float = _option_field(
        0.0, float, "Hold out and score this share of tokens, such as 0.2.", 0, 0.9
    )
    heldout_seed: int = _option_field(0, int, "Selects the held-out tokens.", 0, MAX_SEED)
    until_converged: bool = _option_field(
        False, bool, "Double the sweeps until convergence or a limit below."
    )
    max_sweeps: int | None = _option_field(
        None, int, f"The limit in sweeps.  [default: {DEFAULT_MAX_SWEEPS_FACTOR} times --sweeps]"
    )
    max_seconds: float | None = _option_field(None, float, "Start no doubling that would end later.", 0)
    cores: int | None = _option_field(None, int, "Chains that run at once without MPI.  [default: all cores]")
    checkpoint_seconds: float = _option_field(120.0, float, "Seconds between checkpoints.", 0)

    def __post_init__(self) -> None:
        for option in fields(self):
            object.__setattr__(self, option.name, _validate_value(option, getattr(self, option.name)))
        first = self._get_first_schedule()
        if first.warmup >= first.sweeps:
            raise InputError(
                f"warmup ({first.warmup}) must be less than sweeps ({first.sweeps}), which includes it"
            )
        if not first.draws:
            raise InputError(
                f"thin ({first.thin}) leaves no draw between sweeps {first.warmup} and {first.sweeps}"
            )
        if not self.until_converged and (self.max_sweeps, self.max_seconds) != (None, None):
            raise InputError("max_sweeps and max_seconds are limits for until_converged, which is off")
        if self.until_converged and self.chains == 1:
            raise InputError("until_converged needs at least two chains to compare")
        if self.max_sweeps and self.max_sweeps < self.sweeps:
            raise InputError(f"max_sweeps ({self.max_sweeps}) is less than sweeps ({self.sweeps})")

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values` by option name. An unknown name raises `InputError`."""
        if unknown := [name for name in values if name not in SAMPLING_OPTION_NAMES]:
            from difflib import get_close_matches

            matches = get_close_matches(str(unknown[0]), SAMPLING_OPTION_NAMES, n=1)
            raise InputError(f"unknown key {unknown[0]}" + "".join(f"; did you mean {m}?" for m in matches))
        return cls(**values)

    def to_flags(self) -> list[str]:
        """Return the arguments of `topicchains fit` that give these options."""
        return [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in vars(self).items()
            if value is not None and value is not False
        ]

    def get_schedules(self) -> list[Schedule]:
        """Return the schedule of each round: one, or with `until_converged` one per doubling.

        The warmup doubles with the sweeps unless `warmup` is given.
        """
        schedules = [self._get_first_schedule()]
        limit = (self.max_sweeps or DEFAULT_MAX_SWEEPS_FACTOR * self.sweeps) if self.until_converged else 0
        while (last := schedules[-1]).sweeps + last.thin <= limit:
            sweeps = min(2 * last.sweeps, limit)
            # A short last round would leave few draws if all earlier sweeps became warmup.
            warmup = last.sweeps if self.warmup is None and sweeps == 2 * last.sweeps else last.warmup
            schedules.append(Schedule(self.chains, sweeps, warmup, last.thin))
        return schedules

    def _get_first_schedule(self) -> Schedule:
        warmup = self.sweeps // 2 if self.warmup is None else self.warmup
        thin = self.thin or (DEFAULT_THIN if self.sweeps // DEFAULT_THIN > warmup // DEFAULT_THIN else 1)
        return Schedule(self.chains, self.sweeps, warmup, thin)


SAMPLING_OPTION_NAMES = tuple(option.name for option in fields(SamplingOptions))


def _validate_value(option: Field[Any], value: Any) -> Any:
    kind, (minimum, maximum) = option.metadata["kind"], option.metadata["range"]
    if value is None:
        return option.default
    if kind is bool:
        if value not in (True, False):
            raise InputError(f"{option.name} must be true or false, not {value!r}")
        return bool(value)
    is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    if not is_number or not minimum <= value <= maximum:
        expected = "a whole number" if kind is int else "a number"
        raise InputError(f"{option.name} must be {expected} from {minimum} to {maximum:,}, not {value!r}")
    return kind(value)
