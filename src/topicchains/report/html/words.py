"""Each topic's words by probability and by distinctiveness, and the index that search reads."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from topicchains.analysis.topic_set import TopicSet
from topicchains.api.words import find_distinctive_word_indices
from topicchains.report.html.sparse import find_top_indices, iter_rows

LISTED_WORD_COUNT = 20
_MAX_TOPICS_PER_WORD = 5  # in the search index
_MIN_INDEXED_TOKENS = 0.5  # of a word in any topic but its largest


class TopicWords:
    """Every topic's top words, with ties in alphabetical order."""

    def __init__(self, topics: TopicSet) -> None:
        self._counts, self._spellings = topics.word_counts, topics.spellings
        self._totals = self._counts.sum(axis=0).round().astype(np.int64)
        self._rankings = {
            "probable": topics.find_top_word_indices(LISTED_WORD_COUNT),
            "distinctive": find_distinctive_word_indices(topics, LISTED_WORD_COUNT),
        }

    def get_listed_words(self, topic: int) -> np.ndarray:
        return np.concatenate([words[topic] for words in self._rankings.values()])

    def get_rankings(self, topic: int, limit: int) -> dict[str, list[Any]]:
        """Return each ranking's words as [spelling, tokens in the topic, tokens in all topics]."""
        row = slice(*self._counts.indptr[topic : topic + 2])
        counts = dict(zip(self._counts.indices[row].tolist(), self._counts.data[row].tolist(), strict=True))
        return {
            name: [
                [self._spellings[word], round(counts[word], 2), int(self._totals[word])]
                for word in words[topic][:limit].tolist()
            ]
            for name, words in self._rankings.items()
        }

    def build_search_index(self, limit: int) -> list[list[Any]]:
        """Return the `limit` most frequent words, sorted, as [spelling, tokens, topic, its tokens, ...]."""
        words = find_top_indices(self._totals, limit)
        entries = []
        for word, (topics, counts) in zip(words, iter_rows(csr_array(self._counts.T)[words]), strict=True):
            entry = [self._spellings[word], int(self._totals[word])]
            for rank, index in enumerate(find_top_indices(counts, _MAX_TOPICS_PER_WORD).tolist()):
                if not rank or counts[index] >= _MIN_INDEXED_TOKENS:
                    entry += [int(topics[index]), round(float(counts[index]), 1)]
            entries.append(entry)
        return sorted(entries)
