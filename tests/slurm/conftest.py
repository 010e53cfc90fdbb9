"""A real one-node Slurm cluster on loopback, with all its files in a temporary folder."""

import contextlib
import getpass
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.waiting import eventually

CONFIGURATION = """
ClusterName=fieldwork
SlurmctldHost={host}({address})
SlurmctldPort={controller_port}
SlurmdPort={node_port}
SlurmUser={user}
SlurmdUser={user}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1
MailProg=/bin/true
NodeName={host} NodeAddr={address} CPUs=2 RealMemory=2000
PartitionName=lab Nodes={host} Default=YES
"""


def describe_cluster(folder):
    host = socket.gethostname()
    address = socket.gethostbyname(host)  # Slurm listens there, whatever it is told
    if not address.startswith("127."):
        pytest.skip(f"/etc/hosts must give {host} a loopback address")
    with socket.create_server((address, 0)) as controller, socket.create_server((address, 0)) as node:
        ports = {"controller_port": controller.getsockname()[1], "node_port": node.getsockname()[1]}
    return CONFIGURATION.format(
        folder=folder, host=host.split(".")[0], address=address, user=getpass.getuser(), **ports
    )


@contextlib.contextmanager
def running(program, *arguments):
    process = subprocess.Popen([f"/usr/sbin/{program}", *arguments])
    try:
        yield
    finally:
        process.terminate()
        process.wait(timeout=30)


class Cluster:
    def run(self, *command):
        return subprocess.run(command, capture_output=True, text=True).stdout.split()

    def jobs(self, states):
        """The ids of Slurm's jobs in these states."""
        return self.run("squeue", "--noheader", "--format=%i", f"--states={states}")

    def queue(self):
        return self.jobs("pending,running,completing")


@pytest.fixture(scope="session")
def cluster():
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fieldwork-slurm-")))
        folder.chmod(0o755)  # munged insists
        key, settings = folder / "munge.key", folder / "slurm.conf"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        settings.write_text(describe_cluster(folder))
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", str(settings))

        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        stack.enter_context(running("munged", "--foreground", f"--socket={folder}/munge.socket", *files))
        eventually((folder / "munge.socket").exists)
        stack.enter_context(running("slurmctld", "-D"))
        stack.enter_context(running("slurmd", "-D"))
        slurm = Cluster()
        eventually(lambda: slurm.run("sinfo", "--noheader", "--format=%T") == ["idle"])
        yield slurm
