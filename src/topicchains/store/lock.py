"""File locks that are released when their holder dies, also on file systems that refuse `flock`."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from topicchains.errors import LockTimeoutError
from topicchains.store.atomic import convert_write_errors

DEFAULT_TIMEOUT_SECONDS = 1.0  # the workers of a killed holder take a moment to exit
LEASE_SECONDS = 30.0  # without `flock`, a holder on another host counts as dead after this long


@contextmanager
def acquire_lock(
    path: Path, resource_name: str, *, timeout: float = DEFAULT_TIMEOUT_SECONDS
) -> Iterator[None]:
    """Hold the lock file `path`, and delete it on release.

    Parameters
    ----------
    path : Path
    resource_name : str
        What the lock protects, for error messages.
    timeout : float
        Seconds to wait. Without `flock`, the wait is at least `LEASE_SECONDS`, to detect an expired lease.

    Raises
    ------
    LockTimeoutError
        If another process holds the lock for longer than `timeout`.
    """
    import filelock  # worker ranks take no lock

    with ExitStack() as stack:
        with convert_write_errors(resource_name):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()  # an error here is about the directory, not about `flock`
            try:
                stack.enter_context(filelock.FileLock(path, timeout=timeout, fallback_to_soft=False))
            except filelock.Timeout:
                raise _make_timeout_error(path, resource_name) from None
            except OSError:
                lease_timeout = max(timeout, 1.2 * LEASE_SECONDS)
                lease = filelock.SoftFileLease(f"{path}.lease", lease_duration=LEASE_SECONDS)
                try:
                    stack.enter_context(lease.acquire(timeout=lease_timeout))
                except filelock.Timeout:
                    raise _make_timeout_error(path, resource_name) from None
        # Deleting before unlocking is safe, because filelock rejects a lock on a deleted file.
        stack.callback(path.unlink, missing_ok=True)
        with suppress(OSError):
            path.write_text(f"process {os.getpid()} on {socket.gethostname()}")
        yield


def _make_timeout_error(path: Path, resource_name: str) -> LockTimeoutError:
    holder = ""
    with suppress(OSError, ValueError):
        holder = path.read_text().strip()
    run = f"another run ({holder})" if holder else "another run"
    return LockTimeoutError(f"{run} is using {resource_name}; wait for it or stop it")
