"""The data blocks of the documents' pages: the index, the topic proportions and the highlighted texts."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from topicchains.api.fit import Fit
from topicchains.api.tidy import iter_row_batches
from topicchains.report.html.columns import truncate_name
from topicchains.report.html.highlights import Highlights, find_highlights, unwrap_lines
from topicchains.report.html.packing import find_size_cap, pack_bytes, pack_json

# Fits that share a page divide these limits.
MAX_METADATA_BYTES = 12_000_000  # before compression
MAX_PROPORTIONS = 3_000_000  # pairs of a document and a topic
MAX_TEXT_BYTES = 16_000_000  # in UTF-8
TEXT_BLOCK_CHARACTERS = 200_000  # opening a document decompresses one block
ROOT_SCALE = 2**16 - 1  # the square root of a proportion is stored in 16 bits


class PackedTexts(NamedTuple):
    blocks: list[str]
    block_starts: list[int]  # the first document of each block
    max_bytes: int | None  # per text; None if every text is whole


def make_document_index(fit: Fit, size_fraction: float) -> dict[str, Any]:
    """Return every document's id, length, metadata and cluster. Columns past the size limit are named."""
    corpus = fit.corpus
    candidates: list[tuple[str, Sequence[str]]] = list(corpus.metadata.items())
    if corpus.labels is not None and all(corpus.labels != values for _, values in candidates):
        candidates.insert(0, ("label", corpus.labels))
    if len(corpus.authors):
        names = [corpus.author_names[author] for author in corpus.authors.tolist()]
        authors = ["; ".join(names[start:end]) for start, end in pairwise(corpus.author_offsets.tolist())]
        candidates.insert(0, ("authors", authors))
    columns, omitted_names, remaining_bytes = [], [], MAX_METADATA_BYTES * size_fraction
    for name, values in sorted(candidates, key=lambda column: column[0] != "title"):
        codes, distinct = pd.factorize(np.array(values, object))
        shown = list(distinct) if name in ("title", "authors") else list(map(truncate_name, distinct))
        size = len("".join(shown).encode(errors="replace")) + 3 * len(codes)
        if size > remaining_bytes:
            omitted_names.append(name)
        else:
            remaining_bytes -= size
            columns.append({"name": name, "values": shown, "codes": codes.tolist()})
    index = {"ids": list(corpus.ids), "lengths": np.diff(corpus.offsets).tolist()}
    if fit.has_cluster_structure:
        index |= {
            "clusters": fit.consensus.labels.tolist(),
            "support": fit.consensus.support.round(3).tolist(),
        }
    return index | {"columns": columns, "omittedColumns": omitted_names}


def pack_proportions(fit: Fit, size_fraction: float) -> tuple[str, int]:
    """Return the block of each document's largest topic proportions, and their number per document.

    It holds two little-endian arrays of shape (n_documents, width): uint32 topics, then uint16 square roots.
    """
    shape = (fit.corpus.n_documents, fit.n_topics)
    width = int(np.clip(MAX_PROPORTIONS * size_fraction // shape[0], 1, fit.n_topics))
    topic_parts, root_parts = [], []
    for batch in iter_row_batches(shape):
        proportions = fit.topic_set.get_document_proportions(batch)
        topics = np.sort(np.argpartition(-proportions, width - 1, axis=1)[:, :width], axis=1)
        roots = np.sqrt(np.take_along_axis(proportions, topics, axis=1))
        topic_parts.append(topics.astype("<u4").tobytes())
        root_parts.append(np.round(roots * ROOT_SCALE).astype("<u2").tobytes())
    return pack_bytes(b"".join(topic_parts + root_parts)), width


def pack_texts(fit: Fit, max_text_bytes: float, max_packed_bytes: float) -> PackedTexts:
    """Return the texts with their highlights. The longest are cut to one size, to meet both limits."""
    text_bytes = min(max_text_bytes, max_packed_bytes)  # most texts pack to less than their own size
    while True:
        packed = _pack_truncated_texts(fit, fit.corpus.texts or (), text_bytes)
        packed_bytes = sum(map(len, packed.blocks))
        if packed_bytes <= max_packed_bytes or packed.max_bytes == 0 or text_bytes <= 0:
            return packed
        text_bytes *= 0.9 * max_packed_bytes / packed_bytes


def _pack_truncated_texts(fit: Fit, texts: Sequence[str], max_total_bytes: float) -> PackedTexts:
    sizes = np.array([len(text.encode(errors="replace")) for text in texts])
    cap = find_size_cap(sizes, max_total_bytes)
    shown = [
        text if size <= cap else _truncate_text(text, cap) for text, size in zip(texts, sizes, strict=True)
    ]
    documents = np.arange(len(texts))
    label_tokens, fitted_share = fit.topic_set.label_token_indices, get_fitted_share(fit)
    highlights = find_highlights(fit.corpus, label_tokens, documents, shown, fitted_share)
    block_numbers = np.cumsum([len(text) + 1 for text in shown]) // TEXT_BLOCK_CHARACTERS
    starts = np.unique(block_numbers, return_index=True)[1].tolist()
    blocks = [
        pack_json(
            {"texts": list(map(unwrap_lines, shown[start:end])), "isCut": (sizes[start:end] > cap).tolist()}
            | _encode_highlights(highlights, start, end)
        )
        for start, end in pairwise([*starts, len(texts)])
    ]
    return PackedTexts(blocks, starts, cap if cap < sizes.max() else None)


def get_fitted_share(fit: Fit) -> float:
    """Return the fraction of the tokens that was not held out."""
    return 1 - fit.metadata.heldout["share"] if fit.metadata.heldout else 1


def _truncate_text(text: str, max_bytes: int) -> str:
    """Cut at the last space, unless that would lose half of the prefix, as in a script without spaces."""
    prefix = text[:max_bytes].encode(errors="replace")[:max_bytes].decode(errors="ignore")
    space = max(prefix.rfind(" "), prefix.rfind("\n"))
    return prefix[:space] if 2 * space > len(prefix) else prefix


def _encode_highlights(highlights: Highlights, first: int, stop: int) -> dict[str, list[int]]:
    """Return the tokens of texts `first:stop`. A gap counts code points from the previous token's end."""
    offsets = highlights.offsets[first : stop + 1]
    tokens = slice(offsets[0], offsets[-1])
    starts, ends, offsets = highlights.starts[tokens], highlights.ends[tokens], offsets - offsets[0]
    previous_ends = np.concatenate([[0], ends])
    previous_ends[offsets] = 0
    arrays = {"offsets": offsets, "gaps": starts - previous_ends[:-1], "lengths": ends - starts}
    return {name: array.tolist() for name, array in (arrays | {"topics": highlights.topics[tokens]}).items()}
