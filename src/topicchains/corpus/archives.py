"""Zip archives: their limits, and their extraction to a temporary directory."""

import io
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import IO

from topicchains.corpus.files import check_expanded_size
from topicchains.errors import InputError

MAX_MEMBERS = 500_000
MAX_DEPTH = 32


@contextmanager
def _open_archive(path: Path, stream: IO[bytes] | None = None) -> Iterator[zipfile.ZipFile]:
    """Open the zip file `path`, or its content `stream`, if its declared sizes are within the limits.

    When read in blocks, a member yields no more than it declares.
    """
    try:
        with zipfile.ZipFile(stream or path) as archive:
            members = archive.infolist()
            if len(members) > MAX_MEMBERS:
                raise InputError(f"{path} holds {len(members):,} files; the limit is {MAX_MEMBERS:,}")
            check_expanded_size(path, sum(member.file_size for member in members))
            for member in members:
                if member.flag_bits & 1:
                    raise InputError(f"{path} is encrypted: unpack it, and give the directory")
                # The other decompressors have no bound on their output.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InputError(
                        f"{path} is not compressed with deflate: unpack it, and give the directory"
                    )
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, UnicodeError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def check_package(path: Path, data: bytes, max_xml_bytes: int | None = None) -> None:
    """Check a docx file or workbook before its library reads it, which would inflate each part whole."""
    with _open_archive(path, io.BytesIO(data)) as archive:
        sizes = [member.file_size for member in archive.infolist() if ".xml" in member.filename]
        if max_xml_bytes and max(sizes, default=0) > max_xml_bytes:
            raise InputError(
                f"{path} has a part that expands to more than {max_xml_bytes >> 20} MB, the limit"
            )
        if name := archive.testzip():
            raise zipfile.BadZipFile(f"Bad CRC-32 for file {name!r}")


def _get_member_parts(member: zipfile.ZipInfo, path: Path) -> tuple[str, ...]:
    name = member.filename
    if not member.flag_bits & 0x800 and member.create_system == 3:  # macOS and Linux omit the UTF-8 flag
        name = name.encode("cp437").decode(errors="replace")
    member_path = PureWindowsPath(name)  # which takes either slash
    if member_path.anchor or ".." in member_path.parts:
        raise InputError(f"{path} holds a path that leads outside the archive: {name!r:.80}")
    if len(member_path.parts) > MAX_DEPTH:
        raise InputError(f"{path} has directories nested more than {MAX_DEPTH} deep, the limit")
    return member_path.parts


def _extract_archive(path: Path, directory: Path) -> None:
    """Write regular files only. A directory that holds all of them is left out of their paths."""
    with _open_archive(path) as archive:
        members = [(member, _get_member_parts(member, path)) for member in archive.infolist()]
        members = [
            (member, parts)
            for member, parts in members
            if parts and not member.filename.endswith(("/", "\\")) and parts[0] != "__MACOSX"
        ]
        has_root = len({parts[0] for _, parts in members}) == 1 and len(members[0][1]) > 1
        directory.mkdir(parents=True)
        for member, parts in members:
            target = directory.joinpath(*parts[has_root:])
            if target.exists():
                raise InputError(f"{path} holds {member.filename!r:.80} twice")
            target.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, target.open("wb") as output:
                shutil.copyfileobj(source, output)


@contextmanager
def extract_archives(names: Mapping[Path, str]) -> Iterator[Path]:
    """Yield a temporary directory with the files of one archive, or a subdirectory for each of several."""
    with TemporaryDirectory(prefix="topicchains-") as root:
        directories = {path: Path(root, name) for path, name in names.items()}
        for path, directory in directories.items():
            _extract_archive(path, directory)
        try:
            yield directory if len(names) == 1 else Path(root)
        except InputError as error:
            message = str(error)
            for path, directory in directories.items():
                message = message.replace(str(directory), str(path))
            raise InputError(message) from None
