"""The page's data on one fit."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array

from topicchains.api.fit import Fit
from topicchains.errors import InputError
from topicchains.formatting import format_quantity_name, pluralize
from topicchains.report.html import documents
from topicchains.report.html.clusters import describe_clusters
from topicchains.report.html.columns import MetadataColumn, find_metadata_columns, truncate_name
from topicchains.report.html.effects import pack_effects
from topicchains.report.html.excerpts import ExcerptFinder
from topicchains.report.html.packing import pack_json, round_values
from topicchains.report.html.shares import compute_author_shares, compute_column_shares
from topicchains.report.html.sparse import find_top_indices, iter_rows
from topicchains.report.html.words import LISTED_WORD_COUNT, TopicWords
from topicchains.report.metrics import select_varying_quantities

if TYPE_CHECKING:
    from topicchains.api.effects import Effects

# (topics, documents shown for each), in reading order. Fits that share a page divide these limits.
DOCUMENT_COUNT_TIERS = ((300, 8), (1000, 3), (2000, 1))
MAX_INDEXED_WORDS = 60_000
MAX_SHARE_CELLS = 300_000  # topics times groups, over all columns
MAX_DATA_BYTES = 29_000_000  # texts get what the other blocks leave
SHARE_INTERVAL = 0.9
MAX_DOCUMENT_DETAILS = 4  # columns shown under a document's name
MAX_TRACE_POINTS, MAX_TRACED_CHAINS = 250, 16


@dataclass
class FitContents:
    """One fit on the page, under the label `name`. Unless `text` is true, it has no texts."""

    fit: Fit
    name: str
    text: bool
    fit_count: int = 1  # of the page
    effects: Effects | InputError | None = None

    @property
    def size_fraction(self) -> float:
        """This fit's part of the limits on topic data, which grows sublinearly with the number of fits."""
        return self.fit_count**-0.75

    @property
    def next_step(self) -> str:
        """`Fit.next_step`, without the advice to write the report."""
        fit = self.fit
        if not (fit.has_consensus_topics and fit.stability.verdict.passed):
            return fit.next_step
        if fit.topic_names and self._groupings and self.effects is None:
            return "Next: test how the topics vary with the metadata, with `topicchains report --formula`."
        return "Next: read each topic's top documents, and name the topics with `topicchains name`."

    @property
    def description(self) -> str:
        fit, corpus = self.fit, self.fit.corpus
        sizes = f"{pluralize(corpus.n_documents, 'document')} · {pluralize(corpus.n_tokens, 'token')}"
        run = f"{pluralize(fit.n_chains, 'chain')} of {pluralize(fit.sweeps, 'sweep')}"
        return f"{sizes} · {fit.model.display_name} · {run}"

    def pack_blocks(self) -> dict[str, str]:
        """Return the compressed data blocks by name. The page reads all but "fit" on demand."""
        fit, fraction = self.fit, 1 / self.fit_count
        words = TopicWords(fit.topic_set)
        data = self._describe_fit(words)
        blocks = {
            "words": pack_json(words.build_search_index(int(MAX_INDEXED_WORDS * self.size_fraction))),
            "documents": pack_json(documents.make_document_index(fit, fraction)),
        }
        blocks["proportions"], data["topicsPerDocument"] = documents.pack_proportions(fit, fraction)
        blocks["fit"] = pack_json(data)
        if self._has_texts:
            remaining_bytes = MAX_DATA_BYTES * fraction - sum(map(len, blocks.values()))
            texts = documents.pack_texts(fit, documents.MAX_TEXT_BYTES * fraction, remaining_bytes)
            blocks |= {f"text-{number}": block for number, block in enumerate(texts.blocks)}
            blocks["texts"] = pack_json({"starts": texts.block_starts, "maxBytes": texts.max_bytes})
        return blocks

    @property
    def _has_texts(self) -> bool:
        return self.text and self.fit.corpus.texts is not None

    def _describe_fit(self, words: TopicWords) -> dict[str, Any]:
        fit, order = self.fit, self.fit.stability.reading_order
        cells = MAX_SHARE_CELLS * self.size_fraction / max(len(self._groupings), 1)
        notice = "The fit holds no texts to quote." if self.text else "Excerpts are left out of this report."
        effects = None if isinstance(self.effects, InputError) else self.effects
        return {
            "chains": fit.n_chains,
            "tokens": fit.corpus.n_tokens,
            "isConsensus": fit.has_consensus_topics,
            "shareInterval": SHARE_INTERVAL,
            "topics": self._describe_topics(words),
            "order": order.tolist(),
            "leadingCount": len(fit.stability.leading),
            "vocabularySize": len(fit.corpus.vocabulary),
            "hasCommonProportions": fit.model.shares_one_distribution,
            "isClustered": fit.model.clustered,
            "hasUniqueIds": len(set(fit.corpus.ids)) == fit.corpus.n_documents,
            "missingTextNotice": "" if self._has_texts else notice,
            "columns": [
                compute_column_shares(column, self._counts, order, cells) for column in self._groupings
            ],
            "authors": compute_author_shares(fit, self._counts, self._document_counts),
            "clusters": describe_clusters(fit, self._counts, self._make_link)
            if fit.has_cluster_structure
            else None,
            "effects": pack_effects(effects, order.tolist(), self.size_fraction) if effects else None,
            "traces": _thin_traces(fit),
        }

    def _describe_topics(self, words: TopicWords) -> list[dict[str, Any]]:
        fit, matches, shown = self.fit, self.fit.stability, self._select_top_documents()
        excerpts = None
        if self._has_texts:
            indices = (document for pairs in shown for document, _ in pairs)
            label_tokens = fit.topic_set.label_token_indices
            excerpts = ExcerptFinder(fit.corpus, label_tokens, indices, documents.get_fitted_share(fit))

        def describe_top_document(topic: int, document: int, topic_tokens: float) -> dict[str, Any]:
            entry = self._describe_document(document) | {"topicTokens": round(topic_tokens, 3)}
            if excerpts:
                entry["excerpt"] = excerpts.find_excerpt(document, topic, words.get_listed_words(topic))
            return entry

        columns: dict[str, Any] = {
            "tokens": round_values(matches.sizes, 9),
            "stability": round_values(matches.stability),
            "foundIn": matches.found_in.tolist(),
            "isStable": matches.stable.tolist(),
        }
        if fit.has_consensus_topics:
            columns |= _describe_consensus(fit)
        return [
            {
                "name": fit.topic_names.get(topic, ""),
                **{name: values[topic] for name, values in columns.items()},
                **words.get_rankings(topic, LISTED_WORD_COUNT if self._document_counts[topic] > 1 else 8),
                "documents": [describe_top_document(topic, *pair) for pair in shown[topic]],
            }
            for topic in range(fit.n_topics)
        ]

    @cached_property
    def _counts(self) -> csr_array:
        return self.fit.topic_set.count_document_topics()

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.diff(self.fit.corpus.offsets)

    @cached_property
    def _columns(self) -> list[MetadataColumn]:
        return find_metadata_columns(self.fit.corpus)

    @cached_property
    def _groupings(self) -> list[MetadataColumn]:
        """The columns by which shares are shown. One that names many single documents is excluded."""
        max_groups = max(self.fit.corpus.n_documents / 2, 200)
        columns = [column for column in self._columns if len(column.groups) <= max_groups]
        if (clusters := self.fit.clusters) is not None and clusters.any():
            names = [f"Cluster {number}" for number in range(clusters.max() + 1)]
            columns.append(MetadataColumn("cluster", "category", names, clusters, ()))
        return columns

    @cached_property
    def _document_counts(self) -> np.ndarray:
        """How many documents each topic shows."""
        tiers = [np.full(int(topics * self.size_fraction), count) for topics, count in DOCUMENT_COUNT_TIERS]
        by_rank = np.concatenate([*tiers, np.zeros(self.fit.n_topics, int)])
        return by_rank[np.argsort(self.fit.stability.reading_order)]

    def _select_top_documents(self) -> list[list[tuple[int, float]]]:
        # Adding the median length to the denominator keeps very short documents from ranking first.
        padded = self._lengths + max(np.median(self._lengths), 10)
        shown, by_topic = [], iter_rows(csr_array(self._counts.T))
        for count, (rows, tokens) in zip(self._document_counts, by_topic, strict=True):
            selected = find_top_indices(tokens / padded[rows], count)
            shown.append(list(zip(rows[selected].tolist(), tokens[selected].tolist(), strict=True)))
        return shown

    def _make_link(self, document: int) -> dict[str, Any]:
        corpus = self.fit.corpus
        title = corpus.metadata["title"][document] if "title" in corpus.metadata else ""
        return {"row": document, "id": corpus.ids[document], "title": truncate_name(title)}

    def _describe_document(self, document: int) -> dict[str, Any]:
        corpus = self.fit.corpus
        name = truncate_name(corpus.ids[document])
        facts = {column.name: truncate_name(column.values[document]) for column in self._columns}
        facts.pop("title", None)
        listed = corpus.authors[slice(*corpus.author_offsets[document : document + 2])]
        authors = [truncate_name(corpus.author_names[author]) for author in listed[:3]]
        details = ["; ".join(authors) + (" and others" if len(listed) > 3 else "")] if len(listed) else []
        details += [
            f"{column.replace('_', ' ')}: {value}"
            for column, value in facts.items()
            if value and value not in authors and not (_is_part_of_id(column, value, name))
        ][:MAX_DOCUMENT_DETAILS]
        return self._make_link(document) | {"details": details, "tokens": int(self._lengths[document])}


