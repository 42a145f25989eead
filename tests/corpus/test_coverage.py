import pytest

from topicchains import Corpus
from topicchains.corpus.loading import read_documents
from topicchains.corpus.options import CorpusOptions

SPEECH = "whales swim far beyond the harbour"
TEI = "<TEI><body><sp><speaker>Ann</speaker><l>{}</l><stage>Exit</stage></sp>{}</body></TEI>"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tei.xml", TEI.format(SPEECH, "<p>lost words</p>")),
        ("bosak.xml", f"<PLAY><SPEECH><LINE>{SPEECH}</LINE><SONG>lost words</SONG></SPEECH></PLAY>"),
        ("mit.html", f"<A NAME=1.1.1>{SPEECH}</A><br>lost words<br>"),
        ("dump.txt", f"#*Title\n#@Ann\n#!{SPEECH}\n\nlost words\n"),
        ("nested.jsonl", f'{{"text": "{SPEECH}"}}\n{{"text": {{"english": "lost words"}}}}'),
        ("late_header.csv", f"lost words,\u00a0\n,\nid,text\na,{SPEECH}\n"),
    ],
)
def test_unread_text_is_reported_with_size_and_example(write_file, caplog, name, content):
    path = write_file(name, content)
    assert Corpus.read(path).texts[0] == SPEECH
    assert f"9 characters of {path} were not read, such as 'lost words'" in caplog.text


def test_markup_that_is_mostly_prose_is_read_whole_unless_the_format_says_play(write_file, caplog):
    path = write_file("novel.xml", TEI.format("Hello", f"<p>{SPEECH}</p>"))
    assert Corpus.read(path).texts[0].split() == ["Ann", "Hello", "Exit", *SPEECH.split()]
    assert "not read" not in caplog.text
    assert Corpus.read(path, format="play").texts == ["Hello"]
    assert f"not read, such as {SPEECH!r}" in caplog.text


def test_excluded_text_is_counted_by_reason(write_file, caplog):
    documents = read_documents(CorpusOptions(write_file("a.xml", TEI.format(SPEECH, ""))))
    assert "Characters left out by design: stage directions 4, speakers' names 3." in documents.notes
    assert not caplog.text


def test_records_without_the_text_key_are_reported(write_file, caplog):
    Corpus.read(write_file("a.jsonl", '{"text": "whales"}\n{"body": "ships"}'))
    assert "1 of 2 records lack 'text'" in caplog.text
