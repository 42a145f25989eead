"""The command, its files, and the study result."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from effects.simulation import fit_quickly, relabel_fit

import topicchains as tc
from topicchains.report.effect_figures import iter_effect_figures
from topicchains.report.studies import effects as study_result


@pytest.fixture(scope="module")
def path(speeches, tmp_path_factory):
    path = tmp_path_factory.mktemp("effects") / "fit.h5"
    fit = fit_quickly(speeches.corpus, tc.LDA(topics=7), sweeps=60)
    fit.name_topics({0: "=$x$ <b>"})
    fit.save(path)
    return path


def test_command_writes_tables_and_figures(cli, path, tmp_path):
    arguments = ["effects", str(path), "--cluster-by", "speaker", "--out", str(tmp_path), "--formula"]
    output = " ".join(cli(*arguments, "party + bs(year, df=4)").split())
    for expected in (
        "clustered by speaker (15 clusters)",
        "party: Whig minus Tory",
        "that bs(year, df=4) has",
    ):
        assert expected in output
    effects = tc.estimate_effects(tc.load(path), "party + bs(year, df=4)", "speaker")
    frames = {"effects": effects.table, "tests": effects.tests, "all_trends_year": effects.predict("year")}
    for name, frame in frames.items():
        written, numbers = pd.read_csv(tmp_path / f"{name}.csv"), frame.select_dtypes("number")
        pd.testing.assert_frame_equal(written[numbers.columns], numbers)
        assert written["name"][0] == "'=$x$ <b>"
    for name in ("contrast_party", "change_year", "trend_year", "all_trends_year"):
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        labels = set(pd.read_csv(tmp_path / f"{name}.csv")["label"])
        assert labels <= set(ElementTree.parse(tmp_path / f"{name}.svg").getroot().itertext())

    (tmp_path / "effects.csv").write_text("edited")
    cli(*arguments, "party", fails="has been edited")
    cli(*arguments, "party + nothing", fails="no column 'nothing'")
    assert (tmp_path / "effects.csv").read_text() == "edited"
    cli(*arguments, "party", "--force")
    assert not list(tmp_path.glob("*year*"))


def test_files_are_reproducible(speeches, tmp_path):
    for name in "ab":
        tc.write_effects(tc.estimate_effects(speeches, "party"), tmp_path / name)
    for file in (tmp_path / "a").glob("[!.]*"):
        assert file.read_bytes() == (tmp_path / "b" / file.name).read_bytes()


def test_figures_plot_their_tables(speeches):
    effects = tc.estimate_effects(speeches, "party * date + region")
    figures = {each.name: each for each in iter_effect_figures(effects)}
    _, figure, frame, _ = figures["contrast_region"]
    for axes, (_, rows) in zip(figure.axes, frame.groupby("value"), strict=True):
        points, labels = axes.collections[1].get_offsets(), figure.axes[0].get_yticklabels()
        assert points[:, 0].tolist() == pytest.approx(100 * rows["estimate"])
        assert [labels[int(position)].get_text() for position in points[:, 1]] == rows["label"].tolist()
    _, figure, frame, _ = figures["trend_date"]
    rising = effects.contrast("date").nlargest(1, "estimate")["topic"].item()
    rows = frame.query("topic == @rising and group == 'Whig'")
    assert figure.axes[0].get_title("left") == effects.topic_labels[rising]
    assert figure.axes[0].lines[1].get_ydata() == pytest.approx(100 * rows["estimate"].to_numpy())
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == ["Tory", "Whig"]


def test_column_names_give_distinct_plain_file_names(speeches):
    columns = {name: np.arange(120) % count for name, count in {"../A": 2, "a": 3, "年": 5}.items()}
    effects = tc.estimate_effects(relabel_fit(speeches, columns), "C(`../A`) + C(a) + C(年)")
    names = [each.name for each in iter_effect_figures(effects)]
    assert names == ["contrast_a", "contrast_a__2", "contrast_column"]


def test_study_result_links_every_file(path, tmp_path):
    [page] = study_result.write({"main": [path], "again": [path]}, tmp_path, "party", "speaker")
    text = page.read_text()
    files = {file.relative_to(tmp_path).as_posix() for file in tmp_path.glob("*/*")}
    assert set(re.findall(r"\]\(((?:tables|figures)/[^)]+)\)", text)) == files
    assert "figures/effects_1_contrast_party.pdf" in files
    assert text.count("party: Whig minus Tory, in percentage points") == 1
