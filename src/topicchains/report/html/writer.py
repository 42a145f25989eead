"""`tc.write_report`: one HTML file with inline style and script, under a policy that bars the network."""

import base64
import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from topicchains import __version__
from topicchains.api.diagnostics import make_diagnostics_table
from topicchains.api.fit import Fit
from topicchains.errors import InputError
from topicchains.formatting import format_number, pluralize
from topicchains.report.html.clusters import MAX_CLUSTERS, describe_cluster_evidence
from topicchains.report.html.contents import FitContents
from topicchains.report.html.effects import estimate_report_effects
from topicchains.report.html.methods import describe_methods
from topicchains.report.html.multi_fit import select_fits_for_report
from topicchains.report.inputs import FitCollection, apply_text_options, label_fits, load_fit
from topicchains.report.stand_in import STAND_IN
from topicchains.report.tables import write_text
from topicchains.store.manifest import stage_outputs

_SCRIPT_NAMES = (
    "dom",
    "state",
    "charts",
    "figures",
    "search",
    "shares",
    "overview",
    "list",
    "topic",
    "documents",
    "document",
    "effects",
    "views",
    "main",
)


def write_report(
    fits: FitCollection,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    formula: str | None = None,
    cluster_by: str | None = None,
    text: bool = True,
    keep_columns: Iterable[str] = (),
    notices: Sequence[str] = (),
    force: bool = False,
) -> Path:
    """Write one HTML file that works offline, on one fit or on several with their comparison.

    Parameters
    ----------
    fits : Fit, path, iterable of these, or mapping from labels to these
    path : str or path-like
        The HTML file.
    title : str, optional
    formula, cluster_by : str, optional
        Show the effects of these metadata columns on the topics, as `estimate_effects` computes them.
    text : bool, default True
        If false, leave out the texts and all other free text: author names, and metadata columns, labels
        and ids that are not all short numbers or dates. Always so for a fit made with `texts=False`.
    keep_columns : iterable of str
        Columns to keep when free text is left out; also "id", "label" and "authors".
    notices : sequence of str
        Sentences to display above every view.
    force : bool, default False
        Whether to replace a file that was edited, or that is not a report.

    Returns
    -------
    Path
        The written file.
    """
    path = Path(path).expanduser()
    sources = label_fits(fits, lambda _, fit: fit.stem if isinstance(fit, Path) else "fit")
    inputs = [source if isinstance(source, Path) else source.path for source in sources.values()]
    with stage_outputs(path.parent, "report", inputs=inputs, force=force) as stage:
        target = stage(path.name)
        write_text(render_report(sources, title, text, keep_columns, notices, formula, cluster_by), target)
    return path


def render_report(
    fits: Mapping[str, Fit | Path],
    title: str | None,
    text: bool,
    keep_columns: Iterable[str],
    notices: Sequence[str],
    formula: str | None = None,
    cluster_by: str | None = None,
) -> str:
    """Return the HTML of the report on the labelled `fits`. See `write_report`."""
    comparison = select_fits_for_report(fits) if len(fits) > 1 else None
    labels = comparison.shown_labels if comparison else list(fits)
    shown = apply_text_options([load_fit(fits[label]) for label in labels], text, keep_columns)
    effects = estimate_report_effects(shown, formula, cluster_by)
    contents = [
        FitContents(fit, label, text, len(labels), result)
        for fit, label, result in zip(shown, labels, effects, strict=True)
    ]
    title = str(title or (f"Topics: {labels[0]}" if len(labels) == 1 and labels != ["fit"] else "Topics"))
    style, script = _read_asset("style.css"), "\n".join(_read_asset(f"{name}.js") for name in _SCRIPT_NAMES)
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    helpers = (
        pluralize,
        format_number,
        make_diagnostics_table,
        describe_methods,
        describe_cluster_evidence,
        _hash_inline_source,
    )
    environment.globals |= {function.__name__: function for function in helpers}
    environment.tests["error"] = lambda value: isinstance(value, InputError)
    return environment.from_string(_read_asset("page.html")).render(
        title=f"{title} ({STAND_IN})" if any(fit.corpus.recipe.get("stand_in") for fit in shown) else title,
        fits=contents,
        comparison=comparison,
        notices=notices,
        version=__version__,
        style=style,
        script=script,
        max_clusters=MAX_CLUSTERS,
    )


def _read_asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _hash_inline_source(source: str) -> str:
    """Return the content security policy's hash of an inline style or script."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
