"""Run one chain of each system on one core, in a new process to isolate its peak memory."""

import gzip
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

import topicchains as tc
from topicchains.analysis.heldout import Split, perplexity, split
from topicchains.corpus.corpus import Corpus
from topicchains.models.specs import Model
from topicchains.store.corpus_file import load_corpus

THIN = 10


@dataclass(frozen=True)
class Task:
    """One chain to run. A peer takes the fixed parameters of `model`, and its own defaults otherwise."""

    corpus: Path
    model: Model
    timed_sweeps: list[int]
    scored_sweeps: range = range(0)  # if any, a fifth of the tokens is held out and predicted at these sweeps
    seed: int = 1

    def load_data(self) -> tuple[Corpus, Split | None]:
        corpus = load_corpus(self.corpus, texts=False)
        heldout = split(corpus) if self.scored_sweeps else None
        return heldout.training if heldout else corpus, heldout

    def get_fixed_parameters(self, **peer_names: str) -> dict[str, Any]:
        values = {peer: getattr(self.model, name) for name, peer in peer_names.items()}
        return {peer: value for peer, value in values.items() if isinstance(value, int | float)}


@dataclass
class Run:
    seconds: list[float] = field(default_factory=list)  # of sampling, at each of Task.timed_sweeps
    log_likelihoods: list[float] = field(default_factory=list)  # every tenth sweep, as the system defines it
    n_topics: int = 0
    perplexity: float = np.nan
    peak_megabytes: float = np.nan


def get_system_name(system: Callable[[Task], Run]) -> str:
    return system.__name__.removeprefix("run_")


def run_in_subprocess(system: Callable[[Task], Run], task: Task) -> Run:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(system, task).result()


