# Yang and Hsu (2016), Section 6.2: HDPauthor on abstracts from five areas, and retrieval.
name: dblp

data:  # an ArnetMiner dump, as text or JSON, gzipped or not; or give --data PATH
data_help: >
  PATH is a DBLP citation network dump from ArnetMiner (https://www.aminer.org/citation), unpacked or gzipped.
  A table of other papers with the columns title, abstract, authors, venue and area runs as a stand-in.

corpora:
  papers: &papers
    text_column: abstract
    drop_empty: true
    tokenizer_version: 1  # the documented counts were taken with this tokenizer
    min_documents: 2
    # min_author_papers: 20  # a whole dump holds far more than the paper's 3,177 abstracts
    queries: 100
    stand_in: area  # no ArnetMiner dump has this column; with it, every output says "stand-in"
    # The areas are the paper's. It does not list its conferences, so these are our choice, under the
    # short names of the older dumps and the long names of the newer. A name also matches its volumes and
    # joint conferences, such as "ACL (1)" and "ECML/PKDD (2)"; the log lists the venues that were left out.
    venues:
      Machine Learning:
        [ICML, NIPS, NeurIPS, COLT, AISTATS, ECML,
         International Conference on Machine Learning, Neural Information Processing Systems,
         Conference on Learning Theory, European Conference on Machine Learning,
         International Conference on Artificial Intelligence and Statistics]
      Information Retrieval:
        [SIGIR, CIKM, ECIR, TREC,
         International ACM SIGIR Conference on Research and Development in Information Retrieval,
         Conference on Information and Knowledge Management, European Conference on Information Retrieval,
         Text Retrieval Conference]
      Artificial Intelligence:
        [AAAI, IJCAI, ECAI, AAMAS,
         National Conference on Artificial Intelligence, European Conference on Artificial Intelligence,
         International Joint Conference on Artificial Intelligence, Adaptive Agents and Multi-Agents Systems]
      Natural Language & Speech:
        [ACL, NAACL, HLT-NAACL, EMNLP, COLING, INTERSPEECH,
         Meeting of the Association for Computational Linguistics,
         North American Chapter of the Association for Computational Linguistics,
         Empirical Methods in Natural Language Processing, International Conference on Computational Linguistics,
         Conference of the International Speech Communication Association]
      Data Mining:
        [KDD, ICDM, SDM, PAKDD,
         Knowledge Discovery and Data Mining, International Conference on Data Mining,
         SIAM International Conference on Data Mining,
         Pacific-Asia Conference on Knowledge Discovery and Data Mining]
  # The HDP knows no authors, so it gets their names as words.
  papers_with_names: {<<: *papers, author_words: true}

sampling: {chains: 3, sweeps: 200, warmup: 100, thin: 10, seed: 1}

# Every hyperparameter is learned: the paper states none.
fits:
  # Table 3 and Figure 3.
  retrieval:
    - &hdp_author {corpus: papers, model: hdp-author, mixture: [1, 2]}
    - {corpus: papers, model: author-topic, topics: 200}
    - {corpus: papers_with_names, model: hdp}

  # Figure 2.
  perplexity: {<<: *hdp_author, heldout: 0.2, chains: 2}

results:
  dblp:
