import errno
import fcntl
import json
import os
import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sampling.harness import CORPUS, fit_corpus, run

import topicchains as tc
from topicchains.corpus.version import PREPROCESSING_VERSION
from topicchains.errors import CorruptFileError, FormatVersionError, LockTimeoutError, StorageError
from topicchains.models.version import SAMPLER_VERSION
from topicchains.store import hdf5, lock
from topicchains.store.atomic import write_atomically
from topicchains.store.corpus_file import load_corpus, read_corpus_sizes, save_corpus
from topicchains.store.fit_file import read_fit_metadata
from topicchains.store.metadata import FitMetadata

SAMPLE = Path(__file__).with_name("format-1.h5")
SAMPLE_2 = Path(__file__).with_name("format-2.h5")


def test_stored_sample_opens_without_numba():
    program = f"""
import sys
sys.modules["numba"] = sys.modules["mpi4py"] = None
import topicchains as tc
fit = tc.load({str(SAMPLE)!r})
assert (fit.model.name, fit.model.alpha, fit.n_chains, fit.sweeps, fit.warmup) == ("chdp", 1, 2, 100, 50)
assert fit.trace["n_clusters"].shape == (2, 5)
assert list(fit.corpus.labels) == ["trees", "fish", "none"]
assert fit.corpus.n_tokens + fit.heldout.n_tokens + fit.heldout.n_unseen == 20
assert (fit.doc_topic @ fit.topic_word).shape == (3, len(fit.vocabulary))
assert len(fit.clusters) == 3 and fit.versions["cpu"]
print(fit)
"""
    completed = run([sys.executable, "-c", program])
    assert completed.returncode == 0, completed.stderr
    assert "oak" in completed.stdout


def read_layout(path):
    names = []
    with h5py.File(path) as file:
        file.visit(lambda name: names.extend([name, *(f"{name}@{key}" for key in file[name].attrs)]))
        names += (f"settings:{key}" for key in json.loads(file.attrs["settings"]))
    return {name for name in names if "/state/" not in name}


def test_new_file_has_every_member_of_format_1(tmp_path):
    sample = tc.load(SAMPLE)
    tc.fit(sample.corpus, sample.model, chains=2, sweeps=100, heldout=0.2, out=tmp_path / "new.h5")
    assert read_layout(tmp_path / "new.h5") > read_layout(SAMPLE)


def test_new_file_has_the_layout_of_format_2(tmp_path):
    sample = tc.load(SAMPLE_2)
    tc.fit(sample.corpus, sample.model, chains=2, sweeps=100, cores=1, out=tmp_path / "new.h5")
    assert read_layout(tmp_path / "new.h5") == read_layout(SAMPLE_2) - {"consensus@topic_names"}


def test_format_2_sample_opens_without_numba():
    program = f"""
import sys
sys.modules["numba"] = sys.modules["mpi4py"] = None
import topicchains as tc
fit = tc.load({str(SAMPLE_2)!r})
assert (fit.topic_names, fit.unmatched_names) == ({{0: "Trees", 1: "Animals"}}, {{"Undone": ""}})
assert fit.unmerge_topic(1) == [1, 2] and fit.topic_names == {{0: "Trees", 1: "Fish", 2: "Birds"}}
assert fit.topic_sizes.round(-1).tolist() == [240, 160, 80]
assert fit.doc_topic.argmax(axis=1).tolist() == [0, 1, 2] * 4
assert set(fit.top_words(1, 4)) == {{"cod", "eel", "caf\\xe9", "trout"}}
print(fit, fit.topics())
"""
    completed = run([sys.executable, "-c", program])
    assert completed.returncode == 0, completed.stderr
    assert "100% of the text is in reproducible topics" in completed.stdout


def test_format_2_sample_extends_with_its_names_and_merge(tmp_path, capsys):
    sample = tc.load(path := shutil.copy(SAMPLE_2, tmp_path))
    extended = tc.fit(sample.corpus, sample.model, chains=2, sweeps=200, cores=1, out=path)
    assert "resuming from sweep 100" in capsys.readouterr().err
    assert (extended.topic_names, extended.topic_groups) == (sample.topic_names, [[0], [1, 2]])