def _get_peak_megabytes() -> float:
    """Return Linux's VmHWM, which unlike `getrusage` does not inherit the parent's peak."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _iter_documents(corpus: Corpus) -> Iterator[tuple[int, list[str]]]:
    """Yield the index and tokens of each nonempty document, with word ids as strings."""
    names = np.array([str(word) for word in range(len(corpus.vocabulary))], object)
    for d, (start, end) in enumerate(pairwise(corpus.offsets)):
        if start < end:
            yield d, names[corpus.words[start:end]].tolist()


def _predict_heldout_tokens(heldout: Split, doc_topic: np.ndarray, topic_word: np.ndarray) -> np.ndarray:
    word_topic = np.ascontiguousarray(topic_word.T)
    spans = enumerate(pairwise(heldout.offsets))
    return np.concatenate([word_topic[heldout.words[start:end]] @ doc_topic[d] for d, (start, end) in spans])


def run_topicchains(task: Task) -> Run:
    corpus, run = load_corpus(task.corpus, texts=False), Run()
    schedule: dict[str, Any] = {"warmup": 0, "thin": THIN}
    if task.scored_sweeps:
        schedule = {"warmup": task.scored_sweeps.start - 1, "thin": task.scored_sweeps.step, "heldout": 0.2}
    with tempfile.TemporaryDirectory() as directory:
        for sweep_count in task.timed_sweeps:
            fit = tc.fit(
                corpus,
                task.model,
                chains=1,
                sweeps=sweep_count,
                seed=task.seed,
                out=Path(directory, "fit.h5"),
                progress=False,
                **schedule,
            )
            run.seconds.append(float(fit.seconds[0]))
            # The minimum is the first fit's peak, before any extension.
            run.peak_megabytes = np.nanmin([run.peak_megabytes, _get_peak_megabytes()])
        run.log_likelihoods, run.n_topics = (
            list(fit.trace["log_likelihood"][0]),
            int(fit.trace["n_topics"][0, -1]),
        )
        run.perplexity = fit.heldout.perplexity if fit.heldout else np.nan
    return run


def run_tomotopy(task: Task) -> Run:
    import tomotopy as tp

    corpus, heldout = task.load_data()
    if isinstance(task.model, tc.LDA):
        model = tp.LDAModel(
            seed=task.seed, **task.get_fixed_parameters(topics="k", alpha="alpha", smoothing="eta")
        )
    else:
        model = tp.HDPModel(
            seed=task.seed,
            **task.get_fixed_parameters(
                initial_topics="initial_k", alpha="alpha", gamma="gamma", smoothing="eta"
            ),
        )
    if not task.model.priors:
        model.optim_interval = 0
    rows = [d for d, words in _iter_documents(corpus) if model.add_doc(words) is not None]
    n_documents = corpus.n_documents
    del corpus
    model.train(0, workers=1)
    run, elapsed, predictions = Run(), 0.0, []
    stride = min(THIN, task.timed_sweeps[-1])
    for sweep in range(stride, task.timed_sweeps[-1] + 1, stride):
        start_time = time.perf_counter()
        model.train(stride, workers=1)
        elapsed += time.perf_counter() - start_time
        run.log_likelihoods.append(model.ll_per_word)
        if sweep in task.timed_sweeps:
            run.seconds.append(elapsed)
        if heldout and sweep in task.scored_sweeps:
            live = [k for k in range(model.k) if isinstance(task.model, tc.LDA) or model.is_live_topic(k)]
            doc_topic = np.zeros((n_documents, len(live)))
            doc_topic[rows] = [document.get_topic_dist()[live] for document in model.docs]
            doc_topic[rows] /= doc_topic[rows].sum(axis=1, keepdims=True)
            columns = np.argsort([int(word) for word in model.used_vocabs])
            predictions.append(
                _predict_heldout_tokens(
                    heldout, doc_topic, np.array([model.get_topic_word_dist(k)[columns] for k in live])
                )
            )
    run.n_topics, run.peak_megabytes = getattr(model, "live_k", model.k), _get_peak_megabytes()
    run.perplexity = perplexity(np.mean(predictions, axis=0)) if predictions else np.nan
    return run


def run_mallet(task: Task) -> Run:
    """Time MALLET by the arrival of its log lines, which it writes every tenth sweep."""
    corpus, heldout = task.load_data()
    settings = task.get_fixed_parameters(topics="--num-topics", alpha="--alpha", smoothing="--beta")
    run = Run(n_topics=settings["--num-topics"])
    if "--alpha" in settings:
        settings["--alpha"] *= run.n_topics
    settings |= {
        "--num-iterations": task.timed_sweeps[-1],
        "--random-seed": task.seed,
        "--show-topics-interval": 0,
    }
    settings["--optimize-interval"] = 10 if task.model.priors else 0
    with tempfile.TemporaryDirectory() as directory:
        text, imported, state = (
            Path(directory, name) for name in ("corpus.txt", "corpus.mallet", "state.gz")
        )
        rows = []
        with text.open("w") as file:
            for d, words in _iter_documents(corpus):
                rows.append(d)
                print(d, "x", *words, file=file)
        import_flags = ["--input", text, "--output", imported, "--keep-sequence", "--token-regex", r"\d+"]
        subprocess.run(["mallet", "import-file", *map(str, import_flags)], check=True, capture_output=True)
        if heldout:
            settings |= {"--output-state": state, "--output-state-interval": task.scored_sweeps.step}
        command = [
            "mallet",
            "train-topics",
            "--input",
            imported,
            *(part for pair in settings.items() for part in pair),
        ]
        with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as process:
            start_time = time.perf_counter()
            for line in process.stderr or ():
                if match := re.match(r"<(\d+)> LL/token: (\S+)", line):
                    run.log_likelihoods.append(float(match[2]))
                    if int(match[1]) in task.timed_sweeps:
                        run.seconds.append(time.perf_counter() - start_time)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        if heldout:
            states = (Path(f"{state}.{sweep}") for sweep in task.scored_sweeps)
            run.perplexity = perplexity(
                np.mean([_predict_from_mallet_state(path, rows, heldout) for path in states], axis=0)
            )
    run.peak_megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    return run


def _predict_from_mallet_state(state: Path, rows: list[int], heldout: Split) -> np.ndarray:
    with gzip.open(state, "rt") as file:
        _, alpha, smoothing = (np.array(next(file).rpartition(":")[2].split()) for _ in range(3))
        documents, words, topics = np.loadtxt(file, np.int64, usecols=(0, 4, 5), unpack=True)
    doc_topic = np.tile(alpha.astype(float), (heldout.training.n_documents, 1))
    topic_word = np.full((len(alpha), len(heldout.training.vocabulary)), float(smoothing[0]))
    np.add.at(doc_topic, (np.array(rows)[documents], topics), 1)
    np.add.at(topic_word, (topics, words), 1)
    return _predict_heldout_tokens(
        heldout, *(counts / counts.sum(axis=1, keepdims=True) for counts in (doc_topic, topic_word))
    )


def run_gensim(task: Task) -> Run:
    """gensim's variational Author-Topic model; the last of `task.timed_sweeps` is its number of passes."""
    from gensim.models import AuthorTopicModel

    corpus, heldout = task.load_data()
    assert heldout
    bags = [
        list(zip(*np.unique(words, return_counts=True), strict=True))
        for words in np.split(corpus.words, corpus.offsets[1:-1])
    ]
    authors = {
        d: list(map(str, row)) for d, row in enumerate(np.split(corpus.authors, corpus.author_offsets[1:-1]))
    }
    settings = task.get_fixed_parameters(topics="num_topics", alpha="alpha", smoothing="eta")
    start_time = time.perf_counter()
    model = AuthorTopicModel(
        bags, id2word=dict(enumerate(corpus.vocabulary)), doc2author=authors, passes=task.timed_sweeps[-1],
        eval_every=0, random_state=task.seed, **settings,
    )  # fmt: skip
    run = Run(
        [time.perf_counter() - start_time], n_topics=model.num_topics, peak_megabytes=_get_peak_megabytes()
    )
    author_topic = model.state.gamma / model.state.gamma.sum(axis=1, keepdims=True)
    doc_topic = np.array(
        [author_topic[[model.author2id[a] for a in row]].mean(axis=0) for row in authors.values()]
    )
    run.perplexity = perplexity(_predict_heldout_tokens(heldout, doc_topic, model.get_topics()))
    return run
