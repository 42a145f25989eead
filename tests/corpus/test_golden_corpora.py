"""The corpus of a fixed sample for each reader and tokenizer, by preprocessing version.

If a change alters one of them, increment `PREPROCESSING_VERSION` and add the new value under that version.
Never edit a sample or an existing value: users' fits and checkpoints are keyed by these fingerprints.
"""

import hashlib
import io
import json
from functools import partial
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from corpus.writers import write_docx, write_mallet, write_parquet, write_pdf, write_ris, write_wos
from scipy.io import savemat

from topicchains import Corpus
from topicchains.corpus.discovery import discover_files
from topicchains.corpus.formats import FORMATS
from topicchains.corpus.options import CorpusOptions
from topicchains.corpus.version import PREPROCESSING_VERSION

TEXT = (
    "Ahab\u2019s 2nd whale-ships can't sail; o'er \ufb01ne CAFE\u0301s, U.S. 9/11 sea_salt & h2o! "
    "See https://x.org/a or ann@x.org<br/> L'homme qu'elle aime. Война и мир 自然语言 "
    "\u0130stanbul IRMAK gov-\nernment whales sailing"
)
CSV = """Title
ID,Text,Label,Authors,Year
007,"Whales, ships",sea,Ann; Bo,1851.0
8,,NA,,
9,horses,land,Bo,1877
"""
GUTENBERG = "*** {} OF THE PROJECT GUTENBERG EBOOK SEA ***"
TEI = """<TEI xmlns="http://www.tei-c.org/ns/1.0">
<teiHeader><titleStmt><title>Storm</title></titleStmt></teiHeader>
<text><body><div type="act" n="1"><div type="scene"><head>First</head><sp who="#a"><speaker>Ann.</speaker>
<p><stage>Aside</stage>whales<lb/>sh<hi>ips</hi><note>gloss</note></p><stage>Thunder</stage>
<l><choice><sic>nest</sic><corr>nets</corr></choice>{}</l></sp></div><div type="scene">
<sp who="#a #b"><speaker>Both</speaker><l>salt water</l></sp></div></div></body></text></TEI>"""
PAPERS = "#*Whales\n#@Ann, Bo\n#year2001\n#conf{}\n#index1\n#!nets\nships\n\n#*Stars\n#confKDD\n#!comets\n"
MATRIX_MARKET = "%%MatrixMarket matrix coordinate integer general"
ROWS = [
    {"id": name, "text": f"{name} swim", "authors": ["Roe, J."], "year": 1851} for name in ("whales", "seals")
]


def make_workbook():
    stream = io.BytesIO()
    pd.DataFrame({"text": ["whales", "ships"], "year": [1851, None]}).to_excel(stream, index=False)
    return stream.getvalue()


def make_mat_file():
    stream = io.BytesIO()
    variables = {"WS": [1, 2, 2], "DS": [2, 1, 2], "AD": np.eye(2)}
    savemat(
        stream, variables | {"WO": np.array(["the", "Sea"], object), "AN": np.array(["Ann", "Bo"], object)}
    )
    return stream.getvalue()


