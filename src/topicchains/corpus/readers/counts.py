"""Readers of word counts: LDA-C, UCI bag-of-words, Matrix Market, MATLAB files and sparse matrices."""

import io
import logging
import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from topicchains.corpus.coverage import TextCoverage
from topicchains.corpus.discovery import InputFiles, find_vocabulary_file
from topicchains.corpus.documents import Documents, check_token_count, make_default_ids
from topicchains.corpus.files import Encoding, read_bytes, read_lines, read_text
from topicchains.corpus.options import CorpusOptions
from topicchains.corpus.ragged import RaggedStringArray, lengths_to_offsets
from topicchains.errors import InputError

MAX_DOCUMENTS = 100_000_000
_LDA_C_LINE = re.compile(r"\s*\d{1,18}(?:\s+\d{1,18}:\d{1,18})*+\s*", re.ASCII)
_ZERO_FRACTION = re.compile(r"\.0+(?=\s|$)")  # gensim writes counts as floats
_DICTIONARY_LINE = re.compile(r"(\d+)\t([^\t]+)\t\d+")  # gensim's id, word and document frequency
logger = logging.getLogger(__name__)


def _load_vocabulary(vocabulary: Any, options: CorpusOptions) -> list[str]:
    if isinstance(vocabulary, str | os.PathLike):
        text = read_text(Path(vocabulary).expanduser(), Encoding.from_options(options, "vocabulary"))
        lines = [line.strip() for line in text.rstrip().split("\n")]
        entries = [_DICTIONARY_LINE.fullmatch(line) for line in lines[lines[0].isdecimal() :]]
        if entries and all(entries):
            words = {int(entry[1]): entry[2] for entry in entries if entry}
            return [words.get(index, "") for index in range(len(words))]
        return lines
    if isinstance(vocabulary, dict):  # word to column, as scikit-learn keeps it
        return sorted(vocabulary, key=vocabulary.__getitem__)
    if not hasattr(vocabulary, "__iter__"):
        raise InputError(f"vocabulary must be a file or a list of words, not {vocabulary!r:.40}")
    return [str(word) for word in vocabulary]


def _get_file_and_vocabulary(
    inputs: InputFiles, options: CorpusOptions, is_required: bool = True
) -> tuple[Path, list[str]]:
    if len(inputs.files) > 1:
        raise InputError(f"give one {inputs.format} file, not {len(inputs.files)}")
    (path,) = inputs.files
    vocabulary = find_vocabulary_file(path) if options.vocabulary is None else options.vocabulary
    if vocabulary is not None:
        return path, _load_vocabulary(vocabulary, options)
    problem = f"{path} holds word indices and there is no vocab.txt beside it"
    if is_required:
        raise InputError(f"{problem}: give --vocabulary FILE")
    logger.warning(f"{problem}, so words are column numbers from 0: give --vocabulary FILE.")
    return path, []


def _entries_to_documents(
    entries: tuple[Any, Any, Any], document_count: int, vocabulary: list[str], source: object
) -> Documents:
    """Expand `entries`: the row indices, word indices and counts of a matrix, each shape (n_entries,)."""
    rows, words, counts = entries
    if document_count > MAX_DOCUMENTS:
        raise InputError(f"{source} holds {document_count:,} documents; the limit is {MAX_DOCUMENTS:,}")
    if not np.all(np.isfinite(counts) & (counts >= 0) & (counts == np.floor(counts))):
        raise InputError(f"{source} must hold counts: whole numbers, none negative")
    check_token_count(counts.sum(dtype=np.float64), source)
    if np.any((rows < 0) | (rows >= document_count)):
        raise InputError(f"{source} names a document outside its {document_count:,}")
    if np.any((words < 0) | (words >= len(vocabulary))):
        raise InputError(f"{source} names a word outside its vocabulary of {len(vocabulary):,}")
    if "" in vocabulary:
        raise InputError(f"word {vocabulary.index('') + 1} of the vocabulary of {source} is blank")
    order = np.argsort(rows, kind="stable")
    distinct = RaggedStringArray.from_rows([vocabulary])
    codes = np.repeat(distinct.codes[words[order]], counts[order].astype(np.int64))
    offsets = lengths_to_offsets(np.bincount(rows, counts, document_count).astype(np.int64))
    tokens = RaggedStringArray(distinct.names, codes, offsets)
    return Documents(make_default_ids(document_count), tokens=tokens, has_word_order=False)


