"""Prose in TEI, HTML or other XML. Elements are lxml's, with lower-case tags and no namespace."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from topicchains.corpus.coverage import TextCoverage
from topicchains.corpus.documents import Documents
from topicchains.corpus.readers.gutenberg import strip_gutenberg_boilerplate
from topicchains.corpus.readers.plays import NOTES, PARATEXT
from topicchains.corpus.readers.tei import DIVISION_TAGS, get_element_text, remove_rejected_readings
from topicchains.corpus.readers.text import files_to_documents
from topicchains.errors import InputError

TEI_ROOT_TAGS = ("tei", "tei.2", "teicorpus")
_CHAPTER_TYPES = frozenset(["chapter", "chap", "chapitre", "kapitel", "capitolo", "capitulo", "letter"])
_TEI_EXCLUSIONS = dict.fromkeys(["teiheader", "standoff", "facsimile", "front", "back"], PARATEXT)
_TEI_EXCLUSIONS |= dict.fromkeys(["note", "fw", "del", "figure", "desc", "rdg"], NOTES)
_HTML_EXCLUSIONS = dict.fromkeys(
    ["head", "script", "style", "noscript", "template", "svg"], "scripts and styles"
)
_HTML_EXCLUSIONS |= dict.fromkeys(["nav", "footer", "aside", "button", "select", "rt"], "navigation")
# A word can continue across these elements. Any other element separates words.
_INLINE_TAGS = frozenset(
    [
        *("hi", "emph", "seg", "c", "g", "pc", "pb", "cb", "ref", "rs", "name", "persname", "placename", "q"),
        *("foreign", "title", "choice", "corr", "reg", "expan", "sic", "orig", "abbr", "ex", "add", "subst"),
        *("supplied", "unclear", "anchor", "milestone", "term", "date", "num", "said", "app", "lem"),
        *("a", "b", "i", "u", "em", "strong", "span", "font", "small", "big", "sub", "wbr", "cite", "code"),
        *("mark", "ins", "time", "tt", "ruby", "italic", "bold", "sc"),
    ]
)
_JOINER = "\0"  # at a line or page break inside a word; markup cannot hold this character
_BLOCK_SEPARATOR = "\u2029"
_SEPARATORS = {"lb": "\n", "br": "\n", "l": "\n", "w": " ", "s": " ", "sup": " ", "td": " ", "cell": " "}


def _iter_text(element: Any, exclusions: Mapping[str, str], excluded: dict[str, list[str]]) -> Iterator[str]:
    if reason := exclusions.get(element.tag):
        excluded[reason].append(get_element_text(element))
        return
    if element.get("break") == "no":
        yield _JOINER
    is_inline = element.tag in _INLINE_TAGS or element.get("break") == "no"
    separator = "" if is_inline else _SEPARATORS.get(element.tag, _BLOCK_SEPARATOR)
    yield separator + (element.text or "")
    for child in element:
        yield from _iter_text(child, exclusions, excluded)
        yield child.tail or ""
    yield separator if element.text or len(element) else ""


def _extract_text(element: Any, exclusions: Mapping[str, str], excluded: dict[str, list[str]]) -> str:
    """Return the text with blank lines between blocks. Line ends remain, since words may be divided there."""
    parts = "".join(_iter_text(element, exclusions, excluded)).split(_JOINER)
    text = "".join(part.strip(" \t\n") for part in parts)
    blocks = (
        "\n".join(" ".join(line.split()) for line in block.split("\n") if line.strip())
        for block in text.split(_BLOCK_SEPARATOR)
    )
    return "\n\n".join(filter(None, blocks))


def _list_chapters(work: Any) -> list[Any]:
    """Return the outermost chapters outside the front and back matter."""
    divisions = (division for body in work.iterfind(".//body") for division in body.iter(*DIVISION_TAGS))
    chapters = dict.fromkeys(item for item in divisions if item.get("type", "").lower() in _CHAPTER_TYPES)
    return [
        chapter for chapter in chapters if not any(parent in chapters for parent in chapter.iterancestors())
    ]


def _iter_file_rows(root: Any, path: Path, unit: str, coverage: TextCoverage) -> Iterator[dict[str, str]]:
    """Yield the text and the metadata of each document in a file."""
    is_tei = root.tag in TEI_ROOT_TAGS
    exclusions = _TEI_EXCLUSIONS if is_tei else _HTML_EXCLUSIONS if root.tag == "html" else {}
    excluded: dict[str, list[str]] = defaultdict(list)
    content, kept = root.xpath("//text()", smart_strings=False), []
    excluded[NOTES] += remove_rejected_readings(root)
    for work in root.xpath("//tei") or [root]:
        title = work.find(".//titlestmt/title" if is_tei else ".//title")
        authors = "; ".join(map(get_element_text, work.iterfind("teiheader/filedesc/titlestmt/author")))
        row = {"title": get_element_text(title), "author": authors}
        if unit != "chapter":
            kept.append(_extract_text(work, exclusions, excluded))
            yield row | {"text": strip_gutenberg_boilerplate(kept[-1], coverage)}
            continue
        if not (chapters := _list_chapters(work)):
            raise InputError(f'{path} has no <div type="chapter">: use --passage-words N in place of --unit')
        for number, chapter in enumerate(chapters, 1):
            kept.append(_extract_text(chapter, exclusions, excluded))
            yield row | {"chapter": str(number), "text": kept[-1]}
            chapter.clear(keep_tail=True)
        remainder = _extract_text(work, exclusions, excluded)
        excluded["text outside chapters"].append(remainder)
    excluded[PARATEXT] += map(get_element_text, root.xpath("//teicorpus/teiheader"))
    coverage.compare(path, content, kept, excluded)


def read_prose(
    roots: Iterable[tuple[Path, Any]], names: Mapping[Path, str], unit: str, coverage: TextCoverage
) -> Documents:
    """Read each work or chapter as a document. Several documents of one file are numbered in their ids."""
    if unit not in ("speech", "chapter"):
        raise InputError(
            f"--unit {unit} applies to plays, and this input is prose: use --unit chapter or "
            "--passage-words N, or --format play to read only its speeches"
        )
    rows: list[dict[str, str]] = []
    for path, root in roots:
        name = names[path].encode(errors="replace").decode()
        file_rows = list(_iter_file_rows(root, path, unit, coverage))
        for number, row in enumerate(file_rows, 1):
            rows.append(row | {"file": name, "id": name if len(file_rows) == 1 else f"{name} {number}"})
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    documents = files_to_documents(columns.pop("file"), columns.pop("text"), columns.pop("id"))
    documents.metadata |= {key: cells for key, cells in columns.items() if any(cells)}
    if "author" in documents.metadata:  # as lists, since a header's "Roe, Jane" is one name
        documents.metadata["author"] = [cell.split("; ") for cell in columns["author"]]
    documents.notes.append(f"Markup is read as prose, by {'chapter' if unit == 'chapter' else 'work'}.")
    documents.unit = unit if unit == "chapter" else None
    return documents
