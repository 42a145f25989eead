"""From documents to a corpus's tokens: the recipe, phrases, stop words, stems and frequency limits."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from topicchains.corpus.cleanup import find_compounds
from topicchains.corpus.documents import Documents, PreprocessedTokens, Turn, check_token_count
from topicchains.corpus.options import CorpusOptions
from topicchains.corpus.phrases import build_phrase_recipe, merge_phrases
from topicchains.corpus.ragged import RaggedStringArray
from topicchains.corpus.recipe import add_language, make_recipe
from topicchains.corpus.tokenization import (
    Recipe,
    classify_dropped_tokens,
    get_vocabulary_entries,
    has_word_rules,
    mask_stop_words,
    split_into_runs,
    tokenize_runs,
)
from topicchains.corpus.tokenizers import LINK_PREFIX
from topicchains.errors import InputError

logger = logging.getLogger(__name__)
WordFilter = Callable[[RaggedStringArray], np.ndarray]  # returns the mask of the words to keep


def preprocess_documents(documents: Documents, options: CorpusOptions) -> PreprocessedTokens:
    """Apply the preprocessing `options` to `documents`, or raise `InputError` if no token remains."""
    if not documents.ids:
        raise InputError("there are no documents")
    if len(documents.ids) == 1 and "file" in documents.metadata and documents.turns is None:
        logger.warning(
            "The input is one document: split it with --passage-words N. If it is a text file with one "
            "document per line, give --format lines, or --format mallet if lines start with an id and label."
        )
    recipe = make_recipe(options, documents)
    dropped: dict[str, Counter[str]] = defaultdict(Counter, {"stop words": Counter()})
    runs = documents.tokens or split_into_runs(documents.texts or (), recipe, dropped)
    add_language(recipe, options, runs)
    if has_word_rules(recipe) and (compounds := find_compounds(runs.names)):
        recipe["compounds"] = compounds
    tokens = _tokenize_documents(documents, runs, recipe)
    check_token_count(len(tokens.codes), "the input")
    if "phrases" in recipe:
        recipe |= build_phrase_recipe(tokens, recipe, options)
        tokens = merge_phrases(tokens, recipe).tokens

    tokens = _drop_tokens(tokens, recipe, options.tfidf_stop_words, dropped)
    tokens, spellings = _merge_spellings(tokens, recipe)
    for reason, word_filter in _make_frequency_filters(options).items():
        keep_mask = word_filter(tokens)
        counts = _count_masked_words(tokens, ~keep_mask)
        dropped[reason] = Counter({spellings.get(word, word): count for word, count in counts.items()})
        tokens = tokens.filter(keep_mask)

    if not tokens.names:
        causes = ", ".join(f"{words.total():,} as {reason}" for reason, words in dropped.items() if words)
        cause = f"every token was dropped ({causes})" if causes else "the documents hold no words"
        raise InputError(f"the vocabulary is empty: {cause}")
    author_tokens = None if documents.turns is None else _count_spoken_tokens(documents.turns, tokens, recipe)
    display_words = [spellings.get(word, word) for word in tokens.names]
    return PreprocessedTokens(tokens, display_words, recipe, dict(dropped), author_tokens)


def apply_recipe(
    documents: Documents, recipe: Recipe, vocabulary: list[str]
) -> tuple[RaggedStringArray, np.ndarray, Counter[str]]:
    """Preprocess new documents with the `recipe` and `vocabulary` of an existing corpus.

    Returns
    -------
    tokens : RaggedStringArray
        The tokens that are in `vocabulary`, which is its `names`.
    unknown : ndarray of int64, shape (n_documents,)
        The number of out-of-vocabulary tokens in each document.
    unknown_words : Counter of str
        The token count of each out-of-vocabulary word.
    """
    runs = documents.tokens or split_into_runs(documents.texts or (), recipe)
    tokens = _tokenize_documents(documents, runs, recipe, frozenset(vocabulary))
    tokens = merge_phrases(tokens, recipe).tokens
    tokens = tokens.substitute(encode_words(tokens.names, recipe, vocabulary))
    is_known = np.arange(len(tokens.names)) < len(vocabulary)
    kept = tokens.filter(is_known)
    return kept, np.diff(tokens.offsets - kept.offsets), _count_masked_words(tokens, ~is_known)


def encode_words(words: list[str], recipe: Recipe, vocabulary: Sequence[str]) -> RaggedStringArray:
    """Return a row per word: empty if `recipe` drops it, else its entry. `names` starts with `vocabulary`."""
    is_dropped = mask_stop_words(words, recipe)
    for mask in classify_dropped_tokens(words, recipe).values():
        is_dropped |= mask
    entries = zip(get_vocabulary_entries(words, recipe), is_dropped.tolist(), strict=True)
    return RaggedStringArray.from_rows((() if drop else (entry,) for entry, drop in entries), vocabulary)


def _tokenize_documents(
    documents: Documents, runs: RaggedStringArray, recipe: Recipe, vocabulary: frozenset[str] = frozenset()
) -> RaggedStringArray:
    if (
        documents.tokens
        and not recipe.get("tokenizer")
        and (documents.has_word_order or "phrases" not in recipe)
    ):
        return runs
    return runs.substitute(tokenize_runs(runs.names, recipe, vocabulary, documents.has_word_order))


def _drop_tokens(
    tokens: RaggedStringArray, recipe: dict[str, Any], tfidf_count: int, dropped: dict[str, Counter[str]]
) -> RaggedStringArray:
    """Remove stop words and non-words and count them in `dropped`. TF-IDF stop words go into `recipe`."""
    counts = tokens.count_occurrences()
    is_word = counts > 0
    for reason, mask in classify_dropped_tokens(tokens.names, recipe).items():
        if reason:
            dropped[reason] = _count_masked_words(tokens, mask, counts)
        is_word &= ~mask
    if tfidf_count:
        if len(tokens.offsets) < 3:
            raise InputError("a TF-IDF stop list needs at least two documents")
        lowest = _select_lowest_tfidf_words(tokens.filter(is_word), tfidf_count)
        recipe["stop_words"] = sorted({*recipe["stop_words"], *lowest})
    is_stop_word = mask_stop_words(tokens.names, recipe) & is_word
    dropped["stop words"] = _count_masked_words(tokens, is_stop_word, counts)
    return tokens.filter(is_word & ~is_stop_word)


def _merge_spellings(tokens: RaggedStringArray, recipe: Recipe) -> tuple[RaggedStringArray, dict[str, str]]:
    """Replace words by their vocabulary entries, and return the most frequent spelling of each entry."""
    entries = get_vocabulary_entries(tokens.names, recipe)
    if entries == tokens.names:
        return tokens, {}
    order = np.argsort(-tokens.count_occurrences(), kind="stable")
    spellings = {entries[word]: tokens.names[word] for word in order[::-1]}
    return tokens.substitute(RaggedStringArray.from_rows(zip(entries))), spellings


def _select_lowest_tfidf_words(tokens: RaggedStringArray, word_count: int) -> list[str]:
    """Rank by Schaefer's Eq. 1.1, n_wd log(D / D_w), averaged over the documents that contain the word."""
    document_counts = np.maximum(tokens.count_containing_rows(), 1)
    counts = tokens.count_occurrences()
    scores = counts / document_counts * np.log((len(tokens.offsets) - 1) / document_counts)
    order = np.lexsort((-counts, scores))  # among words in every document, the most frequent first
    return [tokens.names[word] for word in order[counts[order] > 0][:word_count]]


