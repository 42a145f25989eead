from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from authors.papers import make_papers, write_arnetminer, write_json
from click.testing import CliRunner
from scipy.io import savemat
from study.small_study import TOPICCHAINS, run_command, run_steps

import topicchains as tc
from topicchains.cli import main
from topicchains.corpus.documents import Documents, make_default_ids
from topicchains.corpus.queries import split_off_queries
from topicchains.report import markdown
from topicchains.report.studies import nips, speakers
from topicchains.store.corpus_file import load_corpus, load_queries
from topicchains.study.config import Study
from topicchains.study.files import find_study, read_yaml
from topicchains.study.planning import make_plan

PAPERS = make_papers()
SHORT = {"chains": 2, "sweeps": 60, "warmup": 30, "thin": 5}


def read_table(output_directory, name):
    return pd.read_csv(output_directory / "tables" / f"{name}.csv")


def write_small_dblp_study(directory):
    """The shipped study, cut down. With no frequency limit, a query's own word would show in the fit."""
    settings = read_yaml(find_study("dblp")) | {"sampling": SHORT}
    for corpus in settings["corpora"].values():
        corpus.update(queries=12, min_documents=1)
    settings["fits"]["perplexity"]["mixture"] = 1
    directory.mkdir(exist_ok=True)
    (directory / "dblp.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return directory / "dblp.yaml"


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dblp")
    excluded = [PAPERS[0] | {"id": "elsewhere", "venue": "VLDB"}, PAPERS[0] | {"id": "bare", "abstract": ""}]
    write_arnetminer(directory / "dump.txt", PAPERS + excluded)
    run_command(
        *TOPICCHAINS,
        "study",
        write_small_dblp_study(directory / "yaml"),
        "--data",
        "dump.txt",
        "--out",
        "out",
        cwd=directory,
    )
    return directory / "out"


@pytest.mark.parametrize(
    ("name", "source_name"), [("nips", "Topic Modeling Toolbox"), ("dblp", "aminer.org")]
)
@pytest.mark.parametrize("command", ["study", "submit"])
def test_missing_data_error_names_the_source(tmp_path, command, name, source_name):
    result = CliRunner().invoke(main, [command, name, "--out", str(tmp_path / "out")])
    assert result.exit_code == 1
    assert source_name in result.output and "--data" in result.output and result.output.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_data_is_refused_by_a_study_that_would_ignore_it(tmp_path):
    assert len(make_plan(Study.read([find_study("speakers")]), tmp_path).fits) == 3
    with pytest.raises(tc.InputError, match="takes no data"):
        make_plan(Study.read([find_study("speakers")], {"data": tmp_path}), tmp_path)


def test_query_papers_never_enter_a_fit(output_directory):
    for prepared in (output_directory / "corpora").glob("*.h5"):
        queries = load_queries(prepared)
        assert sorted([*queries.ids, *load_corpus(prepared).ids]) == sorted(paper["id"] for paper in PAPERS)
    query_papers = [paper for paper in PAPERS if paper["id"] in queries.ids]
    unique_words = [paper["abstract"].split()[-1] for paper in query_papers]
    assert len(unique_words) == 12 and len(list(output_directory.glob("fits/*.h5"))) == 5
    for path in output_directory.glob("fits/*.h5"):
        corpus = tc.load(path).corpus
        assert set(corpus.ids).isdisjoint(queries.ids)
        seen = " ".join([*corpus.vocabulary, *corpus.author_names, *corpus.texts]).split()
        assert set(unique_words).isdisjoint(seen)
        assert sum(word.startswith("zz") for word in set(seen)) == 48


def test_duplicate_of_query_is_not_fitted():
    texts = [paper["abstract"] for paper in PAPERS]
    rest, queries = split_off_queries(Documents(make_default_ids(120), texts * 2), 10)
    assert len(queries.ids) == 10
    assert sorted(rest.texts) == sorted(text for text in texts * 2 if text not in queries.texts)


def test_every_method_beats_a_random_order_in_every_form(output_directory):
    scores = read_table(output_directory, "retrieval").pivot(index="method", columns="query", values="map")
    assert set(scores.index) == {
        *("BM25", "HDP", "Author-Topic (K = 200)", "HDPauthor 1", "HDPauthor 2", "Random order")
    }
    assert scores.shape[1] == 4
    assert (scores.drop("Random order") > 0.8).all(axis=None)
    assert (scores.loc["Random order"] < 0.5).all()
    assert len(read_table(output_directory, "figure_3")) == 6 * 4 * 11
    assert {"figure_2.png", "figure_3.png"} <= {
        path.name for path in (output_directory / "figures").iterdir()
    }


def test_only_stand_in_outputs_are_marked(output_directory, tmp_path, monkeypatch):
    texts = [
        output_directory / "summary.md",
        output_directory / "chains.csv",
        *output_directory.glob("*.html"),
        *(output_directory / "tables").iterdir(),
    ]
    assert not any("stand-in" in path.read_text() for path in texts)

    data = write_json(tmp_path / "papers.jsonl", PAPERS)
    plan = make_plan(Study.read([write_small_dblp_study(tmp_path)], {"data": data}), tmp_path / "out")
    titles = []
    monkeypatch.setattr(markdown, "save_figure", lambda figure, path: titles.append(figure.get_suptitle()))
    run_steps(plan)
    assert all(
        "stand-in" in (plan.directory / path.relative_to(output_directory)).read_text() for path in texts
    )
    assert len(titles) == 2 and all("stand-in" in title for title in titles)


def test_nips_tables_from_mat_files(tmp_path):
    words = ["word", "speech", "recognition", "image", "visual", "pixel"]
    names = ["Bengio_Y", "Koch_C", "Once_A"]
    rng = np.random.default_rng(0)
    author_indices = np.array([0] * 6 + [1] * 6 + [2])
    variables = {
        "WS": 1 + np.repeat(3 * (author_indices % 2), 40) + rng.integers(3, size=13 * 40),
        "DS": 1 + np.repeat(np.arange(13), 40),
        "WO": np.array(words, object),
        "AN": np.array(names, object),
        "AD": np.eye(3)[author_indices].T,
    }
    (tmp_path / "data").mkdir()
    savemat(tmp_path / "data/nips.mat", variables)
    plan = make_plan(Study.read([find_study("nips")], {"data": tmp_path / "data"}), tmp_path / "out")
    corpus, paths = tc.Corpus.read(**plan.corpora["nips"].options), []
    for fit in plan.fits.values():
        paths.append(tmp_path / f"{fit.name}.h5")
        tc.fit(corpus, fit.model, **SHORT, heldout=fit.options.heldout, cores=1, out=paths[-1])

    assert "12 papers by 2 authors" in nips.write({"models": paths}, tmp_path)[0].read_text()
    matched = read_table(tmp_path, "table_1_published")
    speech = matched.iloc[matched.index[matched["source"] == "Paper"][-1] + 1]
    assert speech["authors"].startswith("Bengio_Y") and speech["words"].split(", ")[0] in words[:3]
    perplexities = read_table(tmp_path, "perplexity")
    assert len(perplexities) == 6 and perplexities["method"].iloc[-1] == "Unigram"

    pooled_paths = [path.with_suffix(".pooled.h5") for path in paths]
    for path, pooled_path in zip(paths, pooled_paths, strict=True):
        tc.pool_fits([path], n_topics=1).save(pooled_path)
    nips.write({"models": pooled_paths}, tmp_path / "pooled")
    for name in ("table_1", "table_1_published", "table_2", "perplexity"):  # these use the chains' own topics
        pd.testing.assert_frame_equal(read_table(tmp_path / "pooled", name), read_table(tmp_path, name))


def test_speaker_scores_match_known_values():
    scenes, cast = [["a"] * 4, ["a"] * 10, ["a"], []], [["X", "Y"], ["X", "Y", "Z"], ["X"], ["Y", "Z"]]
    spoken = np.array([3, 1, 1, 1, 8, 1, 0, 0.0])
    truth = speakers.TrueShares(replace(tc.Corpus.from_tokens(scenes, cast), author_tokens=spoken))
    equal = truth.baselines[speakers.EQUAL]
    np.testing.assert_allclose(truth.compute_errors(equal), [0.25, 0.8 - 1 / 3])
    np.testing.assert_allclose(truth.baselines[speakers.BY_SCENES], [1 / 2, 1 / 2, 3 / 8, 3 / 8, 2 / 8])
    assert truth.score_main_speaker(equal) == pytest.approx((1 / 2 + 1 / 3) / 2)
    assert truth.score_main_speaker(truth.shares) == 1


def test_speaker_shares_are_recovered_from_distinct_vocabularies(tmp_path):
    rng = np.random.default_rng(0)
    cast = [rng.choice(list("WXYZ"), 2, replace=False).tolist() for _ in range(40)]
    spoken = rng.multinomial(80, rng.dirichlet([1, 1], 40))
    scenes = [
        [f"{name}{word}" for name, count in zip(*scene, strict=True) for word in rng.integers(8, size=count)]
        for scene in zip(cast, spoken, strict=True)
    ]
    corpus = replace(tc.Corpus.from_tokens(scenes, cast), author_tokens=spoken.ravel().astype(float))
    tc.fit(
        corpus,
        tc.HDPAuthor(mixture=2),
        chains=2,
        sweeps=400,
        cores=1,
        out=tmp_path / "scenes.h5",
    )
    speakers.write({"models": [tmp_path / "scenes.h5"]}, tmp_path)
    scores = read_table(tmp_path, "speakers").set_index("method")
    assert scores["pooled"]["HDPauthor 2"] < scores["pooled"]["Equal shares"] / 2
    assert scores["gain_low"]["HDPauthor 2"] > 0
