"""`topicchains compare`."""

from pathlib import Path

import click

from topicchains.cli._using import force_option


@click.command("compare")
@click.argument("paths", metavar="FIT...", type=Path, nargs=-1, required=True)
@click.option("-o", "--out", "output_path", type=Path, metavar="FILE", help="Also write the rows as CSV.")
@click.option("--quick", is_flag=True, help="Skip coherence, stability and clusters, which read every token.")
@force_option
def command(paths: tuple[Path, ...], output_path: Path | None, quick: bool, force: bool) -> None:
    """Compare fits, and rank them by held-out perplexity.

    Only fits of the same tokens with the same --heldout and --heldout-seed are ranked together.
    """
    from topicchains.report.comparison import compare
    from topicchains.report.tables import write_csv
    from topicchains.store.manifest import stage_outputs

    comparison = compare(paths, topic_scores=not quick)
    click.echo(comparison)
    if output_path:
        with stage_outputs(output_path.parent, "compare", inputs=paths, force=force) as stage:
            write_csv(comparison.frame, stage(output_path.name))
        click.echo(f"\nThe rows are in {output_path}")
