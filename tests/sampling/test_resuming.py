import errno
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from sampling.harness import (
    CORPUS,
    EVERY_MODEL,
    MODEL,
    assert_same_fit,
    fit_corpus,
    forbid_sampling,
    interrupt_fit,
    list_checkpoints,
    read_datasets,
)

import topicchains as tc
from topicchains.errors import FormatVersionError, StorageError
from topicchains.models.registry import start_chain
from topicchains.sampling import recorder
from topicchains.store.progress import get_default_checkpoint_directory, read_progress


@EVERY_MODEL
def test_interrupted_and_extended_fit_equals_uninterrupted_run(model, tmp_path, capsys):
    reference, resumed = tmp_path / "reference.h5", tmp_path / "resumed.h5"
    fit_corpus(reference, 60, model=model)
    interrupt_fit(resumed, 43, at_sweep=25, model=model, chains=2)
    assert not resumed.exists()
    assert read_progress(get_default_checkpoint_directory(resumed)).state == "stopped"
    fit_corpus(resumed, 43, model=model, chains=2)
    assert "resuming from sweep 25" in capsys.readouterr().err
    fit_corpus(resumed, 60, model=model)
    assert "resuming from sweep 43" in capsys.readouterr().err
    assert_same_fit(reference, resumed)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["reference.h5", "resumed.h5"]


@pytest.mark.parametrize("heldout", [0, 0.2])
@pytest.mark.parametrize("warmup", [10, 22, 30, 40, 50])
def test_extension_with_another_warmup_equals_uninterrupted_run(warmup, heldout, tmp_path):
    fit_corpus(tmp_path / "resumed.h5", 40, heldout=heldout, chains=1)
    for name in ("resumed.h5", "reference.h5"):
        fit_corpus(tmp_path / name, 60, heldout=heldout, chains=1, warmup=warmup)
    assert_same_fit(tmp_path / "reference.h5", tmp_path / "resumed.h5")


def test_trace_equals_direct_sweeps_of_the_chain():
    chain, expected = start_chain(MODEL, CORPUS, np.random.SeedSequence([7, 1])), []
    for _ in range(30):
        chain.sweep()
        expected.append(chain.get_scalars()["log_likelihood"])
    result = tc.fit(CORPUS, MODEL, chains=3, sweeps=30, warmup=8, thin=3, seed=7)
    assert result.draw_sweeps.tolist() == list(range(9, 31, 3))
    assert result.trace["log_likelihood"][1].tolist() == expected[8::3]
    assert result.full_trace["log_likelihood"][1].tolist() == expected[2::3]


def test_vector_thinning_is_independent_of_interruptions(tmp_path, monkeypatch):
    unthinned = fit_corpus(None, 215).draws("clusters")
    monkeypatch.setattr(recorder, "MAX_VECTOR_VALUES", 1)
    monkeypatch.setattr(recorder, "MAX_VECTOR_DRAWS", 6)
    for sweeps in (57, 120, 215):
        thinned = fit_corpus(tmp_path / "resumed.h5", sweeps)
    kept = thinned.draw_sweeps % 40 == 0
    np.testing.assert_equal(thinned.draws("clusters"), unthinned[:, kept])


@pytest.mark.parametrize("has_previous", [True, False])
def test_truncated_checkpoint_is_quarantined(has_previous, tmp_path, capsys):
    fit_path = tmp_path / "fit.h5"
    interrupt_fit(fit_path, 60, at_sweep=25, chains=1)
    if has_previous:
        interrupt_fit(fit_path, 60, at_sweep=40, chains=1)
    (latest,) = list_checkpoints(fit_path)
    os.truncate(latest, latest.stat().st_size // 2)
    capsys.readouterr()
    fit_corpus(fit_path, 60)
    stderr = capsys.readouterr().err
    assert "damaged checkpoint" in stderr
    assert [path.name for path in latest.parent.iterdir()] == ["chain-0.1.corrupt"]
    assert ("resuming from sweep 25" in stderr) == has_previous
    fit_corpus(tmp_path / "reference.h5", 60)
    assert_same_fit(fit_path, tmp_path / "reference.h5")


@pytest.mark.parametrize("change", [{"seed": 2}, {"model": tc.ClusteredHDP(tau=2)}, {"heldout_seed": 1}])
def test_changed_setting_neither_resumes_nor_deletes_other_checkpoints(change, tmp_path, capsys):
    interrupt_fit(tmp_path / "fit.h5", 60, at_sweep=25)
    fit_corpus(tmp_path / "fit.h5", 60, **change)
    stderr = capsys.readouterr().err
    assert "resuming" not in stderr and "kept but not used" in stderr
    assert len(list_checkpoints(tmp_path / "fit.h5")) == 1
    fit_corpus(tmp_path / "fresh.h5", 60, **change)
    assert_same_fit(tmp_path / "fit.h5", tmp_path / "fresh.h5")


def test_repeated_fit_leaves_file_untouched(tmp_path):
    fit_corpus(tmp_path / "fit.h5", 40)
    before = (tmp_path / "fit.h5").stat()
    fit_corpus(tmp_path / "fit.h5", 40)
    after = (tmp_path / "fit.h5").stat()
    assert (before.st_ino, before.st_mtime_ns) == (after.st_ino, after.st_mtime_ns)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 2}, "different seed"),
        ({"model": tc.HDP()}, "different model"),
        ({"heldout": 0}, "held-out"),
        ({"sweeps": 30}, "more sweeps"),
        ({"chains": 2}, "more chains"),
        ({"warmup": 10}, "different warmup"),
    ],
)
def test_different_fit_replaces_file_only_with_force(change, cause, tmp_path):
    fit_path, settings = tmp_path / "fit.h5", {"sweeps": 40} | change
    fit_corpus(fit_path, 40)
    before = read_datasets(fit_path)
    with pytest.raises(tc.InputError, match=cause):
        fit_corpus(fit_path, **settings)
    np.testing.assert_equal(read_datasets(fit_path), before)
    fit_corpus(fit_path, force=True, **settings)
    fit_corpus(tmp_path / "fresh.h5", **settings)
    assert_same_fit(fit_path, tmp_path / "fresh.h5")


