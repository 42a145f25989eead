"""The steps from `CorpusOptions` to `Documents`: run the reader, join metadata, filter and split."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pkgutil import resolve_name

from topicchains.corpus.archives import extract_archives
from topicchains.corpus.coverage import TextCoverage
from topicchains.corpus.discovery import discover_files, get_source_names
from topicchains.corpus.documents import Documents, make_default_ids
from topicchains.corpus.formats import ARCHIVE, FORMATS
from topicchains.corpus.metadata import assign_roles, join_metadata
from topicchains.corpus.options import CorpusOptions
from topicchains.corpus.readers.counts import read_matrix
from topicchains.corpus.readers.table_documents import records_to_documents
from topicchains.corpus.readers.tables import frame_to_records
from topicchains.corpus.selection import drop_empty_documents, filter_by_author_papers, split_into_passages
from topicchains.errors import InputError
from topicchains.formatting import format_preview

logger = logging.getLogger(__name__)


def read_documents(options: CorpusOptions) -> Documents:
    """Read `options.source` and apply every option that precedes tokenization."""
    coverage = TextCoverage()
    documents = (_read_files if get_source_names(options) else _read_object)(options, coverage)
    coverage.report(documents.notes)
    if not documents.table_columns:
        for name in ("text_column", "id_column", "venues", "delimiter"):
            if name in options.to_dict():
                raise InputError(f"{name} applies to tables, and this input is not one")
    if options.vocabulary is not None and documents.tokens is None:
        raise InputError("vocabulary names the words of a file or matrix of counts, and this input is text")
    if options.unit != "speech" and documents.unit is None:
        raise InputError("unit applies to plays and TEI novels; to split other texts, use --passage-words")
    if options.metadata is not None:
        join_metadata(documents, options)
    assign_roles(documents, options)
    if options.drop_empty:
        documents = drop_empty_documents(documents)
    if options.min_author_papers:
        documents = filter_by_author_papers(documents, options.min_author_papers)
    return split_into_passages(documents, options.passage_words) if options.passage_words else documents


def _read_object(options: CorpusOptions, coverage: TextCoverage) -> Documents:
    source = options.source
    if hasattr(source, "iloc"):
        return records_to_documents(frame_to_records(source), options, coverage, "the DataFrame")
    if getattr(source, "ndim", 0) == 2 and source.dtype.kind in "biuf":
        return read_matrix(source, options)
    if not isinstance(source, Iterable) or isinstance(source, Mapping | bytes):
        raise InputError(
            f"cannot read documents from {source!r:.40}: give a path, a table, a matrix or a list"
        )
    items = list(source)
    if any(isinstance(item, str) for item in items):
        if others := [item for item in items if not isinstance(item, str)]:
            raise InputError(f"a list of texts must hold only strings, not {others[0]!r:.40}")
        return Documents(make_default_ids(len(items)), [str(item) for item in items])
    return Documents.from_tokens(items)


def _read_files(options: CorpusOptions, coverage: TextCoverage, is_in_archive: bool = False) -> Documents:
    inputs = discover_files(options)
    if inputs.format != ARCHIVE:
        if options.delimiter and inputs.format not in ("csv", "tsv"):
            raise InputError(f"delimiter applies to CSV and TSV files, and this input is {inputs.format}")
        read = resolve_name(f"topicchains.corpus.readers.{FORMATS[inputs.format].reader}")
        documents = read(inputs, options, coverage)
    elif is_in_archive:
        raise InputError(f"{next(iter(inputs.files))} is an archive inside an archive: unpack the outer one")
    else:
        with extract_archives(inputs.files) as directory:
            documents = _read_files(replace(options, source=directory), coverage, is_in_archive=True)
    if inputs.skipped and documents.tokens is None:  # counts come with vocabulary and title files
        logger.warning(
            f"Read {len(inputs.files):,} {inputs.format} files and left out {len(inputs.skipped):,} others: "
            f"{format_preview(inputs.skipped)}"
        )
    if inputs.outputs:
        documents.notes.append(f"Outputs of topicchains were left out: {format_preview(inputs.outputs)}")
    return documents
