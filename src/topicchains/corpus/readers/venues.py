"""The `venues` filter, which selects and labels bibliographic records."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from topicchains.corpus.files import Encoding
from topicchains.corpus.options import CorpusOptions
from topicchains.corpus.readers.nested import NAME_KEYS, json_to_cell
from topicchains.corpus.readers.records import join_cell
from topicchains.corpus.readers.side_tables import read_side_table
from topicchains.corpus.readers.tables import Record, TableLayout
from topicchains.errors import InputError

logger = logging.getLogger(__name__)
_VOLUME_SUFFIX = re.compile(r"(\s*\((?:vol\.?\s*)?\d+\)|,?\s+vol(?:ume|\.)?\s*\d+)\s*$", re.IGNORECASE)


def _normalize_venue(name: str) -> str:
    return " ".join(re.findall(r"[\w*]+", name.casefold()))


def _list_venue_keys(names: tuple[str, ...]) -> list[str]:
    """Return the lookup keys, most exact first: `ECML/PKDD (1)` is also `ECML/PKDD`, `ECML` and `PKDD`."""
    series = [_VOLUME_SUFFIX.sub("", name) for name in names]
    # A hyphen joins conferences only between acronyms, as in EMNLP-CoNLL.
    parts = [part for name in series for part in re.split("/" if " " in name else "[/-]", name)]
    return list(filter(None, map(_normalize_venue, dict.fromkeys([*names, *series, *parts]))))


def _get_venue_names(venue: Any) -> tuple[str, ...]:
    values = [venue.get(key) for key in NAME_KEYS] if isinstance(venue, dict) else [venue]
    return tuple(filter(None, (join_cell(json_to_cell(value), " ") for value in values)))


def _load_venue_labels(options: CorpusOptions) -> dict[str, str]:
    """Return each venue's label, from a table, a list, or a mapping of label to venues or venue to label."""
    pairs: list[tuple[Any, Any]] = []
    if isinstance(options.venues, Mapping):
        for key, value in options.venues.items():
            pairs += [(venue, key) for venue in value] if isinstance(value, list | tuple) else [(key, value)]
    elif isinstance(options.venues, list | tuple):
        pairs = [(venue, venue) for venue in options.venues]
    else:
        layout = TableLayout([], ["venue"], None, "--venues")
        table = read_side_table(options.venues, layout, Encoding.from_options(options, "venues"))
        if "venue" not in table:
            raise InputError("the table of venues needs rows under a column 'venue'")
        pairs = list(
            zip(table["venue"], table.get("label") or table.get("area") or table["venue"], strict=True)
        )
    labels: dict[str, str] = {}
    for venue, label in pairs:
        if labels.setdefault(_normalize_venue(str(venue)), str(label).strip()) != str(label).strip():
            raise InputError(f"the venue {venue!r} is listed under two labels")
    return labels


def filter_by_venue(records: Iterable[Record], options: CorpusOptions) -> Iterator[Record]:
    """Yield the records from `options.venues`, each with its venue's label, and warn of those dropped."""
    labels = _load_venue_labels(options)
    patterns = [venue for venue in labels if "*" in venue]

    @lru_cache(maxsize=1 << 17)
    def match_venue(names: tuple[str, ...]) -> str | None:
        for key in _list_venue_keys(names) or [""]:
            matches = (
                [key] if key in labels else [pattern for pattern in patterns if fnmatchcase(key, pattern)]
            )
            if matches:
                return matches[0]
        return None

    kept: Counter[str] = Counter()
    dropped: Counter[str] = Counter()
    for record in records:
        names = _get_venue_names(record.get("venue"))
        if (venue := match_venue(names)) is None:
            dropped[" = ".join(dict.fromkeys(names)) or "(no venue)"] += 1
        else:
            kept[venue] += 1
            yield record | {"label": labels[venue]}
    if dropped:
        _warn_dropped_venues(dropped, kept.total(), labels)
    if kept and (unmatched := [venue for venue in labels if not kept[venue]]):
        logger.warning(f"No paper is from these venues: {', '.join(unmatched)}.")


def _warn_dropped_venues(dropped: Counter[str], kept_count: int, listed: Iterable[str]) -> None:
    def format_counts(counts: list[tuple[str, int]]) -> str:
        return ", ".join(f"{name[:80]!r} ({count:,})" for name, count in counts)

    listed_name = re.compile(rf"\b(?:{'|'.join(re.escape(venue) for venue in listed if venue)})\b")
    similar = [
        (name, count) for name, count in dropped.most_common() if listed_name.search(_normalize_venue(name))
    ]
    logger.warning(
        f"--venues left out {dropped.total():,} of {dropped.total() + kept_count:,} papers, "
        f"most from {format_counts(dropped.most_common(5))}."
        + f" These contain a listed name, and need their own entry: {format_counts(similar[:20])}."
        * bool(similar)
    )
