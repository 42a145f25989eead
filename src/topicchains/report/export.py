"""A fit as tidy tables, and as a directory of CSV files with its trace plots."""

import textwrap
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from topicchains.api.defaults import MIN_SHARE, TOP_WORDS
from topicchains.formatting import LINE_WIDTH
from topicchains.report.inputs import FitOrPath, apply_text_options, load_fit
from topicchains.report.tables import write_csv, write_text
from topicchains.report.tidy_tables import iter_tidy_tables
from topicchains.store.manifest import stage_outputs

ABOUT = "about.md"
SHARE_DECIMALS = 8


def tidy(
    fit: FitOrPath,
    *,
    words: int = TOP_WORDS,
    min_share: float = MIN_SHARE,
    intervals: bool = False,
    text: bool = True,
    keep_columns: Iterable[str] = (),
) -> dict[str, pd.DataFrame]:
    """Return the tables that `export` writes.

    Parameters
    ----------
    fit : Fit or path
    words, min_share, intervals, text, keep_columns
        As for `export`.

    Returns
    -------
    dict of str to DataFrame
        The tables by name, such as "topics" and "document_topics".
    """
    [fit] = apply_text_options([load_fit(fit)], text, keep_columns)
    return {table.name: table.frame for table in iter_tidy_tables(fit, words, min_share, intervals)}


def export(
    fit: FitOrPath,
    output_directory: str | Path,
    *,
    words: int = TOP_WORDS,
    min_share: float = MIN_SHARE,
    intervals: bool = False,
    plots: bool = True,
    text: bool = True,
    keep_columns: Iterable[str] = (),
    force: bool = False,
) -> dict[Path, str]:
    """Write a fit's tables as CSV files, with its trace plots.

    Parameters
    ----------
    fit : Fit or path
    output_directory : str or Path
    words : int, default 100
        The number of most frequent, and of most distinctive, words listed per topic; 0 lists all.
    min_share : float, default 0.01
        The smallest topic proportion listed for a document or an author. The largest is always listed.
    intervals : bool, default False
        Whether to add a 90% interval, `low` and `high`, to each listed proportion of a document or an author.
    plots : bool, default True
        Whether to write `traces.png`.
    text : bool, default True
        If false, leave out all free text: author names, and metadata columns, labels and ids that are not
        all short numbers or dates. Always so for a fit made with `texts=False`.
    keep_columns : iterable of str
        Columns to keep when free text is left out; also "id", "label" and "authors".
    force : bool, default False
        Whether to replace files that were edited, or that an export did not write.

    Returns
    -------
    dict of Path to str
        Each file, with a description of its content.
    """
    [fit] = apply_text_options([load_fit(fit)], text, keep_columns)
    directory, notes = Path(output_directory).expanduser(), {}
    with stage_outputs(directory, "export", inputs=[fit.path], force=force, remove_stale=True) as stage:
        about = stage(ABOUT)
        for name, frame, note, rounded_columns in iter_tidy_tables(fit, words, min_share, intervals):
            write_csv(round_shares(frame, rounded_columns), stage(f"{name}.csv"))
            notes[f"{name}.csv"] = f"{note} Rows: {len(frame):,}."
        if plots:
            from topicchains.report.figures import save_figure
            from topicchains.report.traces import trace_figure

            save_figure(trace_figure(fit), stage("traces.png"))
            notes["traces.png"] = "Trace plots, one line per chain."
        origin = (
            "the consensus of all chains" if fit.has_consensus_topics else f"chain {fit.representative}'s"
        )
        source = f"{fit.format_heading()}. Topics and their numbers are {origin}."
        lines = [source, fit.verdict, *(f"`{name}`: {note}" for name, note in notes.items())]
        filled = (textwrap.fill(line, LINE_WIDTH, break_on_hyphens=False) for line in lines)
        write_text("\n\n".join(filled) + "\n", about)
    notes[ABOUT] = "These notes, and the verdict on the topics and the chains."
    return {directory / name: note for name, note in notes.items()}


def round_shares(frame: pd.DataFrame, columns: Iterable[str] = ("share",)) -> pd.DataFrame:
    """Round any of `columns` to `SHARE_DECIMALS`; full precision would double a long file's size."""
    return frame.round(dict.fromkeys(columns, SHARE_DECIMALS))
