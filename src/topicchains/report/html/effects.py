"""The page's data on the effects of covariates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from topicchains.api.effect_summary import format_value
from topicchains.api.fit import Fit
from topicchains.errors import InputError
from topicchains.report.html.packing import round_values

if TYPE_CHECKING:
    from topicchains.api.effects import Effects

MAX_ESTIMATES = 400_000  # of one fit: topics times the predictions, contrasts and coefficients of each


def estimate_report_effects(
    fits: Sequence[Fit], formula: str | None, cluster_by: str | None
) -> list[Effects | InputError | None]:
    """Return each fit's effects, or its error. Raise the first error if no fit has effects."""
    if formula is None:
        if cluster_by is not None:
            raise InputError("cluster_by requires a formula")
        return [None] * len(fits)
    from topicchains.api.effects import estimate_effects  # slow to import, and needless without a formula

    results: list[Effects | InputError | None] = []
    for fit in fits:
        try:
            results.append(estimate_effects(fit, formula, cluster_by=cluster_by))
        except InputError as error:
            hint = " (without text, a report has only numbers, dates and the columns of --keep-column)"
            results.append(InputError(f"{error}{hint * fit.metadata.redacted}"))
    if isinstance(results[0], InputError) and all(isinstance(each, InputError) for each in results):
        raise results[0]
    return results


def pack_effects(effects: Effects, order: Sequence[int], size_fraction: float) -> dict[str, Any]:
    """Return the predictions, contrasts and coefficients of the leading topics of `order`, by topic."""
    frames = {name: (effects.predict(name), effects.contrast(name)) for name in effects.variables}
    row_count = len(effects.table) + sum(len(frame) for pair in frames.values() for frame in pair)
    topics = sorted(order[: max(int(len(order) * MAX_ESTIMATES * size_fraction / row_count), 1)])
    variables = []
    for name, (predictions, contrasts) in frames.items():
        kind, values = effects.variables[name], predictions["value"].drop_duplicates()
        if kind == "date":
            positions = [date.year + (date.dayofyear - 1) / (365 + date.is_leap_year) for date in values]
        variables.append(
            {
                "name": name,
                "kind": kind,
                "positions": None
                if kind == "category"
                else round_values(positions if kind == "date" else values, 10),
                "predictions": _split_estimates(predictions, "value", topics),
                "contrasts": _split_estimates(contrasts, "value", topics),
            }
        )
    return {
        "formula": effects.formula,
        "interval": effects.interval,
        "notes": [effects.methods, *effects.notes],
        "topics": topics,
        "variables": variables,
        "coefficients": _split_estimates(effects.table, "term", topics),
    }


def _split_estimates(frame: pd.DataFrame, key: str, topics: list[int]) -> list[dict[str, Any]]:
    """Return, for each value of the column `key`, its label and its columns in the order of `topics`."""
    names = [name for name in ("estimate", "low", "high", "p_value", "q_value") if name in frame]
    parts = []
    for value, rows in frame.groupby(key, sort=False, observed=True):
        reference = f" minus {format_value(rows['reference'].iloc[0])}" if "reference" in rows else ""
        rows = rows.set_index("topic").reindex(topics)
        parts.append(
            {"label": format_value(value) + reference} | {name: round_values(rows[name]) for name in names}
        )
    return parts
