"""Figures of a fit's topics and clusters against the documents' labels."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from topicchains.analysis.groups import sum_by_group
from topicchains.api.fit import Fit
from topicchains.formatting import pluralize
from topicchains.report.figures import BLUE, DARK_GRAY, GRAY, LIGHT_GRAY, create_figure, use_figure_style

_OUTCOME_COLORS = {
    "Rightly apart": "white",
    "Missed link": "#F5C26B",
    "Wrongly joined": "#B2182B",
    "Rightly joined": BLUE,
}


@use_figure_style
def plot_topics_by_label(fit: Fit, topics: np.ndarray, title: str) -> Figure:
    """Plot one panel per label, with a bar for its tokens in each of `topics`."""
    codes, labels = pd.factorize(np.asarray(fit.corpus.labels))
    counts = sum_by_group(codes, fit.topic_set.count_document_topics()).toarray()

    figure = create_figure(title, max(7, 2.6 + 0.95 * len(labels)), 1.6 + 0.24 * len(topics))
    panels = figure.subplots(1, len(labels), sharex=True, sharey=True, squeeze=False)[0]
    rows = np.arange(len(topics))
    for axes, label, tokens in zip(panels, labels, counts[:, topics], strict=True):
        axes.barh(rows[::2], 1, height=1, color=LIGHT_GRAY, transform=axes.get_yaxis_transform())
        axes.barh(rows, tokens, height=0.7, color=BLUE)
        axes.set_title(textwrap.fill(label, 11), fontsize=9)
        axes.tick_params(axis="y", length=0)
        axes.locator_params(axis="x", nbins=2, integer=True)
    names = [f"{', '.join(fit.top_words(topic, 3))} ({topic})" for topic in topics]
    panels[0].set_yticks(rows, names)
    panels[0].set(ylim=(len(topics) - 0.5, -0.5), xlim=(0, counts[:, topics].max() * 1.15))
    figure.supxlabel("Tokens in the topic", fontsize=9)
    return figure


@use_figure_style
def plot_clusters_by_label(fit: Fit, title: str) -> Figure:
    """Plot every pair of documents: its outcome in the consensus, and its co-clustering probability."""
    codes, labels = pd.factorize(np.asarray(fit.corpus.labels))
    order = np.argsort(codes, kind="stable")
    truth, clusters = codes[order], fit.consensus.labels[order]
    outcomes = (truth[:, None] == truth) + 2 * (clusters[:, None] == clusters)

    figure = create_figure(title, 11, 5.9)
    left, right = figure.subplots(1, 2, sharey=True)
    diagonal = np.eye(len(order), dtype=bool)
    colormap = ListedColormap(list(_OUTCOME_COLORS.values())).with_extremes(bad=LIGHT_GRAY)
    left.imshow(np.ma.array(outcomes, mask=diagonal), cmap=colormap, vmin=0, vmax=3, interpolation="nearest")
    outcome = (
        pluralize(clusters.max() + 1, "cluster") if fit.has_cluster_structure else "no evidence of groups"
    )
    left.set_title(f"The consensus partition: {outcome}")
    handles = [Patch(facecolor=color, edgecolor=GRAY, label=name) for name, color in _OUTCOME_COLORS.items()]
    figure.legend(handles=handles[::-1], loc="outside lower left", ncols=len(handles))

    grayscale = LinearSegmentedColormap.from_list("", ["white", DARK_GRAY]).with_extremes(bad=LIGHT_GRAY)
    probabilities = np.ma.array(fit.co_clustering(order, order), mask=diagonal)
    image = right.imshow(probabilities, cmap=grayscale, vmin=0, vmax=1, interpolation="nearest")
    right.set_title("Share of all chains' draws that join the pair")
    figure.colorbar(image, cax=right.inset_axes((1.03, 0, 0.03, 1)))
    for axes in (left, right):
        _draw_label_blocks(axes, list(labels), np.bincount(codes))
    return figure


def _draw_label_blocks(axes: Axes, labels: list[str], sizes: np.ndarray) -> None:
    ends = np.cumsum(sizes) - 0.5
    axes.set_xticks(ends - sizes / 2, labels, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(ends - sizes / 2, labels)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(True)
    for end in ends[:-1]:
        axes.axhline(end, color=GRAY, linewidth=0.4)
        axes.axvline(end, color=GRAY, linewidth=0.4)
