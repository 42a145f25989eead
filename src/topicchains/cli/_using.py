"""Arguments and options shared by the commands that use a finished fit."""

from pathlib import Path

import click

from topicchains.api.defaults import MIN_SHARE

fit_argument = click.argument("path", metavar="FIT", type=Path)
force_option = click.option(
    "--force", is_flag=True, help="Replace files that are not this command's own output."
)
min_share_option = click.option(
    "--min-share",
    type=click.FloatRange(0, 1),
    default=MIN_SHARE,
    show_default=True,
    metavar="SHARE",
    help="List a topic from this share up; the largest is always listed.",
)
