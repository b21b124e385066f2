"""How much memory this process may count on: the machine's, or less in a container or a job."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil


@cache
def memory_limit() -> int:
    """The bytes that this process and those that it starts may use together."""
    return int(min([psutil.virtual_memory().total, *cgroup_limits(), *slurm_limits()]))


def cgroup_limits(root: Path = Path("/")) -> Iterator[int]:
    """The limits of our Linux control group and of each group that holds it.

    Docker, Kubernetes, systemd and most Slurm sites limit memory in this way.
    """
    try:
        groups = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    files = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # version 2, and version 1
    for line in groups:
        _, controller, path = line.split(":", 2)
        if controller in files:
            innermost = Path(path.lstrip("/"))
            for group in (innermost, *innermost.parents):
                file = root / "sys/fs/cgroup" / controller / group / files[controller]
                with suppress(OSError, ValueError):  # a group without a limit says "max"
                    yield int(file.read_text())


def slurm_limits() -> Iterator[int]:
    """What a Slurm job was given on this node, since not every site enforces it by a group."""
    by_cpu = slurm_number("MEM_PER_CPU") * slurm_number("CPUS_ON_NODE")
    for megabytes in (slurm_number("MEM_PER_NODE"), by_cpu):
        if megabytes:  # --mem=0 asks for the whole node
            yield megabytes * 2**20


def slurm_number(name: str) -> int:
    """The variable SLURM_name, or 0 if it holds no whole number."""
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0
