"""The benchmarks import, and docs/performance.md and docs/quality.md name each of them."""

import re
import subprocess
import sys

from docs.pages import ROOT


def test_every_benchmark_is_documented():
    usage = subprocess.check_output([sys.executable, "-m", "benchmarks", "--help"], cwd=ROOT, text=True)
    names = re.search(r"\[\[?([a-z|-]+\|[a-z|-]+)\]", "".join(usage.split()))[1].split("|")
    pages = "".join((ROOT / "docs" / name).read_text() for name in ("performance.md", "quality.md"))
    assert [name for name in names if not re.search(rf"`{name}`|-m benchmarks .*\b{name}\b", pages)] == []
