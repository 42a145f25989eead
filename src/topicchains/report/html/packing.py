"""The page's data blocks, and the division of a size limit among documents."""

import base64
import gzip
import json
from typing import Any

import numpy as np


def pack_bytes(data: bytes) -> str:
    """Return `data` as gzip in base64, which holds no markup and depends on `data` alone."""
    return base64.b64encode(gzip.compress(data, compresslevel=5, mtime=0)).decode()


def pack_json(value: Any) -> str:
    """Return `pack_bytes` of the JSON of `value`. A lone surrogate becomes one question mark."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return pack_bytes(text.encode(errors="replace"))


def round_values(values: Any, digits: int = 6) -> list[float | None]:
    """Round a vector to significant `digits` for JSON, which has null in place of NaN and infinity."""
    return [float(f"{value:.{digits}g}") if np.isfinite(value) else None for value in values]


def find_size_cap(sizes: np.ndarray, max_total: float) -> int:
    """Return the largest cap, up to the largest size, with `minimum(sizes, cap).sum() <= max_total`."""
    ordered = np.sort(sizes)
    # A cap of ordered[i] or less applies to item i and to every later one.
    caps = (max_total - np.cumsum(ordered) + ordered) / np.arange(len(ordered), 0, -1)
    binding = caps[caps < ordered]
    return max(int(binding[0] if len(binding) else ordered[-1]), 0)
