from pathlib import Path

import pandas as pd
import pytest
from fit_fixtures import get_themes_by_name

import topicchains as tc
from topicchains.store.fit_file import acquire_fit_lock


def test_names_are_saved_and_shown_everywhere(fit):
    fit.name_topics({0: " Fruit\n& <veg> ", 1: "Pets"})
    fit.topic_names[2] = "海"
    fit.name_topics({1: ""})
    fit.save("fit.h5")
    reloaded = tc.load("fit.h5")
    assert reloaded.topic_names == {0: "Fruit & <veg>", 2: "海"}
    assert reloaded.chain(0).topic_names == reloaded.chain(1).topic_names == {}
    assert (reloaded.doc_topic == fit.doc_topic).all()
    inference = reloaded.infer(["apples"])
    for output in (reloaded, inference, reloaded.topics()["name"], inference.table()):
        assert "Fruit & <veg>" in str(output)
    for html in (reloaded._repr_html_(), inference._repr_html_()):
        assert "Fruit &amp; &lt;veg&gt;" in html and "<veg>" not in html
    for table_name, table in tc.tidy(reloaded).items():
        if table_name == "subtopics":  # a topic need not have any
            assert list(table["name"]) == [reloaded.topic_names.get(topic, "") for topic in table["topic"]]
        elif "topic" in table:
            assert set(table.loc[table["topic"] == 2, "name"]) == {"海"}


@pytest.mark.parametrize("names", [{3: "x"}, {-1: "x"}, {"0": "x"}, {0: 5}, {0: "x" * 201}, ["x"]])
def test_invalid_names_change_nothing(fit, names):
    with pytest.raises(tc.InputError):
        fit.name_topics(names)
    assert fit.topic_names == {}


def test_names_follow_their_topics_when_the_file_is_replaced(fit, make_small_fit, original, cli):
    cli("name", "fit.h5", "0=Fruit", "2=Sea")
    with pytest.raises(tc.InputError, match="names that this fit lacks"):
        original.save("fit.h5")
    for options in [
        *({}, {"texts": False}, {"sweeps": 120}, {"sweeps": 120, "chains": 3}),
        *({"force": True}, {"seed": 2, "force": True}, {"model": tc.HDP(smoothing=0.5), "force": True}),
    ]:
        refit = make_small_fit(out="fit.h5", **options)
        assert get_themes_by_name(refit) == {"Fruit": "fruit", "Sea": "sea"} and not refit.unmatched_names


def test_names_are_imported_from_an_edited_export(fit, cli):
    Path("fit.h5").chmod(0o600)
    cli("name", "fit.h5", "1==SUM(A1)", "2=Sea")
    assert Path("fit.h5").stat().st_mode & 0o777 == 0o600
    cli("export", "fit.h5", "--no-plots")
    topics = pd.read_csv("fit-export/topics.csv")
    assert topics["name"][1] == "'=SUM(A1)"
    topics.loc[0, "name"] = "Früchte"
    topics.to_csv("names.csv", sep=";", index=False, encoding="utf-8-sig")
    cli("name", "fit.h5", "--from", "names.csv", "2=")
    assert tc.load("fit.h5").topic_names == {0: "Früchte", 1: "=SUM(A1)"}
    assert "Früchte" in cli("name", "fit.h5")

    original_bytes = Path("fit.h5").read_bytes()
    topics.assign(topic=[1, 0, 2]).to_csv("other.csv", index=False)
    cli("name", "fit.h5", "--from", "other.csv", fails="not this fit's")
    cli("name", "fit.h5", "--from", "fit-export/traces.csv", fails="columns topic and name")
    cli("name", "fit.h5", "0=Fine", "9=Not", fails="no topic 9")
    cli("name", "fit.h5", "0=Film", "awards", fails="NUMBER=NAME")
    assert Path("fit.h5").read_bytes() == original_bytes


def test_save_requires_force_to_overwrite_a_name_stored_after_loading(fit, cli):
    for name in ("Fruit", "", "Food"):
        fit.name_topics({0: name})
        fit.chain(0).save("fit.h5")
    assert "Topic 0 was named 'Food'" in cli("name", "fit.h5", "0=Orchard")
    with pytest.raises(tc.InputError, match=r"names that this fit lacks \('Orchard'"):
        fit.save("fit.h5")
    assert tc.load("fit.h5").topic_names == {0: "Orchard"}
    fit.save("fit.h5", force=True)
    assert tc.load("fit.h5").topic_names == {0: "Food"}


def test_names_are_not_saved_to_a_file_that_a_run_will_replace(fit):
    fit.name_topics({0: "Fruit"})
    with acquire_fit_lock(Path("fit.h5")), pytest.raises(tc.LockTimeoutError):
        fit.save("fit.h5")


@pytest.mark.parametrize("words", ["pear apple fig", "pear fig apple"], ids=["spelling", "vocabulary"])
def test_imported_table_may_list_tied_words_in_either_order(
    words, make_small_fit, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    make_small_fit(tc.LDA(1), tc.Corpus.from_tokens([["fig", "apple", "pear", "pear"]])).save("fit.h5")
    Path("names.csv").write_text(f"topic,name,words\n0,Fruit,{words}\n")
    cli("name", "fit.h5", "--from", "names.csv")
    assert tc.load("fit.h5").topic_names == {0: "Fruit"}
