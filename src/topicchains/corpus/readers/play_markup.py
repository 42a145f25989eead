"""The parsers of plays in Moby Markdown, MIT's HTML and Bosak's XML."""

import re
from typing import Any

from lxml import etree

from topicchains.corpus.readers.plays import (
    DIRECTIONS,
    HEADINGS,
    PARATEXT,
    SPEAKERS,
    Play,
)
from topicchains.corpus.readers.tei import get_element_text

_BRACKETED = re.compile(r"_?\\?\[[^\]]*\]_?")  # a stage direction inside a speech, such as [Aside]
_ITALIC = re.compile(r"_[^_]*_")
_SPEAKER = re.compile(r"\*\*(.+?)\*\*")
_BOSAK_UNSPOKEN_TAGS = {"stagedir": DIRECTIONS, "scndescr": DIRECTIONS, "speaker": SPEAKERS}
_BOSAK_UNSPOKEN_TAGS |= dict.fromkeys(["title", "subtitle", "subhead", "playsubt"], HEADINGS)
_BOSAK_UNSPOKEN_TAGS |= dict.fromkeys(["p", "persona", "grpdescr"], PARATEXT)


def parse_markdown(title: str, text: str) -> Play:
    """Parse a play of the pinned wheel. Its text is fixed by its hash, so it needs no `TextCoverage`."""
    play = Play(title)
    for paragraph in map(str.strip, re.split(r"\n\s*\n", text)):
        if paragraph.startswith("#"):
            play.add_heading(paragraph.lstrip("#"))
            continue
        if paragraph.startswith("_"):
            play.end_speech()
            if paragraph.endswith("_") and "**" not in paragraph:
                continue
        if speaker := _SPEAKER.search(paragraph):
            play.set_speakers(speaker[1].split("&"))
            paragraph = paragraph[speaker.end() :]
        if "_" in paragraph or "[" in paragraph:
            paragraph = _ITALIC.sub(" ", _BRACKETED.sub(" ", paragraph))
        # Dots mark a verse line that two speakers share.
        for line in paragraph.replace("\\", "").strip().removeprefix("...").removesuffix("...").splitlines():
            play.add_line(line)
    return play


def parse_mit_html(root: Any, play: Play) -> None:
    """Add the lines of a play from MIT's Shakespeare site to `play`."""
    play.title = get_element_text(root.find(".//title")).partition(":")[0] or play.title
    play.excluded[PARATEXT] += root.xpath("//head//text() | //td[@class='play' or @class='nav']//text()")
    for element in root.iter("h3", "a", "i"):
        anchor, text = element.get("name", ""), get_element_text(element)
        if element.tag == "h3":
            play.add_heading(text)
            play.excluded[HEADINGS].append(text)
        elif element.tag == "i":
            if next(element.iterancestors("a", "h3"), None) is None:  # else its text is its ancestor's
                play.end_speech()
                play.excluded[DIRECTIONS].append(text)
        elif anchor.startswith("speech"):
            play.set_speakers([text])
            play.excluded[SPEAKERS].append(text)
        elif anchor[:1].isdigit():
            play.add_line(_BRACKETED.sub(" ", text))
            play.excluded[DIRECTIONS] += _BRACKETED.findall(text)


def parse_bosak_xml(root: Any, play: Play) -> None:
    """Add the lines of a play in Jon Bosak's XML to `play`."""
    play.title = get_element_text(root.find("title")) or play.title
    for element in root.iter(etree.Element):
        if element.tag == "speech":
            play.set_speakers([get_element_text(speaker) for speaker in element.findall("speaker")])
        elif element.tag == "line":
            play.add_line(" ".join(element.xpath(".//text()[not(ancestor::stagedir)]")))
        elif element.tag in ("act", "scene", "prologue", "epilogue", "induct"):
            play.add_heading(get_element_text(element.find("title")) or element.tag)
        elif reason := _BOSAK_UNSPOKEN_TAGS.get(element.tag):
            play.excluded[reason].append(get_element_text(element))
            if element.tag == "stagedir" and element.getparent().tag != "line":
                play.end_speech()
