"""Real processes, real signals and real MPI. Set TOPICCHAINS_TEST_KILLS for more kills."""

import fcntl
import os
import random
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import joblib
import pytest
from sampling.harness import (
    CORPUS,
    MODEL,
    MPIEXEC,
    assert_same_fit,
    fit_corpus,
    list_checkpoints,
    make_fit_command,
    needs_mpi,
    run,
    start_process,
    wait_until,
)

import topicchains as tc
from topicchains.errors import StorageError
from topicchains.store.checkpoints import Checkpoints
from topicchains.store.progress import get_default_checkpoint_directory, read_progress

SWEEPS = 300
KILLS = int(os.environ.get("TOPICCHAINS_TEST_KILLS", 4))
RANKS = pytest.mark.parametrize("ranks", [1, pytest.param(2, marks=needs_mpi)])
NO_MPI = "import sys; sys.modules['mpi4py'] = None"
NO_FLOCK = """
import errno, fcntl
def refuse_lock(*_): raise OSError(errno.ENOLCK, 'No locks available')
fcntl.flock = refuse_lock
"""


def inject_at_each_draw(statement):
    return f"""
import os, time
from topicchains.sampling.recorder import Recorder
draw = Recorder.record_draw
def injected(self, chain):
    {statement}
    draw(self, chain)
Recorder.record_draw = injected
"""


SLOW = inject_at_each_draw("time.sleep(0.5)")


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    path = tmp_path_factory.mktemp("reference") / "fit.h5"
    fit_corpus(path, SWEEPS, cores=1)
    return path


@pytest.fixture
def fit_path(tmp_path):
    return tmp_path / "fit.h5"


def assert_resumes_to_reference(fit_path, reference):
    fit_corpus(fit_path, SWEEPS)
    assert_same_fit(fit_path, reference)
    assert sorted(path.name for path in fit_path.parent.iterdir()) == ["corpus.h5", "fit.h5"]


@needs_mpi
@pytest.mark.parametrize("ranks", [2, 4])
def test_extension_is_independent_of_rank_count(ranks, fit_path, reference):
    fit_corpus(fit_path, 100, chains=2)
    completed = run(make_fit_command(fit_path, SWEEPS, "--ranks", ranks, ranks=ranks))
    assert completed.returncode == 0, completed.stderr
    assert completed.stderr.count("resuming from sweep 100") == 1
    assert_same_fit(fit_path, reference)


@pytest.mark.parametrize("seed", range(KILLS))
def test_fit_resumes_after_sigkill_at_random_time(seed, fit_path, reference, capsys):
    """The run does little but write checkpoints, and the kill comes after a random number of them."""
    rng = random.Random(seed)
    ranks = 2 if MPIEXEC and seed % 4 == 3 else 1
    flags = ("--checkpoint-seconds", 0.002, "--cores", 1 + seed % 2)
    with start_process(make_fit_command(fit_path, SWEEPS, *flags, ranks=ranks)) as process:
        chains = rng.randint(1, 3)
        wait_until(lambda: len(list_checkpoints(fit_path)) >= chains or process.poll() is not None)
        time.sleep(rng.uniform(0, 0.15))
        process.kill()
    assert_resumes_to_reference(fit_path, reference)
    stderr = capsys.readouterr().err
    assert "damaged" not in stderr
    assert "resuming from sweep" in stderr or "already holds this fit" in stderr


@RANKS
def test_sigterm_saves_the_chains(ranks, fit_path, reference, capsys):
    prelude = inject_at_each_draw(
        f"open({str(fit_path.parent / 'corpus.h5')!r} + '.seen', 'w').close(); time.sleep(0.1)"
    )
    with start_process(make_fit_command(fit_path, SWEEPS, ranks=ranks, prelude=prelude)) as process:
        wait_until((fit_path.parent / "corpus.h5.seen").exists)
        assert read_progress(get_default_checkpoint_directory(fit_path)).state == "running"
        process.terminate()
        stderr = process.communicate(timeout=60)[1]
    (fit_path.parent / "corpus.h5.seen").unlink()
    assert process.returncode == 128 + signal.SIGTERM or (ranks > 1 and process.returncode)
    assert stderr.count("stopped by SIGTERM") == 1
    assert read_progress(get_default_checkpoint_directory(fit_path)).state == "stopped"
    assert_resumes_to_reference(fit_path, reference)
    assert "resuming from sweep" in capsys.readouterr().err


@needs_mpi
@pytest.mark.parametrize("rank", "01")
def test_failing_rank_ends_the_job(rank, fit_path, reference):
    fault = inject_at_each_draw(
        f"time.sleep(0.1); assert os.environ['PMI_RANK'] != '{rank}' or chain.sweeps < 30, 'injected'"
    )
    completed = run(make_fit_command(fit_path, 10**6, ranks=2, prelude=fault))
    assert completed.returncode
    assert "AssertionError: injected" in completed.stderr
    assert not fit_path.exists()
    assert read_progress(get_default_checkpoint_directory(fit_path)).error == "injected"
    assert_resumes_to_reference(fit_path, reference)


def test_killed_worker_ends_the_fit(fit_path, reference):
    completed = run(
        make_fit_command(fit_path, SWEEPS, prelude=inject_at_each_draw("os.kill(os.getpid(), 9)"))
    )
    assert completed.returncode
    assert_resumes_to_reference(fit_path, reference)


