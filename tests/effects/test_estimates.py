"""`estimate_effects` on fits: agreement with statsmodels, predictions, missing values and clusters."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from effects.simulation import fit_passages, fit_quickly, relabel_fit, replace_metadata
from statsmodels.stats.multitest import multipletests

import topicchains as tc


def fit_statsmodels(fit, frame, formula, topic, cluster_by=None):
    model = smf.ols(f"outcome ~ {formula}", frame.assign(outcome=fit.doc_topic[frame.index, topic]))
    if cluster_by is None:
        return model.fit(cov_type="HC1")
    return model.fit(cov_type="cluster", cov_kwds={"groups": pd.factorize(frame[cluster_by])[0]})


@pytest.fixture(scope="module")
def passages():
    return fit_passages(12, is_balanced=False)


@pytest.mark.parametrize("cluster_by", [None, "speaker"])
@pytest.mark.parametrize("formula", ["party", "party + bs(year, df=5)", "region * center(year)"])
def test_one_draw_equals_statsmodels(speeches, frame, formula, cluster_by):
    table = tc.estimate_effects(speeches.chain(0), formula, cluster_by).table
    for topic, rows in table.groupby("topic"):
        expected = fit_statsmodels(speeches.chain(0), frame, formula, topic, cluster_by)
        assert rows["estimate"].to_numpy() == pytest.approx(expected.params.to_numpy())
        assert rows["std_error"].to_numpy() == pytest.approx(expected.bse.to_numpy())
    for _, rows in table.groupby("term"):
        assert rows["q_value"].to_numpy() == pytest.approx(multipletests(rows["p_value"], method="fdr_bh")[1])


def test_uncorrected_estimates_are_least_squares_on_doc_topic(speeches, frame):
    plain = tc.estimate_effects(speeches, "party", "speaker", correct_shrinkage=False).table
    corrected = tc.estimate_effects(speeches, "party", "speaker").table
    expected = [fit_statsmodels(speeches, frame, "party", topic, "speaker") for topic in range(5)]
    assert list(plain["term"]) == ["Intercept"] * 5 + ["party[T.Whig]"] * 5
    assert plain["estimate"][5:].to_numpy() == pytest.approx([each.params.iloc[1] for each in expected])
    assert (plain["std_error"][5:] >= [each.bse.iloc[1] - 1e-12 for each in expected]).all()
    assert corrected["uncorrected_estimate"].to_numpy() == pytest.approx(plain["estimate"].to_numpy())
    assert corrected.groupby("term")["estimate"].sum().to_numpy() == pytest.approx([1, 0])


def test_predictions_average_over_the_other_covariates(speeches, frame):
    formula = "party * year + region"
    effects = tc.estimate_effects(speeches, formula, "speaker", correct_shrinkage=False)
    model = fit_statsmodels(speeches, frame, formula, 0)
    for column in ("party", "year"):
        rows = effects.predict(column).query("topic == 0")
        expected = [model.predict(frame.assign(**{column: value})).mean() for value in rows["value"]]
        assert rows["estimate"].to_numpy() == pytest.approx(expected)
    rows = effects.predict("year", by="party").query("topic == 0 and group == 'Whig'")
    assert rows["value"].min() >= frame.query("party == 'Whig'")["year"].min() > frame["year"].min()
    assert rows["estimate"].iloc[0] == pytest.approx(
        model.predict(frame.assign(party="Whig", year=rows["value"].iloc[0])).mean()
    )


def test_contrasts_and_tests_agree_with_the_coefficients(speeches):
    effects = tc.estimate_effects(speeches, "C(party, Treatment('Whig')) + year", "speaker")
    party, slope = (effects.table[start : start + 5].reset_index() for start in (5, 10))
    columns = ["estimate", "std_error", "low", "high", "q_value"]
    assert effects.contrast("party")[["value", "reference"]].iloc[0].tolist() == ["Tory", "Whig"]
    assert effects.contrast("party")[columns].to_numpy() == pytest.approx(party[columns].to_numpy())
    assert effects.contrast("year", [1960, 1970])["high"].to_numpy() == pytest.approx(10 * slope["high"])
    assert effects.contrast("year")["p_value"].to_numpy() == pytest.approx(slope["p_value"])
    assert effects.tests["p_value"].to_numpy() == pytest.approx(effects.table["p_value"][5:])
    for column, values in [("year", [1960, 3000]), ("party", ["Whig", "Green"]), ("year", ["soon"])]:
        with pytest.raises(tc.InputError, match="values must be"):
            effects.contrast(column, values)


def test_dates_are_measured_in_years(speeches):
    by_date, by_year = (tc.estimate_effects(speeches, column) for column in ("date", "year"))
    assert by_date.variables == {"date": "date"}
    assert by_date.table["estimate"][5:].to_numpy() == pytest.approx(by_year.table["estimate"][5:], abs=1e-6)
    assert by_date.predict("date", ["1980-02-29"])["value"][0] == pd.Timestamp("1980-02-29")


def test_a_merged_topic_has_the_sum_of_its_parts_effects(speeches, frame, tmp_path):
    speeches.save(tmp_path / "fit.h5")
    merged = relabel_fit(tc.load(tmp_path / "fit.h5"), frame)
    merged.merge_topics([0, 1])
    parts, whole = (tc.estimate_effects(fit, "party").contrast("party") for fit in (speeches, merged))
    assert whole["estimate"].tolist() == pytest.approx([parts["estimate"][:2].sum(), *parts["estimate"][2:]])


def test_missing_values_are_counted_and_omitted(speeches, frame):
    gaps = frame.astype(object)
    gaps.loc[:2, "year"], gaps.loc[2:5, "party"], gaps.loc[6, "speaker"] = "n.d.", "", "NA"
    effects = tc.estimate_effects(relabel_fit(speeches.chain(0), gaps), "party + year", "speaker")
    expected = fit_statsmodels(speeches.chain(0), frame[7:], "party + year", 0, "speaker")
    assert effects.table.query("topic == 0")["std_error"].to_numpy() == pytest.approx(expected.bse.to_numpy())
    assert effects.notes[0] == (
        "Omitted 7 of 120 documents: 4 with no value of 'party'; 3 with no value of 'year'; "
        "1 with no value of 'speaker'."
    )


@pytest.mark.parametrize(
    "model", [tc.LDA(topics=6), tc.ClusteredHDP(), tc.AuthorTopic(topics=3)], ids=lambda model: model.name
)
def test_models_with_empty_documents_and_topics(texts, labels, model):
    documents = [text.split()[1:] for text in texts] + [[]]
    corpus = tc.Corpus.from_tokens(documents, [[label] for label in [*labels, "sea"]], [*labels, "sea"])
    fit = fit_quickly(corpus, model, sweeps=100)
    effects = tc.estimate_effects(fit, "label")
    assert effects.notes == ["Omitted 1 of 37 documents: 1 with no tokens."]
    pets = effects.predict("label").query("value == 'pets'")["estimate"].to_numpy()
    assert pets @ fit.topic_word[:, fit.vocabulary.index("dogs")] == pytest.approx(0.25, abs=0.06)
    assert "label: each value minus fruit" in str(effects)


def test_passages_are_clustered_by_source_also_without_text(passages):
    sources = np.array(passages.corpus.metadata["source"], int)
    labeled = relabel_fit(passages, {"half": sources % 2})
    effects = tc.estimate_effects(labeled, "half")
    assert (effects.cluster_by, effects.n_clusters) == ("source", 12)
    metadata = dict(labeled.corpus.metadata) | {"source": [f"speech {number}" for number in sources]}
    redacted = fit_quickly(replace(labeled.corpus, metadata=metadata), passages.model, sweeps=100).redact()
    assert "source" not in redacted.corpus.metadata
    without_text = tc.estimate_effects(redacted, "half")
    assert without_text.n_clusters == 12
    assert without_text.table["std_error"].to_numpy() == pytest.approx(effects.table["std_error"], rel=0.01)
    with pytest.raises(tc.InputError, match=r"no column 'party' \(a --no-text fit"):
        tc.estimate_effects(redacted, "party")
    with pytest.raises(tc.InputError, match="divides the passages of one source"):
        tc.estimate_effects(labeled, "half", cluster_by="passage")
    assert tc.estimate_effects(labeled, "half", cluster_by="id").n_clusters == len(sources)


def test_a_note_names_the_level_at_which_a_covariate_varies(speeches):
    assert "'party' never varies within a value of" in tc.estimate_effects(speeches, "party").notes[0]
    assert tc.estimate_effects(speeches, "party", "speaker").notes == []
    assert tc.estimate_effects(speeches, "region").notes == []


def test_a_level_with_one_document_has_no_interval(speeches, frame):
    fit = relabel_fit(speeches, {"region": ["zenith", *frame["region"][1:]]})
    effects = tc.estimate_effects(fit, "region")
    assert set(effects.table["term"][effects.table["low"].isna()]) == {"region[T.zenith]"}
    assert effects.notes == ["Too few clusters inform 'region[T.zenith]' to give an interval."]


def test_memory_is_linear_in_documents():
    """A matrix over pairs of these documents or of their clusters would take 80 or 20 GB."""
    count, rng = 100_000, np.random.default_rng(0)
    corpus = tc.Corpus.from_tokens(np.array(list("abcdef"))[rng.integers(6, size=(count, 2))].tolist())
    corpus = replace_metadata(
        corpus, {"year": rng.integers(1900, 2000, count), "pair": np.arange(count) // 2}
    )
    fit = fit_quickly(corpus, tc.LDA(topics=2), sweeps=4)
    for cluster_by in (None, "pair"):
        assert (tc.estimate_effects(fit, "bs(year, df=4)", cluster_by).tests["df_term"] == 4).all()
