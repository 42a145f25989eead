"""Tokenizers. Each splits one run of non-whitespace characters, so it is called once per distinct run."""

import html
import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import cache

import regex

from topicchains.corpus.extras import import_extra

Tokenizer = Callable[[str], list[str]]

# Maps typographic apostrophes to ASCII and deletes invisible marks.
_CHARACTER_MAP = str.maketrans("\u2019\u2018\u02bc", "'''", "\u00ad\ufeff\u2060")
_LETTERS = r"[\p{L}--\p{Han}][[\p{L}\p{M}\p{Nd}\u200c\u200d]--\p{Han}]*"
_NUMBER = r"\p{Nd}+(?:'?\p{Latin}{1,2}\b)?"  # with its ending: 1st, 1990s, 10km
_VERSION_1_WORD = rf"(\p{{Han}}+)|{_NUMBER}|({_LETTERS}(?:'{_LETTERS})*)"
# Links, mail addresses, HTML tags and terminal colour codes: their fragments would form topics of their own.
_VERSION_1_NON_TEXT = (
    r"(?:https?://|\bwww\.)[!-~]+|(?<![a-z0-9.+_-])[a-z0-9.+_-]++@[a-z0-9-]+\.[a-z0-9.-]+"
    r"|</?(?:a|b|i|p|br|em|div|span|strong|sub|sup|li|ul|h\d)(?:/?>|$)|\bhref=|\x1b\[[0-9;]*m"
)
_ELISION_PREFIX = regex.compile(r"^(?:[cdjlmnst]|qu|jusqu|lorsqu|puisqu|un|(?:a|da|de|ne|su|que)ll|quest)'")
_ONE_LETTER = regex.compile(r"[\p{Latin}\p{Greek}\p{Cyrillic}]")

# Version 2 of the word tokenizer also returns what is not a word, for `get_drop_reason` to classify.
LINK_PREFIX = "\0"
_LINK = (
    r"(?:https?|ftp)://[!-~]+|\bwww\.[!-~]+|(?<![a-z0-9.+_-])[a-z0-9.+_-]++@[a-z0-9-]+\.[a-z0-9.-]+"
    r"|\bdoi:[!-~]*|\b10\.\d{4,9}/[!-~]+|(?<![\w.-])(?:[a-z0-9-]{1,63}+\.){1,5}"
    r"(?:(?:com|org|net|edu|gov|io|(?:co|ac|gov|org)\.[a-z]{2})\b(?:/[!-~]*)?|[a-z]{2,4}/[!-~]+)"
)
_LINK_OR_CONTROL = rf"({_LINK})|\bhref=|\x1b\[[0-9;]*m"
_MAY_HAVE_LINK = re.compile(r"[.:][!-~]|[=\x1b]|doi:")
_CASED = r"[\p{Latin}\p{Greek}\p{Cyrillic}]"
_ITEM = (
    r"(\p{Han}+)|(\p{Nd}+(?:[.,/:]\p{Nd}+)*(?:'?\p{Latin}{1,2}\b)?)"
    rf"|(?<!')((?:ph|{_CASED})(?:\.{_CASED}\b(?!'(?!s\b)))+)"  # U.S., Ph.D.
    r"|((?:[a-z]{1,2}&[a-z]|c\+\+|[cf]#)(?![\w=])"  # R&D, AT&T, C++
    rf"|{_LETTERS}(?:'{_LETTERS}|_[\p{{L}}\p{{Nd}}][\p{{L}}\p{{M}}\p{{Nd}}]*)*)"
)
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+)"
# Arabic and Hebrew vowel points and the Arabic elongation are optional in writing.
_OPTIONAL_MARKS = dict.fromkeys(
    [*range(0x064B, 0x0653), 0x0670, 0x0640, *range(0x0591, 0x05BE), 0x05BF, 0x05C1, 0x05C2, 0x05C7]
)
_SINGLE_LETTERS = regex.compile(rf"{_CASED}(?:_\w)*|\p{{Hiragana}}")  # with subscripts: x_i
# "For example", "that is" and the like, in English, German and Russian.
_FUNCTION_ABBREVIATIONS = frozenset(
    ["e.g.", "i.e.", "a.k.a.", "w.r.t.", "z.b.", "d.h.", "u.a.", "т.е.", "т.д.", "т.п.", "т.к."]  # noqa: RUF001
)
_FOLDED_LETTERS: dict[str, Mapping[int, int | None]] = {
    "arabic": str.maketrans("أإآٱ", "\u0627" * 4),
    "persian": str.maketrans("يك", "یک"),
    "romanian": str.maketrans("şţ", "șț"),
    "russian": str.maketrans("ё", "\u0435", "\u0301"),
}
FOLDED_LANGUAGES = (*_FOLDED_LETTERS, "greek")
_TREEBANK_CONTRACTIONS = frozenset(["cannot", "gimme", "gonna", "gotta", "lemme", "wanna"])
_CLITICS = frozenset(["'s", "'d", "'ll", "'m", "'re", "'ve", "n't", "'t"])


def normalize_text(text: str, language: str = "english") -> str:
    """Normalize case, composed accents, ligatures, the long s and apostrophes."""
    if text.isascii() and language != "turkish":
        return text.lower()
    text = unicodedata.normalize("NFKC", text).translate(_CHARACTER_MAP).replace("\u0130", "i")
    return (text.replace("I", "\u0131") if language == "turkish" else text).lower()