def test_until_converged_resumes_in_interrupted_round(tmp_path, capsys):
    settings = {"until_converged": True, "max_sweeps": 160, "warmup": None}
    interrupt_fit(tmp_path / "resumed.h5", 40, at_sweep=100, **settings)
    for name in ("resumed.h5", "reference.h5", "reference.h5"):
        fit_corpus(tmp_path / name, 40, **settings)
    stderr = capsys.readouterr().err
    assert "resuming from sweep 100" in stderr and "already holds" in stderr and "starts again" not in stderr
    assert_same_fit(tmp_path / "reference.h5", tmp_path / "resumed.h5")


def read_checkpoint_bytes(directory):
    return {path: path.read_bytes() for path in directory.rglob("chain-*")}


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("pattern", ["chain-0*.h5", "fit.h5"])
@pytest.mark.parametrize(("method", "code"), [("open", errno.EIO), ("stat", errno.ESTALE)])
def test_read_error_stops_the_fit_and_deletes_nothing(method, code, pattern, force, tmp_path, monkeypatch):
    fit_path = tmp_path / "fit.h5"
    fit_corpus(fit_path, 25, chains=1)
    for at_sweep in (30, 40):
        interrupt_fit(fit_path, 60, at_sweep, chains=1)
    expected, expected_fit = read_checkpoint_bytes(tmp_path), fit_path.read_bytes()
    original = getattr(Path, method)

    def fail_on_match(path, *args, **kwargs):
        if path.match(pattern):
            raise OSError(code, os.strerror(code))
        return original(path, *args, **kwargs)

    with monkeypatch.context() as patch, pytest.raises(StorageError, match=os.strerror(code)):
        patch.setattr(Path, method, fail_on_match)
        fit_corpus(fit_path, 60, chains=1, force=force)
    assert len(expected) == 2
    assert (read_checkpoint_bytes(tmp_path), fit_path.read_bytes()) == (expected, expected_fit)


def test_checkpoint_of_later_format_is_refused_and_kept(tmp_path):
    interrupt_fit(tmp_path / "fit.h5", 60, 25)
    with h5py.File(list_checkpoints(tmp_path / "fit.h5")[0], "r+") as file:
        file.attrs["format_version"] = 99
    expected = read_checkpoint_bytes(tmp_path)
    with pytest.raises(FormatVersionError):
        fit_corpus(tmp_path / "fit.h5", 60)
    assert read_checkpoint_bytes(tmp_path) == expected


@pytest.mark.parametrize(
    "change",
    [
        {"sweeps": 30},
        {"sweeps": 100, "warmup": 30},
        {"sweeps": 30, "until_converged": True, "max_sweeps": 35},
    ],
)
def test_run_that_would_discard_checkpoints_needs_force(change, tmp_path):
    fit_path = tmp_path / "fit.h5"
    interrupt_fit(fit_path, 100, 40)
    expected = read_checkpoint_bytes(tmp_path)
    with pytest.raises(tc.InputError, match=r"chain 0 at sweep 40 with warmup 20.*--force"):
        fit_corpus(fit_path, **change)
    assert read_checkpoint_bytes(tmp_path) == expected
    fit_corpus(fit_path, force=True, **change)
    fit_corpus(tmp_path / "reference.h5", **change)
    assert_same_fit(fit_path, tmp_path / "reference.h5")


def test_run_with_fewer_chains_keeps_checkpoints_of_the_others(tmp_path):
    fit_path = tmp_path / "fit.h5"
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("topicchains.sampling.runner.write_fit", lambda *_, **__: 1 / 0)
        fit_corpus(fit_path, 40)
    fit_corpus(fit_path, 40, chains=1)
    with forbid_sampling():
        assert fit_corpus(fit_path, 40).n_chains == 3


@pytest.mark.parametrize("change", [{"sweeps": 60}, {"sweeps": 40, "chains": 4}])
def test_name_of_a_chains_topic_moves_to_the_consensus_when_the_chain_continues(change, tmp_path):
    fit_path, model = tmp_path / "fit.h5", tc.LDA(3)
    named = fit_corpus(fit_path, 40, model=model).chain(1)
    named.name_topics({0: "Sport"})
    named.save(fit_path)
    extended = fit_corpus(fit_path, model=model, **change)
    is_same_state = extended.sweeps == 40
    assert extended.chain(1).topic_names == ({0: "Sport"} if is_same_state else {})
    themes = {name: extended.top_words(topic)[0][0] for topic, name in extended.topic_names.items()}
    assert themes == ({} if is_same_state else {"Sport": named.top_words(0)[0][0]})


def test_snapshots_are_the_states_of_the_last_snapshot_draws(tmp_path):
    fit_corpus(tmp_path / "fit.h5", 100, chains=1, thin=1, heldout=0, seed=7)
    chain, expected = start_chain(MODEL, CORPUS, np.random.SeedSequence([7, 0])), {}
    for sweep in range(1, 101):
        chain.sweep()
        if sweep in (54, 64, 77, 91):
            expected[f"chains/0/snapshots/{sweep}"] = chain.topics.assignments.copy()
    datasets = read_datasets(tmp_path / "fit.h5")
    np.testing.assert_equal({name: datasets[name] for name in datasets if "snapshots" in name}, expected)
