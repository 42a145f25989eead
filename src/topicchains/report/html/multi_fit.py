"""Several fits on one page: the tables that compare them all, and the selection of those shown in full."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from pathlib import Path

import pandas as pd

from topicchains.api.fit import Fit
from topicchains.report.comparison import compare
from topicchains.report.tables import Table

# Run time is proportional to the size of the fits' files, so these limits bound it for any study.
MAX_SHOWN_FITS, MAX_SHOWN_BYTES = 16, 60e6
MAX_SCORED_FITS, MAX_SCORED_BYTES = 50, 25e6


@dataclass(frozen=True)
class MultiFitReport:
    tables: list[Table]
    remarks: list[str]
    shown_labels: list[str]  # in input order
    file_names: dict[str, str]  # by label


def select_fits_for_report(fits: Mapping[str, Fit | Path]) -> MultiFitReport:
    """Compare all the labelled `fits`, and select the best of each comparable set to show in full."""
    paths = {label: fit for label, fit in fits.items() if isinstance(fit, Path) and fit.is_file()}
    sizes = dict.fromkeys(fits, 0) | {label: path.stat().st_size for label, path in paths.items()}
    comparison = compare(
        fits, topic_scores=len(fits) <= MAX_SCORED_FITS and sum(sizes.values()) <= MAX_SCORED_BYTES
    )
    selected: set[str] = set()
    # The best of every set, then the second best, and so on.
    for label in chain.from_iterable(zip_longest(*(table.frame["fit"] for table in comparison.tables))):
        if len(selected) == MAX_SHOWN_FITS or sum(map(sizes.__getitem__, selected)) > MAX_SHOWN_BYTES:
            break
        selected |= {label} & fits.keys()
    if len(selected) < len(fits):
        comparison.remarks.append(
            f"This report shows the topics of {len(selected)} of the {len(fits):,} fits, linked below. "
            "For any other, run topicchains report on its file."
        )
    tables, shown_labels = (
        _merge_single_rows(comparison.tables),
        [label for label in fits if label in selected],
    )
    return MultiFitReport(
        tables, comparison.remarks, shown_labels, {label: path.name for label, path in paths.items()}
    )


def _merge_single_rows(tables: list[Table]) -> list[Table]:
    """Merge the tables of unranked fits that are alone in their sets into one last table."""
    singles = [table for table in tables if len(table.frame) == 1]
    if len(singles) < 2:
        return tables
    frame = pd.concat([table.frame for table in singles], ignore_index=True)
    widest = max(singles, key=lambda table: len(table.note))
    merged = replace(widest, title="The other sets: one fit each, not to be compared", frame=frame)
    return [*(table for table in tables if len(table.frame) > 1), merged]
