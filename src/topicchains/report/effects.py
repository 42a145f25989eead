"""Estimated effects as a directory of tables and figures."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from topicchains.api.effects import Effects
from topicchains.report.effect_figures import iter_effect_figures
from topicchains.report.figures import save_figure_files
from topicchains.report.tables import Table, write_csv, write_text
from topicchains.store.manifest import stage_outputs


def write_effects(effects: Effects, output_directory: str | Path, *, force: bool = False) -> dict[Path, str]:
    """Write estimated effects as CSV tables, and as figures in PNG, PDF and SVG, each with its CSV.

    Parameters
    ----------
    effects : Effects
    output_directory : str or Path
    force : bool, default False
        Whether to replace files that were edited, or that this function did not write.

    Returns
    -------
    dict of Path to str
        Each table and each figure's PNG, with a description or caption.
    """
    directory, notes = Path(output_directory).expanduser(), {}
    with stage_outputs(directory, "effects", force=force, remove_stale=True) as stage:
        for table in iter_effect_tables(effects):
            write_csv(table.frame, stage(f"{table.name}.csv"))
            notes[f"{table.name}.csv"] = f"{table.title}."
        for name, figure, frame, caption in iter_effect_figures(effects):
            save_figure_files(figure, frame, lambda suffix, name=name: stage(name + suffix))  # type: ignore[misc]
            notes[f"{name}.png"] = f"{figure.get_suptitle()}. {caption}"
        captions = (f"{name}: {note}" for name, note in notes.items())
        write_text("\n\n".join([str(effects), *captions]) + "\n", stage("summary.txt"))
    notes["summary.txt"] = "The method, the main results and these captions."
    return {directory / name: note for name, note in notes.items()}


def iter_effect_tables(effects: Effects) -> Iterator[Table]:
    """Yield the coefficients, the joint tests, and the contrasts of every variable."""
    yield Table("effects", "Each coefficient of each topic, with its interval", effects.table)
    yield Table("tests", "A joint test of each term for each topic", effects.tests)
    contrasts = pd.concat({name: effects.contrast(name) for name in effects.variables}, names=["column"])
    yield Table(
        "differences", "Each topic's differences between values of a column", contrasts.reset_index(0)
    )