DIRECTORY = {
    "sea/10.txt": TEXT,
    "sea/2.txt": f"Header\n{GUTENBERG.format('START')}\nwhales ships\n{GUTENBERG.format('END')}\nLicence",
    "land/a.md": "horses and whales",
}
# By name: the files of a directory, or a source that is not a file; and the options.
SAMPLES = {
    "text": (DIRECTORY, {}),
    "lines": ({"a.txt": TEXT}, {"format": "lines"}),
    "csv": ({"a.csv": CSV}, {}),
    "tsv": (
        {"a.tsv": '"Whales\tsea\nhorses"\tland\n'},
        {"header": False, "text_column": 1, "label_column": 2},
    ),
    "xlsx": ({"a.xlsx": make_workbook}, {}),
    "json": (
        {"a.jsonl": '{"id":1,"abstract":"whales","authors":[{"name":"Ann"}],"venue":{"raw":"Sea"}}'},
        {},
    ),
    "arnetminer": ({"a.txt": PAPERS.format("ACL")}, {"format": "arnetminer", "venues": ["ACL", "KDD"]}),
    "venue_volume": ({"a.txt": PAPERS.format("ACL (1)")}, {"format": "arnetminer", "venues": ["ACL", "KDD"]}),
    "lda_c": ({"a.dat": "2 0:1 1:2\n0\n", "vocab.txt": "the\nSea\n"}, {}),
    "uci": ({"docword.a.txt": "2\n2\n2\n2 2 1\n1 1 2\n", "vocab.a.txt": "the\nSea\n"}, {}),
    "mat": ({"a.mat": make_mat_file}, {}),
    "tei": ({"a.xml": TEI.format("<note>gloss</note>")}, {"unit": "scene"}),
    "tei_note_paragraph": ({"a.xml": TEI.format("<note><p>gloss</p></note>")}, {}),
    "bosak": (
        {
            "a.xml": "<PLAY><TITLE>Storm</TITLE><ACT><TITLE>ACT II</TITLE><SPEECH><SPEAKER>Ann</SPEAKER>"
            "<LINE><STAGEDIR>Aside</STAGEDIR>whales</LINE><STAGEDIR>Exit</STAGEDIR><LINE>nets</LINE>"
            "</SPEECH></ACT></PLAY>"
        },
        {},
    ),
    "mit": (
        {
            "a.html": "<title>Storm: Entire</title><h3>ACT I</h3><a name=speech1>Ann</a>"
            "<a name=1.1.1>[Aside] whales</a><i>Exit</i><a name=1.1.2>nets</a>"
        },
        {},
    ),
    "markdown": (
        "shakespeare:macbeth",
        {"tokenizer": "treebank", "stop_words": ["nltk", "schaefer"], "stem": True},
    ),
    "dataframe": (pd.DataFrame({"Text": ["whales", None], "authors": [["Ann"], []]}, index=["a", "b"]), {}),
    "matrix": (np.array([[1, 0, 2], [0, 0, 1]]), {"vocabulary": ["the", "unused", "Sea"]}),
    "tokens": ([["The", "sea"], [], ["sea"]], {}),
    "metadata": (DIRECTORY, {"metadata": pd.DataFrame({"file": ["2", "10", "a"], "year": [1, 2, 3]})}),
    "metadata_without_ids": (
        {"a.csv": "file,text\nb,whales\na,banks\n"},
        {"metadata": pd.DataFrame({"id": [1, 2], "file": ["a", "b"], "label": ["money", "nature"]})},
    ),
    "passages": (DIRECTORY, {"passage_words": 8}),
    "frequency_limits": (DIRECTORY, {"tfidf_stop_words": 1, "max_document_share": 0.9, "max_words": 5}),
    "french": ([TEXT], {"language": "french", "stem": True}),
    "turkish": ([TEXT], {"language": "turkish"}),
    "ris": ({"a.ris": partial(write_ris, ROWS)}, {}),
    "wos": ({"a.txt": partial(write_wos, ROWS)}, {}),
    "mallet": ({"a.txt": partial(write_mallet, ROWS)}, {}),
    "parquet": ({"a.parquet": partial(write_parquet, ROWS)}, {}),
    "document": ({"a.pdf": partial(write_pdf, ["whales"]), "b.docx": partial(write_docx, ["ships"])}, {}),
    "matrix_market": ({"a.mm": f"{MATRIX_MARKET}\n2 2 2\n1 2 2\n2 1 1\n", "vocab.txt": "the\nSea\n"}, {}),
    "play": ({"a.xml": TEI.format("")}, {"format": "play"}),
    "prose": ({"a.xml": TEI.format("")}, {"format": "prose"}),
    "phrases": ([TEXT], {"phrases": "whale ships", "stem": True}),
    "treebank": ([TEXT], {"tokenizer": "treebank"}),
    "whitespace": ([TEXT], {"tokenizer": "whitespace"}),
}
# By name: from each listed version on, `Corpus.fingerprint` and a hash of `Corpus.texts`.
EXPECTED = {
    "text": {1: "c7ddcf7a2c739932-8285bdea", 2: "078a86397e060ea9-8285bdea"},
    "lines": {1: "ca1076af488b76a4-a270d3d6", 2: "9fc3dc6bc491b1e6-a270d3d6"},
    "csv": {1: "bdd3d811b63b98f2-ccf626bc"},
    "tsv": {1: "9c95d9923b0caaa7-3f70efac"},
    "xlsx": {1: "12ffa9c5bfc4a72b-5321f387"},
    "json": {1: "448a5e404709812b-4cb7ecb8"},
    "arnetminer": {1: "3c041043be82cf2c-58a85b15"},
    "venue_volume": {1: "6db556dfa4fdfb0c-ebff5262", 2: "721bb75378c4ac1e-58a85b15"},
    "lda_c": {1: "4a4619888943cc21-74234e98"},
    "uci": {1: "6dfd9540e57e62d0-74234e98"},
    "mat": {1: "c28a3aabfa18b527-74234e98"},
    "tei": {1: "d38b3529d7a8b79e-19d87023"},
    "tei_note_paragraph": {1: "3311d55df3e38c61-eefde6f5", 2: "dfb1319f9e45694b-8caac839"},
    "bosak": {1: "35879126a2981d18-383a04bd"},
    "mit": {1: "b59698c75f4990d6-383a04bd"},
    "markdown": {1: "53bee468ec51e5e7-45e843b2"},
    "dataframe": {1: "a4e25c65d4e75876-d7e4fc51"},
    "matrix": {1: "c7eab2fd9beab5e8-74234e98"},
    "tokens": {1: "3f811bc4c31f1738-74234e98"},
    "metadata": {1: "5be342714d4629c2-8285bdea", 2: "29b82e38aa0259de-8285bdea"},
    "metadata_without_ids": {1: "cba67cbe8f6ef756-f1e8c600", 2: "f9a841485011b15a-f1e8c600"},
    "passages": {1: "11d1753da91ee404-a17ddc34", 2: "bba90f8b8b50239b-a17ddc34"},
    "frequency_limits": {1: "b115cffa6a0cc554-8285bdea"},
    "french": {1: "2c9b5ceb714133f1-769c4765", 2: "58c138150eb25931-769c4765"},
    "turkish": {1: "b63d680fd0be944b-769c4765", 2: "e6313e1e04c9453e-769c4765"},
    "treebank": {1: "2f694908a6d1e6e2-769c4765"},
    "whitespace": {1: "b694e7ccc2eb5b90-769c4765"},
    "ris": {2: "17caad77c2f44d11-6121929c"},
    "wos": {2: "b42e38a6d95c2af4-6121929c"},
    "mallet": {2: "eb77ffa505d960b4-6121929c"},
    "parquet": {2: "fdece11973cbfd16-6121929c"},
    "document": {2: "3534c918bc49db0e-5321f387"},
    "matrix_market": {2: "9e154e68edd31dee-74234e98"},
    "play": {2: "dfb1319f9e45694b-8caac839"},
    "prose": {2: "7d1c805654f512f2-5ccdb0f4"},
    "phrases": {2: "d555b544abc7bd93-769c4765"},
}


