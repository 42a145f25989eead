import pytest
from corpus.writers import write_mallet, write_ris, write_wos, write_wos_table

from topicchains import Corpus, InputError

ROWS = [
    {"id": name, "text": f"{name} swim", "authors": ["Roe, J"], "year": 1851} for name in ("whales", "seals")
]
TEXTS = [row["text"] for row in ROWS]


def test_directory_of_exports_gives_one_document_per_record(write_file, tmp_path, caplog):
    write_file("savedrecs1.txt", write_wos(ROWS[:1]))
    write_file("savedrecs2.txt", write_wos_table(ROWS[1:]))
    corpus = Corpus.read(tmp_path)
    assert (corpus.texts, corpus.author_names, caplog.text) == (TEXTS, ["Roe, J"], "")


@pytest.mark.parametrize("write", [write_ris, write_wos, write_wos_table])
def test_exports_joined_end_to_end_are_read_whole(write_file, caplog, write):
    content = "".join(f"\ufeff{write([row])}\n" for row in ROWS)
    assert (Corpus.read(write_file("a.txt", content)).texts, caplog.text) == (TEXTS, "")


def test_utf16_export_is_read_after_following_the_advice(write_file):
    path = write_file("savedrecs.txt", write_wos_table(ROWS).encode("utf-16"))
    with pytest.raises(InputError, match=r"--encoding.*utf-16"):
        Corpus.read(path)
    assert Corpus.read(path, encoding="utf-16").texts == TEXTS


def test_ris_keeps_repeated_and_alternative_tags(write_file, caplog):
    content = "TY  - JOUR\nA1  - Roe, J.\nT1  - Sea\nN2  - whales\nN2  - swim\n"
    content += "Y1\u00a0 \u2013 1851/10/18\nER  -\nstray words\n"
    corpus = Corpus.read(write_file("a.ris", content), text_column=["title", "abstract"])
    assert (corpus.texts, corpus.author_names, corpus.metadata["year"]) == (
        ["Sea\nwhales swim"],
        ["Roe, J."],
        ["1851"],
    )
    assert "not read, such as 'stray words'" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (write_ris(ROWS)[:-10], "2 lines that start a record with TY, and 1 that end"),
        (write_wos(ROWS).replace("ER\n", "", 1), "2 lines that start a record with PT, and 1 that end"),
        (write_wos_table(ROWS)[:-15], "record 2: 3 cells"),
        (write_mallet(ROWS) + "wrapped text\n", "line 3: expected MALLET's.*--format text"),
        ("Quarterly report\t\t\n" + write_mallet(ROWS), "line 1: expected MALLET's"),
        (write_mallet(ROWS) + "Total\t\t\n", "line 3: expected MALLET's"),
        ("PMID- 1\nAB  - whales\n", "PubMed.*RIS or CSV"),
        ("@article{roe,\n  abstract = {whales}}", "BibTeX.*RIS or CSV"),
    ],
)
def test_truncated_or_unsupported_export_is_rejected(write_file, content, cause):
    with pytest.raises(InputError, match=cause):
        Corpus.read(write_file("a.txt", content))


def test_mallet_lines_saved_by_a_spreadsheet_are_read_or_rejected(write_file):
    content = '"d1"\t"sea"\t"whales swim"\n"d2"\t"land"\t"horses run"\n'
    corpus = Corpus.read(write_file("a.txt", content))
    assert list(zip(corpus.ids, corpus.labels, strict=True)) == [("d1", "sea"), ("d2", "land")]
    with pytest.raises(InputError, match="line 1: expected MALLET's"):
        Corpus.read(write_file("b.txt", content.replace("\t", ";")), format="mallet")


def test_mallet_file_read_otherwise_is_advised_the_format(write_file, caplog):
    for content, options in (
        (write_mallet(ROWS), {"format": "lines"}),
        (write_mallet(ROWS).replace("\t", " "), {}),
    ):
        caplog.clear()
        path = write_file("a.txt", content)
        Corpus.read(path, **options)
        assert "--format mallet" in caplog.text
        assert Corpus.read(path, format="mallet").texts == TEXTS


def test_directory_of_tabbed_transcripts_gives_one_document_per_file(write_file, tmp_path):
    for name in ("a.txt", "b.txt"):
        write_file(name, "00:01\tAnn\twhales\n00:02\tBo\tships\n")
    assert Corpus.read(tmp_path).ids == ["a.txt", "b.txt"]
