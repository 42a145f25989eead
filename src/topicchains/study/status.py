"""The state of each step of a study, from the files in its output directory."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from topicchains.cluster.launch import read_failure_cause
from topicchains.formatting import TextTable
from topicchains.store.progress import read_progress
from topicchains.study.notices import find_unplanned_fits, get_notices
from topicchains.study.plan import PLAN_PATH, PREPARE, Plan, PlannedFit, get_log_path
from topicchains.study.results import is_result_current

LOG_LINE_COUNT = 6


@dataclass(frozen=True)
class StepStatus:
    """A step's `state` is done, running, failed, stopped (it will resume) or waiting."""

    name: str
    state: str
    log: Path
    failure_cause: str | None
    fraction_done: float
    seconds_left: float | None = None


def _get_step_status(plan: Plan, name: str, log: Path, is_done: bool) -> StepStatus:
    is_recent = (
        not is_done and log.exists() and log.stat().st_mtime >= (plan.directory / PLAN_PATH).stat().st_mtime
    )
    cause = read_failure_cause(log) if is_recent else None
    return StepStatus(name, "done" if is_done else "failed" if cause else "waiting", log, cause, is_done)


def _get_fit_status(plan: Plan, fit: PlannedFit) -> StepStatus:
    status = _get_step_status(plan, fit.name, plan.directory / fit.log, plan.has_file(fit.path))
    if status.state == "done" or not (progress := read_progress(plan.directory / fit.checkpoints)):
        return status
    fraction = progress.sweeps_done / max(progress.sweeps_total, 1)
    if progress.state == "running":
        return StepStatus(fit.name, "running", status.log, None, fraction, progress.seconds_left)
    return StepStatus(
        fit.name, "failed" if status.failure_cause else "stopped", status.log, status.failure_cause, fraction
    )


def get_fit_statuses(plan: Plan) -> list[StepStatus]:
    """Return the status of each fit."""
    return [_get_fit_status(plan, fit) for fit in plan.fits.values()]


def get_step_statuses(plan: Plan) -> list[StepStatus]:
    """Return the status of the preparation of the corpora, and of each fit, pooled fit and result."""
    done = {PREPARE: all(plan.has_file(corpus.path) for corpus in plan.corpora.values())}
    done |= {name: plan.has_file(pool.path) for name, pool in plan.pools.items()}
    done |= {name: is_result_current(plan, name) for name in plan.results}
    prepare, *later_steps = (
        _get_step_status(plan, name, plan.directory / get_log_path(name), is_done)
        for name, is_done in done.items()
    )
    return [prepare, *get_fit_statuses(plan), *later_steps]


def estimate_remaining_seconds(plan: Plan, fits: list[StepStatus]) -> float:
    """Return the CPU time that the fits still need."""
    return sum(plan.fits[fit.name].core_seconds * (1 - fit.fraction_done) for fit in fits)


def format_duration(seconds: float) -> str:
    """Return a duration in seconds, minutes or hours."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


def format_status_counts(fits: list[StepStatus]) -> str:
    """Return the number of fits in each state, as in "3 of 8 fits done, 2 running"."""
    counts = Counter(fit.state for fit in fits)
    others = [f"{counts[state]:,} {state}" for state in ("running", "stopped", "failed") if counts[state]]
    return ", ".join([f"{counts['done']:,} of {len(fits):,} fits done", *others])


def format_status(plan: Plan, steps: list[StepStatus]) -> str:
    """Return the output of `topicchains status`."""
    rows = [
        [
            step.name,
            step.state,
            f"{step.fraction_done:.0%}",
            format_duration(step.seconds_left) if step.seconds_left else "",
        ]
        for step in steps
    ]
    lines = [TextTable([["step", "state", "progress", "time left"], *rows], (0,)).to_text()]
    for step in steps:
        if step.failure_cause:
            lines += ["", f"{step.name} failed: {step.failure_cause}", f"  {step.log} ends:"]
            lines += [
                f"    {line}" for line in step.log.read_text(errors="replace").splitlines()[-LOG_LINE_COUNT:]
            ]
    fits = [step for step in steps if step.name in plan.fits]
    seconds = estimate_remaining_seconds(plan, fits)
    remaining = f"; about {format_duration(seconds)} of one core left" if seconds else ""
    lines += ["", f"{plan.name}: {format_status_counts(fits)}{remaining}", *get_notices(plan)]
    if unplanned := find_unplanned_fits(plan):
        size = sum(path.stat().st_size for path in unplanned) / 1e6
        lines.append(f"Fits from earlier settings: {len(unplanned):,} ({size:,.1f} MB); see --prune.")
    return "\n".join(lines)
