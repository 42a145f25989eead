"""The report's excerpts, metadata columns, size limits and methods paragraph."""

import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from report.html.page_data import read_data_blocks, read_json_block, read_report_text

import topicchains as tc
from topicchains.report.html import contents, documents
from topicchains.report.html.clusters import describe_cluster_evidence
from topicchains.report.html.columns import find_metadata_columns
from topicchains.report.html.excerpts import ExcerptFinder
from topicchains.report.html.highlights import find_highlights, unwrap_lines
from topicchains.report.html.methods import REFERENCES, describe_methods
from topicchains.report.html.packing import find_size_cap


def find_excerpt_in(text, expected_words, **options):
    corpus = tc.Corpus.read([text], **options)
    words = np.array([corpus.spellings.index(word) for word in expected_words])
    return ExcerptFinder(corpus, np.isin(corpus.words, words).astype(int).take, [0]).find_excerpt(0, 1, words)


def parse_column(name, values):
    corpus = replace(tc.Corpus.from_tokens([["word"]] * len(values)), metadata={name: values})
    return next(iter(find_metadata_columns(corpus)), None)


def test_excerpt_marks_words_in_original_spelling():
    filler = "Nothing of note happened on that day. " * 50
    text = f"A ship. {filler}The SHIP'S sails\r\n were sailing,\n\nship-shape! {filler}"
    parts = find_excerpt_in(text, ["ship", "sails"], stem=True)
    assert parts[1::2] == ["SHIP", "sails", "sailing", "ship"]
    assert "day. The SHIP'S sails were sailing,\nship-shape! Nothing" in "".join(parts)
    assert re.fullmatch(r"Nothing.{100,420}day\.", "".join(parts), re.DOTALL)


def test_excerpt_follows_the_assignments_and_not_just_the_spelling():
    text = "bank bank bank money. " + "Nothing happened. " * 50 + "The river bank."
    corpus = tc.Corpus.read([text])
    assignments = (np.arange(corpus.n_tokens) == corpus.n_tokens - 1).astype(int)
    parts = ExcerptFinder(corpus, assignments.take, [0]).find_excerpt(0, 1, corpus.words[-1:])
    assert parts[0].endswith("The river ")
    assert parts[1:] == ["bank", "."]


def test_excerpt_of_unspaced_text_is_bounded():
    parts = find_excerpt_in("天气很好。" * 500 + "大海航行。" + "天气很好。" * 500, ["大海"])
    assert parts[1::2] == ["大海"]
    assert len("".join(parts)) < 550


@pytest.mark.parametrize(
    ("name", "values", "kind", "groups", "codes"),
    [
        ("written", ["1603", "", "1601"], "time", ["1601", "1602", "1603"], [2, -1, 0]),
        ("year", ["1811", "1812"] * 5 + ["n.d."], "time", ["1811", "1812"], [0, 1] * 5 + [-1]),
        ("year", ["c. 1600", "[1601?]"] + ["1601"] * 8, "time", ["1600", "1601"], [0] + [1] * 9),
        ("party", ["Whig", "NA", "Tory"], "category", ["Whig", "Tory"], [0, -1, 1]),
        ("sent", ["2020-12-31", "2021-02-01"], "time", ["2020-12", "2021-01", "2021-02"], [0, 2]),
        ("year", ["-44", "-43"], "time", ["-44", "-43"], [0, 1]),
        ("chapter", ["10", "9"], "number", ["9", "10"], [1, 0]),
        ("scene", ["5.1", "5.10"], "category", ["5.1", "5.10"], [0, 1]),
        ("regiment", ["1", "2", "900"], "category", ["1", "2", "900"], [0, 1, 2]),
        ("agent", ["007", "7"], "category", ["007", "7"], [0, 1]),
    ],
)
def test_columns_are_read_as_time_numbers_or_categories(name, values, kind, groups, codes):
    found = parse_column(name, values)
    assert (found.kind, found.groups, found.codes.tolist()) == (kind, groups, codes)


def test_long_range_uses_round_bins():
    found = parse_column("year", ["1605", "1609", "1610", "1923"])
    assert [found.groups[code][:4] for code in found.codes] == ["1600", "1600", "1610", "1920"]


