"""Progress output: a tqdm bar on a terminal or in a notebook, and an occasional log line elsewhere.

Progress lines and status messages go to `logger`, which writes to standard error unless the application
changes its level or handlers.
"""

import logging
import sys
import time
from datetime import timedelta
from typing import Any, Self

BAR_DELAY_SECONDS = 1.0
MIN_LOG_INTERVAL_SECONDS = 10.0
MAX_LOG_INTERVAL_SECONDS = 600.0
_UNITLESS_BAR_FORMAT = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"


class _StderrHandler(logging.Handler):
    """Look up `sys.stderr` for each record, since notebooks and test runners replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


logger = logging.getLogger(__name__)
logger.addHandler(_StderrHandler())
logger.setLevel(logging.INFO)
logger.propagate = False


class ProgressReporter:
    """Context manager that shows the progress of one task. A quick task shows nothing.

    The interval between log lines doubles from `MIN_LOG_INTERVAL_SECONDS` to `MAX_LOG_INTERVAL_SECONDS`.

    Parameters
    ----------
    description : str
        Prefix of the bar and of each log line.
    total : float
        Amount of work in the whole task.
    unit : str, optional
        Plural name of the unit of work, such as "sweeps". Without it, no count or rate is shown.
    initial : float, default 0
        Work completed before this run.
    enabled : bool, default True
        If false, show nothing; `completed` and `rate` are still tracked.
    """

    def __init__(
        self, description: str, total: float, unit: str = "", *, initial: float = 0, enabled: bool = True
    ) -> None:
        self.description, self.total, self.unit, self.completed = description, total, unit, initial
        self._enabled = enabled
        self._first_update: tuple[float, float] | None = None  # its time, and the work completed then
        self._start_time = time.monotonic()
        self._next_log_time = self._start_time + MIN_LOG_INTERVAL_SECONDS
        self._bar: Any = None

    def __enter__(self) -> Self:
        if self._enabled and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # the monitor thread could hold a lock during a fork
            self._bar = tqdm(
                desc=self.description,
                total=self.total,
                initial=self.completed,
                unit=f" {self.unit}",
                bar_format=None if self.unit else _UNITLESS_BAR_FORMAT,
                delay=BAR_DELAY_SECONDS,
                miniters=0,
                leave=False,
            )
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    @property
    def rate(self) -> float:
        """Units per second since the first update, which excludes start-up time; 0 until it is known."""
        if self._first_update is None:
            return 0.0
        first_time, first_completed = self._first_update
        return max(self.completed - first_completed, 0) / max(time.monotonic() - first_time, 1e-9)

    def update(self, completed: float, detail: str = "") -> None:
        """Set the total work `completed` so far, with an optional `detail` to show after it."""
        now, increment = time.monotonic(), completed - self.completed
        self.completed = completed
        self._first_update = self._first_update or (now, completed)
        if self._bar is not None:
            self._bar.set_postfix_str(detail, refresh=False)
            self._bar.update(increment)
        elif self._enabled and now >= self._next_log_time:
            self._next_log_time = now + min(now - self._start_time, MAX_LOG_INTERVAL_SECONDS)
            logger.info(self._format_line(detail))

    def _format_line(self, detail: str) -> str:
        parts = [f"{self.completed / (self.total or 1):.0%} done"]
        if rate := self.rate:
            if self.unit:
                parts.append(f"{rate:,.1f} {self.unit} per second")
            parts.append(f"about {timedelta(seconds=round((self.total - self.completed) / rate))} left")
        return f"{self.description}: {', '.join(parts)}{f'; {detail}' if detail else ''}"
