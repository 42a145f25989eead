"""docs/api.md matches the code, and the docstrings match the signatures."""

import inspect
import re

from docs.api_reference import (
    API_PAGE,
    format_docstring,
    get_public_members,
    get_public_objects,
    render_api_reference,
)


def get_documented_objects():
    objects = get_public_objects()
    return objects | {
        f"{name}.{member_name}": member
        for name, target in objects.items()
        for member_name, member in get_public_members(target).items()
    }


def test_api_page_is_up_to_date():
    assert API_PAGE.read_text(encoding="utf-8") == render_api_reference(), "run `make docs`"


def test_every_public_object_has_a_docstring():
    assert [name for name, target in get_documented_objects().items() if not inspect.getdoc(target)] == []


def test_docstrings_mention_every_parameter():
    missing_parameters = [
        f"{name}({parameter})"
        for name, target in get_documented_objects().items()
        if inspect.isroutine(target) and callable(target)
        for parameter in inspect.signature(target).parameters
        if parameter != "self" and not re.search(rf"\b{parameter}\b", inspect.getdoc(target) or "")
    ]
    assert missing_parameters == []


def test_numpydoc_sections_become_markdown_lists():
    docstring = "Sum ``x``.\n\nParameters\n----------\nx : array of shape (n,)\n    Two\n    lines.\ny\n"
    expected = "Sum `x`.\n\n**Parameters**\n\n- `x` (array of shape (n,)): Two lines.\n- `y`"
    assert format_docstring(docstring) == expected
