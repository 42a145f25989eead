import resource
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from report.html.page_data import read_report_text

import topicchains as tc
from topicchains.api import tidy


def test_unfiltered_tables_equal_fit_arrays(fit, monkeypatch):
    monkeypatch.setattr(tidy, "_BATCH_CELLS", 15)
    tables = tc.tidy(fit, words=0, min_share=0)
    shares = tables["document_topics"].pivot(index="document", columns="topic", values="share")
    assert np.array_equal(shares.loc[fit.corpus.ids], fit.doc_topic)
    assert np.array_equal(tables["documents"]["main_topic"], fit.doc_topic.argmax(axis=1))
    words = tables["topic_words"]
    columns = [fit.vocabulary.index(stem) for stem in words["stem"]]
    assert np.allclose(words["probability"], fit.topic_word[words["topic"], columns])
    assert words["tokens"].sum() == pytest.approx(fit.corpus.n_tokens)
    kept = tables["traces"].query("not warmup and chain == 1")
    assert np.array_equal(kept["log_likelihood"], fit.trace["log_likelihood"][1])


def test_export_states_thresholds_and_rejects_huge_tables(fit, cli, monkeypatch):
    printed = " ".join(cli("export", "fit.h5", "--words=2", "--min-share=0.5").split())
    about = " ".join(Path("fit-export/about.md").read_text().split())
    assert all(cut in text for cut in ("2 most frequent", "0.5 or more") for text in (printed, about))
    assert len(pd.read_csv("fit-export/topic_words.csv")) == 6
    assert len(pd.read_csv("fit-export/document_topics.csv")) == 36
    assert Path("fit-export/traces.png").read_bytes().startswith(b"\x89PNG")
    monkeypatch.setattr(tidy, "MAX_ROWS", 100)
    cli("export", "fit.h5", "--min-share=0", "-o", "all", fails="over 100 rows")
    assert not Path("all").exists()


@pytest.fixture(scope="module")
def papers(texts):
    frame = pd.DataFrame({"text": [*texts, ""], "authors": ["@Ada; Bo", "Cy"] * 18 + [""], "tokens": "=cmd"})
    return tc.Corpus.read(frame)


def test_authors_metadata_and_empty_documents(fit, make_small_fit, papers):
    authored = make_small_fit(tc.AuthorTopic(topics=3, alpha=0.1, smoothing=0.05), papers)
    tc.export(authored, "out", min_share=0, plots=False)
    documents, authors = pd.read_csv("out/documents.csv"), pd.read_csv("out/author_topics.csv")
    assert documents["tokens"].tolist() == [20] * 36 + [0] and set(documents["tokens_2"]) == {"'=cmd"}
    shares = authors.pivot(index="author", columns="topic", values="share")
    assert np.allclose(shares.loc[["'@Ada", "Bo", "Cy"]], authored.author_topic) and len(shares) == 3
    tc.export(fit, "out", plots=False)
    assert not Path("out/author_topics.csv").exists()  # its topic numbers were another fit's


def test_edited_or_unlisted_file_aborts_export(fit, cli):
    def run_export(*flags, **expected):
        cli("export", "fit.h5", "--no-plots", "-o", "out", *flags, **expected)

    run_export()
    run_export("--words=1")
    Path("out/notes.txt").write_text("mine")
    with Path("out/traces.csv").open("a") as file:
        file.write("my row")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    run_export(fails="traces.csv has been edited")
    assert before == {path: path.read_bytes() for path in Path("out").iterdir()}
    run_export("--force")
    assert Path("out/notes.txt").read_text() == "mine"

    Path("documents.csv").write_text("text\nmy corpus")
    cli("export", "fit.h5", "-o", ".", fails="was not written by export")
    cli("export", "fit.h5", "-o", "fit.h5", "--force", fails="not a directory")
    fit.save("topics.csv")
    cli("export", "topics.csv", "-o", ".", "--force", fails="is an input")


@pytest.mark.parametrize(
    ("arguments", "name"),
    [(["export"], "fit-export/topics.csv"), (["report"], "fit.html"), (["compare", "-o", "c.csv"], "c.csv")],
)
def test_failed_write_names_the_output_file(fit, cli, arguments, name):
    cli(*arguments, "fit.h5")  # imports every module before the limit is set
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        cli(*arguments, "fit.h5", fails=f"cannot write {name}: File too large")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_topics_without_tokens_are_exported_and_reported(make_small_fit, tmp_path):
    fit = make_small_fit(tc.LDA(topics=40, alpha=0.001, smoothing=1))
    assert fit.n_topics == 40 and fit.topic_sizes[-1] == 0
    tc.export(fit, tmp_path, plots=False)
    table = pd.read_csv(tmp_path / "topics.csv", float_precision="round_trip")
    assert table["tokens"].tolist() == fit.topic_sizes.tolist()
    assert read_report_text(tc.write_report(fit, tmp_path / "fit.html")).count('"probable":') == 40
    assert tc.compare(fit).frame["npmi"].notna().all()
