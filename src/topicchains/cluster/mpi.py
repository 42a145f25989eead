"""MPI initialization, and the check that the launcher matches the library."""

import os
import re
import time
from typing import Any

from topicchains.errors import InputError

INSTALL_ADVICE = "load your site's MPI module, or install topicchains[mpich]"
LAUNCHER_ADVICE = (
    "use the library's own mpiexec, or srun --mpi=pmi2 (pmix for Open MPI); "
    "under srun, Intel MPI may need I_MPI_PMI_LIBRARY set to the path of SLURM's libpmi2.so"
)

# An `mpiexec` inside a SLURM job sets both its own variables and SLURM's, so its own come first.
_SIZE_VARIABLES = (
    "OMPI_COMM_WORLD_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "PMI_SIZE",
    "MPIRUN_NPROCS",
    "SLURM_STEP_NUM_TASKS",
)
_RANK_VARIABLES = (
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMIX_RANK",
    "MPIRUN_RANK",
    "SLURM_PROCID",
)


def _read_first_integer(names: tuple[str, ...], default: int) -> int:
    return next((int(os.environ[name]) for name in names if os.environ.get(name, "").isdigit()), default)


def get_launched_task_count() -> int:
    """Return the number of tasks that the innermost launcher started, or 1 without a launcher."""
    # `srun --pty` counts all of a job's tasks, but runs the shell in only one.
    return _read_first_integer(_SIZE_VARIABLES[:-1] if "SLURM_PTY_PORT" in os.environ else _SIZE_VARIABLES, 1)


def import_mpi() -> Any:
    """Return mpi4py's `MPI` module without initializing it, or None if no MPI library can be loaded."""
    try:
        import mpi4py

        mpi4py.rc.initialize, mpi4py.rc.finalize = False, True
        from mpi4py import MPI
    except (ImportError, RuntimeError, OSError):
        return None
    return MPI


def start_mpi() -> Any:
    """Return mpi4py's `MPI` module, initialized, or None if no MPI library can be loaded."""
    mpi = import_mpi()
    if mpi and not mpi.Is_initialized():
        # Over UCX, MPICH 5 sends its address in lines that can overflow srun's PMI buffer, and then hangs.
        if "PMI_JOBID" in os.environ and re.search(r"Device:\s*ch4:.*ofi", mpi.Get_library_version()):
            os.environ.setdefault("MPICH_CH4_NETMOD", "ofi")
        mpi.Init_thread()
    return mpi


def get_library_name(mpi: Any) -> str:
    """Return the MPI library's name and version, on one line."""
    return " ".join(mpi.Get_library_version().splitlines()[0].split(",")[0].strip("\0").split())


def get_mpi_communicator(ranks: int | None = None) -> Any:
    """Return the world communicator, or None for a single process, which never loads MPI.

    Parameters
    ----------
    ranks : int, optional
        The expected world size. By default, the number of tasks that the launcher started.

    Raises
    ------
    InputError
        If the world size differs. A launcher that does not match the library starts copies of rank 0,
        which would all write the same files.
    """
    tasks = get_launched_task_count()
    if tasks == 1 and ranks in (None, 1) and "PMIX_RANK" not in os.environ:
        return None
    expected = ranks or tasks
    mpi = start_mpi()
    size = mpi.COMM_WORLD.size if mpi else 1
    if size == expected >= tasks or (ranks is None and tasks == 1):
        return mpi.COMM_WORLD if size > 1 else None
    if _read_first_integer(_RANK_VARIABLES, 0) > 0:
        time.sleep(2)  # a launcher may end the job at the first exit, before task 0 has printed the error
        raise SystemExit(1)
    if mpi is None:
        raise InputError(f"{expected} ranks were requested, but there is no MPI library: {INSTALL_ADVICE}")
    if size >= tasks:
        raise InputError(f"{expected} ranks were requested, but the launcher started {size}")
    raise InputError(
        f"the launcher does not match the MPI library: it started {tasks} tasks, but {get_library_name(mpi)} "
        f"sees {size}; {LAUNCHER_ADVICE}"
    )
