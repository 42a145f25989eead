"""The report in a real browser."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect
from report.html.page_actions import (
    download_file,
    find_topic,
    get_listed_topics,
    get_shares,
    has_overflow,
    open_tab,
    wait_until_rendered,
)

import topicchains as tc
from topicchains.api.similarity import find_similar_documents
from topicchains.report.html import documents


def test_topic_link_shows_words_excerpts_authors_and_shares(fit, report, open_report):
    sea = find_topic(fit, "ship")
    page = open_report(report, f"#topic={sea}")
    expect(page.locator("#topic h2")).to_contain_text(f"Topic {sea}")
    assert list(get_shares(page, ".words"))[:6] == fit.top_words(sea, 6)
    page.get_by_role("button", name="Distinctive", exact=True).click()
    assert get_shares(page, ".words")["ship"] == "100%"

    assert "ship" in page.locator("blockquote mark").all_text_contents()
    assert "king" not in page.locator("#topic").text_content().split()
    assert list(get_shares(page, ".authors").items())[:2] == [("Sailor", "50.0%"), ("Clerk", "50.0%")]

    expect(page.get_by_role("group", name="share by year")).to_be_visible()
    assert list(get_shares(page, ".shares")) == [str(year) for year in range(1840, 1860)]
    page.locator("#column").select_option("genre")
    assert next(iter(get_shares(page, ".shares"))) == "log"


def test_overview_leads_with_reproducibility_and_shows_every_topic(mixed_fit, effects_report, open_report):
    fit, page = mixed_fit, open_report(effects_report)
    lead, convergence = page.locator("[data-view=overview] > p").all_inner_texts()[:2]
    assert lead.startswith("100% of the text is in reproducible topics.") and lead.count("Next:") == 1
    assert "topicchains report" not in lead
    assert str(fit.convergence_verdict) in convergence
    tiles = page.locator(".tile").all()
    for tile, row in zip(tiles, fit.topics().itertuples(), strict=True):
        expect(tile.locator(".share")).to_have_text(
            f"{row.share:.1%} ({100 * row.share_low:.1f}\N{EN DASH}{row.share_high:.1%})"
        )
        assert float(tile.locator(".dots").inner_text()[2:]) == pytest.approx(
            row.reproducibility - 0.005, abs=0.0051
        )
    tiles[1].click()
    expect(page.locator("#topic h2")).to_contain_text("Topic 1")
    open_tab(page, "Chains")
    expect(page.get_by_role("group", name="log joint by sweep")).to_be_visible()


def test_topic_shows_its_subtopics_merges_and_background(make_fit, letters, open_report, tmp_path):
    coarse = tc.pool_fits(make_fit(letters), n_topics=1)
    page = open_report(tc.write_report(coarse, tmp_path / "coarse.html"), "#topic=0")
    expected = coarse.subtopics(0)
    assert len(expected) == 2
    assert get_shares(page, ".subtopics") == {
        row.words: f"{row.share_of_topic:.1%}" for row in expected.itertuples()
    }

    fine = tc.pool_fits(make_fit(letters, tc.LDA(topics=1), sweeps=8), n_topics=2)
    vars(fine.consensus_topics)["is_background"] = np.array([True, False])
    page = open_report(tc.write_report(fine, tmp_path / "fine.html"), "#topic=0")
    assert fine.topics()["merged_with"][0] == "1 in 2 of 2 chains"
    expect(page.locator(".summary")).to_contain_text(
        re.compile(r"background.*merge it with 1 .*\(2 of 2 chains\)")
    )
    page.locator(".summary a").click()
    expect(page.locator(".summary")).not_to_contain_text("background")


def test_shares_of_groups_equal_the_export(mixed_fit, effects_report, open_report, tmp_path):
    tc.export(mixed_fit, tmp_path, plots=False)
    exported = pd.read_csv(tmp_path / "group_topics.csv", dtype={"value": str})
    for column in ("year", "genre"):
        page = open_report(effects_report, f"#topic=0&by={column}")
        expected = exported[(exported["column"] == column) & (exported["topic"] == 0)].set_index("value")[
            "share"
        ]
        shown = {name: float(text.strip("<%")) / 100 for name, text in get_shares(page, ".shares").items()}
        downloaded = pd.read_csv(download_file(page, "CSV", "share by"), dtype={"value": str}).set_index(
            "value"
        )
        assert len(expected)
        for value, share in expected.items():
            assert shown.get(value, 0) == pytest.approx(share, abs=0.00051)
            assert downloaded["share"].get(value, 0) == pytest.approx(share, abs=1e-4)


def test_figures_download_as_svg_png_and_csv(mixed_fit, effects_report, open_report):
    fit, page = mixed_fit, open_report(effects_report)
    drawing = ElementTree.parse(download_file(page, "SVG", "Each topic's share")).getroot()
    bars = [float(node.get("width")) for node in drawing.iter() if node.get("class") == "column"]
    assert np.divide(bars, sum(bars)) == pytest.approx(fit.topic_set.shares)
    pixels = imread(download_file(page, "PNG", "Share of the text by year"), format="png")
    assert pixels.shape[1] == 3300 and 0.5 < pixels[..., :3].mean() < 0.99
    columns = ["share", "share_low", "share_high", "reproducibility"]
    table = pd.read_csv(download_file(page, "CSV", "Each topic's share"))
    np.testing.assert_allclose(table[columns], tc.tidy(fit)["topics"][columns], rtol=1e-5)


def test_effects_equal_those_of_the_api(mixed_fit, effects_report, open_report):
    effects, page = (
        tc.estimate_effects(mixed_fit, "genre + year"),
        open_report(effects_report, "#view=effects"),
    )
    columns = ["estimate", "low", "high", "q_value"]
    for index, name in enumerate(["genre", "year"]):
        table = pd.read_csv(download_file(page, "CSV", f"{name}: ")).sort_values("topic")
        expected = effects.contrast(name).sort_values("topic")
        np.testing.assert_allclose(table[columns], expected[columns], rtol=1e-5)
        expect(page.locator("#effects .card").nth(index).locator(".point")).to_have_count(
            int((expected["q_value"] < 0.05).sum())
        )
    page.locator(".trends .tile[href='#topic=1']").click()
    table = pd.read_csv(download_file(page, "CSV", "mean proportion by year"))
    expected = effects.predict("year").query("topic == 1")
    np.testing.assert_allclose(table[columns[:3]], expected[columns[:3]], rtol=1e-5)
    open_tab(page, "Methods")
    expect(page.locator(".methods")).to_contain_text(effects.methods)


def test_every_document_is_found_by_id_title_or_metadata(report, open_report):
    page = open_report(report, "#view=documents")
    for query, (first, count) in {
        "letter-3": (3, 11),
        "“Concerning the affair of number 2”": (2, 15),
        "herald 1855": (30, 2),
    }.items():
        page.locator("#document-search").fill(query)
        expect(page.locator("#documents .entry")).to_have_count(count)
        expect(page.locator("#documents .entry").first).to_have_attribute("href", f"#document=letter-{first}")
    page.keyboard.press("Enter")
    expect(page.locator("#document h2")).to_have_text("Concerning the affair of number 30")
    page.go_back()
    expect(page.locator("#document-search")).to_have_value("herald 1855")
    expect(open_report(report, "#document=absent").locator("#document")).to_contain_text(
        "No document has the id"
    )


def test_document_page_agrees_with_the_export(make_fit, letters, open_report, tmp_path):
    texts = [
        f"😀 {a[: 9 * n]} {b}"
        for n, (a, b) in enumerate(zip(letters["text"][:20], letters["text"][20:], strict=True))
    ]
    fit = make_fit(pd.DataFrame({"text": [*texts, *letters["text"][:10], "and the"]}))
    page = open_report(tc.write_report(fit, tmp_path / "mixed.html"), "#search=Document+1")
    page.locator("#search").press("Enter")
    expect(page.locator("#document h2")).to_have_text("Document 1")
    page.goto(f"{page.url}2")
    expect(page.locator("#document h2")).to_have_text("Document 12")
    exported = tc.tidy(fit, min_share=0)["document_topics"].query("document == '12'")
    assert [(label[0], text) for label, text in get_shares(page, ".proportions").items()] == [
        (str(row.topic), f"{row.share:.1%}") for row in exported.itertuples()
    ]
    similar = find_similar_documents(fit.topic_set, fit.corpus, "12", 30)
    scores = {f"Document {row.document}": row.similarity for row in similar.itertuples()}
    shown = get_shares(page, ".similar")
    assert [scores[name] for name in shown] == pytest.approx(similar["similarity"][:8].tolist(), abs=1e-4)
    assert [float(text) for text in shown.values()] == pytest.approx(
        [scores[name] for name in shown], abs=0.0051
    )

    assert page.locator(".text").text_content() == texts[11]
    sea = find_topic(fit, "ship")
    page.locator("#highlight").select_option(str(sea))
    page.reload()
    tokens = np.arange(*fit.corpus.offsets[11:13])
    words = fit.corpus.words[tokens[fit.topic_set.label_token_indices(tokens) == sea]]
    assert 0 < len(words) < len(tokens)
    expect(page.locator(".text mark")).to_have_text(
        [re.compile(f"^{fit.vocabulary[w]}$", re.IGNORECASE) for w in words]
    )
    page.goto(page.url.split("#")[0] + "#document=31")
    expect(page.locator("#document")).to_contain_text("has no topics")


def test_page_states_what_its_size_limits_omit(fit, open_report, tmp_path, monkeypatch):
    for name, value in {"MAX_TEXT_BYTES": 4000, "MAX_PROPORTIONS": 40, "TEXT_BLOCK_CHARACTERS": 300}.items():
        monkeypatch.setattr(documents, name, value)
    page = open_report(tc.write_report(fit, tmp_path / "cut.html"), "#document=letter-38")
    expect(page.locator("#document .notice")).to_contain_text("first 100 bytes")
    assert page.locator(".text").text_content() == fit.corpus.texts[38][:100].rpartition(" ")[0]
    expect(page.locator(".similar")).to_contain_text("lower bounds")
    assert list(get_shares(page, ".proportions").values()) == [f"{fit.doc_topic[38].max():.1%}"]


def test_search_ranks_whole_words_first_and_ignores_punctuation(make_fit, open_report, tmp_path):
    texts = ["romeo juliet balcony o'erperch " * 20, "rome " + "senate legion sword " * 20] * 6
    fit = make_fit(pd.DataFrame({"text": texts, "genre": ["Romance", "History"] * 6}))
    love, war = find_topic(fit, "romeo"), find_topic(fit, "sword")
    page = open_report(tc.write_report(fit, tmp_path / "plays.html"), "#view=topics")
    for query, expected in {
        "Rome": [war, love],
        '"sword"': [war],
        "o\N{RIGHT SINGLE QUOTATION MARK}erperch": [love],
        "history": [war],
        "LÉGI": [war],
        "juliet sword": [],
        "(": [],
    }.items():
        page.locator("#search").fill(query)
        assert get_listed_topics(page) == expected, query


def test_reload_and_back_restore_the_view(report, open_report):
    page = open_report(report, "#view=topics")
    page.locator("#search").press_sequentially("herald")
    page.locator("#search").press("Enter")
    page.locator("#column").select_option("genre")
    page.get_by_role("button", name="Distinctive", exact=True).click()
    expect(page.get_by_role("button", name="Distinctive", exact=True)).to_be_focused()

    def check_view():
        expect(page.locator("#search")).to_have_value("herald")
        expect(page.locator(".row")).to_have_count(1)
        expect(page.locator("#column")).to_have_value("genre")
        expect(page.get_by_role("button", name="Distinctive", exact=True)).to_have_attribute(
            "aria-pressed", "true"
        )

    page.reload()
    check_view()
    page.locator(".words a").first.click()
    expect(page.locator("#search")).not_to_have_value("herald")
    page.go_back()
    check_view()
    for _ in range(4):  # the two controls, the topic, and the whole query
        page.go_back()
    expect(page).to_have_url(re.compile("#view=topics$"))
    expect(page.locator("#search")).to_have_value("")


def test_keyboard_reaches_topics_and_words_and_back_stays_in_the_report(fit, report, open_report):
    page = open_report(report)
    page.keyboard.press("/")
    expect(page.locator("#search")).to_be_focused()
    for number in fit.stability.reading_order:
        page.keyboard.press("ArrowDown")
        expect(page).to_have_url(re.compile(f"#topic={number}$"))
        expect(page.locator(".row[aria-current]")).to_be_focused()
    page.keyboard.press("Enter")
    for _ in range(4):  # the heading's link and the two rankings come first
        page.keyboard.press("Tab")
    expect(page.locator(".words a").first).to_be_focused()
    page.reload()
    page.go_back()
    page.go_back()
    expect(page.locator(".tile").first).to_be_visible()


def test_every_view_fits_a_phone(effects_report, open_report):
    page = open_report(effects_report, "#topic=999&fit=7&view=nothing", width=360)
    expect(page.locator("#topic")).to_be_hidden()
    page.locator(".row").last.click()
    expect(page.locator("#list")).to_be_hidden()
    expect(page.locator("blockquote").first).to_be_visible()
    assert not has_overflow(page)
    page.get_by_role("link", name="All topics").click()
    expect(page.locator(".row").last).to_be_focused()
    views = {
        "Overview": "#overview .column",
        "Effects": "#effects circle",
        "Chains": ".trace",
        "Methods": "pre",
    }
    for name, selector in (views | {"Documents": "#documents .entry"}).items():
        open_tab(page, name)
        expect(page.locator(selector).first).to_be_visible()
        assert not has_overflow(page)
    page.locator("#documents .entry").first.click()
    expect(page.locator(".text mark").first).to_be_visible()
    assert not has_overflow(page)


def test_many_topics_of_one_chain_can_all_be_reached(make_fit, letters, open_report, tmp_path):
    fit = make_fit(letters, tc.LDA(topics=150, alpha=5, smoothing=0.01), sweeps=8).chain(1)
    assert fit.n_topics > 100
    page = open_report(tc.write_report(fit, tmp_path / "many.html"), f"#topic={fit.n_topics - 1}")
    expect(page.locator("#topic h2")).to_contain_text(fit.top_words(fit.n_topics - 1)[0])
    expect(page.locator(".summary")).to_contain_text("found by")
    page.get_by_role("button", name="Show more").click()
    assert get_listed_topics(page) == fit.stability.reading_order.tolist()
    page.locator("#order").select_option("size")
    assert get_listed_topics(page) == list(range(100))
    open_tab(page, "Overview")
    expect(page.locator(".lead")).to_contain_text(fit.stability.verdict.headline)
    for _ in range(2):
        page.get_by_role("button", name="Show more").click()
    expect(page.locator(".tile")).to_have_count(fit.n_topics)


def test_several_fits_are_compared_and_each_has_its_own_pages(make_fit, letters, open_report, tmp_path):
    fits = {
        "one topic": make_fit(letters, tc.LDA(topics=1), heldout=0.2, chains=1, sweeps=4),
        "clustered": make_fit(letters, tc.ClusteredHDP(), heldout=0.2),
        "other split": make_fit(letters, tc.AuthorTopic(topics=2), heldout=0.2, heldout_seed=5),
    }
    page = open_report(tc.write_report(fits, tmp_path / "all.html"))
    expect(page.get_by_role("link", name="Clusters")).to_be_hidden()
    page.get_by_role("link", name="Chains", exact=True).click()
    expect(page.locator("#traces svg").first).to_be_visible()
    open_tab(page, "Comparison")
    page.set_viewport_size({"width": 360, "height": 2000})
    expect(page.locator("[data-view=comparison] td.number").first).to_be_in_viewport(ratio=0.99)
    page.set_viewport_size({"width": 1280, "height": 800})
    tables = page.locator("[data-view=comparison] table").all()
    assert [table.locator("a").all_inner_texts() for table in tables] == [
        ["clustered", "one topic"],
        ["other split"],
    ]
    page.get_by_role("link", name="clustered", exact=True).click()
    page.get_by_role("link", name="Clusters").click()
    expect(page.locator("#clusters .card")).to_have_count(len(set(fits["clustered"].clusters)))
    page.get_by_role("link", name="members, with their support").first.click()
    support = fits["clustered"].consensus.support[fits["clustered"].clusters == 0]
    expect(page.locator("#documents .entry")).to_have_count(len(support))
    shown = re.findall(r"Support (\S+)", page.locator("#documents").inner_text())
    assert list(map(float, shown)) == pytest.approx(sorted(support, reverse=True), abs=0.01)
    page.go_back()
    page.locator("#clusters a").first.click()
    expect(page.locator("blockquote mark").first).to_be_visible()

    page.locator("#fit").select_option("other split")
    expect(page.locator(".authors")).to_contain_text("The model's estimate")
    authored = fits["other split"]
    author, share = next(
        authored.authors.of_topic(authored.stability.reading_order[0]).share_of_topic.items()
    )
    expected_share = f"{share:.1%}".replace("100.0%", "100%")  # the page omits the decimal at 100%
    assert next(iter(get_shares(page, ".authors").items())) == (author, expected_share)
    page.get_by_role("link", name="Methods").click()
    expect(page.locator(".methods:visible")).to_contain_text("Rosen-Zvi, M.")
    page.get_by_role("button", name="Copy").click()
    assert "We fitted the author-topic model" in page.evaluate("getSelection().toString()")


def test_shuffled_text_shows_no_clusters(fit, open_report, tmp_path):
    corpus = replace(fit.corpus, words=np.random.default_rng(0).permutation(fit.corpus.words))
    shuffled = tc.fit(corpus, tc.MultilevelHDP(), chains=2, sweeps=40, cores=1, progress=False)
    page = open_report(tc.write_report(shuffled, tmp_path / "shuffled.html"), "#view=clusters")
    expect(page.locator("section[data-view=clusters]")).to_contain_text("no evidence of groups")
    expect(page.locator("#clusters .card")).to_have_count(0)
    open_tab(page, "Documents")
    expect(page.locator("#document-cluster")).to_have_count(0)


def test_markup_in_user_data_is_escaped(make_fit, open_report, tmp_path):
    def make_markup(field):
        return f"</script><!--<script><i>{field}</i>&amp{{{{7*7}}}}\"'"

    rows = [
        {
            "id": make_markup(f"id{number}"),
            "text": f"{make_markup('word')} __proto__ {make_markup('word')} constructor שלום =1+1",
            "authors": make_markup(f"author{number % 2}"),
            "label": make_markup(f"label{number % 2}"),
            "<i>column</i>": make_markup(f"value{number % 3}"),
        }
        for number in range(6)
    ]
    fit = make_fit(pd.DataFrame(rows), tc.ClusteredHDP(), {"tokenizer": "whitespace"}, heldout=0.2)
    fit.name_topics({0: make_markup("name")})
    fits = {make_markup("fit"): fit, "again": fit}
    page = open_report(
        tc.write_report(fits, tmp_path / "markup.html", title=make_markup("title")), "#topic=0"
    )
    seen = page.locator("body").inner_text()
    drawing = ElementTree.parse(download_file(page, "SVG", "probable words")).getroot()
    assert make_markup("word") in "".join(drawing.itertext())
    assert "'=1+1" in pd.read_csv(download_file(page, "CSV", "probable words"))["word"].tolist()
    for column in range(page.locator("#column option").count()):
        page.locator("#column").select_option(index=column)
        wait_until_rendered(page)
        seen += page.locator(".shares").inner_text()
        assert not page.locator("i").count()
    for field in ("id", "word", "author", "label", "value", "name", "title"):
        assert re.search(re.escape(make_markup(field)).replace(field, rf"{field}\d?"), seen), field
    assert any(make_markup("word") in excerpt for excerpt in page.locator("blockquote").all_text_contents())
    page.locator(".document a").first.click()
    expect(page.locator(".text")).to_contain_text(make_markup("word"))
    assert not page.locator("i").count()
    page.go_back()
    page.locator("#search").fill("<i>name")
    assert get_listed_topics(page) == [0]
    for view, field in {"Overview": "name", "Documents": "id0", "Comparison": "fit"}.items():
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator("main")).to_contain_text(make_markup(field), use_inner_text=True)
        assert not page.locator("i").count()


def test_content_security_policy_blocks_local_files(report, browser):
    report.with_name("dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>')
    load = """() => new Promise((done) => Object.assign(new Image(),
        {onload: () => done("loaded"), onerror: () => done("refused"), src: "dot.svg"}))"""
    for bypass, outcome in {True: "loaded", False: "refused"}.items():
        with browser.new_context(bypass_csp=bypass, offline=True) as context:
            page = context.new_page()
            page.goto(report.as_uri())
            assert page.evaluate(load) == outcome
