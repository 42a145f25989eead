"""The chains of a finished fit, and the results that need no topic numbers."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from topicchains.analysis.diagnostics import Diagnosis, diagnose_traces
from topicchains.analysis.heldout import HeldOutScore, perplexity
from topicchains.api.diagnostics import Verdict, describe_convergence
from topicchains.corpus.corpus import Corpus
from topicchains.errors import InputError
from topicchains.formatting import pluralize
from topicchains.models.estimate import Estimate
from topicchains.models.specs import Model, make_model
from topicchains.store.corpus_file import read_corpus_texts
from topicchains.store.fit_file import FitFile
from topicchains.store.metadata import FitMetadata

if TYPE_CHECKING:
    import pandas as pd

    from topicchains.analysis.consensus_clusters import ConsensusClusters, DocumentSelection
    from topicchains.api.search import SearchIndex


class Posterior:
    """The base class of `Fit`: its corpus, traces, held-out score, clusters and search."""

    def __init__(self, file: FitFile, chain: int | None = None, corpus: Corpus | None = None) -> None:
        self._file, self._chain, self._corpus = file, chain, corpus
        self.path: Path = file.path
        self.metadata: FitMetadata = file.metadata
        self.settings: dict[str, Any] = file.settings
        self.model: Model = make_model(self.metadata.model, **self.metadata.parameters)
        self.n_chains: int = self.metadata.chains
        self.sweeps: int = self.metadata.sweeps
        self.warmup: int = self.metadata.warmup
        self.thin: int = self.metadata.thin
        self.seed: int = self.metadata.seed

    @property
    def needs_redaction(self) -> bool:
        """Whether this is a `--no-text` fit of version 0.1.0, which kept word order and all metadata."""
        return self._file.needs_redaction

    @cached_property
    def corpus(self) -> Corpus:
        """The sampled corpus. It lacks any held-out tokens, and the words that occur only among them."""
        corpus = self._corpus or self._file.read_corpus()
        directory, fingerprint = self.path.resolve().parent, self.metadata.corpus_fingerprint
        for corpus_path in self.metadata.texts_at:
            with suppress(InputError):
                if texts := read_corpus_texts(directory / corpus_path, fingerprint):
                    return replace(corpus, texts=texts)
        return corpus

    @cached_property
    def _token_corpus(self) -> Corpus:
        """`corpus`, without reading its texts, which may be large and in another file."""
        return self._corpus or vars(self).get("corpus") or self._file.read_corpus(texts=False)

    @property
    def vocabulary(self) -> list[str]:
        """The words, in the order of `topic_word`'s columns."""
        return list(self._token_corpus.vocabulary)

    @property
    def versions(self) -> dict[str, str]:
        """Versions of the packages and samplers that produced the fit, and the CPU types."""
        cpus = {cpu for cpus in self._file.read_chain_attribute("cpus") for cpu in cpus.split()}
        return self.metadata.versions | {
            "kernels": self.metadata.kernels,
            "cpu": " ".join(sorted(cpus)),
        }

    @cached_property
    def seconds(self) -> np.ndarray:
        """Sampling time, without compilation, initialisation or saving; shape (n_chains,)."""
        return np.array(self._file.read_chain_attribute("seconds"))

    @cached_property
    def full_trace(self) -> dict[str, np.ndarray]:
        """Draws of each label-free quantity, including warmup; shape (n_chains, len(full_draw_sweeps))."""
        return self._file.read_stacked_arrays("trace")

    @cached_property
    def trace(self) -> dict[str, np.ndarray]:
        """Draws of each label-free quantity after warmup; shape (n_chains, n_draws)."""
        return {name: draws[:, self.warmup // self.thin :] for name, draws in self.full_trace.items()}

    @property
    def full_draw_sweeps(self) -> np.ndarray:
        """The sweep of each draw in `full_trace`; shape (sweeps // thin,)."""
        return np.arange(self.thin, self.sweeps + 1, self.thin)

    @property
    def draw_sweeps(self) -> np.ndarray:
        """The sweep of each draw in `trace`; shape (n_draws,)."""
        return self.full_draw_sweeps[self.warmup // self.thin :]

    def draws(self, name: str) -> np.ndarray:
        """Return the draws of a vector after warmup, which are thinned further if it is very long.

        Parameters
        ----------
        name : {"clusters", "author_shares"}

        Returns
        -------
        ndarray of shape (n_chains, n_stored_draws, n_documents) or (..., len(corpus.authors))
        """
        vectors = self._file.read_stacked_arrays("vectors")
        if name not in vectors:
            raise InputError(f"model {self.model.name} has no {name.replace('_', ' ')}")
        return vectors[name]

    @cached_property
    def diagnostics(self) -> Diagnosis:
        """R-hat, effective sample sizes and Monte Carlo errors of `trace`, and the convergence `status`."""
        return diagnose_traces(self.trace)

    @cached_property
    def heldout(self) -> HeldOutScore | None:
        """Perplexity on the held-out tokens; None if none were held out."""
        split, baseline = self.metadata.heldout, self.metadata.heldout_baseline
        if not (split and baseline):
            return None
        probabilities = self._file.read_stacked_arrays("sums")["heldout"] / len(self.draw_sweeps)
        return HeldOutScore(
            perplexity=perplexity(probabilities.mean(axis=0)),
            chain_perplexities=np.array([perplexity(chain) for chain in probabilities]),
            n_tokens=probabilities.shape[1],
            **split,
            **baseline,
        )

    @cached_property
    def representative(self) -> int:
        """The chain with the median mean log likelihood after warmup; of the middle two, the higher."""
        if self._chain is not None:
            return self._chain
        return int(np.argsort(self.trace["log_likelihood"].mean(axis=1), kind="stable")[self.n_chains // 2])

    def _read_estimate(self, chain: int) -> Estimate:
        return Estimate(**self._file.read_arrays(f"chains/{chain}/estimate"))

    @cached_property
    def estimate(self) -> Estimate:
        """The `representative` chain's last state; its `assignments` has shape (n_tokens,)."""
        return self._read_estimate(self.representative)

    @cached_property
    def estimates(self) -> list[Estimate]:
        """Every chain's last state, each with its own topic numbers."""
        return [self._read_estimate(chain) for chain in range(self.n_chains)]

    @cached_property
    def consensus(self) -> ConsensusClusters:
        """One partition of the documents that summarises all draws. Clustered models only.

        It exists even if the documents have no groups: check `has_cluster_structure` before reading it.
        """
        from topicchains.analysis.consensus_clusters import find_consensus_clusters

        return find_consensus_clusters(self.draws("clusters"))

    @cached_property
    def has_cluster_structure(self) -> bool:
        """Whether the consensus clusters explain the documents better than no groups. False without clusters.

        The test samples topics of its own, which the clusters do not influence. It is stored with the
        consensus topics; for a fit without those it runs here, which takes a few seconds.
        """
        if not self.model.clustered:
            return False
        stored = self._file.read_arrays("consensus") if self._file.edits else {}
        if "has_cluster_structure" in stored:
            return bool(stored["has_cluster_structure"])
        from topicchains.analysis.cluster_evidence import has_group_evidence

        return has_group_evidence(self._token_corpus, self.consensus.labels)

    @property
    def clusters(self) -> np.ndarray | None:
        """Consensus clusters, numbered by size; shape (n_documents,). None unless the model has clusters.

        Without `has_cluster_structure`, every document is in cluster 0.
        """
        if not self.model.clustered:
            return None
        return self.consensus.labels if self.has_cluster_structure else np.zeros_like(self.consensus.labels)

    def co_clustering(self, rows: DocumentSelection = None, columns: DocumentSelection = None) -> np.ndarray:
        """Return the posterior probability that two documents share a cluster.

        Parameters
        ----------
        rows, columns : array-like of int or slice, optional
            Document indices; all documents by default. At most 100 million pairs.

        Returns
        -------
        ndarray of shape (n_rows, n_columns)
        """
        from topicchains.analysis.consensus_clusters import compute_co_clustering

        return compute_co_clustering(self.draws("clusters"), rows, columns)

    def search(
        self, words: str = "", authors: str | Iterable[str] = (), n: int = 10, omega: float = 0.5
    ) -> pd.DataFrame:
        """Rank the fit's documents by how well their topics match some words and authors.

        Parameters
        ----------
        words : str, optional
            The query text, which is preprocessed as the corpus was.
        authors : str or iterable of str, optional
            Names of authors in the corpus.
        n : int, default 10
            Number of documents to return.
        omega : float, default 0.5
            Weight of the words; the authors have `1 - omega`.

        Returns
        -------
        DataFrame with up to n rows
            Indexed by `rank`. Columns: `document`, `score`, and any `title`, `authors` and `excerpt`.
        """
        return self._search_index.search(words, authors, n, omega)

    @cached_property
    def _search_index(self) -> SearchIndex:
        from topicchains.api.search import SearchIndex

        return SearchIndex(self.model, self.corpus, self.estimates)

    @property
    def convergence_verdict(self) -> Verdict:
        """Whether the chains agree, as `passed`, a `headline` and a `detail`."""
        return describe_convergence(self.diagnostics, self.metadata.stopped, self.sweeps)

    def format_heading(self) -> str:
        """Return the model's name and the sampling options, on one line."""
        schedule = f"{pluralize(self.n_chains, 'chain')} of {self.sweeps:,} sweeps ({self.warmup:,} warmup)"
        seeds, length = self.metadata.all_seeds, self.metadata.passage_tokens
        model = self.model.name + (f" on passages of {length:,} tokens" if length else "")
        return f"{model}, {schedule}, seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"
