"""The steps that a recipe determines, on texts, on distinct runs of non-whitespace, and on distinct words."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from topicchains.corpus.cleanup import (
    LINE_END_MARK,
    PARAGRAPH_MARK,
    clean_text,
    mark_paragraph_ends,
    resolve_line_end_hyphens,
)
from topicchains.corpus.ragged import RaggedStringArray
from topicchains.corpus.tokenizers import (
    FOLDED_LANGUAGES,
    LINK_PREFIX,
    fold_spelling,
    get_drop_reason,
    get_tokenizer,
    normalize_run,
    normalize_text,
)
from topicchains.errors import InputError

Recipe = Mapping[str, Any]
BOUNDARY = "\0\0"  # the token for punctuation, which exists only while phrases are matched
# What may lie between the words of a phrase: a hyphen, emphasis, a clitic or a space.
_PHRASE_GAP = re.compile(r"[\s_*]*(?:[-\u2010]|\w*'\w*)?[\s_*]*")


def has_word_rules(recipe: Recipe) -> bool:
    """Return whether `recipe` has version 2 of the word tokenizer, with its text cleanup."""
    return recipe.get("tokenizer_version", 1) > 1


def get_language(recipe: Recipe) -> str:
    """Return the language of `recipe`, which is empty in a corpus that was built from arrays."""
    return recipe.get("language", "english")


def prepare_texts(
    texts: Iterable[str], recipe: Recipe, dropped: Mapping[str, Counter[str]] | None = None
) -> Iterable[str]:
    """Return `texts` ready to be split at whitespace, each with its length unchanged."""
    if has_word_rules(recipe):
        counts = defaultdict(Counter) if dropped is None else dropped
        texts = (clean_text(text, counts) for text in texts)
    return map(mark_paragraph_ends, texts) if "phrases" in recipe else texts


def split_into_runs(
    texts: Iterable[str], recipe: Recipe, dropped: Mapping[str, Counter[str]] | None = None
) -> RaggedStringArray:
    """Split the prepared `texts` at whitespace, and count in `dropped` what their cleanup removed."""
    return RaggedStringArray.from_rows(map(str.split, prepare_texts(texts, recipe, dropped)))


def resolve_runs(runs: Sequence[str], recipe: Recipe) -> Sequence[str]:
    """Return `runs` with their line-end hyphens resolved, each with its length unchanged."""
    if not has_word_rules(recipe):
        return runs
    compounds = set(recipe.get("compounds", ()))
    return [resolve_line_end_hyphens(run, compounds) if LINE_END_MARK in run else run for run in runs]


def tokenize_runs(
    runs: Sequence[str], recipe: Recipe, vocabulary: frozenset[str] = frozenset(), has_word_order: bool = True
) -> RaggedStringArray:
    """Return a row of tokens for each run, with a `BOUNDARY` at punctuation if `recipe` has phrases."""
    name, language = recipe.get("tokenizer"), get_language(recipe)
    version, script = recipe.get("tokenizer_version", 1), recipe.get("unspaced_script")
    split_run = get_tokenizer(name or "words", language, version, script)

    def split_unknown_run(run: str) -> list[str]:
        """In new text for a corpus that was built from tokens, an exact match takes precedence."""
        return [run] if run in vocabulary else split_run(run)

    tokenize = split_run if name else split_unknown_run

    def split_with_boundaries(run: str) -> Iterator[str]:
        text = run.replace(PARAGRAPH_MARK, "")
        tokens = tokenize(text) if text else []
        yield from tokens if tokens == [text] else _insert_boundaries(tokens, normalize_run(text, language))
        if text != run or not has_word_order:
            yield BOUNDARY

    split: Callable[[str], Iterable[str]] = split_with_boundaries if "phrases" in recipe else tokenize
    return RaggedStringArray.from_rows(map(split, resolve_runs(runs, recipe)))


def find_token_spans(tokens: Iterable[str], text: str) -> Iterator[tuple[int, int] | None]:
    """Yield the span of each of a run's `tokens` in its normalized `text`, or None if it is not there."""
    start = end = 0
    for token in tokens:
        token = token.removeprefix(LINK_PREFIX)
        # Chinese bigrams overlap, and an abbreviation may lack its last full stop.
        for form, offset in ((token, end), (token.rstrip("."), end), (token, start + 1)):
            if (index := text.find(form, offset)) >= 0:
                start, end = index, index + len(form)
                yield start, end
                break
        else:
            yield None


def _insert_boundaries(tokens: list[str], text: str) -> Iterator[str]:
    offset = 0
    for token, span in zip(tokens, find_token_spans(tokens, text), strict=True):
        start, end = span or (offset, offset)
        if not _PHRASE_GAP.fullmatch(text[offset:start]):
            yield BOUNDARY
        yield token
        offset = end
    if not tokens or not _PHRASE_GAP.fullmatch(text[offset:]):
        yield BOUNDARY


def classify_dropped_tokens(tokens: list[str], recipe: Recipe) -> dict[str, np.ndarray]:
    """Return a mask, shape (len(tokens),), for each kind of non-word. `BOUNDARY` has the empty reason."""
    masks: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(tokens), bool))
    if has_word_rules(recipe):
        exempt = {BOUNDARY, *(phrase[0] for phrase in recipe.get("phrases", ()) if len(phrase) == 1)}
        for index, token in enumerate(tokens):
            is_plain_word = len(token) > 1 and token.isalpha()
            if not is_plain_word and token not in exempt and (reason := get_drop_reason(token)):
                masks[reason][index] = True
    if "phrases" in recipe and BOUNDARY in tokens:
        masks[""][tokens.index(BOUNDARY)] = True
    return masks


def _folds_spellings(recipe: Recipe) -> bool:
    return has_word_rules(recipe) and recipe["language"] in FOLDED_LANGUAGES


def mask_stop_words(words: list[str], recipe: Recipe) -> np.ndarray:
    """Return the mask of the stop words among `words`, shape (len(words),)."""
    stop_words, language = set(recipe.get("stop_words", ())), get_language(recipe)
    if not stop_words:
        return np.zeros(len(words), bool)
    if _folds_spellings(recipe):
        stop_words = {fold_spelling(word, language) for word in stop_words}
        words = [fold_spelling(word, language) for word in words]
    if has_word_rules(recipe):  # its tokens are already normalized
        return np.array([word in stop_words for word in words], bool)
    return np.array(
        [word in stop_words or normalize_text(word, language) in stop_words for word in words], bool
    )


def get_vocabulary_entries(words: list[str], recipe: Recipe) -> list[str]:
    """Return each word's entry in the vocabulary: stemmed, folded, and with underscores in a phrase."""
    if "phrases" in recipe:
        words = [word.replace(" ", "_") for word in words]
    if recipe.get("stem"):
        words = _stem_words(words, recipe["language"], has_word_rules(recipe) or "phrases" in recipe)
    return [fold_spelling(word, recipe["language"]) for word in words] if _folds_spellings(recipe) else words


def _stem_words(words: list[str], language: str, stems_each_part: bool) -> list[str]:
    import Stemmer

    if language not in Stemmer.algorithms():
        raise InputError(f"there is no stemmer for {language!r}, only for {', '.join(Stemmer.algorithms())}")
    stem_words = Stemmer.Stemmer(language, 0).stemWords
    return [
        "_".join(stem_words(word.split("_"))) if stems_each_part and "_" in word else stem or word
        for stem, word in zip(stem_words(words), words, strict=True)
    ]
