"""SLURM's environment variables and commands. Every workflow job imports this, so it stays light."""

import argparse
import hashlib
import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from topicchains.config import get_package_data_directory
from topicchains.errors import InputError
from topicchains.progress import logger

# The shell that `salloc` opens under LaunchParameters=use_interactive_step. It reserves no CPUs.
INTERACTIVE_STEP_ID = "4294967290"
_JOB_VARIABLE_PATTERN = re.compile(
    r"(?!SLURM_(CONF|CLUSTERS|JWT|ACCOUNT))(SLURM|SLURMD|SRUN|SQUEUE|SCANCEL|PMI|PMIX)_"
)


def is_batch_job() -> bool:
    """Return whether this process is part of a batch script, outside any job step."""
    return "SLURMD_NODENAME" in os.environ and "SLURM_STEP_ID" not in os.environ


def get_allocated_task_count() -> int:
    """Return the allocation's `--ntasks`, or 0 if it has none."""
    return int(os.environ.get("SLURM_NTASKS", 0))


def get_allocated_node_count() -> int:
    """Return the allocation's node count, or 1 outside an allocation."""
    return int(os.environ.get("SLURM_JOB_NUM_NODES", 1))


def get_allocated_cpu_count() -> int:
    """Return the CPUs on all nodes of the allocation, but no more than its tasks requested."""
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_JOB_CPUS_PER_NODE", ""))  # 72(x2),36
    granted = sum(int(cpus) * int(nodes or 1) for cpus, nodes in groups)
    requested = get_allocated_task_count() * int(os.environ.get("SLURM_CPUS_PER_TASK", 1))
    return min(filter(None, (granted, requested)), default=0)


def get_node_cpu_limit() -> int:
    """Return the CPUs of this node that SLURM gave to this process."""
    node_cpus = os.environ.get("SLURM_CPUS_ON_NODE", "1")
    step_id = os.environ.get("SLURM_STEP_ID")
    if step_id == INTERACTIVE_STEP_ID or "SLURM_PTY_PORT" in os.environ:
        return int(node_cpus)
    return int(os.environ.get("SLURM_CPUS_PER_TASK", "1" if step_id else node_cpus))


def can_start_steps() -> bool:
    """Return whether this process is in an allocation of several tasks or nodes whose CPUs no step holds."""
    is_parallel = get_allocated_task_count() > 1 or get_allocated_node_count() > 1
    return is_parallel and os.environ.get("SLURM_STEP_ID") in (None, INTERACTIVE_STEP_ID)


def remove_job_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """Return `environment` without the enclosing job's variables, or default filters of squeue and scancel.

    sbatch exports its environment, and a new job would take an inherited step id, memory request or CPU
    binding for its own.
    """
    return {name: value for name, value in environment.items() if not _JOB_VARIABLE_PATTERN.match(name)}


def make_job_name(output_directory: Path) -> str:
    """Return the name of a study's jobs. Jobs are found by name, so no job id has to outlive a crash."""
    return f"tc-{hashlib.sha256(os.fsencode(output_directory)).hexdigest()[:8]}"


def build_sbatch_command(name: str, log: str, options: list[str], script: str, *arguments: str) -> list[str]:
    """Return the command that submits `script`: a file name in cluster/, or an absolute path."""
    fixed = ["--parsable", f"--job-name={name}", f"--output={log}", "--open-mode=append"]
    return ["sbatch", *fixed, *options, str(get_package_data_directory() / "cluster" / script), *arguments]


