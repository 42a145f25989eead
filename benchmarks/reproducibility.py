"""Agreement between the topics of fits with disjoint seeds, ours and the peers'."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

import topicchains as tc
from benchmarks.corpora import Corpora
from topicchains.analysis.stability import REPRODUCIBLE_COSINE, match_topics
from topicchains.analysis.topics import diversity, npmi, top_words
from topicchains.corpus.corpus import Corpus
from topicchains.models.specs import Model

Row = dict[str, Any]
TOPIC_COUNT, SWEEPS, SEEDS = 30, 1000, (1, 2)
SHORT_SWEEPS = 300  # for the tables that need many chains


def measure_default_reproducibility(corpora: Corpora) -> Iterator[Row]:
    """The default fit with seeds 1 and 2, and one LDA chain with as many topics, on the same passages."""
    for name in corpora.select_names("bbc", "sotu", "ap", "abstracts", "nips"):
        first, second = (_get_fit(corpora, name, None, seed) for seed in SEEDS)
        model = tc.LDA(first.n_topics, passage_tokens=first.model.passage_length)
        lda = _get_fit(corpora, name, model, seed=1, chains=1).chain(0)
        partners = match_topics([first.word_counts, second.word_counts]).partners[1]
        overlap = np.minimum(first.doc_topic, second.doc_topic[:, partners] * (partners >= 0)).sum(axis=1)
        start_time = time.process_time()
        tc.pool_fits([first])
        yield {
            "corpus": name,
            **_compare_topics(first.word_counts, second.word_counts, first.corpus),
            "LDA's NPMI": f"{np.nanmean(lda.coherence):.3f}",
            "LDA's diversity": f"{lda.diversity:.2f}",
            "predicted cosine": f"{first.topics()['reproducibility'] @ first.topic_set.shares:.3f}",
            "overlap": f"{overlap.mean():.2f}",
            "largest share": f"{first.topic_set.shares.max():.0%}",
            "pooling / one chain's time": f"{(time.process_time() - start_time) / first.seconds.mean():.1%}",
        }


def measure_ensembles(corpora: Corpora) -> Iterator[Row]:
    """LDA with 30 topics on BBC News: two results from disjoint seeds."""
    peers: dict[str, Callable[[list[list[str]], int], tuple[np.ndarray, list[str]]]] = {
        "topica, ensemble of four runs": _run_topica_ensemble,
        "tomotopy, one run": _run_tomotopy,
        "MALLET, one run": _run_mallet,
        "gensim, EnsembleLda of four runs": _run_gensim_ensemble,
    }
    for name in corpora.select_names("bbc"):
        corpus, fits = (
            corpora.load_corpus(name),
            [_get_fit(corpora, name, tc.LDA(TOPIC_COUNT), s) for s in SEEDS],
        )
        for label, (first, second) in {"four chains": fits, "one state": [f.chain(0) for f in fits]}.items():
            yield {
                "system": f"ours, {label}",
                **_compare_topics(first.word_counts, second.word_counts, corpus),
            }
        documents = [
            list(map(str, words)) for words in np.split(corpus.words, corpus.offsets[1:-1]) if len(words)
        ]
        for label, run_peer in peers.items():
            results = [_weight_peer_topics(*run_peer(documents, seed), corpus) for seed in SEEDS]
            yield {"system": label, **_compare_topics(results[0], results[1], corpus)}


def measure_chain_counts(corpora: Corpora) -> Iterator[Row]:
    """Two disjoint sets of pooled four-chain fits of LDA with 30 topics and 300 sweeps."""
    for name in corpora.select_names("bbc"):
        fits = [
            _get_fit(corpora, name, tc.LDA(TOPIC_COUNT), seed, sweeps=SHORT_SWEEPS) for seed in range(1, 17)
        ]
        for fit_count in (1, 2, 4, 8):
            first, second = (tc.pool_fits(fits[start : start + fit_count]) for start in (0, 8))
            yield {
                "chains": first.n_chains,
                **_compare_topics(first.word_counts, second.word_counts, first.corpus),
            }


def measure_document_halves(corpora: Corpora) -> Iterator[Row]:
    """Fits of two disjoint random halves of the documents, with 300 sweeps. No fixed start can game this."""
    for name in corpora.select_names("bbc"):
        corpus = corpora.load_corpus(name)
        halves = np.array_split(np.random.default_rng(0).permutation(corpus.n_documents), 2)
        for model in (tc.HDP(), tc.LDA(TOPIC_COUNT)):
            fits = [
                tc.fit(corpus.select(half), model, seed=seed, sweeps=SHORT_SWEEPS, progress=False)
                for half, seed in zip(halves, SEEDS, strict=True)
            ]
            for label, (first, second) in {
                "consensus": fits,
                "one state": [f.chain(0) for f in fits],
            }.items():
                scores = _compare_topics(first.word_counts, second.word_counts, first.corpus)
                yield {"topics from": f"{model.display_name}, {label}", **scores}


def _get_fit(corpora: Corpora, name: str, model: Model | None, seed: int, **options: Any) -> tc.Fit:
    """Sample a fit, or open it if the cache directory has it."""
    parts = [name, model.name if model else "default", *(f"{key}{value}" for key, value in options.items())]
    path = corpora.cache_directory / f"{'-'.join(parts)}-seed{seed}.h5"
    if not path.exists():
        tc.fit(corpora.load_corpus(name), model, seed=seed, out=path, progress=False, **options)
    return tc.pool_fits([path])  # a cached fit may hold the topics of another release


def _compare_topics(first: csr_array, second: csr_array, corpus: Corpus) -> Row:
    """Score two sets of word counts of shape (n_topics, n_words). NPMI and diversity are the first's."""
    if not first.nnz or not second.nnz:  # EnsembleLda keeps only the topics that it finds stable
        scores = dict.fromkeys(["cosine", "tokens at 0.9", "NPMI", "diversity"], "")
        return {"topics": f"{first.shape[0]}/{second.shape[0]}", **scores}
    matches, words = match_topics([first, second]), top_words(first)
    return {
        "topics": "/".join(map(str, dict.fromkeys([first.shape[0], second.shape[0]]))),
        "cosine": f"{matches.similarity[1] @ matches.shares:.3f}",
        "tokens at 0.9": f"{matches.shares[matches.similarity[1] >= REPRODUCIBLE_COSINE].sum():.0%}",
        "NPMI": f"{np.nanmean(npmi(words, corpus)):.3f}",
        "diversity": f"{diversity(words):.2f}",
    }


