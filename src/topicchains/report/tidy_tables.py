"""The tables of `tc.tidy` and `tc.export`."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from topicchains.analysis.groups import sum_by_group
from topicchains.analysis.words import compute_exclusivity
from topicchains.api.diagnostics import make_diagnostics_records
from topicchains.api.fit import Fit
from topicchains.api.tidy import (
    describe_threshold,
    iter_row_batches,
    make_categorical,
    make_topic_columns,
    select_shares,
    validate_min_share,
)
from topicchains.api.words import find_distinctive_word_indices
from topicchains.corpus.column_types import parse_column
from topicchains.corpus.corpus import Corpus
from topicchains.corpus.readers.tables import make_unique_name
from topicchains.errors import InputError

MAX_DENSE_CELLS = 20_000_000  # documents or authors times topics, in a wide table or for intervals
MAX_GROUPS = 1_000  # distinct values of a column in `group_topics`
_LISTED_WORD_COUNT = 10
_TYPE_BY_DTYPE_KIND = {"i": "integer", "u": "integer", "f": "number", "M": "datetime"}


class TidyTable(NamedTuple):
    name: str
    frame: pd.DataFrame
    note: str  # what a row is, and which rows are omitted
    rounded_columns: Sequence[str] = ()  # in the CSV file, where full precision would double the size


def iter_tidy_tables(fit: Fit, words: int, min_share: float, intervals: bool) -> Iterator[TidyTable]:
    """Yield the tables one at a time. The parameters are those of `export`."""
    validate_min_share(min_share)
    if not isinstance(words, Integral) or words < 0:
        raise InputError(f"words must be a whole number, or 0 for all, not {words!r}")
    row_count = max(fit.corpus.n_documents, len(fit.corpus.author_names) * fit.model.authored)
    if intervals and row_count * fit.n_topics > MAX_DENSE_CELLS:
        raise InputError(
            f"intervals need at most {MAX_DENSE_CELLS:,} proportions, "
            f"but this fit has {row_count:,} rows of {fit.n_topics:,} topics"
        )
    yield from _iter_topic_tables(fit)
    yield from _iter_word_tables(fit, words)
    yield from _iter_document_tables(fit, min_share, intervals)
    if fit.model.authored:
        yield from _iter_author_tables(fit, min_share, intervals)
    yield from _iter_chain_tables(fit)


def _iter_topic_tables(fit: Fit) -> Iterator[TidyTable]:
    topics, spellings = fit.topics().drop(columns="name", errors="ignore"), fit.corpus.spellings
    columns = make_topic_columns(np.arange(fit.n_topics), fit.topic_names)
    # The columns of release 0.1.0 keep their positions.
    for name in ("tokens", "share", "chains", "stability", "coherence", "words", *topics):
        columns[name] = topics[name].to_numpy()
    columns["exclusivity"] = compute_exclusivity(fit.word_counts, fit.topic_set.find_top_word_indices())
    columns["distinctive_words"] = [
        ", ".join(spellings[word] for word in words)
        for words in find_distinctive_word_indices(fit.topic_set, _LISTED_WORD_COUNT)
    ]
    scores = "how many chains find it"
    if fit.has_consensus_topics:
        scores = "its share of the tokens, a 90% interval for that, its reproducibility"
    note = f"A row per topic, largest first, with {scores} and its ten top words."
    yield TidyTable("topics", pd.DataFrame(columns), note, ["share", "share_low", "share_high"])
    if fit.has_consensus_topics:
        subtopics = fit.subtopics()
        columns = make_topic_columns(subtopics.pop("topic").to_numpy(), fit.topic_names)
        note = "The finer topics inside each topic that more than half of the chains find."
        yield TidyTable("subtopics", pd.DataFrame(columns | dict(subtopics)), note, ["share_of_topic"])


def _iter_word_tables(fit: Fit, max_words: int) -> Iterator[TidyTable]:
    limit = max_words or fit.word_counts.shape[1]
    frame = _make_word_frame(fit, fit.topic_set.find_top_word_indices(limit))
    note = (
        "Every word that each topic holds."
        if len(frame) == fit.word_counts.nnz
        else f"Each topic's {max_words:,} most frequent words, which hold "
        f"{frame['tokens'].sum() / fit.corpus.n_tokens:.0%} of the tokens. --words 0 lists all that it holds."
    )
    yield TidyTable("topic_words", frame, note, ["share_of_word"])
    frame = _make_word_frame(fit, find_distinctive_word_indices(fit.topic_set, limit))
    note = "Each topic's words ranked by relevance: frequent in the topic, and rare in the others."
    yield TidyTable("distinctive_words", frame, note, ["share_of_word"])


def _make_word_frame(fit: Fit, rankings: list[np.ndarray]) -> pd.DataFrame:
    """Return a row for each word of `rankings`, which has each topic's vocabulary indices."""
    corpus, counts, smoothing = fit.corpus, fit.word_counts, fit.topic_set.smoothing
    topics, words = np.repeat(np.arange(fit.n_topics), list(map(len, rankings))), np.concatenate(rankings)
    tokens = counts[topics, words] if len(words) else np.zeros(0)
    columns = {
        "rank": np.concatenate([np.arange(1, len(ranking) + 1) for ranking in rankings]),
        "word": make_categorical(corpus.spellings, words),
        **({"stem": make_categorical(corpus.vocabulary, words)} if corpus.recipe.get("stem") else {}),
        "tokens": tokens,
        "probability": (tokens + smoothing) / (fit.topic_sizes[topics] + counts.shape[1] * smoothing),
        "share_of_word": tokens / counts.sum(axis=0)[words],
    }
    return pd.DataFrame(make_topic_columns(topics, fit.topic_names) | columns)


