import json

import pytest
from corpus.decoding import decode_authors, decode_words

from topicchains import Corpus
from topicchains.corpus.readers import streams

V12 = """[
{"id":1,"title":"Whales","authors":[{"name":"Ann","id":5},{"name":"Bo"}],"venue":{"raw":"J. Sea Res."},\
"references":[2],"indexed_abstract":{"IndexLength":3,"InvertedIndex":{"ships":[1],"nets":[0,2]}}}
,{"id":2,"title":"Stars","venue":{"raw":"Sky"}}
,{"id":3,"title":"Horses","venue":{"raw":"Land (2)"}}
]"""
V13 = """[
{
    "id" : NumberInt(1),
    "title" : "Whales", "abstract" : "nets ships nets", "authors" : [{"name" : "Ann"}, {"name" : "Bo"}],
    "venue" : {"name_d" : "J Sea Res"}
},
{"id" : "2", "title" : "Stars"},
{"id" : "3", "title" : "Horses", "venue" : "LAND (2)"}
]"""
TAGGED = """#*Whales\n#@Ann, Bo\n#t2001\n#cJ. Sea Res.\n#index1\n#%2\n#!nets ships\nnets

#*Stars\n#cSky\n#index2

#*Horses\n#@\n#cLand (2)\n#index3\n"""


@pytest.mark.parametrize("block", [7, 1 << 20])
@pytest.mark.parametrize(("name", "dump"), [("a.json", V12), ("a.json.gz", V13), ("a.txt", TAGGED)])
def test_arnetminer_dumps_are_filtered_by_venue(write_file, monkeypatch, caplog, name, dump, block):
    monkeypatch.setattr(streams, "BLOCK_SIZE", block)
    venues_file = write_file("venues.csv", "Venue,Area\nj sea res,Wet\nLand*,Dry\nMoon,Dry\n")
    for venues in ({"Wet": ["J. Sea Res."], "Dry": ["Land*", "Moon"]}, venues_file):
        corpus = Corpus.read(write_file(name, dump), venues=venues)
        assert (decode_words(corpus), decode_authors(corpus)) == (
            [["nets", "ships", "nets"], []],
            [["Ann", "Bo"], []],
        )
        assert (corpus.ids, corpus.labels) == (["1", "3"], ["Wet", "Dry"])
        assert corpus.metadata["title"] == ["Whales", "Horses"]
    assert "venues: moon" in caplog.text


@pytest.mark.parametrize(
    ("venue", "label"),
    [
        ("ACL (1)", "language"),
        ("EMNLP-CoNLL", "language"),
        ("ECML/PKDD (2)", "learning"),
        ("AAAI/IAAI, Vol. 1", "AI"),
        ("ACL (2)", "short papers"),  # an exact entry takes precedence
        ({"name_d": "Proceedings of the Annual Meeting", "raw": "ACL"}, "language"),
        ({"name": "Proc. 12", "raw": "Twelfth Conference", "name_d": "ECML"}, "learning"),
        ("ACL Workshop on Whales", None),
        ("Post-ACL Review", None),
        ("TACL", None),
    ],
)
def test_venue_matches_volumes_joint_conferences_and_every_name(write_file, venue, label):
    venues = {"language": ["ACL", "EMNLP"], "learning": ["ECML"], "AI": ["AAAI"], "short papers": ["ACL (2)"]}
    records = [{"abstract": "whales", "venue": "AAAI"}, {"abstract": "ships", "venue": venue}]
    corpus = Corpus.read(write_file("a.json", json.dumps(records)), venues=venues)
    assert corpus.labels == (["AI", label] if label else ["AI"])


def test_venue_filter_reports_dropped_papers_and_similar_names(write_file, caplog):
    path = write_file("a.csv", "text,venue\naa,KDD\nbb,KDD Cup\ncc,Sky\ndd,Sky\nee,\n")
    assert Corpus.read(path, venues=["KDD"]).texts == ["aa"]
    assert "left out 4 of 5 papers, most from 'Sky' (2), 'KDD Cup' (1), '(no venue)' (1)" in caplog.text
    assert "own entry: 'KDD Cup' (1)." in caplog.text


def test_v5_and_v6_tags(write_file, caplog):
    paper = "#*Whales\nat sea\n#@Ann,Bo\n#year2009\n#conf{}\n#citation{}\n#index{}\n"
    paper += "#arnetid7\n#%3\n#!nets\n#2 ships\n"
    dump = "2\n" + paper.format("ICML", "-1", 0) + "\n" + paper.format("eScience", "", 1)
    corpus = Corpus.read(write_file("a.txt", dump), venues=["ICML", "eScience"])
    assert (corpus.ids, corpus.labels) == (["0", "1"], ["ICML", "eScience"])
    assert (corpus.texts, corpus.metadata["title"]) == (["nets #2 ships"] * 2, ["Whales at sea"] * 2)
    assert not caplog.text
