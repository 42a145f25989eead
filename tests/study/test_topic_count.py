"""A study over `topics` recommends a number of topics."""

import numpy as np
import pandas as pd
import pytest
from study.small_study import LDA, plan_study, run_steps

from topicchains.report.studies.topic_count import SCORE_COLUMNS, plot_scores, recommend_topic_count
from topicchains.study.results import write_result

TRUE_TOPIC_COUNT = 6


def write_simulated_corpus(path, seed):
    rng = np.random.default_rng(seed)
    topics = rng.dirichlet(np.full(200, 0.05), TRUE_TOPIC_COUNT)
    words = np.array([f"w{index}" for index in range(200)])
    mixtures = rng.dirichlet(np.full(TRUE_TOPIC_COUNT, 0.2), 150) @ topics
    path.write_text("\n".join(["text", *(" ".join(rng.choice(words, 80, p=row)) for row in mixtures)]))


def run_grid(directory, block, **sections):
    plan = run_steps(plan_study(directory, fits={"main": block}, **sections), results=False)
    write_result(plan, "topic_count")
    return pd.read_csv(plan.directory / "tables/topic_count.csv"), plan.directory


def test_true_topic_count_of_a_simulated_corpus_is_recommended(tmp_path):
    write_simulated_corpus(tmp_path / "texts.csv", seed=0)
    table, directory = run_grid(
        tmp_path,
        {"model": "lda", "topics": [3, 5, 6, 8, 12], "seed": [1, 2], "heldout": 0.2},
        corpora={"texts": {"source": "texts.csv", "tokenizer": "whitespace"}},
        sampling={"chains": 2, "sweeps": 200},
    )
    assert list(table["topics"][table["recommended"]]) == [TRUE_TOPIC_COUNT]
    assert list(table["chains"]) == [4] * 5 and table[list(SCORE_COLUMNS)].notna().all(axis=None)
    assert f"Use {TRUE_TOPIC_COUNT} topics" in (directory / "topic_count.md").read_text()
    assert {path.suffix for path in directory.glob("figures/*")} == {".pdf", ".svg", ".png", ".csv"}
    pd.testing.assert_frame_equal(pd.read_csv(directory / "figures/topic_count.csv"), table)


def test_each_vocabulary_has_its_own_axes_and_recommendation(tmp_path):
    block = LDA | {"topics": [2, 3], "max_words": [None, 6], "alpha": [0.5, 1], "heldout": 0.2}
    table, _ = run_grid(tmp_path, block)
    assert table.groupby("set")["corpus"].unique().map(list).tolist() == [
        ["texts, 20% held out"],
        ["texts_max_words_6, 20% held out"],
    ]
    assert list(table.groupby(["set", "model"])["recommended"].sum()) == [1] * 4
    for number, subfigure in enumerate(plot_scores(table).subfigs, start=1):
        plotted = {value for line in subfigure.axes[0].lines for value in line.get_ydata()}
        assert plotted == set(table["heldout_perplexity"][table["set"] == number])


def test_result_is_planned_only_if_topics_vary(tmp_path):
    assert "topic_count" in plan_study(tmp_path, fits={"a": LDA, "b": LDA | {"topics": 4}}).results
    assert "topic_count" not in plan_study(tmp_path, fits={"a": LDA | {"alpha": [1, 2]}}).results


@pytest.mark.parametrize(
    ("perplexity", "reproducibility", "expected", "phrases"),
    [
        ([900, 800, 850], [1, 1, 1], 20, ["are reproducible"]),
        ([900, 800, 700], [1, 1, 1], 40, ["edge of the grid", "add 80", "highest at K = 20"]),
        ([900, 800, 799], [1, 1, 1], 20, ["edge of the grid", "levelled off"]),
        ([700, 800, 900], [1, 1, 1], 10, ["lower edge of the grid", "add 5"]),
        ([900, 800, 700], [1, 1, 0.8], 20, ["K = 40 scores better", "edge of the grid"]),
        ([900, 800, 850], [0.8, 0.7, 0.6], 20, ["No K has reproducible topics"]),
        ([900, 800, 850], [np.nan] * 3, 20, ["One chain"]),
        ([np.nan] * 3, [1, 1, 1], 20, ["Provisionally", "add heldout: 0.2"]),
    ],
)
def test_recommendation_gives_its_reason_and_limits(perplexity, reproducibility, expected, phrases):
    columns = perplexity, [0.1, 0.2, 0.1], [0.8, 0.75, 0.5], reproducibility
    topic_count, sentences = recommend_topic_count(
        pd.DataFrame(dict(zip(SCORE_COLUMNS, columns, strict=True)), [10, 20, 40])
    )
    text = " ".join(sentences)
    assert topic_count == expected and all(phrase in text for phrase in phrases)
    assert ("edge" in text) == any("edge" in phrase for phrase in phrases)
