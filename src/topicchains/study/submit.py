"""Submitting a study to SLURM from a login node."""

import shlex
import subprocess
import sys
from math import ceil

import yaml

from topicchains.cluster import slurm
from topicchains.cluster.launchers import TOPICCHAINS_COMMAND
from topicchains.config import get_package_data_directory
from topicchains.errors import InputError
from topicchains.store.atomic import write_atomically
from topicchains.study.config import Study
from topicchains.study.output_directory import lock_output_directory, start_run
from topicchains.study.plan import PREPARE, Plan, get_log_path
from topicchains.study.resources import estimate_cost

SUBMITTED_STUDY = ".study/submitted.yaml"  # what the jobs run, whatever happens to the user's YAML file
MAX_ALLOCATIONS = 12  # below the queue limit of TACC's production partitions
BASE_RETRY_COUNT = 3
ALLOCATION_LOG = get_log_path("allocation-%j")
ALLOCATION_ARGUMENTS = [sys.executable, SUBMITTED_STUDY, "."]


def _count_time_limits(plan: Plan, cores: int) -> int:
    """Return the number of time limits that sampling spans if it is half as fast as estimated."""
    costs = [estimate_cost(plan, fit.name) for fit in plan.find_missing_fits()]
    longest = max((cost.estimate_seconds(cost.choose_rank_count(cores)) for cost in costs), default=0)
    seconds = max(longest, sum(cost.core_seconds for cost in costs) / cores, 1)
    return ceil(2 * seconds / 60 / plan.cluster.time)


def _count_allocations(plan: Plan) -> int:
    return plan.cluster.allocations or min(
        _count_time_limits(plan, plan.cluster.task_count) + 1, MAX_ALLOCATIONS
    )


def _get_allocation_options(plan: Plan) -> list[str]:
    cluster = plan.cluster
    options = [f"--nodes={cluster.nodes}", f"--ntasks={cluster.task_count}", f"--time={cluster.time}"]
    if cluster.shared_nodes:
        steps = [PREPARE, *(fit.name for fit in plan.find_missing_fits())]
        options.append(
            f"--mem-per-cpu={max(estimate_cost(plan, step).get_requested_mb(attempt=2) for step in steps)}M"
        )
    return options + cluster.get_sbatch_options()


def describe_allocations(plan: Plan) -> str:
    """Return the number and size of the allocations, and the command that submits the first."""
    cluster, name = plan.cluster, slurm.make_job_name(plan.directory)
    command = slurm.build_sbatch_command(
        name, ALLOCATION_LOG, _get_allocation_options(plan), "study.sbatch", *ALLOCATION_ARGUMENTS
    )
    size = f"{cluster.nodes} x {cluster.cores_per_node} cores for {cluster.time} min"
    return f"Up to {_count_allocations(plan)} allocations of {size}:\n{shlex.join(command)}"


def format_cancel_command(plan: Plan) -> str:
    """Return the shell command that cancels all allocations of the study."""
    return slurm.format_cancel_command(slurm.make_job_name(plan.directory), plan.cluster.get_sbatch_options())


def _save_submission(study: Study, plan: Plan) -> None:
    if jobs := slurm.list_queued_jobs(slurm.make_job_name(plan.directory), plan.cluster.get_sbatch_options()):
        raise InputError(
            f"this study is already queued as job {', '.join(jobs)}; stop it: {format_cancel_command(plan)}"
        )
    settings = study.model_dump(mode="json") | {"cluster": plan.cluster.model_dump(exclude={"site"})}
    with (
        lock_output_directory(plan.directory),
        write_atomically(plan.directory / SUBMITTED_STUDY) as temporary,
    ):
        start_run(plan)
        temporary.write_text(yaml.safe_dump(settings, sort_keys=False))


def submit_allocations(study: Study, plan: Plan) -> list[str]:
    """Queue dependent allocations, each able to run the whole study, and return their job ids."""
    _save_submission(study, plan)
    name, options = slurm.make_job_name(plan.directory), _get_allocation_options(plan)
    return slurm.submit_dependent_jobs(
        name, ALLOCATION_LOG, options, ALLOCATION_ARGUMENTS, _count_allocations(plan), plan.directory
    )


def submit_job_per_fit(study: Study, plan: Plan, max_jobs: int) -> int:
    """Start a background process that submits each step as a SLURM job, and return its process id."""
    cluster = plan.cluster
    if not cluster.shared_nodes:
        raise InputError(f"{cluster.site} gives each job whole nodes, so a job per fit would waste them")
    # An invalid account or partition is reported now, not in a log.
    options = ["--test-only", "--ntasks=1", f"--time={cluster.time}", *cluster.get_sbatch_options()]
    slurm.run_slurm_command(slurm.build_sbatch_command("trial", "/dev/null", options, "job.sbatch"))
    _save_submission(study, plan)
    command = [*TOPICCHAINS_COMMAND, "study", SUBMITTED_STUDY, "--out=.", f"--cores={max_jobs}", "--"]
    command += ["--profile", str(get_package_data_directory() / "cluster/profile"), f"--jobs={max_jobs}"]
    command.append(f"--retries={BASE_RETRY_COUNT + _count_time_limits(plan, cores=sys.maxsize)}")
    with (plan.directory / get_log_path("study")).open("a") as log:
        return subprocess.Popen(
            command,
            cwd=plan.directory,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ).pid
