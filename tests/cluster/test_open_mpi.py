"""Local studies under the system's Open MPI, whose mpiexec differs from MPICH's."""

import os
import shutil
import site
import sys
import venv
from pathlib import Path

import pytest
from study.small_study import (
    LDA,
    SHORT_SAMPLING,
    assert_same_draws,
    make_reference_fit,
    read_chain_rows,
    read_fit_logs,
    run_command,
    write_study,
)

from topicchains.cluster.launch import summarize_error
from topicchains.cluster.launchers import Local

ALLOW_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
# What Open MPI counts on one core with two hardware threads.
ONE_SLOT = {"OMPI_MCA_orte_set_default_slots": "1"}


@pytest.fixture(scope="module")
def bin_directory(tmp_path_factory):
    """The bin directory of an environment that has our packages, and Open MPI in place of MPICH."""
    if not (mpiexec := shutil.which("mpiexec.openmpi")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Debian's openmpi-bin")
    prefix = tmp_path_factory.mktemp("open-mpi")
    venv.create(prefix, symlinks=True)
    [packages] = prefix.glob("lib/python*/site-packages")
    (packages / "parent.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n")
    (prefix / "bin" / "mpiexec").symlink_to(mpiexec)
    return prefix / "bin"


def run_two_rank_study(bin_directory, directory, variables):
    study = write_study(directory, fits={"main": LDA | {"ranks": 2}}, out="out")
    run_command(
        bin_directory / "python", "-m", "topicchains", "study", study, "--cores=2", env=os.environ | variables
    )
    fit_path = Path(directory, "out", read_chain_rows(directory / "out")[0]["file"])
    assert_same_draws(fit_path, make_reference_fit(directory, SHORT_SAMPLING))
    return read_fit_logs(directory / "out")


def test_study_runs_more_ranks_than_physical_cores(bin_directory, tmp_path):
    log = run_two_rank_study(bin_directory, tmp_path, ALLOW_ROOT | ONE_SLOT)
    assert f"{bin_directory}/mpiexec -n 2" in log
    assert "--ranks=2" in log  # with this flag, `fit` fails unless the communicator has two ranks


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_study_uses_processes_where_mpiexec_refuses_root(bin_directory, tmp_path, monkeypatch):
    for name in ALLOW_ROOT:
        monkeypatch.delenv(name, raising=False)
    assert "mpiexec" not in run_two_rank_study(bin_directory, tmp_path, {})


def test_local_ranks_are_not_bound_to_cores(bin_directory):
    program = "import os; os.write(1, f'{sorted(os.sched_getaffinity(0))}\\n'.encode())"
    mpiexec = [bin_directory / "mpiexec", "-n", 2, sys.executable, "-c", program]
    result = run_command(*mpiexec, env=Local().get_environment() | ALLOW_ROOT)
    assert result.stdout.splitlines() == [str(sorted(os.sched_getaffinity(0)))] * 2


def test_error_summary_quotes_the_mpiexec_message(bin_directory):
    result = run_command(
        bin_directory / "mpiexec", "-n", 2, "true", env=os.environ | ALLOW_ROOT | ONE_SLOT, status=1
    )
    assert summarize_error(result.stderr).startswith("There are not enough slots available in the system")
