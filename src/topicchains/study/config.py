"""The schema of a study's YAML file. Sampling keys are validated by `SamplingOptions`, in `grid`."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from topicchains.errors import InputError
from topicchains.study.files import find_yaml, read_yaml

Count = Annotated[int, Field(ge=1, strict=True)]


def as_list(value: Any) -> list[Any]:
    """Return `value` if it is a list, else a list that contains it."""
    return value if isinstance(value, list) else [value]


def compute_key(*parts: Any) -> str:
    """Return ten hexadecimal digits of the hash of JSON-serialisable values. File names store it."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:10]


def check_keys(keys: Iterable[str], known_keys: Collection[str], *location: str) -> None:
    """Raise an `InputError` for the first unknown key, with the closest known key if there is one."""
    for key in keys:
        if key not in known_keys:
            matches = get_close_matches(str(key), known_keys, n=1)
            hint = f"did you mean {matches[0]}?" if matches else f"expected {', '.join(known_keys) or 'none'}"
            raise InputError(f"unknown key {'.'.join((*location, str(key)))}; {hint}")


class Section(BaseModel):
    """Base class of the YAML file's mappings."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @classmethod
    def from_mapping(cls, values: dict[str, Any], *location: str) -> Self:
        """Validate `values`, or raise a one-line `InputError` that names the key under `location`."""
        check_keys(values, cls.model_fields, *location)
        try:
            return cls.model_validate(values)
        except ValidationError as validation_error:
            error = validation_error.errors()[0]
        key = ".".join(map(str, (*location, *error["loc"])))
        if error["type"] == "missing":
            raise InputError(f"{key} must be given")
        if error["type"] == "value_error":
            raise InputError(f"{key}: {error['ctx']['error']}")
        raise InputError(f"{key}: {error['msg'].lower()}, not {error['input']!r}")


def _parse_minutes(time: Any) -> Any:
    """Convert `H:MM:SS` or `D-H:MM:SS` to minutes. `2:00` is refused: SLURM reads it as two minutes."""
    if not isinstance(time, str) or time.isdigit():
        return time
    if not (match := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", time)):
        raise ValueError(f"write minutes, H:MM:SS or D-H:MM:SS, not {time!r}")
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return (days * 24 + hours) * 60 + minutes + (seconds > 0)


class Cluster(Section):
    """The `cluster` section: a site's settings, overridden by the user's."""

    site: str = "slurm"
    account: str | None = None
    partition: str | None = None
    time: Annotated[int, Field(ge=1), BeforeValidator(_parse_minutes)]
    nodes: Count
    cores_per_node: Count
    allocations: Count | None = None
    launcher: Literal["srun", "ibrun"]
    mpi: str = "pmi2"
    shared_nodes: bool
    sbatch_options: list[str] = []

    @classmethod
    def from_site(cls, overrides: dict[str, Any], base_directory: Path = Path()) -> Self:
        """Read the site that `overrides` names, and apply `overrides` to it."""
        site = find_yaml(str(overrides.get("site", "slurm")), "cluster/sites", "site", base_directory)
        return cls.from_mapping(read_yaml(site) | overrides, "cluster")

    @property
    def task_count(self) -> int:
        """The number of tasks in one allocation."""
        return self.nodes * self.cores_per_node

    def get_sbatch_options(self) -> list[str]:
        """Return the options of every `sbatch` call."""
        named = {"account": self.account, "partition": self.partition}
        return [f"--{key}={value}" for key, value in named.items() if value] + self.sbatch_options


class CorpusExtras(Section):
    """The keys of a study's corpus that are not `CorpusOptions`."""

    queries: Annotated[int, Field(ge=0, strict=True)] = 0  # documents removed before the vocabulary is built
    author_words: bool = False
    stand_in: bool | str = False  # or a column that only a stand-in for the study's real data has


Options = Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)]
Source = Annotated[dict[str, Any], BeforeValidator(lambda v: v if isinstance(v, dict) else {"source": v})]
Blocks = Annotated[list[dict[str, Any]], BeforeValidator(as_list), Field(min_length=1)]


class Study(Section):
    """The contents of a study's YAML file; docs/studies.md describes each key."""

    name: str
    yaml_directory: Path  # searched for the modules of `module:function` results
    folder: Path  # the base of relative paths
    out: Path | None = None
    data: str | None = None
    data_help: str = ""
    corpora: dict[str, Source]
    sampling: Options = {}
    fits: Annotated[dict[str, Blocks], Field(min_length=1)]
    results: dict[str, Options] = {"summary": {}}
    cluster: Options = {}

    @classmethod
    def read(cls, paths: list[Path], overrides: dict[str, Any] | None = None) -> Self:
        """Read and validate a study.

        Parameters
        ----------
        paths : list of Path
            YAML files. Each replaces single keys in the sections of the files before it.
        overrides : dict, optional
            Applied last, in the same way; None values are ignored. `data` and `out` are relative to the
            working directory.
        """
        overrides = {key: value for key, value in (overrides or {}).items() if value is not None}
        for key in overrides.keys() & {"data", "out"}:
            overrides[key] = (
                str(Path(str(overrides[key])).expanduser().absolute()) if overrides[key] != "" else None
            )
        settings: dict[str, Any] = {"name": paths[0].stem, "yaml_directory": paths[0].absolute().parent}
        for layer in (*map(read_yaml, paths), overrides):
            for key, value in layer.items():
                is_section = isinstance(value, dict) and isinstance(settings.get(key), dict)
                settings[key] = settings[key] | value if is_section else value
        settings["folder"] = paths[0].absolute().parent / str(settings.get("folder", ""))
        return cls.from_mapping(settings)

    @property
    def output_directory(self) -> Path:
        """`out` as an absolute path; by default `results` in the working directory."""
        return (self.folder / self.out.expanduser() if self.out else Path("results")).resolve()
