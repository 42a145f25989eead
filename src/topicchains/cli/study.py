"""`topicchains study`, and the options that it shares with `topicchains submit`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from topicchains.study.config import Study
    from topicchains.study.plan import Plan


def add_study_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the parameters that `load_study` takes."""
    for decorator in reversed(
        [
            click.argument("name", metavar="NAME_OR_YAML"),
            click.option(
                "--out",
                metavar="DIR",
                help="The output directory. [default: the YAML's `out`, else ./results]",
            ),
            click.option(
                "--data",
                metavar="PATH",
                help="The documents, for a study that takes yours, such as nips or dblp.",
            ),
            click.option(
                "--no-text/--text",
                default=None,
                help="Quote nothing in the report, in this and later runs, until --text.",
            ),
            click.option(
                "--redo", is_flag=True, help="Recompute the fits that an older sampler or reader made."
            ),
            click.option(
                "-n", "--dry-run", is_flag=True, help="List the fits to run and their cost; change nothing."
            ),
        ]
    ):
        command = decorator(command)
    return command


def load_study(
    name: str, no_text: bool | None, redo: bool, dry_run: bool, **overrides: Any
) -> tuple["Study", "Plan"]:
    """Read and plan a study. With `redo`, its outdated fits are first moved to `backups/`."""
    from topicchains.study.config import Study
    from topicchains.study.files import find_study
    from topicchains.study.output_directory import set_aside_outdated_fits
    from topicchains.study.planning import make_plan

    study = Study.read([find_study(name)], overrides)
    if redo and not dry_run:
        set_aside_outdated_fits(make_plan(study, no_text=no_text))
    plan = make_plan(study, no_text=no_text)
    if plan.no_text and no_text is None:
        click.echo("The report quotes nothing, as in the last run; --text turns that off.", err=True)
    return study, plan


@click.command("study", short_help="Run a study: a grid of fits, then its tables and figures.")
@add_study_options
@click.argument("snakemake_options", metavar="[-- SNAKEMAKE_OPTIONS]", nargs=-1)
@click.option("--cores", type=click.IntRange(1), metavar="N", help="Cores to use. [default: all available]")
@click.option("--show", is_flag=True, help="Print the study's YAML, to copy and edit.")
def command(snakemake_options: tuple[str, ...], cores: int | None, show: bool, **flags: Any) -> None:
    """Run the study in a YAML file, or a shipped one such as `shakespeare`.

    Run it again to resume after an interruption or an edit: only what is missing is computed.
    """
    from topicchains.cluster.launchers import find_launcher
    from topicchains.study import runner
    from topicchains.study.files import find_study
    from topicchains.study.results import list_main_pages

    if show:
        click.echo(find_study(flags["name"]).read_bytes(), nl=False)
        return
    _, plan = load_study(**flags)
    cores = cores or find_launcher(plan.cluster.launcher, plan.cluster.mpi).cpu_count
    if flags["dry_run"]:
        click.echo(runner.format_dry_run(plan, cores))
        return
    try:
        runner.run_study(plan, cores, snakemake_options)
    except runner.StudyInterrupted:
        click.echo("Stopped. The same command resumes from the checkpoints.", err=True)
        sys.exit(143)
    for page in list_main_pages(plan):
        click.echo(page)
