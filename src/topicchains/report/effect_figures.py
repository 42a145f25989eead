"""Figures of estimated effects, each with the table that it plots."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from topicchains.api.effect_summary import describe_contrast, format_value
from topicchains.api.effects import Effects
from topicchains.formatting import replace_unprintable
from topicchains.report.figures import BLUE, COLORS, GRAY, create_figure, use_figure_style

WIDTH = 7.0  # inches: a journal's full text width
MAX_PLOTTED_TOPICS, MAX_CHANGED_TOPICS, MAX_PANELS, LEADING_TOPICS = 40, 8, 6, 3
_MAX_LABEL_LENGTH, _MAX_STEM_LENGTH = 32, 40


class EffectFigure(NamedTuple):
    name: str  # the stem of its file names
    figure: Figure
    frame: pd.DataFrame
    caption: str


def iter_effect_figures(effects: Effects) -> Iterator[EffectFigure]:
    """Yield the contrasts of each category, and the changes and trends of each number or date."""
    stems: set[str] = set()
    for column, kind in effects.variables.items():
        # Lower case, since some file systems ignore case.
        stem = re.sub(r"[^a-z0-9]+", "_", column.lower()).strip("_")[:_MAX_STEM_LENGTH] or "column"
        stems.add(stem := f"{stem}__{len(stems) + 1}" if stem in stems else stem)
        contrasts = effects.contrast(column)
        if kind == "category":
            yield _make_contrast_figure(effects, column, contrasts, f"contrast_{stem}")
            continue
        ranked = contrasts.sort_values("estimate", ascending=False, kind="stable")
        changed = _select_extremes(ranked, MAX_CHANGED_TOPICS)
        yield _make_contrast_figure(effects, column, changed, f"change_{stem}")
        trends = effects.predict(column, by=_find_grouping_column(effects, column))
        leading = _select_extremes(ranked, LEADING_TOPICS)["topic"].tolist()
        leading[LEADING_TOPICS:] = leading[LEADING_TOPICS:][::-1]
        title = f"The topics that rose and fell most with {column}"
        yield _make_trend_figure(effects, column, trends, leading, title, f"trend_{stem}")
        if len(ranked) > len(leading):
            topics = list(range(min(len(ranked), MAX_PLOTTED_TOPICS)))
            title = (
                f"{'All' if len(topics) == len(ranked) else f'The first {len(topics)}'} topics by {column}"
            )
            yield _make_trend_figure(effects, column, trends, topics, title, f"all_trends_{stem}")


def _select_extremes(ranked: pd.DataFrame, count: int) -> pd.DataFrame:
    return ranked if len(ranked) <= 2 * count else pd.concat([ranked[:count], ranked[-count:]])


def _find_grouping_column(effects: Effects, column: str) -> str | None:
    """Return a category that interacts with `column` and has few enough values for a line each."""
    categories = (
        name for name in effects.find_interacting_columns(column) if effects.variables[name] == "category"
    )
    return next(
        (name for name in categories if effects.predict(name)["value"].nunique() <= len(COLORS)), None
    )


def _shorten(text: str, length: int = _MAX_LABEL_LENGTH) -> str:
    text = replace_unprintable(text)
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _describe_intervals(effects: Effects, column: str) -> str:
    others = ", ".join(name for name in effects.variables if name != column)
    clustering = f", clustered by {effects.cluster_by}" if effects.cluster_by else ""
    return f"{100 * effects.interval:g}% intervals{clustering}{f'; adjusted for {others}' if others else ''}."


def _add_labels(effects: Effects, frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(label=np.array(effects.topic_labels, object)[frame["topic"]]).reset_index(drop=True)


@use_figure_style
def _make_contrast_figure(effects: Effects, column: str, frame: pd.DataFrame, name: str) -> EffectFigure:
    """Plot a row per topic and a panel per value, keeping those with the largest differences."""
    sizes, totals = frame["estimate"].abs(), frame[["topic", "value"]].nunique()
    for key, limit in {"topic": MAX_PLOTTED_TOPICS, "value": MAX_PANELS}.items():
        frame = frame[frame[key].isin(sizes.groupby(frame[key]).max().nlargest(limit).index)]
    order = frame.groupby("topic")["estimate"].mean().sort_values(kind="stable").index
    panels = list(frame.groupby("value", sort=False))
    figure = create_figure(
        replace_unprintable(describe_contrast(column, frame)), WIDTH, 1.2 + 0.19 * len(order)
    )
    grid = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (value, rows) in zip(grid, panels, strict=True):
        positions, is_significant = order.get_indexer(rows["topic"]), rows["q_value"] < 1 - effects.interval
        axes.axvline(0, color=GRAY, linewidth=0.7)
        axes.hlines(positions, 100 * rows["low"], 100 * rows["high"], color=BLUE)
        faces = np.where(is_significant, BLUE, "white")
        axes.scatter(100 * rows["estimate"], positions, s=20, facecolors=faces, edgecolors=BLUE, zorder=3)
        axes.grid(axis="y", linewidth=0.3, alpha=0.5)
        axes.tick_params(axis="y", length=0)
        if len(panels) > 1:
            axes.set_title(textwrap.fill(_shorten(format_value(value)), 60 // len(panels)), fontsize=8)
    grid[0].set_yticks(range(len(order)), [_shorten(effects.topic_labels[topic]) for topic in order])
    grid[0].set_ylim(-0.7, len(order) - 0.3)
    label = "Difference in mean topic proportion (percentage points)"
    (figure.supxlabel if len(panels) > 1 else grid[0].set_xlabel)(label, fontsize=9)
    level = f"{1 - effects.interval:g}"
    faces_by_label = {f"q < {level}": BLUE, f"q ≥ {level}": "white"}
    handles = [Line2D([], [], color=BLUE, marker="o", ms=4.5, mfc=face) for face in faces_by_label.values()]
    grid[-1].legend(handles, faces_by_label, loc="lower right", fontsize=8, frameon=True, edgecolor="white")
    caption = f"{_describe_intervals(effects, column)} Filled points have q < {level}."
    if len(order) < len(effects.topic_labels):
        caption += f" The {len(order)} most extreme of {len(effects.topic_labels)} topics are shown."
    if len(panels) < totals["value"]:
        caption += f" The {len(panels)} of {totals['value']} values with the largest differences are shown."
    return EffectFigure(name, figure, _add_labels(effects, frame), caption)


@use_figure_style
def _make_trend_figure(
    effects: Effects, column: str, trends: pd.DataFrame, topics: list[int], title: str, name: str
) -> EffectFigure:
    """Plot a panel for each of `topics`. In a small figure, each row shares its vertical axis."""
    is_small = len(topics) <= 2 * LEADING_TOPICS
    column_count = min(len(topics), LEADING_TOPICS if is_small else 4)
    row_count = -(-len(topics) // column_count)
    figure = create_figure(replace_unprintable(title), WIDTH, 0.8 + row_count * (1.6 if is_small else 1.05))
    grid = figure.subplots(row_count, column_count, sharey=is_small and "row", squeeze=False).ravel()
    for axes, topic in zip(grid, topics, strict=False):
        _draw_trend(axes, trends[trends["topic"] == topic])
        label = _shorten(effects.topic_labels[topic], _MAX_LABEL_LENGTH if is_small else 26)
        axes.set_title(label, y=1, fontsize=8 if is_small else 6.5)  # matplotlib is slow to choose y
        axes.tick_params(labelsize=8 if is_small else 6.5)
    for axes in grid[: len(topics)]:
        # A linear model can predict below 0. Its line stays visible, and its band is cut there.
        lines = [line for each in axes.get_shared_y_axes().get_siblings(axes) for line in each.get_lines()]
        axes.set_ylim(bottom=min(0, *(np.min(line.get_ydata()) for line in lines)))
    for axes in grid[len(topics) :]:
        axes.remove()
    if not is_small:  # a computed layout of so many panels takes seconds
        figure.set_layout_engine(None)
        inch = 1 / figure.get_figheight()
        figure.subplots_adjust(0.08, 0.55 * inch, 0.97, 1 - 0.55 * inch, wspace=0.25, hspace=0.7)
        figure.suptitle(figure.get_suptitle(), x=0.01, y=1 - 0.05 * inch, ha="left")
    if "group" in trends:
        labels = [_shorten(format_value(group)) for group in sorted(trends["group"].unique())]
        grid[0].legend(grid[0].get_lines(), labels, fontsize=7)
    figure.supxlabel(_shorten(column), fontsize=9)
    figure.supylabel("Mean topic proportion (%)", fontsize=9)
    frame = _add_labels(effects, trends[trends["topic"].isin(topics)])
    return EffectFigure(name, figure, frame, f"Bands are pointwise {_describe_intervals(effects, column)}")


def _draw_trend(axes: Axes, trend: pd.DataFrame) -> None:
    groups = [rows for _, rows in trend.groupby("group")] if "group" in trend else [trend]
    for color, rows in zip(COLORS, groups, strict=False):
        axes.fill_between(rows["value"], 100 * rows["low"], 100 * rows["high"], color=color, alpha=0.18, lw=0)
        axes.plot(rows["value"], 100 * rows["estimate"], color=color, linewidth=1.4)
    axes.margins(x=0)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    if trend["value"].dtype.kind == "M":
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=trend["value"].dtype.kind == "i"))