def fold_spelling(word: str, language: str) -> str:
    """Return the form that a word's variant spellings share: Greek capitals, for one, have no accents."""
    if language == "greek":
        letters = unicodedata.normalize("NFD", word)
        return "".join(letter for letter in letters if not unicodedata.combining(letter)) or word
    return word.translate(_FOLDED_LETTERS[language]) or word if language in _FOLDED_LETTERS else word


def normalize_run(run: str, language: str) -> str:
    """Return `run` as version 2 of the word tokenizer sees it."""
    run = normalize_text(html.unescape(run), language)
    return run if run.isascii() else run.translate(_OPTIONAL_MARKS)


def get_drop_reason(token: str) -> str | None:
    """Return why a token from version 2 of the word tokenizer is not a word, or None if it is one."""
    if " " in token:  # a phrase
        return None
    if token[0] == LINK_PREFIX:
        return "links"
    if token[0].isdecimal():
        return "numbers"
    return "single letters" if token in _FUNCTION_ABBREVIATIONS or _SINGLE_LETTERS.fullmatch(token) else None


def _split_into_bigrams(characters: str) -> list[str]:
    """Chinese has no spaces; overlapping bigrams cover its most frequent word length."""
    return [characters[start : start + 2] for start in range(max(len(characters) - 1, 1))]


def _strip_clitics(word: str, language: str) -> str:
    if language == "english":
        return word.removesuffix("'s")
    return _ELISION_PREFIX.sub("", word) if language in ("french", "italian", "catalan") else word


def _make_word_tokenizer(language: str) -> Tokenizer:
    split_at_links = regex.compile(_LINK_OR_CONTROL, regex.V1).split
    find_items = regex.compile(_ITEM, regex.V1).findall

    def tokenize(run: str) -> list[str]:
        if (word := run.strip('.,;:!?"()')).isascii() and language != "turkish":
            if word.isalpha() or word.isdecimal():
                return [word.lower()]
            if word.replace("-", "").isalpha():
                return word.lower().replace("-", " ").split()
        run = normalize_run(run, language)
        tokens = []
        for index, part in enumerate(split_at_links(run) if _MAY_HAVE_LINK.search(run) else [run]):
            if index % 2:
                tokens += [LINK_PREFIX + part.rstrip(".,;:!?)")] if part else []
                continue
            for han, number, abbreviation, word in find_items(part):
                if han:
                    tokens += _split_into_bigrams(han)
                elif abbreviation:
                    tokens.append(f"{abbreviation}.")
                elif language == "turkish":  # the apostrophe separates a name from its case ending
                    tokens.append(number or word.partition("'")[0])
                else:
                    tokens.append(number or _strip_clitics(word, language))
        return tokens

    return tokenize


def _make_segmenting_tokenizer(language: str, script: str) -> Tokenizer:
    """Wrap the word tokenizer, with ICU's dictionaries for the scripts that have no spaces."""
    breakers = import_extra(
        "icu4py.breakers",
        "segmentation",
        f"{script} has no spaces between words, and splitting it",
        "; for text that is already split, use --tokenizer whitespace",
    )
    tokenize_spaced, split_by_script = _make_word_tokenizer(language), regex.compile(_UNSPACED).split

    def tokenize(run: str) -> list[str]:
        tokens = []
        # NFKC decomposes the Thai and Lao vowel AM, which the dictionaries hold composed.
        run = normalize_run(run, language).replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")
        for index, part in enumerate(split_by_script(run)):
            if index % 2:
                tokens += [word for word in breakers.WordBreaker(part, "und") if word[0].isalnum()]
            else:
                tokens += tokenize_spaced(part)
        return tokens

    return tokenize


def _make_version_1_word_tokenizer(language: str) -> Tokenizer:
    """Stored recipes depend on this tokenizer: do not change what it returns."""
    word_pattern, non_text_pattern = (
        regex.compile(_VERSION_1_WORD, regex.V1),
        regex.compile(_VERSION_1_NON_TEXT),
    )

    def tokenize(run: str) -> list[str]:
        run = normalize_text(html.unescape(run), language)
        if (word := run.strip('.,;:!?"()')).isascii() and word.isalpha():
            return [word] if len(word) > 1 else []
        tokens = []
        for han, word in word_pattern.findall(non_text_pattern.sub(" ", run)):
            if han:
                tokens += _split_into_bigrams(han)
            elif (word := _strip_clitics(word, language)) and not _ONE_LETTER.fullmatch(word):
                tokens.append(word)
        return tokens

    return tokenize


def _make_treebank_tokenizer(language: str) -> Tokenizer:
    from nltk.tokenize import TreebankWordTokenizer

    split = TreebankWordTokenizer().tokenize

    def tokenize(run: str) -> list[str]:
        run = normalize_text(run, language)
        if (word := run.rstrip(".,;:!?")).isalpha() and word not in _TREEBANK_CONTRACTIONS:
            return [word]  # what the library's two dozen patterns would give
        tokens = split(run.replace(".", " "))
        return [token for token in tokens if token not in _CLITICS and any(map(str.isalpha, token))]

    return tokenize


@cache
def get_tokenizer(
    name: str, language: str, version: int = 1, unspaced_script: str | None = None
) -> Tokenizer:
    """Return the tokenizer `name`: words, treebank or whitespace. The last two arguments apply to words."""
    if name == "whitespace":
        return lambda run: [run]
    if name == "treebank":
        return _make_treebank_tokenizer(language)
    if version == 1:
        return _make_version_1_word_tokenizer(language)
    if unspaced_script:
        return _make_segmenting_tokenizer(language, unspaced_script)
    return _make_word_tokenizer(language)
