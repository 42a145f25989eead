import ir_measures
import numpy as np
import pandas as pd
import pytest
from authors.papers import make_papers
from click.testing import CliRunner
from scipy.stats import zscore

import topicchains as tc
from topicchains.analysis.retrieval import BM25, ChainIndex, Queries, score_documents
from topicchains.analysis.retrieval_scores import (
    RECALL_LEVELS,
    bootstrap_means,
    compute_interval,
    score_rankings,
)
from topicchains.cli import main
from topicchains.corpus.queries import add_author_words

PAPERS = make_papers()
PAPERS[0] |= {"title": "=1+1 \x1b[2J parser"}
PAPERS[1] |= {"authors": []}
PAPERS[2] |= {"abstract": ""}
VENUES = {paper["id"]: paper["venue"] for paper in PAPERS}
CORPUS = tc.Corpus.read(pd.DataFrame(PAPERS))


def make_search_fit(model, corpus=CORPUS):
    return tc.fit(corpus, model, chains=2, sweeps=100, cores=1, progress=False)


@pytest.fixture(scope="module")
def fit():
    return make_search_fit(tc.HDPAuthor())


def get_venues(results):
    return {VENUES[paper] for paper in results["document"]}


@pytest.mark.parametrize("model", [tc.HDPAuthor(), tc.HDPAuthor(mixture=2), tc.AuthorTopic(topics=6)])
def test_scores_match_equation_12_on_dense_matrices(model):
    fit, query_authors = make_search_fit(model).chain(0), ["ACL Regular0", "ICML Regular1"]
    words = [CORPUS.vocabulary.index(word) for word in ("parser", "parser", "game")]
    by_words = zscore(np.log(fit.doc_topic @ fit.topic_word[:, words]).sum(axis=1))
    proportions = pd.DataFrame(fit.author_topic, CORPUS.author_names)
    query, document_means = (
        proportions.loc[query_authors].mean(),
        [proportions.loc[paper["authors"]].mean() for paper in PAPERS],
    )
    cosines = [query @ mean / np.linalg.norm(query) / np.linalg.norm(mean) for mean in document_means]
    by_authors = np.nan_to_num(zscore(cosines, nan_policy="omit"))

    texts = ["Parser, parser game!", "parser parser game", ""]
    queries = Queries.from_texts(CORPUS, texts, [[*query_authors, "Nobody"], ["Nobody"], query_authors])
    scores = score_documents([ChainIndex(CORPUS, fit.estimate)], queries, omega=0.3)
    np.testing.assert_allclose(scores, [0.3 * by_words + 0.7 * by_authors, by_words, by_authors], atol=1e-5)


def test_words_and_authors_find_their_area(fit):
    assert get_venues(fit.search("translation grammar")) == {"ACL"}
    assert get_venues(fit.search(authors="ijcai  regular2")) == {"IJCAI"}
    assert get_venues(fit.search("translation", "ICML Regular0", omega=0.9)) == {"ACL"}
    assert get_venues(fit.search("translation", "ICML Regular0", omega=0.1)) == {"ICML"}
    assert len(fit.search("method", n=1000).dropna()) == len(PAPERS)


def test_an_unknown_author_or_word_is_named_and_left_out(fit, caplog):
    results = fit.search("bandit quokka", ["ACL Reglar0"])
    pd.testing.assert_frame_equal(results, fit.search("bandit"))
    assert "did you mean 'ACL Regular0'" in caplog.text
    assert "lacks 'quokka'" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"authors": "zzd"}, "no author 'zzd'; did you mean 'Only zzd"),
        ({"words": "quokka"}, "lacks 'quokka'"),
        ({"words": "the"}, "stop word"),
        ({"words": ["bandit"]}, "one string"),
        ({"words": "bandit", "omega": float("nan")}, "omega"),
        ({"words": "bandit", "n": 0}, "n must"),
    ],
)
def test_invalid_queries_are_refused(fit, arguments, cause):
    with pytest.raises(tc.InputError, match=cause):
        fit.search(**arguments)


def test_a_model_without_authors_takes_them_only_as_words():
    with pytest.raises(tc.InputError, match="has no authors"):
        make_search_fit(tc.HDP()).search("bandit", "ACL Regular0")
    assert get_venues(make_search_fit(tc.HDP(), add_author_words(CORPUS)).search("", "ACL Regular0")) == {
        "ACL"
    }


def test_bm25_finds_exactly_the_papers_with_a_word_or_name():
    author_word_corpus = add_author_words(CORPUS)
    scores = BM25(author_word_corpus).score_documents(
        Queries.from_texts(author_word_corpus, ["zzf", "", ""], [[], ["ACL Regular3"], []])
    )
    assert list(np.flatnonzero(scores[0])) == [5]
    assert list(scores[1] > 0) == ["ACL Regular3" in paper["authors"] for paper in PAPERS]
    assert not scores[2].any()


def test_command_escapes_text_and_keeps_a_users_file(fit, tmp_path):
    fit.save(tmp_path / "fit.h5")

    def search(*arguments):
        return CliRunner().invoke(main, ["search", str(tmp_path / "fit.h5"), *arguments], color=True)

    result = search("kernel", "margin", "--author", "ICML Regular0", "--top", "60")
    assert (
        fit.search("kernel margin", "ICML Regular0")["document"][1]
        == result.output.splitlines()[1].split()[2]
    )
    assert "[2J" in result.output
    assert "\x1b" not in result.output
    assert search("kernel", "--top", "60", "--out", str(tmp_path / "found.csv")).exit_code == 0
    assert pd.read_csv(tmp_path / "found.csv", index_col="document")["title"]["p0"].startswith("'=")
    (tmp_path / "mine.csv").write_text("mine")
    assert search("kernel", "--out", str(tmp_path / "mine.csv")).exit_code == 1
    assert (tmp_path / "mine.csv").read_text() == "mine"


def test_precision_agrees_with_trec_eval():
    rng = np.random.default_rng(0)
    relevant = np.array([rng.permutation(80) < count for count in (1, 10, 20, 40, 80)])
    scores = rng.normal(relevant).astype(np.float32)
    averages, curves = score_rankings(scores, relevant)

    def to_nested_dict(rows):
        return {str(q): {str(d): value for d, value in enumerate(row)} for q, row in enumerate(rows.tolist())}

    measures = [ir_measures.AP, *(ir_measures.IPrec @ recall for recall in RECALL_LEVELS.round(1).tolist())]
    expected = np.full((len(scores), len(measures)), np.nan)
    for each in ir_measures.iter_calc(measures, to_nested_dict(relevant.astype(int)), to_nested_dict(scores)):
        expected[int(each.query_id), measures.index(each.measure)] = each.value
    np.testing.assert_allclose(np.column_stack([averages, curves]), expected)


def test_ties_are_not_broken_by_input_order():
    averages, _ = score_rankings(np.zeros((1, 900)), np.arange(900)[None] < 300)
    assert averages[0] == pytest.approx(1 / 3, abs=0.05)


def test_bootstrap_resamples_queries_and_chains_and_pairs_methods():
    by_query = np.random.default_rng(0).normal(size=(1, 400))
    assert np.ptp(compute_interval(bootstrap_means(by_query))) == pytest.approx(2 * 1.96 / 20, rel=0.15)
    assert np.ptp(compute_interval(bootstrap_means(by_query + np.array([[0], [1]])))) > 1
    np.testing.assert_allclose(bootstrap_means(by_query + 1, 1) - bootstrap_means(by_query, 2), 1)
