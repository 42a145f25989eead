"""Phrases: sequences of tokens that count as one, listed by the user or learned as collocations.

A recipe stores each phrase as the match keys of its words, in order of precedence.
"""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from topicchains.corpus.files import Encoding, read_lines
from topicchains.corpus.options import CorpusOptions, is_phrase_file
from topicchains.corpus.ragged import RaggedStringArray
from topicchains.corpus.tokenization import (
    BOUNDARY,
    Recipe,
    classify_dropped_tokens,
    get_language,
    get_vocabulary_entries,
    mask_stop_words,
    split_into_runs,
    tokenize_runs,
)
from topicchains.corpus.tokenizers import normalize_text
from topicchains.errors import InputError
from topicchains.formatting import format_preview

MAX_LEARNED_WORDS = 4
logger = logging.getLogger(__name__)
Phrase = tuple[str, ...]


class MergedTokens(NamedTuple):
    """Tokens in which each phrase is one token, spelled as in the text with spaces between its words."""

    tokens: RaggedStringArray
    first_indices: np.ndarray | None  # (n_tokens,) of each token's first word in the input; None if unchanged
    match_counts: np.ndarray  # (n_phrases,)


def _get_match_keys(words: list[str], recipe: Recipe) -> list[str]:
    return get_vocabulary_entries([normalize_text(word, get_language(recipe)) for word in words], recipe)


