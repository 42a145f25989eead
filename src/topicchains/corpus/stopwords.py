"""Stop lists, by name or from a file."""

from functools import cache
from importlib.machinery import PathFinder
from importlib.resources import files
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

from topicchains.corpus.files import Encoding, read_text
from topicchains.errors import InputError

# By ISO 639-1 code. The languages with a list in bm25s come first; the others have one in stopwordsiso, whose
# lists for the former hold content words too, such as the German for "God" and the Russian for "work".
_BM25S_LANGUAGES = {
    **{"en": "english", "zh": "chinese", "da": "danish", "nl": "dutch", "fr": "french", "de": "german"},
    **{"it": "italian", "ko": "korean", "no": "norwegian", "pt": "portuguese", "ru": "russian"},
    **{"es": "spanish", "sv": "swedish", "tr": "turkish"},
}
LANGUAGE_BY_CODE = _BM25S_LANGUAGES | {
    **{"af": "afrikaans", "ar": "arabic", "hy": "armenian", "eu": "basque", "bn": "bengali", "br": "breton"},
    **{"bg": "bulgarian", "ca": "catalan", "hr": "croatian", "cs": "czech", "eo": "esperanto"},
    **{"et": "estonian", "fi": "finnish", "gl": "galician", "el": "greek", "gu": "gujarati", "ha": "hausa"},
    **{"he": "hebrew", "hi": "hindi", "hu": "hungarian", "id": "indonesian", "ga": "irish", "ja": "japanese"},
    **{"ku": "kurdish", "la": "latin", "lv": "latvian", "lt": "lithuanian", "ms": "malay", "mr": "marathi"},
    **{"fa": "persian", "pl": "polish", "ro": "romanian", "sk": "slovak", "sl": "slovenian", "so": "somali"},
    **{"st": "sesotho", "sw": "swahili", "tl": "tagalog", "th": "thai", "uk": "ukrainian", "ur": "urdu"},
    **{"vi": "vietnamese", "yo": "yoruba", "zu": "zulu"},
}
LANGUAGES = tuple(LANGUAGE_BY_CODE.values())
LIST_NAMES = (*LANGUAGES, "nltk", "none", "schaefer")


def _parse_stop_list(text: str) -> list[str]:
    return [word for line in text.splitlines() for word in line.partition("#")[0].replace(",", " ").split()]


def is_named_list(name: str) -> bool:
    """Return whether `name` is a built-in stop list rather than a path."""
    return name.lower() in LIST_NAMES


@cache
def _load_bm25s_lists() -> Any:
    """Load the module of lists alone: its package would import scipy and numba, and start JAX's threads."""
    package: Any = find_spec("bm25s")
    spec: Any = PathFinder.find_spec("stopwords", package.submodule_search_locations)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _read_packaged_list(name: str) -> list[str]:
    path = files(__package__).joinpath("stoplists", f"{name}.txt")
    return _parse_stop_list(path.read_text("utf-8")) if path.is_file() else []


@cache
def get_named_list(name: str, tokenizer_version: int = 2) -> list[str]:
    """Return the words of the built-in stop list `name`, one of `LIST_NAMES`."""
    if name in ("none", "schaefer"):
        return _read_packaged_list(name)
    if name == "nltk" or name in _BM25S_LANGUAGES.values():
        suffix = "EN_PLUS" if name in ("nltk", "english") else name.upper()
        additions = _read_packaged_list(name) if tokenizer_version > 1 or name == "english" else []
        return [*getattr(_load_bm25s_lists(), f"STOPWORDS_{suffix}"), *additions]
    import stopwordsiso

    code = next(code for code, language in LANGUAGE_BY_CODE.items() if language == name)
    # The Greek list has the increment sign for some deltas.
    return sorted(word.replace("\u2206", "\u03b4") for word in stopwordsiso.stopwords(code)) + (
        _read_packaged_list(name)
    )


def load_stop_list(name: str, encoding: Encoding, tokenizer_version: int) -> list[str]:
    """Return the words of the built-in list or the file `name`."""
    if is_named_list(name):
        return get_named_list(name.lower(), tokenizer_version)
    if not Path(name).expanduser().is_file():
        raise InputError(
            f"no stop list {name!r}: stop words are a file or one of {', '.join(sorted(LIST_NAMES))}"
        )
    return _parse_stop_list(read_text(Path(name).expanduser(), encoding))
