"""The launchers that start a command on MPI ranks, and the choice between them."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, ClassVar

from topicchains.cluster import slurm
from topicchains.cluster.cpu import get_available_cpu_count
from topicchains.cluster.mpi import import_mpi

TOPICCHAINS_COMMAND = [sys.executable, "-P", "-m", "topicchains"]
SINGLE_THREAD_VARIABLES = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Each mpiexec assumes that it owns the machine, and would bind its ranks from core 0.
LOCAL_MPI_VARIABLES = {
    "HYDRA_BOOTSTRAP": "fork",  # MPICH and Intel MPI; recent SLURM versions set these two to "slurm"
    "I_MPI_HYDRA_BOOTSTRAP": "fork",
    "I_MPI_PIN": "off",
    "MV2_ENABLE_AFFINITY": "0",
    "OMPI_MCA_hwloc_base_binding_policy": "none",  # Open MPI 4, whose slots are physical cores
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_hwloc_default_binding_policy": "none",  # Open MPI 5
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def find_program(name: str) -> str | None:
    """Return a program's path. One beside Python comes first: it belongs to the library that mpi4py loads."""
    return shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)


class Launcher(ABC):
    """A way to start a command on MPI ranks.

    Parameters
    ----------
    mpi_plugin : str
        The value of `srun --mpi`, for the launchers that use srun.
    """

    name: ClassVar[str]
    # None leaves the command in the caller's process group, where Ctrl-C and Ctrl-Z reach it.
    process_group: ClassVar[int | None] = 0

    def __init__(self, mpi_plugin: str = "pmi2") -> None:
        self.mpi_plugin = mpi_plugin

    @property
    @abstractmethod
    def cpu_count(self) -> int:
        """The number of CPUs that concurrent commands may use in all."""

    @abstractmethod
    def build_command(self, program: Sequence[str], ranks: int, cpus_per_rank: int = 1) -> list[str]:
        """Return the command that runs `program` on `ranks` ranks of `cpus_per_rank` CPUs each."""

    @cached_property
    def can_use_mpi(self) -> bool:
        """Whether this launcher can start more than one rank."""
        return import_mpi() is not None

    def get_max_ranks(self) -> int:
        """Return the most ranks that one fit can have."""
        return self.cpu_count if self.can_use_mpi else 1

    def get_wrapper_command(self) -> list[str]:
        """Return the start of a workflow job's command; see `topicchains.cluster.launch`."""
        options = [f"--launcher={self.name}", f"--mpi={self.mpi_plugin}"]
        return [sys.executable, "-P", "-m", "topicchains.cluster.launch", *options]

    def get_environment(self) -> dict[str, str]:
        """Return the environment in which to run the command."""
        # With the status report disabled, srun forwards the first SIGINT to its tasks.
        return os.environ | SINGLE_THREAD_VARIABLES | {"SLURM_DISABLE_STATUS": "1"}

    def reserve_cpus(self, cpu_count: int) -> bool:
        """Try to reserve CPUs for the next command, until this process exits; return whether it may start."""
        return True

    def start_process(self, command: Sequence[str], output: IO[str]) -> subprocess.Popen[bytes]:
        """Start `command`, with both of its output streams sent to `output`."""
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=self.get_environment(),
            process_group=self.process_group,
        )

    def request_stop(self, process: subprocess.Popen[bytes], signal_number: int | None = None) -> None:
        """Ask a command's ranks to checkpoint and exit; `signal_number` is what this process received."""
        # srun answers SIGTERM by killing its tasks, and ibrun is a shell script that forwards no signal.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGINT)


class Local(Launcher):
    """Ranks on this machine, started by mpiexec."""

    name = "local"
    process_group = None

    @property
    def cpu_count(self) -> int:
        return get_available_cpu_count()

    @cached_property
    def can_use_mpi(self) -> bool:
        mpi = import_mpi() if find_program("mpiexec") else None
        is_root_refused = os.geteuid() == 0 and "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM" not in os.environ
        return mpi is not None and not (is_root_refused and mpi.get_vendor()[0] == "Open MPI")

    def get_max_ranks(self) -> int:
        return self.cpu_count  # without MPI, worker processes replace the ranks

    def build_command(self, program: Sequence[str], ranks: int, cpus_per_rank: int = 1) -> list[str]:
        mpiexec = [find_program("mpiexec") or "mpiexec", "-n", str(ranks)] if ranks > 1 else []
        return [*mpiexec, *program]

    def get_environment(self) -> dict[str, str]:
        # An mpiexec that sees an allocation starts its ranks through SLURM, outside this process's CPUs.
        return slurm.remove_job_variables(os.environ) | SINGLE_THREAD_VARIABLES | LOCAL_MPI_VARIABLES

    def request_stop(self, process: subprocess.Popen[bytes], signal_number: int | None = None) -> None:
        # Ctrl-C has reached the command already, and a second signal makes mpiexec kill its ranks.
        if signal_number != signal.SIGINT:
            process.terminate()


