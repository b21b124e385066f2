"""Real Slurm on the test hosts. They have no route out, and see no cgroup that it could touch."""

import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

from tests.experiments.support import wait_until

PROGRAMS = ("slurmctld", "slurmd", "srun", "munged", "script")

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=host-0
SlurmUser=root
StateSaveLocation=/run/state
SlurmdSpoolDir=/run/spool
SlurmdPidFile=/run/slurmd.pid
SlurmctldPidFile=/run/slurmctld.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1500
NodeName=host-[0-2] CPUs=1 RealMemory=4000
PartitionName=all Nodes=ALL Default=YES State=UP
"""

# Each host has mounts of its own.
BOOT = """
mount -t tmpfs none /run
mount -t tmpfs none /sys/fs/cgroup
mount --bind hosts /etc/hosts
mkdir /run/munge /run/state /run/spool
install -m 600 key /run/munge/key
munged --force --key-file /run/munge/key --log-file /run/munge/log --pid-file /run/munge/pid \\
    --seed-file /run/munge/seed
"""


def why_not():
    missing = [name for name in PROGRAMS if not shutil.which(name)]
    return f"Slurm's tests need {', '.join(missing)}" if missing else None


class Slurm:
    """Its daemons end with the hosts."""

    def __init__(self, hosts, folder):
        self.hosts, self.folder = hosts, folder
        named = [f"{address} host-{n}\n" for n, address in enumerate(hosts.addresses)]
        (folder / "hosts").write_text("".join(["127.0.0.1 localhost\n", *named]))
        (folder / "key").write_text(secrets.token_hex(32))
        (folder / "slurm.conf").write_text(CONFIGURATION)
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("SLURM")} | {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "SHELL": "/bin/sh",
        }
        for n in range(len(hosts.all)):
            self.run(BOOT + "slurmctld\n" * (n == 0) + "slurmd", host=n)
        wait_until(lambda: self.run("sinfo -h -t idle -o %D || true").strip() == "3", seconds=60)

    def run(self, line, host=0):
        """What a shell on one host prints. It must succeed."""
        log = self.folder / "printed"
        with log.open("w") as file:
            options = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            shell = self.hosts.all[host].start(
                ["sh", "-ec", line], self.folder, env=self.environment, **options
            )
        assert shell.wait(240) == 0, log.read_text()
        return log.read_text()
