import hashlib
import subprocess
import sys

import pytest
from corpus.decoding import decode_words

from topicchains import Corpus, InputError
from topicchains.corpus.stopwords import LIST_NAMES, get_named_list
from topicchains.corpus.tokenizers import get_tokenizer

TEXTS = ["whale whale whale ship sea", "ship sea horse", "sea star"]


@pytest.mark.parametrize(
    ("text", "language", "tokens"),
    [
        ("Ahab\u2019s o'er-hasty CAFE\u0301--sea_salt", "english", "ahab o'er hasty café sea_salt"),
        ("U.S.-led U.N.'s Ph.D. U.S.A e.g. J. Smith", "english", "u.s. led u.n. ph.d. u.s.a. smith"),
        ("R&D at AT&T in C++, _very_ x_i it.I", "english", "r&d at at&t in c++ very it"),
        (
            "example.com/a-page bit.ly/3xY bbc.co.uk doi:10.1000/ab and/or end.Next",
            "english",
            "and or end next",
        ),
        ("Ankara'da Ankara\u2019n\u0131n Ankara", "turkish", "ankara ankara ankara"),
        ("\u0643\u0650\u062a\u064e\u0627\u0628 \u0643\u062a\u0640\u0640\u0627\u0628", "arabic", "كتاب كتاب"),
        ("猫が魚を食べる。NHKのニュース", "japanese", "猫 魚 食べる nhk ニュース"),
        ("แมวดื่มน้ำ", "thai", "แมว ดื่ม น้ำ"),
        ("1st 1990s 1990's 42 x h2o 12Horses", "english", "h2o horses"),
        ("\ufb01ne \u017fong soft\u00adly", "english", "fine song softly"),
        ("see https://x.org/a?b=cd, ann@x.org<br />fish&nbsp;&amp;chips", "english", "see fish chips"),
        ("हिन्दी भाषा।", "english", "हिन्दी भाषा"),
        ("Война и мир", "russian", "война мир"),
        ("自然语言。猫", "chinese", "自然 语言 猫"),
        ("L'homme qu'elle aime aujourd'hui", "french", "homme elle aime aujourd'hui"),
        ("\u0130stanbul IRMAK", "turkish", "istanbul \u0131rmak"),
    ],
)
def test_word_tokenizer_handles_any_script(text, language, tokens):
    assert decode_words(Corpus.read([text], language=language, stop_words="none")) == [tokens.split()]


def test_treebank_per_run_equals_nltk_on_whole_line():
    from nltk.tokenize import TreebankWordTokenizer

    line = "I cannot, sir; 'tis the king's death-mark'd love.Wanna go? We'll not--don't! (Fie)"
    whole = TreebankWordTokenizer().tokenize(line.lower().replace(".", " "))
    expected = [token for token in whole if token[0].isalpha() and token != "n't"]
    assert [token for run in line.split() for token in get_tokenizer("treebank", "english")(run)] == expected


def test_default_removes_only_english_stop_words():
    assert decode_words(Corpus.read(["Thou hast said the whales would be swimming"])) == [
        ["whales", "swimming"]
    ]
    assert decode_words(Corpus.read(["The whale"], stop_words=[])) == [["the", "whale"]]


def test_published_stop_lists_have_published_sizes():
    assert (len(set(get_named_list("nltk"))), len(set(get_named_list("schaefer")))) == (179, 501)


def test_named_stop_lists_are_unchanged():
    """The words enter the corpus fingerprint, so a dependency that changes them invalidates users' fits."""
    lists = {name: " ".join(sorted(set(get_named_list(name, 1)))) for name in LIST_NAMES}
    digests = {name: hashlib.sha256(text.encode()).hexdigest()[:8] for name, text in lists.items()}
    expected = {
        "chinese": "e7c4e2ac",
        "danish": "181688bd",
        "dutch": "e30d3322",
        "english": "07bacc08",
        "french": "e93a3881",
        "german": "c5dcdd76",
        "italian": "fcc13f5f",
        "korean": "2d09d518",
        "nltk": "0c98fde2",
        "none": "e3b0c442",
        "norwegian": "a8e62e99",
        "portuguese": "126e5222",
        "russian": "50bd8fa2",
        "schaefer": "abda47ad",
        "spanish": "1491a6df",
        "swedish": "8b120407",
        "turkish": "b6e40e1d",
    }
    assert {name: digests[name] for name in expected} == expected
    current = " ".join(word for name in LIST_NAMES for word in sorted(set(get_named_list(name))))
    assert hashlib.sha256(current.encode()).hexdigest()[:8] == "41a6dc6d"


def test_reading_text_imports_no_heavy_library():
    """Importing bm25s itself would also start JAX's threads, which are unsafe when the workers fork."""
    code = "import sys, topicchains; topicchains.Corpus.read(['whales']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"bm25s", "jax", "numba", "scipy", "pandas"} & set(modules)


def test_stem_spelling_is_most_frequent_form():
    corpus = Corpus.read(["beauties beautiful beautiful", "running"], stem=True)
    assert (corpus.vocabulary, corpus.spellings) == (["beauti", "run"], ["beautiful", "running"])
    assert decode_words(Corpus.read(["Die Häuser und das Haus"], language="German", stem=True)) == [
        ["haus", "haus"]
    ]


@pytest.mark.parametrize(
    ("options", "vocabulary"),
    [
        ({"min_count": 3}, "whale sea"),
        ({"min_documents": 2}, "ship sea"),
        ({"max_document_share": 2 / 3}, "whale ship horse star"),
        ({"max_words": 3}, "whale ship sea"),
        # Mean TF-IDF: sea 0, ship log 1.5, horse and star log 3, whale 3 log 3.
        ({"tfidf_stop_words": 2}, "whale horse star"),
        ({"tfidf_stop_words": 4}, "whale"),
    ],
)
def test_frequency_limits(options, vocabulary):
    corpus = Corpus.read(TEXTS, **options)
    assert decode_words(corpus) == [
        [word for word in text.split() if word in vocabulary.split()] for text in TEXTS
    ]
    assert decode_words(corpus.encode(TEXTS).corpus) == decode_words(corpus)


def test_language_mismatch_warns(caplog):
    Corpus.read(["The dog and the cat are in the house"] * 10)
    assert not caplog.text
    Corpus.read(["Der Hund und die Katze sind nicht im Haus"] * 10, language="english")
    assert "--language german" in caplog.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"min_count": 9}, "vocabulary is empty.*10 as too rare"),
        ({"language": "klingon"}, "no stop list for 'klingon'"),
        ({"language": "klingon", "stop_words": "none", "stem": True}, "no stemmer"),
        ({"stop_words": "englsh"}, "no stop list 'englsh'"),
        ({"stemm": True}, "did you mean stem"),
        ({"min_count": 0}, "at least 1"),
        ({"min_count": "many"}, "min_count: .*integer"),
        ({"max_document_share": float("nan")}, "max_document_share"),
        ({"encoding": "utf-9"}, "unknown encoding"),
        ({"unit": "scene"}, "applies to plays"),
        ({"text_column": "body"}, "applies to tables"),
        ({"min_author_papers": 2}, "needs authors"),
    ],
)
def test_invalid_option_error_names_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        Corpus.read(TEXTS, **options)
