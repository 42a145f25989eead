import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from corpus.decoding import decode_authors, decode_words
from hypothesis import given, settings
from hypothesis import strategies as st

from topicchains import Corpus, InputError
from topicchains.corpus.ragged import RaggedStringArray

DOCS = st.lists(st.lists(st.text(max_size=2), max_size=6), min_size=1, max_size=6).filter(any)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(DOCS, st.data())
def test_tokens_round_trip_through_from_tokens_select_and_encode(docs, data):
    corpus = Corpus.from_tokens(docs)
    assert decode_words(corpus) == docs
    assert decode_words(corpus.encode(docs).corpus) == docs
    rows = data.draw(st.lists(st.integers(0, len(docs) - 1)))
    assert decode_words(corpus.select(rows)) == [docs[row] for row in rows]


def test_substitute_preserves_row_boundaries_across_batches():
    offsets = np.array([0, 0, 5, 1 << 20, 1 << 20, (1 << 20) + 7, 1_500_000, 1_500_000])
    codes = np.random.default_rng(0).integers(3, size=offsets[-1], dtype=np.int32)
    result = RaggedStringArray(["none", "one", "two"], codes, offsets).substitute(
        RaggedStringArray.from_rows([[], ["a"], ["b", "c"]])
    )
    assert result.offsets.tolist() == [codes[:end].sum() for end in offsets]
    assert result.count_occurrences().tolist() == [(codes == 1).sum(), (codes == 2).sum(), (codes == 2).sum()]


def test_from_tokens_keeps_empty_documents_and_deduplicates_authors():
    corpus = Corpus.from_tokens([["The"], [], ["a"]], [["x", "y", "x"], [], ["y"]], [1, 2, 1])
    assert (corpus.ids, corpus.labels) == (["1", "2", "3"], ["1", "2", "1"])
    assert decode_authors(corpus) == [["x", "y"], [], ["y"]]
    chosen = corpus.select(np.array([False, True, True]))
    assert (chosen.ids, chosen.labels, decode_authors(chosen)) == (["2", "3"], ["2", "1"], [[], ["y"]])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([],), "no documents"),
        (([[], []],), "vocabulary is empty"),
        ((["one text"],), "list of words"),
        (([[1, 2]],), "as strings"),
        (([None],), "list of words"),
        (([["a"]], ["Ann"]), "list of names"),
        (([["a"]], [["Ann"], ["Bo"]]), "2 entries for 1"),
        (([["a"]], []), "0 entries for 1"),
        (([["a"]], None, [1, 2]), "2 entries for 1"),
    ],
)
def test_from_tokens_rejects_invalid_arguments(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Corpus.from_tokens(*arguments)


def test_fingerprint_depends_on_content_but_not_texts():
    corpus = Corpus.from_tokens([["a", "b"], ["a"]])
    assert replace(corpus, vocabulary=("a", "b"), texts=["", ""]).fingerprint == corpus.fingerprint
    others = [[["a"], ["b", "a"]], [["a", "c"], ["a"]], [["a", "b"], ["b"]]]
    different = [
        *map(Corpus.from_tokens, others),
        Corpus.from_tokens(decode_words(corpus), [["x"], []]),
        corpus,
    ]
    assert len({each.fingerprint for each in different}) == 5


def test_encode_applies_stored_recipe(write_file):
    stop = write_file("stop.txt", "Ahab\nthe\n")
    corpus = Corpus.read(["The whales swim", "Ahab sails"], stem=True, stop_words=stop)
    stop.unlink()
    stored = replace(corpus, recipe=json.loads(json.dumps(corpus.recipe)))
    new, unknown, unknown_words = stored.encode(["AHAB: the whale is sailing, is", "", "notes.txt"])
    assert decode_words(new) == [["whale", "sail"], [], []]
    assert new.vocabulary == corpus.vocabulary
    assert (unknown.tolist(), unknown_words["is"]) == ([2, 0, 2], 2)
    with pytest.raises(InputError, match="own recipe"):
        corpus.encode(["whale"], stem=False)


def test_encode_tokenizes_text_for_corpus_built_from_tokens(write_file):
    corpus = Corpus.from_tokens([["New_York", "rain"]], [["Ann", "Bo"]])
    new = corpus.encode(write_file("new.csv", "text,authors\nRain! New_York,Cy; Bo\n")).corpus
    assert decode_words(new) == [["rain", "New_York"]]
    assert (new.author_names, new.authors.tolist()) == (["Ann", "Bo", "Cy"], [2, 1])


@pytest.mark.parametrize("convert", [dict, lambda columns: pd.DataFrame(columns, index=[9, 4])])
def test_from_tokens_takes_metadata_and_ids_by_position(convert):
    metadata = convert({"Year": [1851, None], "party": ["Whig", "Tory"]})
    corpus = Corpus.from_tokens([["whale"], ["ship"]], metadata=metadata, ids=["007", 8])
    assert (corpus.ids, corpus.metadata) == (["007", "8"], {"year": ["1851", ""], "party": ["Whig", "Tory"]})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"ids": ["a", "a"]}, "'a' twice"),
        ({"ids": ["a", None]}, "blank at index 1"),
        ({"ids": "ab"}, "one value per document"),
        ({"metadata": {"year": [1851]}}, "1 entries for 2"),
        ({"metadata": pd.DataFrame({"year": [1, 2, 3]})}, "3 entries for 2"),
        ({"metadata": [1851, 1852]}, "DataFrame or a mapping"),
    ],
)
def test_from_tokens_rejects_misaligned_metadata_and_ids(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Corpus.from_tokens([["whale"], ["ship"]], **arguments)
