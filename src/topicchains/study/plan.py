"""The plan of a study: immutable data that describe every file to make.

`planning.make_plan` builds it. A run saves it in the output directory, where the rules, their jobs and
`topicchains status` read it. Paths are relative to that directory and contain no shell metacharacters.
"""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from topicchains.corpus.version import PREPROCESSING_VERSION
from topicchains.errors import CorruptFileError, FormatVersionError, InputError
from topicchains.models.specs import Model, make_model
from topicchains.sampling.options import SamplingOptions
from topicchains.store.atomic import write_atomically
from topicchains.study.config import Cluster, CorpusExtras, as_list

PLAN_PATH, PLAN_FORMAT = ".study/plan.json", 2
PREPARE, REPORT = "prepare", "report"


@dataclass(frozen=True)
class PlannedCorpus:
    """A corpus to prepare. `options` are `CorpusOptions` with absolute paths."""

    name: str
    path: str
    options: dict[str, Any]
    extras: CorpusExtras = field(default_factory=CorpusExtras)
    estimated_token_count: int = 0

    @property
    def fingerprint_path(self) -> str:
        """The file with the fingerprint of the input as this release reads it."""
        return f".study/fingerprints/{Path(self.path).stem}-v{PREPROCESSING_VERSION}.txt"


@dataclass(frozen=True)
class PlannedFit:
    """A fit to sample. In a plan saved by release 0.1.0, the fields from `corpus_name` on are empty."""

    name: str
    path: str
    checkpoints: str
    log: str
    core_seconds: float = 0
    corpus_name: str = ""
    model_name: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    sampling: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def model(self) -> Model:
        """The model's spec."""
        return make_model(self.model_name, **self.parameters)

    @cached_property
    def options(self) -> SamplingOptions:
        """The sampling options; `cores` is the requested rank count."""
        return SamplingOptions.from_mapping(self.sampling)


@dataclass(frozen=True)
class PlannedPool:
    """A pooled fit: the chains of the fits `fit_names`, with `topic_count` consensus topics if requested."""

    name: str
    path: str
    fit_names: list[str]
    topic_count: int | None = None


@dataclass(frozen=True)
class PlannedResult:
    """A function to call with groups of fits. `path` is the marker that marks its outputs as written."""

    path: str
    groups: dict[str, list[str]]
    options: dict[str, Any]
    key: str = ""  # a hash of the groups, the options and the code
    pooled_groups: dict[str, list[str]] = field(default_factory=dict)  # for a function with that parameter

    @property
    def fit_paths(self) -> list[str]:
        """The fits of all groups, each once."""
        groups = (*self.groups.values(), *self.pooled_groups.values())
        return list(dict.fromkeys(path for paths in groups for path in paths))


@dataclass(frozen=True)
class Plan:
    """A study's corpora, fits, pooled fits, groups and results, each by name, and its output `directory`."""

    directory: Path
    name: str
    corpora: dict[str, PlannedCorpus]
    fits: dict[str, PlannedFit]
    results: dict[str, PlannedResult]
    groups: dict[str, list[str]] = field(default_factory=dict)
    pools: dict[str, PlannedPool] = field(default_factory=dict)
    # Each group with one file per configuration: its pooled fit, or its fit if it needs no pooling.
    pooled_groups: dict[str, list[str]] = field(default_factory=dict)
    cluster: Cluster = field(default_factory=lambda: Cluster.from_site({}))
    module_directories: list[str] = field(default_factory=list)
    # The next three carry over from one run to the next.
    no_text: bool = False
    legacy_corpora: dict[str, str] = field(default_factory=dict)  # release 0.1.0's paths and their sources
    corpus_aliases: dict[str, str] = field(default_factory=dict)  # that release's key, by current key

    def has_file(self, path: str) -> bool:
        """Return whether `path` exists in the output directory."""
        return (self.directory / path).exists()

    def find_missing_fits(self) -> list[PlannedFit]:
        """Return the fits whose files do not exist yet."""
        return [fit for fit in self.fits.values() if not self.has_file(fit.path)]

    def find_missing_pools(self) -> list[PlannedPool]:
        """Return the pooled fits whose files do not exist yet."""
        return [pool for pool in self.pools.values() if not self.has_file(pool.path)]

    def get_member_paths(self, pool: PlannedPool) -> list[str]:
        """Return the files of the fits that `pool` combines."""
        return [self.fits[name].path for name in pool.fit_names]

    @property
    def shown_paths(self) -> list[str]:
        """The files that the built-in results show, one per configuration."""
        paths = dict.fromkeys(path for paths in self.pooled_groups.values() for path in paths)
        return list(paths) or [fit.path for fit in self.fits.values()]

    def list_stored_fits(self) -> list[str]:
        """Return the paths of all fits and pooled fits that exist, whether planned or not."""
        patterns = "fits/*-*-seed*-*x*.h5", "pooled/*-*-pool*-*x*.h5"
        paths = (path for pattern in patterns for path in sorted(self.directory.glob(pattern)))
        return [f"{path.parent.name}/{path.name}" for path in paths if not path.name.startswith(".")]

    def find_missing_corpus_files(self) -> list[str]:
        """Return the corpus and fingerprint files that do not exist yet."""
        paths = (path for corpus in self.corpora.values() for path in (corpus.path, corpus.fingerprint_path))
        return [path for path in paths if not self.has_file(path)]


def get_log_path(step: str) -> str:
    """Return the path of the log to which every attempt at a step is appended."""
    return f"logs/{step}.log"


def write_plan(plan: Plan) -> None:
    """Save the plan in its output directory."""
    record = TypeAdapter(Plan).dump_python(plan, mode="json", exclude={"directory"})
    with write_atomically(plan.directory / PLAN_PATH) as temporary:
        temporary.write_text(json.dumps(record | {"format": PLAN_FORMAT}))


def read_plan(directory: Path) -> Plan:
    """Return the plan of the latest run in an output directory."""
    path = directory / PLAN_PATH
    try:
        record = json.loads(path.read_bytes())
        if (version := record.get("format", 1)) <= PLAN_FORMAT:
            record = _migrate_format_1(record, directory) if version == 1 else record
            return TypeAdapter(Plan).validate_python(record | {"directory": directory})
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"no study has been started in {directory}") from None
    except (ValueError, KeyError, AttributeError):
        raise CorruptFileError(f"{path} is damaged; restore it from a backup") from None
    raise FormatVersionError(f"{path} has format {version}, and this release reads up to {PLAN_FORMAT}")


def _migrate_format_1(record: dict[str, Any], directory: Path) -> dict[str, Any]:
    sources = {path: str(as_list(options["source"])[0]) for path, options in record["corpora"].items()}
    for path in sorted(directory.glob("corpora/*.h5")):  # corpora of earlier settings
        sources.setdefault(f"corpora/{path.name}", "")
    names = {path: Path(path).name.partition("-")[0] for path in record["corpora"]}
    return record | {
        "corpora": {name: PlannedCorpus(name, path, record["corpora"][path]) for path, name in names.items()},
        "fits": {fit["name"]: fit for fit in record["fits"]},
        "no_text": record["results"][REPORT]["options"].get("text") is False,
        "legacy_corpora": sources,
    }
