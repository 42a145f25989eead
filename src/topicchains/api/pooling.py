"""`tc.pool_fits`."""

import logging
import os
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path

from topicchains.api.fit import Fit, load
from topicchains.errors import InputError
from topicchains.formatting import format_preview
from topicchains.sampling.overwrite import describe_identity_difference
from topicchains.store.annotations import describe_unmatched_names
from topicchains.store.fit_file import FitFile, combine_fit_files

logger = logging.getLogger(__name__)


def pool_fits(fits: Iterable[Fit | str | Path], n_topics: int | None = None) -> Fit:
    """Pool the chains of fits that differ only in their seeds, or recompute one fit's consensus topics.

    Nothing is resampled. Names and merges follow their topics; see `Fit.unmatched_names` for any that cannot.

    Parameters
    ----------
    fits : iterable of Fit, str or Path
        Fits, or their files, of the same tokens, model and sweeps. They may differ in their number of chains.
    n_topics : int, optional
        The number of consensus topics, at most 200. The default is a number requested earlier, else the
        model's, else one chosen by reproducibility.

    Returns
    -------
    Fit
        In memory; `Fit.save` writes it.
    """
    from topicchains.sampling.consensus import add_consensus

    if n_topics is not None and (
        isinstance(n_topics, bool) or not isinstance(n_topics, Integral) or n_topics < 1
    ):
        raise InputError(f"the number of topics must be a positive integer, not {n_topics!r}")
    members = [_open_fit(fit) for fit in ([fits] if isinstance(fits, Fit | str | os.PathLike) else fits)]
    files = [(fit.redact() if fit.needs_redaction else fit)._file for fit in members]
    _validate_members(files)
    chains = [(file, chain) for file in files for chain in range(file.metadata.chains)]

    def read_chain(index: int, group: str) -> dict:
        file, chain = chains[index]
        return file.read_chain_arrays(chain, group)

    count = None if n_topics is None else int(n_topics)
    pooled = Fit(combine_fit_files(files, lambda contents: add_consensus(contents, read_chain, files, count)))
    pooled._known_edits.update(*(fit._known_edits for fit in members))
    if pooled.unmatched_names:
        logger.warning(describe_unmatched_names(pooled.unmatched_names))
    return pooled


def _open_fit(fit: object) -> Fit:
    if not isinstance(fit, Fit | str | os.PathLike):
        raise InputError(f"pool_fits takes fits or their files, not {fit!r:.40}")
    return fit if isinstance(fit, Fit) else load(Path(fit))


def _validate_members(files: list[FitFile]) -> None:
    if not files:
        raise InputError("there are no fits to pool")
    first, seeds = files[0].resolve_metadata(), [seed for file in files for seed in file.metadata.all_seeds]
    for file in files[1:]:
        names = ("thin", "sweeps", "warmup", "redacted", "keep_columns")
        if difference := describe_identity_difference(file.resolve_metadata(), first, names, "the first"):
            raise InputError(f"cannot pool {file.path.name}, which has a different {difference}")
        if first.redacted and first.heldout:
            raise InputError("--no-text fits do not identify their held-out tokens, so they cannot be pooled")
    if repeated := sorted({str(seed) for seed in seeds if seeds.count(seed) > 1}):
        raise InputError(
            f"cannot pool fits with the same seed ({format_preview(repeated)}): their chains are equal"
        )
