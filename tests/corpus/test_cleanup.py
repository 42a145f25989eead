import pytest
from click.testing import CliRunner
from corpus.decoding import decode_words

from topicchains import Corpus
from topicchains.cli.corpus import command


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("parlia-\nment PARLIA- \r\n  MENT parlia\u00ad\nment par\u00ac\nlia-\nment", "parliament " * 4),
        ("well-\nread self-\nish Anglo-\nSaxon", "well read selfish anglo saxon"),
        ("long-\nterm long term", "long term long term"),
        ("far-\nflung far-flung", "far flung far flung"),
        ("some-\ntimes sometimes some times", "sometimes sometimes some times"),
        ("pre-\nand postwar, dash--\nnext list-\n\nitem", "pre and postwar dash next list item"),
        ("N<inf>2</inf>O H<sub>2</sub>O Ca<sup>2+</sup>", "n2o h2o ca"),
        ('<jats:p>Soil</jats:p><a href="x y" class=z>roots</a>&lt;p&gt;clay<!-- note -->', "soil roots clay"),
        ("size <small and mass> large, <unk>", "size small and mass large unk"),
        (r"\emph{sparse} graphs \cite{smith}", "sparse graphs"),
        ("Soil dries. © 2021 Acme Ltd. All rights reserved.", "soil dries"),
        ("Soil dries. (C) 2021 Acme B.V. All rights reserved.", "soil dries"),
        ("Soil dries.Copyright © 2021 The Authors. Published by Acme.", "soil dries"),
        ("Soil dries. (PsycINFO Database Record (c) 2016 APA, all rights reserved)", "soil dries"),
        ("© 2021 Acme B.V.Soil dries.", "soil dries"),
        ("© 2021, The Author(s). Soil dries.", "soil dries"),
        (
            "Laws change. Copyright expires, seats are reserved.",
            "laws change copyright expires seats are reserved",
        ),
    ],
)
def test_tokens_are_those_that_a_reader_sees(text, expected):
    corpus = Corpus.read([text], stop_words="none")
    assert decode_words(corpus) == decode_words(corpus.encode([text]).corpus) == [expected.split()]
    assert corpus.texts == [text]


def test_new_documents_keep_the_hyphens_that_the_corpus_showed_to_be_compounds():
    corpus = Corpus.read(["sperm-\nwhale", "sperm oil, whale oil"])
    assert decode_words(corpus.encode(["sperm-\nwhale"]).corpus) == [["sperm", "whale"]]


def test_summary_lists_everything_that_was_dropped(write_file):
    path = write_file("a.csv", "text\nPlan B <b>failed</b> after 9/11; see example.org/a. © 2020 Acme\n")
    output = " ".join(CliRunner().invoke(command, [str(path)]).output.split())
    for item in ("after (1)", "b (1)", "<b> (1)", "9/11 (1)", "example.org/a (1)", "© 2020 Acme (1)"):
        assert f" {item}" in output
