"""The formats that are saved as .txt, recognised by how they start."""

import re
from pathlib import Path

from topicchains.corpus.files import open_bytes
from topicchains.errors import InputError

_SAMPLE_BYTES = 1 << 16
_SIGNATURES = {
    "json": r'\A\s*\{"[^\n]*(\}\s*\n\s*\{"|"authors")',  # ArnetMiner V11
    "wos": r"\A\s*(FN .*\nVR |PT [A-Z]\s*\nA[UF] |PT\tAU\t)",
    "ris": r"\A(.*\n){0,8}TY  - \w+\s*\n[A-Z]\w  - ",
    "matrix-market": r"\A%%MatrixMarket ",
}
_UNSUPPORTED_SIGNATURES = {
    "PubMed's format": r"\A\s*PMID- \d+\n",
    "BibTeX": r"(?i)\A(.*\n){0,4}@(article|book|inproceedings|incollection|misc)\{.*,\n",
    "EndNote's tagged format": r"\A\s*%0 .+\n%[A-Z] ",
}
_TABLE_HEADER = r"(?i)(?=.*[\t,;])(.{0,2000}[\t,;])?\"?(text|abstract)\"?([\t,;].{0,2000})?"
_MALLET_LINE = r"\S+ *\t[^\t]{0,100}\t.*"


def has_mallet_lines(lines: list[str]) -> bool:
    """Return whether most `lines` have a distinct id, a label and a text, separated by tabs."""
    ids = {line.partition("\t")[0] for line in lines if re.match(_MALLET_LINE, line)}
    return len(ids) > max(1, sum(bool(line.strip()) for line in lines) / 2)


def detect_text_format(path: Path, encoding_name: str, is_only_input: bool) -> str:
    """Return the format of a text file. Only a lone file can be a table: one of many is a transcript."""
    with open_bytes(path) as stream:
        data = stream.read(_SAMPLE_BYTES)
    start = re.sub(r"\r\n?", "\n", data.decode(encoding_name, "replace").removeprefix("\ufeff"))
    if re.search(r"(?m)^#\*", start) and re.search(r"(?m)^#(?:@|index)", start):
        return "arnetminer"
    for name, pattern in _SIGNATURES.items():
        if re.match(pattern, start):
            return name
    for name, pattern in _UNSUPPORTED_SIGNATURES.items():
        if re.match(pattern, start):
            raise InputError(f"{path} is in {name}, which is not supported: export the records as RIS or CSV")
    if is_only_input:
        lines = start.split("\n")
        if re.fullmatch(_TABLE_HEADER, lines[0]) or re.match(r"(?i)(doc_?)?id\t", lines[0]):
            return "tsv" if "\t" in lines[0] else "csv"
        if has_mallet_lines(lines[:-1] if len(data) == _SAMPLE_BYTES else lines):
            return "mallet"
    return "text"
