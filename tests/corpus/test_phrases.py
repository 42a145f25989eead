import json
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from corpus.decoding import decode_words
from gensim.models.phrases import npmi_scorer
from hypothesis import given, settings
from hypothesis import strategies as st

from topicchains import Corpus, InputError
from topicchains.corpus.phrases import score_collocations
from topicchains.corpus.ragged import RaggedStringArray
from topicchains.corpus.redaction import redact_corpus
from topicchains.corpus.spans import locate_tokens

PHRASES = ["united states", "United States of America", "social security", "department of state"]


def make_texts(insertions, seed=0):
    """Return 30 texts of random filler words, each with all `insertions` at random positions."""
    random = np.random.default_rng(seed)
    texts = []
    for _ in range(30):
        items = [f"filler{index}" for index in random.integers(200, size=60)] + insertions
        texts.append(" ".join(random.permutation(items)))
    return texts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "The United States of America and the United\nStates' army",
            "united_states_of_america united_states army",
        ),
        ("Department of State; department in state", "department_of_state department state"),
        ("social-security social_security (Social Security's)", "social_security " * 3),
        (
            "united. States, social; security united\u2014states",
            "united states social security united states",
        ),
        ("united.States united (states) united 7 states", "united states " * 3),
        (
            "social\n\nsecurity social<p>security <i>social</i> security",
            "social security " * 2 + "social_security",
        ),
    ],
)
def test_listed_phrases_never_cross_punctuation(text, expected):
    corpus = Corpus.read([text], phrases=PHRASES)
    assert decode_words(corpus) == decode_words(corpus.encode([text]).corpus) == [expected.split()]


@pytest.mark.parametrize("options", [{}, {"tokenizer": "treebank"}, {"tokenizer_version": 1}])
def test_phrases_stop_at_documents_and_sentences_with_any_tokenizer(options):
    corpus = Corpus.read(["social security united", "states social. Security"], phrases=PHRASES, **options)
    assert decode_words(corpus) == [["social_security", "united"], ["states", "social", "security"]]


def test_stemmed_phrase_is_shown_by_its_most_frequent_spelling():
    texts = ["Departments of State", "the department of state, the department of state"]
    corpus = Corpus.read(texts, phrases="department of states", stem=True)
    assert (corpus.vocabulary, corpus.spellings) == (["depart_of_state"], ["department of state"])
    assert corpus.n_tokens == 3


def test_phrase_file_may_keep_numbers_and_reports_unused_phrases(write_file, caplog):
    path = write_file("phrases.txt", "\ufeff# terms\r\nWorld War I\r\n\r\n9/11\r\ncold war\r\n")
    corpus = Corpus.read(["After World War I and 9/11, in 2002"], phrases=path)
    assert corpus.spellings == ["9/11", "world war i"]
    assert "1 of 3 phrases never occur: 'cold war'" in caplog.text
    with pytest.raises(InputError, match="no phrase file"):
        Corpus.read(["war"], phrases="my phrases.txt")


def test_phrases_apply_to_tokens_but_not_to_counts():
    corpus = Corpus.read([["Social", "Security", "act"], ["social", ".", "security"]], phrases=PHRASES)
    assert decode_words(corpus) == [["Social_Security", "act"], ["social", ".", "security"]]
    counts, vocabulary = np.ones((1, 2), int), ["social", "security"]
    assert decode_words(corpus.encode(counts, vocabulary=vocabulary).corpus) == [vocabulary]
    with pytest.raises(InputError, match="word order"):
        Corpus.read(counts, vocabulary=vocabulary, learn_phrases=True)


@pytest.mark.parametrize("stem", [False, True])
def test_planted_collocations_are_learned_and_applied_to_new_documents(stem):
    planted = ["supreme court", "secretary of state", "new york city"]
    corpus = Corpus.read(make_texts([*planted, "thanks. Goodbye"]), learn_phrases=True, stem=stem)
    assert sorted(word for word in corpus.spellings if " " in word) == sorted(planted)
    assert json.loads(json.dumps(corpus.recipe)) == corpus.recipe
    assert corpus.encode(corpus.texts).corpus.words.tolist() == corpus.words.tolist()
    new = corpus.encode(["The Supreme Court in New York City"]).corpus
    assert [new.spellings[word] for word in new.words] == ["supreme court", "new york city"]


def test_collocation_scores_equal_gensim():
    rows = np.random.default_rng(1).choice(list("abcde"), (20, 30)).tolist()
    counts = Counter(word for row in rows for word in row)
    pairs = Counter(pair for row in rows for pair in pairwise(row) if pair[0] != pair[1])
    expected = {(a, b): npmi_scorer(counts[a], counts[b], n, 0, 1, 600) for (a, b), n in pairs.items()}
    assert score_collocations(RaggedStringArray.from_rows(rows), {}, 2) == pytest.approx(expected)


def test_no_text_keeps_learned_phrases_only_on_request():
    corpus = Corpus.read(make_texts(["jane roe"]), learn_phrases=True)
    with pytest.raises(InputError, match="--keep-column phrases"):
        redact_corpus(corpus)
    assert "jane roe" in redact_corpus(corpus, ["phrases"]).spellings


def test_no_text_drops_listed_phrases_that_are_not_in_the_vocabulary():
    redacted = redact_corpus(Corpus.read(["social security"], phrases=["social security", "jane roe"]))
    assert "jane" not in json.dumps(redacted.recipe)
    assert decode_words(redacted.encode(["Social Security"]).corpus) == [["social_security"]]


def test_spans_give_the_original_spelling_of_each_token():
    text = (
        '<p>The "United\nStates" govern-\n  ment\'s \ufb01ne CO<sub>2</sub>, well-known U.S. caf&eacute;</p>'
    )
    corpus = Corpus.read(["", text], phrases=PHRASES)
    spans = locate_tokens(corpus, corpus.texts)
    assert [text[start:end] for start, end in zip(spans.starts, spans.ends, strict=True)] == [
        *("United\nStates", "govern-\n  ment", "\ufb01ne", "CO<sub>2", "well", "known", "U.S.", "caf&eacute;")
    ]


PIECES = ["united", "states", "of", "Social", "security", "İ", "é", "猫犬鳥", "U.S.", "7", "©", "2019"]
PIECES += ["<p>", "<sub>", "x.org", "&amp;", "_", "'", "-", "."]
PIECES += [" "] * 12 + ["\n", "\n\n", "-\n", "\u00a0", "\u00ad", "\0"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), max_size=3),
    st.sampled_from([{}, {"phrases": PHRASES}, {"phrases": PHRASES, "stem": True}, {"tokenizer_version": 1}]),
)
def test_encoding_and_spans_reproduce_the_tokens_of_any_text(texts, options):
    corpus = Corpus.read([*texts, "whale"], **options)
    spans = locate_tokens(corpus, corpus.texts)
    for result in (spans, corpus.encode(corpus.texts).corpus):
        assert (result.words.tolist(), result.offsets.tolist()) == (
            corpus.words.tolist(),
            corpus.offsets.tolist(),
        )
    lengths = np.repeat([len(text) for text in corpus.texts], np.diff(spans.offsets))
    assert ((spans.starts >= 0) & (spans.starts < spans.ends) & (spans.ends <= lengths)).all()
