"""Sentences and tables that describe estimated effects."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from topicchains.formatting import TextTable

_MAX_LABEL_LENGTH = 45


def format_value(value: Any) -> str:
    """Format a category, a number or a date of a covariate."""
    if isinstance(value, pd.Timestamp):
        return value.isoformat()[: len("2000-01-01")]
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def format_range(values: pd.Series) -> str:
    """Format the first and the last of `values`, or just one if they are equal."""
    first, last = map(format_value, values.iloc[[0, -1]])
    separator = "\N{EN DASH}" if "-" not in first + last else " to "
    return first if first == last else f"{first}{separator}{last}"


def describe_contrast(column: str, frame: pd.DataFrame) -> str:
    """Name the rows of `Effects.contrast`, as in "party: Whig minus Tory"."""
    value = format_value(frame["value"].iloc[0]) if frame["value"].nunique() == 1 else "each value"
    return f"{column}: {value} minus {format_value(frame['reference'].iloc[0])}"


def summarize_contrasts(
    column: str, frame: pd.DataFrame, topic_labels: Sequence[str], interval: float, row_count: int
) -> list[str | TextTable]:
    """Count the significant rows of `Effects.contrast`, and tabulate the first `row_count` by rank."""
    title, has_many_values = describe_contrast(column, frame), frame["value"].nunique() > 1
    if frame["p_value"].isna().all():
        return [f"{title}. Too few clusters inform this difference, or the formula fixes it at zero."]
    frame = frame.assign(is_significant=frame["q_value"] < 1 - interval)
    # Significant differences come first, by size; the others follow by p-value.
    frame["rank"] = frame["p_value"].mask(frame["is_significant"], -frame["estimate"].abs())
    rows = [
        ["Topic", *["Value"] * has_many_values, "Difference", f"{100 * interval:g}% interval", "p", "q", ""]
    ]
    for row in frame.dropna(subset="p_value").nsmallest(row_count, "rank").itertuples():
        labels = [topic_labels[row.topic], *[format_value(row.value)] * has_many_values]
        rows.append(
            [
                *(label[:_MAX_LABEL_LENGTH] for label in labels),
                f"{100 * row.estimate:+z.1f}",
                f"{100 * row.low:+.1f} to {100 * row.high:+.1f}",
                *(f"{each:.3f}" if each >= 0.001 else "< 0.001" for each in (row.p_value, row.q_value)),
                "*" * row.is_significant,
            ]
        )
    count = frame["topic"][frame["is_significant"]].nunique()
    heading = (
        f"{title}, in percentage points. At q < {1 - interval:g}{' (*)' * bool(count)}, there is a "
        f"difference in {count} of {len(topic_labels)} topics."
    )
    return [heading, TextTable(rows, range(1 + has_many_values))]


def summarize_tests(tests: pd.DataFrame, interval: float) -> list[str]:
    """Return a sentence for each term of `Effects.tests` that has several coefficients."""
    sentences = []
    for term, rows in tests[tests["df_term"] > 1].groupby("term", sort=False):
        topics = rows["topic"][rows["q_value"] < 1 - interval]
        result = f"q < {1 - interval:g} for {len(topics)} of {len(rows)} topics"
        if len(topics):
            result += f" ({', '.join(map(str, topics))})"
        elif rows["p_value"].isna().all():
            result = "there are too few clusters for so many coefficients"
        sentences.append(f"Joint test that {term} has any effect: {result}.")
    return sentences
