import os
import signal
import sys

import pytest

pytest_plugins = ["fit_fixtures"]

LAUNCHER_VARIABLES = (
    "SLURM_JOB_",
    "SLURM_STEP_",
    "SLURM_CPUS_",
    "SLURM_PROCID",
    "PMI_",
    "PMIX_",
    "OMPI_COMM_",
)


@pytest.fixture(autouse=True, scope="session")
def outside_any_job():
    """The suite behaves the same when it is itself run inside a SLURM job."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(LAUNCHER_VARIABLES)]:
            patch.delenv(name)
        yield


@pytest.fixture(autouse=True, scope="session")
def handle_sigint():
    """A shell ignores SIGINT in a background job, and tests send it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def forget_result_module(monkeypatch):
    """Several tests write their own my_results.py, which a study imports."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "my_results", raising=False)
    yield
    sys.modules.pop("my_results", None)
