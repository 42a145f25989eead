"""The package's top-level names, and the modules that every layer shares."""

import ast
import io
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import topicchains as tc
from topicchains import progress
from topicchains.formatting import TextTable
from topicchains.sparse import count_pairs, count_row_values


def test_type_stub_declares_exactly_the_lazy_exports():
    stub = ast.parse(Path(tc.__file__).with_suffix(".pyi").read_text())
    imports = [node for node in stub.body if isinstance(node, ast.ImportFrom)]
    declared = {alias.asname: node.module for node in imports for alias in node.names}
    assert declared == {name: getattr(tc, name).__module__ for name in tc.__all__}


def test_importing_the_package_and_shared_modules_loads_no_heavy_library():
    code = (
        "import sys, topicchains, topicchains.formatting, topicchains.progress; topicchains.StorageError; "
        "print(*{'numpy', 'pandas', 'tqdm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_counts_have_no_duplicate_entries():
    by_pairs = count_pairs(np.array([0, 2, 0, 0]), np.array([1, 0, 1, 0]), (3, 2))
    by_rows = count_row_values(np.array([1, 0, 1, 0]), np.array([0, 3, 3, 4]), 2)
    for counts in (by_pairs, by_rows):
        assert counts.indptr.tolist() == [0, 2, 2, 3]
        assert counts.indices.tolist() == [0, 1, 0] and counts.data.tolist() == [1, 2, 1]


def test_table_is_aligned_and_escaped_in_each_format():
    table = TextTable([["word", "n"], ["<a|b>", "10"], ["x\x1by", "2"]])
    assert table.to_text().splitlines() == ["word    n", "<a|b>  10", "x y     2"]
    assert table.to_markdown().splitlines()[:3] == [
        "| word     |   n |",
        "| -------- | --: |",
        r"| \<a\|b\> |  10 |",
    ]
    assert (
        '<td style="text-align:left">&lt;a|b&gt;</td><td style="text-align:right">10</td>' in table.to_html()
    )


@pytest.mark.parametrize("enabled", [True, False])
def test_progress_without_a_terminal_is_logged_at_doubling_intervals(enabled, capsys, monkeypatch):
    second = 0
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: second))
    with progress.ProgressReporter("sampling", 200, "sweeps", enabled=enabled) as reporter:
        for second in range(1, 51):
            reporter.update(2 * second)
    assert reporter.rate == 2
    expected = [
        f"sampling: {percent}% done, 2.0 sweeps per second, about {remaining} left"
        for percent, remaining in [(10, "0:01:30"), (20, "0:01:20"), (40, "0:01:00")]
    ]
    assert capsys.readouterr().err.splitlines() == (expected if enabled else [])


def test_progress_on_a_terminal_is_a_bar(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "BAR_DELAY_SECONDS", 0)
    with progress.ProgressReporter("sampling", 10, "sweeps", initial=4):
        assert "sampling:  40%|" in terminal.getvalue()
