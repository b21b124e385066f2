"""Track the processes that users' code starts, so that they can all be ended afterwards."""

import os
import re
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress

import psutil

GRACE_SECONDS = 1.0  # between asking a process to end and killing it
_HELPER = re.compile(r"\.(resource_tracker|forkserver) import main")


class Offspring:
    """The processes that this one starts from now on, and their descendants.

    An orphan is no longer a descendant, so it is recognised by an environment variable that it
    inherited.
    """

    def __init__(self, mark: str = "") -> None:
        self._mark, self._earlier = mark or new_mark(), set(psutil.Process().children())
        os.environ[self._mark] = "1"

    def living(self) -> set[psutil.Process]:
        found = with_descendants(set(psutil.Process().children()) - self._earlier)
        return set(filter(_can_go, found | marked_with(self._mark)))

    def close(self) -> None:
        end_all(self.living())
        os.environ.pop(self._mark, None)


def new_mark() -> str:
    return f"SELFPLAY_STARTED_{uuid.uuid4().hex}"


def marked_with(mark: str) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if mark in process.environ():
                found.add(process)
    return with_descendants(found - {psutil.Process()})


def with_descendants(processes: Iterable[psutil.Process]) -> set[psutil.Process]:
    found = set(processes)
    for process in [*found]:
        with suppress(psutil.Error):
            found.update(process.children(recursive=True))
    return found


def end_all(processes: Iterable[psutil.Process]) -> None:
    """End them all, without reaping them: their own parents need the exit codes."""
    processes = [*processes]
    for ending in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.Error):
                ending(process)
        deadline = time.monotonic() + GRACE_SECONDS
        while (processes := [*filter(_can_go, processes)]) and time.monotonic() < deadline:
            time.sleep(0.005)


def _can_go(process: psutil.Process) -> bool:
    """The helpers of `multiprocessing` serve the whole program, and end with it."""
    try:
        if not process.is_running() or process.status() == psutil.STATUS_ZOMBIE:
            return False
        return not _HELPER.search(" ".join(process.cmdline()))
    except psutil.Error:
        return False
