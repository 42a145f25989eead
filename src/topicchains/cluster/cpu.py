"""The number of CPUs that this process may use."""

import os
from contextlib import suppress
from pathlib import Path

from topicchains.cluster import slurm


def get_available_cpu_count() -> int:
    """Return the smallest of the CPU affinity mask, the cgroup quota and SLURM's limit on this node.

    `joblib.cpu_count` covers the first two, but importing joblib would slow every small fit.
    """
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        limits.append(int(quota) // int(period))
    if "SLURM_JOB_ID" in os.environ:
        limits.append(slurm.get_node_cpu_limit())
    return max(1, min(limits))
