"""Search a fit's documents by words and authors."""

import logging
import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Integral, Real

import numpy as np
import pandas as pd

from topicchains.analysis.retrieval import ChainIndex, Queries, score_documents
from topicchains.api.authors import describe_unknown_author
from topicchains.corpus.corpus import Corpus
from topicchains.corpus.queries import has_author_words
from topicchains.errors import InputError
from topicchains.formatting import format_preview
from topicchains.models.estimate import Estimate
from topicchains.models.specs import DPMixture, Model

MAX_EXCERPT_LENGTH = 200  # characters
logger = logging.getLogger(__name__)


class SearchIndex:
    """The last states of all chains, arranged for repeated queries."""

    def __init__(self, model: Model, corpus: Corpus, estimates: Sequence[Estimate]) -> None:
        if isinstance(model, DPMixture):
            raise InputError("model dp cannot rank documents: they all have the same topic proportions")
        self._model, self._corpus = model, corpus
        self._chains = [ChainIndex(corpus, estimate) for estimate in estimates]

    def search(self, words: str, authors: str | Iterable[str], n: int, omega: float) -> pd.DataFrame:
        """Validate a query and return its `n` best documents, as `Fit.search` describes."""
        if not isinstance(words, str):
            raise InputError(f"the words to search for must be one string, not {words!r:.40}")
        if not isinstance(n, Integral) or n < 1:
            raise InputError(f"n must be an integer of at least 1, not {n!r}")
        if not isinstance(omega, Real) or not 0 <= float(omega) <= 1:
            raise InputError(f"omega must be from 0 to 1, not {omega!r}")
        names, omissions = self._resolve_authors([authors] if isinstance(authors, str) else list(authors))
        if unknown_words := list(self._corpus.encode([words]).unknown_words):
            omissions.append(f"the fit's vocabulary lacks {format_preview(unknown_words)}")
        queries = Queries.from_texts(self._corpus, [words], [names])
        if not (queries.words.nnz or queries.authors.nnz):
            causes = ", and ".join(omissions[::-1]) or "give an author, or a word that is not a stop word"
            raise InputError(f"there is nothing to search for: {causes}")
        for omission in omissions:
            logger.warning(f"Left out of the query: {omission}")
        scores = score_documents(self._chains, queries, omega)[0]
        best = np.argsort(-scores, kind="stable")[:n]
        return _make_result_table(self._corpus.select(best), scores[best])

    def _resolve_authors(self, requested: list[str]) -> tuple[list[str], list[str]]:
        """Return the corpus's spelling of each known author, and a message for each unknown one."""
        if not requested:
            return [], []
        names = list(self._corpus.author_names)
        if not (self._model.authored or has_author_words(self._corpus)):
            raise InputError(f"model {self._model.name} has no authors; fit hdp-author or author-topic")
        spellings = {_normalize_name(name): name for name in names} | {name: name for name in names}
        known, messages = [], []
        for name in map(str, requested):
            if spelling := spellings.get(name) or spellings.get(_normalize_name(name)):
                known.append(spelling)
            else:
                messages.append(describe_unknown_author(name, self._corpus))
        return known, messages


def _make_result_table(results: Corpus, scores: np.ndarray) -> pd.DataFrame:
    ranks = pd.RangeIndex(1, len(scores) + 1, name="rank")
    table = pd.DataFrame({"document": results.ids, "score": scores}, ranks)
    if "title" in results.metadata:
        table["title"] = results.metadata["title"]
    if len(results.author_names):
        bylines = np.split(results.authors, results.author_offsets[1:-1])
        table["authors"] = ["; ".join(results.author_names[index] for index in row) for row in bylines]
    if results.texts is not None:
        table["excerpt"] = [" ".join(text.split())[:MAX_EXCERPT_LENGTH] for text in results.texts]
    return table


def _normalize_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
