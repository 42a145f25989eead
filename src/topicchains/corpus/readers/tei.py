"""Plays in TEI. Elements are lxml's, with lower-case tags and no namespace."""

import re
from collections import Counter, defaultdict
from itertools import chain
from typing import Any

from topicchains.corpus.readers.plays import (
    DIRECTIONS,
    HEADINGS,
    NOTES,
    PARATEXT,
    SPEAKERS,
    Play,
    parse_number,
)

_SPOKEN = "spoken"
_LINE_TAGS = frozenset(["l", "p", "ab"])
DIVISION_TAGS = frozenset(["div", *(f"div{level}" for level in range(1, 8))])
_KIND_BY_NAME = {
    **dict.fromkeys(["act", "acte", "akt", "aufzug", "acto", "ato", "atto", "actus", "jornada"], "act"),
    **dict.fromkeys(["bedrijf", "действие", "акт", "дія"], "act"),
    **dict.fromkeys(["scene", "scène", "szene", "auftritt", "escena", "cena", "scena", "toneel"], "scene"),
    **dict.fromkeys(["сцена", "явление"], "scene"),
    **dict.fromkeys(["tableau", "bild", "cuadro", "quadro", "картина"], "tableau"),
    **{name: name for name in ("prologue", "epilogue", "induction")},
}
_UNSPOKEN_TAGS = {"stage": DIRECTIONS, "speaker": SPEAKERS, "head": HEADINGS}
_UNSPOKEN_TAGS |= dict.fromkeys(["note", "fw", "del", "figure"], NOTES)
# Inside a line, the text of these elements is part of the line.
_UNSPOKEN_BLOCK_TAGS = (
    dict.fromkeys(["set", "view", "sound", "camera", "caption", "tech", "desc"], DIRECTIONS)
    | dict.fromkeys(["label", "trailer", "dateline", "signed", "closer", "opener", "byline"], HEADINGS)
    | dict.fromkeys(["teiheader", "standoff", "facsimile", "front", "back"], PARATEXT)
    | dict.fromkeys(["castlist", "titlepage", "epigraph", "argument"], PARATEXT)
)


def get_element_text(element: Any) -> str:
    """Return all text in `element`, which may be None, with whitespace collapsed."""
    if element is None:
        return ""
    return " ".join(("".join(element.itertext()) if len(element) else element.text or "").split())


def remove_rejected_readings(root: Any) -> list[str]:
    """Leave only the corrected or expanded reading of each `choice`, and return the text of the others."""
    texts = []
    for choice in root.xpath("//choice"):
        rejected = choice.xpath("sic | orig | abbr")
        for reading in rejected[1:] if len(rejected) == len(choice) else rejected:
            texts.append(get_element_text(reading))
            reading.clear(keep_tail=True)
    return texts


def _get_declared_kind(division: Any) -> str | None:
    """Return the kind that a division's type names, or else the first two words of its heading."""
    if kind := _KIND_BY_NAME.get(division.get("type", "").lower()):
        return kind
    words = re.findall(r"\w+", get_element_text(division.find("head")).lower())[:2]
    return next((_KIND_BY_NAME[word] for word in words if word in _KIND_BY_NAME), None)


def _start_division(division: Any, play: Play) -> None:
    """Start an act or a scene. Corpora have many types, such as "tableau", so nesting decides for those."""
    if division.find(".//sp") is None:
        return
    kind = _get_declared_kind(division)
    outer_kinds = set(map(_get_declared_kind, division.iterancestors(*DIVISION_TAGS)))
    inner = [item for item in division.iterdescendants(*DIVISION_TAGS) if item.find(".//sp") is not None]
    if kind == "act" and "act" in outer_kinds and not inner:
        kind = "scene"
    elif kind == "act" and any(
        _get_declared_kind(item) == "act" and item.find("*/sp") is not None for item in inner
    ):
        return  # a group of acts
    elif kind in (None, "tableau"):
        siblings = chain(division.itersiblings(preceding=True), division.itersiblings())
        has_siblings = any(sibling.find(".//sp") is not None for sibling in siblings)
        is_scene = "scene" not in outer_kinds and not {"scene", "act"} & set(map(_get_declared_kind, inner))
        if not (
            is_scene and (kind or has_siblings or "act" in outer_kinds) and division.find("sp") is not None
        ):
            return
        kind = "scene"
    number = parse_number(division.get("n", ""))
    if kind == "act":
        # `n` may count a prologue too. Numbers may also restart or repeat, and two acts must not merge.
        heading_number = parse_number(get_element_text(division.find("head")).partition(" ")[2].split(".")[0])
        number = max(min(heading_number or number, number), play.act + 1)
    play.start_division(str(kind), number)


