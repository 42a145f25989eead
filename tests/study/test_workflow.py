"""Real Snakemake runs: plain, through `topicchains study`, and included in a user's Snakefile."""

import os
import re
import subprocess
import sys
import zipfile
from functools import partial

import psutil
from study.small_study import (
    LDA,
    LONG_SAMPLING,
    ROOT,
    SHORT_SAMPLING,
    SNAKEMAKE,
    SPECIAL_CHARACTERS,
    TOPICCHAINS,
    assert_same_draws,
    get_fit_mtimes,
    invoke_cli,
    make_reference_fit,
    plan_study,
    read_chain_rows,
    read_fit_logs,
    read_resume_sweeps,
    run_command,
    run_steps,
    wait_for_ranks,
    wait_until,
    write_long_study,
    write_study,
)

from topicchains.study.results import is_result_current


def build_snakemake_command(study, *options):
    return [*SNAKEMAKE, "--cores", "2", "--configfile", study, *options]


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def read_documented_file(name):
    return re.search(rf"```\w+\n(# {name}\n.*?)```", (ROOT / "docs/studies.md").read_text(), re.DOTALL)[1]


def test_plain_snakemake_runs_once_then_only_what_a_change_needs(tmp_path):
    directory = tmp_path / SPECIAL_CHARACTERS
    output_directory = directory / "out"
    fits = {"main": LDA | {"ranks": 2}, "scored": LDA | {"heldout": 0.2}}
    study = write_study(directory, fits=fits, out="out")
    run_command(*build_snakemake_command(study), cwd=ROOT)
    first = get_fit_mtimes(output_directory)
    assert "mpiexec -n 2" in read_fit_logs(output_directory)
    rows = [
        (row["groups"], row["chain"], bool(row["heldout_perplexity"]))
        for row in read_chain_rows(output_directory)
    ]
    assert rows == [("main", "0", False), ("main", "1", False), ("scored", "0", True), ("scored", "1", True)]
    assert [log.read_text()[:3] for log in output_directory.glob("logs/jobs/*.log")] == ["\n$ "] * 5
    assert "Nothing to be done" in run_command(*build_snakemake_command(study), cwd=ROOT).stderr

    longer = {"chains": 3, "sweeps": 60}
    write_study(directory, fits=fits | {"main": LDA | longer}, out="out")
    (tmp_path / "config.yaml").write_text("dry-run: true\n")
    ambient_profile = os.environ | {"SNAKEMAKE_PROFILE": str(tmp_path)}
    run_command(*TOPICCHAINS, "study", study, "--", "--forceall", cwd=tmp_path, env=ambient_profile)
    [(new_name, _)] = get_fit_mtimes(output_directory).items() - first.items()
    assert first.items() < get_fit_mtimes(output_directory).items()
    assert read_resume_sweeps(output_directory) == [40]
    assert_same_draws(
        output_directory / "fits" / new_name, make_reference_fit(directory, SHORT_SAMPLING | longer)
    )
    assert len(read_chain_rows(output_directory)) == 5
    assert not [*tmp_path.rglob("pwned"), *ROOT.glob("pwned")]

    assert "2 of 2 fits done" in invoke_cli("status", output_directory, "--prune")
    assert {f"fits/{name}" for name in get_fit_mtimes(output_directory)} == {
        row["file"] for row in read_chain_rows(output_directory)
    }
    (output_directory / "chains.csv").unlink()
    assert "Results to write: chains\n" in invoke_cli("study", study, "--dry-run")


def test_stopped_or_killed_run_resumes_without_unlocking(tmp_path):
    output_directory, study = tmp_path / "out", write_long_study(tmp_path)
    command, seen = [*TOPICCHAINS, "study", study], []

    with subprocess.Popen(command) as process:
        seen += wait_for_ranks(output_directory)
        seen[-1].suspend()
        for concurrent in (command, build_snakemake_command(study)):
            assert "another run" in run_command(*concurrent, cwd=ROOT, status=1).stderr.splitlines()[-1]
        process.terminate()
        seen[-1].resume()
        assert process.wait(60) == 143
    assert re.search(r"-2x6000 +stopped +\d+%", invoke_cli("status", output_directory))

    for killed_command in (command, build_snakemake_command(study)):
        with subprocess.Popen(killed_command, cwd=ROOT) as process:
            seen += wait_for_ranks(output_directory, exclude=seen)
            process.kill()
        wait_until(partial(has_exited, seen[-1]))
        assert not get_fit_mtimes(output_directory)

    run_command(*build_snakemake_command(study), cwd=ROOT)
    assert len(read_resume_sweeps(output_directory)) == 3
    assert_same_draws(
        output_directory / read_chain_rows(output_directory)[0]["file"],
        make_reference_fit(tmp_path, LONG_SAMPLING),
    )


