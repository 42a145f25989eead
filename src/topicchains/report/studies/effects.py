"""The effects of covariates on the topics of each of a study's fits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path


def write(
    groups: Mapping[str, Sequence[Path]],
    output_directory: Path,
    formula: str,
    cluster_by: str | None = None,
    interval: float = 0.95,
    correct_shrinkage: bool | None = None,
) -> list[Path]:
    """Write `effects.md` with its tables and figures. The options are those of `estimate_effects`."""
    # Imported here because planning a study imports this module.
    from topicchains.api.effects import estimate_effects
    from topicchains.api.fit import load
    from topicchains.report.effect_figures import iter_effect_figures
    from topicchains.report.effects import iter_effect_tables
    from topicchains.report.markdown import MarkdownPage
    from topicchains.report.stand_in import find_stand_in_fits
    from topicchains.report.studies.report import label_study_fits

    fits = label_study_fits(chain.from_iterable(groups.values()))
    is_stand_in = bool(find_stand_in_fits(list(fits.values())))
    page = MarkdownPage(output_directory / "effects.md", "Effects of covariates", is_stand_in)
    for number, (label, path) in enumerate(fits.items(), start=1):
        fit = load(path)
        effects = estimate_effects(
            fit, formula, cluster_by, interval=interval, correct_shrinkage=correct_shrinkage
        )
        page.add_heading(f"{number}. {label}")
        page.add_paragraph(f"{fit.format_heading()}.", fit.stability.describe())
        page.add_summary(effects.summary())
        for table in iter_effect_tables(effects):
            page.add_table(replace(table, name=f"effects_{number}_{table.name}"), inline=False)
        for name, figure, frame, caption in iter_effect_figures(effects):
            page.add_figure(f"effects_{number}_{name}", figure, caption, frame)
    return page.write()
