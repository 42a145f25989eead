"""The supervisor of workers, and the messages that it exchanges with them over any transport."""

import pickle
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass

from topicchains.errors import InputError
from topicchains.sampling.chain_loop import ProgressCallback, ResumePoints, run_chains
from topicchains.sampling.job import SamplingJob
from topicchains.sampling.signals import SamplingInterrupted, defer_signals


@dataclass(frozen=True)
class ChainProgress:
    """From a worker: `chain` has completed `sweeps` sweeps."""

    chain: int
    sweeps: int


@dataclass(frozen=True)
class WorkerFinished:
    """From a worker: it has finished or checkpointed its chains, or has failed with `error`."""

    error: BaseException | None


@dataclass(frozen=True)
class StopRequest:
    """To a worker: checkpoint the current chain and finish."""


WorkerMessage = ChainProgress | WorkerFinished


class Executor(ABC):
    """Runs the chains of a job on workers. A subclass supplies the transport."""

    size: int  # the number of chains that can run at once

    def run_job(
        self, job: SamplingJob, resume_points: ResumePoints, on_progress: Callable[[int, int], None]
    ) -> None:
        """Finish the chains. After a signal or an error in any worker, checkpoint them all and raise it."""
        local_chains, worker_chains = self._partition_chains(resume_points)
        errors: list[BaseException] = []
        active_count, stop_sent = len(worker_chains), False

        def handle_messages(wait: bool) -> None:
            nonlocal active_count, stop_sent
            for message in self._receive_messages(wait):
                if isinstance(message, ChainProgress):
                    on_progress(message.chain, message.sweeps)
                else:
                    active_count -= 1
                    errors.extend([message.error] if message.error else [])
            if (interrupts or errors) and not stop_sent:
                stop_sent = True
                self._broadcast_message(StopRequest())

        def on_local_progress(chain: int, sweeps: int) -> bool:
            on_progress(chain, sweeps)
            handle_messages(wait=False)
            return stop_sent

        with defer_signals() as interrupts, self._start_workers(job, worker_chains, interrupts):
            if error := _run_chains_capturing_errors(job, local_chains, on_local_progress):
                errors.append(error)
            while active_count:
                handle_messages(wait=True)
        if interrupts or errors:
            raise [*interrupts, *errors][0]

    @abstractmethod
    def describe_workers(self, chain_count: int) -> str:
        """Return a phrase such as "2 cores" for the workers that run `chain_count` chains."""

    @abstractmethod
    def _partition_chains(self, resume_points: ResumePoints) -> tuple[ResumePoints, list[ResumePoints]]:
        """Return the chains that this process runs, and those of each worker that gets any."""

    @abstractmethod
    def _start_workers(
        self, job: SamplingJob, worker_chains: list[ResumePoints], interrupts: list[SamplingInterrupted]
    ) -> AbstractContextManager[None]:
        """Start the workers, and clean up when the block ends."""

    @abstractmethod
    def _receive_messages(self, wait: bool) -> Iterator[WorkerMessage]:
        """Yield the pending messages. With `wait`, pause briefly if there are none."""

    @abstractmethod
    def _broadcast_message(self, message: object) -> None:
        """Send `message` to every worker."""


def partition_chains(resume_points: ResumePoints, worker_count: int) -> list[ResumePoints]:
    """Distribute the chains round-robin over at most `worker_count` non-empty parts."""
    items = list(resume_points.items())
    return [dict(items[index::worker_count]) for index in range(min(worker_count, len(items)))]


def run_worker_chains(
    job: SamplingJob,
    resume_points: ResumePoints,
    send: Callable[[WorkerMessage], None],
    is_stop_requested: Callable[[], bool],
    interrupts: list[SamplingInterrupted],
) -> None:
    """Run one worker's chains, and `send` the supervisor their progress and then `WorkerFinished`."""

    def on_progress(chain: int, sweeps: int) -> bool:
        send(ChainProgress(chain, sweeps))
        return is_stop_requested() or bool(interrupts)

    error = _run_chains_capturing_errors(job, resume_points, on_progress)
    send(WorkerFinished(_make_error_picklable(error) if error else next(iter(interrupts), None)))


def _run_chains_capturing_errors(
    job: SamplingJob, resume_points: ResumePoints, callback: ProgressCallback
) -> Exception | None:
    try:
        run_chains(job, resume_points, callback)
    except MemoryError:
        return InputError("a chain ran out of memory; use fewer cores at once, or a larger machine")
    except Exception as error:
        return error
    return None


def _make_error_picklable(error: Exception) -> Exception:
    """Return a copy of `error` that survives pickling, with the worker's traceback as a note."""
    formatted = "".join(traceback.format_exception(error))
    if not isinstance(error, InputError):
        error.add_note(f"In the worker:\n{formatted}")
    try:
        return pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(formatted)
