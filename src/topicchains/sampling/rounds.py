"""Rounds of sampling: one, or with `until_converged` one per doubling of the sweeps."""

import math
import time
from dataclasses import replace
from typing import NamedTuple

from topicchains.analysis.diagnostics import diagnose_traces
from topicchains.models.version import SAMPLER_VERSION
from topicchains.sampling.compilation import ensure_kernels_compiled
from topicchains.sampling.executors.base import Executor
from topicchains.sampling.job import SamplingJob
from topicchains.sampling.monitor import Monitor
from topicchains.sampling.options import SamplingOptions
from topicchains.sampling.resume import ResumePoint, SavedChains
from topicchains.sampling.schedule import Schedule
from topicchains.store.fit_file import stack_chains
from topicchains.store.metadata import StopReason
from topicchains.store.record import ChainLocation


class SampledChains(NamedTuple):
    """The finished chains of a round, and the oldest sampler version that ran any of them."""

    schedule: Schedule
    locations: list[ChainLocation]
    sampler_version: int
    stop_reason: StopReason | None = None

    @property
    def is_resampled(self) -> bool:
        """Whether any chain differs from those of the existing fit."""
        return any(location.kind != "fit" for location in self.locations)


def run_rounds(
    job: SamplingJob,
    schedules: list[Schedule],
    options: SamplingOptions,
    saved: SavedChains,
    executor: Executor,
    monitor: Monitor,
) -> SampledChains:
    """Run each of `schedules` in turn, until the chains converge or reach a limit of `options`."""
    start_time = time.monotonic()
    for schedule, next_schedule in zip(schedules, [*schedules[1:], None], strict=True):
        points = [saved.find_resume_point(chain, schedule) for chain in range(schedule.chains)]
        if schedule is schedules[0]:
            _log_resume_points(points, monitor)
        chains = _run_remaining_chains(replace(job, schedule=schedule), points, executor, monitor)
        if not options.until_converged:
            return chains
        traces, seconds = zip(*(location.read_trace() for location in chains.locations), strict=True)
        draws = {name: values[:, schedule.warmup_draws :] for name, values in stack_chains(traces).items()}
        if diagnose_traces(draws).converged:
            return chains._replace(stop_reason="converged")
        if next_schedule and options.max_seconds is not None:
            seconds_per_sweep = max(seconds) / schedule.sweeps * math.ceil(schedule.chains / executor.size)
            next_round_seconds = seconds_per_sweep * (next_schedule.sweeps - schedule.sweeps)
            if time.monotonic() - start_time + next_round_seconds > options.max_seconds:
                return chains._replace(stop_reason="max_seconds")
        monitor.log(f"the chains do not agree at sweep {schedule.sweeps}")
    return chains._replace(stop_reason="max_sweeps")


def _log_resume_points(points: list[ResumePoint], monitor: Monitor) -> None:
    sweeps = [point.sweeps for point in points]
    if any(sweeps) and not all(p.is_finished and p.location and p.location.kind == "fit" for p in points):
        detail = f" (by chain: {', '.join(map(str, sweeps))})" if len(set(sweeps)) > 1 else ""
        monitor.log(f"resuming from sweep {max(sweeps)}{detail}")


def _run_remaining_chains(
    job: SamplingJob, points: list[ResumePoint], executor: Executor, monitor: Monitor
) -> SampledChains:
    """Advance every unfinished chain from its resume point to the end of `job.schedule`."""
    sweeps, versions = [point.sweeps for point in points], {point.sampler_version for point in points}
    longest_first = sorted(range(len(points)), key=sweeps.__getitem__)
    if remaining := {
        chain: points[chain].location for chain in longest_first if not points[chain].is_finished
    }:
        if other_versions := versions - {SAMPLER_VERSION}:
            monitor.log(
                f"the stored chains come from sampler version {min(other_versions)} and this is version "
                f"{SAMPLER_VERSION}, so the draws will differ from those of one uninterrupted run"
            )
        ensure_kernels_compiled(job.model, monitor.log)
        with monitor.track_sweeps(sweeps, job.schedule.sweeps, executor.describe_workers(len(remaining))):
            executor.run_job(job, remaining, monitor.update_sweeps)
    locations = [
        point.location if point.location and point.is_finished else job.checkpoints.get_location(chain)
        for chain, point in enumerate(points)
    ]
    return SampledChains(job.schedule, locations, min(versions))
