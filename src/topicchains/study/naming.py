"""Content-addressed names of a study's corpora and fits.

The names are a stored format: a change to any hash here makes every existing study sample again. They depend
on no version and no directory, and a setting that was added after release 0.1.0 counts only when it differs
from its default.
"""

import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from topicchains.store.migrations import SAMPLER_1_SOURCE_HASH
from topicchains.study.config import as_list, compute_key
from topicchains.study.grid import GridPoint

MAX_HASHED_BYTES = 64 << 20  # larger inputs are identified by size and mtime, so that planning is fast
MAX_YAML_DEPTH = 12  # directories between a legacy YAML file and the ancestor that it shares with its input
_PATH_OPTIONS = ("source", "vocabulary", "venues", "metadata", "stop_words", "phrases")
_ORIGINAL_CORPUS_DEFAULTS = (("language", "english"), ("tokenizer_version", 1))  # 0.1.0 did not hash them
_HDP_PARAMETERS = "alpha gamma initial_topics table_moves_every"
# With `smoothing`, the parameters of release 0.1.0, which are hashed even at their defaults.
_ORIGINAL_PARAMETERS = {
    "lda": "topics alpha",
    "author-topic": "topics alpha",
    "dp": "alpha initial_topics",
    "hdp": _HDP_PARAMETERS,
    "chdp": f"{_HDP_PARAMETERS} tau initial_clusters split_merges",
    "multilevel-hdp": f"{_HDP_PARAMETERS} tau initial_clusters split_merges eta",
    "hdp-author": f"{_HDP_PARAMETERS} eta epsilon mixture",
}
_UNHASHED_OPTIONS = ("chains", "sweeps", "max_sweeps", "max_seconds", "cores", "checkpoint_seconds")

Settings = dict[str, Any]


def hash_input_file(path: Path) -> Any:
    """Return the file's SHA-256 digest or, above `MAX_HASHED_BYTES`, its size and mtime."""
    stat = path.stat()
    is_large = stat.st_size > MAX_HASHED_BYTES
    return (stat.st_size, stat.st_mtime_ns) if is_large else hashlib.sha256(path.read_bytes()).hexdigest()


def _map_paths(settings: Settings, convert: Callable[[str], str]) -> Settings:
    """Apply `convert` to each absolute path in the options of a corpus."""

    def visit(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(visit, value))
        return convert(value) if isinstance(value, str) and value.startswith("/") else value

    return {key: visit(value) if key in _PATH_OPTIONS else value for key, value in settings.items()}


def compute_corpus_key(settings: Settings, digests: dict[Path, Any]) -> str:
    """Return the key of a corpus, from its options with absolute paths and the digest of each input file."""
    sources = [Path(source) for source in as_list(settings["source"]) if str(source).startswith("/")]
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in sources] or [Path("/")])

    def get_portable_name(path: str | Path) -> str:
        """Names within the source become document ids; other directories do not affect the corpus."""
        return (
            os.path.relpath(path, root) if any(map(Path(path).is_relative_to, sources)) else Path(path).name
        )

    contents = [(get_portable_name(path), digest) for path, digest in digests.items()]
    return compute_key(_map_paths(settings, get_portable_name), contents)


def iter_legacy_corpus_keys(
    typed: Settings, resolved: Settings, digests: dict[Path, Any], earlier_sources: set[str]
) -> Iterator[str]:
    """Yield every key that release 0.1.0 may have given to a corpus with this content.

    That release hashed the paths as typed, and each file's path relative to the YAML file. Both may have
    moved since, so every spelling and location is tried; a match still proves equal options and content.

    Parameters
    ----------
    typed, resolved : dict
        The options as in the YAML file, and with absolute paths.
    digests : dict
        The digest of each input file.
    earlier_sources : set of str
        The absolute sources that the release recorded.
    """
    typed, resolved = (
        {key: value for key, value in settings.items() if (key, value) not in _ORIGINAL_CORPUS_DEFAULTS}
        for settings in (typed, resolved)
    )
    source = str(as_list(resolved["source"])[0])
    for earlier_source in earlier_sources | {source}:
        suffix_length = len(os.path.commonprefix([source[::-1], earlier_source[::-1]]))  # noqa: RUF071
        new_root, old_root = (path[: len(path) - suffix_length] for path in (source, earlier_source))

        def undo_move(path: str, new_root: str = new_root, old_root: str = old_root) -> str:
            return old_root + path.removeprefix(new_root) if path.startswith(new_root) else path

        absolute, files = _map_paths(resolved, undo_move), [undo_move(str(path)) for path in digests]
        parents = {
            parent for file in files[:1] + files[-1:] for parent in Path(os.path.normpath(file)).parents
        }
        for parent, depth in product(parents or [Path("/")], range(MAX_YAML_DEPTH)):
            get_relative = partial(os.path.relpath, start=parent.joinpath(*["?"] * depth))
            contents = list(zip(map(get_relative, files), digests.values(), strict=True))
            for settings in (_map_paths(typed, undo_move), absolute, _map_paths(absolute, get_relative)):
                yield compute_key(settings, contents, "0.1.0")


def _get_changed_fields(instance: Any) -> set[str]:
    return {field.name for field in fields(instance) if getattr(instance, field.name) != field.default}


def make_fit_name(point: GridPoint, corpus_key: str) -> str:
    """Return `CORPUS-MODEL[-heldout]-seedN-KEY-LENGTH`. Fits that differ only in length share `KEY`."""
    model, options, schedule = point.model, point.options, point.options.get_schedules()[0]
    hashed = {"smoothing", *_ORIGINAL_PARAMETERS.get(model.name, "").split(), *_get_changed_fields(model)}
    parameters = {name: value for name, value in model.settings().items() if name in hashed}
    hashed = {"seed", "heldout_seed", *_get_changed_fields(options)}.difference(_UNHASHED_OPTIONS)
    sampling = {name: getattr(options, name) for name in hashed} | {
        "warmup": options.warmup if options.until_converged else schedule.warmup,
        "thin": schedule.thin,
        "heldout": options.heldout if "heldout" in point.values else 0,  # 0 and 0.0 have different hashes
    }
    length = f"{options.chains}x{options.sweeps}"
    if options.until_converged:
        sampling["sweeps"] = options.sweeps  # it sets every round's length
        length += f"to{options.get_schedules()[-1].sweeps}"
        length += f"in{options.max_seconds:.0f}s" if options.max_seconds is not None else ""
    key = compute_key(corpus_key, parameters, sampling, SAMPLER_1_SOURCE_HASH)
    heldout = "-heldout" if options.heldout else ""
    return f"{point.corpus_name}-{model.name}{heldout}-seed{options.seed}-{key}-{length}"


def get_checkpoint_key(fit_name: str) -> str:
    """Return a fit's name without its length: fits that share it can extend each other's checkpoints."""
    return fit_name.rpartition("-")[0]
