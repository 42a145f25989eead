"""Trace plots of a fit's label-free quantities."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from topicchains.api.fit import Fit
from topicchains.formatting import format_quantity_name
from topicchains.report.figures import LIGHT_GRAY, STYLE, create_figure, use_figure_style
from topicchains.report.metrics import select_varying_quantities


@use_figure_style
def trace_figure(fit: Fit, names: Sequence[str] | None = None, title: str | None = None) -> Figure:
    """Plot one row per quantity and one line per chain: the whole run, and the draws after warmup.

    Parameters
    ----------
    fit : Fit
    names : sequence of str, optional
        Keys of `fit.trace`. By default, every quantity that is not constant.
    title : str, optional

    Returns
    -------
    matplotlib.figure.Figure
    """
    names = select_varying_quantities(fit) if names is None else names
    height = 0.9 + 1.5 * max(len(names), 1.8)
    figure = create_figure(title or f"Traces: {fit.model.display_name}", 9, height)
    grid = figure.subplots(len(names), 2, sharex="col", squeeze=False)
    marker = "." if len(fit.draw_sweeps) < 20 else ""
    for name, (full_run, after_warmup) in zip(names, grid, strict=True):
        full_run.plot(fit.full_draw_sweeps, fit.full_trace[name].T, marker=marker, alpha=0.8)
        full_run.axvspan(0, fit.warmup, color=LIGHT_GRAY, zorder=0)
        full_run.set_title(format_quantity_name(name).capitalize())
        after_warmup.plot(fit.draw_sweeps, fit.trace[name].T, marker=marker, alpha=0.8)
        quantity = fit.diagnostics.quantities[name]
        statistics = f": R-hat {quantity.rhat:,.2f}, ESS {quantity.ess:,.0f}" if quantity.rhat > 0 else ""
        after_warmup.set_title(f"After warmup{statistics}")
        is_count = name.startswith("n_")
        for axes in (full_run, after_warmup):
            axes.margins(x=0.01)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_locator(
                MaxNLocator(5, integer=is_count, steps=[1, 2, 5, 10], min_n_ticks=1 if is_count else 2)
            )
            axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    for axes in grid[-1]:
        axes.set_xlabel("Sweep")
    handles: list[Line2D | Patch] = [Patch(color=LIGHT_GRAY, label="Warmup")]
    if fit.n_chains <= len(STYLE["axes.prop_cycle"]):
        handles += [
            Line2D([], [], color=f"C{chain}", label=f"Chain {chain}") for chain in range(fit.n_chains)
        ]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), columnspacing=1)
    return figure
