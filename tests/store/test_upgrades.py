"""Files that release 0.1.0 wrote, from `make_release_fixtures.py`."""

import json
import shutil
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from sampling.harness import forbid_sampling, read_decoded_text
from store.make_release_fixtures import MODELS, OPTIONS

import topicchains as tc
from topicchains.models.base import Chain
from topicchains.models.version import SAMPLER_VERSION
from topicchains.store.corpus_file import load_corpus, read_corpus_info
from topicchains.store.fit_file import FitFile, read_fit_metadata
from topicchains.store.migrations import compute_legacy_checkpoint_key

PREPARED_CORPUS = "nature-0123456789.h5"
DRAWS_DIFFER = "differ from those of one uninterrupted run"


@pytest.fixture(autouse=True)
def extract_release_files(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("release-0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def refit(path, model_name, **changes):
    return tc.fit(tc.Corpus.read("texts.csv"), MODELS[model_name], out=path, **OPTIONS | changes)


def set_source_hash(path, source_hash):
    with h5py.File(path, "r+") as file:
        file.attrs["settings"] = json.dumps(json.loads(file.attrs["settings"]) | {"kernels": source_hash})


@pytest.mark.parametrize("name", MODELS)
def test_released_fit_opens_and_extends(name, capsys):
    fit, expected = tc.load(f"{name}.h5"), np.load(f"{name}.npz")
    np.testing.assert_allclose(fit.chain(fit.representative).topic_word, expected["topic_word"], rtol=1e-6)
    np.testing.assert_allclose(fit.chain(fit.representative).doc_topic, expected["doc_topic"], rtol=1e-6)
    assert fit.heldout.perplexity == pytest.approx(expected["heldout"])
    assert fit.model == MODELS[name] and fit.corpus.texts == tc.Corpus.read("texts.csv").texts
    assert (fit.settings["sampler_version"], fit.settings["preprocessing_version"]) == (1, 1)
    assert fit.versions["kernels"] == "598da69a6d78"
    with forbid_sampling():
        refit(f"{name}.h5", name)
    extended = refit(f"{name}.h5", name, sweeps=60)
    stderr = capsys.readouterr().err
    assert "resuming from sweep 40" in stderr and (DRAWS_DIFFER in stderr) == (SAMPLER_VERSION != 1)
    np.testing.assert_equal(extended.full_trace["log_likelihood"][:, :8], fit.full_trace["log_likelihood"])
    assert extended.full_trace["log_likelihood"].shape == (2, 12)


def test_released_checkpoints_are_resumed(capsys):
    resumed = refit("interrupted.h5", "chdp")
    assert "resuming from sweep 40 (by chain: 40, 25)" in capsys.readouterr().err
    expected = tc.load("chdp.h5").full_trace["log_likelihood"]
    np.testing.assert_equal(resumed.full_trace["log_likelihood"][0], expected[0])
    np.testing.assert_equal(resumed.full_trace["log_likelihood"][1, :5], expected[1, :5])
    assert not Path("interrupted.h5.checkpoints").exists()


def test_shorter_run_keeps_released_checkpoints():
    with pytest.raises(tc.InputError, match="--force"):
        refit("interrupted.h5", "chdp", sweeps=30)
    assert len(list(Path().glob("interrupted.h5.checkpoints/*/chain-?.h5"))) == 2


@pytest.mark.parametrize("path", ["chdp.h5", "interrupted.h5"])
def test_later_sampler_extends_released_chains_and_says_so(path, monkeypatch, capsys):
    for module in ("contents", "rounds", "resume"):
        monkeypatch.setattr(f"topicchains.sampling.{module}.SAMPLER_VERSION", 99)
    get_scalars = Chain.get_scalars
    monkeypatch.setattr(Chain, "get_scalars", lambda chain: get_scalars(chain) | {"added_later": 0.0})
    with forbid_sampling():
        refit("lda.h5", "lda")
    assert DRAWS_DIFFER not in capsys.readouterr().err
    extended = refit(path, "chdp", sweeps=60, chains=3)
    stderr = capsys.readouterr().err
    assert "resuming from sweep 40" in stderr and DRAWS_DIFFER in stderr
    assert extended.settings["sampler_version"] == 1
    assert extended.trace.keys() == tc.load("chdp.h5").trace.keys()


def test_other_source_hash_is_an_older_sampler(capsys):
    shutil.copy("chdp.h5", "interrupted.h5")
    set_source_hash("interrupted.h5", "0123456789ab")
    settings, directory = FitFile("interrupted.h5").settings, Path("interrupted.h5.checkpoints")
    key = compute_legacy_checkpoint_key(settings, "0123456789ab")
    next(directory.glob("*/")).rename(directory / key)
    extended = refit("interrupted.h5", "chdp", sweeps=60)
    assert "sampler version 0" in capsys.readouterr().err
    assert (extended.settings["sampler_version"], extended.versions["kernels"]) == (0, "0123456789ab")
    assert not directory.exists()


def test_released_fit_keeps_its_topics_and_names_until_it_is_pooled(cli):
    expected = np.load("lda.npz")["topic_word"]
    with forbid_sampling():
        for fit in (tc.load("named.h5"), refit("named.h5", "lda")):
            assert not fit.has_consensus_topics and fit.topic_names == {0: "Première"}
            np.testing.assert_allclose(fit.topic_word, expected, rtol=1e-6)
        assert "topicchains pool" in fit.verdict and "reproducibility" not in fit.topics()
        cli("merge", "named.h5", "0", "1", fails="run `topicchains pool`")
        assert refit("named.h5", "lda", texts=False).topic_names == {0: "Première"}
        cli("pool", "named.h5", "--out", "named.h5")
    pooled = tc.load("named.h5")
    (topic,) = pooled.topic_names
    assert pooled.has_consensus_topics and set(pooled.top_words(topic, 4)) == set(fit.top_words(0, 4))
    assert pooled.chain(fit.representative).topic_names == {0: "Première"}
    pooled.name_topics({topic: "Renamed"})
    repooled = tc.pool_fits([pooled])
    assert (repooled.topic_names, repooled.unmatched_names) == ({topic: "Renamed"}, {})


def test_released_names_follow_their_topics_through_an_extension():
    expected = set(tc.load("named.h5").top_words(0, 4))
    extended = refit("named.h5", "lda", sweeps=60)
    ((topic, name),) = extended.topic_names.items()
    assert name == "Première" and set(extended.top_words(topic, 4)) == expected


@pytest.mark.parametrize("name", ["hdp", "multilevel-hdp", "hdp-author-2"])
def test_released_fit_pools_with_a_new_fit(name):
    pooled = tc.pool_fits([f"{name}.h5", refit("new.h5", name, seed=2)])
    assert pooled.n_chains == 4 and pooled.topic_sizes.sum() == pytest.approx(pooled.corpus.n_tokens)
    assert np.isfinite(pooled.doc_topic_interval()).all() and pooled.verdict


def test_pooling_a_released_no_text_fit_redacts_it():
    tc.pool_fits(["no-text.h5"]).save("pooled.h5")
    corpus = tc.load("pooled.h5").corpus
    assert "private remark" not in read_decoded_text("pooled.h5")
    assert all((np.diff(words) >= 0).all() for words in np.split(corpus.words, corpus.offsets[1:-1]))


def test_released_no_text_fit_is_redacted_by_a_rerun():
    assert [
        path.name
        for path in Path().glob("*.h5")
        if path.name != PREPARED_CORPUS and FitFile(path).needs_redaction
    ] == ["no-text.h5"]
    assert tc.load("no-text.h5").corpus.metadata["note"][0] == "private remark 0"
    assert "note" not in FitFile("no-text.h5").redact().read_corpus().metadata
    with forbid_sampling():
        refit("no-text.h5", "lda")
    assert "private remark" not in read_decoded_text("no-text.h5")
    assert refit("no-text.h5", "lda", sweeps=60).corpus.texts is None


def test_released_prepared_corpus_opens_and_its_fit_extends(cli):
    assert read_corpus_info(PREPARED_CORPUS) == ("nature", 1)
    assert tc.load("of-prepared.h5").corpus.texts == load_corpus(PREPARED_CORPUS).texts
    assert read_fit_metadata("of-prepared.h5").corpus_name == "nature"
    command = ["fit", PREPARED_CORPUS, "--out=of-prepared.h5", *(f"--{n}={v}" for n, v in OPTIONS.items())]
    expected = Path("of-prepared.h5").read_bytes()
    cli(*command)
    assert Path("of-prepared.h5").read_bytes() == expected
    cli(*command, "--sweeps=60")
    metadata = read_fit_metadata("of-prepared.h5")
    assert (metadata.sweeps, metadata.corpus_name, metadata.preprocessing_version) == (60, "nature", 1)


def test_refusal_names_preprocessing_versions():
    Path("texts.csv").write_text(Path("texts.csv").read_text("utf-8").replace("oak", "yew"), "utf-8")
    with pytest.raises(tc.InputError, match="preprocessing version 1 in the file"):
        refit("lda.h5", "lda")
