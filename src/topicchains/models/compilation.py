"""Compiling, or loading, all the kernels that a model needs before any chain starts."""

import hashlib
import sys
from dataclasses import replace
from pathlib import Path

import numba
import numpy as np
from numba.core.registry import cpu_target

from topicchains import kernels
from topicchains.corpus.corpus import Corpus
from topicchains.kernels.cache import get_kernel_cache_directory
from topicchains.models.allocation import Factors, Passages, TokenAllocator
from topicchains.models.registry import resume_chain, start_chain
from topicchains.models.specs import MAX_DENSE_TOPICS, Model


def _get_layouts(model: Model) -> tuple[bool, ...]:
    """Return the value of `is_sparse` for each layout of the counts that the model can reach."""
    return (False, True) if getattr(model, "topics", np.inf) > MAX_DENSE_TOPICS else (False,)


def _get_marker_path(model: Model) -> Path:
    """Return a path keyed on numba's cache key and on the settings that determine which kernels run."""
    sources = sorted((str(path), path.stat().st_mtime) for path in Path(kernels.__file__).parent.glob("*.py"))
    processor = cpu_target.target_context.codegen().magic_tuple()
    variant = (
        model.sampler,
        sorted(model.priors),
        _get_layouts(model),
        not getattr(model, "initial_clusters", 1),
    )
    key = repr((sources, processor, sys.version, numba.__version__, variant))
    return get_kernel_cache_directory() / f"compiled-{hashlib.sha256(key.encode()).hexdigest()[:16]}"


def are_kernels_cached(model: Model) -> bool:
    """Return whether `compile_kernels` has completed for such a model, on this CPU type and numba version."""
    return _get_marker_path(model).exists()


def compile_kernels(model: Model) -> None:
    """Run every step of the model on a tiny corpus, in each layout of the counts that it can reach."""
    corpus = Corpus.from_tokens([["a", "b"], ["b", "c"]], authors=[["x", "y"], ["y"]])
    overrides = {"initial_topics": 2, "table_moves_every": 1, "split_merges": 1}
    small = replace(model, **{name: value for name, value in overrides.items() if hasattr(model, name)})
    state = start_chain(small, corpus, np.random.SeedSequence(0)).get_state()
    for is_sparse in _get_layouts(model):
        chain = resume_chain(small, corpus, state | {"listed": np.full(len(corpus.vocabulary), is_sparse)})
        chain.get_scalars()
        chain.predict(corpus.words, corpus.offsets)
        chain.sweep()
        chain.compute_estimate()
    factors = Factors(np.ones((2, 1)), np.ones((3, 1)))
    TokenAllocator(Passages(corpus.words, corpus.offsets, 3), factors).allocate_state(np.zeros(4, np.uint16))
    _get_marker_path(model).touch()
