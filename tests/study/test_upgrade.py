"""A study directory of release 0.1.0, written by make_legacy_study.py, samples nothing again."""

import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest
import yaml
from report.html.page_data import read_report_text
from study.make_legacy_study import LDA, STOP_WORDS
from study.small_study import (
    TOPICCHAINS,
    get_fit_mtimes,
    invoke_cli,
    read_resume_sweeps,
    run_command,
    run_steps,
)

import topicchains as tc
from topicchains.study.config import Study
from topicchains.study.notices import CHANGED_INPUT, ONE_CHAIN_TOPICS, find_outdated_fits, get_notices
from topicchains.study.output_directory import read_checkpoint_sweeps, set_aside_outdated_fits
from topicchains.study.planning import make_plan
from topicchains.study.results import write_result

FINISHED_GROUPS = {"main": LDA | {"corpus": ["texts", "absolute", "play"]}, "earlier": LDA | {"alpha": 1}}


@pytest.fixture
def directory(tmp_path):
    """The study after a move, with its absolute source updated."""
    with tarfile.open(Path(__file__).with_name("study-0.1.0.tar.gz")) as archive:
        archive.extraction_filter = lambda member, path: member
        archive.extractall(tmp_path / "moved")
    path = tmp_path / "moved/study.yaml"
    path.write_text(path.read_text().replace("/tmp/example", str(path.parent)))
    return path.parent


def plan_legacy_study(directory, **sections):
    path = directory / "study.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | {"fits": FINISHED_GROUPS} | sections))
    return make_plan(Study.read([path]))


def test_status_report_and_prune_work_before_any_rerun(directory):
    output = invoke_cli("status", directory / "out", "--prune")
    assert "Fits deleted: 1" in output and "3 of 4 fits done, 1 stopped" in output
    invoke_cli("report", directory / "out")
    assert "Waterways" in read_report_text(directory / "out/report.html")


def test_rerun_resumes_the_interrupted_fit_and_keeps_names_edits_and_no_text(directory):
    output_directory = directory / "out"
    mtimes = get_fit_mtimes(output_directory)
    [checkpoints] = output_directory.glob("checkpoints/*seed2*")
    reached = read_checkpoint_sweeps(checkpoints)[0]
    stderr = run_command(*TOPICCHAINS, "study", directory / "study.yaml").stderr

    assert "1 of 4 fits to run" in stderr
    assert mtimes.items() < get_fit_mtimes(output_directory).items()
    assert read_resume_sweeps(output_directory) == [reached] and reached > 0
    report = read_report_text(output_directory / "report.html")
    assert "Waterways" in report
    assert STOP_WORDS not in report
    assert (
        "A reader's note." in (output_directory / "backups/fits.1.md").read_text() and "fits.1.md" in stderr
    )
    [play_fit] = output_directory.glob("fits/play-*.h5")
    for output in (stderr, report, invoke_cli("status", output_directory)):
        assert f"{CHANGED_INPUT}: {play_fit.stem}. " in output
    assert "nothing to be done" in invoke_cli("study", directory / "study.yaml")


def test_topics_change_only_on_request_and_names_then_follow(directory):
    fits = {"main": LDA | {"seed": [1, 2]}}
    plan = run_steps(plan_legacy_study(directory, fits=fits), results=False)
    path = plan.directory / plan.groups["main"][0]
    content, words = path.read_bytes(), set(tc.load(path).top_words(0, 5))
    assert plan.pooled_groups == plan.groups
    assert f"{ONE_CHAIN_TOPICS}: {path.stem}. " in get_notices(plan)[0]

    sampling = yaml.safe_load((directory / "study.yaml").read_text())["sampling"]
    plan = plan_legacy_study(directory, fits=fits, sampling=sampling | {"consensus_topics": "auto"})
    assert not plan.find_missing_fits()
    [pooled] = (tc.load(plan.directory / path) for path in run_steps(plan).shown_paths)
    [(topic, name)] = pooled.topic_names.items()
    assert (name, set(pooled.top_words(topic, 5)), pooled.metadata.all_seeds) == ("Waterways", words, [1, 2])
    assert path.read_bytes() == content and not get_notices(plan)


def test_number_of_topics_is_scored_for_a_fit_without_consensus_topics(directory):
    plan = run_steps(plan_legacy_study(directory, fits={"main": LDA | {"topics": [2, 3]}}), results=False)
    write_result(plan, "topic_count")
    table = pd.read_csv(plan.directory / "tables/topic_count.csv")
    assert list(table["topics"]) == [2, 3] and table["reproducibility"].notna().all()
    assert not tc.load(plan.directory / plan.groups["main"][0]).has_consensus_topics


def test_fits_are_found_after_further_moves_of_the_yaml_and_the_data(directory, tmp_path):
    assert not plan_legacy_study(directory).find_missing_fits()
    shutil.move(directory / "study.yaml", tmp_path)
    corpora = {"texts": "moved/texts.csv", "absolute": str(directory / "texts.csv"), "play": "moved/play.xml"}
    plan = plan_legacy_study(tmp_path, corpora=corpora, out="moved/out")
    assert not plan.find_missing_fits()

    run_steps(plan, results=False)
    directory.rename(tmp_path / "again")
    corpora = {name: source.replace("moved/", "again/") for name, source in corpora.items()}
    assert not plan_legacy_study(tmp_path, corpora=corpora, out="again/out").find_missing_fits()


def test_former_defaults_that_are_now_options_match_a_legacy_corpus(directory):
    corpora = {"texts": {"source": "texts.csv", "language": "english", "tokenizer_version": 1}}
    assert not plan_legacy_study(directory, corpora=corpora, fits={"main": LDA}).find_missing_fits()


def test_changed_input_or_options_do_not_match_a_legacy_corpus(directory):
    (directory / "play.xml").write_text((directory / "play.xml").read_text().replace("river", "stream"))
    corpora = {"texts": "texts.csv", "absolute": {"source": "texts.csv", "stem": True}, "play": "play.xml"}
    missing = plan_legacy_study(directory, corpora=corpora).find_missing_fits()
    assert [fit.corpus_name for fit in missing] == ["absolute", "play"]


def test_redo_recomputes_only_the_fits_whose_input_is_read_differently(directory):
    set_aside_outdated_fits(plan_legacy_study(directory))
    plan = plan_legacy_study(directory)
    [fit] = plan.find_missing_fits()
    run_steps(plan, results=False)
    assert tc.load(plan.directory / "backups/outdated-1" / fit.path).corpus.n_documents < 4
    assert tc.load(plan.directory / fit.path).corpus.n_documents == 4
    assert not find_outdated_fits(plan)


def test_input_that_this_release_refuses_is_reported_and_blocks_nothing(directory, monkeypatch):
    def refuse(options):
        raise tc.InputError("refused")

    monkeypatch.setattr("topicchains.study.corpora.read_documents", refuse)
    plan = run_steps(plan_legacy_study(directory), results=False)
    assert find_outdated_fits(plan)[CHANGED_INPUT] == list(plan.fits)
