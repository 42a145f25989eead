"""A Markdown page whose tables and figures are also written as separate files."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from topicchains.formatting import Summary, escape_markdown
from topicchains.report.figures import FIGURE_SUFFIXES, save_figure, save_figure_files
from topicchains.report.stand_in import STAND_IN
from topicchains.report.tables import Table, write_csv, write_text


class MarkdownPage:
    """A page under construction. All text is escaped, so that it renders literally.

    Parameters
    ----------
    path : Path
        The page's file, in a staging directory of `stage_outputs`, which handles edits and stale files.
        Tables and figures go to `tables/` and `figures/` beside it.
    title : str
    is_stand_in : bool
        Whether to mark the page as stand-in data. Each table and figure is marked too, since it may be
        copied without the page.
    """

    def __init__(self, path: Path, title: str, is_stand_in: bool = False) -> None:
        self.path, self.is_stand_in = path, is_stand_in
        self._title_suffix = f" ({STAND_IN})" if is_stand_in else ""
        self._blocks = [f"# {escape_markdown(title + self._title_suffix)}"]

    def add_heading(self, text: str, level: int = 2) -> None:
        self._blocks.append(f"{'#' * level} {escape_markdown(text)}")

    def add_paragraph(self, *sentences: str) -> None:
        self._blocks.append(escape_markdown(" ".join(sentences)))

    def add_bullets(self, items: list[str]) -> None:
        self._blocks.append("\n".join(f"- {escape_markdown(item)}" for item in items))

    def add_summary(self, summary: Summary) -> None:
        self._blocks += [escape_markdown(p) if isinstance(p, str) else p.to_markdown() for p in summary.parts]

    def add_table(self, table: Table, inline: bool = True) -> None:
        """Write the table's CSV and Markdown files and link to them; if `inline`, also display the table."""
        table, stem = replace(table, title=table.title + self._title_suffix), f"tables/{table.name}"
        markdown, directory = table.to_markdown(), self.path.parent
        write_csv(
            table.frame.assign(data=STAND_IN) if self.is_stand_in else table.frame, directory / f"{stem}.csv"
        )
        write_text(markdown + "\n", directory / f"{stem}.md")
        links = f"[CSV]({stem}.csv), [Markdown]({stem}.md)"
        self._blocks.append(
            f"{markdown}\n\n{links}" if inline else f"{escape_markdown(table.title)}: {links}"
        )

    def add_figure(
        self, name: str, figure: Figure, caption: str = "", frame: pd.DataFrame | None = None
    ) -> None:
        """Write `figures/NAME.png` and display it; with the `frame` that it plots, also PDF, SVG and CSV."""
        title = figure.get_suptitle() + self._title_suffix
        figure.texts[0].set_text(title)
        self._blocks += [f"![{escape_markdown(title)}](figures/{name}.png)", escape_markdown(caption)]
        stem = f"figures/{name}"
        if frame is None:
            save_figure(figure, self.path.parent / f"{stem}.png")
            return
        frame = frame.assign(data=STAND_IN) if self.is_stand_in else frame
        save_figure_files(figure, frame, lambda suffix: self.path.parent / f"{stem}{suffix}")
        links = (f"[{suffix[1:].upper()}]({stem}{suffix})" for suffix in (*FIGURE_SUFFIXES, ".csv"))
        self._blocks.append(", ".join(links))

    def write(self) -> list[Path]:
        """Write the page, and return its path in a list, as a study's result does."""
        write_text("\n\n".join(filter(None, self._blocks)) + "\n", self.path)
        return [self.path]
