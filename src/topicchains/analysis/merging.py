"""Merge consensus topics and undo a merge, keeping their names."""

from collections.abc import Iterable, Mapping

from topicchains.store.annotations import MAX_NAME_LENGTH, TopicEdits

Group = tuple[int, ...]  # ascending numbers of stored topics


class TopicEditor:
    """A fit's names and merges by stored topic number, which no merge changes.

    Parameters
    ----------
    names : mapping of int to str
        Names by shown topic number, after the merges of `edits`.
    edits : TopicEdits
    stored_count : int
        The number of topics before any merge.

    Attributes
    ----------
    part_names : dict of int to str
        The name of each stored topic that has one, whether or not it is part of a merge.
    merges : dict of tuple to str or None
        The name that the user gave to each merge. With None it is named after its parts.
    unmatched_names : dict of str to str
        As in `TopicEdits`.
    """

    def __init__(self, names: Mapping[int, str], edits: TopicEdits, stored_count: int) -> None:
        self._stored_count = stored_count
        self.part_names = dict(edits.names_before_merge)
        self.merges: dict[Group, str | None] = {}
        self.unmatched_names = dict(edits.unmatched_names)
        for topic, group in enumerate(map(tuple, edits.get_groups(stored_count))):
            name = names.get(topic, "")
            if len(group) > 1:
                self.merges[group] = None if name == self._get_name(group) else name
            elif name:
                self.part_names[group[0]] = name

    def list_groups(self) -> list[Group]:
        """Return the stored topics in each shown topic."""
        return list(map(tuple, TopicEdits(list(map(list, self.merges))).get_groups(self._stored_count)))

    def merge_topics(self, topics: Iterable[int]) -> Group:
        """Merge at least two stored `topics`, and any merges that hold one of them; return the result."""
        selected = set(topics)
        parts = [group for group in self.list_groups() if selected.intersection(group)]
        if len(parts) == 1:
            return parts[0]
        joined_name = _join_names(map(self._get_name, parts))
        typed_names = [name for group in parts if (name := self.merges.pop(group, None))]
        self.unmatched_names |= {name: "" for name in typed_names if name not in joined_name}  # truncated
        merged = tuple(sorted(topic for group in parts for topic in group))
        self.merges[merged] = joined_name if typed_names else None
        return merged

    def undo_merge(self, group: Group) -> None:
        """Show the parts of `group` again. A name that the user gave to it joins `unmatched_names`."""
        if name := self.merges.pop(group):
            self.unmatched_names[name] = ""

    def to_stored(self) -> tuple[dict[int, str], TopicEdits]:
        """Return the `names` and `edits` that recreate this editor."""
        names = {topic: name for topic, name in enumerate(map(self._get_name, self.list_groups())) if name}
        merged = sorted(self.part_names.keys() & {topic for group in self.merges for topic in group})
        used = {*names.values(), *self.part_names.values()}
        return names, TopicEdits(
            sorted(map(list, self.merges)),
            {topic: self.part_names[topic] for topic in merged},
            {name: words for name, words in self.unmatched_names.items() if name not in used},
        )

    def _get_name(self, group: Group) -> str:
        name = self.merges.get(group)
        return _join_names(self.part_names.get(topic, "") for topic in group) if name is None else name


def _join_names(names: Iterable[str]) -> str:
    return " + ".join(dict.fromkeys(filter(None, names)))[:MAX_NAME_LENGTH].rstrip()
