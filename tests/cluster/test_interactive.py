"""Commands typed in an interactive job, on a real SLURM."""

import re
import sys

import pytest
from study.small_study import LDA, ROOT, TOPICCHAINS, read_chain_rows, read_fit_logs, write_study

from topicchains.cluster.cpu import get_available_cpu_count

FOUR_RANKS = {
    "sampling": {"chains": 4, "sweeps": 40, "warmup": 20},
    "fits": {"main": LDA | {"ranks": 4}},
    "cluster": {"nodes": 2, "cores_per_node": 2},
    "out": "out",
}


def assert_fit_used_both_nodes(slurm, output_directory):
    # `fit --ranks=4` fails unless the communicator has four ranks.
    assert re.search(r"\$ srun .*--ntasks=4 .*--ranks=4 ", read_fit_logs(output_directory))
    assert {"n1", "n2"} in slurm.read_nodes_by_step().values()
    assert len(read_chain_rows(output_directory)) == 4


@pytest.mark.parametrize("shell", ["srun", "salloc"])
def test_study_submitted_from_interactive_job_uses_its_whole_allocation(slurm, tmp_path, shell):
    submit = [*TOPICCHAINS, "submit", write_study(tmp_path, **FOUR_RANKS), "--allocations", 1]
    request = ["--ntasks=1", "--cpus-per-task=2", "--mem=1000"]
    if shell == "srun":
        slurm.run("srun", "--mpi=pmi2", *request, *submit)
    else:
        slurm.run_in_interactive_step(request, submit)
    slurm.wait_until_idle()

    assert [job["JobState"] for job in slurm.read_completed_jobs()] == ["COMPLETED"] * 2
    assert_fit_used_both_nodes(slurm, tmp_path / "out")


def test_batch_script_submitted_by_hand_ignores_inherited_step(slurm, tmp_path):
    python = tmp_path / "python"
    python.write_text(
        f"#!{sys.executable}\nfrom topicchains.cluster.launchers import find_launcher\n"
        "print(find_launcher().name, find_launcher().cpu_count)\n"
    )
    python.chmod(0o755)
    sbatch = ["sbatch", "--output=log", "--ntasks=4", ROOT / "cluster" / "study.sbatch", python, "-", "-"]
    slurm.run("srun", "--ntasks=1", "--cpus-per-task=2", *sbatch, cwd=tmp_path)
    slurm.wait_until_idle()
    assert (tmp_path / "log").read_text() == "srun 4\n"


def test_fit_in_interactive_step_has_a_worker_per_cpu_of_the_node(slurm):
    program = """
from topicchains.cluster.mpi import get_mpi_communicator
from topicchains.sampling.executors.processes import ProcessExecutor

print(get_mpi_communicator(), ProcessExecutor().size)
"""
    result = slurm.run_in_interactive_step(["--nodes=2", "--ntasks=4"], [sys.executable, "-c", program])
    assert result.stdout == f"None {min(2, get_available_cpu_count())}\n"


def test_study_and_doctor_in_interactive_step_use_the_whole_allocation(slurm, tmp_path):
    study = [*TOPICCHAINS, "study", write_study(tmp_path, **FOUR_RANKS)]
    request = ["--nodes=2", "--ntasks=4", "--mem=4000"]
    result = slurm.run_in_interactive_step(request, study, [*TOPICCHAINS, "doctor"], cwd=tmp_path)
    assert_fit_used_both_nodes(slurm, tmp_path / "out")
    assert re.search(r"ok +MPI: \S*srun --mpi=pmi2", result.stdout)


def test_steps_run_concurrently_in_a_job_that_requested_memory_per_node(slurm, tmp_path):
    program = """
import subprocess
from topicchains.cluster.launchers import find_launcher

barrier = "touch $0; until [ -e a -a -e b ]; do sleep 0.1; done"
commands = [find_launcher().build_command(["timeout", "20", "sh", "-c", barrier, name], 1) for name in "ab"]
print([step.wait() for step in list(map(subprocess.Popen, commands))])
"""
    salloc = ["salloc", "--nodes=1", "--ntasks=2", "--mem=1000"]
    assert slurm.run(*salloc, sys.executable, "-c", program, cwd=tmp_path).stdout == "[0, 0]\n"
