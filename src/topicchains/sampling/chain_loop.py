"""The loop that advances chains from their resume points to their last sweep."""

from collections.abc import Callable, Mapping
from time import monotonic

import numpy as np

from topicchains.sampling.compilation import ensure_kernels_loaded
from topicchains.sampling.job import SamplingJob
from topicchains.sampling.recorder import Recorder, adapt_record_to_schedule
from topicchains.store.record import ChainLocation, ChainRecord

CALLBACK_INTERVAL_SECONDS = 0.1

# By chain index, the record to resume from, or None for a new chain.
ResumePoints = Mapping[int, ChainLocation | None]
# Receives a chain index and its completed sweeps, and returns whether to stop.
ProgressCallback = Callable[[int, int], bool]


def run_chains(job: SamplingJob, resume_points: ResumePoints, callback: ProgressCallback) -> None:
    """Run each chain in turn. If `callback` returns true, checkpoint the current chain and return."""
    for index, location in resume_points.items():
        ensure_kernels_loaded(job.model)
        if not _run_chain(job, index, location, callback):
            return


def _run_chain(
    job: SamplingJob, index: int, location: ChainLocation | None, callback: ProgressCallback
) -> bool:
    """Run one chain, and return whether to continue with the next."""
    from topicchains.models.registry import resume_chain, start_chain  # imports numba

    record = adapt_record_to_schedule(location.read(), job.schedule) if location else None
    if record:
        chain = resume_chain(job.model, job.corpus, record.state)
    else:
        record = ChainRecord()
        chain = start_chain(job.model, job.corpus, np.random.SeedSequence([job.seed, index]))
    recorder, seconds = Recorder(record, job.schedule, job.observer), record.seconds
    cpus = " ".join(sorted({*record.cpus.split(), _get_cpu_name()}))
    del record  # its state is as large as the chain's
    last_sweep, should_stop = job.schedule.sweeps, False
    while True:
        now = start_time = next_callback_time = monotonic()
        while chain.sweeps < last_sweep and not should_stop and now <= start_time + job.checkpoint_seconds:
            chain.sweep()
            if chain.sweeps % job.schedule.thin == 0:
                recorder.record_draw(chain)
            now = monotonic()
            if now >= next_callback_time:
                should_stop = callback(index, chain.sweeps)
                next_callback_time = now + CALLBACK_INTERVAL_SECONDS
        seconds += now - start_time
        job.checkpoints.save(index, recorder.make_record(chain, seconds, cpus))
        if should_stop or chain.sweeps == last_sweep:
            return not (callback(index, chain.sweeps) or should_stop)


def _get_cpu_name() -> str:
    from llvmlite.binding import get_host_cpu_name
    from numba import config

    return config.CPU_NAME or get_host_cpu_name()  # type: ignore[attr-defined]
