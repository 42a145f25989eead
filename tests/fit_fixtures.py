"""Fixtures for tests that use a small finished fit."""

import numpy as np
import pytest
from click.testing import CliRunner

import topicchains as tc
from topicchains.cli import main

THEMES = {"fruit": "apples pears plums figs", "pets": "dogs cats mice hamsters", "sea": "ships sails waves"}


def get_theme(fit, topic):
    return next(theme for theme, words in THEMES.items() if fit.top_words(topic)[0] in words.split())


def get_themes_by_name(fit):
    return {name: get_theme(fit, topic) for topic, name in fit.topic_names.items()}


@pytest.fixture(scope="session")
def labels():
    return ["fruit"] * 16 + ["pets"] * 12 + ["sea"] * 8


@pytest.fixture(scope="session")
def texts(labels):
    rng = np.random.default_rng(0)
    return [" ".join(["The", *rng.choice(THEMES[label].split(), 20)]) for label in labels]


@pytest.fixture(scope="session")
def make_small_fit(texts):
    def make_small_fit(model=None, corpus=None, **options):
        model = model or tc.LDA(topics=3, alpha=0.1, smoothing=0.05)
        options = {"chains": 2, "sweeps": 60, "cores": 1, "progress": False} | options
        return tc.fit(corpus or tc.Corpus.read(texts, stem=True), model, **options)

    return make_small_fit


@pytest.fixture(scope="session")
def original(make_small_fit):
    return make_small_fit()


@pytest.fixture
def fit(original, tmp_path, monkeypatch):
    """Saved as fit.h5 in an empty working directory. Topics 0, 1 and 2 are fruit, pets and the sea."""
    monkeypatch.chdir(tmp_path)
    original.save("fit.h5")
    return tc.load("fit.h5")


@pytest.fixture
def cli():
    def cli(*arguments, fails=None):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        if fails:
            assert result.exit_code and fails in result.stderr and result.stderr.count("\n") == 1, (
                result.output
            )
        else:
            assert result.exit_code == 0, result.output
        return result.stdout

    return cli
