"""Topic proportions of documents that a fit has not seen."""

from __future__ import annotations

import logging
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array

from topicchains.analysis.topic_set import TopicSet
from topicchains.analysis.topics import count_document_words
from topicchains.api.defaults import MIN_SHARE
from topicchains.api.naming import NamedTopics, format_topic_label
from topicchains.cluster.cpu import get_available_cpu_count
from topicchains.corpus.corpus import Corpus, EncodedCorpus
from topicchains.corpus.discovery import is_source_name
from topicchains.errors import InputError
from topicchains.formatting import Summary, TextTable
from topicchains.sampling.options import SamplingOptions

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)
_SUMMARY_ROW_COUNT = 5


@dataclass(frozen=True, eq=False, repr=False)
class Inference:
    """Topic proportions of new documents, in input order, as returned by `Fit.infer`.

    Attributes
    ----------
    fit : Fit
        The fit whose topics, topic numbers and names apply.
    topic_set : TopicSet
        Its topics at the time of the inference. After a later merge, the fit's names no longer apply.
    corpus : Corpus
        The documents in the fit's vocabulary, with their ids and metadata.
    unknown : ndarray of shape (n_documents,)
        Tokens omitted because their word is not in the fit's vocabulary.
    unknown_words : Counter
        Those tokens by word.
    counts : csr_array of shape (n_documents, n_topics)
        Tokens in each topic, averaged over draws.
    """

    fit: NamedTopics
    topic_set: TopicSet
    corpus: Corpus
    unknown: np.ndarray
    unknown_words: Counter[str]
    counts: csr_array

    @property
    def ids(self) -> list[str]:
        """The id of each document."""
        return list(self.corpus.ids)

    @property
    def _topic_names(self) -> dict[int, str]:
        return self.fit.topic_names if self.fit.topic_set is self.topic_set else {}

    @cached_property
    def tokens(self) -> np.ndarray:
        """Known tokens per document; shape (n_documents,). A document with none gets the prior mean."""
        return np.diff(self.corpus.offsets)

    def mixes(self, documents: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Return some rows of `doc_topic`, without computing the rest.

        Parameters
        ----------
        documents : slice or ndarray of int, optional
            Row indices; all rows by default.

        Returns
        -------
        ndarray of shape (n_rows, n_topics)
        """
        prior, proportions = self.topic_set.prior, self.counts[documents].toarray()
        proportions += prior
        proportions /= (self.tokens[documents] + prior.sum())[:, None]
        return proportions

    @cached_property
    def doc_topic(self) -> np.ndarray:
        """Posterior mean topic proportions; shape (n_documents, n_topics), rows sum to 1."""
        return self.mixes()

    def table(self, min_share: float = MIN_SHARE) -> pd.DataFrame:
        """Return the topic proportions in long format, as `topicchains infer` writes them.

        Parameters
        ----------
        min_share : float, default 0.01
            List each document's largest topic, and any other with at least this share.

        Returns
        -------
        DataFrame
            Columns: `document`, `topic`, `name`, `share`, `tokens` and `unknown_tokens`.
        """
        import pandas as pd

        from topicchains.api.tidy import make_categorical, make_topic_columns, select_shares

        rows, topics, shares = select_shares(self.mixes, self.counts.shape, min_share)
        labels = {"document": make_categorical(self.corpus.ids, rows)}
        values = {"share": shares, "tokens": self.tokens[rows], "unknown_tokens": self.unknown[rows]}
        return pd.DataFrame(labels | make_topic_columns(topics, self._topic_names) | values)

    def summary(self) -> Summary:
        """Summarise the unknown words and the first documents' largest topics, as text or HTML."""
        known, unknown = int(self.tokens.sum()), int(self.unknown.sum())
        notes = [f"Documents: {len(self.tokens):,}. Known tokens: {known:,}."]
        if unknown:
            examples = ", ".join(f"{word!r:.30} ({n:,})" for word, n in self.unknown_words.most_common(5))
            notes.append(
                f"Tokens outside the fit's vocabulary, which are left out: {unknown:,} "
                f"({unknown / (known + unknown):.1%}), most often {examples}."
            )
        if empty_count := np.count_nonzero(self.tokens == 0):
            notes.append(f"Documents with no known token, which get the prior mean: {empty_count:,}.")
        rows = [["document", "tokens", "unknown", "share", "largest topic"]]
        for row, proportions in enumerate(self.mixes(slice(_SUMMARY_ROW_COUNT))):
            topic = int(proportions.argmax())
            label = format_topic_label(topic, self._topic_names)
            words = self.topic_set.format_top_words(topic, 5)
            share = f"{proportions[topic]:.0%}"
            cells = [share, f"{label}: {words}"] if self.tokens[row] else ["", "(no known token)"]
            rows.append([self.corpus.ids[row], f"{self.tokens[row]:,}", f"{self.unknown[row]:,}", *cells])
        if len(self.tokens) > _SUMMARY_ROW_COUNT:
            rows.append(["...", "", "", "", ""])
        return Summary([" ".join(notes), TextTable(rows, text_columns=(0, 4))])

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def infer_proportions(
    fit: NamedTopics, encoded: EncodedCorpus, *, sweeps: int, seed: int, cores: int | None, progress: bool
) -> Inference:
    """Validate the options of `Fit.infer`, and fold the `encoded` documents into the topics of `fit`."""
    if isinstance(sweeps, Integral) and sweeps < 2:
        raise InputError(f"sweeps must be at least 2, not {sweeps}: the first half is warmup")
    options = SamplingOptions(sweeps=sweeps, seed=seed, cores=cores)
    corpus, unknown, unknown_words = encoded
    if not corpus.n_documents:
        raise InputError("there are no documents")
    if unknown.any() and not corpus.n_tokens:
        logger.warning("No word of these documents is in the fit's vocabulary, so each gets the prior mean.")
    from topicchains.api.fold_in import infer_topic_counts  # imports numba

    documents, cores = count_document_words(corpus), options.cores or get_available_cpu_count()
    counts = infer_topic_counts(documents, fit.topic_set, options.sweeps, options.seed, cores, progress)
    return Inference(fit, fit.topic_set, corpus, unknown, unknown_words, counts)


def encode_new_documents(source: Any, fitted: Corpus, options: dict[str, Any]) -> EncodedCorpus:
    """Read `source` with the reading `options`, using the preprocessing and vocabulary of `fitted`."""
    if isinstance(source, Corpus):
        if options:
            raise InputError(f"a Corpus is already prepared, so {', '.join(options)} cannot apply")
        return _reencode_corpus(source, fitted)
    if isinstance(source, str) and not is_source_name(source):
        raise InputError(f"there is no file or directory {source!r:.60}; for one text, pass a list: [text]")
    if getattr(source, "ndim", 0) == 1:  # a column of a DataFrame, or an array
        source = list(source)
    is_matrix = (
        getattr(source, "ndim", 0) == 2 and not hasattr(source, "iloc") and source.dtype.kind in "biuf"
    )
    if is_matrix and options.get("vocabulary") is None and not all(map(str.isdecimal, fitted.vocabulary)):
        raise InputError("name the matrix's columns with vocabulary=, such as vocabulary=fit.vocabulary")
    return fitted.encode(source, **options)


def _reencode_corpus(corpus: Corpus, fitted: Corpus) -> EncodedCorpus:
    """Encode `corpus` as `fitted` was, unless both have the same preprocessing and vocabulary."""
    if corpus.recipe == fitted.recipe and list(corpus.vocabulary) == list(fitted.vocabulary):
        return EncodedCorpus(corpus, np.zeros(corpus.n_documents, np.int64), Counter())
    if corpus.texts is not None:
        encoded = fitted.encode(list(corpus.texts))
    else:
        tokens = np.array(corpus.spellings, object)[corpus.words]
        encoded = fitted.encode(tokens[start:end].tolist() for start, end in pairwise(corpus.offsets))
    fields = {name: getattr(encoded.corpus, name) for name in ("words", "offsets", "vocabulary", "spellings")}
    return encoded._replace(corpus=replace(corpus, recipe=fitted.recipe, **fields))
