"""The choice of launcher, and the wrapper that runs a workflow's commands under it."""

import os
import re
import signal
import subprocess

import psutil
import pytest
from study.small_study import wait_for_ranks, write_texts

from topicchains.cluster.cpu import get_available_cpu_count
from topicchains.cluster.launch import read_failure_cause
from topicchains.cluster.launchers import Ibrun, Local, Srun, find_launcher

JOB = {"SLURM_JOB_ID": "1", "SLURM_JOB_NUM_NODES": "3", "SLURM_JOB_CPUS_PER_NODE": "8(x2),4"}


@pytest.mark.parametrize(
    ("variables", "launcher_class", "cpu_count"),
    [
        ({}, Srun, 20),
        ({"SLURM_NTASKS": "6"}, Srun, 6),
        ({"SLURM_NTASKS": "6", "SLURM_CPUS_PER_TASK": "2"}, Srun, 12),
        ({"SLURM_NTASKS": "6", "SLURM_STEP_ID": "4294967290"}, Srun, 6),
        ({"SLURM_NTASKS": "6", "SLURM_STEP_ID": "0"}, Local, 1),
        ({"SLURM_NTASKS": "1", "SLURM_JOB_NUM_NODES": "1", "SLURM_CPUS_ON_NODE": "1"}, Local, 1),
    ],
)
def test_launcher_and_cpu_count_follow_the_allocation(variables, launcher_class, cpu_count, monkeypatch):
    monkeypatch.setattr(os, "environ", JOB | variables)
    assert (type(find_launcher()), find_launcher().cpu_count) == (launcher_class, cpu_count)


def test_site_launcher_is_not_used_outside_an_allocation():
    launcher = find_launcher("ibrun")
    assert (type(launcher), launcher.cpu_count) == (Local, get_available_cpu_count())


def test_srun_gives_intel_mpi_the_pmi_library_of_its_installation(tmp_path, monkeypatch):
    srun, library = tmp_path / "bin" / "srun", tmp_path / "lib64" / "libpmi2.so"
    for path in (srun, library):
        path.parent.mkdir()
        path.touch(0o755)
    monkeypatch.setattr(os, "environ", {"PATH": str(srun.parent)})
    assert Srun("pmi2").get_environment()["I_MPI_PMI_LIBRARY"] == str(library)
    assert "I_MPI_PMI_LIBRARY" not in Srun("pmix").get_environment()
    os.environ["I_MPI_PMI_LIBRARY"] = "/site/libpmi2.so"
    assert Srun("pmi2").get_environment()["I_MPI_PMI_LIBRARY"] == "/site/libpmi2.so"


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("\n$ fit\nError: no tokens\nsrun: error: n1\nThe command failed: exit status 1\n", "no tokens"),
        ("\n$ fit\nThe command failed: killed by signal 9\n", "killed by signal 9: no output"),
        ("\n$ fit\nError: no tokens\nThe command failed: exit status 1\n\n$ fit\nsampling\n", None),
        ("\n$ fit\nError: stopped by SIGTERM\n", None),
    ],
)
def test_failure_cause_comes_from_the_last_attempt(log, cause, tmp_path):
    assert read_failure_cause(tmp_path / "log") is None
    (tmp_path / "log").write_text(log)
    assert read_failure_cause(tmp_path / "log") == cause


@pytest.fixture
def start_endless_fit(slurm, tacc_environment, tmp_path):
    """A function that starts a two-rank fit in an allocation, and returns its wrapper and its ranks."""
    write_texts(tmp_path / "texts.csv", documents=100, length=200)
    fit = ["fit", "texts.csv", "--model=lda", "--topics=3", "--alpha=0.5", "--smoothing=0.1", "--chains=2"]
    fit += ["--sweeps=1000000", "--thin=1000", "--checkpoint-dir=checkpoints/fit", "--checkpoint-seconds=0.2"]
    # The allocation outlives the wrapper, so that only the wrapper can stop the ranks.
    salloc = [*slurm.nsenter, "salloc", "--nodes=2", "--ntasks=2", "sh", "-c", '"$@"; exec cat', "sh"]
    allocations = []

    def start_fit(launcher):
        command = [*salloc, *launcher.get_wrapper_command(), "--log=log", "--ranks=2", *fit]
        environment = slurm.environment | tacc_environment
        allocations.append(subprocess.Popen(command, cwd=tmp_path, env=environment, stdin=subprocess.PIPE))
        ranks = wait_for_ranks(tmp_path, ranks=2)
        return psutil.Process(allocations[-1].pid).children()[0].children()[0], ranks

    yield start_fit
    for allocation in allocations:
        slurm.reset()
        allocation.communicate()


@pytest.mark.parametrize(
    ("launcher", "signal_number"),
    [(Srun(), signal.SIGINT), (Srun(), signal.SIGTERM), (Ibrun(), signal.SIGTERM)],
)
def test_stopping_the_wrapper_checkpoints_and_stops_its_ranks(
    start_endless_fit, tmp_path, launcher, signal_number
):
    wrapper, ranks = start_endless_fit(launcher)
    wrapper.send_signal(signal_number)
    wrapper.wait(50)
    assert not any(rank.is_running() for rank in ranks)
    assert (
        "stopped by SIGINT" in (tmp_path / "log").read_text()
    )  # logged only once the ranks have checkpointed
    assert read_failure_cause(tmp_path / "log") is None


def test_ibrun_trailer_is_not_reported_as_the_failure_cause(start_endless_fit, tmp_path):
    wrapper, ranks = start_endless_fit(Ibrun())
    for rank in ranks:
        rank.kill()
    wrapper.wait(50)
    assert "TACC:  Shutdown complete" in (tmp_path / "log").read_text()
    cause = read_failure_cause(tmp_path / "log")
    assert re.match(r"exit status 137: (srun|slurmstepd)\S*: error: ", cause)
    assert "TACC" not in cause
