"""Benchmarks of topicchains against tomotopy, MALLET and gensim.

Run `python -m benchmarks --help` from the checkout.
"""
