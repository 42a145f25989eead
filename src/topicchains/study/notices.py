"""What a user must be told about a study's finished fits: outdated ones, and names that found no topic."""

from collections.abc import Iterator
from pathlib import Path

from topicchains.models.version import SAMPLER_VERSION
from topicchains.study.edit_history import Edit, FitHistory, list_edits, read_history
from topicchains.study.plan import Plan
from topicchains.study.pooling import lacks_consensus_topics

OLDER_SAMPLER = "An older version of the sampler drew these fits"
CHANGED_INPUT = "This release reads the input of these fits differently"
ONE_CHAIN_TOPICS = "These fits of release 0.1.0 show the topics of one chain"
MAX_LISTED_FITS = 20


def read_current_fingerprints(plan: Plan) -> dict[str, str]:
    """Return, by corpus name, the fingerprint of each input that this release has read."""
    paths = {name: plan.directory / corpus.fingerprint_path for name, corpus in plan.corpora.items()}
    return {name: path.read_text("utf-8") for name, path in paths.items() if path.exists()}


def find_outdated_fits(plan: Plan) -> dict[str, list[str]]:
    """Return the names of the finished fits that this release would not reproduce, by reason."""
    outdated: dict[str, list[str]] = {}
    fingerprints = read_current_fingerprints(plan)
    for fit in plan.fits.values():
        if plan.has_file(fit.path):
            from topicchains.store.fit_file import read_fit_metadata

            metadata = read_fit_metadata(plan.directory / fit.path)
            if metadata.sampler_version < SAMPLER_VERSION:
                outdated.setdefault(OLDER_SAMPLER, []).append(fit.name)
            if fingerprints.get(fit.corpus_name, metadata.corpus_fingerprint) != metadata.corpus_fingerprint:
                outdated.setdefault(CHANGED_INPUT, []).append(fit.name)
    return outdated


def find_unplanned_fits(plan: Plan) -> list[Path]:
    """Return the files of the fits and pooled fits that only earlier settings use."""
    paths = [plan.directory / path for path in plan.list_stored_fits()]
    return [path for path in paths if path.stem not in plan.fits and path.stem not in plan.pools]


def read_unplanned_edits(plan: Plan) -> dict[str, set[Edit]]:
    """Return, by path, the names and merges of each fit of earlier settings that has any."""
    edits = {}
    for path in find_unplanned_fits(plan):
        from topicchains.store.fit_file import FitFile

        if (file := FitFile(path)).has_user_edits:
            edits[path.relative_to(plan.directory).as_posix()] = list_edits(file)
    return edits


def _format_names(names: list[str]) -> str:
    more = f" and {len(names) - MAX_LISTED_FITS:,} more" * (len(names) > MAX_LISTED_FITS)
    return ", ".join(names[:MAX_LISTED_FITS]) + more


def _iter_unmatched_edit_notices(plan: Plan) -> Iterator[str]:
    history = read_history(plan)
    for path in filter(plan.has_file, plan.shown_paths):
        from topicchains.store.fit_file import FitFile

        if (edits := FitFile(plan.directory / path).edits) and edits.unmatched_names:
            names = ", ".join(map(repr, edits.unmatched_names))
            yield (
                f"These names match no topic of {path}, or only one with another name: {names}. "
                "They are kept in that file; give them to topics with `topicchains name`."
            )
        for merge in history.get(path, FitHistory()).unmatched_merges:
            yield f"The merge of {merge} has a part that matches no topic of {path}, so it stays in its file."


def get_notices(plan: Plan) -> list[str]:
    """Return the sentences that `topicchains study`, `topicchains status` and the report show."""
    notices = [
        f"{reason}: {_format_names(names)}. To recompute them, run the study with --redo."
        for reason, names in find_outdated_fits(plan).items()
    ]
    if names := [Path(path).stem for path in plan.shown_paths if lacks_consensus_topics(plan, path)]:
        notices.append(
            f"{ONE_CHAIN_TOPICS}: {_format_names(names)}. For consensus topics, pooled over seeds and "
            "without sampling, add `consensus_topics: auto` under `sampling`."
        )
    if len({fit.options.seed for fit in plan.fits.values() if fit.sampling.get("until_converged")}) > 1:
        notices.append("Fits with until_converged stop at different sweeps, so their seeds are not pooled.")
    return [*notices, *_iter_unmatched_edit_notices(plan)]
