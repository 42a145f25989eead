"""Carrying topic names and merges between a study's fits of one model and corpus.

Each transfer is a three-way merge: a fit receives only what has changed in another fit since it last saw that
fit, so an older file never undoes a renaming or a removal. A new fit first copies its predecessor.
"""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from topicchains.api.fit import Fit
from topicchains.store.fit_file import FitFile
from topicchains.store.lock import acquire_lock
from topicchains.study.config import compute_key
from topicchains.study.edit_history import (
    UNMATCHED,
    Edit,
    FitHistory,
    History,
    list_edits,
    open_editor,
    read_history,
    write_history,
)
from topicchains.study.plan import Plan

LOCK_TIMEOUT_SECONDS = 1800  # concurrent result jobs wait for the first one's transfer


class _StoredFit(NamedTuple):
    lineage: str  # equal for fits that differ only in seeds, schedule or number of consensus topics
    seeds: frozenset[int]
    edits: set[Edit]
    has_consensus_topics: bool
    mtime: int


def _read_stored_fit(path: Path) -> _StoredFit:
    file = FitFile(path)
    metadata = file.metadata
    split = (metadata.heldout or {}).get("key")
    model = repr(Fit(file).model)
    lineage = compute_key(metadata.corpus_name, metadata.corpus_fingerprint, model, split)
    seeds = frozenset(metadata.all_seeds)
    return _StoredFit(lineage, seeds, list_edits(file), file.edits is not None, path.stat().st_mtime_ns)


def transfer_annotations(plan: Plan, paths: Collection[str]) -> None:
    """Bring the names and merges of the finished fits `paths` up to date, and save those that change.

    A fit that the built-in results show receives the changes to every related fit that they do not show. A
    member of a pooled fit receives those to earlier fits of its own seed.
    """
    shown, topic_counts = set(plan.shown_paths), {pool.path: pool.topic_count for pool in plan.pools.values()}
    members = {pool.path: plan.get_member_paths(pool) for pool in plan.pools.values()}
    planned = shown | {fit.path for fit in plan.fits.values()}
    with acquire_lock(
        plan.directory / ".study/edit_history.lock", "topic names", timeout=LOCK_TIMEOUT_SECONDS
    ):
        history = read_history(plan)
        stored = {path: _read_stored_fit(plan.directory / path) for path in plan.list_stored_fits()}
        lineages: dict[str, list[str]] = {}
        for path, fit in stored.items():
            lineages.setdefault(fit.lineage, []).append(path)
        for path in sorted(paths, key=lambda path: path in members):  # members before their pooled fits
            if not stored[path].has_consensus_topics:
                continue
            sources = [other for other in lineages[stored[path].lineage] if other != path]
            if path not in shown:
                sources = [other for other in sources if stored[other].seeds == stored[path].seeds]
            if path in history:  # fits that are shown side by side keep their own names
                independent = (shown if path in shown else planned) - set(members.get(path, ()))
                sources = [other for other in sources if other not in independent]
            _update_fit(
                plan, path, sources, FitHistory(path in shown, topic_counts.get(path)), stored, history
            )
        write_history(plan, history)


