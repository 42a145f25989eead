"""A finished fit and its topics. Importing this module loads neither numba, SciPy nor pandas."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from topicchains.analysis.merging import TopicEditor
from topicchains.analysis.stability import match_topics
from topicchains.api import naming, summary
from topicchains.api.defaults import INFER_SEED, INFER_SWEEPS
from topicchains.api.diagnostics import (
    ConsensusStability,
    TopicStability,
    describe_next_step,
    make_diagnostics_table,
)
from topicchains.api.posterior import Posterior
from topicchains.corpus.corpus import Corpus
from topicchains.errors import InputError, validate_index
from topicchains.formatting import Summary, TextTable
from topicchains.sampling.overwrite import load_resumable_fit
from topicchains.store.annotations import TopicEdits, describe_unmatched_names
from topicchains.store.fit_file import FitFile, acquire_fit_lock

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import csr_array

    from topicchains.analysis.consensus_topics import ConsensusTopics
    from topicchains.analysis.topic_set import TopicSet
    from topicchains.api.authors import Authors
    from topicchains.api.inference import Inference

# The cached properties of `Fit` that a merge invalidates.
_TOPIC_CACHES = (
    *("consensus_topics", "topic_set", "topic_word", "doc_topic", "author_topic"),
    *("stability", "coherence", "diversity"),
)


def load(path: str | Path) -> Fit:
    """Open a saved fit. Each part is read when it is first used.

    Parameters
    ----------
    path : str or Path
        A file written by `fit`, `Fit.save` or a study.

    Returns
    -------
    Fit
    """
    return Fit(FitFile(Path(path).expanduser()))


class Fit(Posterior):
    """Markov chains of one model on one corpus, as returned by `fit` and `load`.

    Its topics are the consensus of all chains, numbered from 0 by size; `chain` gives one chain's last state.
    A fit of release 0.1.0 has no consensus topics until `pool_fits`, and shows its `representative` chain.
    Traces, held-out scores, search and clusters use the draws of every chain.

    Attributes
    ----------
    path : Path
        The fit's file. A fit made without `out` has no file there.
    model : Model
    n_chains, sweeps, warmup, thin, seed : int
        The sampling options; `sweeps` includes `warmup`. A pooled fit has its first member's `seed`.
    metadata : FitMetadata
        The corpus fingerprint, options and versions that produced the fit.
    settings : dict
        The same values under the keys that the file stores.
    """

    def __init__(self, file: FitFile, chain: int | None = None, corpus: Corpus | None = None) -> None:
        super().__init__(file, chain, corpus)
        self._known_edits = file.list_user_edits()  # loaded or saved, so `save` may replace them

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write the fit, with its topic names, to an HDF5 file.

        Parameters
        ----------
        path : str or Path
        force : bool, default False
            Allow replacing a different fit, any other file, or topic names and merges that were stored at
            `path` by someone else.
        """
        path, file = Path(path).expanduser(), self._file
        for index, names in enumerate(file.names):
            if names:  # the dict may have been edited directly
                view = self.chain(index) if index < self.n_chains else Fit(file)
                file.names[index] = naming.validate_topic_names(names, view.n_topics)
        # A run that holds the lock will replace the file, and the names with it.
        with acquire_fit_lock(path) if file.has_user_edits else nullcontext():
            existing = load_resumable_fit(path, file.resolve_metadata(), force)
            if existing and not force:
                naming.check_no_edit_lost(existing, self._known_edits | file.list_user_edits())
            file.save(path)
        self._known_edits |= file.list_user_edits()

    def redact(self, keep_columns: Collection[str] = ()) -> Fit:
        """Return an in-memory copy without texts, word order or free-text columns, as `--no-text` stores.

        The copy has the same topics, topic numbers and names, and a sorted vocabulary.

        Parameters
        ----------
        keep_columns : collection of str, optional
            Metadata columns to keep; also "id", "label" and "authors".

        Returns
        -------
        Fit
        """
        return Fit(self._file.redact(keep_columns), self._chain)

    def chain(self, number: int) -> Fit:
        """Return a view of this fit with the topics, topic numbers and names of one chain.

        Parameters
        ----------
        number : int
            From 0 to `n_chains - 1`.

        Returns
        -------
        Fit
        """
        view = Fit(self._file, validate_index("chain", number, self.n_chains), self._corpus)
        view._known_edits = self._known_edits
        return view

    @property
    def has_consensus_topics(self) -> bool:
        """Whether the topics are pooled over all chains, and not those of one chain's last state."""
        return self._chain is None and self._file.edits is not None

    @cached_property
    def _stored_consensus(self) -> ConsensusTopics:
        from topicchains.analysis.consensus_topics import ConsensusTopics

        if not self.has_consensus_topics:
            remedy = "use the fit itself, not `chain(n)`" if self._file.edits else "run `topicchains pool`"
            raise InputError(f"this fit shows one chain's topics; for consensus topics, {remedy}")
        return ConsensusTopics.from_arrays(self._file.read_arrays("consensus"))

    @property
    def _edits(self) -> TopicEdits:
        return self._file.edits or TopicEdits()

    @property
    def topic_groups(self) -> list[list[int]]:
        """For each topic, the numbers that its parts had before `merge_topics`."""
        return self._edits.get_groups(self._stored_consensus.n_topics)

    @cached_property
    def consensus_topics(self) -> ConsensusTopics:
        """The consensus topics as arrays, after any merges; see `has_consensus_topics`."""
        stored = self._stored_consensus
        return stored.combine_topics(self.topic_groups) if self._edits.merges else stored

    @cached_property
    def topic_set(self) -> TopicSet:
        """The source of this fit's topics: sparse word counts, and proportions a few rows at a time."""
        from topicchains.analysis.topic_set import TopicSet

        if not self.has_consensus_topics:
            return TopicSet.from_estimate(self.estimate, self._token_corpus)
        estimates = () if self.model.has_independent_documents else self.estimates
        return TopicSet.from_consensus(
            self.consensus_topics, self._token_corpus, self.metadata.passage_tokens, estimates
        )

    @property
    def n_topics(self) -> int:
        """Number of topics. LDA and Author-Topic have as many as were requested, and some may be empty."""
        return self.topic_set.n_topics

    @property
    def topic_sizes(self) -> np.ndarray:
        """Tokens in each topic, averaged over the pooled draws; shape (n_topics,)."""
        return self.topic_set.sizes

    @property
    def word_counts(self) -> csr_array:
        """Tokens of each word in each topic; sparse, shape (n_topics, n_words)."""
        return self.topic_set.word_counts

    @cached_property
    def topic_word(self) -> np.ndarray:
        """Each topic's distribution over `vocabulary`; shape (n_topics, n_words), rows sum to 1."""
        return self.topic_set.compute_word_probabilities()

    @cached_property
    def doc_topic(self) -> np.ndarray:
        """Documents' topic proportions, in input order; shape (n_documents, n_topics), rows sum to 1."""
        return self.topic_set.get_document_proportions(slice(None))

    @cached_property
    def author_topic(self) -> np.ndarray:
        """Topic proportions of `corpus.author_names`; shape (n_authors, n_topics). Author models only."""
        return self.topic_set.get_author_proportions(slice(len(self._token_corpus.author_names)))

    def iter_count_draws(self) -> Iterator[csr_array]:
        """Yield the tokens of each topic in each document, for each pooled draw of each chain.

        Yields
        ------
        csr_array of shape (n_documents, n_topics)
            Their mean is `topic_set.count_document_topics()`. One chain's last state is a single draw.
            The draws are centred on those stored counts, so a count near zero can be slightly negative.
        """
        from topicchains.api.uncertainty import iter_document_counts

        if not self.has_consensus_topics:
            return iter([self.topic_set.count_document_topics()])
        return iter_document_counts(self._file, self._token_corpus, self._stored_consensus, self.topic_groups)

    def doc_topic_interval(self, interval: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Compute a central credible interval for each of `doc_topic`, over chains and draws.

        Parameters
        ----------
        interval : float, default 0.9
            The interval's probability.

        Returns
        -------
        low, high : ndarray of shape (n_documents, n_topics)
        """
        from topicchains.api import uncertainty

        corpus, prior_total = self._token_corpus, self.topic_set.prior.sum()
        if self.model.name in uncertainty.SHARED_PROPORTION_MODELS:
            estimates = self.estimates if self.has_consensus_topics else [self.estimate]
            totals = np.mean(list(map(uncertainty.count_effective_tokens, estimates)), axis=0) + prior_total
            totals = totals.clip(max=corpus.n_tokens)  # the DP mixture's prior stands for fixed proportions
            draws = self._iter_chain_proportions(np.arange(corpus.n_documents), self.doc_topic)
        else:
            totals = np.diff(corpus.offsets) + prior_total
            draws = (counts.toarray() / totals[:, None] for counts in self.iter_count_draws())
        return uncertainty.summarize_proportions(self.doc_topic, draws, totals, interval)

    def author_topic_interval(self, interval: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Compute a central credible interval for each of `author_topic`, over the chains' last states.

        Parameters
        ----------
        interval : float, default 0.9
            The interval's probability.

        Returns
        -------
        low, high : ndarray of shape (n_authors, n_topics)
        """
        from topicchains.api.uncertainty import summarize_proportions

        totals = self.authors.tokens + self.topic_set.prior.sum()
        rows = self._token_corpus.n_documents + np.arange(len(totals))
        draws = self._iter_chain_proportions(rows, self.author_topic)
        return summarize_proportions(self.author_topic, draws, totals, interval)

    def _iter_chain_proportions(self, rows: np.ndarray, mean: np.ndarray) -> Iterator[np.ndarray]:
        """Yield these `rows` of each last state whose average is `mean`."""
        from topicchains.analysis.topic_set import map_proportions

        if not self.has_consensus_topics:
            return iter([mean])
        return (map_proportions(self.consensus_topics, *pair, rows) for pair in enumerate(self.estimates))

    @property
    def is_background(self) -> np.ndarray:
        """Whether a consensus topic holds general words that occur everywhere; shape (n_topics,)."""
        return (
            self.consensus_topics.is_background
            if self.has_consensus_topics
            else np.zeros(self.n_topics, bool)
        )

    @property
    def _names_index(self) -> int:
        return self.n_chains if self.has_consensus_topics else self.representative

    @property
    def topic_names(self) -> dict[int, str]:
        """The name of each topic that has one, by topic number. Assigning a dict replaces them all."""
        return self._file.names[self._names_index]

    @topic_names.setter
    def topic_names(self, names: Mapping[int, str]) -> None:
        self._file.names[self._names_index] = naming.validate_topic_names(names, self.n_topics)
        for name in self.topic_names.values():
            self.unmatched_names.pop(name, None)

    @property
    def unmatched_names(self) -> dict[str, str]:
        """Names whose topic had no match after extending or pooling, each with that topic's top words."""
        return self._edits.unmatched_names

    def name_topics(self, names: Mapping[int, str]) -> None:
        """Add, change or remove topic names in memory; `save` stores them.

        Parameters
        ----------
        names : mapping of int to str
            Names of up to 200 characters, by topic number. An empty string removes a name.
        """
        self.topic_names = naming.validate_topic_names(names, self.n_topics, self.topic_names)

    def copy_names_from(self, other: Fit) -> None:
        """Give the names and merges of another fit's topics to the matching consensus topics, in memory.

        Topics match if their cosine is at least 0.7. Existing names stay; see `unmatched_names` for the rest.

        Parameters
        ----------
        other : Fit
            A fit of the same corpus, or of one with much of its vocabulary.
        """
        from topicchains.sampling.edit_transfer import EditTransfer

        with self._edit_topics() as editor:
            EditTransfer(self._stored_consensus, self._token_corpus, editor).copy_edits(other._file)

    def merge_topics(self, topics: Iterable[int]) -> int:
        """Show several consensus topics as one, in memory; `save` stores the merge.

        Parameters
        ----------
        topics : iterable of int

        Returns
        -------
        int
            The merged topic's number, the lowest of `topics`. Later topics move up, with their names.
        """
        with self._edit_topics() as editor:
            groups = editor.list_groups()
            selected = sorted({validate_index("topic", topic, len(groups)) for topic in topics})
            if len(selected) < 2:
                raise InputError(f"a merge needs at least two different topics, not {selected}")
            editor.merge_topics(groups[topic][0] for topic in selected)
        return selected[0]

    def unmerge_topic(self, topic: int) -> list[int]:
        """Undo `merge_topics`, restoring the parts' names and positions.

        Parameters
        ----------
        topic : int

        Returns
        -------
        list of int
            The numbers of its parts.
        """
        with self._edit_topics() as editor:
            groups = editor.list_groups()
            if len(parts := groups[validate_index("topic", topic, len(groups))]) == 1:
                raise InputError(f"topic {topic} is not a merge of several topics")
            editor.undo_merge(parts)
        return [index for index, group in enumerate(self.topic_groups) if group[0] in parts]

    @contextmanager
    def _edit_topics(self) -> Iterator[TopicEditor]:
        """Yield an editor of the names and merges, and apply its changes unless the block raises."""
        stored_count = self._stored_consensus.n_topics
        names = naming.validate_topic_names(self.topic_names, len(self.topic_groups))
        yield (editor := TopicEditor(names, self._edits, stored_count))
        self._file.names[-1], self._file.edits = editor.to_stored()
        for name in _TOPIC_CACHES:
            vars(self).pop(name, None)

    def topic_label(self, topic: int) -> str:
        """Return the number `topic`, followed by its name if it has one, as in "3 Sport"."""
        return naming.format_topic_label(topic, self.topic_names)

    def top_words(self, topic: int, n: int = 10) -> list[str]:
        """Return a topic's most frequent words, each in its most frequent spelling.

        Parameters
        ----------
        topic : int
        n : int, default 10
            Maximum number of words. A word with no token in the topic is never included.

        Returns
        -------
        list of str
            Words with equal counts are sorted by spelling.
        """
        return self.topic_set.find_top_words(topic, n)

    def distinctive_words(self, topic: int, n: int = 10) -> list[str]:
        """Return the words that are both frequent in a topic and rare in the others.

        Parameters
        ----------
        topic : int
        n : int, default 10
            Maximum number of words.

        Returns
        -------
        list of str
            In order of relevance with lambda 0.4 (Sievert and Shirley 2014).
        """
        from topicchains.api.words import find_distinctive_words

        return find_distinctive_words(self.topic_set, topic, n)

    def similar_documents(self, document: str, n: int = 10) -> pd.DataFrame:
        """Return the documents whose topic proportions are closest to those of one document.

        Parameters
        ----------
        document : str
            Its id.
        n : int, default 10
            Maximum number of rows.

        Returns
        -------
        DataFrame with up to n rows
            Indexed by `rank`. Columns: `document`, `similarity` (0 to 1), `shared_topic`, and any `title`.
        """
        from topicchains.api.similarity import find_similar_documents

        return find_similar_documents(self.topic_set, self._token_corpus, document, n)

    @cached_property
    def stability(self) -> TopicStability:
        """Each topic's match in every chain, and which topics are reproducible or found by all chains."""
        if self.has_consensus_topics:
            from topicchains.sparse import find_row_argmax

            topics = self.consensus_topics
            weights = (topics.get_chain_weights(chain).T.tocsr() for chain in range(self.n_chains))
            partners = np.where(topics.similarity > 0, list(map(find_row_argmax, weights)), -1)
            scores = topics.similarity, topics.reproducibility, topics.has_structure
            return ConsensusStability(self.representative, self.topic_sizes, partners, *scores)
        counts = [
            self.word_counts
            if chain == self.representative
            else self._read_estimate(chain).count_topic_words(self._token_corpus)
            for chain in range(self.n_chains)
        ]
        return TopicStability(**vars(match_topics(counts, self.representative)))

    @cached_property
    def coherence(self) -> np.ndarray:
        """NPMI of each topic's ten top words; shape (n_topics,), NaN for a topic with under two words."""
        from topicchains.analysis.topics import npmi

        return npmi(self.topic_set.find_top_word_indices(), self._token_corpus)

    @cached_property
    def diversity(self) -> float:
        """The fraction of distinct words among all topics' ten top words."""
        from topicchains.analysis.topics import diversity

        return diversity(self.topic_set.find_top_word_indices())

    def topics(self, words: int = 10, interval: float = 0.9) -> pd.DataFrame:
        """Return a table of the topics, largest first.

        Parameters
        ----------
        words : int, default 10
            Top words to list per topic.
        interval : float, default 0.9
            Probability of the interval for `share`.

        Returns
        -------
        DataFrame with n_topics rows
            Indexed by `topic`. Columns: `name` (if any topic has one), `tokens`, `share`, `chains` that
            find the topic, `stability`, `coherence` and `words`. Consensus topics also have `share_low`,
            `share_high`, `reproducibility`, `background`, and `merged_with`: the topics from which some
            chains do not separate this one.
        """
        import pandas as pd

        columns: dict[str, Any] = {"tokens": self.topic_sizes, "share": self.topic_set.shares}
        if self.has_consensus_topics:
            topics = self.consensus_topics
            columns["share_low"], columns["share_high"] = topics.compute_share_interval(interval)
            columns |= {"reproducibility": topics.reproducibility, "background": topics.is_background}
            columns["merged_with"] = [
                "; ".join(
                    f"{other} in {count} of {self.n_chains} chains" for other, count in sorted(merges.items())
                )
                for merges in topics.find_chain_merges()
            ]
        columns |= {
            "chains": self.stability.found_in,
            "stability": self.stability.stability,
            "coherence": self.coherence,
            "words": [self.topic_set.format_top_words(topic, words) for topic in range(self.n_topics)],
        }
        return naming.insert_name_column(pd.DataFrame(columns).rename_axis("topic"), self.topic_names)

    def subtopics(self, topic: int | None = None, words: int = 10) -> pd.DataFrame:
        """Return the finer topics inside the consensus topics that more than half of the chains find.

        Parameters
        ----------
        topic : int, optional
            One consensus topic; all by default.
        words : int, default 10
            Top words to list per subtopic.

        Returns
        -------
        DataFrame, largest first within a topic
            Columns: `topic`, `subtopic` (its number in `chain(representative)`), `share_of_topic`, the
            `chains` that find it, and `words`. A sampled topic that is most of its topic is not listed.
        """
        from topicchains.api.subtopics import make_subtopic_table

        chain = self._representative_view
        table = make_subtopic_table(self.consensus_topics, chain.stability, chain.topic_set, words)
        if topic is None:
            return table
        return table[table["topic"] == validate_index("topic", topic, self.n_topics)].reset_index(drop=True)

    @cached_property
    def _representative_view(self) -> Fit:
        return self.chain(self.representative)

    def infer(
        self,
        documents: Any,
        *,
        sweeps: int = INFER_SWEEPS,
        seed: int = INFER_SEED,
        cores: int | None = None,
        progress: bool = True,
        **options: Any,
    ) -> Inference:
        """Infer the topic proportions of new documents by fold-in, with the topics fixed.

        Parameters
        ----------
        documents : list of str, Corpus, or any source that `Corpus.read` takes
            They are preprocessed as the fit's own documents were.
        sweeps : int, default 100
            Gibbs sweeps per document; the second half is averaged.
        seed : int, default 1
            A document's result depends only on its words and the seed.
        cores : int, optional
            Number of threads; all available cores by default.
        progress : bool, default True
            Show progress on standard error.
        **options
            Reading options of `Corpus.read`, such as `text_column` or `vocabulary`.

        Returns
        -------
        Inference
        """
        from topicchains.api.inference import encode_new_documents, infer_proportions

        encoded = encode_new_documents(documents, self._token_corpus, options)
        return infer_proportions(self, encoded, sweeps=sweeps, seed=seed, cores=cores, progress=progress)

    def pyldavis(self) -> dict[str, Any]:
        """Return the keyword arguments of `pyLDAvis.prepare`.

        Returns
        -------
        dict
            Topic 0 is shown as number `n_topics`; the others keep their numbers.
        """
        from topicchains.api.ldavis import make_pyldavis_arguments

        return make_pyldavis_arguments(self.topic_set, np.diff(self._token_corpus.offsets))

    @cached_property
    def authors(self) -> Authors:
        """Tables of authors' topics, topics' authors, shares and nearest authors. Author models only."""
        from topicchains.api.authors import Authors

        return Authors(self, self._token_corpus, self.draws("author_shares"))

    @property
    def verdict(self) -> str:
        """A paragraph on how much of the text is in reproducible topics, the next step, and convergence."""
        return f"{self.stability.describe()} {self.next_step} {self.convergence_verdict}"

    @property
    def next_step(self) -> str:
        """One sentence with the action that would most improve, or use, this fit."""
        if self._chain is not None and self._file.edits:
            return "Next: read the consensus topics, which do not depend on one chain."
        return describe_next_step(
            self.stability, self.diagnostics, self.sweeps, bool(self.metadata.pooled_seeds)
        )

    def summary(self, topics: int = 10) -> Summary:
        """Summarise the verdict on the topics, the leading topics and the traced quantities.

        Parameters
        ----------
        topics : int, default 10
            Number of topics to list.

        Returns
        -------
        Summary
            Displays as text in a terminal and as HTML in a notebook.
        """
        parts: list[str | TextTable] = [
            f"{self.format_heading()}: {summary.format_corpus_size(self._token_corpus)}",
            f"{self.stability.describe()} {self.next_step}",
            *summary.describe_leading_topics(self, self.stability, topics),
            *([describe_unmatched_names(self.unmatched_names)] if self.unmatched_names else []),
            str(self.convergence_verdict),
            make_diagnostics_table(self.diagnostics),
        ]
        if self.heldout:
            parts.append(summary.describe_heldout_score(self.heldout))
        if self.has_cluster_structure:
            parts.append(summary.describe_consensus_clusters(self.consensus))
        elif self.model.clustered:
            parts.append(str(summary.NO_CLUSTER_STRUCTURE))
        return Summary(parts)

    def __str__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def __repr__(self) -> str:
        return f"<Fit: {self.format_heading()}>"
