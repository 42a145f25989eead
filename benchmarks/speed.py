"""Time per token, time to a held-out perplexity, and effective samples per second."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import topicchains as tc
from benchmarks.corpora import Corpora
from benchmarks.systems import (
    THIN,
    Run,
    Task,
    get_system_name,
    run_gensim,
    run_in_subprocess,
    run_mallet,
    run_tomotopy,
    run_topicchains,
)
from topicchains.analysis import diagnostics
from topicchains.models.specs import Model
from topicchains.store.corpus_file import read_corpus_sizes

Rows = Iterator[dict[str, Any]]
REPEATS = 3
SPEED_CORPORA = ("macbeth", "acts", "ap", "nips", "abstracts", "scenes")
SCHAEFER_PARAMETERS: dict[str, Any] = {"alpha": 5, "gamma": 20, "smoothing": 0.1, "initial_topics": 50}


def create_lda(topics: int) -> Model:
    """Create an LDA model with Griffiths and Steyvers's priors, which Schaefer follows."""
    return tc.LDA(topics, alpha=50 / topics, smoothing=0.1)


@dataclass(frozen=True)
class SweepTiming:
    nanoseconds: np.ndarray  # per token, in each repeat
    run: Run

    def __str__(self) -> str:
        return (
            f"{np.median(self.nanoseconds):.0f} ({self.nanoseconds.min():.0f}-{self.nanoseconds.max():.0f})"
        )

    def get_ratio_to(self, other: "SweepTiming") -> float:
        return round(float(np.median(self.nanoseconds) / np.median(other.nanoseconds)), 2)


def time_sweeps(system: Callable[[Task], Run], corpora: Corpora, name: str, model: Model) -> SweepTiming:
    """Time `REPEATS` intervals of one chain after a warmup; small corpora get more sweeps in both."""
    n_tokens = read_corpus_sizes(corpora.get_path(name))["tokens"]
    warmup, length = (
        THIN * int(np.clip(token_budget / n_tokens, minimum, 100))
        for token_budget, minimum in ((3e6, 3), (5e5, 1))
    )
    timed_sweeps = [warmup + length * repeat for repeat in range(REPEATS + 1)]
    run = run_in_subprocess(system, Task(corpora.get_path(name), model, timed_sweeps))
    return SweepTiming(np.diff(run.seconds) / length / n_tokens * 1e9, run)


def _compare_sweep_times(
    corpora: Corpora, name: str, model: Model, peers: list[Callable[[Task], Run]]
) -> dict[str, Any]:
    timings = {
        get_system_name(system): time_sweeps(system, corpora, name, model)
        for system in (run_topicchains, *peers)
    }
    return {
        "corpus": name,
        "model": f"LDA {model.topics}" if isinstance(model, tc.LDA) else "HDP",
        **{system: timings.get(system, "") for system in ("topicchains", "tomotopy", "mallet")},
        "speed-up": min(
            timings[get_system_name(peer)].get_ratio_to(timings["topicchains"]) for peer in peers
        ),
        "topics": " / ".join(str(timing.run.n_topics) for timing in timings.values())
        if model.name == "hdp"
        else "",
        "peak MB": " / ".join(f"{timing.run.peak_megabytes:.0f}" for timing in timings.values()),
    }


def measure_sweep_times(corpora: Corpora) -> Rows:
    """Nanoseconds per token: median (range). The speed-up is over the faster peer."""
    for name in corpora.select_names(*SPEED_CORPORA):
        for topics in (20, 50, 200, 1000):
            yield _compare_sweep_times(corpora, name, create_lda(topics), [run_tomotopy, run_mallet])
        yield _compare_sweep_times(corpora, name, tc.HDP(**SCHAEFER_PARAMETERS), [run_tomotopy])


def measure_instruction_set(corpora: Corpora) -> Rows:
    """A shorter `sweeps`, for NUMBA_CPU_NAME and TOMOTOPY_ISA set to another processor."""
    for name in corpora.select_names("macbeth", "acts", "ap", "scenes"):
        for model in (
            create_lda(20),
            create_lda(50),
            create_lda(200),
            create_lda(1000),
            tc.HDP(**SCHAEFER_PARAMETERS),
        ):
            yield _compare_sweep_times(corpora, name, model, [run_tomotopy])