def _update_fit(
    plan: Plan,
    path: str,
    sources: list[str],
    current: FitHistory,
    stored: dict[str, _StoredFit],
    history: History,
) -> None:
    """Apply the changes in `sources` to the fit at `path`, and update `stored` and `history`."""
    is_new = path not in history
    record = history.pop(path, current)
    record.is_shown, record.unmatched_merges = record.is_shown or current.is_shown, []
    # Changes apply in the order in which they were made. Where that is unknown, the newest file's names win.
    sources.sort(key=lambda other: (other in history, stored[other].mtime * (1 if other in history else -1)))
    if is_new and (candidates := [other for other in reversed(history) if other in sources]):
        predecessor = max(
            candidates,
            key=lambda other: (
                history[other].is_shown,
                history[other].topic_count == record.topic_count,
                bool(stored[other].seeds & stored[path].seeds),
            ),
        )
        record.seen = {other: edits for other, edits in history[predecessor].seen.items() if other != path}
        record.seen |= {predecessor: set()} if stored[predecessor].edits or record.seen else {}
        sources.sort(key=lambda other: other != predecessor)
    previous = {
        other: record.seen.get(other, history.get(other, FitHistory()).inherited) for other in sources
    }
    for other in sources:
        if other in history and (received := history[other].seen.get(path)):
            # A name that the other fit received from this one and no longer has was renamed or removed there.
            kept = {"", *(edit.name for edit in stored[other].edits)}
            dropped = {edit for edit in received if edit.name not in kept}
            previous[other], history[other].seen[path] = previous[other] | dropped, received - dropped
    history[path] = record
    if not (changed := [other for other in sources if previous[other] != stored[other].edits]):
        return
    target = Fit(file := FitFile(plan.directory / path))
    for source in changed:
        failed = _apply_changes(file, plan.directory / source, previous[source], stored[source].edits)
        record.seen[source] = stored[source].edits - failed  # a failed merge is tried and listed again
        groups = sorted({edit.topics for edit in failed})
        record.unmatched_merges += [_describe_merge(plan, source, topics) for topics in groups]
    if (edits := list_edits(file)) != stored[path].edits:
        target.save(plan.directory / path)
        if is_new:
            record.inherited = edits - stored[path].edits
        stored[path] = _read_stored_fit(plan.directory / path)


def _apply_changes(file: FitFile, source: Path, previous: set[Edit], current: set[Edit]) -> set[Edit]:
    """Apply the difference of two versions of `source` to `file`; return the merges that have no match."""
    removed, editor = previous - current, open_editor(file)
    removed_names = {edit.name for edit in removed if edit.name}
    editor.part_names = {k: name for k, name in editor.part_names.items() if name not in removed_names}
    editor.merges = {group: None if name in removed_names else name for group, name in editor.merges.items()}
    for name in removed_names:
        editor.unmatched_names.pop(name, None)
    for edit in sorted(edit for edit in removed if not edit.name):
        if (group := _match_merge(file.path, source, edit)) in editor.merges:
            editor.undo_merge(group)
    file.names[-1], file.edits = editor.to_stored()
    # Several topics may share a name that only one of them has lost.
    added = {edit for edit in current if edit not in previous or edit.name in removed_names}
    merges = (edit for edit in added if len(edit.topics) > 1)
    failed = {edit for edit in merges if len(_match_merge(file.path, source, edit)) < len(edit.topics)}
    Fit(file).copy_names_from(load_fit_with(source, added - failed))
    return failed


def _match_merge(target: Path, source: Path, merge: Edit) -> tuple[int, ...]:
    """Return the unmerged topics of `target` that match the parts of `merge`; none if fewer than two do."""
    probe = load_fit_with(target)
    probe.copy_names_from(load_fit_with(source, [merge]))
    return tuple(topic for group in probe.topic_groups if len(group) > 1 for topic in group)


def _describe_merge(plan: Plan, source: str, topics: tuple[int, ...]) -> str:
    unmerged = load_fit_with(plan.directory / source)
    return (
        " + ".join(repr(unmerged.topic_set.format_top_words(topic, 3)) for topic in topics) + f" in {source}"
    )


def load_fit_with(path: Path, edits: Iterable[Edit] = ()) -> Fit:
    """Open a fit with only these of its names and merges."""
    file, edits = FitFile(path), sorted(edits)
    if not file.edits:
        file.names = [{e.topics[0]: e.name for e in edits if e.chain == n} for n in range(len(file.names))]
        return Fit(file)
    editor = open_editor(file)
    editor.part_names = {edit.topics[0]: edit.name for edit in edits if len(edit.topics) == 1}
    editor.merges = {edit.topics: edit.name or None for edit in edits if len(edit.topics) > 1}
    editor.unmatched_names = {e.name: editor.unmatched_names[e.name] for e in edits if e.chain == UNMATCHED}
    names, file.edits = editor.to_stored()
    file.names = [*({} for _ in range(file.metadata.chains)), names]
    return Fit(file)
