"""Creating the chain that samples a model specification."""

from importlib import import_module

import numpy as np

from topicchains.corpus.corpus import Corpus
from topicchains.models.base import Chain
from topicchains.models.specs import Model
from topicchains.models.topic_state import State


def _import_chain_class(model: Model) -> type[Chain]:
    module_name, class_name = model.sampler.split(".")
    return getattr(import_module(f"topicchains.models.{module_name}"), class_name)


def start_chain(model: Model, corpus: Corpus, seed: np.random.SeedSequence) -> Chain:
    """Return a chain in its initial state, before the first sweep."""
    model.validate_corpus(corpus)
    return _import_chain_class(model).start(model, corpus, seed)


def resume_chain(model: Model, corpus: Corpus, state: State) -> Chain:
    """Return the chain that stored `state`. It continues with the same draws."""
    return _import_chain_class(model)(model, corpus, state)
