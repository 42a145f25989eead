"""The arrays of a corpus, decoded to lists of strings."""

from itertools import pairwise


def decode_words(corpus):
    return [[corpus.vocabulary[word] for word in corpus.words[a:b]] for a, b in pairwise(corpus.offsets)]


def decode_authors(corpus):
    return [[corpus.author_names[i] for i in corpus.authors[a:b]] for a, b in pairwise(corpus.author_offsets)]
