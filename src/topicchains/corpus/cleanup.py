"""Removal of markup, publishers' boilerplate and line-end hyphenation, before text is split at whitespace.

Each replacement has the length of what it replaces, so an offset is valid in the original text too.
"""

import re
from collections import Counter
from collections.abc import Container, Mapping, Sequence

MARKUP = "markup"
BOILERPLATE = "publishers' boilerplate"
# Unicode noncharacters, which no text should hold.
LINE_END_MARK = "\ufdd0"  # fills a hyphen and its line end, until `resolve_line_end_hyphens` decides
PARAGRAPH_MARK = "\ufdd1"  # ends a paragraph, so that no phrase crosses it
MAX_NOTICE_LENGTH = 300

_SUBSCRIPT_TAGS = ("inf", "sub")  # part of a word, as in CO<inf>2</inf>
_INLINE_TAGS = "a|b|i|u|em|strong|span|font|sup|small|italic|bold|sc|scp|tt|code|mark|underline"
_BLOCK_TAGS = r"p|br|hr|div|li|ul|ol|h\d|img|pre|blockquote|table|tbody|tr|td|th|html|head|body|title|sec"
_ATTRIBUTE = r"""\s+[\w:-]+=(?:"[^"<]{0,2000}"|'[^'<]{0,2000}'|[^\s<>"']+)"""
_TAG = re.compile(
    r"<!--[^<]{0,2000}?-->|<(script|style)\b[^<>]*+>[^<]*+</\1>|(?:<|&lt;)/?"
    # Any other name is a tag only if it has a namespace or an attribute: <unk> and List<String> are text.
    rf"(?P<name>{'|'.join(_SUBSCRIPT_TAGS)}|(?P<inline>{_INLINE_TAGS})|{_BLOCK_TAGS}|[a-z]+:[a-z-]+"
    rf"|[a-z-]+(?={_ATTRIBUTE})|(?<=/)[a-z-]+)(?:{_ATTRIBUTE})*+\s*/?(?:>|&gt;)",
    re.IGNORECASE,
)
_LATEX_COMMAND = re.compile(
    r"\\(?:(?:cite[pt]?|ref|eqref|label|begin|end)\{[^{}]{0,200}\}"
    r"|(?:emph|text(?:it|bf|tt|sc|rm)?|math[a-z]{2,4}|frac|sqrt|hat|bar|tilde|url)(?=\{)|(?<=\{\\)(?:it|bf|em|rm)\b)"
)
_COPYRIGHT = r"(?:(?:Crown )?Copyright:? ?(?:©|\([cC]\))?|©|\([cC]\))"
_RIGHTS = r"All [rR]ights [rR]eserved"
_TRAILING_NOTICE = re.compile(
    rf"(?:(?:(?<=[.?!)\]\n])\s*(?:{_COPYRIGHT} ?(?:19|20)\d\d\b|(?:Copyright )?©|{_RIGHTS}"
    r"|Published by (?:Elsevier|Oxford|Wiley|John Wiley|Springer|Informa|Cambridge|BMJ|IOP)"
    r"|This article is protected by copyright|\(Psyc(?:INFO|Info) Database Record))"
    r"|(?<=\S)\s+© ?(?:19|20)\d\d\b)[^\n]*(?:\n[^\n]*[rR]eserved\.?)?\s*\Z"
)
_PUBLISHER_ENDING = (
    r"(?:Ltd|Inc|B\.V|LLC|GmbH|AG|IEEE|ACM|Society|Association|Press|Group|Nature|[aA]uthors?|Author\(s\))"
)
_LEADING_NOTICE = re.compile(
    rf"{_COPYRIGHT} ?(?:19|20)\d\d\b(?:[^\n]{{0,150}}?{_RIGHTS}\.?"
    rf"|[^\n.]{{0,100}}?\b{_PUBLISHER_ENDING}(?:\.|(?<=Ltd)))"
)
_HYPHENS = "-\u00ad\u00ac\u2010\u2e17"  # with the soft hyphen, and the forms of OCR and Fraktur
# Before a conjunction, the hyphen stands for a shared second part: "pre- and post-war".
_LINE_END = r"(?<=[^\W\d_].)[ \t\r]*\n\f?[ \t]*(?!(?:and|or|und|oder)\s)(?=[^\W\d_])"
_LINE_END_HYPHENS = [re.compile(start + _LINE_END) for start in ("-", f"[{_HYPHENS}]")]  # a literal is faster
_HYPHENATED_WORD = re.compile(rf"(?<![^\W\d_])([^\W\d_]++){LINE_END_MARK}+(?=([^\W\d_]+))")
_COMPOUND_PREFIXES = frozenset(["well", "self", "half", "twenty", "thirty", "forty", "fifty", "sixty"])
_SUFFIXES = frozenset(["ish", "ishness", "ishly", "less", "ness", "ing", "ed", "way"])
_PUNCTUATION = ".,;:!?\"'()[]_*\u2018\u2019\u201c\u201d«»„"
_PARAGRAPH_END = re.compile(r"\n(?=[ \t\r]*\n)")


