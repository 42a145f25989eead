"""The transport to worker processes on this machine.

Workers are forked: they share the corpus and the loaded kernels, and never import the user's script again.
"""

import multiprocessing
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import connection
from multiprocessing.connection import Connection
from typing import NoReturn, cast

from topicchains.cluster.cpu import get_available_cpu_count
from topicchains.errors import InputError
from topicchains.formatting import pluralize
from topicchains.sampling.chain_loop import CALLBACK_INTERVAL_SECONDS, ResumePoints
from topicchains.sampling.compilation import ensure_kernels_loaded
from topicchains.sampling.executors.base import (
    Executor,
    WorkerFinished,
    WorkerMessage,
    partition_chains,
    run_worker_chains,
)
from topicchains.sampling.job import SamplingJob
from topicchains.sampling.signals import SamplingInterrupted


class ProcessExecutor(Executor):
    """Runs chains on at most `cores` worker processes, or in this process if one core is used."""

    def __init__(self, cores: int | None = None) -> None:
        # A daemonic process, such as a worker of `multiprocessing.Pool`, may not have children.
        available = 1 if multiprocessing.current_process().daemon else get_available_cpu_count()
        self.size = min(cores or available, available)
        self._connections: list[Connection] = []  # to the workers that have not finished

    def describe_workers(self, chain_count: int) -> str:
        return pluralize(min(self.size, chain_count), "core")

    def _partition_chains(self, resume_points: ResumePoints) -> tuple[ResumePoints, list[ResumePoints]]:
        parts = partition_chains(resume_points, self.size)
        return (resume_points, []) if len(parts) == 1 else ({}, parts)

    @contextmanager
    def _start_workers(
        self, job: SamplingJob, worker_chains: list[ResumePoints], interrupts: list[SamplingInterrupted]
    ) -> Iterator[None]:
        ensure_kernels_loaded(job.model)
        context, processes = multiprocessing.get_context("fork"), []
        try:
            for resume_points in worker_chains:
                parent_connection, child_connection = context.Pipe()
                self._connections.append(parent_connection)
                process = context.Process(
                    target=self._run_worker, args=(job, resume_points, child_connection, interrupts)
                )
                with child_connection, warnings.catch_warnings():
                    # Python warns about any thread at a fork; a worker takes no lock that a heartbeat holds.
                    warnings.simplefilter("ignore", DeprecationWarning)
                    process.start()
                processes.append(process)
            yield
        finally:
            self._connections = []
            for process in processes:
                process.kill()
                process.join()

    def _receive_messages(self, wait: bool) -> Iterator[WorkerMessage]:
        ready = connection.wait(self._connections, CALLBACK_INTERVAL_SECONDS if wait else 0)
        for worker in cast(list[Connection], ready):
            try:
                message = worker.recv()
            except (EOFError, ConnectionError):
                error = InputError("a worker was killed, perhaps for lack of memory; try fewer cores")
                message = WorkerFinished(error)
            if isinstance(message, WorkerFinished):
                self._connections.remove(worker)
                worker.close()
            yield message

    def _broadcast_message(self, message: object) -> None:
        for worker in self._connections:
            with suppress(OSError):
                worker.send(message)

    def _run_worker(
        self,
        job: SamplingJob,
        resume_points: ResumePoints,
        supervisor: Connection,
        interrupts: list[SamplingInterrupted],
    ) -> NoReturn:
        stop_requested = threading.Event()

        def receive_until_closed() -> None:
            try:
                while supervisor.recv():
                    stop_requested.set()
            finally:
                os._exit(1)  # the connection closes when the parent dies, even by SIGKILL

        try:
            for inherited in self._connections:
                inherited.close()
            threading.Thread(target=receive_until_closed, daemon=True).start()
            run_worker_chains(job, resume_points, supervisor.send, stop_requested.is_set, interrupts)
        finally:
            os._exit(0)  # skip the exit handlers inherited from the user's program
