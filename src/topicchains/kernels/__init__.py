"""Compiled sampler kernels. They see arrays only and do no I/O.

Shapes in this package use these sizes:

tokens, documents, words
    The corpus's token count, document count and vocabulary size (V).
slots
    The capacity for topics, a multiple of SIMD_WIDTH. A slot holds one topic or is free.
width
    A multiple of SIMD_WIDTH that covers every slot in use; loops stop there.
restaurants, customers
    Groups that share topic proportions, and their members: tokens, or the tables of the level below.

`rng` is always an SFC64 state, uint64 of shape (4,), which is advanced in place.
"""