def test_excerpt_of_held_out_fit_is_near_the_topics_tokens():
    corpus = tc.Corpus.read(["bank money. " * 100 + "bank river. " * 100])
    is_kept = np.arange(corpus.n_tokens) % 5 != 0
    fitted = replace(corpus, words=corpus.words[is_kept], offsets=np.array([0, is_kept.sum()]))
    assignments = (np.flatnonzero(is_kept) >= 300).astype(int)
    parts = ExcerptFinder(fitted, assignments.take, [0], fitted_share=0.8).find_excerpt(0, 1, np.arange(3))
    assert set(parts[1::2]) == {"bank", "river"} and "money" not in "".join(parts)


def test_excerpt_allocates_nothing_of_the_documents_length():
    """With a topic count that grows with the length, any such work would make the report superlinear."""
    corpus = tc.Corpus.read(["Calm sea ahead. " * 50_000 + "A whale surfaced."])
    assignments = (np.arange(corpus.n_tokens) >= corpus.n_tokens - 2).astype(np.int32)
    finder = ExcerptFinder(corpus, assignments.take, [0])
    tracemalloc.start()
    parts = finder.find_excerpt(0, 1, corpus.words[-2:])
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert parts[1::2] == ["whale", "surfaced"]
    assert peak_bytes < corpus.n_tokens


def test_excerpt_keeps_the_line_breaks_of_verse():
    verse = "The ship was cheered, the harbour cleared,\nand merrily did we drop\nBelow the kirk."
    assert "".join(find_excerpt_in(verse, ["ship"])) == verse


@pytest.mark.parametrize("heldout", [0, 0.3])
def test_highlights_are_the_words_of_the_fitted_tokens(make_fit, letters, heldout):
    corpus = make_fit(letters, heldout=heldout, sweeps=4, chains=1).corpus
    rows = np.array([39, 0, 7])
    texts = [corpus.texts[39], corpus.texts[0][:100], corpus.texts[7]]
    found = find_highlights(corpus, lambda tokens: tokens, rows, texts, 1 - heldout)
    assert np.array_equal(corpus.words[found.topics], found.words)
    for index, (row, text) in enumerate(zip(rows, texts, strict=True)):
        span = slice(*found.offsets[index : index + 2])
        tokens, spans = found.topics[span], zip(found.starts[span], found.ends[span], strict=True)
        assert [text[start:end].lower() for start, end in spans] == [
            corpus.spellings[w] for w in found.words[span]
        ]
        assert corpus.offsets[row] <= tokens.min() and tokens.max() < corpus.offsets[row + 1]
        assert heldout or np.array_equal(tokens, corpus.offsets[row] + np.arange(len(tokens)))


def test_only_wrapped_prose_loses_its_line_breaks():
    prose, long_line = f"{'word ' * 14}\r\nand more.", "word " * 200_000  # quadratic work on it would not end
    unwrapped = unwrap_lines(f"{prose}\n\nA verse\nand a verse\n\n{long_line}")
    assert unwrapped == f"{'word ' * 14}  and more.\n\nA verse\nand a verse\n\n{long_line}"


def test_size_cap_is_the_largest_that_fits():
    rng = np.random.default_rng(0)
    for _ in range(200):
        sizes, total = rng.integers(0, 30, rng.integers(1, 9)), rng.integers(0, 150)
        expected = max(cap for cap in range(sizes.max() + 1) if np.minimum(sizes, cap).sum() <= total)
        assert find_size_cap(sizes, total) == expected


def test_share_limit_prefers_leading_topics(fit, monkeypatch, tmp_path):
    monkeypatch.setattr(contents, "MAX_SHARE_CELLS", 3 * 15)
    years = read_json_block(tc.write_report(fit, tmp_path / "a.html"))["columns"][0]["topics"]
    first, second = fit.stability.reading_order
    assert sum(tokens for _, tokens in years[first]) == pytest.approx(fit.topic_sizes[first], abs=0.02)
    assert not years[second]


def test_texts_get_only_the_bytes_that_other_blocks_leave(fit, monkeypatch, tmp_path):
    def measure_blocks(path):
        return sum(map(len, re.findall(r'application/gzip" id="[^"]+">(.*?)<', path.read_text())))

    limit = measure_blocks(tc.write_report(fit, tmp_path / "whole.html")) - 100
    monkeypatch.setattr(contents, "MAX_DATA_BYTES", limit)
    path = tc.write_report(fit, tmp_path / "cut.html")
    assert measure_blocks(path) <= limit
    assert read_json_block(path, "texts")["maxBytes"] < min(map(len, fit.corpus.texts))


