"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from topicchains.errors import InputError


def import_extra(module_name: str, extra: str, purpose: str, alternative: str = "") -> ModuleType:
    """Import `module_name`, or raise an `InputError` that says that `purpose` needs the package's `extra`."""
    try:
        return import_module(module_name)
    except ImportError:
        raise InputError(
            f"{purpose} needs the {extra} extra: pip install 'topicchains[{extra}]'{alternative}"
        ) from None