def _describe_consensus(fit: Fit) -> dict[str, list[Any]]:
    """Return the values that only consensus topics have, each as a list by topic."""
    consensus = fit.consensus_topics
    low, high = consensus.compute_share_interval(SHARE_INTERVAL)
    subtopics: list[list[Any]] = [[] for _ in range(fit.n_topics)]
    for topic, share, chains, words in fit.subtopics()[["topic", "share_of_topic", "chains", "words"]].values:
        subtopics[topic].append({"share": round(share, 4), "foundIn": chains, "words": words})
    return {
        "low": round_values(low),
        "high": round_values(high),
        "reproducibility": round_values(consensus.reproducibility),
        "isBackground": fit.is_background.tolist(),
        "mergedWith": [sorted(merges.items()) for merges in consensus.find_chain_merges()],
        "partCount": list(map(len, fit.topic_groups)),
        "subtopics": subtopics,
    }


def _thin_traces(fit: Fit) -> dict[str, Any]:
    """Return up to `MAX_TRACE_POINTS` draws, including the last, of each quantity that is not constant."""
    draw_count = len(fit.full_draw_sweeps)
    kept = np.arange(draw_count)[:: -math.ceil(draw_count / MAX_TRACE_POINTS)][::-1]
    traces = {name: fit.full_trace[name][:MAX_TRACED_CHAINS, kept] for name in select_varying_quantities(fit)}
    quantities = [
        {"name": format_quantity_name(name), "chains": [round_values(row, 7) for row in draws]}
        for name, draws in traces.items()
    ]
    return {"sweeps": fit.full_draw_sweeps[kept].tolist(), "warmup": fit.warmup, "quantities": quantities}


def _is_part_of_id(column: str, value: str, name: str) -> bool:
    """Return whether an id such as `emma.txt#3` or `Macbeth 1.7.2` already holds this value."""
    return column in ("source", "passage", "file", "folder", "play", "act", "scene", "label") and (
        value in name and not name.isdigit()
    )
