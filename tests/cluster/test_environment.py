import os
import sys

import pytest
from click.testing import CliRunner
from sampling.harness import needs_mpi, run

from topicchains.cli import main
from topicchains.cluster.cpu import get_available_cpu_count
from topicchains.cluster.mpi import get_launched_task_count
from topicchains.sampling.executors.processes import ProcessExecutor


@pytest.mark.parametrize(
    ("variables", "limit"),
    [
        ({"SLURM_CPUS_ON_NODE": "1"}, 1),
        ({"SLURM_CPUS_ON_NODE": "64", "SLURM_STEP_ID": "0"}, 1),
        ({"SLURM_CPUS_ON_NODE": "64", "SLURM_CPUS_PER_TASK": "1"}, 1),
        ({"SLURM_STEP_ID": "0", "SLURM_CPUS_PER_TASK": "2"}, 2),
        ({"SLURM_CPUS_ON_NODE": "64", "SLURM_STEP_ID": "4294967290", "SLURM_CPUS_PER_TASK": "1"}, 64),
        ({"SLURM_CPUS_ON_NODE": "64", "SLURM_STEP_ID": "0", "SLURM_PTY_PORT": "1"}, 64),
    ],
)
def test_process_count_follows_slurm_cpu_limit(variables, limit, monkeypatch):
    expected = min(limit, get_available_cpu_count())
    monkeypatch.setattr(os, "environ", variables | {"SLURM_JOB_ID": "1"})
    assert ProcessExecutor().size == ProcessExecutor(cores=8).size == expected


@pytest.mark.parametrize(
    ("variables", "tasks"),
    [
        ({"SLURM_NTASKS": "8"}, 1),
        ({"SLURM_STEP_NUM_TASKS": "8"}, 8),
        ({"SLURM_STEP_NUM_TASKS": "8", "SLURM_PTY_PORT": "1"}, 1),
        ({"SLURM_STEP_NUM_TASKS": "2", "PMI_SIZE": "8"}, 8),
    ],
)
def test_tasks_are_counted_by_the_innermost_launcher(variables, tasks, monkeypatch):
    monkeypatch.setattr(os, "environ", variables)
    assert get_launched_task_count() == tasks


@needs_mpi
def test_doctor_passes_working_installation(tmp_path):
    result = CliRunner().invoke(main, ["doctor", "--out", str(tmp_path / "new")])
    assert result.exit_code == 0, result.output
    assert [line.split()[0] for line in result.output.splitlines()] == ["ok"] * 3


@needs_mpi
def test_doctor_gives_advice_for_each_problem(tmp_path):
    mismatched_launcher = tmp_path / "mismatched_launcher"
    mismatched_launcher.write_text('#!/bin/sh\nshift 2\n"$@"\n"$@"\n')
    mismatched_launcher.chmod(0o755)
    doctor = [
        sys.executable,
        "-m",
        "topicchains",
        "doctor",
        "--launcher",
        mismatched_launcher,
        "--out",
        mismatched_launcher / "out",
    ]
    result = run(doctor, TOPICCHAINS_CACHE=str(mismatched_launcher / "cache"), TMPDIR=str(tmp_path))
    assert result.returncode == 1
    assert result.stdout.count("problem ") == 3
    assert all(
        advice in result.stdout
        for advice in ("--mpi=pmi2", "I_MPI_PMI_LIBRARY", "TOPICCHAINS_CACHE", "$SCRATCH")
    )
