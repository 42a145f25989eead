# Yang and Hsu (2016), Section 6.1: HDPauthor on the NIPS papers.
name: nips

data:  # the directory of .mat files; or give --data PATH
data_help: >
  PATH is a directory with bagofwords_nips.mat, words_nips.mat, authordoc_nips.mat and authors_nips.mat, which come
  with Steyvers and Griffiths's Matlab Topic Modeling Toolbox, free for research and education:
  https://web.archive.org/web/20181020023624/http://psiexp.ss.uci.edu/research/programs_data/toolbox.htm

corpora:
  # The paper gives no rule for its subset. This one gives its 873 papers and 850 authors.
  nips: {min_author_papers: 6}

sampling: {chains: 2, sweeps: 300, warmup: 150, thin: 10, seed: 1, heldout: 0.2}

# Every hyperparameter is learned: the paper states none.
fits:
  models:
    - {model: hdp-author, mixture: [1, 2]}
    - {model: [lda, hdp, author-topic], topics: 200}

results:
  nips:
