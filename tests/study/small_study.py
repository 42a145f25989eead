"""A study small enough to run in a test, and ways to run and inspect it."""

import csv
import random
import re
import subprocess
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path

import numpy as np
import psutil
import yaml
from click.testing import CliRunner

import topicchains as tc
from topicchains.cli import main
from topicchains.store.progress import read_progress
from topicchains.study.config import Study
from topicchains.study.corpora import prepare_corpora
from topicchains.study.output_directory import start_run
from topicchains.study.planning import make_plan
from topicchains.study.pooling import write_pooled_fit
from topicchains.study.results import is_result_current, write_result
from topicchains.study.workflow import get_fit_flags

ROOT = Path(__file__).parents[2]
TOPICCHAINS = [sys.executable, "-m", "topicchains"]
SNAKEMAKE = [sys.executable, "-m", "snakemake"]
# A directory name that a shell would execute or split, and that Snakemake would read as a wildcard.
SPECIAL_CHARACTERS = """it's a "study" $(touch pwned) {x}"""
LDA = {"model": "lda", "topics": 3, "alpha": 0.5, "smoothing": 0.1}
SHORT_SAMPLING = {"chains": 2, "sweeps": 40, "warmup": 20, "thin": 2}
LONG_SAMPLING = {"chains": 2, "sweeps": 6000, "warmup": 2000, "thin": 100}


def write_texts(path, documents=12, length=20, seed=0):
    rng = random.Random(seed)
    themes = [["river", "boat", "fish", "bridge", "mill"], ["crown", "sword", "castle", "horse", "duke"]]
    rows = [" ".join(rng.choices(themes[index % 2], k=length)) for index in range(documents)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(["text", *rows]) + "\n")


def write_study(directory, **sections):
    """Write study.yaml, with `sections` replacing the defaults, and texts.csv if it does not exist."""
    if not (directory / "texts.csv").exists():
        write_texts(directory / "texts.csv")
    defaults = {
        "corpora": {"texts": "texts.csv"},
        "sampling": SHORT_SAMPLING,
        "fits": {"main": LDA},
        "results": {},
    }
    path = directory / "study.yaml"
    path.write_text(yaml.safe_dump(defaults | sections, sort_keys=False))
    return path


def plan_study(directory, no_text=None, **sections):
    """Write a study whose output directory is `out`, and return its plan."""
    return make_plan(Study.read([write_study(directory, out="out", **sections)]), no_text=no_text)


def invoke_cli(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def run_steps(plan, results=True):
    """Run a plan's missing steps in this process, without Snakemake's start-up time."""
    plan.directory.mkdir(exist_ok=True)
    start_run(plan)
    prepare_corpora(plan)
    with chdir(plan.directory):
        for fit in plan.find_missing_fits():
            corpus_path = plan.corpora[fit.corpus_name].path
            invoke_cli("fit", corpus_path, "--out", fit.path, *get_fit_flags(plan, fit.name), "--no-summary")
    for pool in plan.find_missing_pools():
        write_pooled_fit(plan, pool.name)
    for name in plan.results if results else ():
        if not is_result_current(plan, name):
            write_result(plan, name)
    return plan


def run_command(*command, status=0, **options):
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)
    assert process.returncode == status, process.stdout + process.stderr
    return process


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"condition not met within {timeout} s"
        time.sleep(0.05)
    return value


def get_fit_mtimes(output_directory):
    return {path.name: path.stat().st_mtime_ns for path in output_directory.glob("fits/*.h5")}


def read_chain_rows(output_directory):
    with (output_directory / "chains.csv").open() as file:
        return list(csv.DictReader(file))


def read_fit_logs(output_directory):
    return "".join(path.read_text() for path in sorted(output_directory.glob("logs/*-seed*.log")))


def read_resume_sweeps(output_directory):
    return [int(sweep) for sweep in re.findall(r"resuming from sweep (\d+)", read_fit_logs(output_directory))]


def assert_same_draws(path, expected):
    fit = tc.load(path)
    np.testing.assert_array_equal(fit.full_trace["log_likelihood"], expected.full_trace["log_likelihood"])
    for actual, reference in zip(fit.estimates, expected.estimates, strict=True):
        np.testing.assert_array_equal(actual.assignments, reference.assignments)


def make_reference_fit(directory, sampling):
    """Return the default study's fit, sampled without interruption."""
    model = tc.LDA(topics=3, alpha=0.5, smoothing=0.1)
    return tc.fit(tc.Corpus.read(directory / "texts.csv"), model, **({"seed": 1} | sampling))


def write_long_study(directory, ranks=1, **sections):
    """Write a study whose one fit samples for a few seconds, so that it can be interrupted."""
    write_texts(directory / "texts.csv", documents=100, length=200)
    sampling = LONG_SAMPLING | {"ranks": ranks, "checkpoint_seconds": 0.2}
    return write_study(directory, sampling=sampling, out="out", **sections)


def wait_for_ranks(output_directory, ranks=1, exclude=()):
    """Wait until a new attempt at the study's one fit has written a checkpoint, and return its processes."""

    def find_root_rank():
        for directory in output_directory.glob("checkpoints/*"):
            progress = read_progress(directory)
            if progress and progress.state == "running" and progress.pid not in [old.pid for old in exclude]:
                return psutil.Process(progress.pid)

    def has_new_checkpoint():
        with suppress(FileNotFoundError):  # each checkpoint replaces the previous one
            return any(
                path.stat().st_mtime > start for path in output_directory.glob("checkpoints/*/**/*.h5")
            )

    root_rank, start = wait_until(find_root_rank), time.time()
    wait_until(has_new_checkpoint)
    expected = {"cwd": str(output_directory), "cmdline": root_rank.cmdline()}
    processes = [process for process in psutil.process_iter(["cmdline", "cwd"]) if process.info == expected]
    assert len(processes) == ranks
    return processes
