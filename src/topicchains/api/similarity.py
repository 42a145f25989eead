"""The documents whose topic proportions are most similar to one document's."""

from numbers import Integral

import numpy as np
import pandas as pd

from topicchains.analysis.topic_set import TopicSet
from topicchains.api.tidy import iter_row_batches
from topicchains.corpus.corpus import Corpus
from topicchains.errors import InputError
from topicchains.formatting import format_preview


def find_similar_documents(topics: TopicSet, corpus: Corpus, document: str, n: int = 10) -> pd.DataFrame:
    """Rank the other non-empty documents by the Bhattacharyya coefficient of their topic proportions.

    For proportions `p` and `q` it is `sum(sqrt(p * q))`, or 1 minus the squared Hellinger distance.

    Parameters
    ----------
    topics : TopicSet
    corpus : Corpus
    document : str
        One of `corpus.ids`.
    n : int, default 10
        Maximum number of rows.

    Returns
    -------
    DataFrame
        Indexed by `rank`, with ties in input order. Columns: `document`, `similarity`, the `shared_topic`
        that contributes most to it, and any `title`.
    """
    if not isinstance(n, Integral) or n < 1:
        raise InputError(f"n must be an integer of at least 1, not {n!r}")
    index, is_candidate = _find_document_index(corpus, str(document)), np.diff(corpus.offsets) > 0
    if not is_candidate[index]:
        raise InputError(f"document {document!r} has no tokens, so it has no topics to compare")
    is_candidate[index] = False
    query = topics.get_document_proportions(np.array([index]))[0]
    batches = iter_row_batches((corpus.n_documents, topics.n_topics))
    parts = [np.sqrt(topics.get_document_proportions(batch) * query).sum(axis=1) for batch in batches]
    similarities, candidates = np.concatenate(parts).clip(max=1), np.flatnonzero(is_candidate)
    if len(candidates) > 1 and similarities.min() > 1 - 1e-12:
        raise InputError("this fit cannot rank documents: they all have the same topic proportions")
    best = candidates[np.argsort(-similarities[candidates], kind="stable")[:n]]
    columns = {
        "document": [corpus.ids[row] for row in best],
        "similarity": similarities[best],
        "shared_topic": (topics.get_document_proportions(best) * query).argmax(axis=1),
    }
    if "title" in corpus.metadata:
        columns["title"] = [corpus.metadata["title"][row] for row in best]
    return pd.DataFrame(columns, pd.RangeIndex(1, len(best) + 1, name="rank"))


def _find_document_index(corpus: Corpus, document: str) -> int:
    """Return the index of the id `document`, or raise an error that suggests ids."""
    ids = list(corpus.ids)
    if document in ids:
        return ids.index(document)
    query, titles = document.casefold(), corpus.metadata.get("title", [""] * len(ids))
    matches = [id_ for id_, title in zip(ids, titles, strict=True) if query in f"{id_}\n{title}".casefold()]
    examples = "ids or titles that contain it give" if matches else "the ids are"
    raise InputError(
        f"there is no document with id {document!r}; {examples} {format_preview(matches or ids)}"
    )
