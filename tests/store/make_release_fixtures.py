"""Write release-0.1.0.tar.xz, the stored files that the upgrade tests open.

Run it with release 0.1.0 (commit baa7e6e) on `PYTHONPATH`, never with the current sources.
"""

import csv
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import numpy as np

import topicchains as tc

THEMES = {"trees": "oak elm ash birch", "fish": "cod eel café trout", "birds": "wren owl gull finch"}
MODELS = {
    "lda": tc.LDA(topics=3),
    "dp": tc.DPMixture(),
    "hdp": tc.HDP(),
    "chdp": tc.ClusteredHDP(),
    "multilevel-hdp": tc.MultilevelHDP(),
    "author-topic": tc.AuthorTopic(topics=3),
    "hdp-author": tc.HDPAuthor(),
    "hdp-author-2": tc.HDPAuthor(mixture=2),
}
OPTIONS = {"chains": 2, "sweeps": 40, "warmup": 20, "thin": 5, "heldout": 0.2, "cores": 1}


def write_input():
    rng = np.random.default_rng(0)
    with Path("texts.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "label", "authors", "year", "note", "text"])
        for index, label in enumerate([*THEMES] * 4):
            authors = f"{label} writer" + ("; guest writer" if index % 4 == 0 else "")
            text = " ".join(["the", *rng.choice(THEMES[label].split(), 15)])
            writer.writerow([f"doc-{index}", label, authors, 1900 + index, f"private remark {index}", text])


def write_interrupted_fit(corpus):
    """Stop the second chain at sweep 25, after the first has finished."""
    recorder, loop = (import_module(f"topicchains.run.{name}") for name in ("recorder", "loop"))
    draw, chains_seen = recorder.Recorder.draw, []

    def draw_then_interrupt(self, chain):
        draw(self, chain)
        if chain.sweeps == 25:
            chains_seen.append(chain)
            if len(chains_seen) == 2:
                os.kill(os.getpid(), signal.SIGINT)

    recorder.Recorder.draw, loop.TICK_SECONDS = draw_then_interrupt, 0
    with suppress(KeyboardInterrupt):
        tc.fit(corpus, MODELS["chdp"], out="interrupted.h5", **OPTIONS)


def write_files():
    write_input()
    corpus = tc.Corpus.read("texts.csv")
    for name, model in MODELS.items():
        fit = tc.fit(corpus, model, out=f"{name}.h5", **OPTIONS)
        np.savez(
            f"{name}.npz", topic_word=fit.topic_word, doc_topic=fit.doc_topic, heldout=fit.heldout.perplexity
        )
    named = tc.load("lda.h5")
    named.name_topics({0: "Première"})
    named.save("named.h5")
    tc.fit(corpus, MODELS["lda"], out="no-text.h5", texts=False, **OPTIONS)
    import_module("topicchains.store.corpus_file").save_corpus(corpus, "nature-0123456789.h5")
    flags = [f"--{name}={value}" for name, value in OPTIONS.items()]
    command = ["fit", "nature-0123456789.h5", "--out=of-prepared.h5", "--no-summary", *flags]
    subprocess.run([sys.executable, "-m", "topicchains", *command], check=True)
    write_interrupted_fit(corpus)


if __name__ == "__main__":
    archive_path = Path(__file__).absolute().with_name("release-0.1.0.tar.xz")
    with tempfile.TemporaryDirectory() as directory, tarfile.open(archive_path, "w:xz") as archive:
        os.chdir(directory)
        write_files()
        archive.add(".", filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False))
