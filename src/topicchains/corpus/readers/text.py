"""Plain text: one document per file or per line."""

import logging
from collections.abc import Iterable

from topicchains.corpus.coverage import TextCoverage
from topicchains.corpus.discovery import InputFiles
from topicchains.corpus.documents import Documents, make_default_ids
from topicchains.corpus.files import read_lines, read_text
from topicchains.corpus.options import CorpusOptions
from topicchains.corpus.readers.gutenberg import strip_gutenberg_boilerplate
from topicchains.corpus.signatures import has_mallet_lines
from topicchains.errors import InputError

logger = logging.getLogger(__name__)


def files_to_documents(
    file_names: Iterable[str], texts: list[str], ids: list[str] | None = None
) -> Documents:
    """Name `texts` by their files, unless they have `ids`. Several subdirectories become labels."""
    names = [name.encode(errors="replace").decode() for name in file_names]
    documents = Documents(ids or names, texts, metadata={"file": names}, has_source_ids=True)
    if duplicate := documents.find_duplicate_id():
        raise InputError(f"{duplicate} exists both plain and gzipped: remove one")
    directories = [name.rpartition("/")[0] for name in names]
    if len(set(directories)) > 1:
        documents.labels = documents.metadata["folder"] = directories
    return documents


def read_text_files(inputs: InputFiles, options: CorpusOptions, coverage: TextCoverage) -> Documents:
    """Read each file as a document."""
    texts = [strip_gutenberg_boilerplate(read_text(path, inputs.encoding), coverage) for path in inputs.files]
    return files_to_documents(inputs.files.values(), texts)


def read_text_lines(inputs: InputFiles, options: CorpusOptions, coverage: TextCoverage) -> Documents:
    """Read each line as a document."""
    lines = [line.rstrip() for path in inputs.files for line in read_lines(path, inputs.encoding)]
    if has_mallet_lines(lines[:100]):
        logger.warning("Each line seems to start with an id and a label: if so, give --format mallet.")
    return Documents(make_default_ids(len(lines)), lines)
