"""cluster/setup.sh, with stubs for the installers, which would need a network; and the shipped sites."""

import os

import pytest
from click.testing import CliRunner
from study.small_study import ROOT, run_command, write_study

from topicchains.cli import main

SETUP = ROOT / "cluster" / "setup.sh"
OLD_PYTHON = {"PYTHON": "false", "MPICC": "true"}
# As conda or `python -m venv`, it installs copies of itself.
STUB = """#!/bin/bash
echo "${0##*/} $*" >> "$CALLS"
case $1 in create) prefix=$5 ;; -m) prefix=$4 ;; *) exit ;; esac
mkdir -p "$prefix/bin" && cp "$0" "$prefix/bin/python" && cp "$0" "$prefix/bin/pip"
"""


def test_old_python_is_refused_with_advice_to_use_conda(tmp_path):
    result = run_command(SETUP, tmp_path / "env", env=os.environ | OLD_PYTHON, status=1)
    assert "--conda" in result.stderr
    assert not (tmp_path / "env").exists()


def test_conda_route_needs_no_site_python_and_builds_mpi4py(tmp_path):
    conda, calls = tmp_path / "conda", tmp_path / "calls"
    conda.write_text(STUB)
    conda.chmod(0o755)
    environment = os.environ | OLD_PYTHON | {"CONDA": str(conda), "CALLS": str(calls)}
    run_command(SETUP, "--conda", tmp_path / "my env", env=environment)

    create, venv, mpi4py, package, *_ = calls.read_text().splitlines()
    assert "--override-channels --channel conda-forge python=3.12 numba<=0." in create
    assert "mpi" not in create.partition("conda-forge")[2]
    assert venv == f"python -m venv --system-site-packages {tmp_path}/my env"
    assert mpi4py.endswith("--no-binary mpi4py mpi4py")
    assert package == f"pip install --quiet --prefer-binary {ROOT}"


@pytest.mark.parametrize(
    ("site", "partition", "cores"),
    [("lonestar6", "normal", 128), ("stampede3", "skx", 48), ("frontera", "small", 56), ("vista", "gg", 144)],
)
def test_tacc_site_requests_a_whole_node_and_no_memory(site, partition, cores, tmp_path):
    arguments = ["submit", str(write_study(tmp_path, out="out")), "--site", site, "--dry-run"]
    options = CliRunner().invoke(main, arguments, catch_exceptions=False).output.split()
    assert {f"--partition={partition}", "--nodes=1", f"--ntasks={cores}"} <= set(options)
    assert not any(option.startswith("--mem") for option in options)
