"""Recording of draws, such that a chain's final record does not depend on where it was interrupted."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from topicchains.sampling.job import Observer
from topicchains.sampling.schedule import Schedule
from topicchains.store.record import ChainRecord

if TYPE_CHECKING:
    from topicchains.models.base import Chain

# The stride of the vectors doubles whenever a chain exceeds both of these limits.
MAX_VECTOR_VALUES = 4_000_000
MAX_VECTOR_DRAWS = 64
# A chain keeps the assignments of this many draws, spaced geometrically over its second half.
SNAPSHOT_COUNT = 4


def is_snapshot_draw(draw_number: int) -> bool:
    """Return whether this is the first draw from a power of `2 ** (1 / SNAPSHOT_COUNT)` on.

    The rule ignores the schedule, so that an extended chain keeps the same draws as one long run.
    """
    return (draw_number**SNAPSHOT_COUNT).bit_length() > ((draw_number - 1) ** SNAPSHOT_COUNT).bit_length()


def adapt_record_to_schedule(record: ChainRecord, schedule: Schedule) -> ChainRecord | None:
    """Return the record that a run on `schedule` has at the same sweep, or None if it cannot be derived."""
    if record.sweeps > schedule.sweeps:
        return None
    draw_count = record.sweeps // schedule.thin
    dropped_count = min(schedule.warmup_draws, draw_count) - min(record.warmup // schedule.thin, draw_count)
    if dropped_count == 0:
        return replace(record, warmup=schedule.warmup)
    if schedule.warmup_draws >= draw_count:
        return replace(record, warmup=schedule.warmup, stride=1, vectors={}, sums={})
    if dropped_count < 0 or record.sums or record.stride > 1:
        return None
    vectors = {name: draws[dropped_count:] for name, draws in record.vectors.items()}
    return replace(record, warmup=schedule.warmup, vectors=vectors)


class Recorder:
    """Appends a chain's draws to those of `record`."""

    def __init__(self, record: ChainRecord, schedule: Schedule, observer: Observer | None) -> None:
        self._schedule = schedule
        self._observer = observer
        self._stride = record.stride
        self._sums = record.sums
        self._snapshots = record.snapshots
        self._sampler_version = record.sampler_version
        self._trace = defaultdict(list, {name: draws.tolist() for name, draws in record.trace.items()})
        self._vectors = defaultdict(list, {name: list(draws) for name, draws in record.vectors.items()})

    def record_draw(self, chain: Chain) -> None:
        """Store the current state of `chain` as a draw."""
        draw_number = chain.sweeps // self._schedule.thin
        scalars, terms = self._observer(chain) if self._observer else ({}, {})
        for name, value in (chain.get_scalars() | scalars).items():
            self._trace[name].append(value)
        if is_snapshot_draw(draw_number):
            for sweep in sorted(self._snapshots, key=int)[: 1 - SNAPSHOT_COUNT]:
                del self._snapshots[sweep]
            self._snapshots[str(chain.sweeps)] = chain.topics.assignments.copy()
        if chain.sweeps <= self._schedule.warmup:
            return
        for name, term in terms.items():
            self._sums[name] = self._sums.get(name, 0) + term.astype(np.float64, copy=False)
        if draw_number % self._stride == 0 and (vectors := chain.get_vectors()):
            self._append_vectors(vectors, draw_number)

    def _append_vectors(self, vectors: dict[str, np.ndarray], draw_number: int) -> None:
        for name, vector in vectors.items():
            self._vectors[name].append(vector.astype(np.float32 if vector.dtype.kind == "f" else np.int32))
        stored_count = len(self._vectors[name])
        value_count = stored_count * sum(vector.size for vector in vectors.values())
        if stored_count > MAX_VECTOR_DRAWS and value_count > MAX_VECTOR_VALUES:
            first_multiple = draw_number // self._stride - stored_count + 1
            for draws in self._vectors.values():
                draws[:] = draws[first_multiple % 2 :: 2]
            self._stride *= 2

    def make_record(self, chain: Chain, seconds: float, cpus: str) -> ChainRecord:
        """Return the record of `chain`, which is valid until its next sweep."""
        draw_count = chain.sweeps // self._schedule.thin
        return ChainRecord(
            sweeps=chain.sweeps,
            warmup=self._schedule.warmup,
            stride=self._stride,
            seconds=seconds,
            cpus=cpus,
            sampler_version=self._sampler_version,
            state=chain.get_state(),
            # A quantity is incomplete if only one of the releases that ran the chain traces it.
            trace={name: np.array(draws) for name, draws in self._trace.items() if len(draws) == draw_count},
            vectors={name: np.array(draws) for name, draws in self._vectors.items()},
            sums=self._sums,
            snapshots=self._snapshots,
            estimate=chain.compute_estimate().to_arrays() if chain.sweeps == self._schedule.sweeps else {},
        )
