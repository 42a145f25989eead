"""The checks of `topicchains doctor`."""

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal, NamedTuple

from topicchains.cluster.launch import summarize_error
from topicchains.cluster.launchers import Ibrun, Launcher, Local, Srun, find_launcher, find_program
from topicchains.cluster.mpi import INSTALL_ADVICE, LAUNCHER_ADVICE
from topicchains.config import get_cache_directory
from topicchains.kernels.cache import get_kernel_cache_directory

LAUNCH_TIMEOUT_SECONDS = 60
MIN_FREE_BYTES = 10**8
_PRINT_LIBRARY = "from topicchains.cluster.mpi import *; print(get_library_name(import_mpi()))"
_PRINT_SIZE = "from topicchains.cluster.mpi import *; print(f'size={start_mpi().COMM_WORLD.size}')"


class Finding(NamedTuple):
    """The result of one check, with advice if it did not pass."""

    level: Literal["ok", "note", "problem"]
    text: str
    advice: str = ""


def check_launcher(launcher_command: str | None) -> Finding:
    """Start two ranks and check that they share a communicator. Only child processes load MPI.

    Parameters
    ----------
    launcher_command : str or None
        A launcher with its options, such as "srun --mpi=pmi2". None checks the one that a study would use.
    """
    missing_level: Literal["problem", "note"] = "problem" if launcher_command else "note"
    status, library = _capture_output(Local(), [sys.executable, "-c", _PRINT_LIBRARY])
    if status:
        text = "there is no working library, so a fit uses one machine's cores"
        return Finding(missing_level, text, f"To use several nodes, {INSTALL_ADVICE}.")
    library = library.strip().rpartition("\n")[2]
    launcher = find_launcher()
    program, *options = shlex.split(launcher_command or "") or launcher.build_command([], 2)
    if launcher_command:
        launcher = Ibrun() if program == Ibrun.name else Srun() if program == Srun.name else launcher
        options += launcher.build_command([], 2)[1:] if program == Ibrun.name else ["-n", "2"]
    if not (path := find_program(program)):
        advice = "Load its module, or name another with --launcher."
        return Finding(missing_level, f"{library}, but there is no {program}", advice)
    name = shlex.join([path, *options])
    status, output = _capture_output(launcher, [path, *options, sys.executable, "-c", _PRINT_SIZE])
    if status:
        text = f"{name} could not start two ranks: {summarize_error(output) or f'exit status {status}'}"
        return Finding("problem", text, f"On a cluster, try this in a job with two tasks; {LAUNCHER_ADVICE}.")
    if output.count("size=2") != 2:
        text = f"{name} does not match {library}: its tasks do not share a communicator"
        return Finding("problem", text, f"To fix it, {LAUNCHER_ADVICE}.")
    return Finding("ok", f"{name} matches {library}")


def _capture_output(launcher: Launcher, command: list[str]) -> tuple[int, str]:
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        process = launcher.start_process(command, output)
        try:
            status = process.wait(LAUNCH_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            return 1, f"timed out after {LAUNCH_TIMEOUT_SECONDS} s"
        finally:
            launcher.request_stop(process)
        output.seek(0)
        return status, output.read()


def check_kernel_cache() -> Finding:
    """Check that compiled kernels can be stored in the cache directory."""
    directory = get_kernel_cache_directory()
    if directory.is_relative_to(get_cache_directory()):
        return Finding("ok", f"{directory} is writable")
    text = f"{get_cache_directory()} is not writable, so every process compiles the samplers again"
    return Finding("problem", text, "Set TOPICCHAINS_CACHE to a writable directory that all nodes share.")


def check_output_directory(directory: Path) -> Finding:
    """Check writes, file locks and free space in `directory`, or in its nearest existing ancestor."""
    existing = next(path for path in (directory, *directory.absolute().parents) if os.path.lexists(path))
    try:
        with tempfile.NamedTemporaryFile(dir=existing, buffering=0) as file:
            file.write(b"topicchains")
            os.fsync(file.fileno())
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                supports_locks = True
            except OSError:
                supports_locks = False
    except OSError as error:
        advice = "Choose another directory; on a cluster, one under $SCRATCH."
        return Finding("problem", f"cannot write in {existing}: {error.strerror}", advice)
    free_bytes = shutil.disk_usage(existing).free
    text = f"{directory.absolute()} is writable, with {free_bytes / 1e9:,.1f} GB free"
    if free_bytes < MIN_FREE_BYTES:
        return Finding("problem", text, "Free some space, or choose another directory.")
    if not supports_locks:
        advice = "Fits still run; one that was killed on another node locks its output for up to 30 s."
        return Finding("note", f"{text}, but refuses file locks", advice)
    return Finding("ok", text)