@pytest.mark.parametrize("size_fraction", [0.05, 0.9], ids=["at a checkpoint", "at the result"])
def test_full_disk_keeps_existing_fit(size_fraction, fit_path, reference):
    before = fit_corpus(fit_path, 100).trace["n_topics"]
    limit = int(reference.stat().st_size * size_fraction)
    full = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))"
    completed = run(make_fit_command(fit_path, SWEEPS, prelude=full))
    assert completed.returncode == 1
    assert re.fullmatch(r"resuming .*\nError: cannot write .*\.h5: File too large\n", completed.stderr)
    assert (tc.load(fit_path).trace["n_topics"] == before).all()
    assert_resumes_to_reference(fit_path, reference)


@pytest.mark.parametrize("flock", ["", NO_FLOCK], ids=["flock", "flock refused"])
def test_second_run_is_refused_until_lock_holder_is_killed(flock, fit_path, reference):
    short_lease = f"{flock}\nimport topicchains.store.lock as lock; lock.LEASE_SECONDS = 2"
    with start_process(
        make_fit_command(fit_path, SWEEPS, "--checkpoint-seconds", 0, prelude=short_lease + SLOW)
    ) as first:
        wait_until(lambda: list_checkpoints(fit_path))
        second = run(make_fit_command(fit_path, SWEEPS, prelude=short_lease))
        assert second.returncode == 1
        assert f"another run (process {first.pid} " in second.stderr
        first.kill()
        first.communicate(timeout=10)  # its workers hold the pipe open for as long as they live
        assert read_progress(get_default_checkpoint_directory(fit_path)).state == "killed"
    assert run(make_fit_command(fit_path, SWEEPS, prelude=flock)).returncode == 0
    assert_resumes_to_reference(fit_path, reference)


def test_hdf5_takes_no_locks(fit_path, reference):
    fit_corpus(fit_path, 100)
    with fit_path.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert tc.load(fit_path).sweeps == 100
        fit_corpus(fit_path, SWEEPS)
    assert_same_fit(fit_path, reference)


def test_mpi_library_is_required_only_under_a_launcher(fit_path, reference):
    refused = run(make_fit_command(fit_path, SWEEPS, prelude=NO_MPI), PMI_SIZE="2", PMI_RANK="0")
    assert re.fullmatch(r"Error: .* no MPI library.*\n", refused.stderr)
    assert run(make_fit_command(fit_path, SWEEPS, prelude=NO_MPI)).returncode == 0
    assert_same_fit(fit_path, reference)


@needs_mpi
def test_mismatched_launcher_is_refused(fit_path):
    completed = run(make_fit_command(fit_path, SWEEPS), SLURM_STEP_NUM_TASKS="2", SLURM_PROCID="0")
    assert completed.returncode == 1
    assert re.fullmatch(r"Error: the launcher does not match the MPI library.*\n", completed.stderr)
    assert [path.name for path in fit_path.parent.iterdir()] == ["corpus.h5"]


@needs_mpi
def test_bad_input_is_one_line_from_all_ranks(fit_path):
    completed = run(make_fit_command(fit_path, SWEEPS, "--alpha", "nan", ranks=2))
    assert completed.returncode == 1
    assert re.fullmatch(r"Error: alpha must be .*\n", completed.stderr)


@RANKS
def test_script_needs_no_main_guard(ranks, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"import os, topicchains as tc\nos.chdir({str(tmp_path)!r})\n"
        "fit = tc.fit(tc.Corpus.from_tokens([['a', 'b'], ['c']]), tc.LDA(2), sweeps=20)\n"
        "os.write(1, f\"{fit.trace['log_likelihood'].tolist()}\\n\".encode())"
    )
    completed = run([*([MPIEXEC, "-n", str(ranks)] if ranks > 1 else []), sys.executable, script])
    expected = tc.fit(tc.Corpus.from_tokens([["a", "b"], ["c"]]), tc.LDA(2), sweeps=20)
    assert completed.stdout.splitlines() == [str(expected.trace["log_likelihood"].tolist())] * ranks
    assert list(tmp_path.iterdir()) == [script]


@needs_mpi
def test_read_only_install_compiles_once_for_all_ranks(fit_path, tmp_path):
    install = tmp_path / "install"
    shutil.copytree(Path(tc.__file__).parent, install / "topicchains", ignore=lambda *_: ["__pycache__"])
    for directory in list(install.glob("topicchains/**/")):
        (directory / "__pycache__").touch()  # unlike permissions, this also stops root from caching here
    before = sorted(install.rglob("*"))
    variables = {"PYTHONPATH": str(install), "TOPICCHAINS_CACHE": str(tmp_path / "cache")}
    completed = run(
        make_fit_command(fit_path, 40, "--model", "dp", ranks=2), NUMBA_DEBUG_CACHE="1", **variables
    )
    assert completed.returncode == 0, completed.stderr
    assert completed.stderr.count("compiling the dp sampler") == 1
    saved = re.findall(r"data saved to '(.*?)'", completed.stdout)
    assert 0 < len(saved) == len(set(saved))
    assert sorted(install.rglob("*")) == before


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_fit_runs_inside_joblib_workers(backend):
    options = {"chains": 2, "sweeps": 20, "cores": 2, "progress": False}
    expected = tc.fit(CORPUS, MODEL, **options).trace["log_likelihood"]
    (actual,) = joblib.Parallel(2, backend=backend)([joblib.delayed(tc.fit)(CORPUS, MODEL, **options)])
    assert actual.trace["log_likelihood"].tolist() == expected.tolist()


def test_worker_error_keeps_its_class(fit_path, monkeypatch):
    def fail_to_save(*_):
        raise StorageError("injected")

    monkeypatch.setattr(Checkpoints, "save", fail_to_save)
    with pytest.raises(StorageError, match=r"^injected$"):
        fit_corpus(fit_path, 30, cores=2)
