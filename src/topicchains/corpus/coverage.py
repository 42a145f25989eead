"""The comparison of the text that a file holds with the text that its reader kept."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

logger = logging.getLogger(__name__)


def _count_characters(texts: Sequence[str]) -> int:
    return sum(map(len, " ".join(texts).split()))


@dataclass
class TextCoverage:
    """Counts of non-whitespace characters over the files of one input.

    Every reader that selects text from its files calls `compare`. Text that it neither kept nor excluded for
    a named reason is unread, and gives a warning.

    Attributes
    ----------
    kept_count
        The characters that became documents.
    excluded_counts
        The characters excluded by design, by reason.
    unread_counts
        The remaining characters, by file.
    examples
        One unread text of each file in `unread_counts`.
    """

    kept_count: int = 0
    excluded_counts: Counter[str] = field(default_factory=Counter)
    unread_counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def compare(
        self,
        source: object,
        content: Sequence[str],
        kept: Sequence[str] = (),
        excluded: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """Account for a file or a part of it.

        Parameters
        ----------
        source
            The file, for messages.
        content
            All of its text, obtained independently of the reader's selection.
        kept
            The text that became documents.
        excluded
            The text excluded by design, by a reason such as "stage directions".
        """
        excluded = excluded or {}
        kept_count = _count_characters(kept)
        excluded_counts = Counter({reason: _count_characters(texts) for reason, texts in excluded.items()})
        self.kept_count += kept_count
        self.excluded_counts += excluded_counts
        if (unread_count := _count_characters(content) - kept_count - excluded_counts.total()) > 0:
            self.unread_counts[str(source)] += unread_count
            known = " ".join(word for texts in (kept, *excluded.values()) for word in " ".join(texts).split())
            words = set(known.split())
            candidates = (" ".join(text.split()) for text in content if not words.issuperset(text.split()))
            self.examples.setdefault(
                str(source), next((text for text in candidates if text not in known), "")
            )

    def exclude(self, reason: str, texts: Sequence[str]) -> None:
        """Count `texts` as excluded by design, for a reader that keeps all else."""
        self.excluded_counts += Counter({reason: _count_characters(texts)})

    def update(self, other: "TextCoverage") -> None:
        """Add the counts of `other`."""
        self.kept_count += other.kept_count
        self.excluded_counts += other.excluded_counts
        self.unread_counts += other.unread_counts
        self.examples |= other.examples

    def describe_unread_text(self) -> str:
        """Return the amount of unread text, with the file that has the most and an example."""
        source, count = self.unread_counts.most_common(1)[0]
        example = f", such as {self.examples[source][:60]!r}" if self.examples[source] else ""
        description = f"{count:,} characters of {source} were not read{example}"
        if other_count := len(self.unread_counts) - 1:
            description += (
                f", and {self.unread_counts.total() - count:,} in {other_count:,} more of the files"
            )
        return description

    def report(self, notes: list[str]) -> None:
        """Warn of unread text, and append the amounts of excluded text to `notes`."""
        if self.unread_counts:
            logger.warning(f"{self.describe_unread_text()}.")
        if self.excluded_counts:
            amounts = ", ".join(f"{reason} {count:,}" for reason, count in self.excluded_counts.most_common())
            notes.append(f"Characters left out by design: {amounts}.")
