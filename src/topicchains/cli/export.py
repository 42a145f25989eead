"""`topicchains export`."""

from pathlib import Path
from typing import Any

import click

from topicchains.api.defaults import TOP_WORDS
from topicchains.cli._using import fit_argument, force_option, min_share_option

OUT_HELP = "The output directory.  [default: fit-export for fit.h5]"
NO_TEXT_HELP = (
    "Leave out all free text: excerpts, metadata, labels, ids and authors, except numbers and dates."
)
KEEP_COLUMN_HELP = "Keep this column, or id, label or authors, when text is left out; may be repeated."
no_text_option = click.option("--no-text", is_flag=True, help=NO_TEXT_HELP)
keep_column_option = click.option(
    "--keep-column", "keep_columns", multiple=True, metavar="NAME", help=KEEP_COLUMN_HELP
)


@click.command("export")
@fit_argument
@click.option("-o", "--out", "output_directory", type=Path, metavar="DIR", help=OUT_HELP)
@click.option(
    "--words", default=TOP_WORDS, show_default=True, metavar="N", help="Words per topic; 0 for all."
)
@min_share_option
@click.option("--intervals", is_flag=True, help="Add 90% intervals to documents' and authors' proportions.")
@click.option("--no-plots", is_flag=True, help="Leave out the trace plots.")
@no_text_option
@keep_column_option
@force_option
def command(path: Path, output_directory: Path | None, no_plots: bool, no_text: bool, **options: Any) -> None:
    """Write FIT as tidy CSV files, with its trace plots."""
    from topicchains.report.export import export

    output_directory = output_directory or Path(f"{path.stem}-export")
    notes = export(path, output_directory, plots=not no_plots, text=not no_text, **options)
    listing = click.HelpFormatter(width=100)
    listing.write_dl([(file.name, note) for file, note in notes.items()])
    click.echo(f"{listing.getvalue()}\nThe files are in {output_directory}")
