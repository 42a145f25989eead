"""`topicchains submit`."""

import shlex
from pathlib import Path
from typing import Any

import click

from topicchains.cli.study import add_study_options, load_study

COUNT = click.IntRange(1)
CLUSTER_KEYS = ("site", "account", "partition", "time", "nodes", "cores_per_node", "allocations")


@click.command("submit", short_help="Submit a study to a SLURM cluster.")
@add_study_options
@click.option(
    "--site", metavar="NAME", help="slurm (default), lonestar6, stampede3, frontera, vista or a file."
)
@click.option("--account", metavar="NAME", help="The project to charge.")
@click.option("--partition", metavar="NAME", help="The queue.")
@click.option("--time", metavar="H:MM:SS", help="The time limit of one job.")
@click.option("--nodes", type=COUNT, metavar="N", help="Nodes in an allocation.")
@click.option("--cores-per-node", type=COUNT, metavar="N", help="Cores to use on each node.")
@click.option("--allocations", type=COUNT, metavar="N", help="Allocations to queue. [default: estimated]")
@click.option("--job-a-fit", is_flag=True, help="Submit one job per fit, where nodes are shared.")
@click.option(
    "--jobs", type=COUNT, metavar="N", default=20, help="With --job-a-fit, jobs at once. [default: 20]"
)
def command(job_a_fit: bool, jobs: int, **flags: Any) -> None:
    """Run a study in one allocation, with spare ones behind it in case time runs out or a node fails.

    Run this on a login node. Flags replace the keys of the same names under `cluster` in the YAML.
    """
    from topicchains.study import submit
    from topicchains.study.notices import get_notices
    from topicchains.study.plan import write_plan
    from topicchains.study.resources import format_cost_estimate
    from topicchains.study.results import is_study_finished
    from topicchains.study.runner import format_dry_run

    cluster = {key: value for key in CLUSTER_KEYS if (value := flags.pop(key)) is not None}
    if Path(cluster.get("site", "")).is_file():
        cluster["site"] = str(Path(cluster["site"]).absolute())
    study, plan = load_study(cluster=cluster, **flags)
    if flags["dry_run"]:
        click.echo(format_dry_run(plan, plan.cluster.task_count))
        if not job_a_fit:
            click.echo(submit.describe_allocations(plan))
        return
    if is_study_finished(plan):
        write_plan(plan)  # remembers --no-text
        click.echo("\n".join([f"{plan.name}: nothing to be done", *get_notices(plan)]))
        return
    lines = [format_cost_estimate(plan), *get_notices(plan)]
    if job_a_fit:
        process_id = submit.submit_job_per_fit(study, plan, jobs)
        lines.append(f"Process {process_id} on this node is submitting a job per fit.")
        stop_command = f"kill {process_id}"
    else:
        first, *spare = submit.submit_allocations(study, plan)
        lines.append(
            f"Submitted job {first}" + f", and {', '.join(spare)} in case it does not finish" * bool(spare)
        )
        stop_command = submit.format_cancel_command(plan)
    status_command = shlex.join(["topicchains", "status", str(plan.directory)])
    click.echo("\n".join([*lines, f"Follow it: {status_command}", f"Stop it:   {stop_command}"]))