def _find_matches(keys: RaggedStringArray, phrases: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and phrase index of every occurrence, by walking a trie from all tokens at once."""
    code_by_key = {key: code for code, key in enumerate(keys.names)}
    key_count = len(keys.names)
    transitions: dict[int, int] = {}  # from node * key_count + code to the next node
    phrase_by_node = [-1]
    for index, phrase in enumerate(phrases):
        if all(key in code_by_key for key in phrase):
            node = 0
            for key in phrase:
                node = transitions.setdefault(node * key_count + code_by_key[key], len(phrase_by_node))
                phrase_by_node += [-1] * (node == len(phrase_by_node))
            phrase_by_node[node] = index
    edges, targets = np.array([*sorted(transitions.items()), (2**62, 0)], np.int64).T
    starts = np.flatnonzero(np.isin(np.arange(key_count), edges)[keys.codes])
    limits = keys.offsets[np.searchsorted(keys.offsets, starts, side="right")]
    nodes, depth = np.zeros(len(starts), np.int64), 0
    found = [np.empty((2, 0), np.int64)]
    while len(starts):
        queries = nodes * key_count + keys.codes[starts + depth]
        edge_indices = np.searchsorted(edges, queries)
        nodes = np.where(edges[edge_indices] == queries, targets[edge_indices], 0)
        indices = np.array(phrase_by_node)[nodes]
        found.append(np.stack([starts, indices])[:, indices >= 0])
        depth += 1
        is_active = (nodes > 0) & (starts + depth < limits)
        starts, limits, nodes = starts[is_active], limits[is_active], nodes[is_active]
    starts, indices = np.concatenate(found, axis=1)
    return starts, indices


def merge_phrases(tokens: RaggedStringArray, recipe: Recipe) -> MergedTokens:
    """Merge the phrases of `recipe`. Of two that overlap, the earlier in the recipe takes precedence."""
    phrases = recipe.get("phrases", ())
    match_counts = np.zeros(len(phrases), np.int64)
    if not phrases:
        return MergedTokens(tokens, None, match_counts)
    keys = tokens.substitute(RaggedStringArray.from_rows(zip(_get_match_keys(tokens.names, recipe))))
    starts, indices = _find_matches(keys, phrases)
    order = np.lexsort((starts, indices))
    is_taken = bytearray(len(tokens.codes))
    codes, keep_mask = tokens.codes.copy(), np.ones(len(tokens.codes), bool)
    code_by_name = {name: code for code, name in enumerate(tokens.names)}
    for start, index in zip(starts[order].tolist(), indices[order].tolist(), strict=True):
        end = start + len(phrases[index])
        if not any(is_taken[start:end]):
            is_taken[start:end] = b"\1" * (end - start)
            spelling = " ".join([tokens.names[code] for code in codes[start:end].tolist()])
            codes[start] = code_by_name.setdefault(spelling, len(code_by_name))
            keep_mask[start + 1 : end] = False
            match_counts[index] += 1
    first_indices = np.flatnonzero(keep_mask)
    offsets = np.searchsorted(first_indices, tokens.offsets)
    merged = RaggedStringArray(list(code_by_name), codes[first_indices], offsets)
    return MergedTokens(merged, first_indices, match_counts)


def _read_phrase_entries(options: CorpusOptions) -> Iterator[str]:
    encoding = Encoding.from_options(options, "phrases", sum(map(is_phrase_file, options.phrases)))
    for entry in options.phrases:
        if not is_phrase_file(entry):
            yield entry
        elif (path := Path(entry).expanduser()).is_file():
            lines = (line.strip().strip('"') for line in read_lines(path, encoding))
            yield from (line for line in lines if line and not line.startswith("#"))
        else:
            raise InputError(f"no phrase file {entry!r}: give a file, or a phrase with a space in it")


def _load_listed_phrases(recipe: Recipe, options: CorpusOptions) -> dict[Phrase, str]:
    """Return the user's spelling of each phrase, the longest phrases first."""
    entries = list(_read_phrase_entries(options))
    words = split_into_runs([entry.replace("_", " ") for entry in entries], recipe)
    if recipe["tokenizer"]:
        words = words.substitute(tokenize_runs(words.names, recipe))
    words = words.filter(np.array([name != BOUNDARY for name in words.names], bool))
    keys = np.array(_get_match_keys(words.names, recipe), object)[words.codes]
    spellings = dict(zip(map(tuple, np.split(keys, words.offsets[1:-1])), entries, strict=False))
    return {phrase: spellings[phrase] for phrase in sorted(spellings, key=lambda p: (-len(p), p)) if phrase}


def score_collocations(tokens: RaggedStringArray, recipe: Recipe, min_count: int) -> dict[Phrase, float]:
    """Score each pair of content words that occurs `min_count` times, with any stop words between them.

    The score is the normalized pointwise mutual information, log(p(a, b) / (p(a) p(b))) / -log p(a, b).
    """
    is_stop_word = mask_stop_words(tokens.names, recipe)
    # Tokenized input may hold punctuation, as tokens or attached to them.
    is_content = ~is_stop_word & [
        name[:1].isalnum() and (name[-1].isalnum() or name.count(".") > 1 or not name[-1].isascii())
        for name in tokens.names
    ]
    for mask in classify_dropped_tokens(tokens.names, recipe).values():
        is_content &= ~mask
    spellings = [tuple(normalize_text(name, get_language(recipe)).split(" ")) for name in tokens.names]
    table = RaggedStringArray.from_rows(zip(_get_match_keys(tokens.names, recipe)))
    codes = table.codes[tokens.codes]
    counts = np.bincount(codes, minlength=len(table.names))
    total = counts.sum() - (counts[table.names.index(BOUNDARY)] if BOUNDARY in table.names else 0)
    spelling_by_code = dict(zip(table.codes.tolist(), spellings, strict=True))

    positions = np.flatnonzero(~is_stop_word[tokens.codes])
    starts, ends = positions[:-1], positions[1:]
    is_eligible = is_content[tokens.codes[positions]] & (counts[codes[positions]] >= min_count)
    rows = np.searchsorted(tokens.offsets, positions, side="right")
    is_pair = is_eligible[:-1] & is_eligible[1:] & (rows[:-1] == rows[1:]) & (codes[starts] != codes[ends])
    scores = {}
    for length in range(2, MAX_LEARNED_WORDS + 1):
        pair_starts = starts[is_pair & (ends - starts == length - 1)]
        groups = np.zeros(len(pair_starts), np.int64)
        for offset in range(length):
            groups = np.unique(groups * len(counts) + codes[pair_starts + offset], return_inverse=True)[1]
        _, examples, pair_counts = np.unique(groups, return_index=True, return_counts=True)
        is_frequent = pair_counts >= min_count
        for start, count in zip(pair_starts[examples[is_frequent]], pair_counts[is_frequent], strict=True):
            sequence = codes[start : start + length].tolist()
            words = [word for code in sequence for word in spelling_by_code[code]]
            if len(words) <= MAX_LEARNED_WORDS:
                information = np.log(count / counts[sequence[0]] * total / counts[sequence[-1]])
                scores[tuple(_get_match_keys(words, recipe))] = float(information / np.log(total / count))
    return scores


def _learn_phrases(
    tokens: RaggedStringArray, recipe: Recipe, listed: list[Phrase], options: CorpusOptions
) -> list[Phrase]:
    """Learn pairs, and then pairs that include those. Longer phrases come first, then higher scores."""
    learned: list[Phrase] = []
    for _ in range(2):
        merged = merge_phrases(tokens, {**recipe, "phrases": listed + learned}).tokens
        scores = score_collocations(merged, recipe, options.phrase_min_count)
        known = {*listed, *learned}
        accepted = [p for p, score in scores.items() if score >= options.phrase_threshold and p not in known]
        # Rounding keeps the order independent of the platform's logarithm.
        learned = sorted(accepted, key=lambda phrase: (-round(scores[phrase], 9), phrase)) + learned
    counts = merge_phrases(tokens, {**recipe, "phrases": listed + learned}).match_counts[len(listed) :]
    return [
        phrase for phrase, count in zip(learned, counts, strict=True) if count >= options.phrase_min_count
    ]


def build_phrase_recipe(tokens: RaggedStringArray, recipe: Recipe, options: CorpusOptions) -> dict[str, Any]:
    """Return the recipe's keys for the listed phrases, and for those learned from `tokens`."""
    spellings = _load_listed_phrases(recipe, options)
    listed = list(spellings)
    counts = merge_phrases(tokens, {**recipe, "phrases": listed}).match_counts
    if unused := [spellings[phrase] for phrase, count in zip(listed, counts, strict=True) if not count]:
        logger.warning(f"{len(unused):,} of {len(listed):,} phrases never occur: {format_preview(unused)}")
    learned = _learn_phrases(tokens, recipe, listed, options) if options.learn_phrases else []
    settings = ("phrase_min_count", "phrase_threshold") if options.learn_phrases else ()
    return {
        "phrases": [list(phrase) for phrase in listed + learned],
        "listed_phrase_count": len(listed),
        "learned_phrase_count": len(learned),
        **{name: getattr(options, name) for name in settings},
    }
