"""`topicchains effects`."""

from pathlib import Path
from typing import Any

import click

from topicchains.cli._using import fit_argument, force_option

FORMULA_HELP = 'The covariates, from the metadata columns, such as "party + bs(year, df=5)".'
CLUSTER_HELP = (
    "A column whose groups are the independent units, such as the speaker.  "
    "[default: documents, or the source texts of passages]"
)
CORRECTION_HELP = "Remove the prior's attenuation of effects.  [default: unless the fit is a single draw]"
OUT_HELP = "The output directory.  [default: fit-effects for fit.h5]"


@click.command("effects")
@fit_argument
@click.option("--formula", required=True, metavar="TEXT", help=FORMULA_HELP)
@click.option("--cluster-by", metavar="COLUMN", help=CLUSTER_HELP)
@click.option("--interval", default=0.95, show_default=True, metavar="LEVEL", help="The confidence level.")
@click.option("--correct-shrinkage/--no-correct-shrinkage", default=None, help=CORRECTION_HELP)
@click.option("-o", "--out", "output_directory", type=Path, metavar="DIR", help=OUT_HELP)
@force_option
def command(path: Path, output_directory: Path | None, force: bool, **options: Any) -> None:
    """Estimate how FIT's topics vary with metadata: trends and group differences."""
    from topicchains.api.effects import estimate_effects
    from topicchains.api.fit import load
    from topicchains.report.effects import write_effects

    output_directory = output_directory or Path(f"{path.stem}-effects")
    effects = estimate_effects(load(path), **options)
    names = [file.name for file in write_effects(effects, output_directory, force=force)]
    listing = click.wrap_text(
        f"Wrote {', '.join(names)}. Each figure is also there as PDF, SVG and CSV.", 100
    )
    click.echo(f"{effects}\n\n{listing}\nThe files are in {output_directory}")
