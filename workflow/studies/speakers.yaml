# Shakespeare's characters as the authors of scenes. The models see who is in a scene and its words, but not
# who speaks which. That is known, so the shares that they infer can be scored.
name: speakers

corpora:
  scenes: {source: "shakespeare:tragedies", unit: scene}

sampling: {chains: 4, sweeps: 500, warmup: 250, thin: 10, seed: 1}

fits:
  models:
    - {model: hdp-author, mixture: [1, 2]}
    - {model: author-topic, topics: 200}

results:
  speakers:
