"""The recipe: the JSON values from which new documents are preprocessed as the corpus was.

It enters `Corpus.fingerprint`, so a new key must be absent at its default value. A stored recipe lacks the
keys that were added after it.
"""

import logging
from typing import Any

from topicchains.corpus.documents import Documents
from topicchains.corpus.files import Encoding
from topicchains.corpus.languages import TextSample
from topicchains.corpus.options import CorpusOptions
from topicchains.corpus.ragged import RaggedStringArray
from topicchains.corpus.stopwords import LANGUAGE_BY_CODE, is_named_list, load_stop_list
from topicchains.corpus.tokenization import has_word_rules
from topicchains.corpus.tokenizers import normalize_run, normalize_text
from topicchains.errors import InputError

logger = logging.getLogger(__name__)
_COPIED_OPTIONS = (
    "stem",
    "tfidf_stop_words",
    "min_count",
    "min_documents",
    "max_document_share",
    "max_words",
)


def make_recipe(options: CorpusOptions, documents: Documents) -> dict[str, Any]:
    """Return the part of the recipe that does not depend on the text."""
    is_text = documents.tokens is None or documents.has_raw_tokens
    recipe: dict[str, Any] = {"tokenizer": options.tokenizer if is_text else None}
    recipe |= {name: getattr(options, name) for name in _COPIED_OPTIONS}
    if recipe["tokenizer"] == "words" and options.tokenizer_version > 1:
        recipe["tokenizer_version"] = options.tokenizer_version
    if options.passage_words:
        recipe["passage_words"] = options.passage_words
    if documents.unit:
        recipe["unit"] = documents.unit
    if options.phrases or options.learn_phrases:
        if not documents.has_word_order:
            raise InputError("phrases need word order, and this input holds only counts")
        recipe["phrases"] = []
    return recipe


def add_language(recipe: dict[str, Any], options: CorpusOptions, runs: RaggedStringArray) -> None:
    """Add the language, its stop words and the need for a segmenter to `recipe`."""
    language = LANGUAGE_BY_CODE.get(name := (options.language or "").lower(), name)
    is_text = recipe["tokenizer"] is not None
    if is_text:
        sample = TextSample(runs)
        detected = sample.detect_language()
        if not language and options.tokenizer_version > 1:
            language = detected or ""
            if language not in ("", "english"):
                logger.info(f"The language is {language}, from the text; --language overrides it.")
            elif not (language or options.stop_words or sample.is_mostly_ascii()):
                logger.warning(
                    "No built-in stop list matches the text: give --language or --stop-words FILE."
                )
        elif detected not in (None, language or "english") and not options.stop_words:
            logger.warning(
                f"The stop words are {language or 'english'}, but the text looks {detected}: "
                f"give --language {detected}."
            )
        if has_word_rules(recipe) and (script := sample.find_unspaced_script()):
            recipe["unspaced_script"] = script
    language = language or "english"
    if is_text and not (options.stop_words or is_named_list(language)):
        raise InputError(f"there is no stop list for {language!r}: give --stop-words a file, or none")
    lists = list(options.stop_words or [language] * is_text)
    encoding = Encoding.from_options(options, "stop_words", sum(not is_named_list(name) for name in lists))
    words = [word for name in lists for word in load_stop_list(name, encoding, options.tokenizer_version)]
    normalize = normalize_run if has_word_rules(recipe) else normalize_text
    recipe["language"] = language
    recipe["stop_lists"] = [name.replace("\\", "/").rpartition("/")[2] for name in lists if name != "none"]
    recipe["stop_words"] = sorted({normalize(word, language) for word in words})
