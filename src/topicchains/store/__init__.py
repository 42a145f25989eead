"""The files: traces, prepared corpora, checkpoints, locks and progress records."""
