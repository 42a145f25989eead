"""Golden draws: a summary of each model's state after SWEEP_COUNT sweeps, per SAMPLER_VERSION.

After incrementing SAMPLER_VERSION, or adding a case, record the missing summaries with

    PYTHONPATH=tests python -m samplers.golden

Integer arrays, which include the random state, are compared by hash. Floats are compared with a tolerance,
because the last bit of exp, log and lgamma depends on the CPU and the C library. So small a difference
changes a discrete draw too rarely to matter in these short chains.
"""

import hashlib
import json
from pathlib import Path
from unittest.mock import patch

import numpy as np
from samplers.generative import LAYOUTS, make_corpus

import topicchains as tc
from topicchains.models import topic_state
from topicchains.models.registry import start_chain
from topicchains.models.version import SAMPLER_VERSION

GOLDEN_PATH = Path(__file__).with_name("golden_draws.json")
SWEEP_COUNT = 40  # past the slot compactions at sweeps 8, 16 and 32, and the default table move at 30
FIXED = {"alpha": 2.0, "smoothing": 0.1}
# One initial topic and a large gamma make the arrays grow during sweeps and table moves.
GROWING = FIXED | {"gamma": 300.0, "initial_topics": 1, "table_moves_every": 2}
MODELS = {
    "lda learned": tc.LDA(70),
    "lda fixed": tc.LDA(5, **FIXED),
    "author-topic learned": tc.AuthorTopic(70),
    "author-topic fixed": tc.AuthorTopic(5, **FIXED),
    "dp learned": tc.DPMixture(),
    "dp fixed": tc.DPMixture(alpha=200, smoothing=0.1, initial_topics=1),
    "hdp learned": tc.HDP(),
    "hdp fixed": tc.HDP(**GROWING),
    "chdp learned": tc.ClusteredHDP(),
    "chdp fixed": tc.ClusteredHDP(**GROWING, tau=50, initial_clusters=1, split_merges=5),
    "multilevel-hdp learned": tc.MultilevelHDP(),
    "multilevel-hdp fixed": tc.MultilevelHDP(**GROWING, tau=5, eta=30, initial_clusters=20),
    "hdp-author 1 learned": tc.HDPAuthor(mixture=1),
    "hdp-author 1 fixed": tc.HDPAuthor(**GROWING, eta=30, epsilon=0.5, mixture=1),
    "hdp-author 2 learned": tc.HDPAuthor(mixture=2),
    "hdp-author 2 fixed": tc.HDPAuthor(**GROWING, eta=30, epsilon=0.5, mixture=2),
}
CASES = {f"{name}, {layout}": (model, layout) for name, model in MODELS.items() for layout in LAYOUTS} | {
    "lda, automatic": (tc.LDA(900), "automatic"),
    "hdp, automatic": (tc.HDP(initial_topics=3000), "automatic"),
    "multilevel-hdp, automatic": (tc.MultilevelHDP(initial_topics=3000, initial_clusters=1000), "automatic"),
}


def make_golden_corpus():
    """Return 42 documents, with skewed word frequencies, empty documents and documents with no author."""
    lengths = [0, *(d * 37 % 90 for d in range(1, 41)), 0]
    bits = np.random.SFC64(0).random_raw(sum(lengths))  # numpy guarantees this stream across versions
    words = (bits % 97 * (bits // 97 % 97) // 160).astype(int) + 30 * (np.repeat(range(42), lengths) % 3)
    authors = [[f"a{(d + 3 * i) % 11}" for i in range(d % 4)] for d in range(42)]
    return make_corpus(words, lengths, authors, 120)


def summarize_array(array):
    """Return the dtype and shape, with a hash of integers or a position-weighted sum of floats."""
    header = f"{array.dtype}{list(array.shape)}"
    if array.dtype.kind == "f":
        return [header, float(array.ravel() @ np.arange(1, array.size + 1))]
    return [header, hashlib.sha256(array.astype("<i8").tobytes()).hexdigest()[:12]]


def summarize_chain(model, layout):
    """Run a chain, and return a summary per stored array, traced quantity and prediction."""
    corpus = make_golden_corpus()
    with patch.object(
        topic_state, "select_sparse_words", LAYOUTS.get(layout, topic_state.select_sparse_words)
    ):
        chain = start_chain(model, corpus, np.random.SeedSequence([7, 0]))
        for _ in range(SWEEP_COUNT):
            chain.sweep()
    arrays = chain.get_state() | {"predictions": chain.predict(corpus.words, corpus.offsets)}
    traced = chain.get_scalars() | chain.get_vectors()
    del traced["log_joint"]  # a function of the state, which test_log_joint.py checks
    arrays |= {f"trace/{name}": value for name, value in traced.items()}
    return {name: summarize_array(np.asarray(array)) for name, array in arrays.items()}


def record_missing_cases():
    """Write the current version's summaries. An existing summary of this version is never replaced."""
    recorded = json.loads(GOLDEN_PATH.read_text()).get(str(SAMPLER_VERSION), {})
    summaries = {name: recorded.get(name) or summarize_chain(*case) for name, case in CASES.items()}
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(summary)}" for name, summary in summaries.items())
    GOLDEN_PATH.write_text(f'{{"{SAMPLER_VERSION}": {{\n{lines}\n}}}}\n')


if __name__ == "__main__":
    record_missing_cases()
