"""A user's changes to the consensus topics, other than their current names."""

import json
from dataclasses import asdict, dataclass, field
from typing import Self

MAX_NAME_LENGTH = 200  # characters


@dataclass
class TopicEdits:
    """Topics are numbered as in the stored consensus, before any merge. The field names are stored.

    Attributes
    ----------
    merges : list of list of int
        Disjoint groups of topics, each of which is shown as one topic.
    names_before_merge : dict of int to str
        The names that undoing a merge restores.
    unmatched_names : dict of str to str
        Names whose topic had no match after the fit was extended or pooled, with that topic's top words;
        and names of merges that were undone, with no words.
    """

    merges: list[list[int]] = field(default_factory=list)
    names_before_merge: dict[int, str] = field(default_factory=dict)
    unmatched_names: dict[str, str] = field(default_factory=dict)

    def get_groups(self, n_topics: int) -> list[list[int]]:
        """Return the stored topics in each shown topic, ordered by their lowest number."""
        merged = {topic for group in self.merges for topic in group}
        return sorted([*map(sorted, self.merges), *([k] for k in range(n_topics) if k not in merged)])

    def to_json(self) -> str:
        """Return the stored form."""
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Invert `to_json`."""
        edits = cls(**json.loads(text))
        edits.names_before_merge = {int(topic): name for topic, name in edits.names_before_merge.items()}
        return edits


def describe_unmatched_names(names: dict[str, str]) -> str:
    """Return a sentence that lists `TopicEdits.unmatched_names`."""
    items = (
        f"{name!r} ({' '.join(words.split()[:5])})" if words else repr(name) for name, words in names.items()
    )
    return f"These names match no topic, and are kept in the fit: {', '.join(items)}."
