"""`topicchains pool`."""

from pathlib import Path

import click

import topicchains


@click.command("pool", short_help="Pool fits that differ in seed, or change the number of topics.")
@click.argument("paths", metavar="FIT...", type=Path, nargs=-1, required=True)
@click.option("-o", "--out", type=Path, metavar="FILE", required=True, help="The pooled fit.")
@click.option("--topics", type=int, metavar="N", help="The number of consensus topics.  [default: chosen]")
@click.option("--force", is_flag=True, help="Replace a different fit at --out.")
@click.option("--no-summary", is_flag=True, help="Print no summary or verdict.")
def command(paths: tuple[Path, ...], out: Path, topics: int | None, force: bool, no_summary: bool) -> None:
    """Compute consensus topics from all chains of the FITs, without resampling.

    \b
      topicchains pool seed1.h5 seed2.h5 --out pooled.h5     more chains, more reproducible topics
      topicchains pool fit.h5 --topics 20 --out fit.h5       another number of topics

    Topic names and merges follow their topics.
    """
    fit = topicchains.pool_fits(paths, topics)
    fit.save(out, force=force)
    click.echo(f"The fit is in {out}" if no_summary else f"{fit}\n\nThe fit is in {out}")
