"""Tables of authors and their topics, for the author models."""

from collections.abc import Callable
from difflib import get_close_matches

import numpy as np
import pandas as pd

from topicchains.api.naming import NamedTopics, insert_name_column
from topicchains.api.tidy import iter_row_batches
from topicchains.corpus.corpus import Corpus
from topicchains.errors import InputError, validate_index


class Authors:
    """What an author model infers about authors, as given by `Fit.authors`. Topic numbers are the fit's.

    Attributes
    ----------
    names : Index of shape (n_authors,)
        The authors, in the order of `Corpus.author_names`.
    tokens : ndarray of shape (n_authors,)
        Expected number of tokens by each author.
    """

    def __init__(self, fit: NamedTopics, corpus: Corpus, share_draws: np.ndarray) -> None:
        self._fit, self._corpus = fit, corpus
        self._draws = share_draws.reshape(-1, share_draws.shape[-1])
        self._documents = np.repeat(np.arange(corpus.n_documents), np.diff(corpus.author_offsets))
        self.names = pd.Index(corpus.author_names, name="author")
        authorship_tokens = self._draws.mean(axis=0) * np.diff(corpus.offsets)[self._documents]
        self.tokens = np.bincount(corpus.authors, authorship_tokens, len(self.names))

    def topics_of(self, author: str, n: int = 10) -> pd.DataFrame:
        """Return an author's largest topics.

        Parameters
        ----------
        author : str
        n : int, default 10
            Maximum number of rows.

        Returns
        -------
        DataFrame
            Indexed by `topic`. Columns: `name` (if any topic has one), `share` of the author's writing,
            and `words`.
        """
        table = pd.DataFrame({"share": self._get_proportions(author)}).rename_axis("topic")
        table = insert_name_column(_select_largest(table, "share", n), self._fit.topic_names)
        return table.assign(words=list(map(self._fit.topic_set.format_top_words, table.index)))

    def of_topic(self, topic: int, n: int = 10) -> pd.DataFrame:
        """Return the authors with the most expected tokens in a topic.

        Parameters
        ----------
        topic : int
        n : int, default 10
            Maximum number of rows.

        Returns
        -------
        DataFrame
            Indexed by `author`. Columns: `share_of_topic`, the author's fraction of the topic, and
            `share_of_author`, the topic's fraction of the author's writing.
        """
        topic = validate_index("topic", topic, self._fit.topic_set.n_topics)
        shares = self._score_authors(lambda proportions: proportions[:, topic].copy())
        weights = shares * self.tokens
        columns = {"share_of_topic": weights / weights.sum(), "share_of_author": shares}
        return _select_largest(pd.DataFrame(columns, self.names), "share_of_topic", n)

    def nearest(self, author: str, n: int = 10) -> pd.DataFrame:
        """Return the other authors whose topic proportions are closest to an author's.

        Parameters
        ----------
        author : str
        n : int, default 10
            Maximum number of rows.

        Returns
        -------
        DataFrame
            Indexed by `author`, with the Hellinger `distance`: 0 is identical, 1 is disjoint.
        """
        roots = np.sqrt(self._get_proportions(author))
        overlaps = self._score_authors(lambda proportions: np.sqrt(proportions) @ roots)
        table = pd.DataFrame({"distance": np.sqrt((1 - overlaps).clip(0))}, self.names)
        return table.drop(author).sort_values("distance", kind="stable").head(n)

    def shares(self, interval: float = 0.9) -> pd.DataFrame:
        """Return each author's share of each document, over the draws of all chains.

        Parameters
        ----------
        interval : float, default 0.9
            Probability of the central credible interval.

        Returns
        -------
        DataFrame with one row per author of a document
            Columns: `document`, `author`, the mean `share`, and the interval's `low` and `high`.
        """
        if not 0 < interval < 1:
            raise InputError(f"interval must be between 0 and 1, not {interval!r}")
        low, high = np.quantile(self._draws, [(1 - interval) / 2, (1 + interval) / 2], axis=0)
        columns = {
            "document": pd.Index(self._corpus.ids)[self._documents],
            "author": self.names[self._corpus.authors],
            "share": self._draws.mean(axis=0, dtype=np.float64),
        }
        return pd.DataFrame(columns | {"low": low, "high": high})

    def _get_proportions(self, author: str) -> np.ndarray:
        if author not in self.names:
            raise InputError(describe_unknown_author(author, self._corpus))
        return self._fit.topic_set.get_author_proportions(np.array([self.names.get_loc(author)]))[0]

    def _score_authors(self, score: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Apply `score`, which maps (n_rows, n_topics) to (n_rows,), to all authors in batches."""
        topic_set = self._fit.topic_set
        batches = iter_row_batches((len(self.names), topic_set.n_topics))
        return np.concatenate([score(topic_set.get_author_proportions(batch)) for batch in batches])


def describe_unknown_author(author: str, corpus: Corpus) -> str:
    """Return a message that suggests the most prolific name containing `author`, or the nearest spelling."""
    document_counts = np.bincount(corpus.authors, minlength=len(corpus.author_names))
    by_count = (corpus.author_names[index] for index in np.argsort(-document_counts, kind="stable"))
    names, query = {name.casefold(): name for name in by_count}, str(author).casefold()
    matches = sorted((name for name in names if query in name), key=lambda name: not name.startswith(query))
    matches = matches or get_close_matches(query, names, n=1, cutoff=0.7)
    suggestion = f"; did you mean {names[matches[0]]!r}?" if matches else ""
    return f"there is no author {author!r}{suggestion}"


def _select_largest(table: pd.DataFrame, column: str, n: int) -> pd.DataFrame:
    return table.sort_values(column, ascending=False, kind="stable").head(n)
