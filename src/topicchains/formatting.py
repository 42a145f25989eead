"""Format numbers, lists and tables as text, Markdown or HTML. Imports only the standard library."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from html import escape

LINE_WIDTH = 100
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~$#]")


def format_quantity_name(name: str) -> str:
    """Return a traced quantity's display name, such as "held-out perplexity" for `heldout_perplexity`."""
    return name.removeprefix("n_").replace("heldout", "held-out").replace("_", " ")


def join_with_and(items: Iterable[str]) -> str:
    """Join one or more items as in "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def pluralize(count: int, noun: str) -> str:
    """Return `count` with a regular `noun`, as in "1 chain" or "1,000 sweeps"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def deduplicate_labels(names: list[str]) -> list[str]:
    """Append an occurrence number to each name that occurs more than once."""
    totals, seen = Counter(names), Counter[str]()
    labels = []
    for name in names:
        seen[name] += 1
        labels.append(f"{name} ({seen[name]})" if totals[name] > 1 else name)
    return labels


def format_number(value: float) -> str:
    """Format `value` to three significant digits, or as an integer from 1,000 up."""
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"


def format_rhat(value: float, decimals: int = 2) -> str:
    """Format an R-hat, which is infinite when each chain is constant at a different value."""
    return "over 100" if value > 100 else f"{value:.{decimals}f}"


def format_preview(names: Sequence[str]) -> str:
    """Quote the first five `names` for a message."""
    return ", ".join(f"{name!r:.60}" for name in names[:5]) + (", ..." if len(names) > 5 else "")


def replace_unprintable(text: str) -> str:
    """Replace unprintable characters with spaces, so that user text cannot send terminal escape codes."""
    return "".join(character if character.isprintable() else " " for character in text)


def escape_markdown(text: str) -> str:
    """Return `text` on one line, escaped so that Markdown renders it literally."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))


@dataclass(frozen=True)
class TextTable:
    """A table of formatted cells. Each renderer escapes the cells for its own format.

    Parameters
    ----------
    rows : sequence of sequence of str
        The header row, then the data rows.
    text_columns : container of int, default (0,)
        Indices of the left-aligned columns. The others hold numbers and are right-aligned.
    """

    rows: Sequence[Sequence[str]]
    text_columns: Container[int] = (0,)

    def to_text(self) -> str:
        """Render aligned columns for a terminal."""
        return "\n".join("  ".join(row).rstrip() for row in self._align_cells(replace_unprintable))

    def to_markdown(self) -> str:
        """Render a GitHub-flavoured Markdown table."""
        header, *body = self._align_cells(escape_markdown, min_width=3)
        delimiters = [
            "-" * (len(cell) - 1) + ("-" if column in self.text_columns else ":")
            for column, cell in enumerate(header)
        ]
        return "\n".join(f"| {' | '.join(row)} |" for row in [header, delimiters, *body])

    def to_html(self) -> str:
        """Render a `<table>` element whose cells a notebook's MathJax does not typeset."""

        def render_row(row: Sequence[str], tag: str) -> str:
            sides = ("left" if column in self.text_columns else "right" for column in range(len(row)))
            cells = zip(sides, map(escape, row), strict=True)
            return "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in cells)

        lines = [render_row(self.rows[0], "th"), *(render_row(row, "td") for row in self.rows[1:])]
        return f'<table class="tex2jax_ignore mathjax_ignore"><tr>{"</tr><tr>".join(lines)}</tr></table>'

    def _align_cells(self, escape_cell: Callable[[str], str], min_width: int = 0) -> list[tuple[str, ...]]:
        columns = []
        for index, column in enumerate(zip(*self.rows, strict=True)):
            cells = list(map(escape_cell, column))
            width = max(min_width, *map(len, cells))
            pad = str.ljust if index in self.text_columns else str.rjust
            columns.append([pad(cell, width) for cell in cells])
        return list(zip(*columns, strict=True))


@dataclass(frozen=True, repr=False)
class Summary:
    """Paragraphs and tables that display as text in a terminal and as HTML in a notebook."""

    parts: list[str | TextTable]

    def __repr__(self) -> str:
        return "\n\n".join(
            textwrap.fill(part, LINE_WIDTH, break_on_hyphens=False)
            if isinstance(part, str)
            else part.to_text()
            for part in self.parts
        )

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{escape(part)}</p>" if isinstance(part, str) else part.to_html() for part in self.parts
        )
