"""How long users' code may take, and what ends it when it is late."""

import faulthandler
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from selfplay.agents.user.timeout import EXIT_SECONDS, Watchdog

STUCK_SECONDS = 0.5


class Deadline(Watchdog):
    """A call that ignores the interruption may wait for a program, so `unblock` ends those."""

    def __init__(self, seconds: float, unblock: Callable[[], object]) -> None:
        self._unblock = unblock
        super().__init__(seconds)

    def _interrupt(self) -> None:
        if self.thread is not None:
            super()._interrupt()
            if self._waited > (self.seconds or 0) + STUCK_SECONDS:
                self._unblock()


class LastResort:
    """Ends a worker whose call into compiled code does not return. Its timer needs no Python."""

    def __init__(self) -> None:
        self._seconds = math.inf

    @contextmanager
    def armed(self, seconds: float) -> Iterator[None]:
        """Afterwards, the time of the enclosing block starts anew."""
        outer = self._seconds
        self._set(seconds)
        try:
            yield
        finally:
            self._set(outer)

    @contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        """Another time for a while, if it is armed."""
        with self.armed(seconds if self._seconds < math.inf else math.inf):
            yield

    def _set(self, seconds: float) -> None:
        if seconds < math.inf:
            seconds = min(seconds, threading.TIMEOUT_MAX / 2)
            faulthandler.dump_traceback_later(seconds + EXIT_SECONDS, exit=True, file=2)
        elif self._seconds < math.inf:
            faulthandler.cancel_dump_traceback_later()
        self._seconds = seconds
