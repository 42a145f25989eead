"""The chains of a redacted (`--no-text`) fit: results without word order, and an encrypted full record.

A sampler's state follows the reading order in ways that differ by model, and resuming needs it unchanged.
It is therefore encrypted as a whole, with a key that only the original input gives.
"""

import hashlib
import hmac
import io
from collections.abc import Iterable, Sequence

import h5py
import numpy as np

from topicchains.corpus.ragged import take_rows
from topicchains.store.hdf5 import Arrays, open_hdf5_stream, read_arrays, write_arrays

ENCRYPTED_RECORD = "encrypted_record"
_NONCE_BYTES = 32
# Members of a chain's group that are per draw, per document or per topic. Unlisted members are omitted.
_ORDER_FREE_GROUPS = ("trace", "vectors")
_ORDER_FREE_ESTIMATES = (
    *("smoothing", "concentration", "base", "n_documents", "base_weights"),
    *("link_offsets", "link_groups", "link_weights", "group_offsets"),
)


def write_redacted_chains(
    target: h5py.Group, sources: Iterable[h5py.Group], token_sort_keys: np.ndarray, key: bytes | None
) -> None:
    """Write one redacted group into `target` for each chain in `sources`.

    Parameters
    ----------
    target : h5py.Group
    sources : iterable of h5py.Group
        Chain records whose tokens are in the order of `token_sort_keys`.
    token_sort_keys : ndarray of shape (n_tokens,)
        From `compute_token_sort_keys`.
    key : bytes or None
        Encrypts a full copy of each record. None if `sources` are already redacted, and so have that copy.
    """
    heldout_order = None
    for index, source in enumerate(sources):
        group = target.create_group(str(index))
        group.attrs.update(source.attrs)
        for name in _ORDER_FREE_GROUPS:
            source.copy(name, group)
        estimate = _redact_estimate(read_arrays(source["estimate"]), token_sort_keys)
        write_arrays(group.create_group("estimate"), estimate)
        snapshots = group.create_group("snapshots")
        # No dataset may stay open: HDF5 overruns a buffer when it copies one whose chunks are cached.
        for sweep, assignments in read_arrays(source.get("snapshots", {})).items():
            write_arrays(snapshots, {sweep: _sort_assignments(assignments, token_sort_keys)})
        sums = group.create_group("sums")
        if "heldout" in source["sums"]:
            # Perplexity needs only that all chains list the held-out tokens in the same order.
            probabilities = source["sums/heldout"][...]
            heldout_order = np.argsort(probabilities) if heldout_order is None else heldout_order
            write_arrays(sums, {"heldout": probabilities[heldout_order]})
        if key:
            with open_hdf5_stream(stream := io.BytesIO(), "checkpoint") as file:
                file.copy(source, "chain")
            group[ENCRYPTED_RECORD] = np.frombuffer(encrypt_bytes(stream.getvalue(), key), np.uint8)
        else:
            source.copy(ENCRYPTED_RECORD, group)


def reorder_consensus_words(
    consensus: Arrays, vocabulary: Sequence[str], new_vocabulary: Sequence[str]
) -> Arrays:
    """Return the stored `consensus` topics with their words in the order of `new_vocabulary`."""
    index_by_word = {word: index for index, word in enumerate(vocabulary)}
    rows = np.array([index_by_word[word] for word in new_vocabulary])
    entries, offsets = take_rows(consensus["word_offsets"], rows)
    reordered = {name: consensus[name][entries] for name in ("word_topics", "word_counts")}
    return {**consensus, **reordered, "word_offsets": offsets}


def _sort_assignments(assignments: np.ndarray, token_sort_keys: np.ndarray) -> np.ndarray:
    return assignments[np.lexsort((assignments, token_sort_keys))]


def _redact_estimate(estimate: Arrays, token_sort_keys: np.ndarray) -> Arrays:
    """Sort the assignments with their tokens, and each group's topics, which are in order of appearance."""
    assignments, topics, offsets = (
        estimate[name] for name in ("assignments", "group_topics", "group_offsets")
    )
    topic_order = np.lexsort((topics, np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))))
    return {name: estimate[name] for name in _ORDER_FREE_ESTIMATES} | {
        "assignments": _sort_assignments(assignments, token_sort_keys),
        "group_topics": topics[topic_order],
        "group_counts": estimate["group_counts"][topic_order],
    }


def encrypt_bytes(plaintext: bytes, key: bytes) -> bytes:
    """Return the HMAC-SHA256 of `plaintext`, then `plaintext` XOR the SHAKE-256 stream of key and HMAC."""
    nonce = hmac.digest(key, plaintext, "sha256")
    return nonce + _apply_keystream(plaintext, key + nonce)


def decrypt_bytes(ciphertext: bytes, key: bytes) -> bytes:
    """Invert `encrypt_bytes`. Raise `ValueError` if `key` is wrong or `ciphertext` was altered."""
    nonce = ciphertext[:_NONCE_BYTES]
    plaintext = _apply_keystream(ciphertext[_NONCE_BYTES:], key + nonce)
    if hmac.digest(key, plaintext, "sha256") != nonce:
        raise ValueError("the encrypted record does not match its HMAC")
    return plaintext


def _apply_keystream(data: bytes, seed: bytes) -> bytes:
    keystream = hashlib.shake_256(seed).digest(len(data))
    return (np.frombuffer(data, np.uint8) ^ np.frombuffer(keystream, np.uint8)).tobytes()
