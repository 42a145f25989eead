import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csr_array

from topicchains.analysis import stability
from topicchains.analysis.stability import match_topics
from topicchains.api.diagnostics import TopicStability
from topicchains.sparse import count_pairs

WAR, LOVE, SEA, TINY = [60, 30, 0, 0, 0, 0], [0, 0, 30, 20, 0, 0], [0, 0, 0, 0, 58, 0], [0, 0, 0, 0, 0, 2]


def make_word_counts(*topics):
    return [csr_array(np.array(rows)) for rows in topics]


def describe(matches):
    return TopicStability(**vars(matches)).describe()


def test_matching_is_independent_of_topic_numbers():
    matches = match_topics(make_word_counts([LOVE, SEA, WAR], [WAR, LOVE, SEA]), reference=1)
    assert matches.partners.tolist() == [[2, 0, 1], [0, 1, 2]]
    assert matches.stability == pytest.approx(1)
    assert matches.leading.tolist() == [0, 2, 1]


def test_leading_topics_are_large_and_found_by_every_chain():
    reference = [WAR, SEA, LOVE, TINY]
    matches = match_topics(make_word_counts(reference, reference, [TINY, LOVE, WAR]))
    assert matches.partners[2].tolist() == [2, -1, 1, 0]
    assert matches.found_in.tolist() == [3, 2, 3, 3]
    assert matches.stability == pytest.approx([1, 0.5, 1, 1])
    assert matches.leading.tolist() == [0, 2]
    assert matches.reading_order.tolist() == [0, 2, 1, 3]
    assert matches.coverage == pytest.approx(0.7)
    assert describe(matches) == "Large topics: 3 of 4. Every chain finds 2 of them, with 70% of the text."


def test_matching_is_one_to_one():
    matches = match_topics(make_word_counts([WAR, [50, 30, 0, 0, 0, 0]], [WAR, SEA]))
    assert matches.stable.tolist() == [True, False]


def test_description_reports_that_no_topic_is_large():
    assert (
        describe(match_topics(make_word_counts([TINY], [TINY])))
        == "Large topics: 0 of 1. None holds 10 tokens."
    )


def test_stability_is_undefined_for_one_chain():
    matches = match_topics(make_word_counts([WAR, TINY]))
    assert np.isnan(matches.stability).all()
    assert not matches.stable.any()
    assert matches.leading.tolist() == [0]
    assert "One chain cannot" in describe(matches)


def test_empty_topics_have_no_partner():
    matches = match_topics(make_word_counts([WAR, [0] * 6], [[0] * 6, WAR]))
    assert matches.partners[1].tolist() == [1, -1]
    assert matches.stable.tolist() == [True, False]


def test_weak_pair_in_one_block_does_not_take_a_later_blocks_partner(monkeypatch):
    word_counts = make_word_counts([[60, 30, 20, 0, 0, 0], SEA, LOVE], [LOVE, [5, 0, 0, 0, 0, 40], SEA])
    optimal = match_topics(word_counts)
    monkeypatch.setattr(stability, "MAX_BLOCK_CELLS", 1)
    blocked = match_topics(word_counts)
    assert blocked.partners[1].tolist() == optimal.partners[1].tolist() == [1, 2, 0]
    np.testing.assert_allclose(blocked.similarity, optimal.similarity)


def test_memory_is_not_quadratic_in_the_topic_count(monkeypatch):
    rng, topic_count = np.random.default_rng(0), 4000
    topics = np.repeat(np.arange(topic_count), 10)
    counts = count_pairs(topics, rng.integers(2000, size=len(topics)), (topic_count, 2000))
    permutation = rng.permutation(topic_count)
    match_topics([counts[:1], counts[:1]])  # imports the solver
    monkeypatch.setattr(stability, "MAX_BLOCK_CELLS", 2**18)
    tracemalloc.start()
    matches = match_topics([counts[permutation], counts])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert matches.partners[1].tolist() == permutation.tolist()
    assert peak < 16e6  # all cosines would take 128 MB
