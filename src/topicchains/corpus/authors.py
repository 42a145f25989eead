"""The author names in a table cell."""

import ast
import logging
import re
from contextlib import suppress
from typing import Any

import regex

from topicchains.corpus.column_types import is_placeholder

logger = logging.getLogger(__name__)
_INITIALS = r"(?:\p{Lu}\p{Ll}?\.[ -]{0,2})+"
# The part of "Roe, J.-P., Jr." or "Roe, JP" that follows a comma without starting another name.
_NAME_CONTINUATION = regex.compile(rf"{_INITIALS}\p{{Lu}}?|\p{{Lu}}{{1,3}}|[JS]r")
_NAME_WITH_INITIALS = regex.compile(rf".+[ ,]{_INITIALS}(?:,? (?:[JS]r\.?|I+))?")


def _split_at_commas(cell: str) -> list[str]:
    names: list[str] = []
    for part in map(str.strip, cell.split(",")):
        if names and _NAME_CONTINUATION.fullmatch(part):
            names[-1] += f", {part}"
        else:
            names.append(part)
    return names


def split_author_names(cell: Any, separator: str) -> list[str]:
    """Return the names in `cell`. Scopus's lists, such as "Roe, J., Poe, E.", need no separator."""
    if not isinstance(cell, str):
        return cell
    if is_placeholder(cell):
        return []
    if re.fullmatch(r"""\[(\s*['"].*)?\]""", cell.strip()):
        with suppress(ValueError, SyntaxError):  # a list, as pandas writes one to CSV
            return [str(name) for name in ast.literal_eval(cell.strip())]
    if separator.strip() in (",", ".,"):
        return _split_at_commas(cell)
    if separator == ";" and ";" not in cell and ".," in cell:
        names = _split_at_commas(cell)
        # A list may include a consortium, which has no initials.
        if 2 * sum(bool(_NAME_WITH_INITIALS.fullmatch(name)) for name in names) > len(names):
            return names
    return cell.split(separator)


def warn_unsplit_authors(cells: list[Any]) -> None:
    """Name the separator to set, if no cell has semicolons and one seems to hold several names."""
    if any(not isinstance(cell, str) or ";" in cell for cell in cells):
        return
    for separator in ("|", " and ", ","):
        for cell in dict.fromkeys(cells):
            if separator in cell and len(split_author_names(cell, separator)) > len(
                split_author_names(cell, ";")
            ):
                logger.warning(
                    f"{cell!r:.60} is taken as one author; "
                    f"if it is several, set --author-separator '{separator}'."
                )
                return
