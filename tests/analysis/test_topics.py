import numpy as np
import pytest
from scipy.sparse import csr_array

from topicchains.analysis.topics import count_document_words, diversity, npmi, top_words
from topicchains.corpus.corpus import Corpus


def test_top_words_exclude_words_without_tokens():
    counts = csr_array(np.array([[1, 5, 1, 3], [0, 0, 2, 0]]))
    assert [words.tolist() for words in top_words(counts, 3)] == [[1, 3, 0], [2]]


def test_counting_does_not_reorder_the_corpus():
    corpus = Corpus.from_tokens([["b", "a", "b", "c", "a"], []])
    before = corpus.words.copy()
    assert sorted(count_document_words(corpus).data) == [1, 2, 2]
    assert (corpus.words == before).all()


def test_npmi_equals_gensim_with_a_document_length_window():
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    rng = np.random.default_rng(1)
    texts = [[f"w{d % 3 * 10 + w}" for w in rng.zipf(1.5, rng.integers(1, 30)) % 25] for d in range(80)]
    corpus = Corpus.from_tokens([*texts, []])
    topics = [rng.choice(len(corpus.vocabulary), 6, replace=False) for _ in range(5)]
    gensim_model = CoherenceModel(
        topics=[[corpus.vocabulary[word] for word in words] for words in topics],
        texts=texts,
        dictionary=Dictionary(texts),
        coherence="c_npmi",
        window_size=30,
        processes=1,
    )
    assert npmi(topics, corpus) == pytest.approx(gensim_model.get_coherence_per_topic())


def test_npmi_edge_cases():
    corpus = Corpus.from_tokens([["a", "b", "c"], ["a", "b", "d"]])
    topics = [np.array([corpus.vocabulary.index(word) for word in words]) for words in ("ab", "cd", "a")]
    assert npmi(topics, corpus) == pytest.approx([1, -0.95, np.nan], abs=0.01, nan_ok=True)


def test_diversity_of_two_topics_follows_from_gensims_jaccard_distance():
    from gensim.matutils import jaccard_distance

    first, second = np.arange(10), np.arange(6, 16)
    assert diversity([first, second]) == pytest.approx(1 / (2 - jaccard_distance(set(first), set(second))))
    assert diversity([first] * 4) == 0.25
    assert np.isnan(diversity([]))
