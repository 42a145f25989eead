"""The command line. Subcommand NAME is `command` in the module of that name, imported when needed."""

import pkgutil
from importlib import import_module
from typing import Any

import click

from topicchains import __version__
from topicchains.errors import InputError


class LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(__path__))
        return sorted(name for name in names if name != "inputs" and not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        """Report an input or usage error on one line, without a traceback or the usage text."""
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, click.exceptions.NoArgsIsHelpError):
            raise
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from None
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="topicchains")
def main() -> None:
    """Exact, fast Bayesian topic models, from a laptop to a SLURM cluster."""
