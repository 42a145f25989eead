"""Merged topics, and how names and merges follow their topics."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from fit_fixtures import THEMES, get_theme, get_themes_by_name
from hypothesis import given, settings
from hypothesis import strategies as st
from sampling.harness import read_decoded_text

import topicchains as tc
from topicchains.analysis.merging import TopicEditor
from topicchains.store.annotations import TopicEdits

NAMES = {0: "Fruit", 1: "Pets", 2: "Sea"}


@pytest.fixture(scope="module")
def second_seed(make_small_fit):
    return make_small_fit(seed=2)


@pytest.fixture
def other(second_seed, fit):
    second_seed.save("other.h5")
    return tc.load("other.h5")


def read_outputs(fit):
    return {
        "words": fit.word_counts.toarray(),
        "documents": fit.doc_topic.T,
        "prior": fit.topic_set.prior,
        "draw": next(fit.iter_count_draws()).toarray().T,
        "share": fit.topics()["share"].to_numpy(),
    }


def test_merge_sums_every_output_and_undo_restores_it(fit):
    fit.name_topics(NAMES)
    before, table, inference = read_outputs(fit), fit.topics(), fit.infer(["ships"])
    assert fit.merge_topics([2, 0]) == 0
    fit.save("fit.h5")
    for merged in (fit, tc.load("fit.h5"), pickle.loads(pickle.dumps(fit)), fit.redact()):
        assert merged.topic_names == {0: "Fruit + Sea", 1: "Pets"} and merged.topic_groups == [[0, 2], [1]]
        assert merged.topic_word.shape[0] == merged.infer(["dogs"]).doc_topic.shape[1] == 2
    for name, values in read_outputs(fit).items():
        np.testing.assert_allclose(values, [before[name][0] + before[name][2], before[name][1]], atol=1e-9)
    assert inference.doc_topic.argmax() == 2 and "ships" in str(inference) and "Pets" not in str(inference)
    assert fit.unmerge_topic(0) == [0, 2]
    assert fit.topics().equals(table) and not fit.unmatched_names


def test_merge_command(fit, cli):
    cli("name", "fit.h5", "1=Pets")
    assert "Topics in fit.h5: 2" in cli("merge", "fit.h5", "1", "2")
    cli("name", "fit.h5", "1=Not fruit")
    expected = Path("fit.h5").read_bytes()
    cli("merge", "fit.h5", "0", "0", fails="at least two different topics")
    cli("merge", "fit.h5", "0", "2", fails="no topic 2")
    cli("merge", "fit.h5", "0", "--undo", fails="not a merge")
    assert Path("fit.h5").read_bytes() == expected
    assert "'Not fruit'" in cli("merge", "fit.h5", "1", "--undo")
    assert tc.load("fit.h5").topic_names == {1: "Pets"} and "'Not fruit'" in cli("name", "fit.h5")
    cli("name", "fit.h5", "--clear-unmatched")
    assert tc.load("fit.h5").unmatched_names == {}


def test_view_of_one_chain_cannot_be_merged(fit):
    with pytest.raises(tc.InputError, match=r"not `chain\(n\)`"):
        fit.chain(0).merge_topics([0, 1])


def test_save_requires_force_to_overwrite_a_merge_stored_after_loading(fit, cli):
    cli("merge", "fit.h5", "0", "1")
    with pytest.raises(tc.InputError, match="merge of topics 0 1"):
        fit.save("fit.h5")


def test_merge_in_a_redacted_copy_leaves_the_original(fit):
    redacted = fit.redact()
    redacted.redact().merge_topics([0, 1])
    assert redacted.n_topics == 3


@settings(max_examples=100, deadline=None, derandomize=True)
@given(data=st.data())
def test_no_sequence_of_merges_loses_a_name(data):
    part_names = {0: "a + b", 1: "x" * 200, 2: "b", 4: "e"}
    names, edits, typed_names = dict(part_names), TopicEdits(), []
    for step in range(data.draw(st.integers(1, 6))):
        editor = TopicEditor(names, edits, 6)
        if editor.merges and data.draw(st.booleans()):
            editor.undo_merge(data.draw(st.sampled_from(list(editor.merges))))
        else:
            merged = editor.merge_topics(data.draw(st.sets(st.integers(0, 5), min_size=2, max_size=3)))
            if not editor.merges[merged] and data.draw(st.booleans()):
                editor.merges[merged] = name = f"typed {step} " + "y" * 90
                typed_names.append(name)
        names, edits = editor.to_stored()
    editor = TopicEditor(names, edits, 6)
    for group in list(editor.merges):
        editor.undo_merge(group)
    names, edits = editor.to_stored()
    assert names == part_names and bool(edits.unmatched_names) == bool(typed_names)
    assert all(any(name in kept for kept in edits.unmatched_names) for name in typed_names)


@pytest.mark.parametrize("merge_name", ["Fruit + Sea", "Not pets"])
def test_merge_and_its_names_survive_an_extension(fit, make_small_fit, merge_name):
    fit.name_topics(NAMES)
    fit.name_topics({fit.merge_topics([0, 2]): merge_name})
    fit.save("fit.h5")
    extended = make_small_fit(out="fit.h5", sweeps=120, chains=3)
    assert (extended.topic_names, extended.unmatched_names) == ({0: merge_name, 1: "Pets"}, {})
    extended.unmerge_topic(0)
    assert get_themes_by_name(extended) == {name: name.lower() for name in NAMES.values()}


@pytest.mark.parametrize("order", [1, -1])
def test_pooling_keeps_the_names_of_one_fit_and_the_merges_of_another(fit, other, order):
    fit.name_topics(NAMES)
    other.merge_topics(topic for topic in range(3) if get_theme(other, topic) != "fruit")
    pooled = tc.pool_fits([fit, other][::order])
    fit.copy_names_from(other)
    for result in (pooled, fit):
        assert (result.topic_names, result.unmatched_names) == ({0: "Fruit", 1: "Pets + Sea"}, {})


def test_conflicting_name_is_kept_and_listed(fit, other, cli):
    cli("name", "fit.h5", "0=Fruit")
    cli("name", "other.h5", "0=Orchard")
    assert "'Orchard'" in cli("pool", "fit.h5", "other.h5", "--out", "pooled.h5")
    pooled = tc.load("pooled.h5")
    assert pooled.topic_names == {0: "Fruit"}
    assert set(THEMES["fruit"].split()) <= set(pooled.unmatched_names["Orchard"].split())
    pooled.name_topics({0: "Orchard"})
    assert not pooled.unmatched_names


def test_unmatched_name_returns_with_its_topic(fit):
    fit.name_topics(NAMES)
    coarse = tc.pool_fits([fit], 1)
    assert {*coarse.topic_names.values(), *coarse.unmatched_names} == set(NAMES.values())
    assert {"Pets", "Sea"} <= coarse.unmatched_names.keys()
    restored = tc.pool_fits([coarse], 3)
    assert get_themes_by_name(restored).items() >= {("Pets", "pets"), ("Sea", "sea")}


def test_forced_fit_of_another_corpus_keeps_names_but_no_removed_word(fit, make_small_fit, texts, caplog):
    fit.name_topics(NAMES)
    fit.merge_topics([1, 2])
    fit.save("fit.h5")
    corpus = tc.Corpus.read(texts[:28][::-1], stem=True)
    refit = make_small_fit(tc.LDA(2, alpha=0.1, smoothing=0.05), corpus, out="fit.h5", force=True)
    assert get_themes_by_name(refit) == {"Fruit": "fruit", "Pets": "pets"}
    assert list(refit.unmatched_names) == ["Sea"] and "Only 1 of the 2 merged topics" in caplog.text
    assert "ships" not in read_decoded_text("fit.h5")
