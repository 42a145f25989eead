import pandas as pd
import pytest

from topicchains import Corpus, InputError

LABELS = "id,{},label\n1,{},money\n2,{},sport\n3,{},nature\n"
TEXTS = "{},text\n{},whales\n{},banks\n{},goals\n"


@pytest.mark.parametrize(
    ("column", "values", "options"),
    [
        ("file", "abc", {}),
        ("file", "123", {}),
        ("file", "123", {"metadata_key": "file"}),
        ("name", "abc", {}),
        ("number", "123", {"metadata_key": "number"}),
    ],
)
def test_join_uses_shared_column_and_not_row_numbers(write_file, column, values, options):
    first, second, third = values
    texts = write_file("texts.csv", TEXTS.format(column, third, first, second))
    metadata = write_file("labels.csv", LABELS.format(column, *values))
    for source in (texts, pd.read_csv(texts)):
        assert Corpus.read(source, metadata=metadata, **options).labels == ["nature", "money", "sport"]


def test_join_uses_id_column_that_has_duplicates(write_file):
    texts = write_file("texts.csv", TEXTS.format("id", 3, 3, 1))
    metadata = write_file("labels.csv", LABELS.format("year", 7, 8, 9))
    assert Corpus.read(texts, metadata=metadata).labels == ["nature", "nature", "money"]


def test_row_number_does_not_replace_missing_file_name(write_file):
    texts = write_file("texts.csv", TEXTS.format("file", 3, "", "other"))
    metadata = write_file("labels.csv", "file,label\n1,money\n2,sport\n3,nature\n,none\n")
    assert Corpus.read(texts, metadata=metadata).labels == ["nature", "", ""]


def test_requested_key_takes_precedence_over_ids(write_file):
    texts = write_file("texts.csv", "id,number,text\n1,3,whales\n2,1,banks\n3,2,goals\n")
    metadata = write_file("labels.csv", "number,label\n1,money\n2,sport\n3,nature\n")
    assert Corpus.read(texts, metadata=metadata, metadata_key="number").labels == ["nature", "money", "sport"]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", "text\nbanks\ngoals\nwhales\n", {}),
        ("a.txt", "banks\ngoals\nwhales\n", {"format": "lines"}),
        ("a.dat", "1 0:1\n1 0:1\n1 0:1\n", {"vocabulary": ["whales"]}),
    ],
)
def test_row_numbers_are_keys_only_on_request(write_file, name, content, options):
    path, metadata = write_file(name, content), write_file("labels.csv", LABELS.format("year", 7, 8, 9))
    with pytest.raises(InputError, match=r"no id or file name.*--metadata-key"):
        Corpus.read(path, metadata=metadata, **options)
    assert Corpus.read(path, metadata=metadata, metadata_key="id", **options).labels == [
        "money",
        "sport",
        "nature",
    ]


def test_plays_join_on_their_title(write_file):
    play = write_file("a.xml", "<PLAY><TITLE>Storm</TITLE><SPEECH><LINE>whales</LINE></SPEECH></PLAY>")
    metadata = write_file("years.csv", "play,year\nCalm,1600\nstorm,1611\n")
    for key in (None, "play"):
        assert Corpus.read(play, metadata=metadata, metadata_key=key).metadata["year"] == ["1611"]
