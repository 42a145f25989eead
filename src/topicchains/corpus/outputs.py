"""Recognition of the files that topicchains writes, so that discovery never reads them as documents."""

import json
import re
from pathlib import Path

from topicchains.errors import InputError

STUDY_STATE_DIRECTORY = ".study"
STUDY_OUTPUT_NAMES = frozenset(
    {"backups", "checkpoints", "corpora", "figures", "fits", "logs", "tables"}
    | {"chains.csv", "fits.md", "play_metrics.csv", "report.html", "summary.md"}
)
_MANIFEST_NAME = ".topicchains-{command}.json"
_HDF5_OUTPUT = re.compile(r".*\.(h5|hdf5)(\.checkpoints)?", re.IGNORECASE)


def get_manifest_path(directory: Path, command: str) -> Path:
    """Return the path of the JSON object whose keys name the files that `command` wrote in `directory`."""
    return directory / _MANIFEST_NAME.format(command=command)


def _read_manifest_names(path: Path) -> list[str]:
    try:
        return list(dict(json.loads(path.read_bytes())))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, TypeError):
        return []


def find_output_paths(directory: Path) -> set[Path]:
    """Return the files and subdirectories of `directory` that topicchains wrote, by any release.

    These are the entries of its manifests, HDF5 files, checkpoint directories and study directories. If
    `directory` is itself a study's output directory, it may also hold the input, so only the names that a
    study uses count.
    """
    manifests = directory.glob(_MANIFEST_NAME.format(command="*"))
    names = {name for manifest in manifests for name in _read_manifest_names(manifest)}
    if (directory / STUDY_STATE_DIRECTORY).is_dir():
        names |= STUDY_OUTPUT_NAMES
    is_checkpoint_directory = (directory / "lock").is_file() and (directory / "progress.json").is_file()
    if is_checkpoint_directory or any(directory.glob("*/chain-[0-9]*.h5")):
        names |= {"lock", "progress.json"}
    names |= {path.name for path in directory.glob("*") if _HDF5_OUTPUT.fullmatch(path.name)}
    names |= {state.parent.name for state in directory.glob(f"*/{STUDY_STATE_DIRECTORY}")}
    return {directory / name for name in names}
