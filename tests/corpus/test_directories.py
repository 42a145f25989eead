import json

import pytest
from click.testing import CliRunner
from corpus.decoding import decode_authors, decode_words

from topicchains import Corpus, InputError
from topicchains.cli.corpus import command
from topicchains.corpus.discovery import list_input_files, resolve_relative_paths
from topicchains.corpus.options import CorpusOptions


@pytest.fixture
def directory(write_file, tmp_path):
    write_file("my texts/sea/ch 10.txt.gz", "ships")
    write_file("my texts/sea/ch 2.txt", "\ufeffThe whales\r\nswim")
    write_file("my texts/land/cafe\u0301.TXT", "")
    for hidden in (".DS_Store", "sea/._ch 2.txt", ".git/HEAD", "Thumbs.db", "sea/ch 2.txt~"):
        write_file(f"my texts/{hidden}", b"\xff\x00")
    return tmp_path / "my texts"


def test_directory_gives_one_document_per_text_file(directory, write_file, caplog):
    corpus = Corpus.read(directory)
    assert corpus.ids == ["land/cafe\u0301.TXT", "sea/ch 2.txt", "sea/ch 10.txt"]
    assert (decode_words(corpus), corpus.labels) == (
        [[], ["whales", "swim"], ["ships"]],
        ["land", "sea", "sea"],
    )
    assert not caplog.text
    write_file("my texts/README.txt", "about")
    write_file("my texts/scan.pdf", "%PDF")
    assert Corpus.read(directory).fingerprint == corpus.fingerprint
    assert "'README.txt', 'scan.pdf'" in caplog.text
    assert Corpus.read([directory / "land", directory / "sea"]).ids == corpus.ids


def test_metadata_join_warns_of_unmatched_rows(directory, write_file, caplog):
    table = write_file(
        "my texts/about.csv", "ID;File Name;Year;Author\n1;CH 2;1851;Ann\n2;café.TXT;1877;Bo\n3;lost;1;Cy\n"
    )
    corpus = Corpus.read(directory, metadata=table)
    assert (corpus.metadata["year"], decode_authors(corpus)) == (["1877", "1851", ""], [["Bo"], ["Ann"], []])
    assert "1 of 3 documents: 'sea/ch 10.txt'" in caplog.text
    assert "1 of 3 rows of metadata: 'lost'" in caplog.text
    assert Corpus.read(directory, metadata=table, label_column="year").labels == ["1877", "1851", ""]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("file,year\nlost,1\n", "matches a document"),
        ("file,year\nch 2,1\nch 2,2\n", "two different rows"),
        ("book,year\nch 2,1\n", "--metadata-key"),
    ],
)
def test_metadata_join_rejects_invalid_keys(directory, write_file, content, cause):
    with pytest.raises(InputError, match=cause):
        Corpus.read(directory, metadata=write_file("about.csv", content))


def test_passages_inherit_source_metadata(write_file):
    text = " ".join(f"word{number}" for number in range(31))
    corpus = Corpus.read(
        write_file("a.csv", f"id,text,year\nlong,{text},1851\nnone,,1877\n"), passage_words=10
    )
    assert corpus.ids == ["long#1", "long#2", "long#3", "none#1"]
    assert [len(passage) for passage in decode_words(corpus)] == [10, 10, 11, 0]
    assert " ".join(corpus.texts[:3]) == text
    assert (corpus.metadata["source"][2], corpus.metadata["year"][2]) == ("long", "1851")


def test_gutenberg_boilerplate_is_removed(write_file):
    mark = "*** {} OF THE PROJECT GUTENBERG EBOOK MOBY DICK ***"
    path = write_file("a.txt", f"Header\n{mark.format('START')}\nwhales\n{mark.format('END')}\nLicence")
    assert Corpus.read(path).texts == ["whales"]


START, END = (f"*** {word} OF THIS PROJECT GUTENBERG EBOOK SEA ***" for word in ("START", "END"))
SMALL_PRINT = "***START**THE SMALL PRINT!**\nLicence\n*END*THE SMALL PRINT! FOR PUBLIC DOMAIN ETEXTS*END*"
WORK = "Whales swim.\n\nProduced by the tide, waves break."


@pytest.mark.parametrize(
    "text",
    [
        f"{START}\n\nProduced by Jo Roe and\nfriends\n\n{WORK}\n\n"
        f"End of Project Gutenberg's Sea\n{END}\nLicence",
        f"Project Gutenberg Etext\n{SMALL_PRINT}\n\nThis etext was prepared by Jo\n\n{WORK}\n"
        "End of the Project Gutenberg Etext",
        f"{WORK}\n{SMALL_PRINT}\n",
        f"Header\n{START}\n{WORK}",
        f"Header\n{START}\n{WORK[:12]}\n{END}\nLicence\n{START}\n{WORK[14:]}\n{END}",
    ],
)
def test_older_gutenberg_boilerplate_and_credits_are_removed(write_file, text):
    assert Corpus.read(write_file("a.txt", text)).texts == [WORK]


def test_text_that_mentions_project_gutenberg_is_unchanged(write_file):
    text = "Produced by volunteers, Project Gutenberg grew.\n\nIt has many books.\n"
    assert Corpus.read(write_file("a.txt", text)).texts == [text]


def test_lines_format_gives_one_document_per_line(write_file):
    assert decode_words(Corpus.read(write_file("a.txt", "whales\n\nships\n"), format="lines")) == [
        ["whales"],
        [],
        ["ships"],
    ]


def test_missing_and_mixed_inputs_are_rejected(tmp_path, write_file):
    with pytest.raises(InputError, match="holds no text files"):
        Corpus.read(tmp_path)
    with pytest.raises(InputError, match="no such file"):
        Corpus.read([str(tmp_path / "lost.csv")])
    with pytest.raises(InputError, match="different formats"):
        Corpus.read([write_file("a.txt", "whale"), write_file("a.csv", "text\nship")])


def test_options_round_trip_and_list_input_files(directory, write_file, tmp_path):
    stop, table = write_file("stop.txt", "swim"), write_file("about.csv", "file,year\nch 2,1851\n")
    options = CorpusOptions.from_kwargs(
        "my texts", stop_words=["english", "stop.txt"], metadata="about.csv", stem=True
    )
    resolved = resolve_relative_paths(options, tmp_path)
    assert CorpusOptions.from_kwargs(**json.loads(json.dumps(resolved.to_dict()))) == resolved
    assert list_input_files(resolved)[2:] == [directory / "sea/ch 10.txt.gz", table, stop]
    assert decode_words(Corpus.read(resolved)) == [[], ["whale"], ["ship"]]


def test_corpus_command_lists_kept_and_dropped_words(directory):
    result = CliRunner().invoke(
        command, [str(directory), "--stem", "--max-words", "2"], catch_exceptions=False
    )
    output = " ".join(result.output.split())
    for expected in (
        "Documents 3",
        "2 words: whales (1), swim (1)",
        "Stop list english",
        ": the (1)",
        ": ships (1)",
    ):
        assert expected in output
