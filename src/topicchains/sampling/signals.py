"""Conversion of SIGTERM and Ctrl-C into a request to checkpoint and stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class SamplingInterrupted(BaseException):
    """A signal stopped the chains, which were checkpointed."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number
        self.exit_status = 128 + signal_number

    def __str__(self) -> str:
        return f"stopped by {signal.Signals(self.signal_number).name}"


@contextmanager
def defer_signals() -> Iterator[list[SamplingInterrupted]]:
    """Yield a list that gains an entry per signal. A repeat does not abort: SLURM may send SIGTERM twice."""
    interrupts: list[SamplingInterrupted] = []
    if threading.current_thread() is not threading.main_thread():
        yield interrupts
        return
    previous_handlers = {
        number: signal.signal(number, lambda number, _: interrupts.append(SamplingInterrupted(number)))
        for number in (signal.SIGTERM, signal.SIGINT)
        if signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield interrupts
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
