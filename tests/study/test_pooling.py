"""A study pools each configuration over its seeds, and names and merges follow their topics."""

import random

import numpy as np
import pandas as pd
import pytest
from report.html.page_data import read_report_text
from study.small_study import LDA, invoke_cli, plan_study, read_chain_rows, run_steps

import topicchains as tc
from topicchains.study.notices import get_notices
from topicchains.study.resources import estimate_cost
from topicchains.study.results import is_study_finished, write_result

THEMES = {
    "river": "river boat fish bridge mill reed",
    "crown": "crown sword castle horse duke throne",
    "wheat": "wheat barley plough harvest barn field",
    "comet": "comet planet orbit star moon sky",
}


@pytest.fixture
def run(tmp_path):
    """Return a function that runs a study of `THEMES` with changes to its one block, and returns the plan."""
    rng, themes = random.Random(0), [words.split() for words in THEMES.values()]
    rows = [" ".join(rng.choices(themes[index % 4], k=30)) for index in range(40)]
    (tmp_path / "texts.csv").write_text("\n".join(["text", *rows]))

    def run_block(**changes):
        plan = run_steps(plan_study(tmp_path, fits={"main": LDA | {"topics": 4} | changes}), results=False)
        write_result(plan, "report")
        return plan

    return run_block


def write_shelves(directory):
    rng, themes = random.Random(0), [words.split() for words in THEMES.values()]
    rows = [
        f"{' '.join(rng.choices(themes[n % 3], k=20))},{'upper' if n % 2 else 'lower'}" for n in range(30)
    ]
    (directory / "texts.csv").write_text("\n".join(["text,shelf", *rows]))


def get_shown_path(plan):
    [path] = plan.shown_paths
    return plan.directory / path


def get_member_path(plan, index=0):
    return plan.directory / plan.groups["main"][index]


def find_topic(path, theme):
    fit = tc.load(path)
    return int(fit.word_counts[:, [fit.vocabulary.index(theme)]].toarray().argmax())


def name_themes(path, **names):
    invoke_cli("name", path, *(f"{find_topic(path, theme)}={name}" for theme, name in names.items()))


def read_names(path):
    names = tc.load(path).topic_names
    return {theme: names[topic] for theme in THEMES if (topic := find_topic(path, theme)) in names}


def test_tables_have_a_row_per_configuration_and_a_function_gets_each_seed(tmp_path):
    (tmp_path / "listing.py").write_text(
        "def write(groups, out, pooled_groups):\n"
        "    (out / 'counts.txt').write_text(f\"{len(groups['main'])} {len(pooled_groups['main'])}\")\n"
    )
    fits = {"main": LDA | {"seed": [1, 2, 3], "alpha": [0.5, 1]}}
    plan = run_steps(plan_study(tmp_path, fits=fits, results={"summary": None, "listing:write": None}))
    assert (plan.directory / "counts.txt").read_text() == "6 2"
    assert [row["seed"] for row in read_chain_rows(plan.directory)] == list("112233" * 2)
    assert list(pd.read_csv(plan.directory / "tables/fits_agreement.csv")["chains"]) == [6, 6]

    pool = next(iter(plan.pools.values()))
    members = [tc.load(plan.directory / path) for path in plan.get_member_paths(pool)]
    pooled = tc.load(plan.directory / pool.path)
    np.testing.assert_array_equal(pooled.topic_word, tc.pool_fits(members).topic_word)
    assert pooled.corpus.texts

    def get_score(fit):
        return fit.topics().eval("share * reproducibility").sum()

    growth = pd.read_csv(plan.directory / "tables/fits_pooling.csv").iloc[0]
    assert (growth["chains_per_seed"], growth["chains"]) == (2, 6)
    assert growth["seed_reproducibility"] == pytest.approx(np.mean(list(map(get_score, members))))
    assert growth["reproducibility"] == pytest.approx(get_score(pooled))
    assert is_study_finished(plan)