def _iter_document_tables(fit: Fit, min_share: float, intervals: bool) -> Iterator[TidyTable]:
    corpus, shape = fit.corpus, (fit.corpus.n_documents, fit.n_topics)
    entries = select_shares(fit.topic_set.get_document_proportions, shape, min_share)
    documents = _make_document_frame(fit, *entries)
    note = "A row per document, with its largest topic and its metadata."
    yield TidyTable("documents", documents, note, ["main_share", "listed_share"])
    types = {"column": documents.columns, "type": [_get_type_name(documents[name]) for name in documents]}
    note = "The type of each column of documents.csv: integer, number, date, datetime or text."
    yield TidyTable("document_columns", pd.DataFrame(types), note)

    bounds = fit.doc_topic_interval() if intervals else None
    table = _make_share_table(fit, "document", corpus.ids, entries, min_share, bounds)
    counts = fit.topic_set.count_document_topics()
    if shape[0] * shape[1] > MAX_DENSE_CELLS:
        omission = f"The wide tables are left out, as they would have over {MAX_DENSE_CELLS:,} cells."
        yield table._replace(note=f"{table.note} {omission}")
    else:
        yield table
        note = "Wide: a row per document, and a column with its proportion of each topic."
        yield _make_wide_table("document_topic_matrix", corpus.ids, fit.doc_topic, note)
        note = "Wide: a row per document, and a column with its tokens in each topic."
        yield _make_wide_table("document_topic_tokens", corpus.ids, counts.toarray(), note)
    if frames := list(_iter_group_frames(fit, counts)):
        note = "Each topic's share of the tokens of the documents that have one value in a metadata column."
        frame = pd.concat(frames, ignore_index=True)
        yield TidyTable("group_topics", frame, note, ["tokens", "share", "mean_proportion"])


def _make_document_frame(fit: Fit, rows: np.ndarray, topics: np.ndarray, shares: np.ndarray) -> pd.DataFrame:
    """Return a row per document from the result of `select_shares`."""
    corpus = fit.corpus
    largest = np.searchsorted(rows, np.arange(corpus.n_documents))
    main = make_topic_columns(topics[largest], fit.topic_names) | {"share": shares[largest]}
    columns: dict[str, Any] = {"document": corpus.ids, "tokens": np.diff(corpus.offsets)}
    columns |= {f"main_{name}": values for name, values in main.items()}
    columns["listed_share"] = np.bincount(rows, shares)
    if fit.model.clustered:
        support = fit.consensus.support if fit.has_cluster_structure else np.nan
        columns |= {"cluster": fit.clusters, "cluster_support": support}
    if corpus.labels is not None:
        columns["label"] = corpus.labels
    if len(corpus.authors):
        authors = np.split(np.array(corpus.author_names, object)[corpus.authors], corpus.author_offsets[1:-1])
        columns["authors"] = ["; ".join(listed) for listed in authors]
    for name, cells in corpus.metadata.items():
        columns[make_unique_name(name, columns)] = parse_column(cells, name)
    return pd.DataFrame(columns)


def _get_type_name(values: pd.Series) -> str:
    name = _TYPE_BY_DTYPE_KIND.get(values.dtype.kind, "text")
    return "date" if name == "datetime" and values.equals(values.dt.normalize()) else name


