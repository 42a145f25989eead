import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from report.named_corpus import fit_named_corpus
from sklearn.metrics import adjusted_rand_score

import topicchains as tc
from topicchains.report.metrics import compute_fit_metrics
from topicchains.report.studies import _plays, _schaefer, shakespeare, summary
from topicchains.report.studies._common import describe_comparison, describe_variants
from topicchains.report.tables import Table
from topicchains.report.traces import trace_figure

FIXED = {"alpha": 5, "gamma": 20, "smoothing": 0.1, "initial_topics": 5}
CHDP = tc.ClusteredHDP(**FIXED, tau=10, initial_clusters=3)
TITLES = ["Macbeth", "Hamlet", "Pericles"]  # the last is not in the published study


def make_corpus(labels, plays, length):
    """Documents that favour words of their own label."""
    rng = np.random.default_rng(length)
    codes = pd.factorize(np.array(labels))[0]
    texts = [[f"w{8 * code + word}" for word in rng.integers(length, size=length)] for code in codes]
    metadata = {"play": plays, "act": [str(d) for d in range(len(plays))]}
    return replace(tc.Corpus.from_tokens([*texts[:-1], []], labels=labels), metadata=metadata)


def make_speeches(title):
    n = 12 + 3 * TITLES.index(title)
    return make_corpus([f"scene {d % 3}" for d in range(n)], [title] * n, n)


ACTS = make_corpus(TITLES * 4, TITLES * 4, 11)


def save_fit(directory, name, corpus, model, **options):
    """Fit a corpus that is named by the start of `name`."""
    options = {"chains": 2, "sweeps": 40, "thin": 2} | options
    return fit_named_corpus(corpus, name.partition("-")[0], model, directory / f"{name}.h5", **options)


def read_table(output_directory, name):
    return pd.read_csv(output_directory / "tables" / f"{name}.csv")


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    directory, macbeth = tmp_path_factory.mktemp("fits"), make_speeches("Macbeth")
    plays = [save_fit(directory, title.lower(), make_speeches(title), CHDP) for title in TITLES]
    models = {"lda": tc.LDA(topics=4), "dp": tc.DPMixture(), "hdp": tc.HDP(), "chdp": CHDP}
    return {
        "plays": plays,
        "macbeth": [save_fit(directory, "macbeth-hdp", macbeth, tc.HDP(**FIXED)), plays[0]],
        "acts": [
            save_fit(directory, "acts", ACTS, CHDP),
            save_fit(directory, "acts-multi", ACTS, tc.MultilevelHDP()),
        ],
        "heldout": [
            save_fit(directory, f"acts-{name}", ACTS, model, heldout=0.2) for name, model in models.items()
        ],
    }


@pytest.fixture(scope="module")
def output_directory(groups, tmp_path_factory):
    directory = tmp_path_factory.mktemp("results")
    assert shakespeare.write(groups, directory) == [directory / "summary.md"]
    return directory


def test_page_links_every_numbered_table_and_figure(output_directory):
    page = (output_directory / "summary.md").read_text(encoding="utf-8")
    links = set(re.findall(r"\]\((.+?)\)", page))
    assert {f"tables/table_4_{n}.{kind}" for n in range(1, 6) for kind in ("csv", "md")} <= links
    assert {f"figures/figure_4_{n}.png" for n in range(1, 4)} <= links
    assert all((output_directory / link).is_file() for link in links)
    assert not re.search(r"\bnan\b", page)


def test_play_metrics_are_means_and_spreads_over_chains(output_directory, groups):
    metrics = pd.read_csv(output_directory / "play_metrics.csv", index_col="play")
    fit, row = tc.load(groups["plays"][0]), metrics.loc["Macbeth"]
    topics = fit.trace["n_topics"].mean(axis=1)
    aris = [adjusted_rand_score(fit.corpus.labels, draws[-1]) for draws in fit.draws("clusters")]
    assert list(metrics.index) == sorted(TITLES)
    assert (row["documents"], row["vocabulary"]) == (12, len(fit.vocabulary))
    assert [row["topics"], row["topics_sd"]] == pytest.approx([topics.mean(), topics.std(ddof=1)])
    assert row["ari"] == pytest.approx(np.mean(aris))
    assert list(read_table(output_directory, "table_4_3")["by_topics"]) == list(
        metrics["topics"].nlargest(3).index
    )


def test_published_values_are_joined_by_play(output_directory):
    published = read_table(output_directory, "table_4_4_published").set_index("play")["published_topics"]
    assert published.dropna().to_dict() == {"Hamlet": 78, "Macbeth": 74}


def test_published_table_gives_the_published_correlations():
    printed = [-34, 25, 14, 45, -17, 9, 48, -73, -98, 8, -7, -88, -44, -29, -23, 71, 7, 13, -5, 13, -17]
    assert list(100 * _plays.compute_correlations(_schaefer.PLAYS)["r"]) == pytest.approx(printed, abs=0.51)


def test_comparison_flags_methods_given_the_cluster_count(output_directory, groups):
    rows, best = (
        read_table(output_directory, "comparison_acts").set_index("method"),
        tc.load(groups["heldout"][0]).heldout,
    )
    told = rows["told_clusters"].dropna().astype(bool)
    assert set(told.index[told]) == {"LDA", "DP mixture", "HDP", "TF-IDF k-means", "KL k-means"}
    assert set(told.index[~told]) == {"Clustered HDP", "Every document alone", "One cluster"}
    assert rows["ari"].drop("Unigram").notna().all()
    assert rows.loc["LDA", "pooled_perplexity"] == pytest.approx(best.perplexity)
    assert rows.loc["Unigram", "heldout_perplexity"] == pytest.approx(best.unigram_perplexity)


