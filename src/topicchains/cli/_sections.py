"""Help pages whose options are grouped under headings."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class SectionedOption(click.Option):
    """An option that the help lists under the heading `help_section`."""

    def __init__(self, *args: Any, help_section: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.help_section = help_section


class SectionedCommand(click.Command):
    """A command whose help has one section per `help_section`, in order of first use."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "help_section", "Other options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def section_option(help_section: str, *declarations: str, **attributes: Any) -> Decorator:
    """Return `click.option(*declarations, **attributes)`, listed under `help_section`."""
    return click.option(*declarations, cls=SectionedOption, help_section=help_section, **attributes)
