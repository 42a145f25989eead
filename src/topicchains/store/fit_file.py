"""The fit file: one finished fit. See docs/trace-format.md."""

import io
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.models.passages import split_into_passages
from topicchains.store.annotations import TopicEdits
from topicchains.store.corpus_file import read_corpus, write_corpus
from topicchains.store.hdf5 import (
    Arrays,
    Snapshot,
    create_hdf5_file,
    open_hdf5_stream,
    read_arrays,
    read_json,
    write_arrays,
)
from topicchains.store.lock import acquire_lock
from topicchains.store.metadata import FitMetadata, compute_token_fingerprint, derive_record_key
from topicchains.store.migrations import migrate_settings
from topicchains.store.record import ChainLocation, read_chain_group
from topicchains.store.redaction import reorder_consensus_words, write_redacted_chains

TopicNames = list[dict[int, str]]  # the named topics of each chain, and then of any consensus


@dataclass(frozen=True)
class FitContents:
    """Everything in a fit file except the chains. The writer applies `metadata.redacted`."""

    metadata: FitMetadata
    corpus: Corpus  # the sampled tokens
    heldout: Arrays  # `words` and `offsets` of the held-out tokens, if any
    names: TopicNames
    consensus: Arrays | None = None  # with the words in the order of `corpus`
    edits: TopicEdits | None = None  # present with `consensus`


def acquire_fit_lock(path: Path) -> AbstractContextManager[None]:
    """Return the lock that a process must hold to replace the fit at `path`."""
    target = path.resolve()
    return acquire_lock(target.with_name(f".{target.name}.lock"), str(path))


def stack_chains(chains: Sequence[Arrays]) -> Arrays:
    """Stack each array that all `chains` have along a new first axis."""
    names = [name for name in chains[0] if all(name in chain for chain in chains)]
    return {name: np.stack([chain[name] for chain in chains]) for name in names}


def write_fit(
    path: Path, contents: FitContents, locations: Sequence[ChainLocation], *, durable: bool
) -> None:
    """Atomically replace `path` by a new file, which retains no bytes of the old one."""

    def iter_chain_groups() -> Iterator[h5py.Group]:
        for location in locations:
            with location.open() as group:
                yield group

    key = derive_record_key(contents.corpus) if contents.metadata.redacted else None
    with create_hdf5_file(path, "fit", durable=durable) as file:
        _write_contents(file, contents, iter_chain_groups(), key)


def _write_contents(
    file: h5py.File, contents: FitContents, sources: Iterable[h5py.Group], key: bytes | None
) -> None:
    metadata, corpus, chains = contents.metadata, contents.corpus, file.create_group("chains")
    file.attrs["settings"] = json.dumps(metadata.to_settings())
    write_arrays(file.create_group("heldout"), {} if metadata.redacted else contents.heldout)
    if metadata.redacted:
        from topicchains.corpus.redaction import compute_token_sort_keys, redact_corpus

        # Tokens stay in their passages, so that the consensus topics can be computed again.
        passages = replace(corpus, offsets=split_into_passages(corpus.offsets, metadata.passage_tokens))
        write_redacted_chains(chains, sources, compute_token_sort_keys(passages), key)
        corpus = redact_corpus(corpus, metadata.keep_columns, passages.offsets)
    else:
        for index, source in enumerate(sources):
            chains.copy(source, str(index))
    write_corpus(file.create_group("corpus"), corpus, texts=metadata.has_texts)
    if consensus := contents.consensus:
        if metadata.redacted:
            consensus = reorder_consensus_words(consensus, contents.corpus.vocabulary, corpus.vocabulary)
        write_arrays(file.create_group("consensus"), consensus)
    _write_names(file, contents.names, contents.edits)
    traces = stack_chains([read_arrays(chains[f"{index}/trace"]) for index in range(metadata.chains)])
    sweeps = np.arange(metadata.thin, metadata.sweeps + 1, metadata.thin)
    is_warmup = sweeps <= metadata.warmup
    _write_arviz_group(file.create_group("posterior"), traces, sweeps, ~is_warmup)
    if is_warmup.any():
        _write_arviz_group(file.create_group("warmup_posterior"), traces, sweeps, is_warmup)


