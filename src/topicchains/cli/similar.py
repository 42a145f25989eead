"""`topicchains similar`."""

from pathlib import Path

import click

import topicchains
from topicchains.cli._using import fit_argument, force_option
from topicchains.formatting import TextTable, pluralize, replace_unprintable

_TOPIC_WORD_COUNT = 3
_MAX_TITLE_LENGTH = 60


@click.command("similar", short_help="List the documents whose topics are closest to a document's.")
@fit_argument
@click.argument("document", metavar="DOCUMENT_ID")
@click.option(
    "--top", type=click.IntRange(1), metavar="N", default=10, show_default=True, help="Documents to list."
)
@click.option("-o", "--out", "output_path", type=Path, metavar="FILE", help="Also write the rows as CSV.")
@force_option
def command(path: Path, document: str, top: int, output_path: Path | None, force: bool) -> None:
    """List the documents of FIT whose topic proportions are most similar to those of DOCUMENT_ID.

    The similarity is 1 for equal proportions, and 0 if two documents have no topic in common.
    """
    from topicchains.report.inputs import apply_text_options
    from topicchains.report.tables import write_csv
    from topicchains.store.manifest import stage_outputs

    [fit] = apply_text_options([topicchains.load(path)], True, ())
    results = fit.similar_documents(document, top)
    rows = [["rank", "similarity", "document", "main shared topic", "title" * ("title" in results)]]
    for rank, row in results.iterrows():
        topic, title = row["shared_topic"], row.get("title", "")[:_MAX_TITLE_LENGTH]
        name = fit.topic_names.get(topic) or fit.topic_set.format_top_words(topic, _TOPIC_WORD_COUNT)
        rows.append([str(rank), f"{row['similarity']:.3f}", row["document"], f"{topic} {name}", title])
    heading = f"The {pluralize(len(results), 'document')} most similar to {replace_unprintable(document)}"
    click.echo(f"{heading}\n\n{TextTable(rows, (2, 3, 4)).to_text()}")
    if output_path:
        with stage_outputs(output_path.parent, "similar", inputs=[path], force=force) as stage:
            write_csv(results.reset_index(), stage(output_path.name))
        click.echo(f"\nThe rows are in {output_path}")
