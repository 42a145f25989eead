"""Wall time of whole commands, process startup included."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import topicchains as tc
from benchmarks.corpora import Corpora
from benchmarks.speed import REPEATS, Rows

TOPICCHAINS = (sys.executable, "-m", "topicchains")


def _time_command(*command: object, cache_directory: str | None = None) -> float:
    environment = os.environ | ({"TOPICCHAINS_CACHE": cache_directory} if cache_directory else {})
    start_time = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True, env=environment)
    return time.perf_counter() - start_time


def _format_repeated_timing(*command: object) -> str:
    _time_command(*command)
    seconds = [_time_command(*command) for _ in range(REPEATS)]
    return f"{median(seconds):.2f} ({min(seconds):.2f}-{max(seconds):.2f})"


def measure_startup_times(corpora: Corpora) -> Rows:
    """Seconds per command."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        tiny = directory / "tiny.csv"
        tiny.write_text("text,authors\nwitch cauldron toil,a\ndagger blood toil,b\n")
        fit_tiny = (*TOPICCHAINS, "fit", tiny, "--sweeps", 100, "--force", "--out")
        yield {
            "command": "`import topicchains`",
            "seconds": _format_repeated_timing(sys.executable, "-c", "import topicchains"),
        }
        yield {"command": "`--help`", "seconds": _format_repeated_timing(*TOPICCHAINS, "--help")}
        seconds = [_time_command(*fit_tiny, directory / f"{n}.h5") for n in range(REPEATS + 1)][1:]
        yield {"command": "a tiny fit, with its verdict", "seconds": f"{median(seconds):.2f}"}
        for model in ("lda", "hdp", "multilevel-hdp", "hdp-author"):
            cold_seconds = _time_command(
                *fit_tiny, directory / f"{model}.h5", "--model", model, cache_directory=str(directory / model)
            )
            yield {"command": f"the same, compiling {model}", "seconds": f"{cold_seconds:.1f}"}


def measure_command_times(corpora: Corpora) -> Rows:
    """Seconds per step, each as its own command: two short chains of LDA with held-out tokens."""
    for name in corpora.select_names("macbeth", "abstracts", "nips", "large"):
        corpus = corpora.load_corpus(name)
        with tempfile.TemporaryDirectory() as directory:
            fit, new = Path(directory, "fit.h5"), Path(directory, "new.txt")
            new.write_text(" ".join(corpus.vocabulary[:200]))
            sampling_flags = ("--model", "lda", "--chains", 2, "--cores", 1, "--sweeps", 20, "--heldout", 0.2)
            fit_seconds = _time_command(
                *TOPICCHAINS, "fit", corpora.get_path(name), *sampling_flags, "--out", fit
            )
            python = (sys.executable, "-c")
            load_code = f"import topicchains as tc; fit = tc.load({str(fit)!r})"
            commands = {
                "load": (*python, f"{load_code}; fit.topic_word, fit.doc_topic"),
                "summaries": (*python, f"{load_code}; fit.topics(), fit.verdict"),
                "infer": (*TOPICCHAINS, "infer", fit, new, "--out", Path(directory, "new.csv")),
                "search": (*TOPICCHAINS, "search", fit, corpus.vocabulary[0]),
                "export": (*TOPICCHAINS, "export", fit, "--out", Path(directory, "tables")),
                "report": (*TOPICCHAINS, "report", fit),
            }
            _time_command(*commands["infer"])  # compiles its kernel
            yield {
                "corpus": name,
                "tokens": f"{corpus.n_tokens:,}",
                "sampling": f"{tc.load(fit).seconds.sum():.1f}",
                "rest of fit": f"{fit_seconds - tc.load(fit).seconds.sum():.1f}",
                **{step: f"{_time_command(*command):.1f}" for step, command in commands.items()},
            }


def measure_parallel_speedup(corpora: Corpora) -> Rows:
    """Eight HDP chains of 1,000 sweeps from the command line: seconds on one core and on two."""
    for name in corpora.select_names("acts"):
        fit = (*TOPICCHAINS, "fit", corpora.get_path(name), "--chains", 8, "--no-summary", "--out")
        with tempfile.TemporaryDirectory() as directory:
            _time_command(*fit, Path(directory, "compile.h5"), "--sweeps", 2)
            one_rank, two_ranks = (
                _time_command("mpiexec", "-n", n, *fit, Path(directory, f"{n}.h5"), "--cores", 1)
                for n in (1, 2)
            )
            two_processes = _time_command(*fit, Path(directory, "two_processes.h5"), "--cores", 2)
        for executor, seconds in (
            ("1 rank", one_rank),
            ("2 ranks", two_ranks),
            ("2 cores, no MPI", two_processes),
        ):
            yield {
                "corpus": name,
                "on": executor,
                "seconds": round(seconds, 1),
                "speed-up": round(one_rank / seconds, 2),
            }