def read_lda_c(inputs: InputFiles, options: CorpusOptions, coverage: TextCoverage) -> Documents:
    """Read LDA-C: per line, a number N and N pairs `word:count`, with word indices from 0."""
    path, vocabulary = _get_file_and_vocabulary(inputs, options)
    rows = []
    for number, line in enumerate(read_lines(path, inputs.encoding), 1):
        if not line.strip():
            continue
        if "." in line and "." in (line := _ZERO_FRACTION.sub("", line)):
            raise InputError(
                f"{path}, line {number}: expected whole numbers; weights such as TF-IDF are not counts"
            )
        values = np.array(line.replace(":", " ").split() if _LDA_C_LINE.fullmatch(line) else [-1], np.int64)
        if values[0] != len(values) // 2:
            raise InputError(f"{path}, line {number}: expected a number N and then N pairs of word:count")
        rows.append(values[1:].reshape(-1, 2))
    words, counts = np.concatenate([np.empty((0, 2), np.int64), *rows]).T
    documents = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    return _entries_to_documents((documents, words, counts), len(rows), vocabulary, path)


def read_uci(inputs: InputFiles, options: CorpusOptions, coverage: TextCoverage) -> Documents:
    """Read UCI bag-of-words: three sizes, then lines `document word count`, with indices from 1."""
    path, vocabulary = _get_file_and_vocabulary(inputs, options)
    *header, body = [*read_text(path, inputs.encoding).split(None, 3), ""][:4]
    try:
        document_count, n_words, n_entries = map(int, header)
        with warnings.catch_warnings(action="ignore"):  # of an empty body
            rows, words, counts = np.loadtxt(io.StringIO(body), np.int64, ndmin=2).T
    except (ValueError, OverflowError):
        raise InputError(
            f"{path} is not UCI bag-of-words: three sizes, then lines of document word count"
        ) from None
    if (n_words, n_entries) != (len(vocabulary), len(rows)):
        raise InputError(
            f"{path} declares {n_words:,} words and {n_entries:,} entries, "
            f"but there are {len(vocabulary):,} and {len(rows):,}"
        )
    return _entries_to_documents((rows - 1, words - 1, counts), document_count, vocabulary, path)


def read_matrix_market(inputs: InputFiles, options: CorpusOptions, coverage: TextCoverage) -> Documents:
    """Read a matrix of documents by words, or of words by documents if only its rows fit the vocabulary."""
    from scipy.io import mminfo, mmread
    from scipy.sparse import coo_array

    path, vocabulary = _get_file_and_vocabulary(inputs, options, is_required=False)
    data = (read_text(path, inputs.encoding) + "\n").encode()
    try:
        *shape, entry_count = mminfo(io.BytesIO(data))[:3]
        # SciPy allocates what the header declares. A symmetric array lists half of its entries.
        if entry_count > len(data) or max(shape) > MAX_DOCUMENTS:
            raise ValueError(f"it declares {shape[0]:,} by {shape[1]:,} with {entry_count:,} entries")
        cells = coo_array(mmread(io.BytesIO(data)))
    except (ValueError, OverflowError) as error:
        raise InputError(f"cannot read {path} as a Matrix Market file: {error}") from None
    is_transposed = shape[0] == len(vocabulary) != shape[1]
    cells = cells.T if is_transposed else cells
    if vocabulary and cells.shape[1] != len(vocabulary):
        raise InputError(
            f"{path} is {shape[0]:,} by {shape[1]:,}, but the vocabulary has {len(vocabulary):,} words"
        )
    if cells.dtype.kind == "c":
        raise InputError(f"{path} must hold counts, not complex numbers")
    columns = cells.col
    if not vocabulary:
        used_columns, columns = np.unique(columns, return_inverse=True)
        vocabulary = list(map(str, used_columns.tolist()))
    documents = _entries_to_documents((cells.row, columns, cells.data), cells.shape[0], vocabulary, path)
    documents.notes.append(f"Each {'column' if is_transposed else 'row'} of the matrix is a document.")
    return documents


