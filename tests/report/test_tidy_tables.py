"""The export's consensus columns, intervals, wide tables, group shares and typed metadata."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import topicchains as tc
from topicchains.analysis.words import compute_exclusivity, rank_distinctive_words
from topicchains.api import tidy
from topicchains.report import tidy_tables

RELEASED_TOPIC_COLUMNS = ["topic", "name", "tokens", "share", "chains", "stability", "coherence", "words"]
CONSENSUS_COLUMNS = ["share_low", "share_high", "reproducibility", "background", "merged_with"]


@pytest.fixture(scope="module")
def corpus(texts):
    """Documents of unequal lengths. The last is empty, and alone in its party."""
    shortened = [" ".join(text.split()[: 3 + index % 5 * 4]) for index, text in enumerate(texts)]
    columns = {
        "text": [*shortened, ""],
        "id": [f"{number:03}" for number in range(37)],
        "title": [f"Speech {number}" for number in range(37)],
        "authors": ["Ada; Bo", "Cy"] * 18 + [""],
        "party": ["left", "right", "=centre", ""] * 9 + ["none"],
        "year": ["1999", "2001", ""] * 12 + ["2001"],
        "date": ["1599-12-31", "2001-02-03"] * 18 + [""],
        "sent": ["2001-02-03T10:30"] * 37,
        "code": ["007", "12"] * 18 + ["3"],
        "share": ["-0.0000000001", "2.5"] * 18 + [""],
    }
    return tc.Corpus.read(pd.DataFrame(columns))


@pytest.fixture(scope="module")
def speeches(make_small_fit, corpus):
    return make_small_fit(corpus=corpus)


def test_topics_table_shows_the_consensus_or_one_chain(fit):
    fit.name_topics({1: "Pets"})
    tc.export(fit, "consensus", plots=False)
    tc.export(fit.chain(1), "chain", plots=False)
    topics = pd.read_csv("consensus/topics.csv").fillna({"merged_with": ""})
    assert list(topics)[:8] == RELEASED_TOPIC_COLUMNS and topics["name"][1] == "Pets"
    expected = fit.topics().reset_index()[CONSENSUS_COLUMNS]
    pd.testing.assert_frame_equal(topics[CONSENSUS_COLUMNS], expected, check_dtype=False)
    assert "consensus of all chains" in " ".join(Path("consensus/about.md").read_text().split())
    assert "chain 1's" in " ".join(Path("chain/about.md").read_text().split())
    assert not set(CONSENSUS_COLUMNS) & set(pd.read_csv("chain/topics.csv"))
    assert not Path("chain/subtopics.csv").exists()


def test_tables_follow_merged_topics(fit):
    fit.name_topics({1: "Not fruit"})
    fit.merge_topics([1, 2])
    tables = tc.tidy(fit, intervals=True)
    subtopics = tables["subtopics"]
    pd.testing.assert_frame_equal(subtopics.drop(columns="name"), fit.subtopics())
    assert set(subtopics["name"]) == {"Not fruit"} and "dogs" in subtopics["words"][0]
    assert list(tables["document_topic_matrix"]) == ["document", "topic_0", "topic_1"]


def test_intervals_are_added_on_request(make_small_fit, corpus, cli, tmp_path):
    fit = make_small_fit(tc.AuthorTopic(topics=3, alpha=0.1, smoothing=0.05), corpus)
    fit.save(tmp_path / "fit.h5")
    assert "low" not in tc.tidy(fit)["document_topics"]
    cli("export", str(tmp_path / "fit.h5"), "--intervals", "--no-plots", "-o", str(tmp_path / "out"))
    for unit, names, bounds in [
        ("document", fit.corpus.ids, fit.doc_topic_interval()),
        ("author", fit.corpus.author_names, fit.author_topic_interval()),
    ]:
        table = pd.read_csv(tmp_path / f"out/{unit}_topics.csv", dtype={unit: str})
        rows = pd.Index(names).get_indexer(table[unit])
        assert np.allclose(table[["low", "high"]].T, [bound[rows, table["topic"]] for bound in bounds])
        assert table["share"].between(table["low"], table["high"]).all()


def test_wide_tables_equal_the_arrays_up_to_a_limit(speeches, tmp_path, monkeypatch):
    tc.export(speeches, tmp_path, plots=False)
    proportions, tokens = (
        pd.read_csv(tmp_path / f"document_topic_{name}.csv", dtype={"document": str}).set_index("document")
        for name in ("matrix", "tokens")
    )
    assert list(proportions.index) == list(speeches.corpus.ids)
    assert np.allclose(proportions, speeches.doc_topic)
    assert np.allclose(tokens.sum(axis=1), np.diff(speeches.corpus.offsets))
    assert np.allclose(tokens.sum() / tokens.sum().sum(), speeches.topics()["share"])

    monkeypatch.setattr(tidy_tables, "MAX_DENSE_CELLS", 100)
    notes = tc.export(speeches, tmp_path, plots=False)
    assert "left out" in notes[tmp_path / "document_topics.csv"]
    assert not (tmp_path / "document_topic_matrix.csv").exists()
    with pytest.raises(tc.InputError, match="37 rows of 3 topics"):
        tc.tidy(speeches, intervals=True)


@pytest.mark.parametrize("column", ["party", "year", "date", "code"])
def test_group_shares_follow_from_the_documents_tokens(speeches, column, monkeypatch):
    monkeypatch.setattr(tidy, "_BATCH_CELLS", 3)
    tables = tc.tidy(speeches)
    groups = tables["group_topics"].query("column == @column")
    is_counted = tables["documents"][column].notna()
    keys = np.array(speeches.corpus.metadata[column])[is_counted]
    tokens = tables["document_topic_tokens"].drop(columns="document")[is_counted]
    sums = tokens.groupby(keys).sum()
    expected = {
        "share": sums.div(sums.sum(axis=1), axis=0),
        "mean_proportion": pd.DataFrame(speeches.doc_topic[is_counted]).groupby(keys).mean(),
    }
    for name, values in expected.items():
        actual = groups.pivot(index="value", columns="topic", values=name)
        assert list(actual.index) == list(values.index) and np.allclose(actual, values, equal_nan=True)
    assert (expected["share"] - expected["mean_proportion"].to_numpy()).abs().max().max() > 0.01
    assert not {"title", "sent"} & set(tables["group_topics"]["column"])


def test_effects_estimate_the_exported_mean_proportion(speeches):
    predicted = tc.estimate_effects(speeches, "code", correct_shrinkage=False).predict("code")
    groups = tc.tidy(speeches)["group_topics"].query("column == 'code'")
    rows = groups.merge(predicted, on=["value", "topic"])
    assert len(rows) == len(groups) and np.allclose(rows["estimate"], rows["mean_proportion"])


def test_metadata_is_typed(speeches, tmp_path):
    documents = tc.tidy(speeches)["documents"]
    assert documents["year"].dtype == "Int64" and documents["year"][:3].tolist() == [1999, 2001, pd.NA]
    assert documents["date"][0] == pd.Timestamp("1599-12-31")
    assert documents["code"][0] == "007" and documents["document"][7] == "007"
    assert documents.loc[36, ["date", "share"]].isna().all() and pd.isna(documents["party"][3])

    tc.export(speeches, tmp_path, plots=False)
    cells = pd.read_csv(tmp_path / "documents.csv", dtype=str, keep_default_na=False)
    assert cells["year"][:3].tolist() == ["1999", "2001", ""]
    assert cells.loc[0, ["date", "code", "share"]].tolist() == ["1599-12-31", "007", "-1e-10"]
    types = pd.read_csv(tmp_path / "document_columns.csv", index_col="column")["type"]
    assert list(types.index) == list(cells)
    expected = {"document": "text", "code": "text", "year": "integer", "share": "number", "date": "date"}
    assert types[[*expected, "sent"]].to_dict() == expected | {"sent": "datetime"}


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_documented_r_code_loads_the_export(speeches, tmp_path):
    tc.export(speeches, tmp_path / "fit-export", plots=False)
    page = (Path(__file__).parents[2] / "docs/using-a-fit.md").read_text(encoding="utf-8")
    [code] = re.findall(r"```\w+\n(read_export <- .*?)```", page, re.DOTALL)
    assertions = f"""stopifnot(
        identical(data$document[8], "007"), identical(data$code[1], "007"), is.na(data$party[4]),
        identical(data$year[1:3], c(1999, 2001, NA)), identical(data$date[1], as.Date("1599-12-31")),
        abs(data$topic_0[1] - {speeches.doc_topic[0, 0]}) < 1e-7, is.logical(topics$background)
    )"""
    (tmp_path / "load.R").write_text(code + assertions)
    result = subprocess.run(["Rscript", "load.R"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0 and "Warning" not in result.stderr, result.stderr


def test_distinctive_words_and_exclusivity_discount_shared_words():
    counts = csr_array(np.array([[10, 6, 0.1, 0], [90, 0, 0.9, 9.1], [0, 0, 0, 0]]))
    rankings = rank_distinctive_words(counts, 10, np.arange(4))
    assert [words.tolist() for words in rankings] == [[1, 0], [0, 3, 2], []]
    scores = compute_exclusivity(counts, [np.array([0, 1]), np.array([3]), np.array([], int)])
    assert scores == pytest.approx([(10 / 16.1 / (10 / 16.1 + 0.9) + 1) / 2, 1, np.nan], nan_ok=True)


def test_export_lists_the_fits_distinctive_words(make_small_fit, texts):
    corpus = tc.Corpus.read([f"{text} {'news ' * 8}" for text in texts])
    fit = make_small_fit(corpus=corpus)
    tables = tc.tidy(fit, words=10)
    for topic, rows in tables["distinctive_words"].groupby("topic"):
        assert list(rows["word"]) == fit.distinctive_words(topic)
        assert tables["topics"]["distinctive_words"][topic] == ", ".join(rows["word"])
    first_words = [tables[name].query("rank == 1")["word"] for name in ("topic_words", "distinctive_words")]
    assert (first_words[0] == "news").sum() > (first_words[1] == "news").sum()
