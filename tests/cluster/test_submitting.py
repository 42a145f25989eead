"""Both submission modes, on a real SLURM, and TACC's rules as shims over it."""

import os
import re
from pathlib import Path

import psutil
import pytest
from study.small_study import (
    LDA,
    SPECIAL_CHARACTERS,
    TOPICCHAINS,
    assert_same_draws,
    make_reference_fit,
    read_chain_rows,
    wait_until,
    write_study,
    write_texts,
)

import topicchains as tc
from topicchains.cluster.slurm import (
    cancel_jobs,
    format_cancel_command,
    list_queued_jobs,
    submit_dependent_jobs,
)

SAMPLING = {"chains": 3, "sweeps": 40, "warmup": 20, "thin": 2}
BOTH_NODES = {"nodes": 2, "cores_per_node": 2}


def test_allocation_runs_ranks_on_both_nodes_and_spare_jobs_are_cancelled(slurm, tmp_path):
    directory = tmp_path / SPECIAL_CHARACTERS
    fits = {"wide": LDA | {"ranks": 3}, "narrow": LDA | {"seed": 2}}
    study = write_study(directory, sampling=SAMPLING, fits=fits, cluster=BOTH_NODES, out="out")
    submit = [*TOPICCHAINS, "submit", study, "--allocations", 3]
    slurm.run(*submit, cwd=tmp_path)
    assert "already queued" in slurm.run(*submit, status=1).stderr
    slurm.wait_until_idle()

    assert [job["JobState"] for job in slurm.read_completed_jobs()] == ["COMPLETED", "CANCELLED", "CANCELLED"]
    assert {"n1", "n2"} in slurm.read_nodes_by_step().values()
    rows = read_chain_rows(directory / "out")
    assert len(rows) == 6
    assert_same_draws(directory / "out" / rows[0]["file"], make_reference_fit(directory, SAMPLING))
    assert not list(tmp_path.rglob("pwned"))
    assert "nothing to be done" in slurm.run(*submit).stdout


def test_ranks_connect_across_nodes_with_uninitialized_memory(slurm, tmp_path):
    """MPICH sends uninitialized bytes after its address; unless most are zero, srun's buffer overflows."""
    write_texts(tmp_path / "texts.csv")
    srun = ["srun", "--mpi=pmi2", "--ntasks=2", "--nodes=2", "timeout", 60]
    fit = ["fit", "texts.csv", "--model=lda", "--topics=3", "--alpha=0.5", "--smoothing=0.1", "--sweeps=20"]
    slurm.run(*srun, *TOPICCHAINS, *fit, "--out=fit.h5", cwd=tmp_path, env={"MALLOC_PERTURB_": "85"})
    assert (tmp_path / "fit.h5").exists()


def test_job_per_fit_runs_ranks_on_both_nodes(slurm, tmp_path):
    directory = tmp_path / SPECIAL_CHARACTERS
    fits = {"wide": LDA | {"ranks": 3}, "narrow": LDA | {"seed": 2}}
    cluster = {"account": "a; touch pwned", "partition": "shared"}
    study = write_study(directory, sampling=SAMPLING, fits=fits, cluster=cluster, out="out")
    printed = slurm.run(*TOPICCHAINS, "submit", study, "--job-a-fit", cwd=tmp_path).stdout
    scheduler = psutil.Process(int(re.search(r"Process (\d+)", printed)[1]))
    wait_until(lambda: not scheduler.is_running() or scheduler.status() == psutil.STATUS_ZOMBIE)

    # The corpus, two fits, their pooled fit, the table and the report.
    assert [job["JobState"] for job in slurm.read_completed_jobs()] == ["COMPLETED"] * 6
    assert [tc.load(path).n_chains for path in directory.glob("out/pooled/*.h5")] == [6]
    assert {"n1", "n2"} in slurm.read_nodes_by_step().values()
    rows = read_chain_rows(directory / "out")
    assert_same_draws(directory / "out" / rows[0]["file"], make_reference_fit(directory, SAMPLING))
    assert not list(tmp_path.rglob("pwned"))


def test_input_error_cancels_spare_allocations(slurm, tmp_path):
    study = write_study(tmp_path, cluster=BOTH_NODES, out="out")
    (tmp_path / "texts.csv").write_text("text\nthe\nof\n")
    slurm.run(*TOPICCHAINS, "submit", study, "--allocations", 3)
    slurm.wait_until_idle()
    assert sorted(job["JobState"] for job in slurm.read_completed_jobs()) == [
        "CANCELLED",
        "CANCELLED",
        "FAILED",
    ]
    assert (
        "prepare failed: corpora.texts"
        in slurm.run(*TOPICCHAINS, "status", tmp_path / "out", status=1).stdout
    )


def test_unknown_partition_is_refused_on_submission(slurm, tmp_path):
    submit = [*TOPICCHAINS, "submit", write_study(tmp_path, out="out"), "--partition", "nowhere"]
    for mode_flags in ([], ["--job-a-fit"]):
        [line] = slurm.run(*submit, *mode_flags, status=1).stderr.splitlines()
        assert "nowhere" in line