def test_only_fits_that_differ_in_seed_alone_are_pooled(tmp_path):
    def list_pool_sizes(**fits):
        return [len(pool.fit_names) for pool in plan_study(tmp_path, fits=fits).pools.values()]

    assert list_pool_sizes(a=LDA | {"chains": [2, 3], "sweeps": [40, 60], "heldout": [0, 0.2]}) == []
    assert list_pool_sizes(a=LDA | {"seed": [1, 2], "heldout": 0.2, "heldout_seed": [0, 1]}) == [2, 2]
    assert list_pool_sizes(a=LDA | {"seed": [1, 2], "ranks": 2}, b=LDA | {"seed": [2, 3]}) == [3]
    assert list_pool_sizes(a=LDA | {"consensus_topics": ["auto", 2]}) == [1]
    plan = plan_study(tmp_path, fits={"a": LDA | {"seed": [1, 2], "until_converged": True}})
    assert not plan.pools and "not pooled" in get_notices(plan)[0]


def test_pooling_requests_grow_with_the_seeds(tmp_path):
    plans = [plan_study(tmp_path, fits={"a": LDA | {"seed": list(range(n))}}) for n in (2, 2000)]
    few, many = (estimate_cost(plan, *plan.pools) for plan in plans)
    assert many.rank_mb > few.rank_mb and many.core_seconds > few.core_seconds
    assert many.choose_rank_count(64) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"formula": "colour"}, "colour"), ({"formula": "shelf", "cluster_by": "room"}, "room")],
)
@pytest.mark.parametrize("result", ["effects", "report"])
def test_unknown_column_is_refused_before_sampling(tmp_path, result, options, message):
    write_shelves(tmp_path)
    with pytest.raises(tc.InputError, match=f"results.{result}: .*{message}"):
        run_steps(plan_study(tmp_path, results={result: options}))
    assert not list(tmp_path.glob("out/fits/*"))
    with pytest.raises(tc.InputError, match=message):  # at planning, now that the corpus is prepared
        plan_study(tmp_path, results={result: options})


def test_effects_are_estimated_on_the_pooled_fit(tmp_path):
    write_shelves(tmp_path)
    sections = {"fits": {"main": LDA | {"seed": [1, 2]}}, "results": {"effects": {"formula": "shelf"}}}
    plan = run_steps(plan_study(tmp_path, **sections), results=False)
    write_result(plan, "effects")
    expected = tc.estimate_effects(tc.load(get_shown_path(plan)), "shelf").table["estimate"]
    tables = [
        table
        for path in plan.directory.glob("tables/effects*.csv")
        if "uncorrected_estimate" in (table := pd.read_csv(path))
    ]
    assert len(tables) == 1
    np.testing.assert_allclose(tables[0]["estimate"], expected)


def test_report_of_an_unfinished_study_shows_the_members(tmp_path, run):
    plan = run(seed=[1, 2])
    name_themes(get_member_path(plan), river="Waterways")
    get_shown_path(plan).unlink()
    invoke_cli("report", plan.directory)
    assert "Waterways" in read_report_text(plan.directory / "report.html")


def test_names_follow_seeds_sweeps_and_chains_and_older_files_undo_nothing(run):
    first = run()
    name_themes(get_shown_path(first), river="Waterways", crown="Royalty", wheat="Farming")
    pooled = run(seed=[1, 2])
    assert read_names(get_shown_path(pooled)) == {
        "river": "Waterways",
        "crown": "Royalty",
        "wheat": "Farming",
    }

    name_themes(get_shown_path(pooled), river="Shipping", crown="")
    name_themes(get_member_path(pooled, 1), comet="Astronomy")
    expected = {"river": "Shipping", "wheat": "Farming", "comet": "Astronomy"}
    for changes in ({}, {"sweeps": 60, "warmup": None}, {"chains": 3, "seed": [1, 2, 3]}, {"seed": 1}):
        plan = run(**{"seed": [1, 2]} | changes)
        assert read_names(get_shown_path(plan)) == expected
        assert not get_notices(plan)
        report = read_report_text(plan.directory / "report.html")
        assert "Shipping" in report and "Waterways" not in report and "Royalty" not in report


def test_renaming_survives_a_return_to_the_seed_that_had_the_old_name(run):
    name_themes(get_member_path(run(seed=[1, 2])), river="Waterways", crown="Royalty")
    name_themes(get_shown_path(run(seed=[1, 2])), river="Shipping", crown="")
    path = get_shown_path(run())
    assert read_names(path) == {"river": "Shipping"}
    name_themes(path, crown="Royalty")
    for seeds in (1, [1, 2]):
        assert read_names(get_shown_path(run(seed=seeds))) == {"river": "Shipping", "crown": "Royalty"}