def word_counts_to_tokens(word_counts: list[dict[str, Any]], source: object) -> Documents:
    """Expand a mapping from word to count for each document."""
    try:
        entries = [{word: float(n) for word, n in row.items() if word.strip()} for row in word_counts]
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"{source}: each unigramCount must be an object of words and their counts") from None
    words = RaggedStringArray.from_rows(entries)
    counts = np.array([count for row in entries for count in row.values()])
    rows = np.repeat(np.arange(len(entries)), np.diff(words.offsets))
    return _entries_to_documents((rows, words.codes, counts), len(entries), words.names, source)


def read_matrix(matrix: Any, options: CorpusOptions) -> Documents:
    """Read counts of shape (n_documents, n_words). Without a vocabulary, a word is its column index."""
    from scipy.sparse import csr_array

    vocabulary = None if options.vocabulary is None else _load_vocabulary(options.vocabulary, options)
    document_count, column_count = matrix.shape
    if vocabulary is not None and len(vocabulary) != column_count:
        raise InputError(
            f"the matrix has {column_count:,} columns but the vocabulary has {len(vocabulary):,} words"
        )
    cells = csr_array(matrix).sorted_indices().tocoo()
    words = vocabulary or [str(column) for column in range(column_count)]
    return _entries_to_documents((cells.row, cells.col, cells.data), document_count, words, "the matrix")


def read_mat(inputs: InputFiles, options: CorpusOptions, coverage: TextCoverage) -> Documents:
    """Read the Topic Modeling Toolbox's variables WS, DS and WO, and optionally AD, AN and titles."""
    from scipy.io import loadmat
    from scipy.sparse import csr_array

    source = next(iter(inputs.files)).parent
    arrays: dict[str, Any] = {}
    for path in inputs.files:
        data = io.BytesIO(read_bytes(path))
        try:
            variables = loadmat(data, variable_names=["WS", "DS", "WO", "AD", "AN", "titles"])
        except Exception as error:  # scipy raises many exception types on a damaged file
            raise InputError(f"cannot read {path} as a MATLAB file: {error}") from None
        if repeated := [name for name in variables if name in arrays and not name.startswith("__")]:
            raise InputError(
                f"more than one file in {source} holds {repeated[0]}: name the files of one corpus"
            )
        arrays |= variables
    if missing := [name for name in ("WS", "DS", "WO", *["AN"] * ("AD" in arrays)) if name not in arrays]:
        raise InputError(f"the .mat files lack {', '.join(missing)}: give the directory that holds them all")

    def get_strings(name: str) -> list[str]:
        return ["".join(np.ravel(cell)).strip() for cell in arrays[name].ravel()]

    rows, words = (arrays[name].ravel().astype(np.int64) - 1 for name in ("DS", "WS"))
    document_count = arrays["AD"].shape[1] if "AD" in arrays else int(rows.max(initial=-1)) + 1
    sizes = [
        (len(rows), len(words)),
        (arrays["titles"].size if "titles" in arrays else document_count, document_count),
    ]
    sizes += [(arrays["AD"].shape[0], arrays["AN"].size)] if "AD" in arrays else []
    if any(actual != expected for actual, expected in sizes):
        raise InputError(f"the .mat files in {source} disagree on the number of tokens, papers or authors")
    documents = _entries_to_documents(
        (rows, words, np.ones(len(rows), np.int8)), document_count, get_strings("WO"), source
    )
    if "AD" in arrays:
        names, papers = get_strings("AN"), csr_array(arrays["AD"].T)
        documents.authors = [
            [names[author] for author in row] for row in np.split(papers.indices, papers.indptr[1:-1])
        ]
    if "titles" in arrays:
        documents.metadata["title"] = get_strings("titles")
    return documents
