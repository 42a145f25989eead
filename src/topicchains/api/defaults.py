"""Defaults that Python and the command line share. Imports nothing, so that `--help` stays fast."""

INFER_SWEEPS = 100
INFER_SEED = 1
MIN_SHARE = 0.01  # long-format tables list a topic from this proportion up
TOP_WORDS = 100  # words exported per topic
