"""Exceptions for problems that the user can fix. Each message is one line that names the cause."""

from numbers import Integral


class InputError(ValueError):
    """Invalid input, options or environment; the base class of all topicchains errors."""


class CorruptFileError(InputError):
    """A file was read successfully, but its content is not a valid topicchains file."""


class StorageError(InputError):
    """The operating system failed to read or write a file, whose content may be intact."""


class FormatVersionError(InputError):
    """A file has a format version that this release cannot read."""


class LockTimeoutError(InputError):
    """Another process held a lock for longer than the timeout."""


def validate_index(name: str, index: int, count: int) -> int:
    """Return `index` as an int, or raise `InputError` unless it is an integer in `range(count)`."""
    if not isinstance(index, Integral) or not 0 <= index < count:
        raise InputError(f"there is no {name} {index!r}; they run from 0 to {count - 1}")
    return int(index)
