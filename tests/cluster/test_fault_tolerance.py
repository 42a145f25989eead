"""Whatever SLURM does to a job, the study ends with the draws of an uninterrupted run."""

import os
import re
import signal
import subprocess
import time

import pytest
from study.small_study import (
    LONG_SAMPLING,
    ROOT,
    SNAKEMAKE,
    TOPICCHAINS,
    assert_same_draws,
    make_reference_fit,
    read_chain_rows,
    read_fit_logs,
    read_resume_sweeps,
    wait_for_ranks,
    wait_until,
    write_long_study,
)

ONE_CORE_PER_NODE = {"nodes": 2, "cores_per_node": 1}


@pytest.fixture(scope="module")
def reference_fit(tmp_path_factory):
    directory = tmp_path_factory.mktemp("reference_fit")
    write_long_study(directory)
    return make_reference_fit(directory, LONG_SAMPLING)


def suspend_ranks(ranks):
    """Suspend the ranks, so that the fit cannot finish first. SLURM sends SIGCONT before SIGTERM."""
    for rank in ranks:
        rank.suspend()
    return ranks


def test_dependent_allocations_resume_after_requeue_time_limit_and_scancel(slurm, tmp_path, reference_fit):
    output_directory = tmp_path / "out"
    study = write_long_study(tmp_path, ranks=2, cluster=ONE_CORE_PER_NODE)
    slurm.run(*TOPICCHAINS, "submit", study, "--allocations", 4)
    first, second, *_ = slurm.list_jobs()

    ranks = suspend_ranks(wait_for_ranks(output_directory, ranks=2))
    assert re.search(r"-2x6000 +running", slurm.run(*TOPICCHAINS, "status", output_directory).stdout)
    slurm.run("scontrol", "requeue", first)
    wait_until(lambda: first in slurm.list_jobs("--states=PD"))
    time.sleep(2)  # SLURM often fails a job that is restarted within a second of its requeue
    slurm.run("scontrol", "update", f"JobId={first}", "StartTime=now")

    ranks = suspend_ranks(wait_for_ranks(output_directory, ranks=2, exclude=ranks))
    slurm.run("scontrol", "update", f"JobId={first}", "EndTime=now+1")

    suspend_ranks(wait_for_ranks(output_directory, ranks=2, exclude=ranks))
    slurm.run("scancel", second)
    slurm.wait_until_idle()

    states = [job["JobState"] for job in slurm.read_completed_jobs()]
    assert states[-4:] == ["TIMEOUT", "CANCELLED", "COMPLETED", "CANCELLED"]
    # Logged only once the ranks have checkpointed, on SLURM's signal or on the wrapper's, whichever is first.
    assert len(re.findall("stopped by SIG(TERM|INT)", read_fit_logs(output_directory))) == 3
    resumed = read_resume_sweeps(output_directory)
    assert 0 < resumed[0] < resumed[1] < resumed[2]
    assert_same_draws(output_directory / read_chain_rows(output_directory)[0]["file"], reference_fit)


def test_allocation_resumes_after_killed_rank_and_node_failure(slurm, tmp_path, reference_fit):
    output_directory = tmp_path / "out"
    cluster = ONE_CORE_PER_NODE | {"sbatch_options": ["--no-requeue"]}
    slurm.run(*TOPICCHAINS, "submit", write_long_study(tmp_path, ranks=2, cluster=cluster))

    ranks = wait_for_ranks(output_directory, ranks=2)
    ranks[1].kill()
    suspend_ranks(wait_for_ranks(output_directory, ranks=2, exclude=ranks))
    slurm.run("scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=test")
    wait_until(slurm.read_completed_jobs)
    slurm.resume_node("n2")
    slurm.wait_until_idle()

    assert [job["JobState"] for job in slurm.read_completed_jobs()] == ["NODE_FAIL", "COMPLETED"]
    assert len(read_resume_sweeps(output_directory)) == 2
    assert_same_draws(output_directory / read_chain_rows(output_directory)[0]["file"], reference_fit)


def test_profile_resubmits_cancelled_fit_with_more_time_and_memory(slurm, tmp_path, reference_fit):
    output_directory = tmp_path / "out"
    study = write_long_study(tmp_path, ranks=2)
    command = [*slurm.nsenter, *SNAKEMAKE, "--profile", "cluster/profile", "--configfile", study]
    with subprocess.Popen(command, cwd=ROOT, env=slurm.environment) as snakemake:
        try:
            suspend_ranks(wait_for_ranks(output_directory, ranks=2))
            slurm.run("scancel", *slurm.list_jobs("--states=R"))
            assert snakemake.wait(300) == 0
        finally:
            snakemake.terminate()

    (minutes, memory), (retry_minutes, retry_memory) = re.findall(
        r"--time=(\d+) --mem-per-cpu=(\d+)M", read_fit_logs(output_directory)
    )
    assert int(retry_minutes) > int(minutes)
    assert int(retry_memory) > int(memory)
    assert read_resume_sweeps(output_directory)[0] > 0
    assert_same_draws(output_directory / read_chain_rows(output_directory)[0]["file"], reference_fit)


def test_terminating_the_submitting_process_cancels_its_jobs(slurm, tmp_path):
    output_directory = tmp_path / "out"
    printed = slurm.run(*TOPICCHAINS, "submit", write_long_study(tmp_path), "--job-a-fit").stdout
    suspend_ranks(wait_for_ranks(output_directory))
    os.kill(int(re.search(r"kill (\d+)", printed)[1]), signal.SIGTERM)
    slurm.wait_until_idle()

    wait_until(lambda: "Stopped." in (output_directory / "logs" / "study.log").read_text())
    assert [job["JobState"] for job in slurm.read_completed_jobs()] == ["COMPLETED", "CANCELLED"]
    assert re.search(r"-2x6000 +stopped", slurm.run(*TOPICCHAINS, "status", output_directory).stdout)
