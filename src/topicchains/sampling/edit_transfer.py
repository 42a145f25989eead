"""The transfer of a user's topic names and merges from one fit to the consensus topics of another."""

import logging
from collections.abc import Collection, Mapping

import numpy as np
from scipy.sparse import csr_array

from topicchains.analysis.consensus_topics import ConsensusTopics
from topicchains.analysis.merging import TopicEditor
from topicchains.analysis.stability import MIN_MATCH_COSINE, match_topics
from topicchains.analysis.topic_set import TopicSet
from topicchains.corpus.corpus import Corpus
from topicchains.models.estimate import Estimate
from topicchains.sparse import count_pairs
from topicchains.store.fit_file import FitFile

logger = logging.getLogger(__name__)
MIN_SHARED_TOP_WORDS = 0.8  # as a fraction, for an unmatched name to return to a topic


class EditTransfer:
    """Adds the names and merges of other fits to `editor`, which belongs to the `target` topics of `corpus`.

    A name whose topic has no match, or whose match has another name, joins `editor.unmatched_names`.
    """

    def __init__(self, target: ConsensusTopics, corpus: Corpus, editor: TopicEditor) -> None:
        self._topics, self._editor = TopicSet.from_consensus(target, corpus), editor
        self._vocabulary = corpus.vocabulary

    def copy_edits(self, source: FitFile, retained_chain_names: Collection[str] = ()) -> None:
        """Copy the edits of `source`.

        If it has consensus topics, `retained_chain_names` are skipped: they stay on their chains' topics.
        """
        if not source.has_user_edits:
            return
        corpus = source.read_corpus(texts=False)
        index_by_word = {word: index for index, word in enumerate(self._vocabulary)}
        columns = np.array([index_by_word.setdefault(word, len(index_by_word)) for word in corpus.vocabulary])
        alignment = count_pairs(np.arange(len(columns)), columns, (len(columns), len(index_by_word)))
        if source.edits:
            stored = ConsensusTopics.from_arrays(source.read_arrays("consensus"))
            source_editor = TopicEditor(source.names[-1], source.edits, stored.n_topics)
            self._copy_consensus_edits(stored, corpus, source_editor, alignment)
        skipped = retained_chain_names if source.edits else ()
        for chain, chain_names in enumerate(source.names[: source.metadata.chains]):
            if names := {topic: name for topic, name in chain_names.items() if name not in skipped}:
                topics = TopicSet.from_estimate(
                    Estimate(**source.read_chain_arrays(chain, "estimate")), corpus
                )
                matches = self._find_matches(topics.word_counts[list(names)] @ alignment)
                self._copy_names(topics, names, dict(zip(names, matches, strict=True)))
        self._restore_unmatched_names()

    def _copy_consensus_edits(
        self, stored: ConsensusTopics, corpus: Corpus, source: TopicEditor, alignment: csr_array
    ) -> None:
        topics, editor = TopicSet.from_consensus(stored, corpus), self._editor
        matches = self._find_matches(topics.word_counts @ alignment)
        for group, name in source.merges.items():
            members = {matches[topic] for topic in group} - {-1}
            if len(members) < len(group):
                parts = " + ".join(repr(topics.format_top_words(topic, 3)) for topic in group)
                logger.warning(f"Only {len(members)} of the {len(group)} merged topics {parts} have a match.")
            if len(members) > 1:
                merged = editor.merge_topics(members)
                if editor.merges[merged] is None:
                    editor.merges[merged] = name
                elif name and name != editor.merges[merged]:
                    editor.unmatched_names[name] = ""
            elif name:  # the parts may have become one topic
                whole = TopicSet.from_consensus(stored.combine_topics([group]), corpus)
                self._copy_names(whole, {0: name}, {0: self._find_matches(whole.word_counts @ alignment)[0]})
        self._copy_names(topics, source.part_names, dict(enumerate(matches)))
        editor.unmatched_names |= source.unmatched_names

    def _find_matches(self, word_counts: csr_array) -> list[int]:
        """Return each row's target topic, or -1. Words that the target lacks are the last columns."""
        candidates = self._topics.word_counts.copy()
        candidates.resize((self._topics.n_topics, word_counts.shape[1]))
        matches = match_topics([word_counts, candidates])
        return np.where(matches.similarity[1] >= MIN_MATCH_COSINE, matches.partners[1], -1).tolist()

    def _copy_names(self, topics: TopicSet, names: Mapping[int, str], matches: Mapping[int, int]) -> None:
        for topic, name in names.items():
            if matches[topic] < 0 or self._editor.part_names.setdefault(matches[topic], name) != name:
                self._editor.unmatched_names[name] = " ".join(topics.find_top_words(topic))

    def _restore_unmatched_names(self) -> None:
        """Give each unmatched name to an unnamed topic that has most of its former top words."""
        editor, topics = self._editor, self._topics
        if not editor.unmatched_names:
            return
        top_words = [set(" ".join(topics.find_top_words(topic)).split()) for topic in range(topics.n_topics)]
        known_words = {word for spelling in topics.spellings for word in spelling.split()}
        for name, text in editor.unmatched_names.items():
            words = set(text.split())
            overlaps = [len(words & each) / max(len(words), len(each), 1) for each in top_words]
            if max(overlaps) >= MIN_SHARED_TOP_WORDS and name not in editor.part_names.values():
                editor.part_names.setdefault(int(np.argmax(overlaps)), name)
            # A word that was removed from the input must not stay in the file.
            editor.unmatched_names[name] = " ".join(word for word in text.split() if word in known_words)
