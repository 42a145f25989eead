"""The checkpoint files of one set of chains."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from topicchains.errors import StorageError
from topicchains.store.atomic import convert_write_errors
from topicchains.store.record import ChainLocation, ChainRecord, write_checkpoint


@dataclass(frozen=True)
class Checkpoints:
    """The latest and the previous checkpoint of each chain, in a directory named by the chains' key."""

    directory: Path
    durable: bool = True
    default_sampler_version: int = 1

    def get_location(self, chain: int, *, previous: bool = False) -> ChainLocation:
        """Return the location of a checkpoint, which need not exist."""
        path = self.directory / f"chain-{chain}{'.previous' if previous else ''}.h5"
        return ChainLocation(path, default_sampler_version=self.default_sampler_version)

    def list_locations(self, chain: int) -> list[ChainLocation]:
        """Return the existing checkpoints of `chain`, newest first."""
        locations = (self.get_location(chain), self.get_location(chain, previous=True))
        return [location for location in locations if get_file_size(location.path) is not None]

    def save(self, chain: int, record: ChainRecord) -> None:
        """Write a checkpoint, and keep the previous one in case a crash corrupts the new one."""
        path = self.get_location(chain).path
        with convert_write_errors(path), suppress(FileNotFoundError):
            path.replace(self.get_location(chain, previous=True).path)
        write_checkpoint(path, record, durable=self.durable)

    def quarantine(self, location: ChainLocation) -> Path:
        """Rename a corrupt checkpoint so that it is neither read nor deleted, and return its new path."""
        candidates = (location.path.with_suffix(f".{number}.corrupt") for number in count(1))
        with convert_write_errors(location.path):
            return location.path.rename(next(path for path in candidates if not path.exists()))

    def remove(self, chain_count: int, *, keep_latest: bool) -> None:
        """Delete the checkpoints of the first `chain_count` chains, and the directory if it becomes empty."""
        with suppress(OSError):
            for chain in range(chain_count):
                self.get_location(chain, previous=True).path.unlink(missing_ok=True)
                if not keep_latest:
                    self.get_location(chain).path.unlink(missing_ok=True)
            self.directory.rmdir()


def get_file_size(path: Path) -> int | None:
    """Return the size of `path`, or None if it is absent. An I/O error is raised, never taken as absence."""
    try:
        return path.stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise StorageError(f"cannot read {path}: {error.strerror or error}") from error
