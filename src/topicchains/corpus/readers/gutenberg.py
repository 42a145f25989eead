"""Removal of Project Gutenberg's header, production credits and licence."""

import re

from topicchains.corpus.coverage import TextCoverage

MAX_HEADER_LENGTH = 30_000
_MARKER = re.compile(
    r"(?P<start>\*\*\* ?START OF (?:THE|THIS) (?:COPYRIGHTED )?PROJECT GUTENBERG[^*]{0,500}\*\*\*)"
    r"|\*\*\* ?END OF (?:THE|THIS) (?:COPYRIGHTED )?PROJECT GUTENBERG"
    r"|^[ *]*End of (?:the |this )?Project Gutenberg",
    re.IGNORECASE | re.MULTILINE,
)
# Until 2003 the licence was the "small print", which came before the work or after it.
_SMALL_PRINT_START = re.compile(r"\*\*\*START\*\*THE SMALL PRINT")
_SMALL_PRINT_END = re.compile(r"\*END[* ]+THE SMALL PRINT.*(?:\n.*\*END\*.*)?|\*SMALL PRINT!.*\*END\*")
_CREDITS = re.compile(
    r"(?:\s*[\[*]*(?:(?:This |The )?(?:Project Gutenberg(?:'s)? )?e-?(?:text|book|dition) "
    r"(?:of|was|prepared|produced|scanned|created)|(?:Produced|Prepared|Scanned|Digitized|Transcribed) "
    r"(?:by|from|and)|Credits:|Note: Project Gutenberg)\b.*(?:\n.*\S.*){0,6}(?=\n\s*\n))*",
    re.IGNORECASE,
)


def _find_works(text: str) -> list[tuple[int, int]]:
    """Return the spans between the markers; a file may hold several books."""
    markers = list(_MARKER.finditer(text))
    limit = markers[0].start() if markers else len(text)
    start: int | None = None if markers and markers[0]["start"] else 0
    if start == 0 and (small_print := _SMALL_PRINT_END.search(text, 0, limit)):
        if small_print.end() < MAX_HEADER_LENGTH and text[small_print.end() : limit].strip():
            start = small_print.end()
        elif opening := _SMALL_PRINT_START.search(text):
            return [(0, opening.start())]
    spans = []
    for marker in markers:
        if marker["start"]:
            start = marker.end() if start is None else start
        elif start is not None:
            spans.append((start, marker.start()))
            start = None
    return spans if start is None else [*spans, (start, len(text))]


def strip_gutenberg_boilerplate(text: str, coverage: TextCoverage) -> str:
    """Return the work in `text`, or all of `text` if it has none of Project Gutenberg's markers."""
    head = text[:MAX_HEADER_LENGTH]
    if "Project Gutenberg" not in head and "PROJECT GUTENBERG" not in head and "SMALL PRINT!" not in head:
        return text
    if (spans := _find_works(text)) == [(0, len(text))]:
        return text
    works, excluded, offset = [], [], 0
    for start, end in spans:
        start = _CREDITS.match(text, start, end).end()  # type: ignore[union-attr]
        works.append(text[start:end].strip())
        excluded.append(text[offset:start])
        offset = end
    coverage.exclude("Project Gutenberg's header and licence", [*excluded, text[offset:]])
    return "\n\n".join(works)
