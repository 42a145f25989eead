"""The conditions under which a fit may replace an existing file."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from topicchains.errors import CorruptFileError, FormatVersionError, InputError, StorageError
from topicchains.models.specs import make_model
from topicchains.store.checkpoints import get_file_size
from topicchains.store.fit_file import FitFile
from topicchains.store.metadata import FitMetadata

FORCE_HINT = "--force (force=True in Python)"


def load_resumable_fit(path: Path, requested: FitMetadata, force: bool) -> FitFile | None:
    """Return the fit at `path` if it holds the `requested` chains, at any length.

    Raises
    ------
    InputError
        If writing the `requested` fit to `path` would lose data, and `force` is false.
    StorageError
        If `path` cannot be read, even with `force`: it may hold these chains.
    """
    size = get_file_size(path)
    if size is not None and not path.is_file():
        kind = "a directory" if path.is_dir() else "not a regular file"
        raise InputError(f"{path} is {kind}; name a file, such as fit.h5")
    if not size:
        return None
    resumable = None
    try:
        file = FitFile(path)
        if difference := describe_identity_difference(
            file.resolve_metadata(), requested, ("seed", "pooled_seeds", "thin")
        ):
            raise InputError(f"{path} already holds a fit with a different {difference}")
        resumable = file
        if loss := _describe_data_loss(file, requested):
            raise InputError(f"{path} {loss}")
    except StorageError:
        raise
    except InputError as error:
        if not force:
            raise type(error)(f"{error}; choose another file, or replace it with {FORCE_HINT}") from None
    return resumable


def load_edited_fit(path: Path) -> FitFile | None:
    """Return the fit at `path`, if there is a readable one with topic names or merges."""
    with suppress(CorruptFileError, FormatVersionError):
        if get_file_size(path) and (file := FitFile(path)).has_user_edits:
            return file
    return None


def describe_identity_difference(
    stored: FitMetadata, requested: FitMetadata, field_names: Iterable[str], other: str = "this run"
) -> str:
    """Name the first difference in the model, `field_names`, split or tokens, or return ""."""
    stored_model, requested_model = (
        make_model(each.model, **each.parameters) for each in (stored, requested)
    )
    comparisons = [
        ("model", stored.model, requested.model),
        *((name, value, getattr(requested_model, name, None)) for name, value in vars(stored_model).items()),
        *((name, getattr(stored, name), getattr(requested, name)) for name in field_names),
        ("held-out share", *((each.heldout or {}).get("share", 0) for each in (stored, requested))),
        ("held-out seed", *((each.heldout or {}).get("seed") for each in (stored, requested))),
    ]
    for name, stored_value, requested_value in comparisons:
        if stored_value != requested_value:
            return f"{name} ({stored_value} in the file, {requested_value} in {other})"
    if (stored.token_fingerprint, stored.heldout) == (requested.token_fingerprint, requested.heldout):
        return ""
    if stored.preprocessing_version == requested.preprocessing_version:
        return "corpus"
    return (
        f"corpus (preprocessing version {stored.preprocessing_version} in the file and "
        f"{requested.preprocessing_version} in {other}, which can read the same input differently; "
        "--tokenizer-version 1 gives the tokens of preprocessing version 1)"
    )


def _describe_data_loss(file: FitFile, requested: FitMetadata) -> str:
    """Name what replacing `file` by the same chains at the `requested` length would lose, or return ""."""
    stored = file.metadata
    if stored.chains > requested.chains:
        return f"already holds a fit with more chains ({stored.chains})"
    if stored.sweeps > requested.sweeps:
        return f"already holds a fit with more sweeps ({stored.sweeps})"
    if stored.sweeps == requested.sweeps and stored.warmup != requested.warmup:
        return f"already holds a fit with a different warmup ({stored.warmup})"
    return ""
