"""Preparing a corpus for retrieval: documents set aside as queries, and authors' names as words."""

from dataclasses import replace

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.corpus.documents import Documents
from topicchains.errors import InputError


def split_off_queries(documents: Documents, count: int) -> tuple[Documents, Documents]:
    """Return the remaining documents and `count` queries, drawn at random with a fixed seed."""
    document_count = len(documents.ids)
    if count >= document_count:
        raise InputError(f"{count:,} queries would leave none of the {document_count:,} documents to fit")
    order = np.random.default_rng(0).permutation(document_count).tolist()
    queries, remaining = documents.select(sorted(order[:count])), sorted(order[count:])
    if documents.texts:  # bibliographies list some papers twice, and a query's copy must not be fitted
        query_texts = set(queries.texts or ()) - {""}
        remaining = [row for row in remaining if documents.texts[row] not in query_texts]
    return documents.select(remaining), queries


def make_author_word(name: str) -> str:
    """Return the word for an author. It contains a space, which no tokenizer leaves in a word."""
    return f"by {name}"


def has_author_words(corpus: Corpus) -> bool:
    """Return whether `add_author_words` has been applied to `corpus`."""
    return not set(map(make_author_word, corpus.author_names)).isdisjoint(corpus.vocabulary)


def add_author_words(corpus: Corpus) -> Corpus:
    """Return `corpus` with one more token in each document for each of its authors."""
    if has_author_words(corpus):
        return corpus
    words = [make_author_word(name) for name in corpus.author_names]
    ends = np.repeat(corpus.offsets[1:], np.diff(corpus.author_offsets))
    return replace(
        corpus,
        words=np.insert(corpus.words, ends, corpus.authors + len(corpus.vocabulary)),
        offsets=corpus.offsets + corpus.author_offsets,
        vocabulary=[*corpus.vocabulary, *words],
        spellings=[*corpus.spellings, *words],
    )