def measure_model_sweep_times(corpora: Corpora) -> Rows:
    """Each model's sweep against our HDP's, which has the paper's fixed values."""
    clustered = {**SCHAEFER_PARAMETERS, "tau": 10, "initial_clusters": 15}
    models = {
        "HDP, learned": tc.HDP(),
        "clustered HDP": tc.ClusteredHDP(**clustered),
        "multilevel HDP": tc.MultilevelHDP(**clustered, eta=10),
    }
    author_models = {
        f"HDPauthor {m}": tc.HDPAuthor(**SCHAEFER_PARAMETERS, eta=10, epsilon=1, mixture=m) for m in (1, 2)
    }
    for name in corpora.select_names(*SPEED_CORPORA):
        hdp_timing = time_sweeps(run_topicchains, corpora, name, tc.HDP(**SCHAEFER_PARAMETERS))
        for label, model in (models | (author_models if name in ("nips", "abstracts") else {})).items():
            timing = time_sweeps(run_topicchains, corpora, name, model)
            yield {
                "corpus": name,
                "model": label,
                "ns per token": timing,
                "topics": timing.run.n_topics,
                "HDP": hdp_timing,
                "HDP's topics": hdp_timing.run.n_topics,
                "ratio": timing.get_ratio_to(hdp_timing),
                "peak MB": round(timing.run.peak_megabytes),
            }


def measure_scaling(corpora: Corpora) -> Rows:
    """25 million tokens and 100,000 words, against NIPS."""
    for name in corpora.select_names("large"):
        for model in (create_lda(50), create_lda(1000), tc.HDP(**SCHAEFER_PARAMETERS)):
            small, large = (
                time_sweeps(run_topicchains, corpora, corpus_name, model) for corpus_name in ("nips", name)
            )
            peer = run_in_subprocess(run_tomotopy, Task(corpora.get_path(name), model, [1]))
            yield {
                "model": f"{model.name} {large.run.n_topics}",
                "NIPS": small,
                "large": large,
                "ratio": large.get_ratio_to(small),
                "our peak MB": round(large.run.peak_megabytes),
                "tomotopy's": round(peer.peak_megabytes),
            }


def _measure_time_to_perplexity(
    corpora: Corpora, name: str, model: Model, peer: Callable[[Task], Run], passes: int
) -> dict[str, Any]:
    """Score both systems on a single state; neither time includes the scoring."""
    peer_run = run_in_subprocess(
        peer, Task(corpora.get_path(name), model, [passes], range(passes, passes + 1))
    )
    row = {
        "corpus": name,
        "model": model.name,
        "peer": get_system_name(peer),
        "perplexity": round(peer_run.perplexity),
        "peer s": round(peer_run.seconds[0], 1),
    }
    settings: dict[str, Any] = {"chains": 1, "warmup": 0, "progress": False}
    for n_sweeps in (100, 1000):
        fit = tc.fit(
            corpora.load_corpus(name), model, sweeps=n_sweeps, thin=n_sweeps // 100, heldout=0.2, **settings
        )
        reached = fit.draw_sweeps[fit.trace["heldout_perplexity"][0] <= peer_run.perplexity]
        if len(reached):
            seconds = [
                tc.fit(fit.corpus, model, sweeps=reached[0], **settings).seconds[0] for _ in range(REPEATS)
            ]
            ratio = round(peer_run.seconds[0] / np.median(seconds), 1)
            return row | {
                "our sweeps": reached[0],
                "our s": f"{min(seconds):.2f}-{max(seconds):.2f}",
                "speed-up": ratio,
            }
    return row | {"our sweeps": "over 1,000", "our s": "", "speed-up": ""}


def measure_times_to_perplexity(corpora: Corpora) -> Rows:
    """Time to the held-out perplexity of tomotopy's HDP after 1,000 sweeps, or of gensim after 20 passes."""
    for name in corpora.select_names("macbeth", "acts", "ap", "scenes"):
        yield _measure_time_to_perplexity(corpora, name, tc.HDP(**SCHAEFER_PARAMETERS), run_tomotopy, 1000)
    for name in corpora.select_names("nips-subset"):
        yield _measure_time_to_perplexity(
            corpora, name, tc.AuthorTopic(50, alpha=1, smoothing=0.1), run_gensim, 20
        )


def measure_ess_per_second(corpora: Corpora) -> Rows:
    """Effective samples per second of each system's own log likelihood, over the second half of a chain."""
    for name in corpora.select_names("macbeth", "acts"):
        half = 10_000 if name == "macbeth" else 1500
        for model, systems in (
            (create_lda(50), (run_topicchains, run_tomotopy, run_mallet)),
            (tc.HDP(**SCHAEFER_PARAMETERS), (run_topicchains, run_tomotopy)),
        ):
            row = {"corpus": name, "model": model.name, "topicchains": "", "tomotopy": "", "mallet": ""}
            for system in systems:
                runs = [
                    run_in_subprocess(
                        system, Task(corpora.get_path(name), model, [half, 2 * half], seed=seed)
                    )
                    for seed in range(1, REPEATS + 1)
                ]
                rates = [
                    diagnostics.compute_trace_statistics(
                        np.array([run.log_likelihoods[half // THIN :]])
                    ).ess_bulk
                    / np.diff(run.seconds)[0]
                    for run in runs
                ]
                row[get_system_name(system)] = f"{np.median(rates):.3g} ({min(rates):.3g}-{max(rates):.3g})"
            yield row
