"""The fits that `compare`, `export` and `write_report` accept: validating, labelling, loading, redacting."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from topicchains.api.fit import Fit, load
from topicchains.corpus.redaction import list_keepable_columns
from topicchains.errors import InputError
from topicchains.formatting import deduplicate_labels

FitOrPath = Fit | str | os.PathLike[str]
FitCollection = FitOrPath | Iterable[FitOrPath] | Mapping[str, FitOrPath]


def label_fits(fits: FitCollection, make_label: Callable[[int, Fit | Path], str]) -> dict[str, Fit | Path]:
    """Return the fits by unique label: a mapping's key, or else `make_label(number from 1, fit)`."""
    if isinstance(fits, Mapping):
        labels, sources = list(map(str, fits)), list(map(_validate_source, fits.values()))
    else:
        is_collection = isinstance(fits, Iterable) and not isinstance(fits, str)
        sources = list(map(_validate_source, fits if is_collection else [fits]))  # type: ignore[arg-type]
        labels = [make_label(number, source) for number, source in enumerate(sources, 1)]
    if not sources:
        raise InputError("expected at least one fit, but got none")
    return dict(zip(deduplicate_labels(labels), sources, strict=True))


def load_fit(source: FitOrPath) -> Fit:
    """Return `source` if it is a `Fit`, or else load the file that it names."""
    source = _validate_source(source)
    return source if isinstance(source, Fit) else load(source)


def apply_text_options(fits: Sequence[Fit], text: bool, keep_columns: Iterable[str]) -> list[Fit]:
    """Return the fits, each redacted if `text` is false or if it is a `--no-text` fit that holds free text.

    A name in `keep_columns` need only be a column of one of the fits.
    """
    if not isinstance(text, bool):
        raise InputError(f"text must be true or false, not {text!r}")
    names = {keep_columns} if isinstance(keep_columns, str) else set(keep_columns)
    available = [set(list_keepable_columns(fit.corpus)) if names else set() for fit in fits]
    unknown = names.difference(*available)  # passed on, so that redaction rejects them
    return [
        fit.redact(sorted(names & columns | unknown)) if not text or fit.needs_redaction else fit
        for fit, columns in zip(fits, available, strict=True)
    ]


def _validate_source(source: object) -> Fit | Path:
    if not isinstance(source, Fit | str | os.PathLike):
        raise InputError(f"expected fits or their files, not {source!r:.40}")
    return source if isinstance(source, Fit) else Path(source).expanduser()
