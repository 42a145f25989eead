import os
import random
import shutil

import pandas as pd
import pytest
from report.html.page_actions import wait_until_rendered

import topicchains as tc

THEMES = {
    "sea": ["ship", "sail", "harbour", "wave", "anchor", "storm"],
    "court": ["king", "crown", "throne", "duke", "sword", "castle"],
}


@pytest.fixture(scope="package")
def letters():
    """Letters about the sea until 1850 and about the court after it."""
    rng, rows = random.Random(0), []
    for number in range(40):
        theme = "sea" if number < 20 else "court"
        text = " ".join(f"{' and the '.join(rng.choices(THEMES[theme], k=5))}." for _ in range(8))
        rows.append(
            {
                "id": f"letter-{number}",
                "text": f"{text} Yours with all possible esteem.",
                "title": f"Concerning the affair of number {number}",
                "year": 1840 + number // 2,
                "genre": "log" if theme == "sea" else "petition",
                "authors": "Sailor; Clerk" if theme == "sea" else "Herald",
            }
        )
    return pd.DataFrame(rows)


@pytest.fixture(scope="package")
def make_fit():
    def fit(source, model=None, read=None, **options):
        model = model or tc.LDA(topics=2, alpha=0.1, smoothing=0.01)
        options = {"chains": 2, "sweeps": 60, "thin": 2, "cores": 1, "progress": False} | options
        return tc.fit(tc.Corpus.read(source, **read or {}), model, **options)

    return fit


@pytest.fixture(scope="package")
def fit(make_fit, letters):
    return make_fit(letters)


@pytest.fixture(scope="package")
def report(fit, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "my report.html"
    return tc.write_report(fit, path, title="Letters")


@pytest.fixture(scope="package")
def mixed_fit(make_fit, letters):
    """Each letter also quotes a varying part of one on the other theme, so regressions have residuals."""
    quotes = [
        letters["text"].iloc[number - 20][: 23 * (number % 7)].rpartition(" ")[0] for number in range(40)
    ]
    return make_fit(letters.assign(text=letters["text"] + " " + quotes))


@pytest.fixture(scope="package")
def effects_report(mixed_fit, tmp_path_factory):
    return tc.write_report(mixed_fit, tmp_path_factory.mktemp("report") / "a.html", formula="genre + year")


@pytest.fixture(scope="package")
def browser():
    from playwright.sync_api import sync_playwright

    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found)
        yield browser
        browser.close()


@pytest.fixture
def open_report(browser):
    """Opens a file. The test fails if the page logs, throws, shows a dialog or asks for anything else."""
    context, errors = browser.new_context(offline=True), []
    context.set_default_timeout(10_000)

    def open_page(path, fragment="", width=1280):
        page, address = context.new_page(), path.as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: errors.append(fault))
        page.on("request", lambda request: request.url.startswith(address) or errors.append(request.url))
        page.goto(address + fragment)
        wait_until_rendered(page)
        return page

    yield open_page
    context.close()
    assert not errors
