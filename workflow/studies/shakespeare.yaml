# Schaefer (2015), Section 4: the clustered HDP on Shakespeare's ten tragedies.
name: shakespeare

corpora:
  antony_and_cleopatra: &speeches
    source: shakespeare:Antony and Cleopatra
    unit: speech
    tokenizer: treebank
    stop_words: [nltk, schaefer]
    stem: true
  coriolanus: {<<: *speeches, source: "shakespeare:Coriolanus"}
  hamlet: {<<: *speeches, source: "shakespeare:Hamlet"}
  julius_caesar: {<<: *speeches, source: "shakespeare:Julius Caesar"}
  king_lear: {<<: *speeches, source: "shakespeare:King Lear"}
  macbeth: {<<: *speeches, source: "shakespeare:Macbeth"}
  othello: {<<: *speeches, source: "shakespeare:Othello"}
  romeo_and_juliet: {<<: *speeches, source: "shakespeare:Romeo and Juliet"}
  timon_of_athens: {<<: *speeches, source: "shakespeare:Timon of Athens"}
  titus_andronicus: {<<: *speeches, source: "shakespeare:Titus Andronicus"}
  acts: {<<: *speeches, source: "shakespeare:tragedies", unit: act}

sampling: {chains: 4, sweeps: 5000, warmup: 2500, thin: 10, seed: 1}

fits:
  # Section 4.3: each play's speeches.
  plays: &paper
    corpus: [antony_and_cleopatra, coriolanus, hamlet, julius_caesar, king_lear, macbeth, othello,
             romeo_and_juliet, timon_of_athens, titus_andronicus]
    model: chdp
    alpha: 5
    gamma: 20
    tau: 10
    smoothing: 0.1
    initial_topics: 50
    initial_clusters: 15

  # Section 4.2: the fifty acts together.
  acts: &paper_acts {<<: *paper, corpus: acts, alpha: 10, gamma: 25, tau: 15, sweeps: 1000, warmup: 500}

  # Section 4.1: three models of Macbeth.
  macbeth:
    - &paper_lda {corpus: macbeth, model: lda, topics: 50, alpha: 1, smoothing: 0.1}
    - &paper_hdps {<<: *paper, corpus: macbeth, model: [hdp, chdp]}

  # The paper's settings again, scored on a fifth of the tokens that they have not seen.
  heldout:
    - {<<: *paper_lda, heldout: 0.2}
    - {<<: *paper_hdps, heldout: 0.2}
    - {<<: *paper_acts, heldout: 0.2}

  # Beyond the paper: every model with its hyperparameters learned, on the same split.
  learned:
    - &learned
      corpus: macbeth
      model: [lda, dp, hdp, chdp, multilevel-hdp]
      heldout: 0.2
      sweeps: 1000
      warmup: 500
    - {<<: *learned, corpus: acts, sweeps: 500, warmup: 250}

  # Can the acts be sorted into their plays, with no hint of how many there are?
  recovery: {corpus: acts, model: multilevel-hdp, chains: 5, sweeps: 500, warmup: 250}

results:
  shakespeare:
