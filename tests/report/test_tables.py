import csv

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from topicchains.report.figures import create_figure, use_figure_style
from topicchains.report.markdown import MarkdownPage
from topicchains.report.tables import P_VALUE, Column, Table, compute_mean_and_sd, write_csv
from topicchains.store.manifest import stage_outputs

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "  =1", "\t1", "\r=1"]
PLAIN = ["a=b", "007", "-12", "-1.5", "'tis", 'a "b", c', "two\nlines", "a\r=b", "語"]


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_csv_escapes_only_formulas(tmp_path, dtype):
    frame = pd.DataFrame({"=head": pd.Series(FORMULAS + PLAIN, dtype=dtype), "number": -0.5})
    write_csv(frame, tmp_path / "new" / "table.csv")
    header, *rows = read_csv(tmp_path / "new" / "table.csv")
    assert header == ["'=head", "number"]
    assert rows == [[text, "-0.5"] for text in [f"'{formula}" for formula in FORMULAS] + PLAIN]
    assert list(frame["=head"]) == FORMULAS + PLAIN


def test_markdown_renders_user_text_literally():
    texts = ["a|b", "*x* _y_", "<b>x</b>", "[a](b)", "`c`", "&amp;", "back\\", "\\|", "~~d~~", "two\nlines"]
    source = Table("t", "<i>", pd.DataFrame({"text": texts, "n": 1})).to_markdown()
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(source)
    title, *cells = [token.children for token in tokens if token.type == "inline"]
    assert "".join(part.content for part in title) == "<i>"
    assert {part.type for cell in cells for part in cell} == {"text"}
    assert [cell[0].content for cell in cells[2::2]] == [text.replace("\n", " ") for text in texts]


def test_sd_is_formatted_with_mean_unless_undefined():
    rows = [
        compute_mean_and_sd(pd.DataFrame({"ari": values})) for values in ([0.1, 0.2, 0.3], [-1e-9], [np.nan])
    ]
    shown = Table("t", "", pd.DataFrame(rows)).format_cells()
    assert shown.rows == [("ARI",), ("0.200 ± 0.100",), ("0.000",), ("\N{EN DASH}",)]


def test_numbers_are_formatted_without_exponents():
    frame = pd.DataFrame({"x": [-471256.4, 0.011032], "x_sd": [492.2, 0.00271], "p": [1e-6, 0.0234]})
    shown = Table(
        "t", "", frame, columns={"x": Column("x", ",.3g"), "p": Column("p", P_VALUE)}
    ).format_cells()
    assert shown.rows == [("x", "p"), ("-471,256 ± 492", "< 0.001"), ("0.0110 ± 0.0027", "0.023")]


def test_page_removes_only_its_own_stale_files(tmp_path):
    def write_page(*names):
        with stage_outputs(tmp_path, "summary", remove_stale=True) as staging:
            page = MarkdownPage(staging("page.md"), "[mine](tables/mine.csv)")
            for name in names:
                page.add_table(Table(name, name, pd.DataFrame({"n": [1]})))
            page.write()

    write_page("old", "kept")
    (tmp_path / "tables" / "mine.csv").write_text("a user's file")
    write_page("kept")
    assert {path.name for path in (tmp_path / "tables").iterdir()} == {"kept.csv", "kept.md", "mine.csv"}


def test_dollar_signs_in_a_figure_are_not_mathematics(tmp_path):
    page = MarkdownPage(tmp_path / "page.md", "Prices")
    page.add_figure("prices", use_figure_style(create_figure)(r"$\nonsense{$", 2, 1))
    assert (tmp_path / "figures/prices.png").read_bytes().startswith(b"\x89PNG")
