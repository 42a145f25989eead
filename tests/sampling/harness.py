"""Small fits, run in this process or as real commands, and the comparison of their results."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import h5py
import numpy as np
import pytest

import topicchains as tc
from topicchains.models.specs import MODELS
from topicchains.sampling import chain_loop
from topicchains.sampling.executors.base import Executor
from topicchains.sampling.recorder import Recorder
from topicchains.store.corpus_file import save_corpus

EVERY_MODEL = pytest.mark.parametrize(
    "model",
    [*(model() for model in MODELS.values()), tc.HDPAuthor(mixture=2)],
    ids=[*MODELS, "hdp-author-2"],
)
MPIEXEC = shutil.which(
    "mpiexec", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
)
# In CI, a test that needs a missing mpiexec runs and fails.
needs_mpi = pytest.mark.skipif(not MPIEXEC and not os.environ.get("CI"), reason="mpiexec is not on PATH")


def make_themed_corpus(documents=24, length=20):
    """Three themes of eight words, each with its own author; every fourth document has a guest too."""
    rng = np.random.default_rng(0)
    themes = ["abc"[d % 3] for d in range(documents)]
    docs = [[f"{theme}{word}" for word in rng.integers(8, size=length)] for theme in themes]
    authors = [[theme.upper(), *(["Guest"] if d % 4 == 0 else [])] for d, theme in enumerate(themes)]
    return tc.Corpus.from_tokens([*docs, []], authors=[*authors, ["A"]], labels=[*themes, "a"])


CORPUS = make_themed_corpus()
# The model and options of `fit_corpus` and `make_fit_command`.
MODEL = tc.ClusteredHDP()
OPTIONS = {"chains": 3, "warmup": 20, "thin": 5, "heldout": 0.2}


def fit_corpus(fit_path, sweeps, **changes):
    return tc.fit(CORPUS, changes.pop("model", MODEL), out=fit_path, sweeps=sweeps, **(OPTIONS | changes))


def make_fit_command(fit_path, sweeps, *flags, ranks=1, prelude=""):
    """`prelude` is Python that injects a fault before the command line starts."""
    source = fit_path.parent / "corpus.h5"
    if not source.exists():
        save_corpus(CORPUS, source)
    launcher = [MPIEXEC or "mpiexec", "-n", ranks] if ranks > 1 else []
    program = f"{prelude}\nfrom topicchains.cli import main\nmain()"
    settings = [f"--{name}={value}" for name, value in OPTIONS.items()]
    arguments = [
        source,
        "--model",
        MODEL.name,
        *settings,
        "--sweeps",
        sweeps,
        "--out",
        fit_path,
        "--no-summary",
    ]
    return [
        str(argument) for argument in (*launcher, sys.executable, "-c", program, "fit", *arguments, *flags)
    ]


def run(arguments, **variables):
    return subprocess.run(arguments, capture_output=True, text=True, timeout=300, env=os.environ | variables)


@contextmanager
def start_process(arguments):
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, 9)


def interrupt_fit(fit_path, sweeps, at_sweep, **changes):
    """Run `fit_corpus`, and send SIGINT when the first chain reaches `at_sweep`."""
    record_draw = Recorder.record_draw

    def record_draw_then_interrupt(self, chain):
        record_draw(self, chain)
        if chain.sweeps == at_sweep:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Recorder, "record_draw", record_draw_then_interrupt)
        patch.setattr(chain_loop, "CALLBACK_INTERVAL_SECONDS", 0)
        fit_corpus(fit_path, sweeps, cores=1, **changes)


@contextmanager
def forbid_sampling():
    """Fail if the block starts an executor."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Executor, "run_job", lambda *_: pytest.fail("the fit was resampled"))
        yield


def read_decoded_text(path):
    """Return the raw bytes, every decompressed dataset and every attribute of an HDF5 file, as text."""
    parts = [Path(path).read_bytes(), *(array.tobytes() for array in read_datasets(path).values())]
    with h5py.File(path) as file:
        parts.append(repr(dict(file.attrs)).encode())
        file.visititems(lambda _, member: parts.append(repr(list(member.attrs.items())).encode()))
    return b"\n".join(parts).decode(errors="replace")


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def list_checkpoints(fit_path):
    return sorted(fit_path.parent.glob(f"{fit_path.name}.checkpoints/*/chain-?.h5"))


def read_datasets(path):
    """Return every array of a fit file: draws, states, sums and estimates."""
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][...] for name in names if isinstance(file[name], h5py.Dataset)}


def assert_same_fit(actual_path, expected_path):
    np.testing.assert_equal(read_datasets(actual_path), read_datasets(expected_path))
