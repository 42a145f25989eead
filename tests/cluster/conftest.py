import os
from pathlib import Path

import pytest
from cluster.slurm_cluster import get_skip_reason, start_cluster


@pytest.fixture(scope="session")
def _cluster():
    if reason := get_skip_reason():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with start_cluster() as cluster:
        yield cluster


@pytest.fixture
def slurm(_cluster):
    _cluster.reset()
    return _cluster


@pytest.fixture
def tacc_environment(slurm, tmp_path):
    """Variables that put the shims of TACC's sbatch and ibrun on PATH."""
    shims = Path(__file__).parent / "tacc"
    return {"PATH": f"{shims}:{slurm.environment['PATH']}", "IBRUN_RECORD": str(tmp_path / "ibrun")}
