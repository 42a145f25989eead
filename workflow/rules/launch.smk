# What all rules share. `get_step(wildcards)` returns the name of a job's step in the plan.

# Snakemake deletes a job's log before each attempt, so the declared log is a link to one that is appended to.
# The launcher runs the command on this machine, in the allocation, or as a SLURM job of its own.
# Snakemake evaluates resources again on a retry, but not params.
LAUNCH = (
    "ln -sf ../../{params.full_log} {log} && exec {params.launcher} --log={params.full_log}"
    " --ranks={params.ranks} --minutes={resources.runtime} --mb={resources.rank_mb}"
)


def get_launch_params(get_step):
    return dict(
        full_log=lambda wildcards: get_step_log_path(plan, get_step(wildcards)),
        launcher=lambda wildcards, resources: get_launch_command(plan, resources),
        ranks=lambda wildcards, threads, resources: get_rank_count(plan, threads, resources),
    )


def get_resources(get_step):
    """With sbatch=1, as in cluster/profile, the job is submitted with these requests, which grow on a retry."""
    return dict(
        sbatch=0,
        tasks=lambda wildcards: get_task_count(plan, get_step(wildcards)),
        runtime=lambda wildcards, attempt: get_runtime_minutes(plan, get_step(wildcards), attempt),
        rank_mb=lambda wildcards, attempt: get_rank_mb(plan, get_step(wildcards), attempt),
    )