def _make_wide_table(name: str, ids: Sequence[str], matrix: np.ndarray, note: str) -> TidyTable:
    topic_columns = [f"topic_{topic}" for topic in range(matrix.shape[1])]
    frame = pd.DataFrame(matrix, columns=topic_columns, copy=True)
    frame.insert(0, "document", ids)
    return TidyTable(name, frame, note, topic_columns)


def _find_groupings(corpus: Corpus) -> dict[str, tuple[np.ndarray, pd.Index]]:
    """Return each document's group, or -1, and the sorted values, for each column that forms groups."""
    columns, groupings = dict(corpus.metadata), {}
    if corpus.labels is not None and list(corpus.labels) != list(columns.get("label", ())):
        columns[make_unique_name("label", columns)] = corpus.labels
    for name, cells in columns.items():
        codes, values = pd.factorize(parse_column(cells, name), sort=True)
        is_identifier = values.dtype.kind == "O" and len(values) == np.count_nonzero(codes >= 0)
        if not is_identifier and 1 < len(values) <= MAX_GROUPS:
            groupings[name] = codes, values
    return groupings


def _iter_group_frames(fit: Fit, counts: csr_array) -> Iterator[pd.DataFrame]:
    """Yield the rows of `group_topics` for each column that forms groups."""
    groupings = _find_groupings(fit.corpus)
    sums = {name: np.zeros((len(values), fit.n_topics)) for name, (_, values) in groupings.items()}
    for batch in iter_row_batches(counts.shape) if groupings else ():
        proportions = fit.topic_set.get_document_proportions(batch)
        for name, (codes, _) in groupings.items():
            batch_sums = sum_by_group(codes[batch], proportions)
            sums[name][: len(batch_sums)] += batch_sums
    for name, (codes, values) in groupings.items():
        tokens, sizes = sum_by_group(codes, counts).toarray(), np.bincount(codes[codes >= 0])
        totals = tokens.sum(axis=1, keepdims=True)
        groups, topics = np.indices(tokens.shape).reshape(2, -1)
        yield pd.DataFrame(
            {
                "column": name,
                "value": values.astype(str)[groups],
                **make_topic_columns(topics, fit.topic_names),
                "documents": sizes[groups],
                "tokens": tokens.ravel(),
                "share": (tokens / np.where(totals > 0, totals, np.nan)).ravel(),
                "mean_proportion": (sums[name] / sizes[:, None]).ravel(),
            }
        )


def _iter_author_tables(fit: Fit, min_share: float, intervals: bool) -> Iterator[TidyTable]:
    authors = fit.corpus.author_names
    named = np.arange(len(authors))  # a model may add an anonymous author for a document that has none
    get_proportions, shape = fit.topic_set.get_author_proportions, (len(authors), fit.n_topics)
    entries = select_shares(lambda batch: get_proportions(named[batch]), shape, min_share)
    bounds = fit.author_topic_interval() if intervals else None
    yield _make_share_table(fit, "author", authors, entries, min_share, bounds)
    note = "Each author's share of each document, with a 90% interval."
    yield TidyTable("author_shares", fit.authors.shares(), note, ["share"])


def _make_share_table(
    fit: Fit,
    unit: str,
    names: Sequence[str],
    entries: tuple[np.ndarray, ...],
    min_share: float,
    bounds: tuple[np.ndarray, np.ndarray] | None,
) -> TidyTable:
    """Tabulate the result of `select_shares` for the documents or authors `names`, with any intervals."""
    rows, topics, shares = entries
    columns = {unit: make_categorical(names, rows), **make_topic_columns(topics, fit.topic_names)}
    frame = pd.DataFrame(columns | {"share": shares})
    note = describe_threshold(frame["share"], len(names), min_share, unit)
    if bounds:
        frame["low"], frame["high"] = (bound[rows, topics] for bound in bounds)
        note += " Each has a 90% interval."
    return TidyTable(f"{unit}_topics", frame, note, ["share", "low", "high"])


def _iter_chain_tables(fit: Fit) -> Iterator[TidyTable]:
    sweeps = np.tile(fit.full_draw_sweeps, fit.n_chains)
    chains = np.repeat(np.arange(fit.n_chains), len(fit.full_draw_sweeps))
    columns = {"chain": chains, "sweep": sweeps, "warmup": sweeps <= fit.warmup}
    traces = pd.DataFrame(columns | {name: draws.ravel() for name, draws in fit.full_trace.items()})
    yield TidyTable("traces", traces, "A row for each draw of each chain, warmup included.")
    diagnostics = pd.DataFrame(make_diagnostics_records(fit.diagnostics))
    yield TidyTable("diagnostics", diagnostics, "R-hat, ESS and MCSE of each traced quantity, after warmup.")
