"""Reading and decoding input files, gzipped or not, with one-line errors."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from topicchains.corpus.options import CorpusOptions
from topicchains.errors import InputError

MAX_BYTES = 4 << 30  # of a file that is held in memory whole, after gunzip
MAX_EXPANSION = 100  # text compresses about 4 to 1, and a decompression bomb 1,000 to 1
MIN_EXPANSION_LIMIT = 64 << 20  # bytes to which any file may expand


class Encoding(NamedTuple):
    """A file's codec, with the flag that sets it and the number of files to which that flag applies."""

    name: str
    flag: str = "--encoding"
    file_count: int = 1

    @staticmethod
    def from_options(options: CorpusOptions, role: str, file_count: int = 1) -> "Encoding":
        """Return the encoding of the `role` files: input, metadata, venues, vocabulary or stop_words."""
        name = getattr(options, f"{role}_encoding") or options.encoding
        return Encoding(name, f"--{role.replace('_', '-')}-encoding", file_count)

    def make_error(self, path: Path) -> InputError:
        """Return the error for a `path` that is not in this encoding. Its advice affects no other file."""
        advice = f"name its encoding with {self.flag}, such as cp1252 or utf-16"
        if self.file_count > 1:
            advice = f"convert it, or use {self.flag} if all {self.file_count:,} files share one encoding"
        return InputError(f"{path} is not {self.name} text: {advice}")


def get_uncompressed_name(path: Path) -> Path:
    """Return the file name of `path` without `.gz`."""
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name)


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """Open `path` as a decompressed binary stream."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def _decode_stream(path: Path, encoding: Encoding, stream: IO[bytes]) -> Iterator[IO[str]]:
    codec = "utf-8-sig" if codecs.lookup(encoding.name).name == "utf-8" else encoding.name
    try:
        with io.TextIOWrapper(stream, codec) as text:
            yield text
    except UnicodeError:
        raise encoding.make_error(path) from None


@contextmanager
def open_text(path: Path, encoding: Encoding) -> Iterator[IO[str]]:
    """Open `path` as a text stream of any length."""
    with open_bytes(path) as stream, _decode_stream(path, encoding, stream) as text:
        yield text


def check_expanded_size(path: Path, size: int) -> None:
    """Refuse a file whose content, `size` bytes after any decompression, is past the limits."""
    if size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 30} GB, the limit for one file: split it")
    if size > MIN_EXPANSION_LIMIT and size > MAX_EXPANSION * path.stat().st_size:
        raise InputError(
            f"{path} expands to more than {MAX_EXPANSION} times its size, the limit: "
            "if you trust it, save it uncompressed"
        )


def read_bytes(path: Path) -> bytes:
    """Return the decompressed content of `path`, within the limits of `check_expanded_size`."""
    with open_bytes(path) as stream:
        check_expanded_size(path, file_size := path.stat().st_size)
        blocks: list[bytes] = []
        size = 0
        while block := stream.read(min(file_size + (1 << 16), 1 << 24)):
            blocks.append(block)
            check_expanded_size(path, size := size + len(block))
    return b"".join(blocks)


def read_lines(path: Path, encoding: Encoding) -> list[str]:
    """Return the lines with their line ends. In a single string, one emoji would quadruple the memory."""
    with _decode_stream(path, encoding, io.BytesIO(read_bytes(path))) as stream:
        lines = stream.readlines()
    null_count = sum(line.count("\0") for line in lines if "\0" in line)
    if null_count > sum(map(len, lines)) / 20:  # UTF-16 or binary; text extracted from a PDF has only a few
        raise encoding.make_error(path)
    return [line.replace("\0", " ") for line in lines] if null_count else lines


def read_text(path: Path, encoding: Encoding) -> str:
    """Return the decoded content of `path`."""
    return "".join(read_lines(path, encoding))
