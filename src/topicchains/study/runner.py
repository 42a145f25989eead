"""Running a study's workflow as a Snakemake subprocess, with a progress bar in place of its log."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress

import psutil
from platformdirs import user_cache_path

from topicchains.config import get_cache_directory
from topicchains.errors import InputError
from topicchains.formatting import TextTable
from topicchains.progress import ProgressReporter, logger
from topicchains.store.manifest import BACKUP_DIRECTORY
from topicchains.store.progress import call_periodically
from topicchains.study import status
from topicchains.study.notices import get_notices
from topicchains.study.output_directory import lock_output_directory, start_run
from topicchains.study.plan import Plan, get_log_path
from topicchains.study.resources import estimate_cost, format_cost_estimate
from topicchains.study.results import is_result_current, is_study_finished
from topicchains.study.workflow import SAVED_PLAN_VARIABLE, SNAKEFILE

WORKFLOW_LOG = get_log_path("snakemake")


class StudyInterrupted(Exception):
    """A signal ended the run. The same command resumes from the checkpoints."""


def format_dry_run(plan: Plan, cores: int) -> str:
    """Return the steps that a run would execute, with the cost of each fit."""
    rows = [["fit", "ranks", "time", "MB per rank", "disk MB"]]
    for fit in plan.find_missing_fits():
        cost = estimate_cost(plan, fit.name)
        duration = status.format_duration(cost.estimate_seconds(ranks := cost.choose_rank_count(cores)))
        rows.append([fit.name, str(ranks), duration, f"{cost.rank_mb:,}", f"{cost.disk_mb:,.1f}"])
    lines = [TextTable(rows, (0,)).to_text()] if rows[1:] else []
    if corpus_count := sum(not plan.has_file(corpus.path) for corpus in plan.corpora.values()):
        lines.insert(0, f"Corpora to prepare: {corpus_count}; until then their sizes are estimates.")
    if pool_count := len(plan.find_missing_pools()):
        lines.append(f"Configurations to pool: {pool_count:,}")
    if results := [name for name in plan.results if not is_result_current(plan, name)]:
        lines.append(f"Results to write: {', '.join(results)}")
    return "\n".join([*lines, *get_notices(plan), format_cost_estimate(plan)])


def run_study(plan: Plan, cores: int, snakemake_options: Sequence[str] = ()) -> None:
    """Make the missing fits and the outdated results on at most `cores` cores.

    Raises
    ------
    InputError
        If a step fails, or another run holds the output directory.
    StudyInterrupted
        On SIGTERM or SIGINT, after the running fits have written checkpoints.
    """
    with lock_output_directory(plan.directory):
        start_run(plan)
        backups = set(plan.directory.glob(f"{BACKUP_DIRECTORY}/**/*.*"))
        if is_study_finished(plan) and not snakemake_options:
            logger.info(f"{plan.name}: nothing to be done")
        else:
            logger.info(format_cost_estimate(plan))
            if _run_snakemake(plan, [f"--cores={cores}", *snakemake_options]):
                raise InputError(_describe_failure(plan))
    for notice in get_notices(plan):
        logger.info(notice)
    if added := sorted(set(plan.directory.glob(f"{BACKUP_DIRECTORY}/**/*.*")) - backups):
        names = ", ".join(path.name for path in added)
        logger.info(
            f"Results that may have been edited were moved to {plan.directory / BACKUP_DIRECTORY}: {names}"
        )


def _run_snakemake(plan: Plan, options: list[str]) -> int:
    profile = SNAKEFILE.parent / "workflow/profiles/default"
    command = [
        sys.executable,
        "-P",
        "-m",
        "snakemake",
        f"--snakefile={SNAKEFILE}",
        f"--workflow-profile={profile}",
    ]
    received: list[int] = []
    handlers = {
        n: signal.signal(n, lambda number, _: received.append(number))
        for n in (signal.SIGTERM, signal.SIGINT)
    }
    total = status.estimate_remaining_seconds(plan, status.get_fit_statuses(plan)) or 1

    def show_progress() -> None:
        fits = status.get_fit_statuses(plan)
        progress.update(
            max(0, total - status.estimate_remaining_seconds(plan, fits)), status.format_status_counts(fits)
        )

    try:
        with (
            (plan.directory / WORKFLOW_LOG).open("a") as log,
            ProgressReporter(plan.name, total) as progress,
            call_periodically(show_progress),
            subprocess.Popen(
                [*command, "--keep-going", "--nocolor", *options],
                cwd=plan.directory,
                env=_make_environment(plan),
                stdin=subprocess.PIPE,
                stderr=log,
            ) as snakemake,
        ):
            while snakemake.poll() is None:
                with suppress(psutil.Error, subprocess.TimeoutExpired):
                    if received:  # on SIGTERM, Snakemake only stops scheduling, so its jobs are signalled too
                        snakemake.terminate()
                        for job in psutil.Process(snakemake.pid).children():
                            job.terminate()
                    snakemake.wait(0.2)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if received and not is_study_finished(plan):
        raise StudyInterrupted
    return snakemake.returncode


def _make_environment(plan: Plan) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name != "SNAKEMAKE_PROFILE"}
    try:  # Snakemake needs a writable cache directory, and compute nodes may have a read-only home
        tempfile.TemporaryFile(dir=user_cache_path("snakemake", ensure_exists=True)).close()
    except OSError:
        if get_cache_directory().exists():  # it may contain downloads from the login node
            environment["TOPICCHAINS_CACHE"] = str(get_cache_directory())
        environment["XDG_CACHE_HOME"] = str(plan.directory / ".study/cache")
    return environment | {SAVED_PLAN_VARIABLE: "1"}


def _describe_failure(plan: Plan) -> str:
    if not (failed := [step for step in status.get_step_statuses(plan) if step.failure_cause]):
        return f"the workflow did not finish; see {plan.directory / WORKFLOW_LOG}"
    more = f", and {len(failed) - 1:,} more that `topicchains status` lists" if failed[1:] else ""
    return f"{failed[0].failure_cause} (see {failed[0].log}{more})"
