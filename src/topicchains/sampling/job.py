"""The inputs that a worker needs to run chains."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.models.specs import Model
from topicchains.sampling.schedule import Schedule
from topicchains.store.checkpoints import Checkpoints

if TYPE_CHECKING:
    from topicchains.models.base import Chain


class Observer(Protocol):
    """Computes further quantities from a chain's state at each draw."""

    def __call__(self, chain: Chain) -> tuple[dict[str, float], dict[str, np.ndarray]]:
        """Return scalars to trace, and arrays to sum over the draws after warmup."""


@dataclass(frozen=True)
class SamplingJob:
    """The settings that all chains of one round share."""

    corpus: Corpus
    model: Model
    seed: int
    schedule: Schedule
    observer: Observer | None
    checkpoints: Checkpoints
    checkpoint_seconds: float
