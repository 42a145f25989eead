"""Generate docs/api.md from the public signatures and numpydoc docstrings. `make docs` runs this file."""

import functools
import inspect
import pkgutil
import re
import textwrap
from pathlib import Path

import topicchains as tc
from topicchains.models.specs import Model

API_PAGE = Path(__file__).parents[2] / "docs" / "api.md"
INTRODUCTION = """\
# API reference

<!-- Generated from the docstrings by `make docs`. Edit the docstrings, not this page. -->

`tc` is `import topicchains as tc`. The [glossary](glossary.md) defines the terms, and
`topicchains COMMAND --help` is the reference for the command line.
"""
# Functions outside the root package that the manual shows.
OTHER_NAMES = [
    "topicchains.analysis.heldout.split",
    "topicchains.analysis.heldout.perplexity",
    "topicchains.store.corpus_file.save_corpus",
    "topicchains.report.traces.trace_figure",
]
LIST_SECTIONS = {"Parameters", "Other Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns"}
PROPERTY_TYPES = (property, functools.cached_property)


def get_public_objects():
    names = sorted(tc.__all__, key=lambda name: name.endswith("Error"))
    exports = {f"tc.{name}": getattr(tc, name) for name in names}
    return exports | {name: pkgutil.resolve_name(name) for name in OTHER_NAMES}


def get_public_members(cls):
    """Return the public methods and properties that the body of `cls` defines, unless `cls` is a model."""
    if not inspect.isclass(cls) or issubclass(cls, Model):
        return {}
    bases = [base for base in cls.__mro__ if base is cls or base.__module__.startswith("topicchains.api")]
    names = [name for base in bases for name in vars(base)]
    members = {name: getattr(cls, name) for name in names if not name.startswith("_")}
    return {
        name: member
        for name, member in members.items()
        if isinstance(member, PROPERTY_TYPES)
        or (inspect.isroutine(member) and member.__module__.startswith("topicchains"))
    }


def format_signature(name, target):
    """Format a call without annotations: the docstring gives the types and shapes."""
    # A class that documents no parameters is returned or raised by the package; users do not construct it.
    if isinstance(target, PROPERTY_TYPES) or (
        inspect.isclass(target) and "parameters" not in target.__doc__.lower()
    ):
        return ""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(target).parameters.values()
        if parameter.name != "self" and not parameter.name.startswith("_")
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


def format_list_entry(entry):
    header, _, description = entry.partition("\n")
    name, separator, type_name = header.partition(" : ")
    line = f"- `{name}`" + (f" ({type_name})" if separator else "")
    return f"{line}: {' '.join(description.split())}" if description.strip() else line


def format_docstring(docstring):
    """Convert a numpydoc docstring to Markdown."""
    docstring = re.sub(r":(?:class|func|meth|attr):`~?", "`", docstring).replace("``", "`")
    summary, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    parts = [summary.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        body = body.strip()
        if title in LIST_SECTIONS:
            body = "\n".join(map(format_list_entry, re.split(r"\n+(?=\S)", body)))
        elif title == "Examples":
            body = textwrap.indent(body, "    ")
        parts += [f"**{title}**", body]
    return "\n\n".join(parts)


def format_title(name, target):
    """Prefix classes, so that `tc.Fit` and `tc.fit` get distinct anchors."""
    return f"class {name}" if inspect.isclass(target) else name


def format_entry(heading, name, target):
    parts = [
        f"{heading} {format_title(name, target)}",
        format_signature(name, target),
        format_docstring(inspect.getdoc(target) or ""),
    ]
    return "\n\n".join(filter(None, parts))


def render_api_reference():
    links, entries = [], []
    for name, target in get_public_objects().items():
        anchor = format_title(name, target).replace(".", "").replace(" ", "-").lower()
        links.append(f"[`{name}`](#{anchor})")
        entries.append(format_entry("##", name, target))
        for member_name, member in get_public_members(target).items():
            entries.append(format_entry("###", f"{target.__name__}.{member_name}", member))
    return "\n\n".join([INTRODUCTION.strip(), ", ".join(links), *entries]) + "\n"


if __name__ == "__main__":
    API_PAGE.write_text(render_api_reference(), encoding="utf-8")
