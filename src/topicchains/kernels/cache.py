"""The location of the compiled-kernel cache. Does not import numba."""

import hashlib
import tempfile
from functools import cache
from pathlib import Path

from topicchains.config import get_cache_directory


@cache
def hash_kernel_sources() -> str:
    """Return a hash of every module that numba compiles."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]


@cache
def get_kernel_cache_directory() -> Path:
    """Return a writable cache directory that is specific to these kernel sources.

    numba's own invalidation misses an edit to a callee in another file.
    """
    directory = get_cache_directory() / "kernels" / hash_kernel_sources()
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError:
        return Path(tempfile.mkdtemp(prefix="topicchains-kernels-"))
    return directory
