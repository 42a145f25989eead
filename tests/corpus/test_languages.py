import sys

import pytest
from click.testing import CliRunner

from topicchains import Corpus, InputError
from topicchains.cli.corpus import command
from topicchains.corpus.stopwords import LANGUAGES, get_named_list
from topicchains.corpus.tokenizers import get_tokenizer

# By language: a text, one of its function words and one of its content words.
SAMPLES = {
    "english": ("The boats are in the harbour and they will leave at dawn", "the", "boats"),
    "french": ("Tous les bateaux sont dans le port et ils partiront avec la marée", "tous", "bateaux"),
    "german": ("Die Boote sind im Hafen und sie werden mit der Flut fahren", "und", "boote"),
    "spanish": ("Los barcos están en el puerto y saldrán con la marea del lunes", "los", "barcos"),
    "italian": ("Le barche sono nel porto e partiranno con la marea della sera", "della", "barche"),
    "polish": ("Łodzie są już w porcie, ale nie wiadomo, czy się ruszą", "się", "porcie"),
    "finnish": ("Veneet ovat satamassa, mutta ne eivät lähde, koska on myrsky", "mutta", "veneet"),
    "turkish": ("Ali bu kap\u0131y\u0131 ve ISLAK cam\u0131 açt\u0131", "ve", "\u0131slak"),
    "russian": ("Лодки ещё стоят в порту, и они не уйдут до утра", "еще", "лодки"),
    "ukrainian": ("Човни вже стоять у порту, але вони не підуть, бо це шторм", "але", "човни"),  # noqa: RUF001
    "greek": ("Το λιμάνι είναι μικρό και το ΛΙΜΑΝΙ γεμίζει", "είναι", "λιμάνι"),  # noqa: RUF001
    "arabic": ("السفن في الميناء", "في", "السفن"),
    "hindi": ("नाव बंदरगाह में है", "में", "नाव"),
    "japanese": ("船は港にあります。", "は", "船"),
    "chinese": ("我们的船在港口。", "我们", "港口"),
    "thai": ("เรือและปลา", "และ", "ปลา"),
}


@pytest.mark.parametrize("language", SAMPLES)
def test_stop_list_is_chosen_from_the_text(language):
    text, function_word, content_word = SAMPLES[language]
    corpus = Corpus.read([text])
    assert (corpus.recipe["language"], corpus.recipe["stop_lists"]) == (language, [language])
    assert content_word in corpus.spellings
    assert function_word not in {*corpus.spellings, *corpus.vocabulary}
    assert corpus.fingerprint == Corpus.read([text], language=language).fingerprint


def test_at_least_forty_languages_have_a_list():
    assert len(LANGUAGES) >= 40
    assert all(len(get_named_list(language)) > 25 for language in LANGUAGES)


@pytest.mark.parametrize(
    "text",
    [
        "whales ships harbour",
        "die cast metal, de facto",
        "a b c x y z",
        "He quoted 'la vie est belle' to all of us",
    ],
)
def test_text_without_evidence_of_another_language_is_english(text):
    assert Corpus.read([text, "whale"]).recipe["language"] == "english"


def test_language_option_overrides_the_choice_and_takes_iso_codes():
    assert Corpus.read([SAMPLES["french"][0]], language="DE").recipe["stop_lists"] == ["german"]


def test_new_documents_keep_the_language_of_the_recipe():
    corpus = Corpus.read([SAMPLES["french"][0]])
    assert corpus.encode(["the boats and les bateaux"]).unknown_words == {"the": 1, "boats": 1, "and": 1}


def test_greek_capitals_match_the_accented_word():
    corpus = Corpus.read([SAMPLES["greek"][0]])
    assert corpus.words.tolist().count(corpus.spellings.index("λιμάνι")) == 2


def test_summary_names_the_language(write_file):
    output = CliRunner().invoke(command, [str(write_file("a.txt", SAMPLES["german"][0]))]).output
    assert "Language    german" in output


@pytest.mark.parametrize("language", ["thai", "japanese", "chinese"])
def test_unspaced_script_is_refused_by_name_without_the_extra(monkeypatch, language):
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)
    get_tokenizer.cache_clear()
    text, function_word, content_word = SAMPLES[language]
    with pytest.raises(InputError, match=rf"{language.title()}.*\[segmentation\].*--tokenizer whitespace"):
        Corpus.read([text])
    assert Corpus.read([f"{function_word} {content_word}"], tokenizer="whitespace").n_tokens >= 1
    assert "whales" in Corpus.read(["whales and ships " * 30 + text]).vocabulary  # a quotation needs no extra
