"""The reader of XML and HTML, which holds plays or prose."""

import logging
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from lxml import etree

from topicchains.corpus import shakespeare
from topicchains.corpus.coverage import TextCoverage
from topicchains.corpus.discovery import InputFiles
from topicchains.corpus.documents import Documents
from topicchains.corpus.files import Encoding, get_uncompressed_name, read_bytes, read_text
from topicchains.corpus.options import CorpusOptions
from topicchains.corpus.readers.play_markup import parse_bosak_xml, parse_markdown, parse_mit_html
from topicchains.corpus.readers.plays import Play, plays_to_documents
from topicchains.corpus.readers.prose import TEI_ROOT_TAGS, read_prose
from topicchains.corpus.readers.tei import parse_tei
from topicchains.errors import InputError
from topicchains.formatting import format_preview

_HTML_DECLARATION = re.compile(rb"(?i)<meta[^<>]*charset|\A\xff\xfe|\A\xfe\xff")
logger = logging.getLogger(__name__)


def read_markup(inputs: InputFiles, options: CorpusOptions, coverage: TextCoverage) -> Documents:
    """Read plays if at least half of the files are mostly speeches, else prose, or as `--format` says."""
    if inputs.format != "prose":
        play_coverage, plays, play_count = TextCoverage(), [], 0
        for path, root in _iter_roots(inputs):
            kept_count, unread_count = play_coverage.kept_count, play_coverage.unread_counts.total()
            plays.append(_parse_play(root, path, inputs.files[path], play_coverage))
            play_count += (
                play_coverage.kept_count - kept_count > play_coverage.unread_counts.total() - unread_count
            )
        if inputs.format == "play" or 2 * play_count >= len(plays):
            coverage.update(play_coverage)
            return _collect_plays(plays, inputs, options)
    return read_prose(_iter_roots(inputs), inputs.files, options.unit, coverage)


def _collect_plays(file_plays: list[Play], inputs: InputFiles, options: CorpusOptions) -> Documents:
    texts = dict(chain.from_iterable(map(shakespeare.load_plays, inputs.play_names)))
    plays = [parse_markdown(title, text) for title, text in texts.items()]
    plays += [play for play in file_plays if play.speeches]
    if names := [play.file for play in file_plays if not play.speeches]:
        problem = f"speeches in {format_preview(names)}"
        if not plays:
            raise InputError(f"there are no {problem}: to read all of the text, give --format prose")
        logger.warning(f"Left out {len(names):,} files: no {problem}. --format prose reads each file whole.")
    return plays_to_documents(plays, options.unit)


def _iter_roots(inputs: InputFiles) -> Iterator[tuple[Path, Any]]:
    for path in inputs.files:
        is_html = get_uncompressed_name(path).suffix.lower() in (".html", ".htm", ".xhtml")
        if (root := _parse_markup(path, inputs.encoding, is_html)) is None:
            raise InputError(f"{path} is empty")
        if (
            inputs.format == "markup"
            and root.tag not in ("html", "play", *TEI_ROOT_TAGS)
            and root.find(".//sp") is None
        ):
            raise InputError(
                f"{path} is XML with the root <{root.tag}>, not TEI: "
                "to read all of its text as one document, give --format prose"
            )
        yield path, root


def _parse_markup(path: Path, encoding: Encoding, is_html: bool) -> Any:
    """Return the root element, with lower-case tags and no namespaces, or None for an empty file."""
    # Markup declares its own encoding, which applies unless the user names another.
    data = read_bytes(path)
    has_declaration = not is_html or _HTML_DECLARATION.search(
        data, 0, 1 << 14
    )  # libxml2 would assume Latin-1
    uses_declaration = encoding.name == "utf-8" and has_declaration
    data = data if uses_declaration else read_text(path, encoding).encode()
    settings: dict[str, Any] = {"no_network": True, "remove_comments": True, "remove_pis": True}
    settings |= {} if is_html else {"resolve_entities": "internal"}
    parser = (etree.HTMLParser if is_html else etree.XMLParser)(
        encoding=None if uses_declaration else "utf-8", **settings
    )
    try:
        root = etree.fromstring(data.lstrip(), parser)
        # The HTML parser returns the text up to a fatal error without raising it.
        problem = next((error.message for error in parser.error_log.filter_from_fatals()), None)
    except etree.XMLSyntaxError as error:
        problem = error.msg
    if problem:
        if "encoding" in problem:
            raise encoding.make_error(path)
        raise InputError(f"{path} is not well-formed: {' '.join(problem.split())}")
    for element in () if root is None else root.iter(etree.Element):
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def _parse_play(root: Any, path: Path, name: str, coverage: TextCoverage) -> Play:
    play = Play(get_uncompressed_name(path).stem, name)
    if root.xpath("boolean(//sp | //line | //a[@name])"):
        content = root.xpath("//text()", smart_strings=False)
        {"html": parse_mit_html, "play": parse_bosak_xml}.get(root.tag, parse_tei)(root, play)
        lines = [line for speech in play.speeches for line in speech.lines]
        coverage.compare(path, content, lines, play.excluded)
        play.excluded.clear()
    return play
