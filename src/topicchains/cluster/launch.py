"""Run one topicchains command of a workflow under a launcher.

This does what Snakemake cannot: it keeps one log over all attempts, reserves ibrun offsets, and stops the
ranks when it is signalled or its parent dies. Every job passes through here, so it imports nothing heavy.
"""

import argparse
import fcntl
import os
import re
import shlex
import signal
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from topicchains.cluster.launchers import LAUNCHERS, TOPICCHAINS_COMMAND, Launcher, Local, Sbatch

POLL_INTERVAL_SECONDS = 0.1
STOP_TIMEOUT_SECONDS = 60
FAILURE_PREFIX = "The command failed: "


def summarize_error(output: str) -> str:
    """Return the line of a failed command's output that best explains the failure."""
    output = re.sub(r"(?m)^TACC:.*", "", output)  # ibrun's progress lines
    if errors := re.findall(r"(?m)^.*Error: .*", output):
        return errors[-1].strip().removeprefix("Error: ")
    if slurm_error := re.search(r"(?m)^(srun|sbatch|slurmstepd)\S*: error: .*", output):
        return slurm_error[0]
    # An mpiexec explains itself between two horizontal rules.
    banners = re.split(r"(?m)^[-=]{20,}$", output)[1::2]
    text = banners[-1].strip().partition("\n\n")[0] if banners else output.strip().rpartition("\n")[2]
    return textwrap.shorten(text, 300)


def read_failure_cause(log: Path) -> str | None:
    """Return a one-line cause if the last attempt in `log` failed, and None otherwise."""
    try:
        attempt = log.read_text(errors="replace").rpartition("\n$ ")[2].partition("\n")[2]
    except FileNotFoundError:
        return None
    output, has_failed, status = attempt.rpartition(FAILURE_PREFIX)
    if not has_failed:
        return None
    cause, status = summarize_error(output), status.partition("\n")[0]
    return cause if "Error: " in output else f"{status}: {cause or 'no output'}"


def _try_lock(log: IO[str]) -> bool:
    """Lock the log. The command inherits the lock, so a rerun waits for an orphan to checkpoint."""
    try:
        fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # any other error means a file system without locks
        return not isinstance(error, BlockingIOError)
    return True


def _wait_for_exit(process: subprocess.Popen[bytes]) -> None:
    """Wait for a stopping command and for its process group, which outlives an ibrun that was signalled."""
    deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
    with suppress(ProcessLookupError):
        while time.monotonic() < deadline:
            if process.poll() is not None:
                os.killpg(process.pid, 0)
            time.sleep(POLL_INTERVAL_SECONDS)
        os.killpg(process.pid, signal.SIGTERM)
    process.terminate()
    process.wait()


def run_command(launcher: Launcher, arguments: list[str], ranks: int, log: IO[str]) -> int:
    """Run `topicchains ARGUMENTS` on `ranks` ranks with its output in `log`; return 0 on success, else 1."""
    parent_pid = os.getppid()
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores SIGHUP
            signal.signal(number, lambda number, _: signals.append(number))

    def wait_until(condition: Callable[[], bool]) -> bool:
        """Return True once `condition` holds, or False once the command should stop."""
        while not signals and os.getppid() == parent_pid:
            if condition():
                return True
            time.sleep(POLL_INTERVAL_SECONDS)
        return False

    if not (wait_until(lambda: _try_lock(log)) and wait_until(lambda: launcher.reserve_cpus(ranks))):
        return 1
    if isinstance(launcher, Local) and ranks > 1 and not launcher.can_use_mpi:
        arguments, ranks = [*arguments, "--ranks=1", f"--cores={ranks}"], 1
    command = launcher.build_command([*TOPICCHAINS_COMMAND, *arguments], ranks)
    print(f"\n$ {shlex.join(command)}", file=log, flush=True)
    try:
        process = launcher.start_process(command, log)
    except OSError as error:
        print(f"Error: {error}\n{FAILURE_PREFIX}not started", file=log)
        return 1
    if not wait_until(lambda: process.poll() is not None):
        launcher.request_stop(process, signals[0] if signals else None)
        _wait_for_exit(process)
    elif status := process.returncode:
        reason = f"killed by signal {-status}" if status < 0 else f"exit status {status}"
        print(FAILURE_PREFIX + reason, file=log)
    return int(process.returncode != 0)


def main() -> int:
    """Parse the command line, and run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launcher", choices=[*LAUNCHERS, Sbatch.name], default=Local.name)
    parser.add_argument("--mpi", default="pmi2", help="the value of srun --mpi")
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--log", type=Path, required=True, help="all output is appended to this file")
    parser.add_argument("--minutes", type=int, help="sbatch: the time limit")
    parser.add_argument("--mb", type=int, help="sbatch: the memory per CPU")
    parser.add_argument("--sbatch-option", action="append", default=[])
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if options.launcher == Sbatch.name:
        request = [f"--time={options.minutes}", f"--mem-per-cpu={options.mb}M", *options.sbatch_option]
        launcher: Launcher = Sbatch(options.mpi, request, options.log)
    else:
        launcher = LAUNCHERS[options.launcher](options.mpi)
    options.log.parent.mkdir(parents=True, exist_ok=True)
    with options.log.open("a") as log:
        status = run_command(launcher, options.arguments, options.ranks, log)
    if status and (cause := read_failure_cause(options.log)):
        print(f"Error: {options.log.stem}: {cause}", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
