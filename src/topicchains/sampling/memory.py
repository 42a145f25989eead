"""The checks, before sampling, that the chains and their pooling fit in memory."""

import os
import resource
from contextlib import suppress
from pathlib import Path

from topicchains.corpus.corpus import Corpus
from topicchains.errors import InputError
from topicchains.models.passages import count_passages
from topicchains.models.specs import Model

INTERPRETER_BYTES = 200_000_000  # Python with numba and the kernels loaded
CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")


def get_max_concurrent_chains(model: Model, corpus: Corpus) -> int:
    """Return how many chains fit in memory at once, or raise `InputError` if one chain does not."""
    chain_bytes = model.estimate_chain_bytes(
        corpus.n_tokens, len(corpus.vocabulary), len(corpus.author_names)
    )
    shared_bytes = INTERPRETER_BYTES + corpus.words.nbytes
    remedy = "use fewer topics, a smaller corpus or more memory"
    _check_memory(shared_bytes + chain_bytes, f"one {model.name} chain", remedy)
    return (get_shared_memory_limit() - shared_bytes) // chain_bytes


def check_pooling_memory(model: Model, corpus: Corpus, chain_count: int) -> None:
    """Raise `InputError` if the consensus topics cannot be computed in the available memory."""
    from topicchains.analysis.consensus_topics import estimate_pooling_bytes  # imports SciPy

    row_count = int(count_passages(corpus.offsets, model.passage_length).sum()) + len(corpus.vocabulary)
    pooling_bytes = estimate_pooling_bytes(
        corpus.n_tokens, row_count, chain_count, getattr(model, "topics", None)
    )
    remedy = "use fewer topics or chains, a smaller corpus or more memory"
    _check_memory(INTERPRETER_BYTES + pooling_bytes, "pooling the chains", remedy)


def _check_memory(required_bytes: int, subject: str, remedy: str) -> None:
    process_limits = (resource.getrlimit(name)[0] for name in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    limit = min(
        [get_shared_memory_limit(), *(value for value in process_limits if value != resource.RLIM_INFINITY)]
    )
    if required_bytes > limit:
        raise InputError(
            f"{subject} needs about {required_bytes / 1e9:,.1f} GB of memory, and the limit is "
            f"{limit / 1e9:,.1f} GB; {remedy}"
        )


def get_shared_memory_limit() -> int:
    """Return the bytes that this process and its workers may use: physical memory or a cgroup's limit."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for line in CGROUP_MEMBERSHIP.read_text().splitlines() if CGROUP_MEMBERSHIP.exists() else ():
        _, controllers, cgroup = line.split(":", 2)  # version 2 names no controller
        file_name = "memory.limit_in_bytes" if controllers else "memory.max"
        relative_path = Path(cgroup.lstrip("/"))
        for directory in (relative_path, *relative_path.parents):  # SLURM limits the job, above the task
            with suppress(OSError, ValueError):
                limits.append(int((CGROUP_ROOT / controllers / directory / file_name).read_text()))
    return min(limits)