def write_sample(name, write_file, directory):
    source, options = SAMPLES[name]
    if not isinstance(source, dict):
        return source, options
    for file_name, content in source.items():
        write_file(file_name, content() if callable(content) else content)
    return directory, options


def hash_corpus(corpus):
    return f"{corpus.fingerprint}-{hashlib.sha256(json.dumps(corpus.texts).encode()).hexdigest()[:8]}"


@pytest.mark.parametrize("name", SAMPLES)
def test_corpus_matches_golden_fingerprint(write_file, tmp_path, name):
    source, options = write_sample(name, write_file, tmp_path)
    assert hash_corpus(Corpus.read(source, **options)) == EXPECTED[name][max(EXPECTED[name])]


@pytest.mark.parametrize("name", ["text", "lines", "metadata", "passages", "french", "turkish"])
def test_tokenizer_version_1_gives_the_first_fingerprint(write_file, tmp_path, name):
    source, options = write_sample(name, write_file, tmp_path)
    corpus = Corpus.read(source, tokenizer_version=1, **options)
    assert hash_corpus(corpus) == EXPECTED[name][1]
    assert "tokenizer_version" not in corpus.recipe  # as in a fit that release 0.1.0 stored
    assert corpus.encode(corpus.texts).corpus.words.tolist() == corpus.words.tolist()


def test_preprocessing_version_is_the_latest_golden_version():
    assert max(map(max, EXPECTED.values())) == PREPROCESSING_VERSION


def test_samples_cover_every_format_and_tokenizer(write_file, tmp_path):
    formats = set()
    for name, (source, options) in SAMPLES.items():
        if isinstance(source, dict):
            write_sample(
                name, lambda file, content, name=name: write_file(f"{name}/{file}", content), tmp_path
            )
            formats.add(discover_files(CorpusOptions(tmp_path / name, options.get("format"))).format)
    assert formats == set(FORMATS)
    tokenizers = {options.get("tokenizer", "words") for _, options in SAMPLES.values()}
    assert tokenizers == set(get_args(CorpusOptions.__annotations__["tokenizer"]))
