"""The rule behind `--no-text`. See "Confidential texts" in docs/fitting.md."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.corpus.documents import make_default_ids
from topicchains.corpus.stopwords import get_named_list, is_named_list
from topicchains.corpus.tokenizers import normalize_run, normalize_text
from topicchains.errors import InputError

# An empty cell, a number of up to six digits with up to two decimals, or an ISO month or date.
_SHORT_NUMBER_OR_DATE = re.compile(r"|-?\d{1,6}(\.\d{1,2})?|\d{4}-\d\d(-\d\d)?", re.ASCII)


def redact_corpus(
    corpus: Corpus, keep_columns: Collection[str] = (), passage_offsets: np.ndarray | None = None
) -> Corpus:
    """Return the word counts of each document, without word order or any field that can hold free text.

    The result is built from a list of permitted fields, so a new field of `Corpus` is omitted by default.

    Parameters
    ----------
    corpus : Corpus
    keep_columns : collection of str
        Metadata columns to keep whatever they hold; also "id", "label", "authors" and "phrases". Any other
        column is kept only if all of its values are short numbers or ISO dates.
    passage_offsets : ndarray of shape (n_passages + 1,), optional
        Sort the tokens within these runs, and not within whole documents.

    Returns
    -------
    Corpus
        The same documents and authors by index. The vocabulary and each document's tokens are sorted.
        Omitted ids and author names are replaced by numbers.
    """
    validate_keep_columns(corpus, keep_columns)
    named_columns = [list(values) for name, values in corpus.metadata.items() if name in keep_columns]

    def is_kept(name: str, values: Sequence[str]) -> bool:
        is_requested = name in keep_columns or list(values) in named_columns
        return is_requested or all(map(_SHORT_NUMBER_OR_DATE.fullmatch, values))

    word_order = _sort_vocabulary(corpus)
    passages = corpus if passage_offsets is None else replace(corpus, offsets=passage_offsets)
    author_numbers = [f"author {number}" for number in make_default_ids(len(corpus.author_names))]
    return Corpus(
        words=(np.sort(compute_token_sort_keys(passages)) % len(word_order)).astype(np.int32),
        offsets=corpus.offsets,
        vocabulary=[corpus.vocabulary[index] for index in word_order],
        spellings=[corpus.spellings[index] for index in word_order],
        ids=corpus.ids if is_kept("id", corpus.ids) else make_default_ids(corpus.n_documents),
        authors=corpus.authors,
        author_offsets=corpus.author_offsets,
        author_names=corpus.author_names if "authors" in keep_columns else author_numbers,
        author_tokens=corpus.author_tokens,
        labels=corpus.labels if corpus.labels is not None and is_kept("label", corpus.labels) else None,
        metadata={name: values for name, values in corpus.metadata.items() if is_kept(name, values)},
        recipe=_redact_recipe(corpus.recipe, corpus.vocabulary),
    )


def list_keepable_columns(corpus: Corpus) -> list[str]:
    """Return the names that `keep_columns` accepts for `corpus`."""
    roles = {"id": True, "label": corpus.labels is not None, "authors": len(corpus.author_names) > 0}
    roles["phrases"] = bool(corpus.recipe.get("phrases"))
    return list(
        dict.fromkeys([*(name for name, is_present in roles.items() if is_present), *corpus.metadata])
    )


def validate_keep_columns(corpus: Corpus, keep_columns: Collection[str]) -> None:
    """Raise `InputError` if `corpus` lacks one of `keep_columns`, or has learned phrases that it omits."""
    available = list_keepable_columns(corpus)
    if missing := [name for name in keep_columns if name not in available]:
        raise InputError(
            f"cannot keep column {missing[0]!r}: the columns are {', '.join(map(repr, available))}"
        )
    if corpus.recipe.get("learned_phrase_count") and "phrases" not in keep_columns:
        raise InputError(
            "learned phrases quote up to four consecutive words of the texts, which --no-text must not keep: "
            "review them with `topicchains corpus --top N` and add --keep-column phrases, "
            "or list the phrases with --phrases instead"
        )


def compute_token_sort_keys(corpus: Corpus) -> np.ndarray:
    """Return int64 keys, shape (n_tokens,), whose ascending order is the token order of `redact_corpus`."""
    keys = np.argsort(_sort_vocabulary(corpus))[corpus.words]
    keys += np.repeat(np.arange(corpus.n_documents) * len(corpus.vocabulary), np.diff(corpus.offsets))
    return keys


def _sort_vocabulary(corpus: Corpus) -> list[int]:
    return sorted(range(len(corpus.vocabulary)), key=corpus.vocabulary.__getitem__)


def _redact_recipe(recipe: Mapping[str, Any], vocabulary: Sequence[str]) -> dict[str, Any]:
    """Keep numeric settings and built-in stop lists; a user's stop-word file often lists names to hide."""
    redacted = {
        name: value
        for name, value in recipe.items()
        if name in ("tokenizer", "language", "unit", "unspaced_script")
        or isinstance(value, int | float | None)
    }
    list_names = recipe.get("stop_lists", ())
    built_in_lists = (get_named_list(name.lower()) for name in list_names if is_named_list(name))
    built_in_words = {
        normalize(word, recipe["language"])
        for words in built_in_lists
        for word in words
        for normalize in (normalize_text, normalize_run)
    }
    if "phrases" in recipe:  # the vocabulary shows these anyway
        words = {normalize_text(word, recipe["language"]) for word in vocabulary}
        redacted["phrases"] = [phrase for phrase in recipe["phrases"] if "_".join(phrase) in words]
    return redacted | {
        "stop_lists": [name if is_named_list(name) else "a custom list" for name in list_names],
        "stop_words": [word for word in recipe.get("stop_words", ()) if word in built_in_words],
    }
