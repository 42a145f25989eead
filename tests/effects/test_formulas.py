"""Formulas are data: what they admit, and their errors."""

import pytest
from effects.simulation import relabel_fit

import topicchains as tc
from topicchains.analysis.formula import parse_formula
from topicchains.api.effects import validate_design


@pytest.mark.parametrize(
    "formula",
    [
        "party + open('marker', 'w')",
        "{open('marker', 'w')}",
        "I(open('marker', 'w'))",
        "bs(year, df=open('marker', 'w'))",
        "year.to_csv('marker')",
        "I(year).to_csv('marker')",
        "I(`year`('marker'))",
        "I(log(year)('marker'))",
        "I([x for x in year])",
        "I(lambda: year)",
        "I(year if party else year)",
        "I(year + 9**9**9)",
        "I(year + 'a' * 999999999)",
        "I(year := 1)",
        "Q('year')",
        "bs(year, knots=year)",
        "party + 'year'",
        "party | year",
        "party + .",
        "outcome ~ party",
        "party +",
        "party year",
        "party - year",
        "`party",
        "1",
        "",
        " * ".join("abcdefghijklmnop"),
        "(" * 400 + "year" + ")" * 399,
        None,
    ],
    ids=lambda formula: f"{formula!s:.40}",
)
def test_anything_but_columns_literals_and_transforms_is_refused(speeches, formula, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tc.InputError, match="formula"):
        parse_formula(formula)
    with pytest.raises(tc.InputError, match="formula"):
        tc.estimate_effects(speeches, formula)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("~ log(`vote %`)", ["log(vote %)"]),
        ("0 + party", ["party[Tory]", "party[Whig]"]),
        ("poly(year, 2)", ["poly(year, 2)[1]", "poly(year, 2)[2]"]),
        ("I(year >= 1980)", ["I(year >= 1980)"]),
        ("I(region == 'west')", ["I(region == 'west')"]),
        ("I((year - 1950) / 10)", ["I((year - 1950) / 10)"]),
        ("sqrt(year):party", ["sqrt(year):party[Tory]", "sqrt(year):party[Whig]"]),
        ("C(treated) + scale(year)", ["C(treated)[T.1]", "scale(year)"]),
    ],
)
def test_permitted_formulas(speeches, formula, terms):
    effects = tc.estimate_effects(speeches, formula)
    assert [term for term in effects.table["term"].unique() if term != "Intercept"] == terms
    for column in effects.variables:
        assert effects.predict(column)["estimate"].notna().all()
    assert "in percentage points" in str(effects)


@pytest.mark.parametrize(
    "name", ["open('marker', 'w')", "class", "log", "df", "_column1_", "a:b", "年", "value"]
)
def test_column_names_and_values_are_not_evaluated(speeches, frame, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = frame["party"].replace("Whig", "{open('marker', 'w')}")
    fit = relabel_fit(speeches, {name: values})
    effects = tc.estimate_effects(fit, f"C(`{name}`) + bs(year, df=3)")
    expected = tc.estimate_effects(speeches, "party + bs(year, df=3)")
    assert effects.table["term"][5] == f"C({name})[T.{{open('marker', 'w')}}]"
    assert effects.contrast(name)["low"].to_numpy() == pytest.approx(expected.contrast("party")["low"])
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("formula", "cluster_by", "message"),
    [
        ("prty", None, "no column 'prty'.*the columns are .*'party'"),
        ("party", "nobody", "no column 'nobody'"),
        ("party + speaker", None, r"'speaker\[T.*\]' is collinear with .*'party'"),
        ("year + bs(year, df=4)", None, "is collinear with 'year'"),
        ("party + country", None, "column 'country' is constant: every document has 'UK'"),
        ("I(year > 3000)", None, r"term 'I\(year > 3000\)' is constant"),
        ("log(treated)", None, "infinite or undefined"),
        ("bs(party, df=3)", None, "needs numbers or ISO dates, but column 'party' has text such as 'Tory'"),
        ("bs(year, df=1)", None, "cannot evaluate the formula"),
        ("bs(year, df=99999999)", None, "past 200 coefficients"),
        ("speaker:C(year)", None, "past 200 coefficients"),
        ("C(party, Treatment('Green'))", None, "Green"),
        ("C(id)", None, "120 coefficients for 120 documents"),
        ("blank", None, "no document can be used: 120 with no value of 'blank'"),
        ("year", "party", "too few clusters.*'party' has 2 values"),
    ],
)
def test_invalid_designs_are_refused_with_or_without_a_fit(speeches, formula, cluster_by, message):
    fit = relabel_fit(speeches, {"country": ["UK"] * 120, "blank": [""] * 120})
    with pytest.raises(tc.InputError, match=message):
        tc.estimate_effects(fit, formula, cluster_by)
    with pytest.raises(tc.InputError, match=message):
        validate_design(fit.corpus, formula, cluster_by)


def test_a_covariate_that_is_the_cluster_is_refused(speeches):
    with pytest.raises(tc.InputError, match="too few clusters"):
        tc.estimate_effects(speeches, "speaker", "speaker")
