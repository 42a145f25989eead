"""A page for any study: its fits compared corpus by corpus, their topics, and whether the chains agree."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from topicchains.api.fit import load
from topicchains.report.metrics import FitMetrics, group_by_split
from topicchains.report.studies import _common
from topicchains.report.tables import Column, Table
from topicchains.report.traces import trace_figure

MAX_DETAILED_FITS = 3  # per comparison; a grid may hold thousands
_POOLING_COLUMNS = {
    "chains_per_seed": Column("Chains per seed"),
    "seed_reproducibility": Column("One seed", ".3f"),
    "chains": Column("Chains pooled"),
    "reproducibility": Column("All seeds", ".3f"),
    "projected_reproducibility": Column("Twice the seeds (projected)", ".3f"),
}


def write(
    groups: _common.FitGroups, output_directory: Path, seed_fits: Mapping[Path, Sequence[Path]] | None = None
) -> list[Path]:
    """Write `fits.md` with its tables and figures. `seed_fits` has the members of each pooled fit."""
    page, fits = _common.start_page(groups, output_directory / "fits.md", "The study's fits")
    page.add_paragraph(_common.describe_agreement(fits))
    _common.add_convergence_tables(page, fits, "fits_")
    _common.add_hyperparameter_table(page, fits, "fits_hyperparameters")
    if seed_fits and any(len(fit.seeds) > 1 for fit in fits):
        page.add_table(_make_pooling_table(fits, seed_fits))

    for number, group in enumerate(group_by_split(fits), start=1):
        heldout, corpus_name, stem = group[0].heldout, group[0].corpus_name, f"fits_{number}"
        page.add_heading(f"{number}. {corpus_name}{', with tokens held out' if heldout else ''}")
        table = _common.make_comparison_table(group, f"{stem}_comparison", f"Models of {corpus_name}")
        page.add_paragraph(*_common.describe_comparison(table))
        page.add_table(table)
        variants = dict(zip(group, _common.describe_variants(group), strict=True))
        group.sort(key=lambda metrics: metrics.scores.get("pooled_perplexity", 0))
        if len(group) > MAX_DETAILED_FITS:
            page.add_paragraph(
                f"The {'best' if heldout else 'first'} {MAX_DETAILED_FITS} of these fits follow."
            )
        for rank, metrics in enumerate(group[:MAX_DETAILED_FITS], start=1):
            fit, title = metrics.load(), f"{metrics.model.display_name} ({variants[metrics]})"
            page.add_heading(title, level=3)
            page.add_table(
                _common.make_leading_topics_table(fit, f"{stem}_topics_{rank}", f"Topics of {title}")
            )
            page.add_figure(f"{stem}_traces_{rank}", trace_figure(fit, title=f"{title} on {corpus_name}"))
    return page.write()


def _make_pooling_table(fits: Sequence[FitMetrics], seed_fits: Mapping[Path, Sequence[Path]]) -> Table:
    """Compare each pooled fit's reproducibility with the scores that its members already store."""
    rows = []
    for fit, variant in zip(fits, _common.describe_variants(fits), strict=True):
        if len(fit.seeds) > 1 and (paths := seed_fits.get(fit.path)):
            members = [each.consensus_topics for each in map(load, paths) if each.has_consensus_topics]
            scores = [np.average(topics.reproducibility, weights=topics.sizes) for topics in members]
            pooled, chain_count = fit.scores["reproducibility"], int(fit.sampling["chains"])
            projected = 2 * pooled / (1 + pooled)  # (1 - cosine) / cosine is proportional to 1 / chains
            values = chain_count // len(paths), pd.Series(scores).mean(), chain_count, pooled, projected
            rows.append(
                {"corpus": fit.corpus_name, "model": fit.model.display_name, "hyperparameters": variant}
                | {"held_out": fit.heldout is not None, **dict(zip(_POOLING_COLUMNS, values, strict=True))}
            )
    note = (
        "Reproducibility is a topic's predicted cosine with its match in a fit with as many new chains, "
        "averaged over tokens. The projection assumes that twice the chains halve the Monte Carlo error's "
        "variance."
    )
    return Table(
        "fits_pooling", "Reproducibility by number of chains", pd.DataFrame(rows), note, _POOLING_COLUMNS
    )
