"""The shared figure style. Decorate a plotting function with `use_figure_style`, and call `create_figure`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from topicchains.report.tables import write_csv
from topicchains.store.atomic import write_atomically

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLORS = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"]
BLUE = COLORS[0]
DARK_GRAY, GRAY, LIGHT_GRAY = "#222222", "#888888", "#EEEEEE"
FIGURE_SUFFIXES = (".png", ".pdf", ".svg")
PRINT_DPI = 300
_NO_TIMESTAMP = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}

STYLE: dict[Any, Any] = {
    "axes.edgecolor": GRAY,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=[*COLORS, DARK_GRAY, GRAY]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "figure.titlesize": 11,
    "figure.titleweight": "bold",
    "font.size": 9,
    "legend.frameon": False,
    "lines.linewidth": 1,
    "pdf.fonttype": 42,  # TrueType: many journals refuse Type 3 fonts
    "savefig.dpi": 130,
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "topicchains",  # element ids are otherwise random
    "text.color": DARK_GRAY,
    "text.parse_math": False,  # a "$" in user text is a dollar sign
    "text.usetex": False,
}
# As a decorator, a context manager is entered anew for each call. The user's settings are restored after it.
use_figure_style = rc_context(STYLE)


def create_figure(title: str, width: float, height: float) -> Figure:
    """Return a figure of `width` by `height` inches. It needs no display and is not registered in pyplot."""
    figure = Figure((width, height), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left")
    return figure


@use_figure_style
def save_figure(figure: Figure, path: Path, dpi: int | None = None) -> None:
    """Write `figure` in the format that the suffix of `path` names."""
    with write_atomically(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:], dpi=dpi, metadata=_NO_TIMESTAMP.get(path.suffix))


def save_figure_files(figure: Figure, frame: pd.DataFrame, get_path: Callable[[str], Path]) -> None:
    """Write `figure` for print in each of `FIGURE_SUFFIXES`, and `frame` as ".csv", to `get_path(suffix)`."""
    for suffix in FIGURE_SUFFIXES:
        save_figure(figure, get_path(suffix), PRINT_DPI)
        figure.set_layout_engine("none")  # the other formats reuse the layout, which is most of the time
    write_csv(frame, get_path(".csv"))
