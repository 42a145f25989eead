"""`topicchains report`."""

from itertools import chain
from pathlib import Path
from typing import Any

import click

from topicchains.cli._using import force_option
from topicchains.cli.export import keep_column_option, no_text_option

OUT_HELP = "The HTML file. [default: FIT's name with .html; for several fits or a study, report.html]"


@click.command("report", short_help="Write a fit's report: one HTML file that works offline.")
@click.argument("paths", metavar="FIT...", type=Path, nargs=-1, required=True)
@click.option("-o", "--out", "output_path", type=Path, metavar="FILE", help=OUT_HELP)
@click.option("--title", metavar="TEXT", help="The report's heading.")
@click.option(
    "--formula", metavar="TEXT", help='Show the effects of metadata, as in "party + bs(year, df=5)".'
)
@click.option(
    "--cluster-by", metavar="COLUMN", help="The groups of related documents, for --formula's intervals."
)
@no_text_option
@keep_column_option
@force_option
def command(paths: tuple[Path, ...], output_path: Path | None, no_text: bool, **flags: Any) -> None:
    """Write one HTML file on FIT: its topics, documents, effects, clusters, convergence and methods.

    Several fits, or a study's output directory, give one report with their comparison.
    """
    from topicchains.report.html.writer import write_report

    fits: Any = paths
    options: dict[str, Any] = {}
    default_path = Path("report.html")
    if len(paths) == 1 and paths[0].is_dir():
        from topicchains.report.studies.report import label_study_fits
        from topicchains.study.results import get_report_arguments

        groups, options = get_report_arguments(paths[0])
        fits = label_study_fits(filter(Path.exists, chain.from_iterable(groups.values())))
        default_path = paths[0] / default_path
    elif len(paths) == 1:
        default_path = paths[0].with_name(f"{paths[0].stem}.html")
    options |= {name: value for name, value in flags.items() if value} | ({"text": False} if no_text else {})
    click.echo(f"The report is in {write_report(fits, output_path or default_path, **options)}")
