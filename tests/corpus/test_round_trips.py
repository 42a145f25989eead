"""Random documents, written in each format and read back."""

import html
import io
import json

import numpy as np
import pytest
from corpus import writers
from corpus.decoding import decode_authors, decode_words
from scipy.io import mmwrite
from scipy.sparse import coo_array

from topicchains import Corpus

# With words that look like the tags, quotes and separators of the formats.
WORDS = ["whale", "café", "ER", "TY", "PT", '"quote', "a,b;c", "<p>", "R&D", "(x)", "\\n", "#1", "NA"]
NAMES = ["Roe, J.", "Núñez, É.", "van Dam, A.B."]
SEEDS = range(8)


def make_rows(seed):
    random = np.random.default_rng(seed)
    return [
        {
            "id": f"00{index}",
            "text": " ".join(["ship", *random.choice(WORDS, random.integers(12)).tolist()]),
            "authors": random.permutation(NAMES)[: random.integers(1, 4)].tolist(),
            "year": int(random.integers(1900, 2000)),
        }
        for index in range(random.integers(2, 6))
    ]


def write_json_columns(rows):
    return json.dumps({key: [row[key] for row in rows] for key in rows[0]})


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.ris", writers.write_ris),
        ("ris.txt", writers.write_ris),
        ("wos.txt", writers.write_wos),
        ("tab.txt", writers.write_wos_table),
        ("a.parquet", writers.write_parquet),
        ("a.json", write_json_columns),
        ("a.zip", lambda rows: writers.write_zip({"export/a.txt": writers.write_wos(rows)})),
    ],
)
def test_records_round_trip(write_file, caplog, name, write):
    for seed in SEEDS:
        rows = make_rows(seed)
        content = write(rows)
        if seed % 2 and isinstance(content, str):
            content = "\ufeff" + content.replace("\n", "\r\n")
        corpus = Corpus.read(write_file(name, content))
        columns = corpus.ids, corpus.texts, decode_authors(corpus), map(int, corpus.metadata["year"])
        assert list(zip(*columns, strict=True)) == [tuple(row.values()) for row in rows]
    assert not caplog.text


def test_mallet_lines_round_trip(write_file):
    for rows in map(make_rows, SEEDS):
        expected = [(row["id"], str(row["year"]), row["text"]) for row in rows]
        content = writers.write_mallet(rows)
        for text, options in ((content, {}), (content.replace("\t", " "), {"format": "mallet"})):
            corpus = Corpus.read(write_file("a.txt", text), **options)
            assert list(zip(corpus.ids, corpus.labels, corpus.texts, strict=True)) == expected


def write_paragraphs(texts):
    return "".join(f"<p>{html.escape(text)}</p>" for text in texts)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.pdf", writers.write_pdf),
        ("a.docx", writers.write_docx),
        ("a.html", write_paragraphs),
        ("a.xml", lambda texts: f"<TEI><text><body>{write_paragraphs(texts)}</body></text></TEI>"),
        (
            "a.zip",
            lambda texts: writers.write_zip({f"{index}.txt": text for index, text in enumerate(texts)}),
        ),
    ],
)
def test_prose_round_trips(write_file, name, write):
    for rows in map(make_rows, SEEDS):
        texts = [row["text"] for row in rows]
        assert " ".join(Corpus.read(write_file(name, write(texts))).texts).split() == " ".join(texts).split()


@pytest.mark.parametrize("convert", [coo_array, np.array, lambda counts: coo_array(counts.T * 1.0)])
def test_matrix_market_round_trips(write_file, convert):
    vocabulary = ["whale", "ship", "net", "salt"]
    write_file("vocab.txt", "\n".join(vocabulary))
    for seed in SEEDS:
        counts, stream = np.random.default_rng(seed).poisson(0.8, (5 + seed, 4)), io.BytesIO()
        mmwrite(stream, convert(counts))
        rows = decode_words(Corpus.read(write_file("a.mtx", stream.getvalue())))
        assert [[row.count(word) for word in vocabulary] for row in rows] == counts.tolist()