def run_slurm_command(command: list[str], directory: Path | None = None) -> str:
    """Run a SLURM client as if outside any job, and return its standard output.

    Raises
    ------
    InputError
        If the program is missing or fails. The message is one line.
    """
    environment = remove_job_variables(os.environ)
    try:
        result = subprocess.run(
            command, cwd=directory, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
    except FileNotFoundError:
        raise InputError(f"{command[0]} was not found: submit from a login node of a SLURM cluster") from None
    if result.returncode:
        # TACC's submission filter gives its reasons on standard output, at the end of its banner.
        lines = [line.strip("- ") for text in (result.stdout, result.stderr) for line in text.splitlines()]
        raise InputError(f"{command[0]} failed: {'; '.join([line for line in lines if line][-4:])}")
    return result.stdout


def submit_job(command: list[str], directory: Path) -> str:
    """Run an sbatch command in `directory`, and return `ID`, or `ID;CLUSTER` under `--clusters`."""
    job = run_slurm_command(command, directory).strip().rpartition("\n")[2]  # a banner may precede it
    if not job.partition(";")[0].isdigit():
        raise InputError(f"sbatch printed no job id; its last line is {job!r}")
    return job


def submit_dependent_jobs(
    name: str, log: str, options: list[str], arguments: Sequence[str], count: int, directory: Path
) -> list[str]:
    """Queue allocations of study.sbatch, each of which runs only if all earlier ones failed.

    Parameters
    ----------
    name, log : str
        The jobs' name and their `--output` pattern.
    options : list of str
        Further sbatch options.
    arguments : sequence of str
        The arguments of study.sbatch.
    count : int
        The number of allocations to request.
    directory : Path
        The jobs' working directory.

    Returns
    -------
    list of str
        The job ids: fewer than `count` if SLURM refused a later job, as a queue limit does.

    Raises
    ------
    InputError
        If the first job is refused.
    """
    job_ids: list[str] = []
    dependency: list[str] = []
    while len(job_ids) < count:
        command = build_sbatch_command(name, log, options + dependency, "study.sbatch", *arguments)
        try:
            job_id, _, cluster = submit_job(command, directory).partition(";")
        except InputError as error:
            if not job_ids:
                raise
            logger.warning(f"Only {len(job_ids)} of {count} allocations were queued: {error}")
            break
        job_ids.append(job_id)
        # Once one job succeeds, SLURM itself cancels the rest. A dependency holds within one cluster.
        dependency = [f"--dependency=afternotok:{':'.join(job_ids)}", "--kill-on-invalid-dep=yes"]
        dependency += [f"--clusters={cluster}"] if cluster else []
    return job_ids


def _get_cluster_options(sbatch_options: Sequence[str]) -> list[list[str]]:
    """Return the options that address each cluster that sbatch may submit to; scancel takes only one."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-M", "--clusters", "--cluster", default=os.environ.get("SBATCH_CLUSTERS"))
    clusters = parser.parse_known_args(sbatch_options)[0].clusters
    return [[f"--clusters={name}"] for name in clusters.split(",")] if clusters else [[]]


def list_queued_jobs(name: str, sbatch_options: Sequence[str] = ()) -> list[str]:
    """Return the ids of the user's pending and running jobs of this name, where `sbatch_options` submit."""
    squeue = ["squeue", "--me", "--noheader", "--states=PD,CF,R,S", "--format=%i", f"--name={name}"]
    output = "".join(run_slurm_command(squeue + cluster) for cluster in _get_cluster_options(sbatch_options))
    return re.findall(r"^\d+$", output, re.MULTILINE)  # --clusters adds a "CLUSTER: NAME" line


def cancel_jobs(name: str, sbatch_options: Sequence[str] = ()) -> None:
    """Cancel the user's jobs of this name, where `sbatch_options` submit."""
    for cluster in _get_cluster_options(sbatch_options):
        scancel = ["scancel", "--quiet", f"--user={os.getuid()}", f"--name={name}", *cluster]
        subprocess.run(scancel, env=remove_job_variables(os.environ), check=False)


def format_cancel_command(name: str, sbatch_options: Sequence[str] = ()) -> str:
    """Return the shell command with which a user cancels the jobs of this name."""
    clusters = _get_cluster_options(sbatch_options)
    return "; ".join(shlex.join(["scancel", "--name", name, *cluster]) for cluster in clusters)
