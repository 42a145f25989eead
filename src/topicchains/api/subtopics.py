"""The sampled topics that recur across chains, listed under their consensus topics."""

import numpy as np
import pandas as pd

from topicchains.analysis.consensus_topics import ConsensusTopics
from topicchains.analysis.stability import MIN_TOPIC_TOKENS, TopicMatches
from topicchains.analysis.topic_set import TopicSet
from topicchains.sparse import find_row_argmax

MAX_SHARE_OF_TOPIC = 0.8  # a larger part is the topic itself


def make_subtopic_table(
    consensus: ConsensusTopics, matches: TopicMatches, chain_topics: TopicSet, word_count: int
) -> pd.DataFrame:
    """Return the table of `Fit.subtopics`. `chain_topics` are those of the reference chain of `matches`."""
    weights = consensus.get_chain_weights(matches.reference)
    subtopics, topics = np.arange(weights.shape[0]), find_row_argmax(weights)
    tokens = weights[subtopics, topics]
    shares = tokens / weights.sum(axis=0)[topics].clip(1e-9)
    columns = {"topic": topics, "subtopic": subtopics, "share_of_topic": shares}
    table = pd.DataFrame(columns | {"chains": matches.found_in[subtopics]})
    table = table[
        (2 * table["chains"] > matches.n_chains)
        & (tokens >= MIN_TOPIC_TOKENS)
        & (shares <= MAX_SHARE_OF_TOPIC)
    ]
    table = table.sort_values(["topic", "share_of_topic"], ascending=[True, False], ignore_index=True)
    words = [chain_topics.format_top_words(subtopic, word_count) for subtopic in table["subtopic"]]
    return table.assign(words=words)
