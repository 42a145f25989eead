"""Write format-2.h5. The stored file is what the tests open: never replace it after a release."""

from pathlib import Path

import numpy as np

import topicchains as tc

THEMES = {"Trees": "oak elm ash birch", "Fish": "cod eel café trout", "Birds": "wren owl gull finch"}
MODEL = tc.HDP(smoothing=0.5, passage_tokens=20)
OPTIONS = {"chains": 2, "sweeps": 100, "cores": 1}

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    lengths = dict(zip(THEMES, (60, 40, 20), strict=True))
    texts = [" ".join(rng.choice(THEMES[name].split(), lengths[name])) for name in [*THEMES] * 4]
    fit = tc.fit(tc.Corpus.read(texts), MODEL, **OPTIONS)
    fit.name_topics(dict(enumerate(THEMES)))
    fit.name_topics({fit.merge_topics([0, 1]): "Undone"})
    fit.unmerge_topic(0)
    fit.name_topics({fit.merge_topics([1, 2]): "Animals"})
    fit.save(Path(__file__).with_name("format-2.h5"), force=True)
