"""`topicchains merge`."""

from pathlib import Path

import click

import topicchains
from topicchains.cli._using import fit_argument


@click.command("merge", short_help="Merge topics of a fit, or undo a merge.")
@fit_argument
@click.argument("topics", metavar="TOPIC...", type=int, nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Divide the merged TOPIC into its parts again.")
def command(path: Path, topics: tuple[int, ...], undo: bool) -> None:
    """Show the consensus TOPICs of FIT as one topic in every output.

    The merged topic takes the lowest of their numbers, and later topics move up. Names follow their topics.
    """
    from topicchains.api.summary import make_topic_table
    from topicchains.store.annotations import describe_unmatched_names

    if undo and len(topics) > 1:
        raise click.UsageError("--undo takes one TOPIC")
    fit = topicchains.load(path)
    changed = fit.unmerge_topic(topics[0]) if undo else [fit.merge_topics(topics)]
    fit.save(path)
    click.echo(f"{make_topic_table(fit, changed).to_text()}\n")
    if fit.unmatched_names:
        click.echo(describe_unmatched_names(fit.unmatched_names))
    click.echo(f"Topics in {path}: {fit.n_topics:,}")
