"""`topicchains status`."""

import sys
from pathlib import Path

import click


@click.command("status", short_help="Show a study's progress.")
@click.argument("directory", metavar="[DIR]", type=Path, default="results")
@click.option("--prune", is_flag=True, help="First delete the fits and checkpoints of earlier settings.")
@click.option(
    "--force", is_flag=True, help="With --prune, also delete named fits and unfinished checkpoints."
)
def command(directory: Path, prune: bool, force: bool) -> None:
    """Show each fit's state, progress and time left, and the log of any failure (then the exit code is 1)."""
    from topicchains.study.output_directory import prune_outputs
    from topicchains.study.plan import read_plan
    from topicchains.study.status import format_status, get_step_statuses

    if prune:
        click.echo(f"Fits deleted: {prune_outputs(directory, force=force):,}")
    plan = read_plan(directory)
    steps = get_step_statuses(plan)
    click.echo(format_status(plan, steps))
    sys.exit(any(step.failure_cause for step in steps))