def _write_arviz_group(group: h5py.Group, traces: Arrays, sweeps: np.ndarray, draw_mask: np.ndarray) -> None:
    group["chain"] = np.arange(len(next(iter(traces.values()))))
    group["draw"] = sweeps[draw_mask]
    dimensions = ("chain", "draw")
    for name in dimensions:
        group[name].make_scale(name)
    for name, draws in traces.items():
        variable = group.create_dataset(name, data=draws[:, draw_mask])
        for axis, dimension in zip(variable.dims, dimensions, strict=True):
            axis.attach_scale(group[dimension])


def _list_named_groups(file: h5py.File) -> list[h5py.Group]:
    chains = [file[f"chains/{index}"] for index in range(len(file["chains"]))]
    return [*chains, file["consensus"]] if "consensus" in file else chains


def _write_names(file: h5py.File, names: TopicNames, edits: TopicEdits | None) -> None:
    for group, group_names in zip(_list_named_groups(file), names, strict=True):
        if group_names or "topic_names" in group.attrs:
            group.attrs["topic_names"] = json.dumps(group_names)
    if edits:
        file["consensus"].attrs["edits"] = edits.to_json()


def _read_names(file: h5py.File) -> tuple[TopicNames, TopicEdits | None]:
    stored = (json.loads(group.attrs.get("topic_names", "{}")) for group in _list_named_groups(file))
    edits = TopicEdits.from_json(file["consensus"].attrs["edits"]) if "consensus" in file else None
    return [{int(topic): name for topic, name in names.items()} for names in stored], edits


def combine_fit_files(
    files: Sequence["FitFile"], complete: Callable[[FitContents], FitContents]
) -> "FitFile":
    """Return an in-memory fit with the chains of all `files`, and the corpus of the first.

    `complete` adds the consensus topics to its contents.
    """
    first, names = files[0], [each for file in files for each in file.names[: file.metadata.chains]]
    metadata = replace(first.resolve_metadata(), chains=len(names))
    if files[1:]:
        metadata = replace(
            metadata,
            pooled_seeds=[seed for file in files for seed in file.metadata.all_seeds],
            sampler_version=min(file.metadata.sampler_version for file in files),
            stopped=None,
        )

    def iter_chain_groups() -> Iterator[h5py.Group]:
        for file in files:
            with file.open() as source:
                yield from _list_named_groups(source)[: file.metadata.chains]

    contents = complete(
        FitContents(metadata, first.read_corpus(), first.read_arrays("heldout"), deepcopy(names))
    )
    with open_hdf5_stream(stream := io.BytesIO(), "fit") as file:
        _write_contents(file, contents, iter_chain_groups(), None)
    return FitFile(first.path, stream.getvalue())


def read_fit_metadata(path: str | Path) -> FitMetadata:
    """Read the metadata of the fit at `path`."""
    return FitFile(path).metadata


