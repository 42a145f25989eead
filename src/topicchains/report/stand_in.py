"""Stand-in corpora, which replace the data that a study is about. Every output marks them."""

from collections.abc import Iterable
from pathlib import Path

from topicchains.store.fit_file import FitFile, read_fit_metadata

STAND_IN = "stand-in data"


def find_stand_in_fits(paths: Iterable[Path]) -> set[Path]:
    """Return the paths whose fit is of a stand-in corpus. Each distinct corpus is read once."""
    fingerprints = {path: read_fit_metadata(path).corpus_fingerprint for path in paths}
    examples = {fingerprint: path for path, fingerprint in fingerprints.items()}
    recipes = {key: FitFile(path).read_corpus(texts=False).recipe for key, path in examples.items()}
    return {path for path, key in fingerprints.items() if recipes[key].get("stand_in")}
