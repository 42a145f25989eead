"""Filtering and splitting documents before tokenization."""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain, pairwise

from topicchains.corpus.documents import Documents, make_default_ids
from topicchains.corpus.readers.tables import make_unique_name
from topicchains.errors import InputError

_HAN = "\u3400-\u9fff"
_WORD = re.compile(rf"\s*(?:[^\s{_HAN}]+|[{_HAN}])")


def drop_empty_documents(documents: Documents) -> Documents:
    """Return the documents that have text or tokens."""
    if documents.tokens is not None:
        lengths = [end - start for start, end in pairwise(documents.tokens.offsets)]
    else:
        lengths = [len(text.strip()) for text in documents.texts or ()]
    rows = [row for row, length in enumerate(lengths) if length]
    documents.notes.append(f"{len(lengths) - len(rows):,} documents with no text were left out.")
    return documents.select(rows)


def filter_by_author_papers(documents: Documents, minimum: int) -> Documents:
    """Return the documents that have an author of at least `minimum` documents."""
    if not documents.authors:
        raise InputError("min_author_papers needs authors, and this input has none")
    counts = Counter(chain.from_iterable(documents.authors))
    rows = [
        row for row, names in enumerate(documents.authors) if any(counts[name] >= minimum for name in names)
    ]
    if not rows:
        raise InputError(
            f"no author has {minimum} documents; the maximum is {max(counts.values(), default=0)}"
        )
    documents.notes.append(
        f"{len(documents.ids) - len(rows):,} documents with no author of {minimum} or more were left out."
    )
    return documents.select(rows)


def split_into_passages(documents: Documents, word_count: int) -> Documents:
    """Split each text into equal passages of about `word_count` words, so that none is a short remainder."""
    if documents.texts is None:
        raise InputError("passage_words needs running text, and this input is already tokenized")
    rows, numbers, texts = [], [], []
    for row, text in enumerate(documents.texts):
        words = _WORD.findall(text.rstrip())
        passage_count = max(1, round(len(words) / word_count))
        offsets = [len(words) * index // passage_count for index in range(passage_count + 1)]
        texts += ["".join(words[start:end]).lstrip() for start, end in pairwise(offsets)]
        numbers += make_default_ids(passage_count)
        rows += [row] * passage_count
    repeated = documents.select(rows)
    metadata = {"source": repeated.ids, "passage": numbers}
    for name, column in repeated.metadata.items():
        metadata[make_unique_name(name, metadata)] = column
    repeated.notes.append(
        f"{len(documents.ids):,} texts were split into passages of about {word_count:,} words."
    )
    ids = [f"{source}#{number}" for source, number in zip(repeated.ids, numbers, strict=True)]
    return replace(repeated, ids=ids, texts=texts, metadata=metadata, turns=None)