class Srun(Launcher):
    """Ranks in a job step of the enclosing SLURM allocation."""

    name = "srun"

    @property
    def cpu_count(self) -> int:
        return slurm.get_allocated_cpu_count()

    def build_command(self, program: Sequence[str], ranks: int, cpus_per_rank: int = 1) -> list[str]:
        # --mem=0 shares the job's memory; otherwise one step reserves all of its --mem, and the rest wait.
        options = [f"--mpi={self.mpi_plugin}", "--exact", "--mem=0", "--kill-on-bad-exit"]
        options += self._get_node_options(ranks)
        return ["srun", *options, f"--ntasks={ranks}", f"--cpus-per-task={cpus_per_rank}", *program]

    def _get_node_options(self, ranks: int) -> list[str]:
        return [f"--nodes=1-{min(ranks, slurm.get_allocated_node_count())}"]

    def get_environment(self) -> dict[str, str]:
        environment = super().get_environment()
        if self.mpi_plugin == "pmi2" and (srun := shutil.which("srun")):
            # Intel MPI is not linked against SLURM's PMI library. Other MPI libraries ignore the variable.
            prefix = Path(srun).resolve().parents[1]
            for library in (*prefix.glob("lib*/libpmi2.so*"), *prefix.glob("lib*/*/libpmi2.so*")):
                environment.setdefault("I_MPI_PMI_LIBRARY", str(library))
        return environment


class Sbatch(Srun):
    """Ranks in a SLURM job of their own, for which `sbatch --wait` waits.

    Parameters
    ----------
    mpi_plugin : str
        The value of `srun --mpi`.
    options : sequence of str
        Further sbatch options.
    log : Path
        The file to which the job appends its output. It also determines the job's name.
    """

    name = "sbatch"

    def __init__(self, mpi_plugin: str, options: Sequence[str] = (), log: Path = Path("job.log")) -> None:
        super().__init__(mpi_plugin)
        self.options, self.log = list(options), log
        self.job_name = f"{slurm.make_job_name(Path.cwd())}-{log.stem}"

    @property
    def cpu_count(self) -> int:
        return sys.maxsize

    def get_wrapper_command(self) -> list[str]:
        return super().get_wrapper_command() + [f"--sbatch-option={option}" for option in self.options]

    def build_command(self, program: Sequence[str], ranks: int, cpus_per_rank: int = 1) -> list[str]:
        options = [
            "--wait",
            "--dependency=singleton",
            f"--ntasks={ranks}",
            f"--cpus-per-task={cpus_per_rank}",
        ]
        srun = super().build_command(program, ranks, cpus_per_rank)
        return slurm.build_sbatch_command(
            self.job_name, str(self.log), options + self.options, "job.sbatch", *srun
        )

    def _get_node_options(self, ranks: int) -> list[str]:
        return []

    def get_environment(self) -> dict[str, str]:
        return slurm.remove_job_variables(super().get_environment())

    def start_process(self, command: Sequence[str], output: IO[str]) -> subprocess.Popen[bytes]:
        slurm.cancel_jobs(self.job_name, self.options)  # a job left by an earlier run checkpoints first
        return super().start_process(command, output)

    def request_stop(self, process: subprocess.Popen[bytes], signal_number: int | None = None) -> None:
        process.terminate()
        if signal_number:  # if the workflow only crashed, the job may as well finish
            slurm.cancel_jobs(self.job_name, self.options)


class Ibrun(Launcher):
    """Ranks started by TACC's ibrun, which leaves it to the caller to keep concurrent commands apart."""

    name = "ibrun"
    offset = 0

    @property
    def cpu_count(self) -> int:
        return slurm.get_allocated_task_count() or slurm.get_allocated_cpu_count()

    @cached_property
    def _slot_file(self) -> IO[bytes]:
        # Every command starts on the allocation's first node, so a file on its local disk serves them all.
        name = f"topicchains-slots-{os.getuid()}-{os.environ['SLURM_JOB_ID']}"
        return Path(tempfile.gettempdir(), name).open("ab")

    def reserve_cpus(self, cpu_count: int) -> bool:
        """Lock the first free range of the slot file, which has one byte per task of the allocation."""
        offsets = range(self.cpu_count - cpu_count + 1)
        for offset in sorted(offsets, key=lambda offset: offset % cpu_count > 0):  # aligned ranges first
            with suppress(BlockingIOError, PermissionError):
                fcntl.lockf(self._slot_file, fcntl.LOCK_EX | fcntl.LOCK_NB, cpu_count, offset)
                self.offset = offset
                return True
        return not offsets  # a request that can never fit is left for ibrun to refuse

    def build_command(self, program: Sequence[str], ranks: int, cpus_per_rank: int = 1) -> list[str]:
        if cpus_per_rank != 1:
            raise ValueError(f"ibrun gives each rank one task slot, but cpus_per_rank is {cpus_per_rank}")
        return ["ibrun", "-n", str(ranks), "-o", str(self.offset), "task_affinity", *program]


LAUNCHERS: dict[str, type[Launcher]] = {"local": Local, "srun": Srun, "ibrun": Ibrun}


def find_launcher(name: str = "srun", mpi_plugin: str = "pmi2") -> Launcher:
    """Return the launcher for this process's environment.

    Parameters
    ----------
    name : {"srun", "ibrun"}
        The site's launcher. It applies in an allocation where job steps can start; elsewhere `Local` does.
    mpi_plugin : str
        The value of `srun --mpi`.
    """
    return LAUNCHERS[name if slurm.can_start_steps() else Local.name](mpi_plugin)
