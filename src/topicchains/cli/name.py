"""`topicchains name`."""

from pathlib import Path

import click

import topicchains
from topicchains.cli._using import fit_argument
from topicchains.errors import InputError


@click.command("name")
@fit_argument
@click.argument("pairs", metavar="[NUMBER=NAME]...", nargs=-1)
@click.option("--from", "table", type=Path, metavar="FILE", help="A table with the columns topic and name.")
@click.option("--encoding", default="utf-8", show_default=True, metavar="NAME", help="That table's encoding.")
@click.option("--clear-unmatched", is_flag=True, help="Delete the stored names that match no topic.")
def command(
    path: Path, pairs: tuple[str, ...], table: Path | None, encoding: str, clear_unmatched: bool
) -> None:
    """Name the topics of FIT, or list them.

    \b
      topicchains name fit.h5                             list the topics
      topicchains name fit.h5 0=Sport "3=Film awards"     name two; 3= removes a name
      topicchains name fit.h5 --from topics.csv           take the names that you typed there

    Names are stored in FIT, and every output shows them.
    """
    from topicchains.api.naming import parse_topic_number, read_topic_names
    from topicchains.api.summary import make_topic_table
    from topicchains.corpus.options import CorpusOptions
    from topicchains.store.annotations import describe_unmatched_names

    fit = topicchains.load(path)
    if clear_unmatched:
        fit.unmatched_names.clear()
    if not pairs and not table:
        if clear_unmatched:
            fit.save(path)
        click.echo(make_topic_table(fit, range(fit.n_topics)).to_text())
        if fit.unmatched_names:
            click.echo(f"\n{describe_unmatched_names(fit.unmatched_names)}")
        return
    names = {}
    if table:
        names = read_topic_names(table, fit.topic_set, CorpusOptions(table, encoding=encoding).encoding)
    for pair in pairs:
        number, equals, name = pair.partition("=")
        if not equals:
            raise InputError(f'{pair!r} is not NUMBER=NAME; quote a name with spaces, as in "3=Film awards"')
        names[parse_topic_number(number)] = name
    if not names:
        raise InputError(f"the name column of {table} is empty")
    previous_names = fit.topic_names
    fit.name_topics(names)
    fit.save(path)
    click.echo(make_topic_table(fit, sorted(names)).to_text() + "\n")
    for topic, name in sorted(previous_names.items() - fit.topic_names.items()):
        click.echo(f"Topic {topic} was named {name!r}")
    click.echo(f"Named topics in {path}: {len(fit.topic_names):,} of {fit.n_topics:,}")
