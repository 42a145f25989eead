"""The readers that `topicchains.corpus.formats` registers, and the parsers that they share."""
