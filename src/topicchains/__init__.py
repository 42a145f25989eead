"""Exact, fast Bayesian topic models."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `topicchains --help` does not load numpy or numba.
# __init__.pyi declares the same names for editors and type checkers.
_LAZY_EXPORTS = {
    "errors": ("InputError", "CorruptFileError", "StorageError", "FormatVersionError", "LockTimeoutError"),
    "corpus.corpus": ("Corpus",),
    "api.entry": ("fit",),
    "api.fit": ("load", "Fit"),
    "api.pooling": ("pool_fits",),
    "api.effects": ("estimate_effects", "Effects"),
    "api.inference": ("Inference",),
    "api.authors": ("Authors",),
    "api.transformer": ("TopicTransformer",),
    "report.comparison": ("compare",),
    "report.effects": ("write_effects",),
    "report.export": ("export", "tidy"),
    "report.html.writer": ("write_report",),
    "models.priors": ("Gamma",),
    "models.specs": ("LDA", "HDP", "ClusteredHDP", "MultilevelHDP", "AuthorTopic", "HDPAuthor", "DPMixture"),
}
_MODULE_BY_NAME = {name: module for module, names in _LAZY_EXPORTS.items() for name in names}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
