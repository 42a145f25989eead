"""Progress of one fit: messages and a bar for the user, and the progress file for `topicchains status`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from topicchains.progress import ProgressReporter, logger
from topicchains.sampling.signals import SamplingInterrupted
from topicchains.store.progress import PROGRESS_FILE_NAME, Progress, call_periodically, write_progress


class Monitor:
    """Tracks the sweeps of a fit whose progress file is in `directory`. Prints nothing unless `enabled`."""

    def __init__(self, directory: Path, enabled: bool) -> None:
        self._directory, self._enabled = directory, enabled
        self._reporter = ProgressReporter("", 0, enabled=False)
        self._sweeps_by_chain: list[int] = []

    def log(self, message: str) -> None:
        """Show a status message."""
        if self._enabled:
            logger.info(message)

    @contextmanager
    def maintain_progress_file(self) -> Iterator[None]:
        """Update the progress file during the block; then delete it, or store in it why the block failed."""
        try:
            self._write_progress()
            with call_periodically(self._write_progress):
                yield
        except (SamplingInterrupted, KeyboardInterrupt):
            self._write_progress("stopped")
            raise
        except Exception as error:
            self._write_progress("failed", str(error) or type(error).__name__)
            raise
        (self._directory / PROGRESS_FILE_NAME).unlink(missing_ok=True)

    def track_sweeps(self, sweeps_by_chain: list[int], last_sweep: int, workers: str) -> ProgressReporter:
        """Return the progress display, a context manager, for a round that starts at `sweeps_by_chain`."""
        self._sweeps_by_chain = sweeps_by_chain
        total, initial = last_sweep * len(sweeps_by_chain), sum(sweeps_by_chain)
        self._reporter = ProgressReporter(
            f"sampling on {workers}", total, "sweeps", initial=initial, enabled=self._enabled
        )
        self._write_progress()
        return self._reporter

    def update_sweeps(self, chain: int, sweeps: int) -> None:
        """Set the completed sweeps of `chain`."""
        self._sweeps_by_chain[chain] = sweeps
        self._reporter.update(sum(self._sweeps_by_chain))

    def _write_progress(self, state: str = "running", error: str = "") -> None:
        reporter = self._reporter
        progress = Progress(int(reporter.completed), int(reporter.total), reporter.rate, state, error)
        write_progress(self._directory, progress)