def _make_frequency_filters(options: CorpusOptions) -> dict[str, WordFilter]:
    """Return the filter of each frequency limit that is set, by the reason for dropping a word."""
    filters: dict[str, WordFilter] = {}
    if options.min_count > 1:
        filters["too rare"] = lambda tokens: tokens.count_occurrences() >= options.min_count
    if options.min_documents > 1:
        filters["in too few documents"] = lambda tokens: (
            tokens.count_containing_rows() >= options.min_documents
        )
    if options.max_document_share < 1:
        filters["in too many documents"] = lambda tokens: (
            tokens.count_containing_rows() / (len(tokens.offsets) - 1) <= options.max_document_share
        )
    if max_words := options.max_words:
        filters["past the word limit"] = lambda tokens: (
            np.argsort(np.argsort(-tokens.count_occurrences(), kind="stable")) < max_words
        )
    return filters


def _count_masked_words(
    tokens: RaggedStringArray, mask: np.ndarray, counts: np.ndarray | None = None
) -> Counter[str]:
    counts = tokens.count_occurrences() if counts is None else counts
    indices = np.flatnonzero(mask & (counts > 0))
    words = (tokens.names[index].removeprefix(LINK_PREFIX) for index in indices.tolist())
    return Counter(dict(zip(words, counts[indices].tolist(), strict=True)))


def _count_spoken_tokens(turns: list[list[Turn]], tokens: RaggedStringArray, recipe: Recipe) -> np.ndarray:
    """Count the kept tokens of each speaker of each document. Joint speakers share a speech equally."""
    texts = [text for document in turns for _, text in document]
    if len(texts) > len(turns):
        tokens = apply_recipe(Documents([""] * len(texts), texts), recipe, tokens.names)[0]
    lengths = iter(np.diff(tokens.offsets).tolist())
    counts: list[float] = []
    for document in turns:
        totals: Counter[str] = Counter()  # in order of first speech, like the document's authors
        for (speakers, _), length in zip(document, lengths, strict=False):
            totals.update({speaker: length / len(speakers) for speaker in speakers})
        counts += totals.values()
    return np.array(counts, np.float64)
