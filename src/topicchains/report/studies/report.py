"""The last step of every study: its fits and their comparison, in one HTML file."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

from topicchains.formatting import deduplicate_labels


def write(
    groups: Mapping[str, Sequence[Path]],
    output_directory: Path,
    title: str | None = None,
    text: bool = True,
    keep_columns: Sequence[str] = (),
    notices: Sequence[str] = (),
    formula: str | None = None,
    cluster_by: str | None = None,
) -> list[Path]:
    """Write `report.html`. The options are those of `write_report`."""
    # Imported here because planning any study imports this module.
    from topicchains.report.html.writer import render_report
    from topicchains.report.tables import write_text

    fits = label_study_fits(chain.from_iterable(groups.values()))
    page = render_report(fits, title, text, keep_columns, notices, formula, cluster_by)
    write_text(page, output_directory / "report.html")
    return [output_directory / "report.html"]


def label_study_fits(paths: Iterable[Path]) -> dict[str, Path]:
    """Label each distinct fit by its corpus, its model, whether it holds out tokens, and a varying seed."""
    from topicchains.store.fit_file import read_fit_metadata

    fits = {path: read_fit_metadata(path) for path in paths}
    seeds_vary = len({tuple(fit.all_seeds) for fit in fits.values()}) > 1
    labels = [
        " ".join(filter(None, [fit.corpus_name, fit.model, "heldout" if fit.heldout else ""]))
        + (f" seed{'+'.join(map(str, fit.all_seeds))}" if seeds_vary else "")
        for fit in fits.values()
    ]
    return dict(zip(deduplicate_labels(labels), fits, strict=True))
