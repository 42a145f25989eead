"""The stored form of one chain. A checkpoint holds one record, and a fit holds one per chain."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import h5py

from topicchains.models.version import SAMPLER_VERSION
from topicchains.store.hdf5 import Arrays, Snapshot, create_hdf5_file, read_arrays, write_arrays
from topicchains.store.redaction import ENCRYPTED_RECORD, decrypt_bytes

# The stored fields of `ChainRecord`; the names are part of the file format. A new group also needs a
# default for older files in `read_chain_group`, and a rule in `write_redacted_chains`.
_ATTRIBUTE_TYPES = {"sweeps": int, "warmup": int, "stride": int, "seconds": float, "cpus": str}
_ARRAY_GROUPS = ("state", "trace", "vectors", "sums", "snapshots", "estimate")


@dataclass(kw_only=True)
class ChainRecord:
    """A chain's state and its draws so far."""

    sweeps: int = 0
    warmup: int = 0
    stride: int = 1  # `vectors` has the draws after warmup whose number is a multiple of this
    seconds: float = 0.0
    cpus: str = ""  # each CPU type that ran the chain, separated by spaces
    sampler_version: int = SAMPLER_VERSION  # the oldest that ran the chain
    state: Arrays = field(default_factory=dict)
    trace: Arrays = field(default_factory=dict)  # each (n_draws,), warmup included
    vectors: Arrays = field(default_factory=dict)  # each (n_stored_draws, ...)
    sums: Arrays = field(default_factory=dict)  # over the draws after warmup
    snapshots: Arrays = field(default_factory=dict)  # the assignments of a few draws, by sweep
    estimate: Arrays = field(default_factory=dict)  # empty until the chain has finished


@dataclass(frozen=True)
class ChainLocation:
    """The location of a record: a checkpoint, or a group of a finished fit."""

    path: Path
    kind: str = "checkpoint"
    group: str = "chain"
    default_sampler_version: int = 1  # for a record of release 0.1.0, which has none
    key: bytes | None = field(default=None, repr=False)  # for a record in a redacted fit

    @contextmanager
    def open(self) -> Iterator[h5py.Group]:
        """Yield the record's group, decrypted if necessary."""
        with Snapshot(self.path, self.kind).open() as file:
            if self.key is None:
                yield file[self.group]
                return
            content = decrypt_bytes(file[self.group][ENCRYPTED_RECORD][...].tobytes(), self.key)
        with Snapshot(self.path, "checkpoint", content).open() as file:
            yield file["chain"]

    def read(self) -> ChainRecord:
        """Read the whole record, which verifies its checksums."""
        with self.open() as group:
            return ChainRecord(
                sampler_version=int(group.attrs.get("sampler_version", self.default_sampler_version)),
                **{name: convert(group.attrs[name]) for name, convert in _ATTRIBUTE_TYPES.items()},
                **{name: read_chain_group(group, name) for name in _ARRAY_GROUPS},  # type: ignore[arg-type]
            )

    def read_arrays(self, name: str) -> Arrays:
        """Read only the record's group `name`."""
        with self.open() as group:
            return read_chain_group(group, name)

    def read_trace(self) -> tuple[Arrays, float]:
        """Read only the record's `trace` and `seconds`."""
        with self.open() as group:
            return read_arrays(group["trace"]), float(group.attrs["seconds"])


def read_chain_group(record: h5py.Group, name: str) -> Arrays:
    """Read the arrays in the group `name` of a record. Format version 1 has no `snapshots`."""
    return {} if name == "snapshots" and name not in record else read_arrays(record[name])


def write_checkpoint(path: Path, record: ChainRecord, *, durable: bool = True) -> None:
    """Write `record` to `path` atomically."""
    with create_hdf5_file(path, "checkpoint", durable=durable) as file:
        group = file.create_group("chain")
        group.attrs.update({name: getattr(record, name) for name in (*_ATTRIBUTE_TYPES, "sampler_version")})
        for name in _ARRAY_GROUPS:
            write_arrays(group.create_group(name), getattr(record, name))
