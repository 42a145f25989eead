"""Variants of a corpus, which a block under `fits` creates by setting preprocessing options."""

import re
from typing import Any

from topicchains.corpus.options import RECIPE_OPTION_NAMES, CorpusOptions
from topicchains.errors import InputError
from topicchains.study.config import Study, compute_key

PREPROCESSING_KEYS = (*RECIPE_OPTION_NAMES, "passage_words", "unit")
MAX_CORPUS_NAME_LENGTH = 60


def make_corpus_variant(study: Study, name: str, overrides: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the name and settings of the corpus `name` with `overrides`; None selects an option's default.

    The name gains only the options that change, so a grid with the corpus's own values reuses its fits.
    """
    settings = study.corpora[name]
    changes = {
        key: value
        for key in sorted(overrides)
        if (value := _parse_option(key, overrides[key])) != _parse_option(key, settings.get(key))
    }
    if not changes:
        return name, settings
    suffix = "".join(f"_{key}_{_format_value(value)}" for key, value in changes.items())
    variant = name + re.sub(r"\W", "_", suffix, flags=re.ASCII)
    is_ambiguous = not re.fullmatch(r"[\w.]+", suffix, re.ASCII)
    if is_ambiguous or len(variant) > MAX_CORPUS_NAME_LENGTH:
        key = compute_key(name, changes)
        variant = f"{variant[: MAX_CORPUS_NAME_LENGTH - len(key) - 1]}_{key}"
    if variant in study.corpora:
        raise InputError(
            f"these options name a corpus {variant}, which is also under corpora; rename that one"
        )
    kept = {key: value for key, value in settings.items() if key not in changes}
    return variant, kept | {key: overrides[key] for key in changes if overrides[key] is not None}


def _parse_option(key: str, value: Any) -> Any:
    return getattr(CorpusOptions.from_kwargs("", **({} if value is None else {key: value})), key)


def _format_value(value: Any) -> str:
    if isinstance(value, tuple):
        return "+".join(value) or "default"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
