"""The consensus topics of a fit's stored chains."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from topicchains.analysis.cluster_evidence import has_group_evidence
from topicchains.analysis.consensus_clusters import find_consensus_clusters
from topicchains.analysis.merging import TopicEditor
from topicchains.analysis.pooling import ChainStates, pool_topics
from topicchains.corpus.corpus import Corpus
from topicchains.errors import CorruptFileError
from topicchains.models.allocation import Passages
from topicchains.models.estimate import Estimate
from topicchains.models.passages import split_into_passages
from topicchains.models.specs import MODELS, make_model
from topicchains.sampling.edit_transfer import EditTransfer
from topicchains.store.annotations import TopicEdits
from topicchains.store.fit_file import FitContents, FitFile
from topicchains.store.hdf5 import Arrays
from topicchains.store.metadata import FitMetadata

# Returns the `estimate`, `snapshots` or `vectors` of the chain with the given index.
ChainReader = Callable[[int, str], Arrays]


def read_pooling_inputs(
    metadata: FitMetadata, corpus: Corpus, read_chain: ChainReader
) -> tuple[Passages, ChainStates]:
    """Return the sampled passages, and the states after warmup of the chains that `read_chain` reads."""

    def read_snapshots(chain: int) -> list[np.ndarray]:
        by_sweep = {int(sweep): state for sweep, state in read_chain(chain, "snapshots").items()}
        return [by_sweep[sweep] for sweep in sorted(by_sweep) if metadata.warmup < sweep < metadata.sweeps]

    offsets = split_into_passages(corpus.offsets, metadata.passage_tokens)
    estimates = [Estimate(**read_chain(chain, "estimate")) for chain in range(metadata.chains)]
    return Passages(corpus.words, offsets, len(corpus.vocabulary)), ChainStates(estimates, read_snapshots)


def add_consensus(
    contents: FitContents,
    read_chain: ChainReader,
    sources: Sequence[FitFile],
    topic_count: int | None = None,
    replaced: FitFile | None = None,
) -> FitContents:
    """Return `contents` with consensus topics, and for a clustered model the test for groups.

    Parameters
    ----------
    contents : FitContents
    read_chain : callable
    sources : sequence of FitFile
        Fits that had these chains. Their names and merges are copied.
    topic_count : int, optional
        By default, a number of topics that was requested for one of `sources` is kept.
    replaced : FitFile, optional
        A different fit that this one overwrites. Its names and merges are copied unless it is damaged.
    """
    metadata, corpus = contents.metadata, contents.corpus
    requested_counts = (
        int(each.read_arrays("consensus")["requested_count"]) for each in sources if each.edits
    )
    consensus = pool_topics(
        *read_pooling_inputs(metadata, corpus, read_chain),
        getattr(make_model(metadata.model, **metadata.parameters), "topics", None),
        topic_count or next(filter(None, requested_counts), None),
    )
    editor, chain_names = TopicEditor({}, TopicEdits(), consensus.n_topics), contents.names[: metadata.chains]
    transfer = EditTransfer(consensus, corpus, editor)
    for source in sources:
        transfer.copy_edits(source, {name for names in chain_names for name in names.values()})
    if replaced:
        with suppress(CorruptFileError):
            transfer.copy_edits(replaced)
    names, edits = editor.to_stored()
    arrays = consensus.to_arrays()
    if MODELS[metadata.model].clustered:
        draws = np.stack([read_chain(chain, "vectors")["clusters"] for chain in range(metadata.chains)])
        labels = find_consensus_clusters(draws).labels
        arrays["has_cluster_structure"] = np.array(has_group_evidence(corpus, labels), np.int8)
    return replace(contents, consensus=arrays, names=[*chain_names, names], edits=edits)
