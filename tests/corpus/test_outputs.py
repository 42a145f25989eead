import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from topicchains import Corpus, InputError
from topicchains.cli import main
from topicchains.corpus.discovery import list_input_files
from topicchains.corpus.options import CorpusOptions

# The layout of release 0.1.0. A manifest maps each file name to its digest.
OUTPUT_FILES = {
    "fit.h5": b"\x89HDF",
    "fit.h5.checkpoints/progress.json": "{}",
    "saved/lock": "",
    "saved/progress.json": "{}",
    "saved/0123abcd/chain-0.h5": b"\x89HDF",
    "export/.topicchains-export.json": json.dumps({"about.md": "0", "topics.csv": "0"}),
    "export/about.md": "output",
    "export/topics.csv": "text\noutput",
    ".topicchains-infer.json": json.dumps({"inferred.csv": "0"}),
    "inferred.csv": "text\noutput",
    ".topicchains-report.json": json.dumps({"report.html": "0"}),
    "report.html": "<p>output",
    "results/.study/plan.json": "{}",
    "results/summary.md": "output",
    "results/custom.csv": "text\noutput",
}


@pytest.mark.parametrize(("name", "content"), [("mine.txt", "whales"), ("mine.csv", "text\nwhales")])
def test_outputs_in_directory_or_shell_pattern_are_not_input(write_file, tmp_path, caplog, name, content):
    path = write_file(name, content)
    expected = Corpus.read(tmp_path).fingerprint
    for output in OUTPUT_FILES.items():
        write_file(*output)
    for source in (tmp_path, sorted(tmp_path.glob("[!.]*"))):
        assert Corpus.read(source).fingerprint == expected
        assert ("left out" in caplog.text) == (source != tmp_path)
        assert list_input_files(CorpusOptions(source)) == [path]


def test_user_files_beside_outputs_are_input(write_file, tmp_path):
    for output in OUTPUT_FILES.items():
        write_file(*output)
    with pytest.raises(InputError, match="only outputs of topicchains"):
        Corpus.read(tmp_path)
    write_file("export/notes.md", "whales")
    write_file("other/about.md", "ships")
    assert Corpus.read(tmp_path).texts == ["whales", "ships"]
    assert Corpus.read(tmp_path / "inferred.csv").texts == ["output"]


def test_study_that_writes_into_its_input_directory(write_file, tmp_path):
    for name in (".study/plan.json", "fits.md", "tables/scores.md", "mine.md"):
        write_file(name, "whales")
    assert Corpus.read(tmp_path).ids == ["mine.md"]


def test_commands_leave_the_corpus_of_their_directory_unchanged(write_file, tmp_path, monkeypatch):
    write_file("a.txt", "whales ships")
    write_file("b.txt", "horses carts")
    monkeypatch.chdir(tmp_path)
    expected = Corpus.read(".").fingerprint
    for line in (
        "fit . --model lda --topics 2 --sweeps 8 --chains 1 --cores 1 --checkpoint-dir saved --no-summary",
        "export fit.h5",
        "report fit.h5",
        "infer fit.h5 .",
    ):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert Corpus.read(".").fingerprint == expected
    assert Corpus.read(".", format="lines").texts == ["whales ships", "horses carts"]
    assert list_input_files(CorpusOptions(".", format="json")) == [Path("a.txt"), Path("b.txt")]
