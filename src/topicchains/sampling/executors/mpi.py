"""The transport to MPI ranks, which use one core each.

Rank 0 reads the input, distributes the chains, runs its own part and writes the result. Ranks poll instead
of blocking in MPI, which would spin a core and delay signal handlers.
"""

import os
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from topicchains.sampling.chain_loop import ResumePoints
from topicchains.sampling.executors.base import (
    ChainProgress,
    Executor,
    StopRequest,
    WorkerMessage,
    partition_chains,
    run_worker_chains,
)
from topicchains.sampling.job import SamplingJob
from topicchains.sampling.signals import SamplingInterrupted, defer_signals

POLL_INTERVAL_SECONDS = 0.01
# Rank 0 receives only between its own sweeps, and a full message queue would block the sender.
MIN_PROGRESS_INTERVAL_SECONDS = 0.5
ROOT_TIMEOUT_SECONDS = 10  # how long a signalled rank waits for rank 0, which the signal may have killed


@dataclass(frozen=True)
class RunRequest:
    """To a rank: run these chains."""

    job: SamplingJob
    resume_points: ResumePoints


@dataclass(frozen=True)
class Shutdown:
    """To a rank: the fit has ended, with `result` if it `succeeded`."""

    succeeded: bool
    result: Any = None


class MPIExecutor(Executor):
    """Runs chains on the ranks of `communicator`. Rank 0 supervises, and the others call `run_worker`."""

    def __init__(self, communicator: Any) -> None:
        from mpi4py.util import pkl5  # sends arrays without copying them, and above 2 GB

        self._communicator = pkl5.Intracomm(communicator.Dup())  # separate from the user's messages
        self._result: Any = None
        self._stop_requested, self._next_progress_time = False, 0.0
        self.size = self._communicator.size
        self.is_root: bool = self._communicator.rank == 0

    def describe_workers(self, chain_count: int) -> str:
        idle_count = self.size - chain_count
        return f"{self.size} MPI ranks" + (f" ({idle_count} without a chain)" if idle_count > 0 else "")

    def is_equal_on_all_ranks(self, value: Any) -> bool:
        """Return whether every rank passes the same `value`. All ranks must call this."""
        return all(other == value for other in self._communicator.allgather(value))

    @contextmanager
    def coordinate_workers(self) -> Iterator[None]:
        """On rank 0, release the other ranks when the block ends, whether or not it succeeds."""
        shutdown = Shutdown(succeeded=False)
        try:
            yield
            shutdown = Shutdown(True, self._result)
        finally:
            self._broadcast_message(shutdown)

    def set_worker_result(self, result: Any) -> None:
        """On rank 0, set the value that `run_worker` returns on the other ranks."""
        self._result = result

    def run_worker(self) -> Any:
        """Serve rank 0 until the fit ends. If it fails, exit silently, since rank 0 reports the error."""
        waited_seconds = 0.0
        with self._abort_on_error(), defer_signals() as interrupts:
            while True:
                match self._receive_from_root():
                    case RunRequest(job, resume_points):
                        send = partial(self._send_to_root, job.schedule.sweeps)
                        run_worker_chains(job, resume_points, send, self._poll_stop, interrupts)
                    case Shutdown(succeeded, result):
                        if not succeeded:
                            raise SystemExit(1)
                        return result
                    case None:
                        time.sleep(POLL_INTERVAL_SECONDS)
                        if interrupts and not self._stop_requested:
                            waited_seconds += POLL_INTERVAL_SECONDS
                        if waited_seconds > ROOT_TIMEOUT_SECONDS:
                            os._exit(interrupts[0].exit_status)  # MPI can neither abort nor finalize now

    def _receive_from_root(self) -> RunRequest | StopRequest | Shutdown | None:
        message = self._communicator.recv(source=0) if self._communicator.iprobe(0) else None
        self._stop_requested |= isinstance(message, StopRequest)
        return message

    def _poll_stop(self) -> bool:
        self._receive_from_root()  # during a run, rank 0 sends only `StopRequest`
        return self._stop_requested

    def _send_to_root(self, last_sweep: int, message: WorkerMessage) -> None:
        if isinstance(message, ChainProgress) and message.sweeps < last_sweep:
            if time.monotonic() < self._next_progress_time:
                return
            self._next_progress_time = time.monotonic() + MIN_PROGRESS_INTERVAL_SECONDS
        self._communicator.send(message, 0)

    def _partition_chains(self, resume_points: ResumePoints) -> tuple[ResumePoints, list[ResumePoints]]:
        local_chains, *worker_chains = partition_chains(resume_points, self.size)
        return local_chains, worker_chains

    @contextmanager
    def _start_workers(
        self, job: SamplingJob, worker_chains: list[ResumePoints], interrupts: list[SamplingInterrupted]
    ) -> Iterator[None]:
        job = replace(job, corpus=replace(job.corpus, texts=None))
        with self._abort_on_error():
            for rank, resume_points in enumerate(worker_chains, start=1):
                self._communicator.send(RunRequest(job, resume_points), rank)
            yield

    def _receive_messages(self, wait: bool) -> Iterator[WorkerMessage]:
        if wait and not self._communicator.iprobe():
            time.sleep(POLL_INTERVAL_SECONDS)
        while self._communicator.iprobe():
            yield self._communicator.recv()

    def _broadcast_message(self, message: object) -> None:
        for rank in range(1, self.size):
            self._communicator.send(message, rank)

    @contextmanager
    def _abort_on_error(self) -> Iterator[None]:
        """Abort all ranks, since a failure during a message exchange would leave the others waiting."""
        try:
            yield
        except Exception:
            traceback.print_exc()
            self._communicator.Abort(1)
