"""A corpus in HDF5: inside a fit, or as a prepared file that many fits share."""

import json
from pathlib import Path
from typing import NamedTuple

import h5py

from topicchains.corpus.corpus import Corpus
from topicchains.corpus.version import PREPROCESSING_VERSION
from topicchains.store.hdf5 import Snapshot, create_hdf5_file, read_json, write_arrays, write_json
from topicchains.store.migrations import FIRST_PREPROCESSING_VERSION, infer_corpus_name

# The stored fields of `Corpus`. The names are part of the file format; a field that is None is omitted.
_ARRAY_FIELDS = ("words", "offsets", "authors", "author_offsets", "author_tokens")
_JSON_FIELDS = ("vocabulary", "spellings", "ids", "author_names", "labels", "metadata", "recipe", "texts")


class CorpusInfo(NamedTuple):
    """The origin of a prepared corpus."""

    name: str  # in a study; otherwise empty
    preprocessing_version: int


def write_corpus(group: h5py.Group, corpus: Corpus, *, texts: bool = True) -> None:
    """Write `corpus` into the empty `group`, with its original texts if `texts` is true."""
    group.attrs["fingerprint"] = corpus.fingerprint
    group.attrs["sizes"] = json.dumps(
        {
            "documents": corpus.n_documents,
            "tokens": corpus.n_tokens,
            "words": len(corpus.vocabulary),
            "authors": len(corpus.author_names),
        }
    )
    arrays = {name: array for name in _ARRAY_FIELDS if (array := getattr(corpus, name)) is not None}
    write_arrays(group.create_group("arrays"), arrays)
    json_group = group.create_group("json")
    for name in _JSON_FIELDS:
        if (value := getattr(corpus, name)) is not None and (texts or name != "texts"):
            write_json(json_group, name, value)


def read_corpus(group: h5py.Group, *, texts: bool = True) -> Corpus:
    """Read a corpus that `write_corpus` wrote, with any original texts if `texts` is true."""
    arrays, json_group = group["arrays"], group["json"]
    json_names = [name for name in _JSON_FIELDS if name in json_group and (texts or name != "texts")]
    return Corpus(
        **{name: arrays[name][...] for name in _ARRAY_FIELDS if name in arrays},
        **{name: read_json(json_group, name) for name in json_names},
    )


def save_corpus(corpus: Corpus, path: str | Path, queries: Corpus | None = None, name: str = "") -> None:
    """Write a prepared corpus, which `topicchains fit` accepts as its input.

    Parameters
    ----------
    corpus : Corpus
    path : str or Path
        The file to write, with the suffix `.h5`.
    queries : Corpus, optional
        Documents set aside for retrieval. A fit of this file never reads them.
    name : str, optional
        The name that fits of this file record as `corpus_name`.
    """
    with create_hdf5_file(path, "corpus") as file:
        file.attrs.update(name=name, preprocessing_version=PREPROCESSING_VERSION)
        write_corpus(file.create_group("corpus"), corpus)
        if queries is not None:
            write_corpus(file.create_group("queries"), queries)


def load_queries(path: str | Path) -> Corpus | None:
    """Read the queries of a prepared corpus, if it has any."""
    with Snapshot(path, "corpus").open() as file:
        return read_corpus(file["queries"]) if "queries" in file else None


def load_corpus(path: str | Path, texts: bool = True) -> Corpus:
    """Read a prepared corpus, with any original texts if `texts` is true."""
    with Snapshot(path, "corpus").open() as file:
        return read_corpus(file["corpus"], texts=texts)


def read_corpus_info(path: str | Path) -> CorpusInfo:
    """Read the name and the preprocessing version of a prepared corpus."""
    with Snapshot(path, "corpus").open() as file:
        version = file.attrs.get("preprocessing_version", FIRST_PREPROCESSING_VERSION)
        return CorpusInfo(file.attrs.get("name") or infer_corpus_name(path), int(version))


def read_corpus_sizes(path: str | Path) -> dict[str, int]:
    """Read the counts of `documents`, `tokens`, `words` and `authors` in a prepared corpus."""
    with Snapshot(path, "corpus").open() as file:
        return json.loads(file["corpus"].attrs["sizes"])


def read_corpus_texts(path: str | Path, fingerprint: str) -> list[str] | None:
    """Read the original texts, if the file has them and its corpus still has this `fingerprint`."""
    with Snapshot(path, "corpus").open() as file:
        group = file["corpus"]
        if group.attrs["fingerprint"] == fingerprint and "texts" in group["json"]:
            return read_json(group["json"], "texts")
    return None


def is_corpus_file(path: object) -> bool:
    """Return whether `path` has an HDF5 suffix. Reading it distinguishes a corpus from other HDF5 files."""
    return isinstance(path, str | Path) and Path(path).suffix.lower() in (".h5", ".hdf5")