class FitFile(Snapshot):
    """A fit file whose arrays are decoded on request.

    Attributes
    ----------
    metadata : FitMetadata
    settings : dict
        `metadata` under its stored keys.
    names : list of dict
        The named topics of each chain, and then of any consensus.
    edits : TopicEdits or None
        None if there are no consensus topics. `save` stores changes to this and to `names`.
    """

    def __init__(self, path: str | Path, content: bytes | None = None) -> None:
        super().__init__(path, "fit", content)
        with self.open() as file:
            settings = migrate_settings(json.loads(file.attrs["settings"]), self.path)
            self._stored_labels = _read_names(file)
        self.metadata = FitMetadata.from_settings(settings)
        self.settings: dict[str, Any] = self.metadata.to_settings()
        self.names, self.edits = deepcopy(self._stored_labels)

    @property
    def has_user_edits(self) -> bool:
        """Whether the fit has a topic name or a merge, which resampling would not recreate."""
        return bool(self.list_user_edits())

    def list_user_edits(self) -> set[str]:
        """Return every topic name in the file, whether shown or not, and a phrase for each merge."""
        edits = self.edits or TopicEdits()
        names = {name for each in (*self.names, edits.names_before_merge) for name in each.values()}
        merges = (f"merge of topics {' '.join(map(str, group))}" for group in edits.merges)
        return names.union(edits.unmatched_names, merges)

    @property
    def needs_redaction(self) -> bool:
        """Whether this is a `--no-text` fit of release 0.1.0, which kept word order and metadata."""
        metadata = self.metadata
        if metadata.token_fingerprint or metadata.has_texts or metadata.texts_at:
            return False
        with self.open() as file:  # an input that came tokenised never had texts
            return bool(read_json(file["corpus/json"], "recipe").get("tokenizer"))

    def resolve_metadata(self) -> FitMetadata:
        """Return `metadata` with its `token_fingerprint`, which is computed if the file has none."""
        if self.metadata.token_fingerprint:
            return self.metadata
        fingerprint = compute_token_fingerprint(self.read_corpus(texts=False), self.metadata.model)
        return replace(self.metadata, token_fingerprint=fingerprint)

    def redact(self, keep_columns: Collection[str] = ()) -> "FitFile":
        """Return an in-memory copy with the content of a `--no-text` fit.

        A fit that is already redacted is copied as it is, unless `keep_columns` is given.
        """
        if self.metadata.redacted and not keep_columns:
            duplicate = copy(self)
            duplicate.names, duplicate.edits = deepcopy((self.names, self.edits))
            return duplicate
        metadata = replace(
            self.resolve_metadata(), has_texts=False, texts_at=[], redacted=True, keep_columns=[*keep_columns]
        )
        corpus = self.read_corpus(texts=False)
        contents = FitContents(metadata, corpus, {}, self.names, self.read_consensus(corpus), self.edits)
        key = None if self.metadata.redacted else derive_record_key(contents.corpus)
        with self.open() as source, open_hdf5_stream(stream := io.BytesIO(), "fit") as file:
            _write_contents(file, contents, (source[f"chains/{n}"] for n in range(metadata.chains)), key)
        return FitFile(self.path, stream.getvalue())

    def save(self, path: str | Path) -> None:
        """Write the file to `path` atomically, with the current `names` and `edits`."""
        if (self.names, self.edits) == self._stored_labels:
            return super().save(path)
        with create_hdf5_file(path, "fit", copy_of=self.content) as file:
            _write_names(file, self.names, self.edits)

    def list_chain_locations(self, corpus: Corpus) -> list[ChainLocation]:
        """Return where each chain can be resumed from. `corpus` holds the sampled tokens in reading order."""
        key = derive_record_key(corpus) if self.metadata.redacted else None
        return [
            ChainLocation(self.path, "fit", f"chains/{index}", self.metadata.sampler_version, key)
            for index in range(self.metadata.chains)
        ]

    def read_corpus(self, *, texts: bool = True) -> Corpus:
        """Read the sampled corpus, with any stored texts if `texts` is true."""
        with self.open() as file:
            return read_corpus(file["corpus"], texts=texts)

    def read_arrays(self, group: str) -> Arrays:
        """Read every dataset of the HDF5 `group`."""
        with self.open() as file:
            return read_arrays(file[group])

    def read_chain_arrays(self, chain: int, group: str) -> Arrays:
        """Read one group of one chain, such as its `estimate` or `snapshots`."""
        with self.open() as file:
            return read_chain_group(file[f"chains/{chain}"], group)

    def read_consensus(self, corpus: Corpus) -> Arrays | None:
        """Read any consensus topics, with the words in the order of `corpus`, which has the same words."""
        if not self.edits:
            return None
        vocabulary = self.read_corpus(texts=False).vocabulary
        return reorder_consensus_words(self.read_arrays("consensus"), vocabulary, corpus.vocabulary)

    def read_stacked_arrays(self, group: str) -> Arrays:
        """Read the `trace`, `vectors` or `sums` of every chain; each array has shape (n_chains, ...)."""
        return stack_chains([self.read_arrays(f"chains/{n}/{group}") for n in range(self.metadata.chains)])

    def read_chain_attribute(self, name: str) -> list[Any]:
        """Read the HDF5 attribute `name` of every chain."""
        with self.open() as file:
            return [file[f"chains/{n}"].attrs[name] for n in range(self.metadata.chains)]
