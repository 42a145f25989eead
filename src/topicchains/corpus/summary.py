"""The text that `topicchains corpus` prints: what was read and what was dropped."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.formatting import format_preview

LONG_DOCUMENT_TOKENS = 5000  # a longer document mixes too many subjects to give distinct topics


def _format_counts(pairs: Iterable[tuple[str, int]]) -> str:
    return ", ".join(f"{name or '(blank)'}\u00a0({count:,})" for name, count in pairs)


def _format_most_frequent(names: Sequence[str], codes: np.ndarray, word_count: int) -> str:
    counts = np.bincount(codes, minlength=len(names))
    return _format_counts(
        (names[code], counts[code]) for code in np.argsort(-counts, kind="stable")[:word_count]
    )


def _describe_corpus(corpus: Corpus, word_count: int) -> list[tuple[str, str]]:
    lengths = np.diff(corpus.offsets)
    spread = f"{lengths.min():,} to {lengths.max():,} per document, median {np.median(lengths):,.0f}"
    top_words = _format_most_frequent(corpus.spellings, corpus.words, word_count)
    rows = [
        ("Documents", f"{corpus.n_documents:,}: {format_preview(corpus.ids)}"),
        ("Tokens", f"{corpus.n_tokens:,} kept; {spread}"),
        ("Vocabulary", f"{len(corpus.vocabulary):,} words: {top_words}"),
    ]
    if empty := [corpus.ids[row] for row in np.flatnonzero(lengths == 0).tolist()]:
        rows.append(("Empty", f"{len(empty):,} with no token, kept in every output: {format_preview(empty)}"))
    if len(corpus.author_names):
        most_frequent = _format_most_frequent(corpus.author_names, corpus.authors, 5)
        anonymous = int((np.diff(corpus.author_offsets) == 0).sum())
        without = f"; documents with none: {anonymous:,}" if anonymous else ""
        rows.append(("Authors", f"{len(corpus.author_names):,}: {most_frequent}{without}"))
    if corpus.labels is not None:
        labels = Counter(corpus.labels)
        rows.append(("Labels", f"{len(labels):,}: {_format_counts(labels.most_common(5))}"))
    if corpus.metadata:
        rows.append(("Metadata", ", ".join(corpus.metadata)))
    return rows


def _describe_preprocessing(
    corpus: Corpus, dropped: Mapping[str, Counter[str]], word_count: int
) -> list[tuple[str, str]]:
    recipe = corpus.recipe
    lists = [*recipe["stop_lists"], *["TF-IDF"] * bool(recipe["tfidf_stop_words"])]
    descriptions = {
        "words": "words in lower case; numbers, links and single letters left out",
        "treebank": "Treebank tokens in lower case; numbers, punctuation and clitics left out",
        "whitespace": "split at whitespace, unchanged",
        None: "none: the input came as tokens",
    }
    stop_lists = f"{' + '.join(lists)}, {len(recipe['stop_words']):,} words (change with --stop-words)"
    segmenter = f"; {script} split by ICU's dictionary" if (script := recipe.get("unspaced_script")) else ""
    rows = [
        *[("Language", f"{recipe['language']} (change with --language)")] * bool(recipe["tokenizer"]),
        ("Tokenising", descriptions[recipe["tokenizer"]] + segmenter),
        ("Stop list", stop_lists if lists else "none"),
        ("Stemming", f"Snowball, {recipe['language']}" if recipe["stem"] else "off"),
    ]
    if "phrases" in recipe:
        is_phrase = np.array([" " in spelling for spelling in corpus.spellings])
        examples = _format_most_frequent(
            corpus.spellings, corpus.words[is_phrase[corpus.words]], min(word_count, is_phrase.sum())
        )
        sizes = f"{recipe['listed_phrase_count']:,} listed, {recipe['learned_phrase_count']:,} learned"
        rows.append(("Phrases", f"{sizes}: {examples or 'none in the vocabulary'}"))
    total = corpus.n_tokens + sum(words.total() for words in dropped.values())
    for reason, words in dropped.items():
        if words:
            size = f"{words.total():,} tokens ({words.total() / total:.0%}) of {len(words):,} words"
            rows.append(("Dropped", f"{reason}, {size}: {_format_counts(words.most_common(word_count))}"))
    return rows


def get_corpus_advice(corpus: Corpus) -> list[str]:
    """Return suggestions of options that suit `corpus`."""
    if corpus.texts is not None and np.median(np.diff(corpus.offsets)) > LONG_DOCUMENT_TOKENS:
        return ["The documents are long. Topics are usually clearer with --passage-words 500."]
    return []


def format_corpus_summary(
    corpus: Corpus,
    dropped: Mapping[str, Counter[str]],
    notes: Sequence[str],
    word_count: int = 12,
    width: int = 100,
) -> str:
    """Return the summary, wrapped to `width` columns, with `word_count` examples per list of words."""
    sections = [
        _describe_corpus(corpus, word_count),
        _describe_preprocessing(corpus, dropped, word_count),
        [("Note", note) for note in [*notes, *get_corpus_advice(corpus)]],
    ]

    def format_row(name: str, text: str) -> str:
        # A control character in a user's text must not reach the terminal.
        shown = "".join(char if char.isprintable() or char in "\u00a0\u200c\u200d" else " " for char in text)
        lines = textwrap.fill(
            shown, width, initial_indent=f"{name:12}", subsequent_indent=" " * 12, break_on_hyphens=False
        )
        return lines.replace("\u00a0", " ")

    return "\n\n".join("\n".join(format_row(*row) for row in rows) for rows in sections if rows)
