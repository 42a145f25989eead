"""A real SLURM of two nodes, two cores each, in a network namespace that has only loopback."""

import os
import secrets
import shlex
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from study.small_study import run_command, wait_until

PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter")
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort=16817
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={directory}/munge.sock
SlurmUser=root
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/%n
SlurmctldPidFile={directory}/controller.pid
SlurmdPidFile={directory}/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
TaskProlog={directory}/record-task
JobCompType=jobcomp/filetxt
JobCompLoc={directory}/jobs
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=10
LaunchParameters=use_interactive_step
# `sbatch --wait` polls no more slowly than half of this.
MinJobAge=5
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port=17001 CPUs=2 RealMemory=8000
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port=17002 CPUs=2 RealMemory=8000
PartitionName=shared Nodes=n1,n2 Default=YES MaxTime=300
PartitionName=normal Nodes=n1,n2 MaxTime=300 OverSubscribe=EXCLUSIVE
"""


def get_skip_reason():
    """Return the reason that no cluster can start here, or None."""
    if os.geteuid():
        return "a test SLURM cluster needs root"
    if missing := [program for program in PROGRAMS if not shutil.which(program, path=PATH)]:
        return f"a test SLURM cluster needs {', '.join(missing)}; see .ci/run for the packages"
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        return "a test SLURM cluster needs permission to create a network namespace"
    return None


class Cluster:
    def __init__(self, directory, namespace):
        self.directory = directory
        self.nsenter = ["nsenter", f"--net=/proc/{namespace}/ns/net"]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_")}
        self.environment = inherited | {
            "PATH": PATH,
            "TMPDIR": str(directory),
            "SLURM_CONF": str(directory / "slurm.conf"),
        }
        self.daemons = []

    def run(self, *command, env=None, **options):
        """Run a command on the login node."""
        return run_command(*self.nsenter, *command, env=self.environment | (env or {}), **options)

    def run_in_interactive_step(self, salloc_options, *commands, **options):
        """Run commands in the shell that `salloc` opens on the allocation's first node."""
        script = self.directory / "shell"
        script.write_text(
            "\n".join(["#!/bin/sh -e", *(shlex.join(map(str, words)) for words in commands), ""])
        )
        script.chmod(0o755)
        return self.run(
            "salloc", *salloc_options, env={"SHELL": str(script)}, stdin=subprocess.DEVNULL, **options
        )

    def start_daemon(self, *command):
        with (self.directory / "daemons.log").open("a") as log:
            self.daemons.append(subprocess.Popen([*self.nsenter, *command], env=self.environment, stderr=log))

    def list_jobs(self, *filters):
        """Return the ids of the jobs in the queue."""
        return sorted(self.run("squeue", "--noheader", "--format=%i", *filters).stdout.split(), key=int)

    def wait_until_idle(self):
        wait_until(lambda: not self.list_jobs())

    def resume_node(self, node):
        # It may have come back by itself, and then this fails.
        command = [*self.nsenter, "scontrol", "update", f"NodeName={node}", "State=RESUME"]
        subprocess.run(command, env=self.environment, capture_output=True)

    def reset(self):
        self.run("scancel", "--user=root")
        self.wait_until_idle()
        for record in ("tasks", "jobs"):
            (self.directory / record).write_text("")

    def read_completed_jobs(self):
        """Return SLURM's record of each job that has ended, in order."""
        lines = (self.directory / "jobs").read_text().splitlines()
        return [dict(word.split("=", 1) for word in line.split() if "=" in word) for line in lines]

    def read_nodes_by_step(self):
        steps = {}
        for line in (self.directory / "tasks").read_text().splitlines():
            step, node = line.split()
            steps.setdefault(step, set()).add(node)
        return steps


@contextmanager
def start_cluster():
    # A short path: munge's socket must fit in 108 bytes.
    with tempfile.TemporaryDirectory(prefix="slurm-") as name:
        directory = Path(name)
        host = socket.gethostname().split(".")[0]
        (directory / "slurm.conf").write_text(CONFIGURATION.format(host=host, directory=directory))
        (directory / "munge.key").touch(0o600)
        (directory / "munge.key").write_bytes(secrets.token_bytes(128))
        prolog = f'echo "$SLURM_JOB_ID.$SLURM_STEP_ID $SLURMD_NODENAME" >> {directory}/tasks'
        (directory / "record-task").write_text(f"#!/bin/sh\n{prolog}\n")
        (directory / "record-task").chmod(0o755)
        script = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo up && exec cat"
        with subprocess.Popen(
            ["unshare", "--net", "sh", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": PATH},
        ) as namespace:
            assert namespace.stdout.readline() == b"up\n"
            cluster = Cluster(directory, namespace.pid)
            try:
                munge = [f"--{kind}-file={directory}/munge.{kind}" for kind in ("key", "pid", "seed", "log")]
                cluster.start_daemon(
                    "munged", "--foreground", "--force", f"--socket={directory}/munge.sock", *munge
                )
                wait_until((directory / "munge.sock").exists)
                cluster.start_daemon("slurmctld", "-D")
                cluster.start_daemon("slurmd", "-D", "-N", "n1")
                cluster.start_daemon("slurmd", "-D", "-N", "n2")
                wait_until(
                    lambda: cluster.run("sinfo", "-hN", "-pshared", "-o%t").stdout.split() == ["idle"] * 2
                )
                yield cluster
                cluster.reset()
            finally:
                for daemon in reversed(cluster.daemons):
                    daemon.terminate()
                    daemon.wait()
