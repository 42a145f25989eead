"""The registry of input formats. An entry here adds a `--format` choice, its suffixes and its reader."""

from typing import NamedTuple


class InputFormat(NamedTuple):
    """The reader and file names of one format.

    Attributes
    ----------
    reader
        `module:function` in `topicchains.corpus.readers`, imported on first use. The function takes
        `(InputFiles, CorpusOptions, TextCoverage)` and returns `Documents`.
    suffixes
        The file name suffixes that imply the format, in lower case.
    priority
        Breaks a tie between the most frequent formats of a directory: counts take precedence over their
        vocabulary file, and texts over a table about them.
    needs_vocabulary
        Whether the file holds word indices into a separate vocabulary file.
    """

    reader: str
    suffixes: tuple[str, ...] = ()
    priority: int = 0
    needs_vocabulary: bool = False


FORMATS = {
    "text": InputFormat("text:read_text_files", (".txt", ".text", ".md", ""), priority=1),
    "lines": InputFormat("text:read_text_lines"),
    "csv": InputFormat("table_documents:read_tables", (".csv",)),
    "tsv": InputFormat("table_documents:read_tables", (".tsv", ".tab")),
    "xlsx": InputFormat("table_documents:read_tables", (".xlsx", ".xlsm", ".xls", ".ods")),
    "json": InputFormat("table_documents:read_tables", (".jsonl", ".ndjson", ".json")),
    "arnetminer": InputFormat("table_documents:read_tables"),
    "parquet": InputFormat("table_documents:read_tables", (".parquet", ".pq")),
    "ris": InputFormat("table_documents:read_tables", (".ris",)),
    "wos": InputFormat("table_documents:read_tables", (".ciw", ".isi")),
    "mallet": InputFormat("table_documents:read_tables"),
    "document": InputFormat("office:read_office_files", (".pdf", ".docx")),
    "matrix-market": InputFormat(
        "counts:read_matrix_market", (".mm", ".mtx"), priority=2, needs_vocabulary=True
    ),
    "lda-c": InputFormat(
        "counts:read_lda_c", (".dat", ".ldac", ".lda-c", ".blei"), priority=2, needs_vocabulary=True
    ),
    "uci": InputFormat("counts:read_uci", (".uci",), priority=2, needs_vocabulary=True),
    "mat": InputFormat("counts:read_mat", (".mat",), priority=2),
    "markup": InputFormat("markup:read_markup", (".xml", ".tei", ".html", ".htm", ".xhtml")),
    "play": InputFormat("markup:read_markup"),
    "prose": InputFormat("markup:read_markup"),
}
ARCHIVE = "zip"  # not a format of its own: `--format` applies to the files in it
FORMAT_BY_SUFFIX = {suffix: name for name, entry in FORMATS.items() for suffix in entry.suffixes}
FORMAT_BY_SUFFIX[".zip"] = ARCHIVE
