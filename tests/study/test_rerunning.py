"""A rerun or a prune loses nothing that a user typed, chose or waited for."""

import pytest
from report.html.page_data import read_report_text
from study.make_legacy_study import STOP_WORDS
from study.small_study import (
    LDA,
    SHORT_SAMPLING,
    get_fit_mtimes,
    invoke_cli,
    plan_study,
    run_steps,
    write_texts,
)

import topicchains as tc
from topicchains.study.notices import OLDER_SAMPLER
from topicchains.study.output_directory import read_checkpoint_sweeps
from topicchains.study.results import is_study_finished


def read_report(plan):
    return read_report_text(plan.directory / "report.html")


def test_topic_names_reach_the_report_and_survive_extension_and_pruning(tmp_path):
    plan = run_steps(plan_study(tmp_path))
    assert is_study_finished(plan_study(tmp_path))
    named_fit = plan.directory / plan.groups["main"][0]
    invoke_cli("name", named_fit, "0=Waterways")
    assert "Waterways" in read_report(run_steps(plan_study(tmp_path)))

    longer = run_steps(plan_study(tmp_path, sampling=SHORT_SAMPLING | {"sweeps": 60}))
    assert "Waterways" in read_report(longer)
    assert "nothing to be done" in invoke_cli("study", tmp_path / "study.yaml")

    run_steps(plan_study(tmp_path, corpora={"texts": {"source": "texts.csv", "stem": True}}), results=False)
    output = invoke_cli("status", plan.directory, "--prune")
    assert "Fits deleted: 0" in output and output.count("it has topic names") == 2
    assert tc.load(named_fit).topic_names == {0: "Waterways"}
    assert tc.load(named_fit).corpus.texts
    invoke_cli("status", plan.directory, "--prune", "--force")
    assert [len(list(plan.directory.glob(f"{name}/*"))) for name in ("fits", "checkpoints", "corpora")] == [
        1,
        1,
        1,
    ]


def test_prune_keeps_unfinished_checkpoints_unless_forced(tmp_path):
    plan = run_steps(plan_study(tmp_path, fits={"main": LDA | {"seed": [1, 2]}}), results=False)
    finished, unfinished = plan.fits.values()
    (plan.directory / unfinished.path).unlink()
    run_steps(plan_study(tmp_path, fits={"main": LDA | {"seed": 3}}), results=False)
    invoke_cli("status", plan.directory, "--prune")
    assert (plan.has_file(finished.checkpoints), plan.has_file(unfinished.checkpoints)) == (False, True)
    invoke_cli("status", plan.directory, "--prune", "--force")
    assert not plan.has_file(unfinished.checkpoints)


def test_shorter_fit_leaves_longer_checkpoints_and_extends_its_own(tmp_path):
    def run_with_sweeps(sweeps):
        plan = run_steps(plan_study(tmp_path, sampling=SHORT_SAMPLING | {"sweeps": sweeps}), results=False)
        return [read_checkpoint_sweeps(path)[0] for path in sorted(plan.directory.glob("checkpoints/*"))]

    assert run_with_sweeps(80) == [80]
    assert run_with_sweeps(40) == [80, 40]
    assert run_with_sweeps([60, 100]) == [100, 60]


def test_edited_result_is_moved_to_backups_and_stale_results_are_removed(tmp_path):
    plan = run_steps(
        plan_study(tmp_path, fits={"main": LDA | {"alpha": [0.5, 1]}}, results={"summary": None})
    )
    assert plan.has_file("tables/fits_1_topics_2.csv")
    (plan.directory / "fits.md").write_text("A reader's note.")
    assert is_study_finished(plan)
    run_steps(plan_study(tmp_path, results={"summary": None}))
    assert [path.read_text() for path in plan.directory.glob("backups/**/*.*")] == ["A reader's note."]
    assert "The study's fits" in (plan.directory / "fits.md").read_text()
    assert not plan.has_file("tables/fits_1_topics_2.csv")


def test_no_text_is_remembered_until_turned_off(tmp_path):
    write_texts(path := tmp_path / "texts.csv")
    path.write_text(path.read_text().replace(" ", STOP_WORDS))
    plan = run_steps(plan_study(tmp_path))
    assert STOP_WORDS in read_report(plan)
    run_steps(plan_study(tmp_path, no_text=True))
    assert "--text turns that off" in invoke_cli("study", tmp_path / "study.yaml")
    changed = run_steps(plan_study(tmp_path, results={"report": {"text": True, "title": "Another title"}}))
    assert "Another title" in read_report(changed) and STOP_WORDS not in read_report(changed)
    invoke_cli("report", plan.directory)
    assert STOP_WORDS not in read_report(plan)
    assert STOP_WORDS in read_report(run_steps(plan_study(tmp_path, no_text=False)))
    assert not plan_study(tmp_path).no_text


@pytest.mark.parametrize("keep_columns", [[], ["shelf"]])
def test_report_without_text_shows_only_named_columns(tmp_path, keep_columns):
    rows = [
        f"river boat crown sword {'mill' if n % 2 else 'duke'},{'Upstairs' if n % 2 else 'Cellar'}"
        for n in range(12)
    ]
    (tmp_path / "texts.csv").write_text("\n".join(["text,shelf", *rows]))
    plan = run_steps(plan_study(tmp_path, results={"report": {"text": False, "keep_columns": keep_columns}}))
    assert ("Upstairs" in read_report(plan)) == bool(keep_columns)


def test_fit_of_an_older_sampler_is_reported_and_recomputed_only_on_request(tmp_path, monkeypatch):
    plan = run_steps(plan_study(tmp_path))
    [name], mtimes = plan.fits, get_fit_mtimes(plan.directory)
    monkeypatch.setattr("topicchains.study.notices.SAMPLER_VERSION", 99)
    run_steps(plan_study(tmp_path))
    assert get_fit_mtimes(plan.directory) == mtimes
    notice = f"{OLDER_SAMPLER}: {name}. To recompute them, run the study with --redo."
    for output in (
        read_report(plan),
        invoke_cli("status", plan.directory),
        invoke_cli("study", tmp_path / "study.yaml"),
    ):
        assert notice in output

    assert notice in invoke_cli("study", tmp_path / "study.yaml", "--redo", "--dry-run")
    assert get_fit_mtimes(plan.directory) == mtimes
    invoke_cli("study", tmp_path / "study.yaml", "--redo", "--", "--dry-run")
    assert get_fit_mtimes(plan.directory / "backups/outdated-1") == mtimes
    assert not [*plan.directory.glob("fits/*"), *plan.directory.glob("checkpoints/*")]
