"""Atomic file replacement, and cleanup of the temporary files that killed processes leave."""

import os
import re
import shutil
import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from topicchains.errors import InputError, StorageError

# A process on another host cannot be probed, so its temporary files count as abandoned only at this age.
MAX_TEMPORARY_AGE_SECONDS = 24 * 3600
_TEMPORARY_NAME = re.compile(r"\.(?P<name>.+)\.(?:(?P<host>[0-9a-f]{8})-(?P<pid>\d{1,9})-)?[0-9a-f]{8}\.tmp")
_LEGACY_STAGING_NAME = re.compile(r"\.topicchains-[a-z0-9_]{8}")  # release 0.1.0


@contextmanager
def convert_write_errors(path: str | Path) -> Iterator[None]:
    """Raise an `OSError` of the block as a `StorageError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def write_atomically(path: str | Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds.

    Parameters
    ----------
    path : str or Path
        The file to replace. A symbolic link is followed, and an existing file's permissions are kept.
    durable : bool
        Whether to flush the content to disk first, so that it survives a node crash.

    Raises
    ------
    StorageError
        If the operating system fails the write. The message names `path`.
    """
    with convert_write_errors(path):
        target = Path(path).resolve()
        if target.exists() and not target.is_file():
            raise InputError(f"cannot write {path}: it is not a file")
        with reserve_temporary_path(target) as temporary:
            yield temporary
            if durable:
                with temporary.open("rb+") as file:
                    os.fsync(file.fileno())
            with suppress(OSError):
                shutil.copymode(target, temporary)
            temporary.replace(target)


@contextmanager
def reserve_temporary_path(target: Path) -> Iterator[Path]:
    """Yield an unused hidden path beside `target`, and delete the file or directory there on exit.

    The name holds the host and the process id. Abandoned temporary paths in the same directory are deleted
    first; those of running processes are kept.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    for path in target.parent.glob(".*"):
        with suppress(OSError):
            if _is_abandoned(path, target.name):
                _remove_path(path)
    temporary = target.with_name(f".{target.name}.{_get_host_id()}-{os.getpid()}-{os.urandom(4).hex()}.tmp")
    try:
        yield temporary
    finally:
        with suppress(OSError):
            _remove_path(temporary)


def remove_temporary_files(directory: Path, name: str | None = None) -> None:
    """Delete the temporary files of the file `name`, or of all files, whichever host wrote them.

    The caller must hold a lock that excludes other writers of these files.
    """
    for path in directory.iterdir():
        if (match := _TEMPORARY_NAME.fullmatch(path.name)) and name in (None, match["name"]):
            _remove_path(path)


def _get_host_id() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


def _is_abandoned(path: Path, target_name: str) -> bool:
    match = _TEMPORARY_NAME.fullmatch(path.name)
    if match and match["host"] == _get_host_id():
        try:
            os.kill(int(match["pid"]), 0)
        except ProcessLookupError:
            return True
        return False
    # Without a host id, a name of this form may be another program's unless it belongs to the target.
    is_own_file = (
        match["host"] or match["name"] == target_name if match else _LEGACY_STAGING_NAME.fullmatch(path.name)
    )
    return bool(is_own_file) and time.time() - path.stat().st_mtime > MAX_TEMPORARY_AGE_SECONDS


def _remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
