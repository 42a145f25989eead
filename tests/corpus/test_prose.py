import io
import sys

import docx
import pytest
from corpus.decoding import decode_words
from corpus.writers import write_docx, write_parquet, write_pdf

from topicchains import Corpus, InputError

NOVEL = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><fileDesc><titleStmt><title>Sea</title>
<author>Roe, Jane</author></titleStmt></fileDesc></teiHeader><text><front><p>dedication</p></front><body>
<div type="group"><head>Volume</head>
<div type="chapter"><p>W<hi>hales</hi> sw<pb/>im<note><p>gloss</p></note></p><p>har-<lb/>
bour</p></div><div type="chapter"><p><w>nets</w><w>dry</w><lb/>to
<lb break="no"/>day
<choice><sic>slat</sic><corr>salt</corr></choice></p></div></div></body><back>index</back></text></TEI>"""
CHAPTERS = [["whales", "swim", "harbour"], ["nets", "dry", "today", "salt"]]


def test_tei_novel_is_read_by_work_or_by_chapter(write_file, caplog):
    path = write_file("a.xml", NOVEL)
    work, chapters = Corpus.read(path), Corpus.read(path, unit="chapter")
    assert decode_words(work) == [["volume", *CHAPTERS[0], *CHAPTERS[1]]]
    assert (work.metadata["title"], work.author_names) == (["Sea"], ["Roe, Jane"])
    assert (decode_words(chapters), chapters.metadata["chapter"]) == (CHAPTERS, ["1", "2"])
    assert "not read" not in caplog.text
    assert "separator" not in caplog.text
    assert Corpus.read(write_file("b.xml", f"<teiCorpus>{NOVEL}{NOVEL}</teiCorpus>")).texts == work.texts * 2


def test_unit_that_prose_lacks_is_rejected_with_working_advice(write_file):
    path = write_file("a.xml", NOVEL.replace("chapter", "section"))
    for unit in ("chapter", "scene"):
        with pytest.raises(InputError, match="--passage-words"):
            Corpus.read(path, unit=unit)
    assert Corpus.read(path, passage_words=3).n_documents == 3


def test_file_without_speeches_among_plays_is_reported(write_file, tmp_path, caplog):
    write_file("novel.xml", NOVEL)
    write_file("play.xml", "<TEI><sp><l>seals</l></sp></TEI>")
    assert Corpus.read(tmp_path).texts == ["seals"]
    assert "no speeches in 'novel.xml'. --format prose" in caplog.text
    assert Corpus.read(tmp_path, format="prose").ids == ["novel.xml", "play.xml"]


def test_other_xml_is_read_only_on_request(write_file):
    path = write_file("a.xml", "<rows><a1>whales</a1><a2>swim</a2></rows>")
    with pytest.raises(InputError, match=r"<rows>, not TEI.*--format prose"):
        Corpus.read(path)
    assert decode_words(Corpus.read(path, format="prose")) == [["whales", "swim"]]


def test_html_gives_its_visible_text_and_is_utf8_unless_it_declares_otherwise(write_file):
    page = "<title>Sea</title><nav>menu</nav><a name=top></a><h1>Café</h1>"
    page += "<script>code</script><td>w<b>hales</b><td>swim"
    latin = page.encode("cp1252")
    for content in (page, b'<meta charset="windows-1252">' + latin):
        assert decode_words(Corpus.read(write_file("a.html", content))) == [["café", "whales", "swim"]]
    with pytest.raises(InputError, match="--encoding"):
        Corpus.read(path := write_file("a.html", latin))
    assert "café" in Corpus.read(path, encoding="cp1252").vocabulary


def test_scanned_pdf_is_reported_and_is_not_a_document(write_file, tmp_path, caplog):
    write_file("a.pdf", write_pdf(["The har-\nbour holds ves-", "sels", None]))
    write_file("b.docx", write_docx(["whales"]))
    scan = write_file("scan.pdf", write_pdf([None]))
    corpus = Corpus.read(tmp_path)
    assert (corpus.ids, decode_words(corpus)) == (
        ["a.pdf", "b.docx"],
        [["harbour", "holds", "vessels"], ["whales"]],
    )
    assert "scanned PDF files with no text: 'scan.pdf'" in caplog.text
    assert "images with no text in 'a.pdf'" in caplog.text
    with pytest.raises(InputError, match=r"scanned.*OCR"):
        Corpus.read(scan)


def test_docx_has_tables_and_tracked_insertions_but_no_deletions_or_headers(write_file):
    document, stream = docx.Document(), io.BytesIO()
    document.sections[0].header.paragraphs[0].text = "draft"
    changes = "<w:ins><w:r><w:t>les</w:t></w:r></w:ins><w:del><w:r><w:delText>rf</w:delText></w:r></w:del>"
    element = docx.oxml.parse_xml(f"<w:sdt {docx.oxml.ns.nsdecls('w')}>{changes}</w:sdt>")
    document.add_paragraph("wha")._p.append(element)
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["nets", "salt\tropes"], strict=True):
        cell.text = text
    document.save(stream)
    assert decode_words(Corpus.read(write_file("a.docx", stream.getvalue()))) == [
        ["whales", "nets", "salt", "ropes"]
    ]


@pytest.mark.parametrize("name", ["a.pdf", "a.docx"])
def test_damaged_document_is_named(write_file, name):
    with pytest.raises(InputError, match=f"cannot read .*{name}"):
        Corpus.read(write_file(name, "whales"))


@pytest.mark.parametrize(
    ("name", "write", "module", "extra"),
    [
        ("a.pdf", write_pdf, "pypdfium2", "documents"),
        ("a.docx", write_docx, "docx", "documents"),
        ("a.parquet", lambda texts: write_parquet({"text": texts}), "pyarrow", "parquet"),
    ],
)
def test_missing_library_error_names_the_extra(write_file, monkeypatch, name, write, module, extra):
    path = write_file(name, write(["whales"]))
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install 'topicchains\[{extra}\]'"):
        Corpus.read(path)
