"""`topicchains search`."""

import shutil
from pathlib import Path

import click

import topicchains
from topicchains.cli._using import fit_argument, force_option
from topicchains.formatting import replace_unprintable


@click.command("search", short_help="Rank a fit's documents for some words and authors.")
@fit_argument
@click.argument("words", nargs=-1)
@click.option(
    "--author",
    "authors",
    multiple=True,
    metavar="NAME",
    help="An author whose topics to match; may be repeated.",
)
@click.option(
    "--top", type=click.IntRange(1), metavar="N", default=10, show_default=True, help="Documents to list."
)
@click.option(
    "--omega", type=float, metavar="X", default=0.5, show_default=True, help="The words' weight, from 0 to 1."
)
@click.option("-o", "--out", type=Path, metavar="FILE", help="Write the list as CSV to this file.")
@force_option
def command(
    path: Path,
    words: tuple[str, ...],
    authors: tuple[str, ...],
    top: int,
    omega: float,
    out: Path | None,
    force: bool,
) -> None:
    """Rank the documents of FIT by how well their topics match WORDS and the topics of each --author.

    A document need not contain the words, nor be by the author. Its score is in standard deviations above the
    average document.
    """
    results = topicchains.load(path).search(" ".join(words), authors, top, omega)
    if out:
        from topicchains.report.tables import write_csv
        from topicchains.store.manifest import stage_outputs

        with stage_outputs(out.parent, "search", inputs=[path], force=force) as staged:
            write_csv(results.reset_index(), staged(out.name))
        click.echo(f"The {len(results):,} best documents are in {out}")
        return
    width = min(max(shutil.get_terminal_size().columns, 40), 110)
    click.echo("     score  document")
    for rank, row in results.iterrows():
        heading = f"{rank:>3}. {row['score']:5.2f}  {row['document']}  {row.get('title', '')}"
        details = [" " * 12 + row[name] for name in ("authors", "excerpt") if row.get(name)]
        for line in (heading, *details):
            line = replace_unprintable(line).rstrip()
            click.echo(line if len(line) <= width else f"{line[: width - 3]}...")
