"""Finding and reading the YAML files of studies and SLURM sites."""

import re
from pathlib import Path
from typing import Any

import yaml

from topicchains.config import get_package_data_directory
from topicchains.errors import InputError


def find_yaml(name_or_path: str, subdirectory: str, kind: str, base_directory: Path = Path()) -> Path:
    """Return the user's file if it exists, else the built-in file of that name in `subdirectory`."""
    built_in = {
        path.stem: path for path in sorted((get_package_data_directory() / subdirectory).glob("*.yaml"))
    }
    if (base_directory / name_or_path).is_file():
        return (base_directory / name_or_path).absolute()
    if name_or_path not in built_in:
        raise InputError(
            f"there is no {kind} {name_or_path!r}; give a YAML file or one of: {', '.join(built_in)}"
        )
    return built_in[name_or_path]


def find_study(name_or_path: str) -> Path:
    """Return the path of a user's or a built-in study."""
    return find_yaml(name_or_path, "workflow/studies", "study")


class _Loader(yaml.SafeLoader):
    """Refuses duplicate keys, and reads `12:00:00` and `007` as strings, not as base 60 and base 8."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        return node.value if re.search(r":|^0\d", node.value) else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the mapping in a YAML file, or raise an `InputError` that names the line."""
    try:
        settings = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 text") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} holds no settings")
    return settings