def test_failed_fit_gives_one_line_and_status_shows_its_log(tmp_path):
    study = write_study(tmp_path, fits={"main": {"model": "author-topic"}}, out="out")
    *_, line = run_command(*TOPICCHAINS, "study", study, status=1).stderr.splitlines()
    assert re.fullmatch(r"Error: .*author.* \(see .*\.log\)", line)
    assert not get_fit_mtimes(tmp_path / "out")
    assert re.search(r"-2x40 failed: .*author", invoke_cli("status", tmp_path / "out", status=1))

    other = build_snakemake_command(write_study(tmp_path), "--config", f"out={tmp_path}/out", "name=other")
    assert "holds the study 'study'" in run_command(*other, cwd=ROOT, status=1).stderr.splitlines()[-1]


def test_documented_snakefile_and_result_function_read_the_fits(tmp_path):
    for name in ("Snakefile", "my_results.py"):
        (tmp_path / name).write_text(read_documented_file(name))
    sections = {"fits": {"compare": LDA}, "results": {"my_results:write_top_words": {"word_count": 2}}}
    plan = run_steps(plan_study(tmp_path, **sections))
    lines = (plan.directory / "top_words.txt").read_text().splitlines()
    assert [len(line.split()) for line in lines] == [3] * 3
    with (tmp_path / "my_results.py").open("a") as module:
        module.write("# an edit\n")
    assert not is_result_current(plan_study(tmp_path, **sections), "my_results.write_top_words")

    write_study(
        tmp_path, **sections | {"fits": {"compare": LDA | {"topics": [3, 4], "seed": [1, 2]}}}
    ).rename(tmp_path / "mine.yaml")
    run_command(*SNAKEMAKE, "--cores=2", "--config", "name=study", "out=out", cwd=tmp_path)
    assert [
        line.split(",")[1] for line in (plan.directory / "topic_counts.csv").read_text().splitlines()
    ] == ["3", "4"]
    assert len((plan.directory / "top_words.txt").read_text().splitlines()) == 14


def test_dry_run_lists_a_large_grid_and_writes_nothing(tmp_path):
    grid = LDA | {"seed": list(range(100)), "topics": list(range(2, 22))}
    *table, total = invoke_cli(
        "study", write_study(tmp_path, fits={"grid": grid}, out="out"), "--dry-run"
    ).splitlines()
    assert sum(line.startswith("texts-lda-") for line in table) == 2000
    assert re.fullmatch(r"study: 2,000 of 2,000 fits to run, about [\d.]+ core-hours and [\d,]+ MB", total)
    assert not (tmp_path / "out").exists()


def test_wheel_runs_a_study_without_checkout_mpi_or_writable_home(tmp_path):
    run_command(
        sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT
    )
    [wheel] = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    environment = os.environ | {
        "MPI4PY_LIBMPI": "no-such-library",
        "XDG_CACHE_HOME": str(wheel / "not writable"),
    }
    environment["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")])
    )
    study = write_study(tmp_path, fits={"main": LDA | {"ranks": 2}}, results={"summary": None})
    pages = run_command(
        *TOPICCHAINS, "study", study, "--cores", 2, cwd=tmp_path, env=environment
    ).stdout.splitlines()

    output_directory = tmp_path / "results"
    assert pages == [str(output_directory / name) for name in ("fits.md", "chains.csv", "report.html")]
    assert "mpiexec" not in read_fit_logs(output_directory)
    assert_same_draws(
        output_directory / read_chain_rows(output_directory)[0]["file"],
        make_reference_fit(tmp_path, SHORT_SAMPLING),
    )
    submit = [*TOPICCHAINS, "submit", "shakespeare", "--site", "frontera", "-n"]
    output = run_command(*submit, cwd=tmp_path.parent, env=environment).stdout
    assert str(tmp_path / "site/topicchains/share/cluster/study.sbatch") in output
