"""Compilation of a model's kernels by one process, while any others wait."""

import math
from collections.abc import Callable
from functools import cache

from topicchains.kernels.cache import get_kernel_cache_directory
from topicchains.models.specs import Model
from topicchains.progress import logger
from topicchains.store.lock import acquire_lock


def ensure_kernels_compiled(model: Model, log: Callable[[str], None] = logger.info) -> None:
    """Fill the kernel cache for `model`, or wait for the process that is filling it."""
    from topicchains.models.compilation import are_kernels_cached, compile_kernels

    if not are_kernels_cached(model):
        log(f"compiling the {model.name} sampler for this machine, once; this can take half a minute")
        with acquire_lock(
            get_kernel_cache_directory() / "compile.lock", "the kernel cache", timeout=math.inf
        ):
            if not are_kernels_cached(model):
                compile_kernels(model)


@cache
def ensure_kernels_loaded(model: Model) -> None:
    """Load the kernels of `model` into this process, so that sampling times exclude the loading."""
    from topicchains.models.compilation import compile_kernels

    ensure_kernels_compiled(model, logger.debug)
    compile_kernels(model)
