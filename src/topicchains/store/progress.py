"""The progress file of a running fit, which `topicchains status` reads."""

import json
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from topicchains.errors import InputError
from topicchains.store.atomic import write_atomically

PROGRESS_FILE_NAME = "progress.json"
HEARTBEAT_SECONDS = 3.0
MAX_MISSED_HEARTBEATS = 10


@dataclass(frozen=True)
class Progress:
    """The content of the progress file. Sweeps are summed over chains."""

    sweeps_done: int
    sweeps_total: int
    sweeps_per_second: float
    state: str = "running"  # or "stopped" by a signal, "failed" with `error`, or "killed"
    error: str = ""
    host: str = field(default_factory=socket.gethostname)
    pid: int = field(default_factory=os.getpid)
    updated: float = field(default_factory=time.time)

    @property
    def seconds_left(self) -> float | None:
        """The estimated remaining time, or None until the rate is known."""
        if not self.sweeps_per_second:
            return None
        return (self.sweeps_total - self.sweeps_done) / self.sweeps_per_second


def get_default_checkpoint_directory(fit_path: Path) -> Path:
    """Return the directory of a fit's checkpoints and progress file when `--checkpoint-dir` is not given."""
    return fit_path.parent / f"{fit_path.name}.checkpoints"


def write_progress(directory: Path, progress: Progress) -> None:
    """Write the progress file. A write error is ignored, since it must not end the fit."""
    with suppress(InputError), write_atomically(directory / PROGRESS_FILE_NAME, durable=False) as temporary:
        temporary.write_text(json.dumps(asdict(progress)))


def read_progress(directory: Path) -> Progress | None:
    """Read the progress file in a checkpoint directory; None if the fit has finished or never started."""
    try:
        progress = Progress(**json.loads((directory / PROGRESS_FILE_NAME).read_text()))
    except (OSError, ValueError, TypeError):
        return None
    if progress.state == "running" and not _is_writer_alive(progress):
        return replace(progress, state="killed")
    return progress


def _is_writer_alive(progress: Progress) -> bool:
    if progress.host == socket.gethostname():
        try:
            os.kill(progress.pid, 0)
        except OSError as error:
            if isinstance(error, ProcessLookupError):
                return False
    return time.time() - progress.updated < MAX_MISSED_HEARTBEATS * HEARTBEAT_SECONDS


@contextmanager
def call_periodically(callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback` from a thread every `HEARTBEAT_SECONDS` while the block runs."""
    finished = threading.Event()

    def run_heartbeat() -> None:
        while not finished.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):
                callback()

    thread = threading.Thread(target=run_heartbeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
