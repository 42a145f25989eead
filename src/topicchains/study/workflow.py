"""What the Snakefile and its rules call. The `get_*` functions change nothing."""

import atexit
import os
import re
import shlex
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from topicchains.cluster.launchers import Sbatch, find_launcher
from topicchains.config import get_package_data_directory
from topicchains.errors import InputError
from topicchains.progress import logger
from topicchains.study.config import Study
from topicchains.study.notices import get_notices
from topicchains.study.output_directory import lock_output_directory, start_run
from topicchains.study.plan import Plan, get_log_path, read_plan
from topicchains.study.planning import make_plan
from topicchains.study.resources import estimate_cost, format_cost_estimate

SNAKEFILE = get_package_data_directory() / "Snakefile"
# Set by `topicchains study`, which holds the lock and has saved the plan in the working directory.
SAVED_PLAN_VARIABLE = "TOPICCHAINS_SAVED_PLAN"


@contextmanager
def _exit_on_input_error() -> Iterator[None]:
    """Print one line and exit. Snakemake would add a traceback to any exception, `SystemExit` included."""
    try:
        yield
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        os._exit(1)


def read_study(config: dict[str, Any], config_files: list[Path]) -> Study | None:
    """Return the study in Snakemake's config files and `--config`; None under `topicchains study`."""
    if SAVED_PLAN_VARIABLE in os.environ:
        return None
    from snakemake.utils import update_config

    with _exit_on_input_error():
        if not config_files:
            raise InputError("name a study, as in --configfile workflow/studies/shakespeare.yaml")
        # Snakemake reads 12:00:00 as a number and allows duplicate keys, so only its overrides are used.
        paths = list(map(Path, config_files))
        file_config: dict[str, Any] = {}
        for path in paths:
            update_config(file_config, yaml.safe_load(path.read_bytes()) or {})
        return Study.read(paths, _find_overrides(config, file_config))


def _find_overrides(config: dict[str, Any], original: dict[str, Any]) -> dict[str, Any]:
    overrides = {key: value for key, value in config.items() if value != original.get(key)}
    for key, section in overrides.items():
        if isinstance(section, dict) and isinstance(original.get(key), dict):
            overrides[key] = {
                name: value for name, value in section.items() if value != original[key].get(name)
            }
    return overrides


def load_plan(study: Study | None) -> Plan:
    """Return the plan of `study` in the working directory, or the plan saved there."""
    with _exit_on_input_error():
        return make_plan(study, Path.cwd()) if study else read_plan(Path.cwd())


def start_workflow(plan: Plan) -> None:
    """Lock the output directory until Snakemake exits, and save the plan for the jobs. For `onstart`."""
    if SAVED_PLAN_VARIABLE in os.environ:
        threading.Thread(target=_exit_with_parent, daemon=True).start()
        return
    with _exit_on_input_error():
        stack = ExitStack()
        stack.enter_context(lock_output_directory(plan.directory))
        atexit.register(stack.close)
        start_run(plan)
        logger.info("\n".join([format_cost_estimate(plan), *get_notices(plan)]))


def _exit_with_parent() -> None:
    """Standard input is a pipe from `topicchains study`, and closes if that process is killed."""
    os.read(0, 1)
    os._exit(1)


def get_fit_paths(plan: Plan, group: str | None = None) -> list[str]:
    """Return the fit files of one group under `fits`, or of all groups."""
    return [fit.path for fit in plan.fits.values()] if group is None else plan.groups[group]


def get_pooled_paths(plan: Plan, group: str | None = None) -> list[str]:
    """Return one file per configuration of a group, or of all groups: its fits pooled over their seeds."""
    return plan.shown_paths if group is None else plan.pooled_groups[group]


def get_missing_pool_pattern(plan: Plan) -> str:
    """Return a regular expression that matches the names of the pooled fits that do not exist."""
    return "|".join(re.escape(pool.name) for pool in plan.find_missing_pools()) or "(?!)"


def get_missing_fit_pattern(plan: Plan) -> str:
    """Return a regular expression that matches the names of the fits that do not exist."""
    return "|".join(re.escape(fit.name) for fit in plan.find_missing_fits()) or "(?!)"


def get_fit_flags(plan: Plan, name: str) -> list[str]:
    """Return the flags of `topicchains fit` for a fit's model, sampling options and checkpoints."""
    fit = plan.fits[name]
    values = {key: value for key, value in vars(fit.model).items() if value is not None}
    values |= {key: f"gamma({prior.shape!r},{prior.rate!r})" for key, prior in fit.model.priors.items()}
    parameters = [f"--{key.replace('_', '-')}={value}" for key, value in values.items()]
    sampling = replace(fit.options, cores=1).to_flags()
    return [f"--model={fit.model_name}", *parameters, *sampling, f"--checkpoint-dir={fit.checkpoints}"]


def get_thread_count(plan: Plan, step: str, cores: int) -> int:
    """Return a step's rank count on this machine or in this allocation, at most `cores`."""
    launcher = find_launcher(plan.cluster.launcher, plan.cluster.mpi)
    return estimate_cost(plan, step).choose_rank_count(min(cores, launcher.get_max_ranks()))


def get_task_count(plan: Plan, step: str) -> int:
    """Return a step's rank count as a SLURM job of its own."""
    return estimate_cost(plan, step).choose_rank_count(plan.cluster.task_count)


def get_runtime_minutes(plan: Plan, step: str, attempt: int) -> int:
    """Return a step's time limit as a SLURM job of its own."""
    return min(
        estimate_cost(plan, step).get_requested_minutes(get_task_count(plan, step), attempt),
        plan.cluster.time,
    )


def get_rank_mb(plan: Plan, step: str, attempt: int) -> int:
    """Return the memory that each rank of a step requests."""
    return estimate_cost(plan, step).get_requested_mb(attempt)


def get_launch_command(plan: Plan, resources: Any) -> str:
    """Return the shell words that run a job here, in this allocation, or as a SLURM job of its own."""
    cluster = plan.cluster
    sbatch = Sbatch(cluster.mpi, cluster.get_sbatch_options())
    launcher = sbatch if resources.sbatch else find_launcher(cluster.launcher, cluster.mpi)
    return shlex.join(launcher.get_wrapper_command())


def get_rank_count(plan: Plan, threads: int, resources: Any) -> int:
    """Return the number of ranks that a job starts."""
    return min(resources.tasks, Sbatch(plan.cluster.mpi).get_max_ranks()) if resources.sbatch else threads


def get_step_log_path(plan: Plan, step: str) -> str:
    """Return the log of all attempts at a fit or another step."""
    return plan.fits[step].log if step in plan.fits else get_log_path(step)
