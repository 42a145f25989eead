"""Convert topics to the arguments of `pyLDAvis.prepare`."""

from typing import Any

import numpy as np

from topicchains.analysis.topic_set import TopicSet
from topicchains.errors import InputError

MAX_CELLS = 200_000_000


def make_pyldavis_arguments(topic_set: TopicSet, document_lengths: np.ndarray) -> dict[str, Any]:
    """Move topic 0 to the end, since pyLDAvis uses 0 for "no selection"; the others keep their numbers."""
    if topic_set.n_topics < 2:
        raise InputError("pyLDAvis needs at least two topics")
    if topic_set.n_topics * (len(topic_set.spellings) + len(document_lengths)) > MAX_CELLS:
        raise InputError(
            f"pyLDAvis needs dense tables of over {MAX_CELLS:,} values; use `topicchains report`"
        )
    return {
        "topic_term_dists": np.roll(topic_set.compute_word_probabilities(), -1, axis=0),
        "doc_topic_dists": np.roll(topic_set.get_document_proportions(slice(None)), -1, axis=1),
        "doc_lengths": document_lengths,
        "vocab": list(topic_set.spellings),
        "term_frequency": topic_set.word_counts.sum(axis=0),
        "sort_topics": False,
    }