def test_ibrun_offsets_never_overlap(slurm, tacc_environment, tmp_path):
    fits = {
        "wide": LDA | {"ranks": 3},
        "pair": LDA | {"ranks": 2, "seed": 2},
        "rest": LDA | {"seed": [3, 4, 5]},
    }
    cluster = BOTH_NODES | {"site": "lonestar6", "account": "A-1"}
    study = write_study(tmp_path, sampling=SAMPLING, fits=fits, cluster=cluster, out="out")
    printed = slurm.run(*TOPICCHAINS, "submit", study, env=tacc_environment).stdout
    slurm.wait_until_idle()

    first, spare = slurm.read_completed_jobs()
    assert (first["JobState"], spare["JobState"]) == ("COMPLETED", "CANCELLED")
    assert f"Submitted job {first['JobId']}, and {spare['JobId']} " in printed
    busy, max_concurrent, launches = [], 0, (tmp_path / "ibrun").read_text().splitlines()
    for event, offset, tasks in map(str.split, launches):
        slots = set(range(int(offset), int(offset) + int(tasks)))
        if event == "start":
            assert all(slots.isdisjoint(other) for other in busy)
            busy.append(slots)
        else:
            busy.remove(slots)
        max_concurrent = max(max_concurrent, len(busy))
    assert len(launches) == 2 * 9
    assert max_concurrent > 1
    assert {"n1", "n2"} in slurm.read_nodes_by_step().values()
    rows = read_chain_rows(tmp_path / "out")
    assert_same_draws(tmp_path / "out" / rows[0]["file"], make_reference_fit(tmp_path, SAMPLING))


def test_tacc_refusal_is_one_line_with_the_cause(slurm, tacc_environment, tmp_path):
    submit = [*TOPICCHAINS, "submit", write_study(tmp_path, out="out"), "--account", "A-1"]
    for flags, env, cause in [
        (["--partition", "normal"], tacc_environment, "--mem is not supported"),
        (
            ["--site", "lonestar6"],
            tacc_environment | {"ON_COMPUTE_NODE": "yes"},
            "not available on compute nodes",
        ),
        (["--site", "lonestar6", "--job-a-fit"], tacc_environment, "whole nodes"),
    ]:
        [line] = slurm.run(*submit, *flags, env=env, status=1).stderr.splitlines()
        assert cause in line
    assert not slurm.list_jobs()


def test_queue_limit_keeps_accepted_allocations(slurm, tacc_environment, tmp_path):
    cluster = BOTH_NODES | {"site": "vista", "partition": "normal", "account": "A-1"}
    study = write_study(tmp_path, cluster=cluster | {"sbatch_options": ["--hold"]}, out="out")
    environment = tacc_environment | {"MAX_SUBMITTED_JOBS": "3"}
    result = slurm.run(*TOPICCHAINS, "submit", study, "--allocations", 5, env=environment)

    first, second, third = slurm.list_jobs()
    assert re.search(r"Only 3 of 5 allocations .*too many simultaneous jobs", result.stderr)
    assert re.search(rf"job {first}\b.* {second}, {third}\b", result.stdout)


@pytest.mark.parametrize(
    ("options", "variables"),
    [(["--clusters=far"], {}), (["-M", "near,far"], {}), ([], {"SBATCH_CLUSTERS": "far"})],
)
def test_jobs_on_another_cluster_are_listed_and_cancelled(slurm, tmp_path, monkeypatch, options, variables):
    shims = Path(__file__).parent / "multicluster"
    environment = slurm.environment | variables | {"PATH": f"{shims}:{slurm.environment['PATH']}"}
    # A default filter in the user's profile must not hide the jobs.
    environment |= {"SQUEUE_PARTITION": "normal", "SCANCEL_PARTITION": "normal"}
    monkeypatch.setattr(os, "environ", environment | {"NSENTER": " ".join(slurm.nsenter)})

    job_ids = submit_dependent_jobs("tc-x", "log", ["--hold", *options], [], 2, tmp_path)
    assert list_queued_jobs("tc-x", ["--clusters=near"]) == []
    assert sorted(list_queued_jobs("tc-x", options)) == sorted(job_ids) == sorted(slurm.list_jobs())
    assert len(job_ids) == 2
    assert format_cancel_command("tc-x", options).endswith("scancel --name tc-x --clusters=far")
    cancel_jobs("tc-x", options)
    assert not slurm.list_jobs()


def test_submit_checks_the_queue_of_the_requested_cluster(slurm, tmp_path):
    shims = Path(__file__).parent / "multicluster"
    environment = {"PATH": f"{shims}:{slurm.environment['PATH']}"}
    study = write_study(
        tmp_path, cluster=BOTH_NODES | {"sbatch_options": ["--hold", "--clusters=far"]}, out="out"
    )
    submit = [*TOPICCHAINS, "submit", study]
    assert re.search(r"scancel .* --clusters=far", slurm.run(*submit, env=environment).stdout)
    assert re.search(r"already queued.* --clusters=far", slurm.run(*submit, env=environment, status=1).stderr)