def test_arviz_opens_a_fit(tmp_path):
    import arviz

    result = fit_corpus(tmp_path / "fit.h5", 60)
    data = arviz.from_netcdf(tmp_path / "fit.h5")
    assert data.posterior["n_topics"].dims == ("chain", "draw")
    np.testing.assert_equal(data.posterior["n_topics"].values, result.trace["n_topics"])
    assert data.warmup_posterior["draw"].values.tolist() == [5, 10, 15, 20]
    rhat = float(arviz.rhat(data)["log_likelihood"])
    assert result.diagnostics.quantities["log_likelihood"].rhat == pytest.approx(rhat)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(text=st.text(st.characters(codec=None)))
def test_prepared_corpus_round_trips(text, tmp_path_factory):
    column = [f"{text}\0{n}" for n in range(CORPUS.n_documents)]
    corpus = replace(CORPUS, texts=column, ids=column, metadata={f"a/{text}": column})
    path = tmp_path_factory.mktemp("corpus") / "corpus.h5"
    save_corpus(corpus, path)
    loaded = load_corpus(path)
    assert loaded.fingerprint == corpus.fingerprint
    for field in fields(corpus):
        np.testing.assert_equal(getattr(loaded, field.name), getattr(corpus, field.name))
    assert load_corpus(path, texts=False).texts is None
    assert read_corpus_sizes(path) == {"documents": 25, "tokens": 480, "words": 24, "authors": 4}


@pytest.mark.parametrize("mapped", [False, True])
def test_loaded_fit_outlives_its_file(mapped, tmp_path, monkeypatch):
    monkeypatch.setattr(hdf5, "_MIN_MAPPED_BYTES", 1 if mapped else 2**40)
    loaded = tc.load(shutil.copy(SAMPLE, tmp_path / "fit.h5"))
    fit_corpus(tmp_path / "fit.h5", 30, force=True)
    np.testing.assert_equal(loaded.topic_word, tc.load(SAMPLE).topic_word)
    loaded.save(tmp_path / "copy.h5")
    assert (tmp_path / "copy.h5").read_bytes() == SAMPLE.read_bytes()


def test_unreadable_file_raises_specific_error(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes(SAMPLE.read_bytes()[:-100])
    save_corpus(CORPUS, tmp_path / "corpus")
    h5py.File(tmp_path / "foreign", "w").close()
    with h5py.File(shutil.copy(SAMPLE, tmp_path / "future"), "r+") as file:
        file.attrs["format_version"] = 99
    for name, error_class, cause in [
        ("missing", StorageError, "No such file"),
        ("empty", CorruptFileError, "damaged"),
        ("cut", CorruptFileError, "damaged"),
        ("future", FormatVersionError, "version 99"),
        ("corpus", CorruptFileError, "a prepared corpus"),
        ("foreign", CorruptFileError, "another program"),
    ]:
        with pytest.raises(error_class, match=cause):
            tc.load(tmp_path / name)


def test_failed_write_keeps_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(tc.InputError, match="No space"), write_atomically(path) as temporary:
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_without_flock_expired_lease_of_another_host_is_taken_over(tmp_path, monkeypatch):
    def refuse_lock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", refuse_lock)
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.3)
    lease_path = tmp_path / "lock.lease"
    with lock.acquire_lock(tmp_path / "lock", "the resource"):
        marker = lease_path.read_text()
    assert socket.gethostname() in marker
    lease_path.write_text(marker.replace(f"host={socket.gethostname()}", "host=elsewhere"))
    with lock.acquire_lock(tmp_path / "lock", "the resource"):
        assert "elsewhere" not in lease_path.read_text()
    assert not list(tmp_path.iterdir())


def test_held_lock_times_out_and_names_its_holder(tmp_path):
    with (
        lock.acquire_lock(tmp_path / "lock", "the resource"),
        ThreadPoolExecutor() as pool,
        pytest.raises(LockTimeoutError, match=f"process {os.getpid()} on .* is using the resource"),
    ):
        pool.submit(lock.acquire_lock(tmp_path / "lock", "the resource", timeout=0).__enter__).result()
    assert not list(tmp_path.iterdir())


def test_every_metadata_field_is_stored(tmp_path):
    fit_corpus(tmp_path / "fit.h5", 30)
    metadata = read_fit_metadata(tmp_path / "fit.h5")
    assert len(metadata.to_settings()) == len(fields(metadata))
    assert FitMetadata.from_settings(metadata.to_settings() | {"added_later": 1}) == metadata
    assert (metadata.sampler_version, metadata.preprocessing_version) == (
        SAMPLER_VERSION,
        PREPROCESSING_VERSION,
    )
