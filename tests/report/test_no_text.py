"""The export and the report reveal no free text and no word order when text is left out."""

import re
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from report.html.page_data import read_report_text

import topicchains as tc

SENTENCES = ["zebra yodels while xylophones warble", "violet umbrellas tumble slowly", "robots quietly paint"]
FREE_TEXT = {
    "id": [f"Secret id {number}" for number in range(12)],
    "label": ["Secret label A", "Secret label B"] * 6,
    "authors": ["Secret Author", "Secret Writer"] * 6,
    "first_line": ["Secret line / joined", "Secret line…"] * 6,  # repeated, short, and not found in the texts
    "genre": ["ballad", "sonnet", "limerick"] * 4,
}


@pytest.fixture(scope="module")
def corpus():
    return tc.Corpus.read(pd.DataFrame({"text": SENTENCES * 4, "year": range(1801, 1813), **FREE_TEXT}))


@pytest.fixture(
    scope="module", params=[tc.AuthorTopic(topics=1), tc.ClusteredHDP()], ids=lambda model: model.name
)
def full_fit(request, make_small_fit, corpus):
    return make_small_fit(request.param, corpus, sweeps=8, heldout=0.1 * request.param.clustered)


def read_outputs(fit, directory, **options):
    """Return the text of the export and the text of the report."""
    tc.export(fit, directory / "export", words=0, plots=False, **options)
    export = "".join(path.read_text() for path in sorted((directory / "export").iterdir()))
    return export, read_report_text(tc.write_report(fit, directory / "report.html", **options))


def test_free_text_is_left_out_unless_named(full_fit, tmp_path):
    for output in read_outputs(full_fit, tmp_path):
        assert all(text in output for text in ("Secret id", "Secret label", "Secret Author", "Secret line"))
    for output in read_outputs(full_fit, tmp_path, text=False):
        assert "Secret" not in output and "ballad" not in output
        assert "1807" in output and "zebra" in output
    for output in read_outputs(full_fit, tmp_path, text=False, keep_columns=["genre"]):
        assert "Secret" not in output and "ballad" in output


def test_outputs_of_a_no_text_fit_hold_no_free_text(make_small_fit, corpus, tmp_path):
    for output in read_outputs(make_small_fit(corpus=corpus, sweeps=8, texts=False), tmp_path):
        assert "Secret" not in output and "ballad" not in output and "1807" in output


def test_no_text_fit_of_release_0_1_is_redacted_without_the_flag(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "store/release-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    fit = tc.load(tmp_path / "no-text.h5")
    assert "private remark" in fit.corpus.metadata["note"][0]
    assert not any("private remark" in output for output in read_outputs(fit, tmp_path))
    assert "note" not in tc.tidy(fit)["documents"]
    assert all("private remark" in output for output in read_outputs(fit, tmp_path, keep_columns=["note"]))


def test_tied_words_are_listed_alphabetically(make_small_fit, corpus, tmp_path):
    fit = make_small_fit(tc.LDA(topics=1), corpus, sweeps=8)
    export, report = read_outputs(fit, tmp_path, text=False)
    for output in (export, report):
        positions = [re.search(rf"\b{word}\b", output).start() for word in sorted(fit.vocabulary)]
        assert positions == sorted(positions)
    assert fit.vocabulary != sorted(fit.vocabulary)


def test_kept_column_need_only_be_in_one_fit(full_fit, original, tmp_path):
    fits, path = [full_fit, original], tmp_path / "both.html"
    assert "ballad" in read_report_text(tc.write_report(fits, path, text=False, keep_columns=["genre"]))
    with pytest.raises(tc.InputError, match="gnere"):
        tc.write_report(fits, path, text=False, keep_columns=["gnere"])
    with pytest.raises(tc.InputError, match="true or false"):
        tc.write_report(fits, path, text="false")


@pytest.mark.parametrize(
    ("command", "output"), [("export", "fit-export/documents.csv"), ("report", "fit.html")]
)
def test_commands_take_no_text_and_keep_column(full_fit, cli, tmp_path, monkeypatch, command, output):
    monkeypatch.chdir(tmp_path)
    full_fit.save("fit.h5")
    cli(command, "fit.h5", "--no-text", "--keep-column=genre", *["--no-plots"] * (command == "export"))
    content = read_report_text(Path(output))
    assert "ballad" in content and "Secret" not in content
