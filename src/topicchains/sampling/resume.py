"""Selection of the stored record from which each chain resumes."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from topicchains.errors import CorruptFileError, InputError
from topicchains.models.version import SAMPLER_VERSION
from topicchains.sampling.overwrite import FORCE_HINT
from topicchains.sampling.recorder import adapt_record_to_schedule
from topicchains.sampling.schedule import Schedule
from topicchains.store.checkpoints import Checkpoints, get_file_size
from topicchains.store.metadata import FitMetadata
from topicchains.store.migrations import SAMPLER_1_SOURCE_HASH, compute_legacy_checkpoint_key
from topicchains.store.record import ChainLocation, ChainRecord


class ResumePoint(NamedTuple):
    """The most advanced record of a chain that a schedule can use. The default is a new chain."""

    location: ChainLocation | None
    sweeps: int
    sampler_version: int
    is_finished: bool = False


def find_checkpoints(
    parent: Path, metadata: FitMetadata, stored: FitMetadata | None, *, durable: bool
) -> Checkpoints:
    """Return the checkpoints in `parent` of the chains that `metadata` describes.

    Parameters
    ----------
    parent : Path
        The checkpoint directory, which has one subdirectory per set of chains.
    metadata : FitMetadata
    stored : FitMetadata or None
        That of the fit being extended, whose sampler may also have left checkpoints.
    durable : bool
        Whether new checkpoints are flushed to disk.
    """
    settings = metadata.to_settings()
    identity = [
        settings[key] for key in ("token_fingerprint", "model", "parameters", "seed", "thin", "heldout")
    ]
    directory = parent / hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]
    if get_file_size(parent) is not None and get_file_size(directory) is None:
        versions = {SAMPLER_1_SOURCE_HASH: 1} | ({stored.kernels: stored.sampler_version} if stored else {})
        for source_hash, version in versions.items():
            legacy_directory = parent / compute_legacy_checkpoint_key(settings, source_hash)
            if get_file_size(legacy_directory) is not None:
                return Checkpoints(legacy_directory, durable, version)
    return Checkpoints(directory, durable)


@dataclass(frozen=True)
class SavedChains:
    """The stored records of one set of chains: those of a finished fit, and the checkpoints."""

    fit_locations: Sequence[ChainLocation]
    checkpoints: Checkpoints
    log: Callable[[str], None]

    def find_furthest_sweep(self, chain_count: int) -> int:
        """Return the highest sweep count in any record of the first `chain_count` chains."""
        records = (record for chain in range(chain_count) for _, record in self._iter_records(chain))
        return max((record.sweeps for record in records), default=0)

    def check_checkpoints_usable(self, schedule: Schedule) -> None:
        """Raise `InputError` if a run on `schedule` would discard the latest checkpoint of a chain."""
        for chain in range(schedule.chains):
            _, record = next(self._iter_checkpoints(chain), (None, None))
            if record and not adapt_record_to_schedule(record, schedule):
                raise InputError(
                    f"{self.checkpoints.directory} holds chain {chain} at sweep {record.sweeps} with warmup "
                    f"{record.warmup}, which sweeps={schedule.sweeps} and warmup={schedule.warmup} cannot "
                    f"use; give that warmup and at least that many sweeps, or discard it with {FORCE_HINT}"
                )

    def find_resume_point(self, chain: int, schedule: Schedule) -> ResumePoint:
        """Return the most advanced record of `chain` that `schedule` can use."""
        best, unusable = ResumePoint(None, 0, SAMPLER_VERSION), ""
        for location, record in self._iter_records(chain):
            if not adapt_record_to_schedule(record, schedule):
                unusable = unusable or f"sweep {record.sweeps} with warmup {record.warmup}"
            elif record.sweeps > best.sweeps:
                is_at_end = (record.sweeps, record.warmup) == (schedule.sweeps, schedule.warmup)
                is_finished = is_at_end and bool(record.estimate)
                best = ResumePoint(location, record.sweeps, record.sampler_version, is_finished)
        if unusable and not best.location:
            self.log(
                f"chain {chain} starts again: its draws to {unusable} cannot give "
                f"sweeps={schedule.sweeps} and warmup={schedule.warmup}"
            )
        return best

    def _iter_records(self, chain: int) -> Iterator[tuple[ChainLocation, ChainRecord]]:
        """Read each record whole, so that corruption is found while another record can replace it."""
        for location in self.fit_locations[chain : chain + 1]:
            try:
                yield location, location.read()
            except CorruptFileError:
                self.log(f"ignoring the damaged chain {chain} in {location.path}")
        yield from self._iter_checkpoints(chain)

    def _iter_checkpoints(self, chain: int) -> Iterator[tuple[ChainLocation, ChainRecord]]:
        for location in self.checkpoints.list_locations(chain):
            try:
                yield location, location.read()
            except CorruptFileError:
                self.log(f"ignoring a damaged checkpoint, now {self.checkpoints.quarantine(location)}")
