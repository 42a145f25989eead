"""`chains.csv`, the tidy table of a study, with one row per chain."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import topicchains as tc
from topicchains.report.stand_in import STAND_IN, find_stand_in_fits
from topicchains.report.tables import write_csv
from topicchains.store.fit_file import read_fit_metadata


def write(groups: dict[str, list[Path]], directory: Path) -> None:
    """Write the table of the fits in `groups` to `directory`."""
    groups_by_path: dict[Path, list[str]] = {}
    for group, paths in groups.items():
        for path in paths:
            groups_by_path.setdefault(path, []).append(group)
    rows = [
        sections for path, names in groups_by_path.items() for sections in _iter_row_sections(path, names)
    ]
    # One frame per section keeps a column that only some models have beside related columns.
    table = pd.concat(
        [pd.DataFrame(list(section)).convert_dtypes() for section in zip(*rows, strict=True)], axis=1
    )
    if stand_ins := {path.name for path in find_stand_in_fits(groups_by_path)}:
        table["data"] = [STAND_IN if Path(file).name in stand_ins else "" for file in table["file"]]
    write_csv(table, directory / "chains.csv")


def _iter_row_sections(path: Path, groups: list[str]) -> Iterator[tuple[dict[str, Any], ...]]:
    fit = tc.load(path)
    model = fit.model
    identity = {
        "groups": ";".join(groups),
        "corpus": read_fit_metadata(path).corpus_name,
        "model": model.name,
    }
    fixed = {name: value for name, value in model.settings().items() if name not in model.priors}
    priors = {f"{name}_prior": str(prior) for name, prior in model.priors.items()}
    schedule = {"sweeps": fit.sweeps, "warmup": fit.warmup, "thin": fit.thin}
    means = {name: trace.mean(axis=1) for name, trace in fit.trace.items() if name != "heldout_perplexity"}
    for chain in range(fit.n_chains):
        scores = {f"mean_{name}": values[chain] for name, values in means.items()}
        if heldout := fit.heldout:
            scores["heldout_perplexity"] = heldout.chain_perplexities[chain]
            scores["unigram_perplexity"] = heldout.unigram_perplexity
            scores["heldout_split"] = heldout.key
        provenance = {"seconds": round(float(fit.seconds[chain]), 3), "file": f"fits/{path.name}"}
        yield identity | {"seed": fit.seed, "chain": chain}, fixed, priors, schedule, scores, provenance
