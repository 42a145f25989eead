import pandas as pd
import pytest

import topicchains as tc
from topicchains.report.metrics import compute_fit_metrics


@pytest.fixture(scope="module")
def fits(make_small_fit, texts, original):
    return {
        "one topic": make_small_fit(tc.LDA(topics=1, alpha=0.1, smoothing=0.05), heldout=0.2),
        "three": make_small_fit(heldout=0.2),
        "other split": make_small_fit(heldout=0.2, heldout_seed=1),
        "other words": make_small_fit(corpus=tc.Corpus.read(texts, max_words=8), heldout=0.2),
        "<whole>": original,
    }


def test_only_fits_of_one_split_are_ranked_together(fits):
    comparison = tc.compare(fits)
    rows = comparison.frame.set_index("fit").loc[list(fits)]
    assert rows["set"].tolist() == [1, 1, 2, 3, 4]
    assert rows["rank"].fillna(0).tolist() == [2, 1, 1, 1, 0]
    score = fits["three"].heldout
    assert rows.loc["three", "heldout_perplexity"] == pytest.approx(score.chain_perplexities.mean())
    assert comparison.tables[0].frame["pooled_perplexity"].iloc[-1] == score.unigram_perplexity
    assert "4 sets" in comparison.remarks[0] and "three predicts best" in comparison.remarks[1]
    assert "&lt;whole&gt;" in comparison._repr_html_()


def test_compare_warns_when_chain_ranges_overlap(fits):
    assert "in doubt" in tc.compare([fits["three"], fits["three"]]).remarks[0]
    assert "in doubt" not in tc.compare([fits["three"], fits["one topic"]]).remarks[0]


def test_compare_command_writes_csv_and_protects_inputs(fit, fits, cli):
    fits["three"].save("three.h5")
    assert "Set 2: 1 fit scored" in cli("compare", "fit.h5", "three.h5", "--quick", "-o", "rows.csv")
    assert pd.read_csv("rows.csv")["set"].tolist() == [1, 2, 2]
    cli("compare", "fit.h5", "three.h5", "-o", "three.h5", "--force", fails="is an input")
    cli("compare", "fit.h5", "rows.csv", fails="rows.csv")


def test_consensus_scores_are_those_of_the_fits_topics(original):
    comparison = tc.compare({"pooled": original, "chain": original.chain(0)})
    rows, topics = comparison.frame.set_index("fit"), original.topics()
    expected = {
        "consensus_topics": 3,
        "consensus_npmi": topics["coherence"].mean(),
        "consensus_diversity": original.diversity,
        "consensus_exclusivity": tc.tidy(original)["topics"]["exclusivity"].mean(),
        "reproducibility": topics["share"] @ topics["reproducibility"],
        "reproducible_share": 1,
    }
    assert rows.loc["pooled", list(expected)].to_dict() == pytest.approx(expected)
    assert rows.loc["chain", list(expected)].isna().all()
    assert "Exclusivity" in str(comparison) and "Exclusivity" not in str(tc.compare(original.chain(0)))


def test_chain_scores_do_not_depend_on_the_consensus(original, make_small_fit):
    rows = tc.compare([original, tc.pool_fits([original], n_topics=2)]).frame
    assert rows["consensus_topics"].tolist() == [3, 2]
    assert (rows[["topics", "npmi", "diversity", "stable_share"]].nunique() == 1).all()
    metrics = compute_fit_metrics(tc.pool_fits([original, make_small_fit(seed=5)]), topic_scores=False)
    assert metrics.seeds == [1, 5] and metrics.settings["seed"] == "1, 5" and len(metrics.chains) == 4