def test_member_keeps_its_own_names_when_extended(run):
    name_themes(get_member_path(run(seed=[1, 2]), 1), river="Waterways")
    plan = run(seed=[1, 2], sweeps=60)
    assert [read_names(get_member_path(plan, index)) for index in (0, 1)] == [{}, {"river": "Waterways"}]
    assert read_names(get_shown_path(plan)) == {"river": "Waterways"}


def test_later_edits_to_any_file_arrive_and_conflicts_are_listed(tmp_path, run):
    short = get_shown_path(run())
    name_themes(short, river="Waterways", crown="Royalty", wheat="Farming")
    plan = run_steps(run(sweeps=60))
    name_themes(short, river="Shipping", crown="Nobility", wheat="")
    assert not is_study_finished(plan)
    name_themes(get_shown_path(plan), crown="Court")
    assert read_names(get_shown_path(run(sweeps=60))) == {"river": "Shipping", "crown": "Court"}
    for output in (read_report_text(plan.directory / "report.html"), invoke_cli("status", plan.directory)):
        assert "or only one with another name" in output and "Nobility" in output


def test_merges_follow_and_can_be_undone_from_the_file_that_made_them(run):
    plan = run(seed=[1, 2])
    name_themes(get_shown_path(plan), comet="Astronomy")
    member = get_member_path(plan)
    name_themes(member, river="Waterways")
    invoke_cli("merge", member, find_topic(member, "river"), find_topic(member, "wheat"))
    name_themes(member, river="Countryside")
    for sweeps in (40, 60):
        path = get_shown_path(run(seed=[1, 2], sweeps=sweeps))
        assert tc.load(path).n_topics == 3
        assert read_names(path) == {"river": "Countryside", "wheat": "Countryside", "comet": "Astronomy"}

    invoke_cli("merge", member, "--undo", find_topic(member, "river"))
    assert read_names(get_shown_path(run(seed=[1, 2], sweeps=60))) == {
        "river": "Waterways",
        "comet": "Astronomy",
    }
    assert tc.load(path).n_topics == 4


def test_unmerging_in_the_pooled_fit_is_not_undone_by_a_member(run):
    member = get_shown_path(run())
    invoke_cli("merge", member, find_topic(member, "river"), find_topic(member, "wheat"))
    pooled = get_shown_path(run(seed=[1, 2]))
    invoke_cli("merge", pooled, "--undo", find_topic(pooled, "river"))
    assert tc.load(get_shown_path(run(seed=[1, 2, 3]))).n_topics == 4


def test_topic_count_changes_without_sampling_and_lost_edits_are_listed(tmp_path, run):
    path = get_shown_path(run())
    name_themes(path, river="Waterways")
    invoke_cli("merge", path, find_topic(path, "crown"), find_topic(path, "wheat"))
    assert not plan_study(
        tmp_path, fits={"main": LDA | {"topics": 4, "consensus_topics": 1}}
    ).find_missing_fits()
    plan = run(consensus_topics=1)
    assert tc.load(get_shown_path(plan)).n_topics == 1
    names, merge = get_notices(plan)
    assert "'Waterways'" in names and merge.startswith("The merge of ") and path.name in merge

    plan = run(consensus_topics=4)
    assert read_names(get_shown_path(plan)) == {"river": "Waterways"}
    assert tc.load(get_shown_path(plan)).n_topics == 3 and not get_notices(plan)


def test_prune_loses_neither_a_name_nor_a_removal(tmp_path, run):
    run(seed=[1, 2], alpha=2)
    name_themes(get_shown_path(run()), river="Waterways")
    name_themes(get_shown_path(run(seed=[1, 2])), river="")
    name_themes(get_shown_path(run(seed=[1, 2], alpha=1)), crown="Royalty")
    assert "Fits deleted: 6" in invoke_cli("status", run(alpha=3).directory, "--prune")
    assert read_names(get_shown_path(run(seed=[1, 2, 3]))) == {}
    assert read_names(get_shown_path(run(seed=[1, 2, 3], alpha=1))) == {"crown": "Royalty"}


def test_deleted_pooled_fit_gets_its_members_names_again(run):
    name_themes(get_member_path(run(seed=[1, 2])), river="Waterways")
    get_shown_path(run(seed=[1, 2])).unlink()
    assert read_names(get_shown_path(run(seed=[1, 2]))) == {"river": "Waterways"}