def test_numbered_tables_exclude_learned_hyperparameters(output_directory):
    assert set(read_table(output_directory, "table_4_1")["model"]) == {"HDP", "Clustered HDP"}
    assert set(read_table(output_directory, "learned")["model"]) == {
        "LDA",
        "DP mixture",
        "HDP",
        "Multilevel HDP",
    }


def test_numbered_tables_show_sampled_topics(output_directory, groups, tmp_path):
    fit = tc.load(groups["acts"][0])
    chain, table = fit.chain(fit.representative), read_table(output_directory, "table_4_2")
    assert list(table["share"]) == pytest.approx(list(chain.topics()["share"][:16]))

    paths = [tmp_path / "acts.h5", tmp_path / "macbeth.h5"]
    for source, path in zip([groups["acts"][0], groups["macbeth"][0]], paths, strict=True):
        tc.pool_fits([source], n_topics=1).save(path)
    shakespeare.write({"fits": [*paths, groups["plays"][0]]}, tmp_path)
    for name in ("table_4_1", "table_4_2", "macbeth_log_perplexity"):
        pd.testing.assert_frame_equal(read_table(tmp_path, name), read_table(output_directory, name))


def test_one_play_one_chain_and_one_draw_still_give_a_page(tmp_path):
    path = save_fit(tmp_path, "macbeth", make_speeches("Macbeth"), CHDP, chains=1, sweeps=2, thin=1)
    for study in (shakespeare, summary):
        page = study.write({"plays": [path]}, tmp_path)[0].read_text(encoding="utf-8")
        assert "agree in 0 of 1 fit " in page
        assert not re.search(r"\bnan\b", page)
    assert pd.read_csv(tmp_path / "play_metrics.csv")["topics_sd"].isna().all()
    assert read_table(tmp_path, "table_4_5")["r"].isna().all()


def test_summary_compares_only_fits_of_one_split_and_names_what_varies(tmp_path, monkeypatch):
    monkeypatch.setattr(summary, "MAX_DETAILED_FITS", 0)
    unlabelled = replace(ACTS, labels=None)
    paths = [
        save_fit(tmp_path, f"texts-{k}-{seed}", unlabelled, tc.LDA(topics=k), heldout=0.2, heldout_seed=seed)
        for k, seed in [(2, 0), (3, 1), (4, 0)]
    ]
    summary.write({"grid": paths}, tmp_path)
    first, second = (read_table(tmp_path, f"fits_{n}_comparison") for n in (1, 2))
    assert list(first["hyperparameters"].dropna()) == ["learned, topics 2", "learned, topics 4"]
    assert list(second["method"]) == ["LDA", "Unigram"]
    assert "ari" not in first


def test_variants_name_seeds_passages_and_consensus_sizes(make_small_fit):
    first, second = (make_small_fit(tc.HDP(), ACTS, seed=seed, sweeps=10) for seed in (1, 2))
    passages = make_small_fit(tc.HDP(passage_tokens=10), ACTS, sweeps=10)
    for fits, expected in [
        (
            [first, tc.pool_fits([first, second])],
            ["learned, chains 2, seed 1", "learned, chains 4, seed 1, 2"],
        ),
        ([first, passages], ["learned", "learned, passage_tokens 10"]),
        (
            [tc.pool_fits([first], n_topics=count) for count in (1, 2)],
            ["learned, 1 consensus topic", "learned, 2 consensus topics"],
        ),
    ]:
        assert describe_variants(list(map(compute_fit_metrics, fits))) == expected


def test_comparison_description_matches_scores():
    def describe_scores(perplexity, ari):
        frame = pd.DataFrame(
            {"method": ["HDP", "Unigram", "One cluster"], "hyperparameters": ["fixed", "", ""]}
            | {"pooled_perplexity": [perplexity, 100, np.nan], "told_clusters": [True, None, False]}
            | {"ari": [ari, np.nan, 0], "pairwise_f1": 0.5}
        )
        return describe_comparison(Table("t", "", frame))

    good_result, poor_result = describe_scores(90, 0.8), describe_scores(110, 0.01)
    assert good_result[0].endswith("1 of 1.") and poor_result[0].endswith("0 of 1.")
    assert "HDP (fixed) has the highest mean ARI, 0.80" in good_result[1]
    assert "none finds the labels" in poor_result[1]
    assert len(good_result) == 2  # a trivial baseline is no contender


def test_traces_show_every_chain_and_leave_out_constants(groups):
    fit = tc.load(groups["heldout"][0])
    panels = {axes.get_title("left"): axes for axes in trace_figure(fit).axes}
    assert {"Log likelihood", "Alpha", "Smoothing", "Held-out perplexity"} <= set(panels)
    assert ("Topics" in panels) == (np.ptp(fit.full_trace["n_topics"]) > 0)
    drawn = [line.get_ydata() for line in panels["Log likelihood"].lines]
    assert np.array_equal(drawn, fit.full_trace["log_likelihood"])
