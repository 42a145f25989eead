"""PDF and Word files: one document per file."""

import io
import logging
import re
import zlib
from contextlib import closing, suppress
from pathlib import Path

from lxml import etree

from topicchains.corpus.archives import check_package
from topicchains.corpus.coverage import TextCoverage
from topicchains.corpus.discovery import InputFiles
from topicchains.corpus.documents import Documents
from topicchains.corpus.extras import import_extra
from topicchains.corpus.files import read_bytes
from topicchains.corpus.options import CorpusOptions
from topicchains.corpus.readers.text import files_to_documents
from topicchains.errors import InputError
from topicchains.formatting import format_preview

MAX_PAGES = 20_000
MAX_PART_BYTES = 64 << 20  # of one stream of a PDF or one XML part of a docx file, after decompression
_PDF_STREAM = re.compile(rb"stream(?<!endstream)\r?\n")
_WORD_NAMESPACE = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_CHARACTERS = {"p": "\n\n", "br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}
logger = logging.getLogger(__name__)


def _check_pdf_streams(path: Path, data: bytes) -> None:
    """PDFium inflates a page's content whole, and ends the process if it cannot. It skips images."""
    for match in _PDF_STREAM.finditer(data):
        dictionary = data[max(match.start() - 1000, 0) : match.start()].rpartition(b" obj")[2]
        if re.search(rb"/Subtype\s*/Image|/EmbeddedFile", dictionary):
            continue
        content = data[match.end() : data.find(b"endstream", match.end())]
        with suppress(zlib.error):  # another filter, or damage, which PDFium judges
            for _ in range(dictionary.count(b"/Fl")):
                if (
                    len(content := zlib.decompressobj().decompress(content, MAX_PART_BYTES + 1))
                    > MAX_PART_BYTES
                ):
                    raise InputError(f"{path} has a stream of more than {MAX_PART_BYTES >> 20} MB, the limit")


def _read_pdf_pages(path: Path, data: bytes) -> list[str | None]:
    """Return the text of each page, or None for a page that has only images."""
    pdfium = import_extra("pypdfium2", "documents", "reading PDF files")
    _check_pdf_streams(path, data)
    pages: list[str | None] = []
    try:
        with closing(pdfium.PdfDocument(data)) as document:
            if len(document) > MAX_PAGES:
                raise InputError(f"{path} has {len(document):,} pages; the limit is {MAX_PAGES:,}")
            for page in document:
                with closing(page):
                    text = page.get_textpage().get_text_range().replace("\r\n", "\n")
                    is_scan = not text.strip() and any(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
                # PDFium replaces a hyphen and its line end by one of these characters.
                pages.append(None if is_scan else re.sub("[\x02\ufffe]\n?", "-\n", text))
    except pdfium.PdfiumError as error:
        raise InputError(f"cannot read {path} as PDF: {error}") from None
    return pages


def _read_docx(path: Path, data: bytes, coverage: TextCoverage) -> str:
    docx = import_extra("docx", "documents", "reading Word files")
    check_package(path, data, MAX_PART_BYTES)
    try:
        document = docx.Document(io.BytesIO(data))
        body = document.element.body
        margins = [
            docx.oxml.parse_xml(part.blob)
            for part in document.part.package.iter_parts()
            if re.fullmatch(r"/word/(footnotes|endnotes|comments|header\d*|footer\d*)\.xml", part.partname)
        ]
    except (KeyError, ValueError, AttributeError, etree.XMLSyntaxError) as error:
        raise InputError(f"cannot read {path} as a Word file: {error}") from None
    notes = [element.text or "" for part in margins for element in part.iter(f"{_WORD_NAMESPACE}t")]
    coverage.exclude("notes, comments and page headers", notes)
    # `Paragraph.text` would omit tracked insertions, content controls and text boxes.
    etree.strip_elements(body, "{*}Fallback", "{*}moveFrom", "{*}pPr", with_tail=False)  # copies, tab stops
    tags = [_WORD_NAMESPACE + name for name in ("t", *_WORD_CHARACTERS)]
    texts = (_WORD_CHARACTERS.get(etree.QName(node).localname) or node.text or "" for node in body.iter(tags))
    return "".join(texts).strip()


def read_office_files(inputs: InputFiles, options: CorpusOptions, coverage: TextCoverage) -> Documents:
    """Read each PDF or docx file as a document. A PDF with no text is reported and left out."""
    texts, scans, partial_scans = {}, [], []
    for path, name in inputs.files.items():
        data = read_bytes(path)
        if name.lower().endswith(".docx") or data.startswith(b"PK"):
            texts[name] = _read_docx(path, data, coverage)
            continue
        pages = _read_pdf_pages(path, data)
        if not (text := "\n".join(filter(None, pages)).strip()):
            scans.append(name)
            continue
        texts[name] = text
        partial_scans += [name] * (None in pages)
    advice = "add a text layer with OCR, such as ocrmypdf's"
    if not texts:
        raise InputError(f"no text in {format_preview(scans)}, as in a scanned PDF: {advice}")
    if scans:
        logger.warning(
            f"Left out {len(scans):,} scanned PDF files with no text: {format_preview(scans)}; {advice}."
        )
    if partial_scans:
        logger.warning(f"Some pages are images with no text in {format_preview(partial_scans)}; {advice}.")
    return files_to_documents(texts, list(texts.values()))
