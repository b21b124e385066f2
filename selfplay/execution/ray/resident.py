"""A worker that stays for all the jobs of one run, and keeps what they have loaded.

Jobs run on its main thread, where signals and asyncio work. It notes each job's progress in a file,
so that after its death another process can tell how far it had come.
"""

import math
import mmap
import os
import signal
import socket
import struct
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import ray
from ray import cloudpickle
from threadpoolctl import threadpool_limits

from selfplay.common.errors import StoppedError
from selfplay.common.processes import Offspring, end_all, marked_with, new_mark
from selfplay.execution.ray import pickling
from selfplay.execution.ray.printing import captured
from selfplay.execution.ray.worker import Started, Update, versions

_NOTE = struct.Struct("qdd")  # a job's number, its progress, and the seconds since it began


class Address(NamedTuple):
    """What it takes to reach a resident from its own node."""

    pid: int
    notes: str  # the file
    mark: str  # of the processes that it starts


class Resident:
    def __init__(self, cpus: float) -> None:
        if cpus > 1 and os.environ.get("OMP_NUM_THREADS") == "1":  # as on our own nodes
            os.environ["OMP_NUM_THREADS"] = str(math.floor(cpus))
            threadpool_limits(math.floor(cpus))
        descriptor, notes = tempfile.mkstemp(prefix="selfplay-", dir=os.environ.get("RAY_TMPDIR"))
        with open(descriptor, "wb+") as file:
            file.truncate(_NOTE.size)
            self._notes = mmap.mmap(file.fileno(), _NOTE.size)
        self._address = Address(os.getpid(), notes, new_mark())
        self._offspring = Offspring(self._address.mark)
        self._loaded: dict[int, Any] = {}

    def greet(self) -> tuple[Started, Address]:
        node = ray.get_runtime_context().get_node_id()
        return Started(node, socket.gethostname(), versions()), self._address

    def do(self, number: int, call: bytes, keys: list[int], *shared: Any) -> Update:
        """As `do_job`, but what the job prints comes with its answer."""
        began = time.monotonic()

        def tick(amount: float) -> None:
            _NOTE.pack_into(self._notes, 0, number, amount, time.monotonic() - began)

        def answer() -> Any:
            for key, data in zip(keys, shared, strict=True):
                if key not in self._loaded:
                    self._loaded[key] = pickling.loads(data, {})
            work, job = pickling.loads(call, self._loaded)
            return work(job, tick)

        # Ray's handler raises SystemExit, which would pass for a fault of the job.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if sys.platform != "win32":
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])  # which Ray has blocked
        try:
            return _with_printout(answer)
        except KeyboardInterrupt:
            raise StoppedError("A worker was interrupted.") from None
        finally:
            signal.signal(signal.SIGINT, lambda *_: None)

    def close(self) -> Update:
        """Close each shared value that can be, and leave no process or file behind."""

        def close_all() -> None:
            for value in self._loaded.values():
                getattr(value, "close", lambda: None)()

        try:
            return _with_printout(close_all)
        finally:
            self._offspring.close()
            os.unlink(self._address.notes)


def _with_printout(work: Callable[[], Any]) -> Update:
    with captured(1) as stdout, captured(2) as stderr:
        answer = cloudpickle.dumps(work(), protocol=5)
        return Update(0, stdout(), stderr(), answer)


# These two run as tasks on a resident's node.


def interrupt(address: Address) -> None:
    with suppress(ProcessLookupError):
        os.kill(address.pid, signal.SIGINT)


def clear_up_after(address: Address) -> tuple[int, float, float]:
    """End what a dead resident has left running, and give its last note."""
    end_all(marked_with(address.mark))
    with suppress(FileNotFoundError), open(address.notes, "rb") as notes:
        os.unlink(address.notes)
        return _NOTE.unpack(notes.read())
    return 0, 0, 0
