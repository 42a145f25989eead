"""Tables of numbers: how their columns are formatted, and how they are written as CSV and Markdown."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from topicchains.formatting import TextTable, escape_markdown
from topicchains.store.atomic import write_atomically

# A plain signed number is not a formula.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")
MISSING_CELL = "\N{EN DASH}"
P_VALUE = "p"


class Column(NamedTuple):
    """A column's heading, and its format specification or `P_VALUE`."""

    heading: str
    format: str = ""


DEFAULT_COLUMNS = {
    "told_clusters": Column("Told the count"),
    "documents": Column("Documents", ",.0f"),
    "tokens": Column("Tokens", ",.0f"),
    "sweeps": Column("Sweeps", ",.0f"),
    "topics": Column("Topics", ",.0f"),
    "clusters": Column("Clusters", ",.0f"),
    "share": Column("Share of text", ".1%"),
    "stable_topics": Column("Large, stable topics", ",.0f"),
    "stable_share": Column("Their share of text", ".0%"),
    "stability": Column("Stability", ".2f"),
    "found_in": Column("Chains that find it"),
    "heldout_perplexity": Column("Held-out perplexity", ",.0f"),
    "pooled_perplexity": Column("Chains pooled", ",.0f"),
    "log_perplexity": Column("Log perplexity", ".3f"),
    "npmi": Column("NPMI", ".2f"),
    "diversity": Column("Diversity", ".2f"),
    "consensus_topics": Column("Consensus topics", ",.0f"),
    "consensus_npmi": Column("Consensus NPMI", ".2f"),
    "consensus_diversity": Column("Consensus diversity", ".2f"),
    "consensus_exclusivity": Column("Consensus exclusivity", ".2f"),
    "reproducibility": Column("Reproducibility", ".2f"),
    "reproducible_share": Column("Reproducible text", ".0%"),
    "share_low": Column("90% from", ".1%"),
    "share_high": Column("to", ".1%"),
    "rand_index": Column("Rand index", ".3f"),
    "pairwise_f1": Column("Pairwise F1", ".3f"),
    "ari": Column("ARI", ".3f"),
    "ami": Column("AMI", ".3f"),
    "rhat": Column("R-hat", ".2f"),
    "source": Column("From"),
}


@dataclass(frozen=True)
class Table:
    """A data frame with its presentation. Columns `x` and `x_sd` are displayed as one, mean ± deviation.

    Attributes
    ----------
    name : str
        The stem of the table's file names.
    title : str
    frame : DataFrame
    note : str
        Displayed under the table.
    columns : mapping of str to Column
        Overrides of `DEFAULT_COLUMNS`.
    """

    name: str
    title: str
    frame: pd.DataFrame
    note: str = ""
    columns: Mapping[str, Column] = field(default_factory=dict)

    def format_cells(self) -> TextTable:
        """Return the headings and every cell as text."""
        frame, columns = self.frame, []
        names = [name for name in frame if not (name.endswith("_sd") and name[:-3] in frame)]
        for name in names:
            default = DEFAULT_COLUMNS.get(name, Column(name.replace("_", " ").capitalize()))
            heading, spec = self.columns.get(name, default)
            pairs = zip(frame[name], frame.get(f"{name}_sd", [None] * len(frame)), strict=True)
            columns.append([heading, *(_format_cell(*pair, spec) for pair in pairs)])
        text_columns = [index for index, name in enumerate(names) if frame[name].dtype.kind not in "iuf"]
        return TextTable(list(zip(*columns, strict=True)), text_columns)

    def to_markdown(self) -> str:
        """Return the title, the table and the note as Markdown."""
        title, note = f"**{escape_markdown(self.title)}**", escape_markdown(self.note)
        return "\n\n".join(filter(None, [title, self.format_cells().to_markdown(), note]))


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    escaped = frame.rename(columns=_escape_formula)
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            escaped.isetitem(index, frame.iloc[:, index].astype(object).map(_escape_formula))
    with write_atomically(path) as temporary:
        # With a "\n" terminator, a cell that holds "\r" is not quoted and breaks its row.
        escaped.to_csv(temporary, index=False, encoding="utf-8", lineterminator="\r\n")


def write_text(text: str, path: Path) -> None:
    """Write UTF-8 text atomically. Lone surrogates, as in undecodable file names, are replaced."""
    with write_atomically(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="replace")


def compute_mean_and_sd(repeats: pd.DataFrame) -> dict[str, float]:
    """Return each column's mean as `x` and its standard deviation as `x_sd`, which is NaN for one row."""
    cells = {}
    for name, values in repeats.items():
        cells[name], cells[f"{name}_sd"] = values.mean(), values.std()
    return cells


def add_sd_names(names: Iterable[str]) -> list[str]:
    """Return the column names, each `x` followed by `x_sd`."""
    return [column for name in names for column in (name, f"{name}_sd")]


def _escape_formula(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _format_cell(value: Any, sd: float | None, spec: str) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return MISSING_CELL
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not spec:
        return f"{value:g}" if isinstance(value, float) else str(value)
    if spec == P_VALUE:
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    if spec.endswith("g"):
        # Significant digits without an exponent; `sd` gets the same number of decimals.
        magnitude = int(np.floor(np.log10(abs(value)))) if value and np.isfinite(value) else 0
        spec = f",.{max(int(spec[-2]) - 1 - magnitude, 0)}f"
    # "z" keeps a tiny negative number from being formatted as -0.00.
    return f"{value:z{spec}}" if pd.isna(sd) else f"{value:z{spec}} ± {sd:{spec}}"
