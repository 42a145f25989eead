"""The job that prepares a study's corpora."""

import json
from dataclasses import replace
from functools import lru_cache

from topicchains.corpus.corpus import Corpus
from topicchains.corpus.documents import Documents
from topicchains.corpus.loading import read_documents
from topicchains.corpus.options import CorpusOptions
from topicchains.corpus.queries import add_author_words, split_off_queries
from topicchains.errors import InputError, StorageError
from topicchains.store.atomic import write_atomically
from topicchains.store.corpus_file import save_corpus
from topicchains.study.formulas import validate_formulas
from topicchains.study.plan import Plan, PlannedCorpus


def prepare_corpora(plan: Plan) -> None:
    """Save each missing corpus, and the fingerprint of each input as this release reads it.

    A corpus file of an earlier release is kept, because its fits and checkpoints depend on it. Its input is
    read once more, so that the fingerprints show whether the preprocessing has changed it.
    """
    # Corpora that differ only in their extras share one pass over the input.
    read = lru_cache(maxsize=1)(
        lambda options: read_documents(CorpusOptions.from_kwargs(**json.loads(options)))
    )
    for planned in plan.corpora.values():
        if (is_stored := plan.has_file(planned.path)) and plan.has_file(planned.fingerprint_path):
            continue
        try:
            corpus, queries = _build_corpus(read(json.dumps(planned.options)), planned)
            fingerprint = corpus.fingerprint
        except InputError as error:
            if not is_stored or isinstance(error, StorageError):
                raise InputError(f"corpora.{planned.name}: {error}") from None
            fingerprint = f"refused: {error}"
        if not is_stored:
            save_corpus(corpus, plan.directory / planned.path, queries, name=planned.name)
        with write_atomically(plan.directory / planned.fingerprint_path) as temporary:
            temporary.write_text(fingerprint, encoding="utf-8", errors="replace")
    validate_formulas(plan)


def _build_corpus(documents: Documents, planned: PlannedCorpus) -> tuple[Corpus, Corpus | None]:
    extras, query_documents = planned.extras, None
    if extras.queries:
        documents, query_documents = split_off_queries(documents, extras.queries)
    corpus = Corpus.from_documents(documents, CorpusOptions.from_kwargs(**planned.options))
    if extras.stand_in is True or extras.stand_in in documents.table_columns:
        corpus = replace(corpus, recipe={**corpus.recipe, "stand_in": True})
    queries = corpus.encode_documents(query_documents).corpus if query_documents else None
    return add_author_words(corpus) if extras.author_words else corpus, queries
