"""The version of reading and preprocessing, which prepared corpora store."""

# Increment this for any change that gives a different corpus for the same input and options, and add the new
# fingerprints to tests/corpus/test_golden_corpora.py. It is not part of `Corpus.fingerprint`, so an input
# that the change does not affect keeps its fits and checkpoints.
PREPROCESSING_VERSION = 2