def _weight_peer_topics(topic_word: np.ndarray, vocabulary: list[str], corpus: Corpus) -> csr_array:
    """Put a peer's topics in our word order, and scale each by its maximum-likelihood share of the tokens."""
    topics = np.full((len(topic_word), len(corpus.vocabulary)), 1e-12)
    topics[:, list(map(int, vocabulary))] += topic_word / topic_word.sum(axis=1, keepdims=True)
    frequencies, shares = np.bincount(corpus.words), np.ones(len(topics))
    for _ in range(500 if len(topics) else 0):
        shares *= topics @ (frequencies / (shares @ topics))
    return csr_array(shares[:, None] * topics)


def _run_topica_ensemble(documents: list[list[str]], seed: int) -> tuple[np.ndarray, list[str]]:
    import topica

    runs = [topica.LDA(TOPIC_COUNT, seed=4 * seed + run) for run in range(4)]
    for run in runs:
        run.fit(documents, iters=SWEEPS)
    return np.asarray(topica.ensemble(runs).topic_word), list(runs[0].vocabulary)


def _run_tomotopy(documents: list[list[str]], seed: int) -> tuple[np.ndarray, list[str]]:
    import tomotopy

    model = tomotopy.LDAModel(k=TOPIC_COUNT, seed=seed)
    for words in documents:
        model.add_doc(words)
    model.train(SWEEPS, workers=1)
    return np.array([model.get_topic_word_dist(k) for k in range(model.k)]), list(model.used_vocabs)


def _run_mallet(documents: list[list[str]], seed: int) -> tuple[np.ndarray, list[str]]:
    commands = [
        r"import-file --input corpus.txt --output corpus.mallet --keep-sequence --token-regex \d+",
        f"train-topics --input corpus.mallet --num-topics {TOPIC_COUNT} --num-iterations {SWEEPS} "
        f"--optimize-interval 10 --random-seed {seed} --topic-word-weights-file weights.tsv",
    ]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "corpus.txt").write_text("".join(f"d x {' '.join(words)}\n" for words in documents))
        for command in commands:
            subprocess.run(["mallet", *command.split()], cwd=directory, check=True, capture_output=True)
        _, words, weights = np.loadtxt(Path(directory, "weights.tsv")).T.reshape(3, TOPIC_COUNT, -1)
    return weights, [str(int(word)) for word in words[0]]


def _run_gensim_ensemble(documents: list[list[str]], seed: int) -> tuple[np.ndarray, list[str]]:
    from gensim.corpora import Dictionary
    from gensim.models import EnsembleLda

    dictionary = Dictionary(documents)
    bags = [dictionary.doc2bow(words) for words in documents]
    model = EnsembleLda(
        corpus=bags, id2word=dictionary, num_topics=TOPIC_COUNT, num_models=4, passes=10, random_state=seed
    )
    return model.get_topics(), [dictionary[index] for index in range(len(dictionary))]
