"""The INPUT argument and the flags that describe it, for any command that reads documents."""

from collections.abc import Callable
from dataclasses import Field, fields
from functools import partial, wraps
from typing import Any, Literal, get_args, get_origin

import click

from topicchains.cli._sections import section_option
from topicchains.corpus.options import RECIPE_OPTION_NAMES, CorpusOptions

Command = Callable[..., Any]


def _make_flag(option: Field[Any]) -> Callable[[Command], Command]:
    name, metadata = option.name.replace("_", "-"), option.metadata
    flag = partial(section_option, metadata["section"], default=option.default, help=metadata["help"])
    if option.type in (bool, bool | None):
        declaration = f"--{name}" if option.type is bool else f"--{name}/--no-{name}"
        return flag(declaration, is_flag=True)
    types = (option.type, *get_args(option.type))
    choices = [click.Choice(get_args(hint)) for hint in types if get_origin(hint) is Literal]
    return flag(
        f"--{name}",
        type=next(iter(choices + [hint for hint in types if hint in (int, float)]), str),
        metavar=metadata["metavar"],
        multiple=get_origin(option.type) is tuple,
        show_default=isinstance(option.default, str),
    )


def _add_input_parameters(command: Command, omitted_names: tuple[str, ...]) -> Command:
    options = [option for option in fields(CorpusOptions) if option.name not in ("source", *omitted_names)]

    @wraps(command)
    def call_with_options(*arguments: Any, source: tuple[str, ...], **values: Any) -> Any:
        provided = {option.name: values.pop(option.name) for option in options}
        corpus_options = CorpusOptions(source[0] if len(source) == 1 else list(source), **provided)
        return command(*arguments, source=corpus_options, **values)

    for option in reversed(options):
        _make_flag(option)(call_with_options)
    return click.argument("source", metavar="INPUT...", nargs=-1, required=True)(call_with_options)


def input_options(command: Command) -> Command:
    """Add INPUT and its flags to `command`, which receives them as `source: CorpusOptions`."""
    return _add_input_parameters(command, ())


def reading_options(command: Command) -> Command:
    """Like `input_options`, without the flags that a fitted corpus's recipe determines."""
    return _add_input_parameters(command, RECIPE_OPTION_NAMES)
