"""A real Slurm on this machine, in network and pid namespaces of its own, so that nothing of it outlives the tests.

Commands run in the network namespace only. Like a login node, they can't see the processes of the jobs.
"""

import contextlib
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support import needs
from tests.support.network import PrivateNetwork

_CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
MailProg=/bin/true

# These need no cgroups.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none

SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
KillWait=1

NodeName=node1 NodeHostname=node1 NodeAddr=127.0.0.1 CPUs=2 RealMemory=1000
PartitionName=main Nodes=node1 Default=YES
"""
_DAEMONS = """
munged --foreground --force --socket=munge.socket --key-file=munge.key --pid-file=munge.pid --seed-file=munge.seed &
until [ -S munge.socket ]; do sleep 0.05; done
slurmctld -D &
slurmd -D -N node1 &
wait
"""


class Slurm:
    """One node with two CPUs, and no accounting database."""

    def __init__(self, folder, network):
        self.folder = folder
        self.inside = network.inside
        self.let_in = network.let_in
        self.environ = {"SLURM_CONF": str(folder / "slurm.conf")}

    def ask(self, *argv, **env):
        """The output of one of Slurm's commands, untraced."""
        environ = {"PATH": os.environ["PATH"], **self.environ, **env}
        options = {"env": environ, "cwd": self.folder, "capture_output": True, "text": True, "timeout": 60}
        return self.inside(subprocess.run, argv, **options).stdout.strip()

    def run(self, jobs, source, *args, **env):
        return self.inside(jobs.run, source, *args, **self.environ, **env)

    def command(self, jobs, *argv, **env):
        return self.inside(jobs.command, *argv, **self.environ, **env)

    def cli(self, jobs, *args, **env):
        return self.inside(jobs.cli, *args, **self.environ, **env)

    def drain(self):
        needs.wait_until(lambda: not self.ask("squeue", "--noheader"), "Slurm's jobs to end", timeout=180)

    def stamps(self, job_id):
        """Slurm's own submit, eligible, start and end times."""
        text = self.ask("scontrol", "show", "job", job_id, SLURM_TIME_FORMAT="%s")
        fields = dict(word.split("=", 1) for word in text.split() if "=" in word)
        return [int(fields[f"{stamp}Time"]) for stamp in ("Submit", "Eligible", "Start", "End")]


@contextlib.contextmanager
def run_slurm():
    for program in ("munged", "slurmctld", "slurmd", "sbatch", "unshare"):
        needs.program(program)
    with contextlib.closing(PrivateNetwork()) as network, tempfile.TemporaryDirectory(prefix="slurm-") as name:
        # Slurm resolves no address at all unless the machine has one outside 127.0.0.0/8.
        network.ip("address add 192.0.2.1/32 dev lo")
        folder = Path(name)
        slurm = Slurm(folder, network)
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(_CONFIGURATION.format(host=host, folder=folder))
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        isolated = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
        with (folder / "log").open("w") as log:
            daemons = network.inside(
                subprocess.Popen,
                [*isolated, "bash", "-c", _DAEMONS],
                cwd=folder,
                env={"PATH": f"{os.environ['PATH']}:/usr/sbin", **slurm.environ},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            needs.wait_until(lambda: slurm.ask("sinfo", "-h", "-p", "main", "-o", "%t") == "idle", "Slurm's node")
            yield slurm
        finally:
            daemons.kill()
            daemons.wait()