def clean_text(text: str, dropped: Mapping[str, Counter[str]]) -> str:
    """Blank markup and boilerplate, counting them in `dropped`, and mark words that a line end divides."""

    def blank_match(match: re.Match[str], reason: str = MARKUP, filler: str = " ") -> str:
        dropped[reason][" ".join(match[0].split())[:60]] += 1
        return filler * len(match[0])

    def blank_tag(match: re.Match[str]) -> str:
        if (match["name"] or "").lower() in _SUBSCRIPT_TAGS:
            return blank_match(match, filler="\u00ad")
        return blank_match(match) if match["inline"] else f" {blank_match(match, filler='|')[2:]} "

    # The substring tests are much faster than the patterns, and most texts pass none of them.
    if "<" in text or ("&" in text and "&lt;" in text):
        text = _TAG.sub(blank_tag, text)
    if "\\" in text:
        text = _LATEX_COMMAND.sub(blank_match, text)
    if text.startswith(("©", "Copyright", "(c)", "(C)")) and (match := _LEADING_NOTICE.match(text)):
        text = blank_match(match, BOILERPLATE) + text[match.end() :]
    tail = text[-MAX_NOTICE_LENGTH:]
    may_have_notice = "©" in tail or "opyright" in tail or "eserved" in tail or "Published by" in tail
    if (may_have_notice or ") 20" in tail or ") 19" in tail) and (
        match := _TRAILING_NOTICE.search(text, len(text) - len(tail))
    ):
        text = text[: match.start()] + blank_match(match, BOILERPLATE)
    if "\n" in text:
        has_other_hyphens = not text.isascii() and any(hyphen in text for hyphen in _HYPHENS[1:])
        text = _LINE_END_HYPHENS[has_other_hyphens].sub(_mark_line_end, text)
    return text


def _mark_line_end(match: re.Match[str]) -> str:
    before, after = match.string[match.start() - 1], match.string[match.end()]
    return match[0] if after.isupper() and before.islower() else LINE_END_MARK * len(match[0])  # Anglo-Saxon


def mark_paragraph_ends(text: str) -> str:
    """Put `PARAGRAPH_MARK` in place of each line end that a blank line follows."""
    return _PARAGRAPH_END.sub(PARAGRAPH_MARK, text)


def find_compounds(runs: Sequence[str]) -> list[str]:
    """Return the words divided at a line end whose hyphen is their own, such as "long-term".

    Such a word or both of its parts occur elsewhere in `runs`, and it never occurs without the hyphen.
    """
    if not (marked := [run for run in runs if LINE_END_MARK in run]):
        return []
    words = {run.strip(_PUNCTUATION).lower() for run in runs if len(run) > 1}
    pairs = set(_HYPHENATED_WORD.findall(" ".join(marked).lower()))
    return sorted(
        f"{a}-{b}" for a, b in pairs if a + b not in words and (f"{a}-{b}" in words or {a, b} <= words)
    )


def resolve_line_end_hyphens(run: str, compounds: Container[str]) -> str:
    """Replace each `LINE_END_MARK` by a hyphen in one of `compounds`, and else by a soft hyphen."""

    def resolve_match(match: re.Match[str]) -> str:
        first, second = match[1].lower(), match[2].lower()
        is_compound = f"{first}-{second}" in compounds or (
            first in _COMPOUND_PREFIXES and second not in _SUFFIXES
        )
        return (match[1] + "-" * is_compound).ljust(len(match[0]), "\u00ad")

    return _HYPHENATED_WORD.sub(resolve_match, run)
