import gzip
import io
import subprocess
import sys
import tempfile
import zipfile
import zlib

import pytest
from corpus.writers import write_pdf, write_zip

from topicchains import Corpus, InputError
from topicchains.corpus import archives
from topicchains.corpus.discovery import list_input_files
from topicchains.corpus.options import CorpusOptions

FILES = {"texts/sea/a.txt": "whales", "texts/land/é.txt": "horses", "__MACOSX/texts/._a.txt": "\0"}


@pytest.fixture(autouse=True)
def temporary_root(tmp_path, monkeypatch):
    (root := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(root))
    yield root
    assert not list(root.iterdir())


def test_archive_gives_the_corpus_of_its_directory(write_file, tmp_path):
    for name, content in FILES.items():
        write_file(name, content)
    path = write_file("a.zip", write_zip(FILES))
    assert Corpus.read(path).fingerprint == Corpus.read(tmp_path / "texts").fingerprint
    assert list_input_files(CorpusOptions(path)) == [path]


def test_options_apply_to_the_files_of_several_archives(write_file, tmp_path):
    for name in ("a", "b"):
        write_file(f"zips/{name}.zip", write_zip({"x.txt": f"{name}1\ncafé".encode("cp1252")}))
    with pytest.raises(InputError, match=r"zips/a\.zip/x\.txt is not utf-8"):
        Corpus.read(tmp_path / "zips")
    assert Corpus.read(tmp_path / "zips", format="lines", encoding="cp1252").texts == [
        "a1",
        "café",
        "b1",
        "café",
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"../../outside.txt": "whales"}, "leads outside"),
        ({"..\\..\\outside.txt": "whales"}, "leads outside"),
        ({"{directory}/outside.txt": "whales"}, "leads outside"),
        ({"a/" * 40 + "a.txt": "whales"}, "nested more than 32"),
        ({"inner.zip": write_zip(FILES)}, "archive inside an archive"),
        ({"a.txt": "whales", "./a.txt": "ships"}, "twice"),
        (dict.fromkeys("abcdef", "whales"), "6 files; the limit is 5"),
        ({}, "holds no text files"),
    ],
)
def test_unsafe_archive_is_rejected_and_writes_nothing(write_file, tmp_path, monkeypatch, files, cause):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 5)
    path = write_file(
        "a.zip", write_zip({name.format(directory=tmp_path): text for name, text in files.items()})
    )
    with pytest.raises(InputError, match=cause):
        Corpus.read(path)
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


def test_symbolic_link_is_not_followed(write_file):
    link = zipfile.ZipInfo("link.txt")
    link.external_attr = 0o120777 << 16
    archive = write_zip({link: str(write_file("outside.txt", "confidential"))})
    assert "confidential" not in Corpus.read(write_file("a.zip", archive)).vocabulary


CAPPED_READ = """
import resource, sys
import psutil, pyarrow.parquet, scipy.io, topicchains
limit = psutil.Process().memory_info().vms + (400 << 20)
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for path in sys.argv[1:]:
    try:
        print(topicchains.Corpus.read(path))
    except topicchains.InputError as error:
        print(error)
"""


def test_decompression_bombs_are_refused_under_a_memory_cap(write_file, tmp_path):
    """Each file would expand to 1 GB or more."""
    block = b" " * (1 << 20)
    compressor = zlib.compressobj()
    first, repeated = (compressor.compress(block) + compressor.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    stream = first + repeated * 1023

    def write_bomb(name, declared_size):
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(name, stream[2:])  # without zlib's header
            archive.filelist[0].compress_type, archive.filelist[0].file_size = (
                zipfile.ZIP_DEFLATED,
                declared_size,
            )
        return content.getvalue()

    entities = "".join(f'<!ENTITY e{level} "{f"&e{level - 1};" * 10}">' for level in range(1, 10))
    bombs = {
        "a.zip": (write_bomb("a.txt", 1 << 30), "the limit"),
        "understated.zip": (write_bomb("a.txt", 1000), "Bad CRC"),
        "a.docx": (write_bomb("word/document.xml", 1 << 30), "the limit"),
        "understated.docx": (write_bomb("[Content_Types].xml", 1000), "Bad CRC"),
        "a.xlsx": (write_bomb("xl/workbook.xml", 1 << 30), "the limit"),
        "a.pdf": (write_pdf([stream]), "the limit"),
        "a.mm": ("%%MatrixMarket matrix coordinate real general\n9 9 900000000\n", "it declares"),
        "a.xml": (f'<!DOCTYPE TEI [<!ENTITY e0 "whale">{entities}]><TEI>&e9;</TEI>', "not well-formed"),
        "deep.xml": ("<TEI>" + "<p>" * 100_000, "not well-formed"),
        "deep.json": ('{"text":' + "[" * 100_000, "nested too deeply"),
    }
    paths = [write_file(name, content) for name, (content, _) in bombs.items()]
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(block) * 1024)
    output = subprocess.check_output(
        [sys.executable, "-c", CAPPED_READ, *paths, tmp_path / "a.txt.gz"], text=True
    )
    for line, cause in zip(
        output.splitlines(), [*(cause for _, cause in bombs.values()), "the limit"], strict=True
    ):
        assert cause in line
