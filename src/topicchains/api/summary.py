"""The paragraphs and the topic table of a fit's summary."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from topicchains.analysis.heldout import HeldOutScore
from topicchains.analysis.stability import TopicMatches
from topicchains.api.diagnostics import ConsensusStability, Verdict
from topicchains.api.naming import NamedTopics
from topicchains.corpus.corpus import Corpus
from topicchains.formatting import LINE_WIDTH, TextTable, format_number, pluralize

if TYPE_CHECKING:
    from topicchains.analysis.consensus_clusters import ConsensusClusters

MIN_WORDS_WIDTH = 40  # characters
NO_CLUSTER_STRUCTURE = Verdict(
    False,
    "There is no evidence of groups of documents.",
    "The partition that the chains reached explains the documents' topics no better than a model without "
    "groups, so no clusters are reported.",
)


def format_corpus_size(corpus: Corpus) -> str:
    """Return the document, token and vocabulary counts."""
    return f"{corpus.n_documents:,} documents, {corpus.n_tokens:,} tokens, {len(corpus.vocabulary):,} words"


def describe_heldout_score(score: HeldOutScore) -> str:
    """Return a paragraph that compares held-out perplexity with the unigram baseline."""
    low, high = map(format_number, (score.chain_perplexities.min(), score.chain_perplexities.max()))
    return (
        f"Held-out perplexity is {format_number(score.perplexity)} on {score.n_tokens:,} tokens (by chain, "
        f"{low} to {high}); the unigram baseline is {format_number(score.unigram_perplexity)}. Lower is "
        "better. The table scores single draws; these figures average the predictions of many."
    )


def describe_consensus_clusters(consensus: ConsensusClusters) -> str:
    """Return a paragraph with the number of clusters and their agreement with the draws."""
    return (
        f"Clusters in the consensus of all draws: {consensus.labels.max() + 1:,}. Its agreement with a draw "
        f"is {consensus.agreement:.2f} (adjusted Rand index; 1 is identical, 0 is chance)."
    )


def describe_leading_topics(fit: NamedTopics, matches: TopicMatches, count: int) -> tuple[str, TextTable]:
    """Return a caption and a table of the first `count` topics in reading order."""
    topics, has_several_chains = matches.reading_order[:count], matches.n_chains > 1
    if isinstance(matches, ConsensusStability):
        source, criterion = "pooled over all chains", "are reproducible"
        column = ["reproducibility", *(f"{score:.2f}" for score in matches.reproducibility[topics])]
    else:
        source, criterion = f"of chain {matches.reference}", "every chain finds"
        column = ["chains", *(f"{found}/{matches.n_chains}" for found in matches.found_in[topics])]
    order = "largest first" if (np.diff(topics) > 0).all() else f"led by those that {criterion}"
    caption = f"{len(topics)} of the {pluralize(fit.topic_set.n_topics, 'topic')} {source}, {order}:"
    return caption, make_topic_table(fit, topics, [column] if has_several_chains else [])


def make_topic_table(
    fit: NamedTopics, topics: Iterable[int], score_columns: Iterable[list[str]] = ()
) -> TextTable:
    """Tabulate the shares, names and words of `topics`. Each of `score_columns` starts with its heading."""
    topics, topic_set, names = list(topics), fit.topic_set, fit.topic_names
    shares = (f"{share:.1%}" for share in topic_set.shares[topics])
    columns = [["topic", *map(str, topics)], ["share", *shares], *score_columns]
    first_text_column = len(columns)
    if any(topic in names for topic in topics):
        columns.append(["name", *(names.get(topic, "") for topic in topics)])
    width = max(LINE_WIDTH - sum(max(map(len, column)) + 2 for column in columns), MIN_WORDS_WIDTH)
    words = (
        "(background) " * int(fit.is_background[topic]) + (topic_set.format_top_words(topic) or "(empty)")
        for topic in topics
    )
    columns.append(["words", *(textwrap.shorten(line, width, placeholder="") for line in words)])
    return TextTable(list(zip(*columns, strict=True)), range(first_text_column, len(columns)))
