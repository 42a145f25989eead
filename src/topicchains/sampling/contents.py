"""The metadata, corpus and topic names that a request writes to the fit file."""

import os
import platform
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path

from topicchains import __version__
from topicchains.analysis.heldout import HeldOutPredictor, split
from topicchains.corpus.corpus import Corpus
from topicchains.corpus.version import PREPROCESSING_VERSION
from topicchains.models.version import SAMPLER_VERSION
from topicchains.sampling.job import SamplingJob
from topicchains.sampling.monitor import Monitor
from topicchains.sampling.overwrite import FORCE_HINT
from topicchains.sampling.request import FitRequest
from topicchains.sampling.rounds import SampledChains
from topicchains.store.annotations import describe_unmatched_names
from topicchains.store.corpus_file import CorpusInfo, read_corpus_info
from topicchains.store.fit_file import FitContents, FitFile
from topicchains.store.hdf5 import Arrays
from topicchains.store.metadata import FitMetadata, compute_token_fingerprint
from topicchains.store.migrations import SAMPLER_1_SOURCE_HASH

MIN_LOGGED_POOLING_TOKENS = 2_000_000  # over all chains; with fewer, pooling ends within seconds


def prepare_inputs(request: FitRequest, path: Path) -> tuple[FitMetadata, Corpus, HeldOutPredictor | None]:
    """Return the metadata at the longest schedule, the tokens to sample, and the held-out scorer."""
    corpus, options, prepared_path = request.corpus, request.options, request.prepared_path
    info = read_corpus_info(prepared_path) if prepared_path else CorpusInfo("", PREPROCESSING_VERSION)
    heldout = baseline = predictor = None
    if options.heldout:
        parts = split(corpus, options.heldout, options.heldout_seed)
        corpus, predictor = parts.training, HeldOutPredictor(parts.words, parts.offsets)
        heldout = {"share": options.heldout, "seed": options.heldout_seed, "key": parts.key}
        baseline = {"unigram_perplexity": parts.unigram_perplexity, "n_unseen": parts.n_unseen}
    texts_at = []
    if prepared_path:
        absolute_path = prepared_path.resolve()
        texts_at = [os.path.relpath(absolute_path, path.resolve().parent), str(absolute_path)]
    metadata = FitMetadata(
        corpus_fingerprint=request.corpus.fingerprint,
        corpus_name=info.name,
        token_fingerprint=compute_token_fingerprint(corpus, request.model.name),
        preprocessing_version=info.preprocessing_version,
        model=request.model.name,
        parameters=request.model.settings(),
        seed=options.seed,
        heldout=heldout,
        heldout_baseline=baseline,
        sampler_version=SAMPLER_VERSION,
        kernels=SAMPLER_1_SOURCE_HASH if SAMPLER_VERSION == 1 else f"sampler-{SAMPLER_VERSION}",
        has_texts=corpus.texts is not None,
        texts_at=texts_at,
        **asdict(options.get_schedules()[-1]),
    )
    return metadata, corpus, predictor


def apply_text_choice(
    metadata: FitMetadata, request: FitRequest, existing: FitFile | None, monitor: Monitor
) -> FitMetadata:
    """Mark `metadata` as redacted if `request` says so, or if the fit was redacted and `force` is off."""
    keep_columns = sorted(set(request.keep_columns))
    if request.texts:
        if not existing or not (existing.metadata.redacted or existing.needs_redaction):
            return metadata
        if request.force:
            monitor.log(f"{request.output_path} was made with --no-text, and will now hold the texts")
            return metadata
        monitor.log(
            f"{request.output_path} was made with --no-text, which is kept; undo it with {FORCE_HINT}"
        )
        keep_columns = existing.metadata.keep_columns
    from topicchains.corpus.redaction import validate_keep_columns

    validate_keep_columns(request.corpus, keep_columns)
    return replace(metadata, redacted=True, keep_columns=keep_columns, has_texts=False, texts_at=[])


def assemble_contents(
    metadata: FitMetadata,
    job: SamplingJob,
    predictor: HeldOutPredictor | None,
    chains: SampledChains,
    existing: FitFile | None,
    replaced: FitFile | None,
    monitor: Monitor,
) -> FitContents:
    """Complete `metadata` with the outcome, and carry over from `existing` whatever still applies.

    `replaced` is a different fit at the output path, of which only the names and merges are carried over.
    """
    metadata = replace(
        metadata,
        stopped=chains.stop_reason,
        sampler_version=chains.sampler_version,
        **asdict(chains.schedule),
    )
    names: list[dict[int, str]] = [{} for _ in chains.locations]
    if existing and existing.metadata.sampler_version == metadata.sampler_version:
        metadata = replace(metadata, kernels=existing.metadata.kernels)
        if existing.metadata.sweeps == metadata.sweeps:  # these chains have the same last state
            names = [*existing.names[: existing.metadata.chains], *names][: metadata.chains]
    if existing and not chains.is_resampled:
        stored = existing.metadata
        metadata = replace(metadata, versions=stored.versions, stopped=metadata.stopped or stored.stopped)
    else:
        metadata = replace(metadata, versions=_get_package_versions())
    heldout = {"words": predictor.words, "offsets": predictor.offsets} if predictor else {}
    contents = FitContents(metadata, job.corpus, heldout, names)
    if existing and existing.metadata.chains == metadata.chains and not chains.is_resampled:
        consensus = existing.read_consensus(job.corpus)
        return replace(contents, names=existing.names, consensus=consensus, edits=existing.edits)
    from topicchains.sampling.consensus import add_consensus  # imports SciPy and numba

    def read_chain(chain: int, group: str) -> Arrays:
        return chains.locations[chain].read_arrays(group)

    if job.corpus.n_tokens * metadata.chains >= MIN_LOGGED_POOLING_TOKENS:
        monitor.log("pooling the chains into consensus topics")
    contents = add_consensus(contents, read_chain, [existing] if existing else [], replaced=replaced)
    if contents.edits and contents.edits.unmatched_names:
        monitor.log(describe_unmatched_names(contents.edits.unmatched_names))
    return contents


def _get_package_versions() -> dict[str, str]:
    packages = {name: import_module(name).__version__ for name in ("numpy", "numba", "h5py")}
    return {"topicchains": __version__, "python": platform.python_version(), **packages}


def is_fit_up_to_date(existing: FitFile, contents: FitContents) -> bool:
    """Return whether `existing`, which has the same chains, also has the same texts and metadata."""
    stored, requested = existing.metadata, contents.metadata
    names = ("chains", "stopped", "corpus_fingerprint", "has_texts", "redacted", "keep_columns")
    return (
        all(getattr(stored, name) == getattr(requested, name) for name in names)
        and stored.texts_at[:1] == requested.texts_at[:1]
        and (not stored.has_texts or existing.read_corpus().texts == list(contents.corpus.texts or ()))
    )
