"""The description of a fit, which the fit file stores as its `settings` attribute."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.models.specs import MODELS

StopReason = Literal["converged", "max_sweeps", "max_seconds"]

# The key in `settings` of each field of `FitMetadata`. The keys are part of the file format.
_FIELD_BY_KEY = {
    "corpus": "corpus_fingerprint",
    **{name: name for name in ("corpus_name", "token_fingerprint", "preprocessing_version", "model")},
    **{name: name for name in ("parameters", "chains", "sweeps", "warmup", "thin", "seed", "stopped")},
    **{name: name for name in ("heldout", "heldout_baseline", "sampler_version", "kernels", "versions")},
    **{name: name for name in ("has_texts", "texts_at", "redacted", "keep_columns", "pooled_seeds")},
}


@dataclass(frozen=True, kw_only=True)
class FitMetadata:
    """What was sampled, how, and by which versions. docs/trace-format.md describes each field."""

    corpus_fingerprint: str  # of the whole input, before any tokens were held out
    corpus_name: str  # in a study; otherwise empty
    token_fingerprint: str  # of what the sampler reads; empty in a fit of release 0.1.0
    preprocessing_version: int
    model: str
    parameters: dict[str, Any]
    chains: int
    sweeps: int
    warmup: int
    thin: int
    seed: int
    stopped: StopReason | None = None
    heldout: dict[str, Any] | None = None  # share, seed, key
    heldout_baseline: dict[str, Any] | None = None  # unigram_perplexity, n_unseen
    sampler_version: int  # the oldest that contributed draws
    kernels: str  # the sampler version in the form that release 0.1.0 compares
    versions: dict[str, str] = field(default_factory=dict)
    has_texts: bool = False
    texts_at: list[str] = field(default_factory=list)  # the prepared corpus: relative path, absolute path
    redacted: bool = False
    keep_columns: list[str] = field(default_factory=list)
    pooled_seeds: list[int] = field(default_factory=list)  # of the fits whose chains this one combines

    @property
    def all_seeds(self) -> list[int]:
        """The seed of each fit that contributed chains."""
        return self.pooled_seeds or [self.seed]

    @property
    def passage_tokens(self) -> int | None:
        """The model's passage length; None if it sampled whole documents."""
        return self.parameters.get("passage_tokens")

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """Build the metadata from stored `settings`, ignoring keys that a later release added."""
        return cls(**{name: settings[key] for key, name in _FIELD_BY_KEY.items() if key in settings})

    def to_settings(self) -> dict[str, Any]:
        """Return the JSON object that the file stores and `Fit.settings` shows."""
        settings = {key: getattr(self, name) for key, name in _FIELD_BY_KEY.items()}
        if not self.heldout:
            del settings["heldout_baseline"]
        return settings


def compute_token_fingerprint(corpus: Corpus, model_name: str) -> str:
    """Hash the part of `corpus` that decides the draws: not its texts, ids, labels or metadata."""
    return _hash_tokens(corpus, "fingerprint", MODELS[model_name].authored).hex()[:16]


def derive_record_key(corpus: Corpus) -> bytes:
    """Return the key of a redacted fit's chain records. It requires every token in reading order."""
    return _hash_tokens(corpus, "record key", include_authors=False)


def _hash_tokens(corpus: Corpus, purpose: str, include_authors: bool) -> bytes:
    digest = hashlib.sha256(json.dumps([purpose, corpus.n_documents, list(corpus.vocabulary)]).encode())
    rows = [(corpus.offsets, corpus.words)]
    if include_authors:
        rows.append((corpus.author_offsets, corpus.authors))
        digest.update(str(len(corpus.author_names)).encode())
    for offsets, values in rows:
        digest.update(np.ascontiguousarray(offsets, "<i8").data)
        digest.update(np.ascontiguousarray(values, "<i4").data)
    return digest.digest()
