"""The distinctive words of topics: frequent in one topic, and rare in the others."""

import numpy as np

from topicchains.analysis.topic_set import TopicSet
from topicchains.analysis.words import rank_distinctive_words
from topicchains.errors import validate_index


def find_distinctive_word_indices(topics: TopicSet, n: int = 10) -> list[np.ndarray]:
    """Return the vocabulary indices of up to `n` most distinctive words of each topic; ties by spelling."""
    return rank_distinctive_words(topics.word_counts, n, topics.spelling_ranks)


def find_distinctive_words(topics: TopicSet, topic: int, n: int = 10) -> list[str]:
    """Return the spellings of up to `n` most distinctive words of `topic`; ties by spelling."""
    topic = validate_index("topic", topic, topics.n_topics)
    [indices] = rank_distinctive_words(topics.word_counts, n, topics.spelling_ranks, [topic])
    return [topics.spellings[index] for index in indices]