def test_incompressible_texts_are_cut_until_they_fit(make_fit):
    characters = np.random.default_rng(0).integers(0x4E00, 0x4E00 + 3000, (20, 300))
    fit = make_fit(["".join(map(chr, row)) for row in characters], tc.LDA(topics=50), chains=1, sweeps=2)
    packed = documents.pack_texts(fit, max_text_bytes=10**6, max_packed_bytes=9000)
    assert sum(map(len, packed.blocks)) <= 9000
    assert 0 < packed.max_bytes < 9000 // 20


def test_metadata_past_the_size_limit_is_named(fit, monkeypatch):
    monkeypatch.setattr(documents, "MAX_METADATA_BYTES", 1000)
    index = documents.make_document_index(fit, 1)
    assert index["omittedColumns"] == ["title"]
    assert [column["name"] for column in index["columns"]] == ["authors", "year", "genre"]


def test_report_without_text_has_no_text_block(fit, tmp_path):
    blocks = read_data_blocks(tc.write_report(fit, tmp_path / "a.html", text=False))
    assert set(blocks) == {f"data-0-{name}" for name in ("fit", "words", "documents", "proportions")}


def test_unmatched_names_are_listed(make_fit, letters, tmp_path):
    fit = make_fit(letters, sweeps=4)
    fit.unmatched_names["<Weather>"] = "rain snow"
    assert "&lt;Weather&gt;</strong> (rain snow)" in read_report_text(
        tc.write_report(fit, tmp_path / "a.html")
    )


@pytest.mark.parametrize(
    ("options", "headline"),
    [({"sweeps": 4, "thin": 1}, "Too few draws"), ({"chains": 1}, "One chain cannot")],
)
def test_clusters_claim_no_agreement_that_the_chains_cannot_show(make_fit, letters, options, headline):
    verdict = describe_cluster_evidence(make_fit(letters, tc.ClusteredHDP(), **options))
    assert not verdict.passed and verdict.headline.startswith(headline)
    assert "not a probability" in verdict.detail and not re.search(r"\d\.\d\d", verdict.detail)


def test_methods_are_enough_to_repeat_a_pooled_fit(make_fit, letters):
    read = {"passage_words": 60, "max_document_share": 0.875, "min_count": 2, "stop_words": "nltk"}
    model, options = tc.LDA(topics=4, passage_tokens=10), {"heldout": 0.125, "heldout_seed": 9, "sweeps": 12}
    fit = tc.pool_fits([make_fit(letters, model, read, seed=seed, **options) for seed in (3, 5)])
    fit.merge_topics([0, 1])
    fit.merge_topics([1, 2])
    methods = describe_methods(fit)
    for phrase in (
        "80 passages of about 60 words",
        "over 0.875",
        "held out 12.5%",
        "with seed 9",
        "passage of about 10 tokens",
        "asymmetric",
        "4 chains of 12 sweeps from seeds 3 and 5",
        "4 consensus topics",
        "merged 4 of them into 2",
    ):
        assert phrase in methods.paragraph
    namespace = {"SOURCE": letters}
    exec(methods.script.replace("thin=", "cores=1, progress=False, thin="), namespace)
    assert namespace["fit"].metadata.corpus_fingerprint == fit.metadata.corpus_fingerprint
    assert np.array_equal(namespace["fit"].topic_word, fit.topic_word)


def test_methods_state_settings_and_list_only_cited_references(make_fit, letters):
    fit = make_fit(
        letters, tc.LDA(topics=2, alpha=0.25), {"stem": True, "min_documents": 3}, heldout=0.1, seed=7
    )
    paragraph, references, *_ = describe_methods(fit)
    for phrase in (
        "alpha at 0.25",
        "smoothing ~ Gamma(1, 1)",
        "fewer than 3 documents",
        "held out 10%",
        "seed 7",
    ):
        assert phrase in paragraph
    assert "does not meet the criteria" in paragraph
    cited = re.findall(r"[(;] ?([A-Z][\w. -]+ \d{4})", paragraph)
    assert sorted((REFERENCES | fit.model.references)[citation] for citation in cited) == references
    assert len(references) == 5


def test_stand_in_report_is_marked(fit, tmp_path):
    corpus = replace(fit.corpus, recipe={**fit.corpus.recipe, "stand_in": True})
    marked = tc.fit(corpus, fit.model, chains=1, sweeps=4, progress=False)
    assert (
        "<title>Letters (stand-in data)"
        in tc.write_report(marked, tmp_path / "a.html", title="Letters").read_text()
    )
