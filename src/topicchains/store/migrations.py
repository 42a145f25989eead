"""Values that release 0.1.0 did not store, or stored in another form."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# Release 0.1.0 identified sampler version 1 by this hash of its sources. Any other hash means version 0.
SAMPLER_1_SOURCE_HASH = "598da69a6d78"
FIRST_PREPROCESSING_VERSION = 1

_STUDY_CORPUS_NAME = re.compile(r"(\w+)-[0-9a-f]{10}\.h5")
_STUDY_FIT_NAME = re.compile(r"(\w+)-.+-seed\d+-[0-9a-f]{10}-\d+x\d+\.h5")


def infer_corpus_name(path: str | Path) -> str:
    """Return the corpus name in the file name of a study's fit or corpus, or "" for any other file."""
    match = _STUDY_FIT_NAME.fullmatch(Path(path).name) or _STUDY_CORPUS_NAME.fullmatch(Path(path).name)
    return match[1] if match else ""


def migrate_settings(settings: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """Return the `settings` attribute of the fit at `path`, with the keys that release 0.1.0 lacked."""
    return {
        "sampler_version": int(settings["kernels"] == SAMPLER_1_SOURCE_HASH),
        "preprocessing_version": FIRST_PREPROCESSING_VERSION,
        "corpus_name": infer_corpus_name(next(iter(settings["texts_at"]), path)),
        "token_fingerprint": "",
        "redacted": False,
        "keep_columns": [],
        **settings,
    }


def compute_legacy_checkpoint_key(settings: Mapping[str, Any], source_hash: str) -> str:
    """Return the name that release 0.1.0 gave to the checkpoint subdirectory of a fit with `settings`."""
    identity = [settings[key] for key in ("corpus", "model", "parameters", "seed", "thin", "heldout")]
    return hashlib.sha256(json.dumps([*identity, source_hash]).encode()).hexdigest()[:16]
