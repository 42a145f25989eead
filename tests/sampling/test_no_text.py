"""Redacted (`--no-text`) fits: what they omit, and that they give the same results."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sampling.harness import (
    EVERY_MODEL,
    assert_same_fit,
    fit_corpus,
    forbid_sampling,
    make_themed_corpus,
    read_datasets,
    read_decoded_text,
)

import topicchains as tc
from topicchains.corpus.redaction import redact_corpus
from topicchains.store.fit_file import FitFile
from topicchains.store.redaction import decrypt_bytes, encrypt_bytes

TABLE = """\
id,label,authors,year,phone,first_line,text
private 1,private a,Private Writer,1901,5550100199,private line...,zebra yak walrus zebra vole Hiddenname
private 2,private b,Private Editor,1902-03-04,5550100198,private line...,walrus urchin the yak toad toad
"""
SECRETS = ("private", "Private", "5550100199", "zebra yak", "iddenname", "first_line")
OPTIONS = {"chains": 2, "sweeps": 20, "cores": 1, "progress": False}


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "table.csv").write_text(TABLE)
    (tmp_path / "private-names.txt").write_text("hiddenname")
    return tc.Corpus.read(tmp_path / "table.csv", stop_words=["english", tmp_path / "private-names.txt"])


def is_sorted_within(values, offsets):
    return all(list(values[start:end]) == sorted(values[start:end]) for start, end in pairwise(offsets))


@pytest.mark.parametrize("is_stripped", [False, True], ids=["new fit", "finished fit"])
def test_redacted_file_holds_no_free_text(is_stripped, corpus, tmp_path):
    path = tmp_path / "fit.h5"
    if is_stripped:
        tc.fit(corpus, out=path, **OPTIONS)
        assert all(secret in read_decoded_text(path) for secret in SECRETS)
    fit = tc.fit(corpus, out=path, texts=False, **OPTIONS)
    assert [secret for secret in SECRETS if secret in read_decoded_text(path)] == []
    assert fit.vocabulary == ["toad", "urchin", "vole", "walrus", "yak", "zebra"]
    assert fit.corpus.metadata == {"year": ["1901", "1902-03-04"]}
    assert (fit.corpus.ids, fit.corpus.labels, fit.corpus.texts) == (["1", "2"], None, None)
    assert fit.corpus.author_names == ["author 1", "author 2"]
    assert fit.corpus.encode(["the yak"]).unknown.tolist() == [0]


def test_named_columns_are_kept(corpus):
    kept = tc.fit(corpus, texts=False, keep_columns=["id", "label", "authors", "phone"], **OPTIONS).corpus
    assert (kept.ids, kept.labels, kept.author_names) == (corpus.ids, corpus.labels, corpus.author_names)
    assert "phone" in kept.metadata and "first_line" not in kept.metadata


@settings(max_examples=30, deadline=None, derandomize=True)
@given(documents=st.lists(st.lists(st.sampled_from("abcdé"), min_size=1), min_size=1), rng=st.randoms())
def test_redacted_corpus_is_independent_of_word_order(documents, rng):
    shuffled = [rng.sample(document, len(document)) for document in documents]
    first, second = (redact_corpus(tc.Corpus.from_tokens(each)) for each in (documents, shuffled))
    assert first.fingerprint == second.fingerprint == redact_corpus(first).fingerprint
    assert [first.vocabulary[word] for word in first.words] == [w for d in documents for w in sorted(d)]


@EVERY_MODEL
def test_stripped_fit_has_no_token_order_and_extends_exactly(model, tmp_path):
    path = tmp_path / "fit.h5"
    original = fit_corpus(path, 40, model=model, chains=2)
    with forbid_sampling():
        stripped = fit_corpus(path, 40, model=model, chains=2, texts=False)
    np.testing.assert_equal(stripped.trace, original.trace)
    np.testing.assert_allclose(stripped.doc_topic, original.doc_topic, rtol=1e-6)
    np.testing.assert_allclose(stripped.topic_word, original.topic_word[:, np.argsort(original.vocabulary)])
    assert stripped.heldout.perplexity == pytest.approx(original.heldout.perplexity)

    datasets = read_datasets(path)
    assert not [name for name in datasets if "/state/" in name or name.startswith("heldout/")]
    assert (np.diff(datasets["chains/0/sums/heldout"]) >= 0).all()
    for chain in range(2):
        estimate = FitFile(path).read_arrays(f"chains/{chain}/estimate")
        tokens = list(zip(datasets["corpus/arrays/words"], estimate["assignments"], strict=True))
        assert is_sorted_within(tokens, datasets["corpus/arrays/offsets"])
        for snapshot in FitFile(path).read_arrays(f"chains/{chain}/snapshots").values():
            tokens = list(zip(datasets["corpus/arrays/words"], snapshot, strict=True))
            assert is_sorted_within(tokens, datasets["corpus/arrays/offsets"])
        assert is_sorted_within(estimate["group_topics"], estimate["group_offsets"])
        assert b"assignments" not in datasets[f"chains/{chain}/encrypted_record"].tobytes()

    assert fit_corpus(path, 60, model=model, texts=False).settings["redacted"]
    with forbid_sampling():
        fit_corpus(path, 60, model=model, force=True)
    fit_corpus(tmp_path / "reference.h5", 60, model=model)
    assert_same_fit(path, tmp_path / "reference.h5")


def test_redacted_fit_resumes_from_its_encrypted_state(tmp_path, capsys):
    fit_corpus(tmp_path / "fit.h5", 40, texts=False)
    fit_corpus(tmp_path / "fit.h5", 60, texts=False)
    stderr = capsys.readouterr().err
    assert "resuming from sweep 40" in stderr and "damaged" not in stderr


def test_redaction_and_names_persist_until_forced(corpus, tmp_path):
    path = tmp_path / "fit.h5"
    fit = tc.fit(corpus, out=path, texts=False, keep_columns="phone", **OPTIONS)
    fit.name_topics({0: "Animals"})
    fit.save(path)
    expected = path.read_bytes()
    assert tc.fit(corpus, out=path, **OPTIONS).corpus.texts is None
    assert path.read_bytes() == expected
    tc.fit(corpus, out=path, force=True, **OPTIONS)
    assert (tc.load(path).corpus.texts, tc.load(path).topic_names) == (corpus.texts, {0: "Animals"})


def test_redacted_fit_refuses_input_in_another_order(corpus, tmp_path):
    tc.fit(corpus, out=tmp_path / "fit.h5", texts=False, **OPTIONS)
    reordered = replace(corpus, words=np.concatenate([corpus.words[1::-1], corpus.words[2:]]))
    with pytest.raises(tc.InputError, match="different corpus"):
        tc.fit(reordered, out=tmp_path / "fit.h5", texts=False, **OPTIONS)


def test_in_memory_redaction_equals_stored_redaction(corpus, tmp_path):
    path, copy_path = tmp_path / "fit.h5", tmp_path / "copy.h5"
    tc.fit(corpus, out=path, **OPTIONS)
    FitFile(path).redact(["id", "phone"]).redact(["id"]).save(copy_path)
    tc.fit(corpus, out=path, texts=False, keep_columns="id", **OPTIONS)
    actual, expected = (
        {name: array for name, array in read_datasets(each).items() if "encrypted" not in name}
        for each in (copy_path, path)
    )
    np.testing.assert_equal(actual, expected)
    with forbid_sampling():
        tc.fit(corpus, out=copy_path, force=True, **OPTIONS)
    assert tc.load(copy_path).corpus.texts == corpus.texts


def test_redacted_fit_with_compressed_snapshots_is_written_and_extended(tmp_path):
    """Arrays of 1,024 values are chunked, and HDF5 crashes when it copies such a dataset while it is open."""
    corpus = make_themed_corpus(documents=60, length=40)
    for sweeps in (20, 40):
        fit = tc.fit(corpus, tc.LDA(3), out=tmp_path / "fit.h5", texts=False, **OPTIONS | {"sweeps": sweeps})
    expected = tc.fit(corpus, tc.LDA(3), **OPTIONS | {"sweeps": 40})
    for redacted in (fit, expected.redact()):
        np.testing.assert_allclose(redacted.doc_topic, expected.doc_topic, rtol=1e-12)
    np.testing.assert_allclose(tc.pool_fits([fit]).doc_topic, expected.doc_topic, atol=1e-3)


def test_redacted_passage_fit_is_sorted_within_passages():
    corpus = make_themed_corpus(documents=6, length=60)
    fit = tc.fit(corpus, tc.LDA(3, passage_tokens=20), **OPTIONS)
    redacted = fit.redact()
    original_words = np.array(corpus.vocabulary)[corpus.words].reshape(-1, 20)
    stored_words = np.array(redacted.vocabulary)[redacted.corpus.words].reshape(-1, 20)
    np.testing.assert_equal(stored_words, np.sort(original_words, axis=1))
    np.testing.assert_allclose(redacted.doc_topic_interval(), fit.doc_topic_interval(), atol=1e-4)


def test_decryption_needs_the_key_and_intact_ciphertext():
    ciphertext = encrypt_bytes(b"chain state", b"key")
    assert decrypt_bytes(ciphertext, b"key") == b"chain state"
    for data, key in [(ciphertext, b"other key"), (ciphertext[:-1], b"key")]:
        with pytest.raises(ValueError, match="HMAC"):
            decrypt_bytes(data, key)
