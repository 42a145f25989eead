"""Publishing output files without losing a user's edits or leaving stale results.

The manifest `.topicchains-OWNER.json` maps the relative POSIX path of each file that OWNER wrote to the
file's SHA-256 digest. While files are being replaced, it maps each to a list of the old and the new digest,
so a process may be killed at any point and its outputs are still recognised.
"""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from topicchains.corpus.outputs import STUDY_STATE_DIRECTORY, get_manifest_path
from topicchains.errors import InputError, StorageError
from topicchains.store.atomic import convert_write_errors, reserve_temporary_path, write_atomically
from topicchains.store.lock import acquire_lock

BACKUP_DIRECTORY = "backups"
LOCK_TIMEOUT_SECONDS = 180
Manifest = dict[str, list[str]]  # the accepted digests of each relative path

logger = logging.getLogger(__name__)


def read_manifest(directory: Path, owner: str) -> Manifest:
    """Return the accepted digests of each file that `owner` wrote, by path relative to `directory`.

    A missing or corrupt manifest is empty. A study of release 0.1.0 listed its results without digests;
    those files have an empty list, and so count as edited.
    """
    path = get_manifest_path(directory, owner)
    try:
        entries = dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        listings = directory.glob(f"{STUDY_STATE_DIRECTORY}/results/{owner}-*.txt")
        return {name: [] for listing in listings for name in listing.read_text("utf-8").splitlines()}
    except (ValueError, TypeError):
        return {}
    except OSError as error:
        raise StorageError(f"cannot read {path}: {error.strerror}") from error
    return {name: digests if isinstance(digests, list) else [digests] for name, digests in entries.items()}


@dataclass
class StagingArea:
    """The temporary `directory` of `stage_outputs`. Call it with a relative name to get a path to write."""

    directory: Path
    output_directory: Path
    owner: str
    inputs: list[Path]
    may_replace_edits: bool
    names: list[str] = field(default_factory=list)

    def __call__(self, name: str) -> Path:
        """Return the staging path of `name`, after checking that the output may be replaced."""
        if name in self.names:
            raise InputError(f"two outputs are both called {self.output_directory / name}")
        self.check_replaceable(name, read_manifest(self.output_directory, self.owner))
        self.names.append(name)
        return self.directory / name

    def is_input(self, path: Path) -> bool:
        return any(path.samefile(source) for source in self.inputs if source.exists())

    def check_replaceable(self, name: str, manifest: Manifest) -> None:
        path = self.output_directory / name
        if not path.exists():
            return
        if not path.is_file():
            raise InputError(f"cannot write {path}: it is not a file")
        if self.is_input(path):
            raise InputError(f"{path} is an input; choose another output path")
        if not self.may_replace_edits and _is_edited(path, manifest.get(name, [])):
            reason = "has been edited" if name in manifest else f"was not written by {self.owner}"
            raise InputError(f"{path} {reason}; choose another path, or replace it with --force (force=True)")


@contextmanager
def stage_outputs(
    directory: Path,
    owner: str,
    *,
    inputs: Iterable[Path] = (),
    force: bool = False,
    remove_stale: bool = False,
    back_up_edits: bool = False,
) -> Iterator[StagingArea]:
    """Yield a staging area, whose files all move into `directory` if the block succeeds.

    Parameters
    ----------
    directory : Path
        The output directory; created if missing.
    owner : str
        The command or study result that writes the files. It names the manifest.
    inputs : iterable of Path
        Files that are never replaced or deleted.
    force : bool
        Whether to overwrite files that were edited or that `owner` did not write.
    remove_stale : bool
        Whether to delete the unedited files of earlier runs that this run does not write.
    back_up_edits : bool
        Whether to move edited files to `BACKUP_DIRECTORY`, with a warning, instead of raising an error.

    Raises
    ------
    InputError
        If an output may not be replaced. No file has then changed.
    StorageError
        If a write fails. The message names the output, not its staging path.
    """
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file, not a directory")
    is_new = not directory.exists()
    try:
        with convert_write_errors(directory), reserve_temporary_path(directory / "topicchains") as temporary:
            temporary.mkdir()
            staging = StagingArea(temporary, directory, owner, list(inputs), force or back_up_edits)
            try:
                yield staging
            except StorageError as error:
                prefix = "" if directory == Path() else f"{directory}/"
                raise StorageError(str(error).replace(f"{temporary}/", prefix)) from error
            with acquire_lock(directory / ".topicchains.lock", str(directory), timeout=LOCK_TIMEOUT_SECONDS):
                _publish_outputs(staging, remove_stale, back_up_edits and not force)
    finally:
        if is_new:
            with suppress(OSError):  # fails unless the directory is empty
                directory.rmdir()


def _publish_outputs(staging: StagingArea, remove_stale: bool, back_up_edits: bool) -> None:
    directory, manifest = staging.output_directory, read_manifest(staging.output_directory, staging.owner)
    files = (path for path in sorted(staging.directory.rglob("*")) if path.is_file())
    digests = {path.relative_to(staging.directory).as_posix(): [_compute_digest(path)] for path in files}
    for name in digests:
        staging.check_replaceable(name, manifest)  # the file may have changed since it was staged
    pending = manifest | {name: manifest.get(name, []) + digest for name, digest in digests.items()}
    _write_manifest(directory, staging.owner, pending)
    for name in pending if remove_stale else digests:
        path = directory / name
        is_inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        if not is_inside or not path.is_file() or staging.is_input(path):
            continue
        with convert_write_errors(path):
            if not _is_edited(path, pending[name]):
                if name not in digests:
                    path.unlink()
            elif back_up_edits:
                _back_up_file(directory, name)
    for name in digests:
        with write_atomically(directory / name, durable=False) as temporary:
            shutil.move(staging.directory / name, temporary)
    remaining = {name: digest for name, digest in (manifest | digests).items() if (directory / name).exists()}
    _write_manifest(directory, staging.owner, remaining)


def _back_up_file(directory: Path, name: str) -> None:
    base = directory / BACKUP_DIRECTORY / name
    backup = next(path for n in count(1) if not (path := base.with_stem(f"{base.stem}.{n}")).exists())
    backup.parent.mkdir(parents=True, exist_ok=True)
    # Backups have a manifest too, so that they are never read as documents.
    entry: Manifest = {backup.relative_to(directory).as_posix(): []}
    _write_manifest(directory, BACKUP_DIRECTORY, read_manifest(directory, BACKUP_DIRECTORY) | entry)
    shutil.move(directory / name, backup)
    logger.warning("%s may have been edited, so it was moved to %s", directory / name, backup)


def _write_manifest(directory: Path, owner: str, manifest: Manifest) -> None:
    entries = {name: digests[0] if len(digests) == 1 else digests for name, digests in manifest.items()}
    with write_atomically(get_manifest_path(directory, owner)) as temporary:
        temporary.write_text(json.dumps(entries, indent=1))


def _is_edited(path: Path, digests: list[str]) -> bool:
    """Return whether the file has content, and the content has none of these digests."""
    return path.stat().st_size > 0 and _compute_digest(path) not in digests


def _compute_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
