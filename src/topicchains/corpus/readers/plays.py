"""A play as a list of speeches, and the grouping of speeches into documents."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from topicchains.corpus.documents import Documents, Turn
from topicchains.errors import InputError
from topicchains.formatting import format_preview

# The reasons for which a play's text is excluded.
DIRECTIONS = "stage directions"
SPEAKERS = "speakers' names"
HEADINGS = "headings"
NOTES = "editorial notes"
PARATEXT = "front and back matter"

_HEADING = re.compile(r"(act|scene|prologue|epilogue|induction)\b\.?\s*(.*)", re.IGNORECASE)
_NUMBER = re.compile(r"(\d{1,9})|([ivxlIVXL]+)\b")
_ROMAN_DIGITS = {"i": 1, "v": 5, "x": 10, "l": 50}


@dataclass
class Speech:
    """Consecutive lines with the same speakers."""

    act: int
    scene: str
    speakers: list[str]
    lines: list[str] = field(default_factory=list)


class Play:
    """A builder that takes a play's parts in reading order.

    A speech ends at a new speaker or a stand-alone stage direction. `excluded` collects the unspoken text by
    reason, for `TextCoverage`.
    """

    def __init__(self, title: str, file: str = "") -> None:
        self.title, self.file = title, file
        self.speeches: list[Speech] = []
        self.speakers: list[str] = []
        self.excluded: dict[str, list[str]] = defaultdict(list)
        self.act, self._scene_count, self._scene = 0, 0, "0"
        self._is_speech_open = False
        self.units = {"speech", "play"}  # with "act" and "scene" if the play has them

    def add_heading(self, text: str) -> None:
        """Start the act, scene, prologue, epilogue or induction that `text` names, if any."""
        if match := _HEADING.match(text.strip()):
            self.start_division(match[1].lower(), parse_number(match[2]))

    def start_division(self, division: str, number: int) -> None:
        """Start an act, scene, prologue, epilogue or induction. A `number` of 0 means the next."""
        self.units.add(division)
        if division == "act":
            self.act, self._scene_count, self._scene = number or self.act + 1, 0, "0"
        elif division == "scene":
            self._scene_count = max(number, self._scene_count + 1)
            self._scene = str(self._scene_count)
        else:
            self._scene = division
        self.set_speakers([])

    def set_speakers(self, names: list[str]) -> None:
        """End the current speech and attribute the following lines to `names`."""
        self.speakers = list(dict.fromkeys(" ".join(name.split()).upper() for name in names if name.strip()))
        self.end_speech()

    def end_speech(self) -> None:
        """Make the next line start a new speech."""
        self._is_speech_open = False

    def add_line(self, text: str) -> None:
        """Append a spoken line, unless it is blank."""
        if not (text := " ".join(text.split())):
            return
        if not self._is_speech_open:
            # A prologue belongs to the first act. An induction, which has scenes of its own, is act 0.
            act = self.act or int(not self._scene_count)
            self.speeches.append(Speech(act, self._scene, self.speakers))
            self._is_speech_open = True
        self.speeches[-1].lines.append(text)


def parse_number(text: str) -> int:
    """Return the Arabic or Roman number at the start of `text`, or 0."""
    if not (match := _NUMBER.match(text.strip())):
        return 0
    if match[1]:
        return int(match[1])
    values = [_ROMAN_DIGITS[letter] for letter in match[2].lower()]
    return sum(-value if value < max(values[index:]) else value for index, value in enumerate(values))


def plays_to_documents(plays: list[Play], unit: str) -> Documents:
    """Group speeches by `unit`. Speeches are labelled with their scene, larger units with their play."""
    if names := [play.file or play.title for play in plays if unit not in play.units]:
        shared = [name for name in ("speech", "scene", "act", "play") if all(name in p.units for p in plays)]
        raise InputError(
            f"{len(names):,} of {len(plays):,} plays have no {unit}s ({format_preview(names)}): "
            f"give --unit {' or '.join(shared)}"
        )
    depth = ("play", "act", "scene", "speech").index(unit) + 1
    title_counts = Counter(play.title for play in plays)
    units: dict[str, tuple[dict[str, str], list[Turn]]] = {}
    labels = {}
    for play in plays:
        title = (
            play.title if title_counts[play.title] == 1 or not play.file else f"{play.title} ({play.file})"
        )
        speech_counts: Counter[str] = Counter()
        for speech in play.speeches:
            scene = f"{speech.act}.{speech.scene}"
            speech_counts[scene] += 1
            numbers = [str(speech.act), speech.scene, str(speech_counts[scene])]
            name = f"{title} {'.'.join(numbers[: depth - 1])}".strip()
            row = {"play": title, "act": numbers[0], "scene": scene, "speaker": " & ".join(speech.speakers)}
            row = dict(list(row.items())[:depth]) | ({"file": play.file} if play.file else {})
            speakers = [f"{speaker} ({title})" if len(plays) > 1 else speaker for speaker in speech.speakers]
            units.setdefault(name, (row, []))[1].append((speakers, "\n".join(speech.lines)))
            labels[name] = f"{title} {scene}" if unit == "speech" else title
    rows, unit_turns = zip(*units.values(), strict=True)
    columns = dict.fromkeys(column for row in rows for column in row)
    return Documents(
        ids=list(units),
        texts=["\n\n".join(text for _, text in turns) for turns in unit_turns],
        authors=[list(dict.fromkeys(name for names, _ in turns for name in names)) for turns in unit_turns],
        labels=list(labels.values()),
        metadata={column: [row.get(column, "") for row in rows] for column in columns},
        turns=list(unit_turns),
        notes=[f"Documents are spoken lines by {unit}; stage directions and speakers' names are left out."],
        has_source_ids=True,
        unit=unit,
    )
