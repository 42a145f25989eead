import numpy as np
import pandas as pd
import pytest

import topicchains as tc
from topicchains.api import tidy


@pytest.fixture(scope="module")
def corpus(texts, labels):
    titles = [f"On {label}\x1b[2J" for label in labels]
    columns = {"text": [*texts, ""], "id": [f"{number:03}" for number in range(37)], "title": [*titles, ""]}
    return tc.Corpus.read(pd.DataFrame(columns))


@pytest.fixture(scope="module")
def titled(make_small_fit, corpus):
    return make_small_fit(corpus=corpus)


def test_similarity_is_the_bhattacharyya_coefficient(titled, monkeypatch):
    monkeypatch.setattr(tidy, "_BATCH_CELLS", 15)
    results = titled.similar_documents("030", 100)
    rows = results["document"].astype(int)
    assert sorted(rows) == [row for row in range(36) if row != 30]  # without itself and the empty document
    assert set(rows[:7]) == set(range(28, 36)) - {30} and set(results["shared_topic"][:7]) == {2}
    roots = np.sqrt(titled.doc_topic)
    assert np.allclose(results["similarity"], 1 - ((roots[rows] - roots[30]) ** 2).sum(axis=1) / 2)
    assert results["similarity"].is_monotonic_decreasing


def test_invalid_queries_are_rejected(titled, make_small_fit, corpus):
    for document, count, message in [
        ("7", 1, "'007', '017', '027'"),
        ("on SEA", 1, "'028'"),
        ("absent", 1, "the ids are '000'"),
        ("036", 1, "has no tokens"),
        ("000", 0, "at least 1"),
    ]:
        with pytest.raises(tc.InputError, match=message):
            titled.similar_documents(document, count)
    with pytest.raises(tc.InputError, match="same topic proportions"):
        make_small_fit(tc.DPMixture(), corpus, sweeps=8).similar_documents("000")


def test_similar_command_prints_and_writes_the_rows(titled, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    titled.save("fit.h5")
    cli("name", "fit.h5", "2=Sailing")
    printed = cli("similar", "fit.h5", "030", "--top=3", "-o", "similar.csv")
    assert printed.count("2 Sailing") == printed.count("On sea") == 3 and "\x1b" not in printed
    rows = pd.read_csv("similar.csv", dtype={"document": str})
    assert list(rows["document"]) == list(titled.similar_documents("030", 3)["document"])
    cli("similar", "fit.h5", "absent", fails="no document with id 'absent'")
    cli("similar", "fit.h5", "030", "-o", "fit.h5", "--force", fails="is an input")
