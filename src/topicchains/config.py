"""Locations of the cache and of the package's data files."""

import os
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory() -> Path:
    """Return the directory for compiled kernels and downloads: `$TOPICCHAINS_CACHE`, or the user's cache."""
    return Path(os.environ.get("TOPICCHAINS_CACHE") or user_cache_path("topicchains"))


@cache
def get_package_data_directory() -> Path:
    """Return the directory that contains the Snakefile: inside an installed wheel, or a checkout's root."""
    package = Path(__file__).parent
    return package / "share" if (package / "share").is_dir() else package.parents[1]
