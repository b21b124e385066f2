"""The tasks of one `srun` as a Ray cluster: the first is its head, and the others join it.

They meet in the results folder. The first task writes a letter there for each other task, with
the head's address and token, and at the end writes its exit code over that.
"""

import json
import os
import platform
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from ipaddress import IPv4Interface, ip_address
from pathlib import Path
from typing import IO, Any

import psutil

import selfplay
from selfplay.common.errors import InputError, StoppedError
from selfplay.common.memory_limit import memory_limit, slurm_number
from selfplay.execution.ray.node import LOOPBACK, Node, NodeSettings, knock

POLL_SECONDS = 0.5
WAIT_SECONDS = 300  # for the first task's letter, or for a head that does not answer
FAREWELL_SECONDS = 10  # for the other tasks to read the exit code
FIRST_SPECIAL_STEP = 2**32 - 16  # a batch script and salloc's shell have steps above this


def cpus() -> int | None:
    """The CPUs that Slurm gave to this task, or None outside Slurm."""
    on_node = slurm_number("CPUS_ON_NODE")
    share = on_node and max(on_node // _tasks_on_node(), 1)
    given = (slurm_number("CPUS_PER_TASK") if _in_step() else 0) or share
    if given and sys.platform == "linux":
        return min(given, len(os.sched_getaffinity(0)))
    return given or None


@dataclass(frozen=True)
class Step:
    """One `srun` of several tasks, as one of them sees it."""

    name: str
    task: int
    tasks: int
    folder: Path

    @classmethod
    def current(cls, folder: Path) -> "Step | None":
        tasks = slurm_number("STEP_NUM_TASKS") or slurm_number("NTASKS")
        if not _in_step() or tasks < 2:
            return None
        name = ".".join(str(slurm_number(part)) for part in ("JOB_ID", "RESTART_COUNT", "STEP_ID"))
        return cls(name, slurm_number("PROCID"), tasks, folder)

    def letter(self, task: int) -> Path:
        return self.folder / f".selfplay-slurm-{self.name}-{task}"

    def node_settings(self, head: str | None = None) -> NodeSettings:
        if head is not None:
            head_ip = head.rpartition(":")[0]
            ip = LOOPBACK if head_ip == LOOPBACK else own_ip(near=head_ip)
        elif _tasks_on_node() == self.tasks:
            ip = LOOPBACK
        else:
            ip = own_ip(near=os.environ.get("SLURM_LAUNCH_NODE_IPADDR", LOOPBACK))
        memory = memory_limit() // _tasks_on_node()
        return NodeSettings(cpus=cpus(), memory=memory, ip=ip, head=head, alone=False)


@contextmanager
def leading(step: Step) -> Iterator[Node]:
    """The first task's part: start the head, invite the others, and tell them how it ended."""
    letters = [step.letter(task) for task in range(1, step.tasks)]
    with _exiting_on_sigterm(), ExitStack() as stack:
        _prepare(step.folder, letters)
        code = 0
        try:
            head = stack.enter_context(Node(step.node_settings()))
            _write(letters, address=head.address(), token=head.token, software=_software())
            yield head
        except BaseException as error:
            code = _exit_code(error)
            raise
        finally:
            _write(letters, exit=code)
            deadline = time.monotonic() + FAREWELL_SECONDS
            while any(map(os.path.exists, letters)) and time.monotonic() < deadline:
                time.sleep(0.1)


def serve(step: Step) -> int:
    """Any other task's part: be a node until the first task ends, and give its exit code."""
    letter, node, heard = step.letter(step.task), None, time.monotonic()
    with _exiting_on_sigterm(), ExitStack() as stack:
        _prepare(step.folder, [])
        stack.callback(letter.unlink, missing_ok=True)
        while "exit" not in (news := _read(letter)):
            if "address" in news and _head_answers(news["address"], letter, joined=bool(node)):
                heard = time.monotonic()
                if node and not node.running:
                    node.address()  # tries again if it never came up, and gives up in the end
                if not (node and node.running):  # Ray ends a node that was cut off for long
                    node = stack.enter_context(_join(step, news))
            elif time.monotonic() > heard + WAIT_SECONDS:
                raise StoppedError(
                    f"The job's first task did not respond within {WAIT_SECONDS} s. The tasks must "
                    "reach each other, and have the same --out on a disk that they share: this "
                    f"one has {step.folder}. To run the tasks independently, give --workers."
                )
            time.sleep(POLL_SECONDS)
        return int(news["exit"])


def own_ip(near: str) -> str:
    """This host's address on the network of `near`, or else its first. No packet is sent."""
    named, status = os.environ.get("SELFPLAY_INTERFACE"), psutil.net_if_stats()
    interfaces = [
        IPv4Interface(f"{address.address}/{address.netmask or 32}")
        for name, addresses in psutil.net_if_addrs().items()
        if name == named or (not named and name in status and status[name].isup)
        for address in addresses
        if address.family == socket.AF_INET
    ]
    if named and not interfaces:
        raise InputError(f"SELFPLAY_INTERFACE is {named}, which has no IPv4 address on this host.")
    best = min(
        interfaces,
        key=lambda interface: (
            interface.is_loopback,
            ip_address(near) not in interface.network,
            interface.is_link_local,
        ),
    )
    return str(best.ip)


def _join(step: Step, invitation: dict[str, Any]) -> Node:
    if invitation["software"] != _software():
        raise InputError(
            f"{socket.gethostname()} has {_software()}, and the job's first task has "
            f"{invitation['software']}. Use one environment on all nodes."
        )
    return Node(step.node_settings(invitation["address"]), invitation["token"])


def _software() -> str:
    return (
        f"selfplay {selfplay.__version__}, Ray {version('ray')} and "
        f"Python {platform.python_version()}"
    )


def _head_answers(address: str, letter: Path, joined: bool) -> bool:
    try:
        knock(address)
    except OSError as error:
        # A refusal means that the head's host is there, and the head is not.
        if joined and isinstance(error, ConnectionRefusedError) and "exit" not in _read(letter):
            raise StoppedError("The job's first task is gone, so this one ends too.") from None
        return False
    return True


def _prepare(folder: Path, letters: list[Path]) -> None:
    """Make the folder, and empty letters that only this user can read."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for letter in letters:
            letter.unlink(missing_ok=True)
            letter.touch(0o600, exist_ok=False)
            if letter.stat().st_mode & 0o077:
                raise OSError(0, "its file system cannot keep the cluster's token private")
    except OSError as error:
        raise InputError(f"Cannot use {folder}: {error.strerror}. Choose another --out.") from None


def _write(letters: list[Path], **news: object) -> None:
    """In place, since other hosts may go on seeing the old file for a minute after a rename."""
    for letter in letters:
        with suppress(FileNotFoundError), letter.open("r+") as file:  # its reader may have left
            if _is_private(file):
                file.write(json.dumps(news))
                file.truncate()


def _read(letter: Path) -> dict[str, Any]:
    """Nothing, if it is not there or is half written."""
    with suppress(OSError, ValueError):
        os.scandir(letter.parent).close()  # makes NFS look for new files
        with letter.open() as file:
            return dict(json.load(file)) if _is_private(file) else {}
    return {}


def _is_private(file: IO[str]) -> bool:
    """In a folder that others can write, one of them could invite us to a head of their own."""
    status = os.fstat(file.fileno())
    return status.st_uid == os.geteuid() and not status.st_mode & 0o077


def _exit_code(error: BaseException) -> int:
    """What the command line makes of an exception."""
    if isinstance(error, InputError | KeyboardInterrupt):
        return 2 if isinstance(error, InputError) else 128 + signal.SIGINT
    code = error.code if isinstance(error, SystemExit) else getattr(error, "exit_code", 1)
    return code if isinstance(code, int) else 1


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """Slurm sends it to every task when time is up, and there are letters to clear away."""
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _in_step() -> bool:
    """Whether `srun` started this task, and not a shell in which it was then typed."""
    started = os.environ.get("SLURM_STEP_ID", "").isdecimal()
    return started and slurm_number("STEP_ID") < FIRST_SPECIAL_STEP and not _typed_in_a_task()


def _typed_in_a_task() -> bool:
    """The tasks of an `srun` in that shell inherit SLURM_PTY_PORT too, but have no terminal."""
    return (
        "SLURM_PTY_PORT" in os.environ
        and slurm_number("TASK_PID") != os.getpid()
        and psutil.Process().terminal() is not None
    )


def _tasks_on_node() -> int:
    return os.environ.get("SLURM_GTIDS", "").count(",") + 1 if _in_step() else 1