def _get_speech_prefix(speech: Any) -> str:
    return get_element_text(speech.find("speaker")).rstrip(".:,").upper()


def _name_speakers(root: Any) -> dict[str, str]:
    """Name each `who` id by its most frequent speech prefix if that is unique, and else by the id."""
    prefixes: dict[str, Counter[str]] = defaultdict(Counter)
    for speech in root.iter("sp"):
        ids = speech.get("who", "").split()
        for speaker_id in ids:
            prefixes[speaker_id].update([_get_speech_prefix(speech)] if len(ids) == 1 else [])
    names = {key: max(counts, key=counts.__getitem__, default="") for key, counts in prefixes.items()}
    name_counts = Counter(names.values())
    return {key: name if name and name_counts[name] == 1 else key.lstrip("#") for key, name in names.items()}


class _TEIVisitor:
    """Assigns each text node to a line or to a reason for exclusion."""

    def __init__(self, play: Play, speaker_names: dict[str, str]) -> None:
        self._play, self._speaker_names = play, speaker_names
        self._buffer: list[str] = []

    def visit(self, element: Any, role: str | None, is_in_line: bool) -> None:
        """`role` is `_SPOKEN`, a reason for exclusion, or None for text outside any speech."""
        tag, play = element.tag, self._play
        if role == NOTES:
            self._visit_children(element, role, is_in_line)
        elif tag == "sp":
            self._flush_line(is_in_line)
            outer_speakers = play.speakers
            names = [self._speaker_names[key] for key in element.get("who", "").split()]
            play.set_speakers(names or [_get_speech_prefix(element)])
            self._visit_children(element, _SPOKEN, False)
            self._flush_line(False)
            play.set_speakers(outer_speakers)
        elif reason := _UNSPOKEN_TAGS.get(tag) or (not is_in_line and _UNSPOKEN_BLOCK_TAGS.get(tag)):
            self._buffer.append(" ")
            if tag == "stage" and not is_in_line and role not in (SPEAKERS, HEADINGS):
                self._flush_line(False)
                play.end_speech()
            self._visit_children(element, reason, is_in_line)
        elif tag in _LINE_TAGS and role == _SPOKEN and not is_in_line:
            self._flush_line(False)
            self._visit_children(element, role, True)
            self._flush_line(True)
        else:
            if tag in DIVISION_TAGS and role != _SPOKEN:
                _start_division(element, play)
            separator = " " if tag in _LINE_TAGS or tag in ("s", "w") else ""
            self._buffer.append(separator)
            self._visit_children(element, role, is_in_line)
            self._buffer.append(separator)

    def _visit_children(self, element: Any, role: str | None, is_in_line: bool) -> None:
        texts = self._buffer if role == _SPOKEN else self._play.excluded[role] if role else []
        texts.append(element.text or "")
        for child in element:
            self.visit(child, role, is_in_line)
            texts.append(child.tail or "")

    def _flush_line(self, is_line: bool) -> None:
        """Outside line elements, mere punctuation belongs to a speaker's name or a stage direction."""
        text = "".join(self._buffer)
        self._buffer.clear()
        if is_line or any(map(str.isalnum, text)):
            self._play.add_line(text)
        else:
            self._play.excluded[SPEAKERS].append(text)


def parse_tei(root: Any, play: Play) -> None:
    """Add the text of each `sp` element under `root` to `play`, with corrected and expanded readings."""
    play.title = get_element_text(root.find(".//titlestmt/title")) or play.title
    speaker_names = _name_speakers(root)
    play.excluded[NOTES] += remove_rejected_readings(root)
    for line_break in root.xpath("//lb[not(@break='no')]"):
        line_break.text = f" {line_break.text or ''}"
    _TEIVisitor(play, speaker_names).visit(root, None, False)
