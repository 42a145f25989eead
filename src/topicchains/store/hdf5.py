"""Reading and writing the HDF5 files of topicchains.

HDF5 receives file objects, never paths, so it takes none of the locks that shared file systems refuse.
"""

import io
import json
import mmap
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from topicchains.errors import CorruptFileError, FormatVersionError, InputError, StorageError
from topicchains.store.atomic import write_atomically

FORMAT_VERSION = 2  # version 1 differs only in what it lacks
_KIND_DESCRIPTIONS = {"fit": "a fit", "corpus": "a prepared corpus", "checkpoint": "a checkpoint"}
_MIN_COMPRESSED_VALUES = 1024  # below this, the chunk index costs more than compression saves
_CHUNK_VALUES = 2**18
_MIN_MAPPED_BYTES = 2**25  # a smaller file is read into memory, and holds no descriptor

Arrays = dict[str, np.ndarray]


class _DeferredErrorFile(io.FileIO):
    """Holds a write error until HDF5 has closed the file, because HDF5 cannot close one whose writes fail."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        written = 0
        try:
            while written < len(view) and not self.error:
                written += super().write(view[written:])
        except OSError as error:
            self.error = error
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
            return size or 0


@contextmanager
def open_hdf5_stream(stream: BinaryIO | io.FileIO, kind: str, mode: str = "w") -> Iterator[h5py.File]:
    """Open `stream` for writing, with the format attributes of `kind`."""
    with h5py.File(stream, mode, libver=("v110", "v110")) as file:
        file.attrs.update(format=f"topicchains {kind}", format_version=FORMAT_VERSION)
        yield file


@contextmanager
def create_hdf5_file(
    path: str | Path, kind: str, *, durable: bool = True, copy_of: bytes | mmap.mmap = b""
) -> Iterator[h5py.File]:
    """Yield a new file, or an editable copy of `copy_of`, that atomically replaces `path` on success."""
    with write_atomically(path, durable=durable) as temporary, _DeferredErrorFile(temporary, "w+") as stream:
        try:
            stream.write(copy_of)
            with open_hdf5_stream(stream, kind, "r+" if len(copy_of) else "w") as file:
                yield file
        finally:
            if stream.error:
                raise stream.error


class Snapshot:
    """The content of a file at the time of opening, unaffected by later replacement or deletion.

    Parameters
    ----------
    path : str or Path
    kind : {"fit", "corpus", "checkpoint"}
        The expected kind of file.
    content : bytes, optional
        Content to use instead of reading `path`.

    Raises
    ------
    StorageError
        If the operating system fails the read; the file may be intact.
    CorruptFileError
        If the content is not a valid file of this `kind`.
    FormatVersionError
        If the file has another format version.
    """

    def __init__(self, path: str | Path, kind: str, content: bytes | None = None) -> None:
        self.path = Path(path).absolute()
        self._display_path = str(path)
        self.content = self._read_content() if content is None else content
        with self.open() as file:
            stored_format, version = str(file.attrs.get("format")), file.attrs.get("format_version")
        if stored_format != f"topicchains {kind}":
            actual = _KIND_DESCRIPTIONS.get(
                stored_format.removeprefix("topicchains "), "another program's file"
            )
            raise CorruptFileError(f"{path} is {actual}, not {_KIND_DESCRIPTIONS[kind]}")
        if version not in range(1, FORMAT_VERSION + 1):
            raise FormatVersionError(
                f"{path} has format version {version}; this topicchains reads 1 to {FORMAT_VERSION}"
            )

    def _read_content(self) -> bytes | mmap.mmap:
        try:
            with self.path.open("rb") as file:
                is_large = self.path.stat().st_size >= _MIN_MAPPED_BYTES
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if is_large else file.read()
        except OSError as error:
            raise StorageError(f"cannot read {self._display_path}: {error.strerror or error}") from error

    @contextmanager
    def open(self) -> Iterator[h5py.File]:
        """Yield the content as a read-only HDF5 file. A decoding error becomes `CorruptFileError`."""
        stream = io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content
        try:
            with h5py.File(stream, "r") as file:
                yield file
        except InputError:
            raise
        except (OSError, KeyError, RuntimeError, ValueError) as error:
            # h5py's frames reference the stream, and HDF5 crashes if it releases that after Python exits.
            traceback.clear_frames(error.__traceback__)
            raise CorruptFileError(
                f"{self._display_path} is damaged, or is not a topicchains file"
            ) from error

    def save(self, path: str | Path) -> None:
        """Write the content to `path` atomically."""
        with write_atomically(path) as temporary:
            temporary.write_bytes(self.content)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "content": bytes(self.content)}


# A fit has hundreds of small datasets, on which h5py's low-level calls are faster.
def write_arrays(group: h5py.Group, arrays: Mapping[str, Any]) -> None:
    """Write one dataset per array, with compression and a checksum unless the array is small."""
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_obj_track_times(False)
    for name, values in arrays.items():
        array = np.asarray(values, order="C")
        if array.size < _MIN_COMPRESSED_VALUES:
            layout = h5py.h5t.py_create(array.dtype, logical=True), h5py.h5s.create_simple(array.shape)
            h5py.h5d.create(group.id, name.encode(), *layout, properties).write(
                h5py.h5s.ALL, h5py.h5s.ALL, array
            )
            continue
        chunk_rows = max(1, min(len(array), _CHUNK_VALUES * len(array) // array.size))
        chunks = (chunk_rows, *array.shape[1:])
        group.create_dataset(name, data=array, chunks=chunks, shuffle=True, compression=1, fletcher32=True)


def read_arrays(group: h5py.Group) -> Arrays:
    """Read every dataset of `group`."""
    arrays = {}
    for name in group:
        dataset = h5py.h5d.open(group.id, name.encode())
        arrays[name] = np.zeros(dataset.shape, dataset.dtype)
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, arrays[name])
    return arrays


def write_json(group: h5py.Group, name: str, value: Any) -> None:
    """Write `value` as JSON bytes, because HDF5 strings cannot be compressed or hold every character."""
    text = json.dumps(value, ensure_ascii=False, default=list).encode(errors="surrogatepass")
    write_arrays(group, {name: np.frombuffer(text, np.uint8)})


def read_json(group: h5py.Group, name: str) -> Any:
    """Read a value that `write_json` wrote."""
    return json.loads(group[name][...].tobytes())
