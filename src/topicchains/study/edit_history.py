"""The record of which topic names and merges each fit of a study has already received from other fits."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from topicchains.analysis.merging import TopicEditor
from topicchains.errors import CorruptFileError
from topicchains.store.atomic import write_atomically
from topicchains.study.plan import Plan

if TYPE_CHECKING:
    from topicchains.store.fit_file import FitFile

HISTORY_PATH = ".study/edit_history.json"
CONSENSUS, UNMATCHED = -1, -2  # values of `Edit.chain`


@dataclass(frozen=True, order=True)
class Edit:
    """One name, or with an empty `name` one merge. The field names are stored.

    Attributes
    ----------
    chain : int
        The chain whose topic is named, `CONSENSUS`, or `UNMATCHED` for a name without a topic.
    topics : tuple of int
        Topic numbers before any merge; several for a merged topic.
    name : str
    """

    chain: int
    topics: tuple[int, ...]
    name: str = ""


@dataclass
class FitHistory:
    """What one fit has received. The field names are stored.

    Attributes
    ----------
    is_shown : bool
        Whether the built-in results have shown this fit, and not only a pooled fit that contains it.
    topic_count : int or None
        The number of consensus topics that the study requested.
    inherited : set of Edit
        The edits that it received when it was new, which therefore are not news to other fits.
    seen : dict of str to set of Edit
        The edits of other fits, by path, when their changes were last applied to this one.
    unmatched_merges : list of str
        Descriptions of the merges that could not be applied.
    """

    is_shown: bool = False
    topic_count: int | None = None
    inherited: set[Edit] = field(default_factory=set)
    seen: dict[str, set[Edit]] = field(default_factory=dict)
    unmatched_merges: list[str] = field(default_factory=list)


History = dict[str, FitHistory]  # by path, in the order in which the fits were last used


def list_edits(file: "FitFile") -> set[Edit]:
    """Return a fit's names and merges, without the names that a merge joined from those of its parts."""
    if not file.edits:  # release 0.1.0; beside consensus topics, a chain's names are not the fit's
        chains = enumerate(file.names)
        return {Edit(chain, (topic,), name) for chain, names in chains for topic, name in names.items()}
    if not file.has_user_edits:
        return set()
    editor = open_editor(file)
    return {
        *(Edit(CONSENSUS, (topic,), name) for topic, name in editor.part_names.items()),
        *(
            Edit(CONSENSUS, group, name)
            for group, typed in editor.merges.items()
            for name in ("", typed or "")
        ),
        *(Edit(UNMATCHED, (), name) for name in editor.unmatched_names),
    }


def open_editor(file: "FitFile") -> TopicEditor:
    """Return a copy of the names and merges of a fit with consensus topics."""
    assert file.edits is not None
    return TopicEditor(file.names[-1], file.edits, len(file.read_arrays("consensus")["prior"]))


def read_history(plan: Plan) -> History:
    """Return the history of the output directory's fits; empty before the first result is written."""
    path = plan.directory / HISTORY_PATH
    try:
        return TypeAdapter(History).validate_json(path.read_bytes()) if path.exists() else {}
    except ValueError:
        raise CorruptFileError(f"{path} is damaged; restore it from a backup, or delete it") from None


def write_history(plan: Plan, history: History) -> None:
    """Save the history in the output directory."""
    with write_atomically(plan.directory / HISTORY_PATH) as temporary:
        temporary.write_bytes(TypeAdapter(History).dump_json(history))


def forget_deleted_fits(plan: Plan) -> None:
    """Drop deleted files from the history, so that one that is made again counts as new, not as emptied."""
    history = read_history(plan)
    paths = {path for own_path, record in history.items() for path in (own_path, *record.seen)}
    if deleted := {path for path in paths if not plan.has_file(path)}:
        for record in history.values():
            record.seen = {path: edits for path, edits in record.seen.items() if path not in deleted}
        write_history(plan, {path: record for path, record in history.items() if path not in deleted})
