"""Each topic's share of the groups of a column, and of authors' writing."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from topicchains.analysis.groups import sum_by_group
from topicchains.api.fit import Fit
from topicchains.api.tidy import iter_row_batches
from topicchains.report.html.columns import MAX_BINS, MetadataColumn, truncate_name
from topicchains.report.html.sparse import find_top_indices, iter_rows

MAX_AUTHORS = 10


def compute_column_shares(
    column: MetadataColumn, counts: csr_array, order: np.ndarray, max_cells: float
) -> dict[str, Any]:
    """Return each topic's tokens in every bin of an axis, or in the categories where its share is highest.

    Topics get their shares in `order`, until there are `max_cells` in all.
    """
    tokens = sum_by_group(column.codes, counts)
    totals = tokens.sum(axis=1)
    # A tiny group is all one topic by chance, so it must not outrank the large ones.
    pseudocount = np.median(totals) / 2 if len(totals) > MAX_BINS else 0
    rows = []
    for groups, values in iter_rows(csr_array(tokens.T)):
        if column.kind == "category":
            selected = find_top_indices(values / (totals[groups] + pseudocount), MAX_BINS)
            groups, values = groups[selected], values[selected]
        rows.append((groups, values))
    for topic in order[np.cumsum([len(rows[topic][0]) for topic in order]) > max_cells]:
        rows[topic] = (rows[topic][0][:0], rows[topic][1][:0])
    documents = np.bincount(column.codes[column.codes >= 0])
    shares = _pack_shares(column.groups, totals, documents, rows, keep_all=len(column.groups) <= MAX_BINS + 1)
    return shares | {"name": column.name.replace("_", " "), "kind": column.kind}


def compute_author_shares(fit: Fit, counts: csr_array, document_limits: np.ndarray) -> dict[str, Any] | None:
    """Return each topic's main authors, by an author model's estimate or else by dividing each document."""
    corpus = fit.corpus
    n_authors = len(corpus.author_names)
    if n_authors < 2:
        return None
    if fit.model.authored:
        totals = fit.authors.tokens
        top_authors, sums = [], np.zeros(fit.n_topics)
        for batch in iter_row_batches((n_authors, fit.n_topics)):
            expected = fit.topic_set.get_author_proportions(batch) * totals[batch, None]
            top_authors.append(_keep_top_authors(expected))
            sums += expected.sum(axis=0)
        by_topic = iter_rows(csr_array(vstack(top_authors).T))
        method = "The model's estimate of who wrote this topic's words."
    else:
        sizes = np.diff(corpus.author_offsets)
        documents = np.repeat(np.arange(corpus.n_documents), sizes)
        parts = np.ones(len(documents)) if corpus.author_tokens is None else corpus.author_tokens
        parts = parts / np.maximum(np.bincount(documents, parts), 1e-9)[documents]
        authorship = csr_array(
            (parts, corpus.authors, corpus.author_offsets), (corpus.n_documents, n_authors)
        )
        totals, sums, topics = np.diff(corpus.offsets) @ authorship, counts.sum(axis=0), csr_array(counts.T)
        blocks = (topics[batch] for batch in iter_row_batches((fit.n_topics, n_authors)))
        by_topic = (row for block in blocks for row in iter_rows(block @ authorship))
        division = "equally" if corpus.author_tokens is None else "by how much each says"
        method = f"A shared document is divided among its authors {division}." if sizes.max() > 1 else ""
    rows = []
    for limit, (authors, values) in zip(document_limits, by_topic, strict=True):
        selected = np.lexsort((authors, -values))[: min(limit + 2, MAX_AUTHORS)]
        rows.append((authors[selected], values[selected]))
    names = [truncate_name(name) for name in corpus.author_names]
    document_counts = np.bincount(corpus.authors, minlength=n_authors)
    shares = _pack_shares(names, totals, document_counts, rows, keep_all=False)
    return shares | {"method": method, "totals": sums.round(2).tolist()}


def _keep_top_authors(tokens: np.ndarray) -> csr_array:
    """Zero all but the `MAX_AUTHORS` largest entries of each column of `tokens` (authors, topics)."""
    threshold = np.sort(tokens, axis=0)[-min(MAX_AUTHORS, len(tokens))]
    return csr_array(np.where(tokens >= threshold, tokens, 0))


def _pack_shares(
    names: list[str],
    totals: np.ndarray,
    documents: np.ndarray,
    rows: list[tuple[np.ndarray, np.ndarray]],
    keep_all: bool,
) -> dict[str, Any]:
    """Return groups as [name, tokens, documents], and for each topic [group, tokens] pairs."""
    kept = np.arange(len(names)) if keep_all else np.unique(np.concatenate([groups for groups, _ in rows]))
    return {
        "size": len(names),
        "groups": [[names[group], totals[group].round(2).item(), int(documents[group])] for group in kept],
        "topics": [
            list(zip(np.searchsorted(kept, groups).tolist(), values.round(3).tolist(), strict=True))
            for groups, values in rows
        ],
    }
