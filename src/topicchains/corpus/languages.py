"""The choice of a corpus's language, by its script and by the stop list that matches its words best."""

import math
from collections import Counter
from functools import cache

import numpy as np
import regex

from topicchains.corpus.ragged import RaggedStringArray
from topicchains.corpus.stopwords import LANGUAGES, get_named_list
from topicchains.corpus.tokenizers import fold_spelling, normalize_text

SAMPLED_RUN_COUNT = 5000
# Function words are 20% to 50% of running text. A list of keywords matches no list this well, and is English.
MIN_STOP_WORD_SHARE = 0.1
MIN_DISTINCT_STOP_WORDS = 3
CERTAIN_ENGLISH_SHARE = 0.25
MIN_UNSPACED_SHARE = 0.05  # of the letters; a few quoted words do not call for a segmenter
UNSPACED_SCRIPTS = ("Hiragana", "Katakana", "Han", "Thai", "Lao", "Khmer", "Myanmar")
# The first language of a script is its default.
_LANGUAGES_BY_SCRIPT = {
    "Arabic": ("arabic", "persian", "urdu", "kurdish"),
    "Cyrillic": ("russian", "ukrainian", "bulgarian"),
    "Devanagari": ("hindi", "marathi"),
    "Han": ("chinese",),
    "Hangul": ("korean",),
    **dict.fromkeys(["Hiragana", "Katakana"], ("japanese",)),
    **{name: (name.lower(),) for name in ("Armenian", "Bengali", "Greek", "Gujarati", "Hebrew", "Thai")},
}
_LATIN_LANGUAGES = [name for name in LANGUAGES if not any(name in n for n in _LANGUAGES_BY_SCRIPT.values())]
_SCRIPTS = dict.fromkeys(["Latin", *_LANGUAGES_BY_SCRIPT, *UNSPACED_SCRIPTS])
_LETTER_SEQUENCE = "|".join(rf"(?P<{name}>\p{{{name}}}+)" for name in _SCRIPTS) + r"|(?P<other>\p{L})"
# Each of these lists shares most of its words with that of a more widely written language.
_PRIOR_WEIGHTS = dict.fromkeys(["afrikaans", "catalan", "galician", "malay"], 0.85)
_TURKISH_LETTERS = frozenset("\u0131\u011f\u0130")  # Turkish has few function words, but letters of its own


class TextSample:
    """A corpus's runs of non-whitespace characters at evenly spaced positions, with their counts."""

    def __init__(self, runs: RaggedStringArray) -> None:
        positions = np.linspace(0, len(runs.codes) - 1, min(len(runs.codes), SAMPLED_RUN_COUNT)).astype(int)
        self._run_counts = Counter(runs.names[code][:200] for code in runs.codes[positions].tolist())
        self._letter_counts: Counter[str] = Counter()
        for run, count in self._run_counts.items():
            if run.isascii():
                self._letter_counts["Latin"] += count * len(run) * (run.lower() != run.upper())
                continue
            for match in regex.finditer(_LETTER_SEQUENCE, run):
                self._letter_counts[str(match.lastgroup)] += count * len(match[0])

    def is_mostly_ascii(self) -> bool:
        """Return whether the text could be English, by its letters."""
        counts = self._run_counts
        return sum(count for run, count in counts.items() if not run.isascii()) <= max(counts.total() / 5, 20)

    def find_unspaced_script(self) -> str | None:
        """Return the name of a script without spaces between words, if the text has much of one."""
        counts = {name: self._letter_counts[name] for name in UNSPACED_SCRIPTS}
        if sum(counts.values()) <= MIN_UNSPACED_SHARE * self._letter_counts.total():
            return None
        if counts["Hiragana"] + counts["Katakana"] > counts["Han"] / 10:
            return "Japanese"
        return max(counts, key=counts.__getitem__).replace("Han", "Chinese")

    def detect_language(self) -> str | None:
        """Return the language, or None if the text gives too little evidence for any that has a stop list."""
        script = max(self._letter_counts, key=self._letter_counts.__getitem__, default="Latin")
        if script == "Han" and self.find_unspaced_script() == "Japanese":
            return "japanese"
        words: Counter[str] = Counter()
        for run, count in self._run_counts.items():
            # Single letters are in many lists, and in formulas.
            if len(word := normalize_text(run).strip(".,;:!?\"'()«»„“”¿¡،।")) > 1 and not word[0].isdigit():
                words[word] += count
        if script != "Latin":
            languages = _LANGUAGES_BY_SCRIPT.get(script, ())
            return max(languages, key=lambda name: _score(_match_list(words, name), name), default=None)
        english = _match_list(words, "english")
        if english.total() >= CERTAIN_ENGLISH_SHARE * words.total():
            return "english" if english else None
        matches = {name: _match_list(words, name) for name in _LATIN_LANGUAGES}
        for run, count in self._run_counts.items():
            if not _TURKISH_LETTERS.isdisjoint(run):
                matches["turkish"][run] = count
        best = max(matches, key=lambda name: _score(matches[name], name))
        has_evidence = (
            matches[best].total() >= MIN_STOP_WORD_SHARE * words.total()
            and len(matches[best].keys() - english.keys()) >= MIN_DISTINCT_STOP_WORDS
        )
        return best if has_evidence else None


@cache
def _get_folded_list(language: str) -> frozenset[str]:
    return frozenset(fold_spelling(word, language) for word in get_named_list(language))


def _match_list(words: Counter[str], language: str) -> Counter[str]:
    stop_words = _get_folded_list(language)
    if language == "persian":  # its folding would make Arabic words match
        return Counter({word: count for word, count in words.items() if word in stop_words})
    return Counter({w: count for w, count in words.items() if fold_spelling(w, language) in stop_words})


def _score(matches: Counter[str], language: str) -> float:
    """A match counts for less in a longer list, and a repeated one for less than another word."""
    weight = math.log(100_000 / len(get_named_list(language))) * _PRIOR_WEIGHTS.get(language, 1)
    return weight * sum(map(math.sqrt, matches.values()))
